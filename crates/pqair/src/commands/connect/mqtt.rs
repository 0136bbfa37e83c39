//! `pqair connect mqtt://` and `mqtts://`: a device that subscribes, publishes, or both.

use std::cell::RefCell;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Instant;

use pqair_host::mqtt::{Connection, ConnectionError, Login, random_client_id, version_named};
use pqair_host::text::printable;
use pqair_host::tls::StreamError;
use pqair_host::url::Url;
use pqair_tls::mqtt::{self, Connect, Message, Packet, QoS, Reason, Version, topic};

use super::Args;
use super::tls::{self, Opened};
use crate::failure::{Failure, Outcome};
use crate::output;

/// Where `--data` goes when no topic is given.
const DEFAULT_TOPIC: &str = "pqair";

#[derive(clap::Args)]
#[group(id = "mqtt")]
#[command(next_help_heading = "For mqtt:// and mqtts://")]
pub struct Flags {
    /// Publish --data under this topic [default: the URL's path, or pqair]
    #[arg(long)]
    topic: Option<String>,
    /// The quality of service, for publishing, subscribing and the will: 0 or 1
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(..=1))]
    qos: u8,
    /// Have the broker keep the message for later subscribers
    #[arg(long, requires = "data")]
    retain: bool,
    /// Subscribe before publishing, and print the messages that come; over coap://, commands; may be repeated
    #[arg(long, value_name = "FILTER", help_heading = None)]
    pub subscribe: Vec<String>,
    /// How many messages to wait for, each for as long as --wait; 0 stays for ever
    #[arg(long, default_value_t = 1, requires = "subscribe", help_heading = None)]
    pub count: u64,
    /// Log in as this user, who may also stand in the URL
    #[arg(long, value_name = "NAME", alias = "username")]
    user: Option<String>,
    /// The user's password, which other users of this computer can then see
    #[arg(long, value_name = "TEXT")]
    password: Option<String>,
    /// The same, from the first line of a file
    #[arg(long, value_name = "FILE", conflicts_with = "password")]
    password_file: Option<PathBuf>,
    /// The client ID [default: a random one]
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// Have the broker keep the subscriptions, and their messages, until the next connection
    #[arg(long, requires = "client_id")]
    keep_session: bool,
    /// The longest silence between pings; 0 for none
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    keep_alive: u16,
    /// Where the broker publishes --will if the connection is lost
    #[arg(long, value_name = "TOPIC")]
    will_topic: Option<String>,
    /// The will's content
    #[arg(long, value_name = "TEXT", requires = "will_topic")]
    will: Option<String>,
    /// 5 or 3.1.1; in 3.1.1 a broker acknowledges even a message that its access rules drop
    #[arg(long, value_name = "VERSION", default_value = "5", value_parser = version_named)]
    mqtt_version: Version,
}

impl Flags {
    pub fn asks_for_mqtt(&self) -> bool {
        let texts = [&self.topic, &self.user, &self.password, &self.client_id, &self.will_topic];
        texts.iter().any(|text| text.is_some()) || self.retain
    }

    fn qos(&self) -> QoS {
        if self.qos == 0 { QoS::AtMostOnce } else { QoS::AtLeastOnce }
    }

    fn message<'a>(&'a self, data: Option<&'a str>, path: &'a str) -> Outcome<Option<Message<'a>>> {
        let named = match (self.topic.as_deref(), path) {
            (named, "") => named,
            (None, path) => Some(path),
            _ => return Err(Failure::refused("give the topic once: in the URL, or with --topic")),
        };
        let Some(data) = data else {
            let why = "a topic needs --data to publish; to receive, give --subscribe FILTER";
            return named.map_or(Ok(None), |_| Err(Failure::refused(why)));
        };
        let message = Message::new(name(named.unwrap_or(DEFAULT_TOPIC))?, data.as_bytes());
        Ok(Some(Message { retain: self.retain, ..message.with_qos(self.qos()) }))
    }

    fn connect<'a>(&'a self, client_id: &'a str) -> Outcome<Connect<'a>> {
        let mut connect = Connect::new(client_id);
        (connect.clean_start, connect.keep_alive_secs) = (!self.keep_session, self.keep_alive);
        if let Some(topic) = &self.will_topic {
            let payload = self.will.as_deref().unwrap_or_default().as_bytes();
            connect.will = Some(Message::new(name(topic)?, payload).with_qos(self.qos()));
        }
        match Packet::Connect(self.mqtt_version, connect.clone()).write(self.mqtt_version, &mut [])
        {
            Ok(_) | Err(mqtt::Error::NoRoom(_)) => Ok(connect),
            Err(error) => Err(Failure::refused(format!("--client-id or --will: {error}"))),
        }
    }
}

fn name(topic: &str) -> Outcome<&str> {
    topic::is_name(topic).then_some(topic).ok_or_else(|| refuse(topic, mqtt::Error::BadTopic))
}

fn refuse(topic: &str, error: mqtt::Error) -> Failure {
    Failure::refused(format!("`{}`: {error}", printable(topic.as_bytes())))
}

/// The messages that have been printed.
#[derive(Default)]
struct Printed {
    count: u64,
    /// Why one could not be. None is printed or acknowledged after that.
    failure: Option<io::Error>,
}

impl Printed {
    fn add(&mut self, message: &Message<'_>) -> bool {
        let [topic, payload] = [message.topic.as_bytes(), message.payload].map(printable);
        if self.failure.is_none() {
            self.failure = writeln!(io::stdout(), "message   {topic} {payload}").err();
            self.count += 1;
        }
        self.failure.is_none()
    }
}

pub fn run(args: &Args, scheme: &str, target: &str) -> Outcome {
    let (flags, url) = (&args.mqtt, Url::parse(scheme, target)?);
    let message = flags.message(args.data.as_deref(), &url.path)?;
    if let Some(filter) = flags.subscribe.iter().find(|filter| !topic::is_filter(filter)) {
        return Err(refuse(filter, mqtt::Error::BadFilter));
    }
    let password = flags.password.as_deref().map(str::as_bytes);
    let login = Login::read(
        flags.user.as_deref().or(url.user.as_deref()),
        password.or(url.password.as_ref().map(|password| &password[..])),
        flags.password_file.as_deref(),
    )?;
    let client_id = flags.client_id.clone().map_or_else(random_client_id, Ok);
    let client_id = client_id.map_err(Failure::failed)?;
    let mut connect = flags.connect(&client_id)?;
    login.iter().for_each(|login| login.fill(&mut connect));

    let (opened, printed) = (Opened::new(args, &url)?, RefCell::new(Printed::default()));
    let (description, url) = (opened.describe(), &url);
    let failed = |when| move |error| explain(url, when, &error, "");
    let deliver = |message: &Message<'_>| printed.borrow_mut().add(message);
    let mut connection = Connection::open(opened.stream, flags.mqtt_version, &connect, deliver)
        .map_err(|error| {
            let advice = version_advice(flags.mqtt_version, &error);
            explain(url, "before it had accepted the MQTT connection", &error, advice)
        })?;
    let version = if flags.mqtt_version == Version::V5 { "5" } else { "3.1.1" };
    let client_id = printable(client_id.as_bytes());
    output::print(&format!("{description}mqtt      {version}, as {client_id}\n"))?;

    let mut work = || {
        for filter in &flags.subscribe {
            let verdict = connection.subscribe(filter, flags.qos());
            let verdict = verdict.map_err(failed("before it had answered the subscription"))?;
            let Reason(qos) = accepted(verdict, &format!("subscription to {filter}"))?;
            output::print(&format!("subscribe {filter}, at QoS {qos}\n"))?;
        }
        if let Some(message @ Message { topic, payload, .. }) = &message {
            let verdict = connection.publish(message);
            let verdict = verdict.map_err(failed("so the message may not have been published"))?;
            accepted(verdict, &format!("message under {topic}"))?;
            let (len, fate) = (payload.len(), ["sent", "acknowledged"][usize::from(flags.qos)]);
            output::print(&format!(
                "publish   {topic}, {len} bytes {fate} at QoS {}\n",
                flags.qos
            ))?;
        }
        let is_endless = flags.count == 0;
        let wants_more =
            |it: &Printed| it.failure.is_none() && (is_endless || it.count < flags.count);
        while !flags.subscribe.is_empty() && wants_more(&printed.borrow()) {
            let deadline = (!is_endless).then(|| Instant::now() + args.patience());
            if !connection.wait(deadline).map_err(failed("while we waited for a message"))? {
                let why = format!("no message came in {} s; see --wait and --count", args.wait);
                return Err(Failure::failed(why));
            }
        }
        Ok(())
    };
    // Even after a refusal the broker is told that we leave by choice, and keeps the will back.
    let (outcome, left) = (work(), connection.disconnect());
    if let Some(error) = &printed.borrow().failure {
        let why = format!("cannot print a message, so it is not acknowledged: {error}");
        return Err(Failure::failed(why));
    }
    outcome.and(left.map_err(failed("before we had disconnected")))?;
    output::print(&tls::traffic(connection.stream()))
}

fn accepted(verdict: Reason, what: &str) -> Outcome<Reason> {
    let refusal = || Failure::failed(format!("the broker refused the {what}: {verdict}"));
    verdict.is_success().then_some(verdict).ok_or_else(refusal)
}

/// Not every old broker says why it will not have version 5.
fn version_advice(version: Version, error: &ConnectionError) -> &'static str {
    match error {
        _ if version != Version::V5 => "",
        ConnectionError::Mqtt(mqtt::Error::Refused(Reason::UNSUPPORTED_VERSION)) => {
            "; a broker that lacks MQTT 5 needs --mqtt-version 3.1.1"
        }
        ConnectionError::Stream(StreamError::Closed) => {
            "; its log says whether it refuses this device, or lacks MQTT 5 and needs --mqtt-version 3.1.1"
        }
        _ => "",
    }
}

pub fn explain(url: &Url, when: &str, error: &ConnectionError, more: &str) -> Failure {
    use ConnectionError::{Mqtt, Stream};
    let advice = match error {
        Stream(StreamError::Closed) => format!(", {when}"),
        Stream(error) => return tls::explain(url, error),
        Mqtt(mqtt::Error::Timeout) => format!(", {when}; --wait gives it longer"),
        Mqtt(mqtt::Error::Malformed) if !url.is_secure => "; does it need mqtts://?".into(),
        Mqtt(mqtt::Error::Refused(Reason::BAD_LOGIN | Reason::NOT_AUTHORIZED)) => {
            "; the login was refused: check --user and --password".into()
        }
        Mqtt(mqtt::Error::Refused(Reason::UNAVAILABLE)) => {
            "; if that is a gateway, its broker is down or it has none".into()
        }
        _ => String::new(),
    };
    Failure::failed(format!("{}: {error}{advice}{more}", url.server()))
}

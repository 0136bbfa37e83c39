//! The command line against Mosquitto's broker and clients.

use std::fs;
use std::net::TcpListener;
use std::process::Command;

use pqair_testkit::output_of;

use super::support::{DEVICE, Gateway, Process, SERVER, issue, workdir};
use crate::support::{Workdir, assert_mentions};

const TLS: &str = "cafile k/ca.pem\ncertfile k/server.pem\nkeyfile k/server.key\n\
    require_certificate true\ntls_version tlsv1.3\n";

/// Mosquitto has no setting for groups, so they are set for all of OpenSSL.
fn with_groups(dir: &Workdir, command: &mut Command, groups: &str) {
    let head = "openssl_conf = init\n[init]\nssl_conf = ssl\n[ssl]\nsystem_default = tls\n[tls]";
    fs::write(dir.path("openssl.cnf"), format!("{head}\nGroups = {groups}\n")).unwrap();
    command.env("OPENSSL_CONF", dir.path("openssl.cnf"));
}

pub struct Mosquitto {
    process: Process,
    pub plain: u16,
    /// Has TLS if the settings give it.
    second: u16,
}

impl Mosquitto {
    pub fn start(dir: &Workdir, settings: &str, groups: Option<&str>) -> Self {
        let held = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [plain, second] = held.each_ref().map(|it| it.local_addr().unwrap().port());
        // Started by root, it would become a user who cannot read the directory.
        let user = output_of(Command::new("id").arg("-un"));
        let configuration = format!(
            "user {user}log_type all\nallow_anonymous true\nlistener {plain} 127.0.0.1\n\
             listener {second} 127.0.0.1\n{settings}"
        );
        fs::write(dir.path("mosquitto.conf"), configuration).unwrap();
        let mut broker = dir.tool("mosquitto", "-c mosquitto.conf");
        groups.inspect(|groups| with_groups(dir, &mut broker, groups));
        drop(held);
        let mut process = Process::start(broker);
        process.expect(" running");
        Self { process, plain, second }
    }

    /// A `mosquitto_sub` that has subscribed.
    pub fn subscriber(&mut self, dir: &Workdir, flags: &str) -> Process {
        let line = format!("-h 127.0.0.1 -v -W 300 {flags}");
        let subscriber = Process::start(dir.tool("mosquitto_sub", &line));
        // A gateway subscribes too, for its devices' commands.
        while self.process.expect("Sending SUBACK to ").starts_with("pqair") {}
        subscriber
    }

    /// One that gets every message.
    fn watcher(&mut self, dir: &Workdir) -> Process {
        self.subscriber(dir, &format!("-p {} -t #", self.plain))
    }

    pub fn gateway(&self, dir: &Workdir, flags: &str) -> Gateway {
        let broker = format!("--broker mqtt://127.0.0.1:{} --broker-timeout 60", self.plain);
        Gateway::start(dir, &format!("{broker} {flags}"))
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn a_message_reaches_mosquitto_sub_directly() {
    let dir = workdir("");
    for (groups, flags, kem) in [
        (None, "", "x25519-ml-kem-768"),
        (None, "--link ble --qos 0", "x25519-ml-kem-768"),
        (Some("MLKEM512"), "--mqtt-version 3.1.1", "ml-kem-512"),
        (Some("MLKEM768"), "--kem ml-kem-768 --qos 0", "ml-kem-768"),
        (Some("MLKEM1024"), "--kem ml-kem-1024", "ml-kem-1024"),
        (None, "--device-client --link ble", "x25519-ml-kem-768"),
        (
            Some("MLKEM512"),
            "--record-size 2048 --buffer-size 6200 --link ble --kem ml-kem-512",
            "ml-kem-512",
        ),
    ] {
        let mut broker = Mosquitto::start(&dir, TLS, groups);
        let mut watcher = broker.watcher(&dir);
        let url = format!("mqtts://127.0.0.1:{}/a/b", broker.second);
        let (printed, _) = dir.run(&format!("connect {url} {DEVICE} --data hello {flags}"));
        assert_mentions(printed, &[&format!("kem       {kem}\n"), "ml-dsa-44 (device)"]);
        assert_eq!(watcher.expect("a/b "), "hello");
        if groups.is_none() {
            let failure = dir.failure(&format!("connect {url} {DEVICE} --data x --kem ml-kem-512"));
            assert_mentions(failure, &["no key exchange group"]);
            let failure = dir.failure(&format!("connect {url} --ca k/ca.pem --data x"));
            assert_mentions(failure, &["requires a certificate"]);
        }
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn a_message_reaches_mosquitto_sub_through_the_gateway_with_falcon_and_from_edhoc() {
    let dir = workdir("--ca falcon-512 --server falcon-512");
    let mut broker = Mosquitto::start(&dir, "", None);
    let (gateway, mut watcher) = (broker.gateway(&dir, SERVER), broker.watcher(&dir));
    let connect = format!("connect mqtts://{}/door {DEVICE} --kem ml-kem-512", gateway.tls);
    for flags in ["", "--qos 0", "--mqtt-version 3.1.1"] {
        let (printed, _) = dir.run(&format!("{connect} --data open --subscribe # {flags}"));
        assert_mentions(printed, &["falcon-512 (server)", "message   door open\n"]);
        assert_eq!(watcher.expect("devices/client/door "), "open");
    }
    let mut detailed = broker.subscriber(&dir, &format!("-p {} -V 5 -t # -F %P", broker.plain));
    let edhoc = format!("connect coap://{}/heat?unit=C {DEVICE} --data 21", gateway.coap);
    dir.run(&edhoc);
    assert!(detailed.expect("query:").starts_with("unit=C id:"));
    assert_eq!(watcher.expect("devices/client/heat "), "21");

    drop(broker);
    assert_mentions(dir.failure(&format!("{connect} --data x")), &["server unavailable"]);
    assert_mentions(dir.failure(&edhoc), &["5.03"]);
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn mosquittos_clients_are_confined_by_the_gateway() {
    let dir = workdir("");
    issue(&dir, "wild", "+", "");
    let mut broker = Mosquitto::start(&dir, "", None);
    let (gateway, mut watcher) = (broker.gateway(&dir, SERVER), broker.watcher(&dir));
    let port = gateway.tls.port();
    let own = |name| format!("-p {port} --cafile k/ca.pem --cert k/{name}.pem --key k/{name}.key");
    let publish = |name, flags: &str| {
        let line = format!("-h 127.0.0.1 {} -i same {flags}", own(name));
        let mut command = dir.tool("mosquitto_pub", &line);
        with_groups(&dir, &mut command, "MLKEM512");
        output_of(&mut command);
    };
    for (version, filters) in [("311", "-t # -t $SYS/#"), ("5", "-t $share/g/#")] {
        let will = "--will-topic gone --will-payload bye";
        let flags = format!("{} -V {version} -q 2 {filters} {will}", own("wild"));
        let mut wild = broker.subscriber(&dir, &flags);
        publish("client", &format!("-V {version} -q 2 -t t -m private"));
        assert_eq!(watcher.expect("devices/client/t "), "private");
        publish("wild", &format!("-V {version} -q 2 -t devices/client/t -m forged"));
        assert_eq!(watcher.expect("devices/%2B/devices/client/t "), "forged");
        wild.expect("forged");
        assert_eq!(wild.log, "devices/client/t forged\n");
        drop(wild);
        assert_eq!(watcher.expect("devices/%2B/gone "), "bye");
    }
    publish("client", "-V 5 -t aliased -m again --repeat 2 -D publish topic-alias 1");
    for _ in 0..2 {
        assert_eq!(watcher.expect("devices/client/aliased "), "again");
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn a_broker_with_tls_logins_and_access_rules_is_obeyed() {
    let dir = workdir("").with_file("acl", "topic read #\nuser gw\ntopic devices/+/allowed\n");
    output_of(&mut dir.tool("mosquitto_passwd", "-c -b passwords gw secret"));
    let settings = format!("{TLS}password_file passwords\nacl_file acl\n");
    let mut broker = Mosquitto::start(&dir, &settings, None);
    let upstream = "--broker-ca k/ca.pem --broker-cert k/client.pem --broker-key k/client.key";
    let url = format!("mqtts://gw:secret@127.0.0.1:{} --broker-timeout 60", broker.second);
    let gateway = Gateway::start(&dir, &format!("{SERVER} --broker {url} {upstream}"));
    let mut watcher = broker.watcher(&dir);
    for (url, refusal) in [
        (format!("mqtts://{}", gateway.tls), "not authorized"),
        (format!("coap://{}", gateway.coap), "4.03"),
    ] {
        let connect = |topic| format!("connect {url}/{topic} {DEVICE} --data x");
        dir.run(&connect("allowed"));
        watcher.expect("devices/client/allowed x");
        assert_mentions(dir.failure(&connect("forbidden")), &[refusal]);
    }
    for url in
        [format!("mqtts://{} {DEVICE}", gateway.tls), format!("mqtt://127.0.0.1:{}", broker.plain)]
    {
        let failure = dir.failure(&format!("connect {url} --user gw --password wrong"));
        assert_mentions(failure, &["the login was refused"]);
    }
}

/// The flags with which Mosquitto's clients reach `gateway` as the device `client`.
fn through(gateway: &Gateway) -> String {
    format!("-p {} --cafile k/ca.pem --cert k/client.pem --key k/client.key", gateway.tls.port())
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn mosquittos_clients_speak_version_3_1_and_set_each_field_of_version_5() {
    let dir = workdir("");
    let mut broker = Mosquitto::start(&dir, "", None);
    let (gateway, mut watcher) = (broker.gateway(&dir, SERVER), broker.watcher(&dir));
    let own = through(&gateway);
    let fields = "receive-maximum 2,maximum-packet-size 200,\
        topic-alias-maximum 5,request-response-information 1,request-problem-information 0,\
        user-property a b";
    let of_will = "message-expiry-interval 60,payload-format-indicator 1,content-type text,\
        response-topic back,correlation-data 7,user-property a b,will-delay-interval 0";
    let flags = |packet, all: &str| all.split(',').map(|it| format!(" -D {packet} {it}")).collect();
    let all: [String; 2] = [flags("connect", fields), flags("will", of_will)];
    for version in ["31".into(), format!("5 -x 60{}", all.concat())] {
        // Its ID has the 23 characters that 3.1 allows, and grows at the gateway.
        let session = format!("-i {} -c -q 2 --will-topic gone --will-payload bye", "d".repeat(23));
        let mut device = broker.subscriber(&dir, &format!("{own} {session} -t in -V {version}"));
        let line = format!("-h 127.0.0.1 {own} -q 2 -t in -m hello --will-topic x -V {version}");
        output_of(&mut dir.tool("mosquitto_pub", &line));
        assert_eq!([device.expect("in "), watcher.expect("devices/client/in ")], ["hello"; 2]);
        drop(device);
        assert_eq!(watcher.expect("devices/client/gone "), "bye");
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn a_mosquitto_bridge_in_each_version_gets_no_echo_of_its_own_messages() {
    let dir = workdir("");
    for version in ["mqttv31", "mqttv311", "mqttv50"] {
        let mut broker = Mosquitto::start(&dir, "", None);
        let (gateway, mut watcher) = (broker.gateway(&dir, SERVER), broker.watcher(&dir));
        let settings = format!(
            "connection up\naddress {}\ntopic # both 1\nbridge_protocol_version {version}\n\
             remote_clientid edge\nbridge_cafile k/ca.pem\nbridge_certfile k/client.pem\n\
             bridge_keyfile k/client.key\n",
            gateway.tls
        );
        let mut edge = Mosquitto::start(&dir, &settings, None);
        broker.process.expect("Sending SUBACK to client:edge");
        edge.process.expect("Received SUBACK");
        let mut local = edge.watcher(&dir);
        let publish = |port, topic| {
            let line = format!("-h 127.0.0.1 -p {port} -q 1 -t {topic} -m hello");
            output_of(&mut dir.tool("mosquitto_pub", &line));
        };
        publish(edge.plain, "up");
        watcher.expect("devices/client/up hello");
        publish(broker.plain, "devices/client/down");
        local.expect("down hello");
        assert_eq!(local.log, "up hello\ndown hello\n");
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn mosquitto_rr_gets_one_answer_from_a_confined_device() {
    let dir = workdir("");
    let mut broker = Mosquitto::start(&dir, "", None);
    let gateway = broker.gateway(&dir, SERVER);
    let own = format!("{} -V 5", through(&gateway));
    let mut device = broker.subscriber(&dir, &format!("{own} -t ask -F to=%R"));
    let line = format!("-h 127.0.0.1 -p {} -t devices/client/ask -e back/7 -m ? -v", broker.plain);
    let mut back_end = Process::start(dir.tool("mosquitto_rr", &line));
    let line = format!("-h 127.0.0.1 {own} -q 1 -m 42 -t {}", device.expect("to="));
    let answer = || dir.tool("mosquitto_pub", &line).output().unwrap().stderr;
    assert_eq!((answer(), back_end.expect("back/7 ")), (Vec::new(), "42".into()));
    assert_mentions(String::from_utf8(answer()).unwrap(), &["Not authorized"]);
}

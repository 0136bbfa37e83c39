//! Commands from a back end at Mosquitto to EDHOC devices, and readings with their IDs.

use pqair_testkit::{Postgres, Seeded, output_of, wait_for};

use super::mosquitto::Mosquitto;
use super::support::{DEVICE, Gateway, PATIENCE, Process, SERVER, workdir};
use crate::coap::peers::aiocoap;
use crate::support::{Workdir, assert_mentions};

struct BackEnd<'a> {
    dir: &'a Workdir,
    broker: Mosquitto,
    /// Prints each message's topic, correlation data, user properties and payload.
    watcher: Process,
}

impl<'a> BackEnd<'a> {
    fn start(dir: &'a Workdir) -> Self {
        let mut broker = Mosquitto::start(dir, "", None);
        let flags = format!("-p {} -V 5 -q 1 -t # -T +/+/commands/# -F %t|%D|%P|%p", broker.plain);
        Self { dir, watcher: broker.subscriber(dir, &flags), broker }
    }

    fn gateway(&self, flags: &str) -> Gateway {
        self.broker.gateway(self.dir, flags)
    }

    fn publish(&self, topic: &str, flags: &str) {
        let line =
            format!("-h 127.0.0.1 -p {} -V 5 -q 1 -t devices/{topic} {flags}", self.broker.plain);
        output_of(&mut self.dir.tool("mosquitto_pub", &line));
    }

    fn command(&self, payload: &str, flags: &str) {
        let own = format!("-m {payload} -D publish correlation-data {payload} {flags}");
        self.publish("client/commands/door", &own);
    }

    #[track_caller]
    fn expect_status(&mut self, payload: &str, status: &str) {
        let line = self.watcher.expect("/command-status|");
        let json: serde_json::Value =
            serde_json::from_str(line.split_once("||").unwrap().1).unwrap();
        let got = [line.split('|').next(), json["status"].as_str(), json["topic"].as_str()];
        assert_eq!(got, [payload, status, "commands/door"].map(Some));
    }
}

fn connect(gateway: &Gateway, rest: &str) -> String {
    format!("connect coap://{}{rest} {DEVICE} --state flash --wait 60", gateway.coap)
}

fn commands_outlive_a_gateway(dir: &Workdir, state: &str) {
    let (mut back_end, flags) = (BackEnd::start(dir), format!("{SERVER} --max-commands 3 {state}"));
    let gateway = back_end.gateway(&flags);
    // It is too long for PostgreSQL to index, and must not stand in the others' way.
    back_end.publish(&format!("{}/commands", hex::encode(Seeded::new(1).bytes(2000))), "-m x");
    back_end.command("late", "-D publish message-expiry-interval 2");
    back_end.expect_status("late", "expired");
    ["a", "b", "c", "d"].iter().for_each(|payload| back_end.command(payload, ""));
    back_end.expect_status("d", "refused");
    assert_mentions(dir.run(&connect(&gateway, "/heat --data 21")).0, &["commands  waiting"]);
    assert_mentions(back_end.watcher.expect("client/heat|"), &["|id:", "|21"]);
    let take = |gateway: &Gateway, count| {
        connect(gateway, &format!(" --subscribe commands/# --count {count}"))
    };
    assert!(
        dir.run(&take(&gateway, 2)).0.ends_with("commands/door a\nmessage   commands/door b\n")
    );
    ["a", "b"].iter().for_each(|payload| back_end.expect_status(payload, "delivered"));

    drop(gateway);
    back_end.command("e", "");
    let (first, second) = (back_end.gateway(&flags), back_end.gateway(&flags));
    let mut device = Process::start(dir.command(&take(&second, 3)));
    assert_eq!([(); 2].map(|()| device.expect("message   commands/door ")), ["c", "e"]);
    back_end.command("f", "");
    assert_eq!(device.expect("message   commands/door "), "f");
    assert_eq!(device.finish(), Some(0), "{}", device.log);
    assert_mentions(&device.log, &["context   from --state"]);
    assert!(!dir.run(&connect(&first, "/heat --data 22")).0.contains("waiting"));
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn commands_wait_in_sqlite_in_order_with_a_bound_and_an_expiry() {
    commands_outlive_a_gateway(&workdir(""), "");
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn commands_wait_in_postgres_where_nothing_secret_can_be_read() {
    let (dir, database) = (workdir("").with_file("state.key", [b'7'; 64]), Postgres::start());
    commands_outlive_a_gateway(&dir, &format!("--state {} --state-key state.key", database.url()));
    // A context has 105 bytes and a resumption key 68. Sealing adds a nonce and a tag.
    let lengths =
        "SELECT length(keys) || ' ' || length(secret) FROM pqair_contexts, pqair_resumptions";
    assert_eq!(database.sql(lengths).trim(), "133 96");
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn commands_for_many_names_fill_only_their_space_and_give_it_back() {
    let dir = workdir("");
    let mut back_end = BackEnd::start(&dir);
    let _gateway = back_end.gateway(&format!("{SERVER} --command-space 1 --state store"));
    let large = format!("-m 1 -D publish correlation-data {}", "x".repeat(60_000));
    (0..18).for_each(|n| back_end.publish(&format!("{n}/commands/door"), &large));
    back_end.command("a", "");
    assert_mentions(back_end.watcher.expect("client/command-status"), &["together are full"]);

    let store = rusqlite::Connection::open(dir.path("store")).unwrap();
    store.busy_timeout(PATIENCE).unwrap();
    store.execute_batch("UPDATE pqair_commands SET expires = expires - 8 * 86400").unwrap();
    let used = || store.query_row("SELECT used FROM pqair_command_space", [], |row| row.get(0));
    wait_for("the space", || (used() == Ok(0_i64)).then_some(()));
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn a_filter_leaves_other_commands_in_the_queue_and_a_tls_device_has_none() {
    let dir = workdir("");
    super::support::issue(&dir, "lamp", "CN=lamp", "");
    let mut back_end = BackEnd::start(&dir);
    let gateway = back_end.gateway(SERVER);
    let lamp = super::support::as_device("lamp");
    dir.run(&format!("connect mqtts://{}/on {lamp} --data 1", gateway.tls));
    back_end.publish("lamp/commands/door", "-m off -D publish message-expiry-interval 1");
    back_end.publish("client/commands/light", "-m on");
    back_end.command("open", "-D publish message-expiry-interval 600");
    let (printed, _) = dir.run(&connect(&gateway, " --subscribe +/door"));
    assert!(printed.ends_with("datagrams\nmessage   commands/door open\n"), "{printed}");
    back_end.expect_status("open", "delivered");
    assert_mentions(dir.run(&connect(&gateway, " --subscribe #")).0, &["commands/light on\n"]);
    back_end.watcher.expect("commands/light");
    back_end.command("late", "-D publish message-expiry-interval 2");
    back_end.expect_status("late", "expired");
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn aiocoap_observes_commands() {
    let dir = Workdir::new();
    output_of(&mut aiocoap(&dir, &["keys"]));
    let mut back_end = BackEnd::start(&dir);
    let flags = "--cert server.ccs --key server.key --peers . --kem p256";
    let line = format!(
        "gateway --coap 127.0.0.1:0 --broker mqtt://127.0.0.1:{} {flags}",
        back_end.broker.plain
    );
    let mut gateway = Process::start(dir.command(&line));
    let mut device = Process::start(aiocoap(&dir, &["observe", &gateway.expect("listening on ")]));
    device.expect("observing");
    for payload in ["open", &"x".repeat(3000), "shut"] {
        back_end.publish("kid=01/commands/door", &format!("-m {payload}"));
        assert_eq!(device.expect("commands/door "), payload);
        assert_mentions(back_end.watcher.expect("kid=01/command-status"), &["delivered"]);
    }
}

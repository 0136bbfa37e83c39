//! What an operator sees of a gateway: its metrics, its health and its log.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};

use pqair_pki::UnixTime;
use pqair_testkit::{output_of, tool, wait_for};
use pqair_tls::mqtt::Version;
use serde_json::Value;

use super::support::{
    Broker, DEVICE, DeadPort, Gateway, PATIENCE, Process, SERVER, as_device, issue, revoke, workdir,
};
use crate::support::{Workdir, assert_mentions};

/// A gateway's `--metrics`.
#[derive(Clone, Copy)]
pub struct Monitor(SocketAddr);

impl Monitor {
    pub const FLAG: &str = "--metrics 127.0.0.1:0";

    pub fn of(gateway: &mut Process) -> Self {
        Self(gateway.expect("listening on http://").parse().unwrap())
    }

    /// The status and the body of the response.
    fn ask(self, request: &str) -> (u16, String) {
        let (mut socket, mut response) = (TcpStream::connect(self.0).unwrap(), String::new());
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket.write_all(request.as_bytes()).unwrap();
        socket.read_to_string(&mut response).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        (head[9..12].parse().unwrap(), body.to_owned())
    }

    pub fn get(self, path: &str) -> (u16, String) {
        self.ask(&format!("GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n"))
    }

    /// The value of a series such as `held{what="contexts"}`.
    pub fn value(self, series: &str) -> u64 {
        let (all, start) = (self.get("/metrics").1, format!("pqair_{series} "));
        all.lines().find_map(|it| it.strip_prefix(&start)).map_or(0, |it| it.parse().unwrap())
    }

    #[track_caller]
    pub fn expect(self, series: &str, value: u64) {
        wait_for(&format!("{series} {value}"), || (self.value(series) == value).then_some(()));
    }

    #[track_caller]
    pub fn expect_refusals(self, protocol: &str, cause: &str, count: u64) {
        self.expect(&format!("refusals_total{{cause=\"{cause}\",protocol=\"{protocol}\"}}"), count);
    }

    /// Waits until `/healthz` says this.
    #[track_caller]
    pub fn expect_health(self, status: u16, part: &str) -> String {
        let is_wanted = |it: &(u16, String)| it.0 == status && it.1.contains(part);
        wait_for(&format!("{status} {part}"), || Some(self.get("/healthz")).filter(is_wanted)).1
    }
}

pub fn monitored(dir: &Workdir, flags: &str) -> (Gateway, Monitor) {
    let mut gateway = Gateway::start(dir, &format!("{} {flags}", Monitor::FLAG));
    let monitor = Monitor::of(&mut gateway.process);
    (gateway, monitor)
}

/// A gateway that has served a good device and refused a revoked one, at each listener.
fn after_some_devices() -> (Workdir, Gateway, Monitor) {
    let dir = workdir("");
    issue(&dir, "stolen", "stolen", "");
    revoke(&dir, "ca", &["stolen"], "k/ca.crl");
    let (gateway, monitor) = monitored(&dir, &format!("{SERVER} --crl k/ca.crl"));
    for (good, bad) in gateway.connects(DEVICE).iter().zip(gateway.connects(&as_device("stolen"))) {
        dir.run(good);
        dir.failure(&bad);
    }
    (dir, gateway, monitor)
}

#[test]
fn what_devices_do_is_counted_under_labels_that_they_cannot_choose() {
    let (_dir, _gateway, monitor) = after_some_devices();
    for protocol in ["coap", "tls"] {
        monitor.expect_refusals(protocol, "revoked", 1);
        monitor.expect(&format!("handshakes_total{{kind=\"full\",protocol=\"{protocol}\"}}"), 1);
    }
    let (_, all) = monitor.get("/metrics?x=1");
    assert!(all.lines().all(|it| it.starts_with('#') || it.starts_with("pqair_")), "{all}");
    assert!(!["stolen", "client", "127.0"].iter().any(|it| all.contains(it)), "{all}");
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn promtool_finds_no_fault_with_the_metrics() {
    let (dir, _gateway, monitor) = after_some_devices();
    let all = monitor.get("/metrics").1;
    assert_mentions(&all, &["pqair_refusals_total{", "pqair_handshakes_total{"]);
    let file = std::fs::File::open(dir.with_file("all", all).path("all")).unwrap();
    output_of(tool("promtool").args(["check", "metrics"]).stdin(file));
}

#[test]
fn health_follows_the_broker_and_what_it_misses_is_counted() {
    let (dir, broker) = (workdir(""), Broker::bind());
    let mut gateway = Gateway::before(&dir, &broker, Monitor::FLAG);
    let monitor = Monitor::of(&mut gateway.process);
    monitor.expect_health(503, "broker: it has not answered yet");
    let mut upstream = broker.welcome(Version::V5);
    upstream.accept_next();
    monitor.expect_health(200, "ok");
    gateway.process.signal("TERM");
    assert_eq!(gateway.process.finish(), Some(0));

    let dead = DeadPort::bind();
    let (gateway, monitor) =
        monitored(&dir, &format!("{SERVER} --broker mqtt://{}", dead.address()));
    monitor.expect_health(503, "broker: the broker is unavailable");
    dir.failure(&gateway.connects(DEVICE)[0]);
    monitor.expect_refusals("coap", "broker_unavailable", 1);
    monitor.expect("messages_total{outcome=\"failed\"}", 1);
}

#[test]
fn idle_and_odd_requests_keep_no_scrape_out() {
    let dir = workdir("");
    let (_gateway, monitor) = monitored(&dir, SERVER);
    let _idle: Vec<_> = (0..100).map(|_| TcpStream::connect(monitor.0).unwrap()).collect();
    monitor.expect_health(200, "ok");
    assert_eq!(monitor.ask("HEAD /healthz HTTP/1.0\r\n\r\n"), (200, String::new()));
    assert_eq!(monitor.get("/").0, 404);
    assert_eq!(monitor.ask("POST /metrics HTTP/1.1\r\n\r\n").0, 405);
    assert_eq!(monitor.ask("\x16\x03\x01 hello").0, 400);
    assert_eq!(monitor.get(&"/x".repeat(20_000)).0, 400);
}

#[test]
fn in_json_every_line_is_an_object_with_its_time_and_a_refusal_has_its_cause() {
    let dir = workdir("");
    revoke(&dir, "ca", &[], "overdue.crl");
    let flags = "--tls 127.0.0.1:0 --stop-after 300 --log-format json --crl overdue.crl";
    let mut gateway = Process::start(dir.command(&format!("gateway {flags} {SERVER}")));
    let url = gateway.expect("\"url\":\"").replace("\"}", "");
    let mut connect = dir.command(&format!("connect {url} {DEVICE} --wait 60 --data"));
    output_of(connect.arg("a\"}\n{\"b"));
    dir.failure(&format!("connect {url} --ca k/ca.pem --data x --wait 60"));
    gateway.expect("no_certificate");
    gateway.signal("TERM");
    assert_eq!(gateway.finish(), Some(0));

    let lines: Vec<Value> =
        gateway.log.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    for line in &lines {
        let time = UnixTime::from_rfc3339(&format!("{}Z", &line["time"].as_str().unwrap()[..19]));
        assert!(UnixTime::now().as_secs() - time.unwrap().as_secs() < 600, "{line}");
    }
    let with = |name: &str, value: &str| lines.iter().find(|it| it[name] == value).expect(value);
    assert_eq!(lines[0]["level"], "warn");
    assert_eq!(with("identity", "client")["level"], "info");
    assert_eq!(with("cause", "no_certificate")["protocol"], "tls");
    with("message", "CN=client: (7 bytes) a\"}\\n{\"b");

    let refusal = dir.refusal("gateway --tls 127.0.0.1:0 --log-format json --ca none.pem");
    assert_eq!(serde_json::from_str::<Value>(&refusal).unwrap()["level"], "error");
}

#[test]
fn a_flood_is_summed_up_and_hides_neither_another_refusal_nor_a_message() {
    let dir = workdir("");
    let (mut gateway, monitor) = monitored(&dir, &format!("{SERVER} --log-rate 1"));
    (0..300).for_each(|_| drop(TcpStream::connect(gateway.tls).unwrap()));
    monitor.expect_refusals("tls", "hung_up", 300);
    dir.failure(&format!("connect tls://{} --ca k/ca.pem --data x --wait 60", gateway.tls));
    monitor.expect_refusals("tls", "no_certificate", 1);
    let mut stream = gateway.dial(&dir, "client");
    for number in 0..200 {
        stream.send(format!("reading {number}").as_bytes()).unwrap();
        assert!(stream.receive(&mut Vec::new(), std::time::Instant::now() + PATIENCE).unwrap());
    }
    let left_out = monitor.value("log_lines_left_out_total{cause=\"rate\"}");
    gateway.process.signal("TERM");
    assert_eq!(gateway.process.finish(), Some(0));

    let lines_with = |part| gateway.process.log.lines().filter(move |it| it.contains(part));
    let summaries = lines_with("over --log-rate");
    let summed: u64 =
        summaries.map(|it| it.split(' ').nth(2).unwrap().parse::<u64>().unwrap()).sum();
    let logged = lines_with("hung up").filter(|it| !it.contains("--log-rate")).count() as u64;
    assert!(logged < 150 && logged + summed == 300 && summed == left_out, "{logged} {summed}");
    assert_eq!((lines_with("reading").count(), lines_with("certificate").count()), (200, 1));
}

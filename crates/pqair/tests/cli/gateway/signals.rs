//! SIGHUP, SIGTERM, and what systemd is told.

use std::fs;
use std::os::unix::net::UnixDatagram;

use pqair_pki::UnixTime;
use pqair_tls::mqtt::{Message, QoS, Reason, Version};

use super::monitoring::monitored;
use super::support::*;
use crate::support::{Workdir, assert_mentions};

const COAP_HANDSHAKES: &str = "handshakes_total{kind=\"full\",protocol=\"coap\"}";

/// The command with which `name` sends a reading, under the context that it has kept.
fn reading(gateway: &Gateway, name: &str) -> String {
    format!(
        "connect coap://{}/heat {} --state {name}.state --data 21",
        gateway.coap,
        as_device(name)
    )
}

#[test]
fn a_reload_cuts_off_a_revoked_device_and_nobody_else() {
    let dir = workdir("");
    issue(&dir, "stolen", "stolen", "");
    revoke(&dir, "ca", &[], "ca.crl");
    let (mut gateway, monitor) = monitored(&dir, &format!("{SERVER} --crl ca.crl"));
    let [mut honest, mut stolen] = ["client", "stolen"].map(|name| {
        dir.run(&reading(&gateway, name));
        gateway.dial(&dir, name)
    });
    assert!(echoes(&mut honest) && echoes(&mut stolen));

    revoke(&dir, "ca", &["stolen"], "ca.crl");
    reload(&mut gateway);
    assert!(echoes(&mut honest) && !echoes(&mut stolen));
    dir.run(&reading(&gateway, "client"));
    dir.failure(&reading(&gateway, "stolen"));
    assert_eq!(monitor.value(COAP_HANDSHAKES), 2);
    // `connect` asks once more under the old context, which the store may have deleted by then.
    let refused = monitor.value("refusals_total{cause=\"no_longer_trusted\",protocol=\"coap\"}");
    assert!((1..=2).contains(&refused), "{refused}");
    monitor.expect_refusals("tls", "revoked", 1);
    monitor.expect("held{what=\"tls_connections\"}", 1);
}

/// `--config g.toml`, which has `trust` and the gateway's own files.
fn configure(dir: &Workdir, trust: &str) {
    fs::write(dir.path("g.toml"), format!("cert = 'k/server.pem'\nkey = 'k/server.key'\n{trust}"))
        .unwrap();
}

#[test]
fn a_reload_takes_a_new_certificate_new_peers_and_the_files_new_keys() {
    let dir = workdir("");
    let pin = |name| fs::copy(dir.path(&format!("k/{name}.pem")), dir.path("peers/one.pem"));
    issue(&dir, "other", "other", "");
    fs::create_dir(dir.path("peers")).and_then(|()| pin("client")).unwrap();
    configure(&dir, "peers = 'peers'");
    let (mut gateway, monitor) = monitored(&dir, "--config g.toml");
    dir.run(&reading(&gateway, "client"));
    dir.failure(&reading(&gateway, "other"));
    let expiry = "certificate_expiry_timestamp_seconds{role=\"gateway\"}";
    let old_expiry = monitor.value(expiry);

    pin("other").unwrap();
    issue(&dir, "server", "renewed", "--usage server --name localhost,127.0.0.1 --days 3 --force");
    reload(&mut gateway);
    dir.failure(&reading(&gateway, "client"));
    for line in gateway.connects(&as_device("other")) {
        assert_mentions(dir.run(&line).0, &["CN=renewed"]);
    }
    assert!((1..old_expiry).contains(&monitor.value(expiry)));

    configure(&dir, "ca = 'k/ca.pem'\nmax-sessions = 5");
    reload(&mut gateway);
    assert_mentions(&gateway.process.log, &["`max-sessions` has changed", "restart"]);
    gateway.connects(DEVICE).iter().for_each(|line| drop(dir.run(line)));
}

#[test]
fn a_reload_with_a_bad_file_keeps_the_old_settings_and_says_why() {
    let dir = workdir("");
    revoke(&dir, "ca", &[], "ca.crl");
    configure(&dir, "ca = 'k/ca.pem'\ncrl = 'ca.crl'");
    let (mut gateway, monitor) = monitored(&dir, "--config g.toml");
    let mut stream = gateway.dial(&dir, "client");
    let read = |name| fs::read(dir.path(name)).unwrap();
    for (file, contents, cause) in [
        ("ca.crl", &read("ca.crl")[..500], "ca.crl"),
        ("k/ca.pem", b"", "empty"),
        ("k/server.key", &read("k/client.key"), "key"),
        ("g.toml", b"cert = 'k/server.pem'\nkey = ", "g.toml:2"),
        ("g.toml", b"cert = 'k/server.pem'\nkey = 'k/server.key'", "no device would be trusted"),
    ] {
        let good = read(file);
        fs::write(dir.path(file), contents).unwrap();
        gateway.process.signal("HUP");
        assert_mentions(gateway.process.expect("the old settings stay: "), &[cause]);
        fs::write(dir.path(file), good).unwrap();
        assert!(echoes(&mut stream));
    }
    gateway.connects(DEVICE).iter().for_each(|line| drop(dir.run(line)));
    monitor.expect("reloads_total{outcome=\"failed\"}", 5);
    reload(&mut gateway);
}

#[test]
fn what_is_in_flight_is_finished_before_the_gateway_stops() {
    let (dir, broker) = (workdir(""), Broker::bind());
    let mut gateway = Gateway::before(&dir, &broker, "--drain-timeout 200");
    let (mut device, mut relayed) = gateway.pair(&dir, "client", &broker, Version::V5);
    device.send(&publish(Message::new("door", b"open").with_qos(QoS::AtLeastOnce)));
    let for_device = relayed.publication().answer(Reason::SUCCESS).unwrap();
    let line = reading(&gateway, "client");
    let (mut publisher, ending) = (None, &mut gateway.process);
    let (printed, _) = beside(
        || dir.run(&line),
        || {
            let publisher = publisher.insert(broker.welcome(Version::V5));
            let answer = publisher.publication().answer(Reason::SUCCESS).unwrap();
            ending.signal("TERM");
            ending.expect("stopping");
            publisher.send(&answer);
        },
    );
    assert_mentions(printed, &["2.04"]);
    relayed.send(&for_device);
    assert_eq!(device.receive(), Some(for_device));
    assert!(!device.verdict().is_success());
    drop((device, relayed, publisher));
    assert_eq!(gateway.process.finish(), Some(0));
    assert!(!gateway.process.log.contains("still in flight"), "{}", gateway.process.log);
}

#[test]
fn a_broker_that_never_answers_holds_the_end_up_only_until_the_bound_or_a_second_signal() {
    let dir = workdir("");
    for (flags, signals) in
        [("--drain-timeout 1", &["INT"][..]), ("--drain-timeout 999", &["TERM", "INT"])]
    {
        let broker = Broker::bind();
        let mut gateway = Gateway::before(&dir, &broker, flags);
        let (mut device, mut relayed) = gateway.pair(&dir, "client", &broker, Version::V5);
        device.send(&publish(Message::new("door", b"open").with_qos(QoS::AtLeastOnce)));
        relayed.publication();
        for signal in signals {
            gateway.process.signal(signal);
            gateway.process.expect("stopping");
        }
        assert_eq!(gateway.process.finish(), Some(0));
        assert_mentions(&gateway.process.log, &["still in flight"]);
    }
}

#[test]
fn systemd_is_told_of_readiness_reloads_and_the_end_and_its_watchdog_is_fed() {
    let dir = workdir("");
    let systemd = UnixDatagram::bind(dir.path("notify")).unwrap();
    systemd.set_read_timeout(Some(PATIENCE)).unwrap();
    let next = |wanted: &str| {
        loop {
            let mut message = [0; 4096];
            let len = systemd.recv(&mut message).unwrap();
            let message = String::from_utf8_lossy(&message[..len]).into_owned();
            if message.contains(wanted) {
                return message;
            }
            assert!(message.starts_with("WATCHDOG=1"), "{message} came before {wanted}");
        }
    };
    let mut command = dir.command(&format!("gateway --tls 127.0.0.1:0 --stop-after 300 {SERVER}"));
    command.env("NOTIFY_SOCKET", dir.path("notify")).env("WATCHDOG_USEC", "600000");
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", "WATCHDOG_PID=$$ exec \"$@\"", "sh"]).arg(command.get_program());
    shell.args(command.get_args()).current_dir(dir.path(""));
    shell.envs(command.get_envs().map(|(name, value)| (name, value.unwrap())));
    let mut gateway = Process::start(shell);
    next("READY=1");
    next("WATCHDOG=1");
    fs::remove_file(dir.path("k/ca.pem")).unwrap();
    gateway.signal("HUP");
    assert_mentions(next("RELOADING=1"), &["MONOTONIC_USEC="]);
    assert_mentions(next("READY=1"), &["STATUS=the reload failed", "k/ca.pem"]);
    gateway.signal("TERM");
    next("STOPPING=1");
    assert_eq!(gateway.finish(), Some(0));
}

#[test]
fn a_reload_takes_no_new_certificate_that_devices_would_refuse() {
    let dir = workdir("");
    let replace = |flags| issue(&dir, "server", "gw", &format!("--name 127.0.0.1 --force {flags}"));
    let past = "--usage server --not-before 2020-01-01 --not-after 2021-01-01";
    let future = format!("--usage server --not-before @{}", UnixTime::now().as_secs() + 86_400);
    let mut gateway = Gateway::start(&dir, SERVER);
    for (flags, cause) in [
        (past, "\"CN=gw\" expired at 2021-01-01"),
        (&future, "not valid until"),
        ("--usage client", "not for a server"),
    ] {
        replace(flags);
        gateway.process.signal("HUP");
        assert_mentions(gateway.process.expect("the old settings stay: "), &[cause]);
    }
    gateway.connects(DEVICE).iter().for_each(|line| drop(dir.run(line)));

    // One that is in service already must not hold up a revocation list.
    replace(past);
    let mut gateway = Gateway::start(&dir, SERVER);
    reload(&mut gateway);
    if !gateway.process.log.contains("expired at") {
        gateway.process.expect("expired at 2021-01-01");
    }
}

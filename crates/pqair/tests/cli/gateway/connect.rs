//! What a user of `connect` sees.

use std::io::Write;

use pqair_tls::mqtt::{Message, Packet, Properties, QoS, Reason, Results, Version};

use super::support::{
    Broker, DEVICE, DeadPort, Gateway, SERVER, Socket, beside, conn_ack, issue, publish, workdir,
};
use crate::support::assert_mentions;

#[test]
fn with_no_broker_the_gateway_echoes_over_every_post_quantum_group() {
    let dir = workdir("--ca falcon-512 --server falcon-512");
    let mut gateway = Gateway::start(&dir, SERVER);
    let connect = format!("connect tls://{} {DEVICE}", gateway.tls);
    for kem in [
        "ml-kem-512",
        "ml-kem-768",
        "ml-kem-1024",
        "p256-ml-kem-512",
        "p256-ml-kem-768",
        "x25519-ml-kem-768",
    ] {
        let (printed, _) = dir.run(&format!("{connect} --kem {kem} --data hi\u{1b}"));
        let auth = "falcon-512 (server), ml-dsa-44 (device)";
        assert_mentions(printed, &["CN=localhost", &format!(" {kem}\n"), auth, "reply     hi\\u"]);
        assert!(gateway.process.expect("CN=client: connected from").ends_with(kem));
        assert_eq!(gateway.process.expect("CN=client: (3 bytes) "), "hi\\u{1b}");
    }
    let long = "x".repeat(100_000);
    assert_mentions(dir.run(&format!("{connect} --data {long}")).0, &[&long]);
    assert!(!dir.run(&connect).0.contains("reply"));
    let mqtt = format!("connect mqtts://{} {DEVICE} --data x", gateway.tls);
    assert_mentions(dir.failure(&mqtt), &["server unavailable"]);
}

#[test]
fn both_ends_sign_with_what_openssl_cannot_serve_and_with_rsa() {
    for (key, signature) in
        [("slh-dsa-sha2-128f", "slh-dsa-sha2-128f"), ("rsa-2048", "rsa-2048-pss")]
    {
        let dir = workdir(&format!("--ca {key} --server {key} --client {key}"));
        let gateway = Gateway::start(&dir, SERVER);
        let line = format!("connect tls://{} {DEVICE} --data x --wait 60", gateway.tls);
        let auth = format!("{signature} (server), {signature} (device)");
        assert_mentions(dir.run(&line).0, &[&auth, "reply     x"]);
    }
}

#[test]
fn the_link_chooses_the_group_but_never_one_under_the_floor() {
    let dir = workdir("");
    let gateway = Gateway::start(&dir, SERVER);
    for (flags, kem) in [
        ("", "x25519-ml-kem-768"),
        ("--kem by-link --link ble", "ml-kem-512"),
        ("--link ble --security-level 3", "ml-kem-768"),
        ("--link wifi", "x25519-ml-kem-768"),
        ("--security-level 5", "ml-kem-1024"),
    ] {
        let (printed, _) = dir.run(&format!("connect tls://{} {DEVICE} {flags}", gateway.tls));
        assert_mentions(printed, &[&format!("kem       {kem}\n")]);
    }
}

#[test]
fn neither_end_takes_a_classical_group_unless_it_is_named() {
    let dir = workdir("");
    let mut modern = Gateway::start(&dir, SERVER);
    let classical = Gateway::start(&dir, &format!("{SERVER} --kem x25519,p256"));
    let connect = |to: &Gateway, flags| format!("connect tls://{} {DEVICE} {flags}", to.tls);
    for line in [
        connect(&modern, "--kem x25519,p256"),
        connect(&classical, ""),
        connect(&classical, "--kem ml-kem-512,x25519 --link ble"),
    ] {
        assert_mentions(dir.failure(&line), &["no key exchange group"]);
    }
    modern.process.expect("no key exchange group in common");
    assert_mentions(dir.run(&connect(&classical, "--kem ml-kem-512,p256")).0, &[" p256\n"]);
}

#[test]
fn a_certificate_that_is_wrong_or_missing_fails_with_its_cause_at_both_ends() {
    let dir = workdir("");
    dir.run("pki init other");
    let past = "--not-before 2025-01-01 --not-after 2025-02-01";
    issue(&dir, "old", "old", &format!("{past} --usage client,server --name 127.0.0.1"));
    let (broker, own) = (Broker::bind(), "--cert k/client.pem --key k/client.key");
    let mut gateway = Gateway::before(&dir, &broker, "");
    for (flags, ours, theirs) in [
        (&*format!("{own} --ca other/ca.pem"), "trusted CA", "does not trust the CA"),
        (&format!("{DEVICE} --name gw.example"), "not for that host name", "does not accept"),
        ("--ca k/ca.pem", "requires a certificate", "sent no certificate"),
        ("--cert k/old.pem --key k/old.key --ca k/ca.pem", "has expired", "expired at 2025-02-01"),
        ("--cert k/server.pem --key k/server.key --ca k/ca.pem", "wrong purpose", "use as"),
        (
            "--cert other/client.pem --key other/client.key --ca k/ca.pem",
            "does not trust the CA",
            "trusted CA",
        ),
    ] {
        for (scheme, data) in [("tls", ""), ("tls", "--data x"), ("mqtts", "--data x")] {
            let line = format!("connect {scheme}://{} {flags} {data}", gateway.tls);
            assert_mentions(dir.failure(&line), &[ours]);
            assert_mentions(gateway.process.expect("failed: "), &[theirs]);
        }
    }
    assert!(broker.is_untouched());
    let old = Gateway::start(&dir, "--cert k/old.pem --key k/old.key --ca k/ca.pem");
    assert_mentions(dir.failure(&format!("connect tls://{} {DEVICE}", old.tls)), &["expired at"]);
}

#[test]
fn a_server_that_asks_for_no_certificate_gets_none() {
    let dir = workdir("");
    let mut gateway = Gateway::start(&dir, &format!("{SERVER} --no-client-auth"));
    let (printed, _) = dir.run(&format!("connect tls://{} {DEVICE} --data x", gateway.tls));
    assert_mentions(printed, &["none (device)"]);
    gateway.process.expect("anonymous: (1 byte) x");
}

#[test]
fn a_server_that_is_absent_silent_or_of_another_kind_fails() {
    let (dir, dead, server) = (workdir(""), DeadPort::bind(), Broker::bind());
    let line = format!("connect tls://{} {DEVICE}", dead.address());
    assert_mentions(dir.failure(&line), &["refused", "listening"]);
    let line = format!("connect tls://{} {DEVICE}", server.address());
    let mut end = None;
    let failure = beside(
        || dir.failure(&line),
        || {
            let Socket::Broker(socket) = &mut end.insert(server.accept(Version::V5)).socket else {
                unreachable!()
            };
            socket.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").unwrap();
        },
    );
    assert_mentions(failure, &["does not speak TLS"]);
    for url in
        [format!("tls://{} {DEVICE}", server.address()), format!("mqtt://{}", server.address())]
    {
        assert_mentions(dir.failure(&format!("connect {url} --wait 1")), &["did not answer"]);
    }
    let gateway = Gateway::start(&dir, SERVER);
    assert_mentions(dir.failure(&format!("connect mqtt://{}", gateway.tls)), &["mqtts://"]);
}

#[test]
fn a_device_logs_in_subscribes_publishes_and_keeps_alive() {
    let (dir, broker) = (workdir(""), Broker::bind());
    let line = format!(
        "connect mqtt://ann:p%40ss@{}/room%201/heat --data 21 --retain --client-id lock \
         --keep-alive 1 --will-topic gone --will bye --subscribe cmd/# --wait 60",
        broker.address()
    );
    let script = || {
        let mut end = broker.accept(Version::V5);
        let connect = end.connect();
        assert_eq!((connect.client_id, connect.user), ("lock", Some("ann")));
        assert_eq!(connect.password, Some(&b"p@ss"[..]));
        assert_eq!(connect.will, Some(Message::new("gone", b"bye").with_qos(QoS::AtLeastOnce)));
        end.send(&conn_ack(Reason::SUCCESS));
        let (mut pings, mut published) = (0, false);
        while pings == 0 || !published {
            let answer = match end.receive().unwrap() {
                Packet::Subscribe(request) => {
                    assert!(request.filters.eq([("cmd/#", 1)]));
                    let properties = Properties::NONE;
                    Packet::SubAck(Results { id: request.id, reasons: &[1], properties })
                }
                Packet::Publish(publish) => {
                    let Message { topic, payload, retain, .. } = publish.message;
                    assert_eq!((topic, payload, retain), ("room 1/heat", &b"21"[..], true));
                    published = true;
                    publish.answer(Reason::SUCCESS).unwrap()
                }
                other => {
                    pings += 1;
                    other.acceptance().unwrap()
                }
            };
            end.send(&answer);
        }
        end.send(&publish(Message::new("cmd/door", b"open\n").with_qos(QoS::AtLeastOnce)));
        let rest = std::iter::from_fn(|| end.receive().map(|packet| format!("{packet:?}")));
        assert_mentions(rest.collect::<String>(), &["Accepted, id: 7", "Disconnect"]);
    };
    let (printed, _) = beside(|| dir.run(&line), script);
    assert_mentions(printed, &["no TLS", "2 bytes acknowledged", "message   cmd/door open\\n\n"]);
}

#[test]
fn a_message_that_is_refused_or_unanswered_is_a_failure() {
    let (dir, broker) = (workdir(""), Broker::bind());
    let line = |flags| format!("connect mqtt://{} --data x --wait 60 {flags}", broker.address());
    for flags in ["--qos 0", "--qos 1"] {
        let hang_up =
            || assert_eq!(broker.welcome(Version::V5).publication().message.payload, b"x");
        let failure = beside(|| dir.failure(&line(flags)), hang_up);
        assert_mentions(failure, &["may not have been published"]);
    }
    let refuse = || {
        let mut end = broker.welcome(Version::V5);
        let answer = end.publication().answer(Reason::NOT_AUTHORIZED).unwrap();
        end.send(&answer);
        assert_eq!(end.verdict(), Reason::SUCCESS);
    };
    let failure = beside(|| dir.failure(&line("")), refuse);
    assert_mentions(failure, &["refused the message under pqair: not authorized"]);
    let refuse = || {
        let mut end = broker.accept(Version::V5);
        end.connect();
        end.send(&conn_ack(Reason::BAD_LOGIN));
    };
    let failure = beside(|| dir.failure(&line("--user u --password secret")), refuse);
    assert!(failure.contains("bad user name or password") && !failure.contains("secret"));
}

#[test]
fn a_broker_that_lacks_version_5_gets_an_older_one_only_by_its_flag() {
    let (dir, broker) = (workdir(""), Broker::bind());
    let line = format!("connect mqtt://{} --data x --wait 60", broker.address());
    for says_why in [true, false] {
        let refuse = || {
            let mut end = broker.accept(Version::V311);
            assert!(matches!(end.receive(), Some(Packet::Connect(Version::V5, _))));
            says_why.then(|| end.send(&conn_ack(Reason::UNSUPPORTED_VERSION)));
        };
        assert_mentions(beside(|| dir.failure(&line), refuse), &["--mqtt-version 3.1.1"]);
        assert!(broker.is_untouched());
    }
    let take = || {
        let mut end = broker.welcome(Version::V311);
        end.accept_next();
        end.verdict();
    };
    let (printed, _) = beside(|| dir.run(&format!("{line} --mqtt-version 3.1.1")), take);
    assert_mentions(printed, &["mqtt      3.1.1"]);
}

#[test]
fn bad_input_is_refused_before_anything_is_sent() {
    let (dir, ours) = (workdir(""), Broker::bind());
    let at = ours.address();
    let (tls, mqtt) = (format!("connect tls://{at} {DEVICE}"), format!("connect mqtt://{at}"));
    let gateway = format!("gateway --stop-after 1 --tls 127.0.0.1:0 {SERVER}");
    for (line, cause) in [
        (format!("connect tls://{at}"), "--ca"),
        (format!("connect tls://{at} --ca k/ca.pem --cert k/client.pem"), "its key"),
        (format!("connect tls://{at} --ca k/ca.pem --key k/client.key"), "its certificate"),
        (format!("connect tls://{at} --ca k/ca.key"), "k/ca.key"),
        (format!("connect tls://{at}/topic {DEVICE}"), "mqtts://"),
        (format!("connect tls://127.0.0.1:0 {DEVICE}"), "port"),
        (format!("{tls} --kem p192"), "TLS cannot run p192"),
        (format!("{tls} --kem by-link"), "--link"),
        (format!("{tls} --link wify"), "wifi"),
        (format!("{tls} --kem ml-kem-512 --security-level 3"), "level 3"),
        (format!("{tls} --name a..b"), "host name"),
        (format!("{tls} --subscribe t"), "mqtts://"),
        (format!("{mqtt} --security-level 3"), "mqtts://"),
        (format!("{mqtt} --ca k/ca.pem"), "no TLS"),
        (format!("{mqtt} --alpn mqtt"), "mqtts://"),
        (format!("{mqtt} --crl k/ca.pem"), "--crl"),
        (format!("{tls} --alpn="), "1 to 255"),
        (format!("{mqtt} --kem ml-kem-512"), "no TLS"),
        (format!("{mqtt}/a/# --data x"), "a topic must not"),
        (format!("{mqtt}/a --topic b --data x"), "once"),
        (format!("{mqtt}/a"), "--data"),
        (format!("{mqtt}/%zz --data x"), "`%`"),
        (format!("{mqtt} --subscribe a/#/b"), "whole level"),
        (format!("{mqtt} --will-topic +"), "a topic must not"),
        (format!("{mqtt} --qos 2"), "--qos"),
        (format!("{mqtt} --password x"), "needs a user"),
        (format!("gateway --stop-after 1 {SERVER}"), "--tls"),
        ("gateway --stop-after 1 --tls 127.0.0.1:0 --ca k/ca.pem".into(), "--cert and --key"),
        (gateway.replace("--ca k/ca.pem", ""), "no device would be trusted"),
        (format!("{gateway} --unconfined"), "--broker"),
        (format!("{gateway} --broker http://{at}"), "mqtt"),
        (format!("{gateway} --broker mqtts://{at}"), "--broker-ca"),
        (format!("{gateway} --broker mqtt://{at} --broker-ca k/ca.pem"), "no TLS"),
        (format!("{gateway} --broker mqtt://{at} --no-client-auth"), "--unconfined"),
        (format!("{gateway} --broker mqtt://{at} --topic-root $share"), "--topic-root"),
        (format!("{gateway} --broker mqtt://{at} --topic-root a/+"), "--topic-root"),
    ] {
        assert_mentions(dir.refusal(&line), &[cause]);
    }
    assert!(ours.is_untouched());
    let taken = format!("gateway --stop-after 1 --tls {at} {SERVER}");
    assert_mentions(dir.failure(&taken), &["cannot listen"]);
}

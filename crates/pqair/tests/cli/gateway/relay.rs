//! The broker's flags, and what the log says of it.

use pqair_tls::mqtt::{Connect, Message, Reason, Version};

use super::support::{Broker, DEVICE, DeadPort, Gateway, SERVER, conn_ack, publish, workdir};
use crate::support::assert_mentions;

#[test]
fn a_broker_that_is_down_or_silent_is_told_to_the_device() {
    let (dir, dead, silent) = (workdir(""), DeadPort::bind(), Broker::bind());
    for (address, cause) in [(dead.address(), "refused"), (silent.address(), "did not answer")] {
        let flags =
            format!("{SERVER} --broker mqtt://{address} --broker-timeout 1 --max-commands 0");
        let mut gateway = Gateway::start(&dir, &flags);
        for version in ["3.1.1", "5"] {
            let line = format!("mqtts://{} --mqtt-version {version} --wait 60", gateway.tls);
            let failure = dir.failure(&format!("connect {line} {DEVICE} --data x"));
            assert_mentions(failure, &["server unavailable", "broker is down"]);
            assert_mentions(gateway.process.expect("the broker is unavailable"), &[cause]);
        }
        let failure = dir.failure(&format!("connect coap://{} {DEVICE} --data x", gateway.coap));
        assert_mentions(failure, &["5.03"]);
    }
}

#[test]
fn the_gateways_login_stands_in_only_for_a_device_that_gives_none() {
    let (dir, broker) = (workdir("").with_file("password", "s3cret\n"), Broker::bind());
    let login = format!(
        "--broker mqtt://gw@{} --broker-password-file password --max-commands 0",
        broker.address()
    );
    let mut gateway = Gateway::start(&dir, &format!("{SERVER} {login} --broker-timeout 60"));
    for (own, seen) in [(None, ("gw", Some(&b"s3cret"[..]))), (Some("ann"), ("ann", None))] {
        let connect = Connect { user: own, ..Connect::new("c") };
        let mut device = gateway.device(&dir, "client", Version::V311, connect);
        let mut upstream = broker.accept(Version::V311);
        let connect = upstream.connect();
        assert_eq!((connect.user.unwrap(), connect.password), seen);
        upstream.send(&conn_ack(Reason::BAD_LOGIN));
        assert_eq!((device.verdict(), device.receive()), (Reason::BAD_LOGIN, None));
        gateway.process.expect("refused: bad user name or password");
    }
}

#[test]
fn unconfined_names_pass_as_they_are() {
    let (dir, broker) = (workdir(""), Broker::bind());
    let gateway = Gateway::before(&dir, &broker, "--unconfined --no-client-auth");
    let connect = Connect { will: Some(Message::new("gone", b"")), ..Connect::new("c") };
    let mut device = gateway.device(&dir, "client", Version::V311, connect.clone());
    let mut upstream = broker.accept(Version::V311);
    assert_eq!(upstream.connect(), connect);
    upstream.send(&conn_ack(Reason::SUCCESS));
    let packet = publish(Message::new("$SYS/x", b"1"));
    assert_eq!(device.verdict(), Reason::SUCCESS);
    device.send(&packet);
    upstream.send(&packet);
    assert_eq!([device.receive(), upstream.receive()], [Some(packet.clone()), Some(packet)]);
}

#[test]
fn topics_lie_under_the_root_that_is_given() {
    let (dir, broker) = (workdir(""), Broker::bind());
    let mut gateway = Gateway::before(&dir, &broker, "--topic-root site/7/");
    let _device = gateway.dial(&dir, "client");
    assert_eq!(gateway.process.expect("confined to "), "site/7/client/");
}

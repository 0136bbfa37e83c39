//! TLS with no broker.

use std::thread;
use std::time::Duration;

use pqair_crypto::signature::SignatureId::{MlDsa44, MlDsa65};
use pqair_gateway::tls::{Stream, StreamError};
use pqair_mock::PATIENCE;
use pqair_pki::UnixTime;
use pqair_tls::rustls::AlertDescription;
use pqair_tls::suite;

use crate::{Gateway, client, device, root, server_credentials, visit};

#[test]
fn many_devices_at_once_each_get_their_own_echo() {
    let gateway = Gateway::start(|it| it.limits.handshakes = 16);
    let streams: Vec<_> = (0..100).map(|_| gateway.dial("client")).collect();
    thread::scope(|scope| {
        for (number, mut stream) in streams.into_iter().enumerate() {
            scope.spawn(move || {
                let (data, mut echo) = (vec![number as u8; 20_000], Vec::new());
                stream.send(&data).and_then(|()| stream.finish(&mut echo)).unwrap();
                assert_eq!(echo, data);
            });
        }
    });
}

#[test]
fn an_expired_session_gets_no_ticket_so_the_next_handshake_says_why() {
    let gateway = Gateway::start(|_| ());
    let end = UnixTime::from_secs(UnixTime::now().as_secs() + 3);
    let remote = gateway.remote("brief", end);
    let visit = || {
        let mut stream = Stream::open(&remote, PATIENCE).unwrap();
        let resumed = stream.server().unwrap().1.resumed;
        stream.finish(&mut Vec::new()).map(|()| (resumed, stream.is_cut_short()))
    };
    assert_eq!(visit().unwrap(), (false, false));
    while UnixTime::now() <= end {
        thread::sleep(Duration::from_millis(100));
    }
    assert_eq!(visit().unwrap(), (true, true));
    let Err(StreamError::Tls(refusal)) = visit() else { panic!("it is not refused") };
    assert_eq!(refusal, pqair_tls::Error::Refused(AlertDescription::CertificateExpired));
}

#[test]
fn a_device_with_only_chacha20_or_aes_ccm_is_served_and_resumes() {
    let gateway = Gateway::start(|_| ());
    let own = device(&gateway.ca, "client", UnixTime::NEVER);
    for suite in
        [suite::CHACHA20_POLY1305_SHA256, suite::AES_128_CCM_SHA256, suite::AES_128_CCM_8_SHA256]
    {
        let remote = gateway.remote_with(client(&gateway.ca, &own).with_suites(&[suite]));
        assert_eq!([visit(&remote), visit(&remote)], [Some(false), Some(true)]);
    }
}

#[test]
fn each_device_is_shown_the_certificate_under_its_own_root() {
    let (stranger, successor) = (root("other", MlDsa44), root("ca", MlDsa65));
    let gateway = Gateway::start(|it| {
        let others = [&stranger, &successor].map(|ca| server_credentials(ca));
        it.tls = others.into_iter().fold(it.tls.clone(), |tls, own| tls.with_alternative(own));
    });
    let own = device(&gateway.ca, "client", UnixTime::NEVER);
    for ca in [&gateway.ca, &stranger, &successor] {
        assert_eq!(visit(&gateway.remote_with(client(ca, &own).naming_cas())), Some(false));
    }
    // One that names no CA, like a device, is known only by what it can verify.
    let verifiers = pqair_pki::host::verifiers().iter().copied();
    let verifiers: Vec<_> = verifiers.filter(|it| it.info().id != MlDsa65).collect();
    let newest_first =
        pqair_tls::host::server(&pqair_tls::host::server_groups(), server_credentials(&successor));
    gateway.reload(|it| it.tls = newest_first.with_alternative(server_credentials(&gateway.ca)));
    let trust = pqair_tls::Trust::new([gateway.ca.certificate().der().to_vec()], &verifiers);
    let old = pqair_tls::host::client(&pqair_tls::host::client_groups(), trust.unwrap());
    assert_eq!(visit(&gateway.remote_with(old)), Some(false));
}

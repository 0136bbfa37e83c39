//! New settings while devices are connected.

use pqair_crypto::signature::SignatureId::MlDsa44;
use pqair_gateway::Domains;
use pqair_gateway::tls::{Settings, Stream, StreamError};
use pqair_mock::{Broker, End, PATIENCE, publish};
use pqair_pki::UnixTime;
use pqair_pki::host::{Identity, SystemRandom, TrustStore};
use pqair_tls::mqtt::{Message, Packet, Reason, Version};
use pqair_tls::rustls::AlertDescription;
use pqair_tls::{Trust, host};

use crate::{Gateway, LONG_AGO, client, device, root, server_credentials, trust, visit};

pub fn revoke(settings: &mut Settings, ca: &Identity, device: &Identity) {
    let serials = [device.certificate().serial_number()];
    let list = ca.issue_crl(&serials, LONG_AGO..=UnixTime::NEVER, &mut SystemRandom).unwrap();
    let mut store = TrustStore::from(ca.chain().to_vec());
    assert!(store.add_crl(list).unwrap());
    let trust = Trust::from_store(&store, Vec::new()).unwrap();
    settings.tls = settings.tls.clone().with_client_trust(trust);
}

fn assert_relayed((device, upstream): &mut (End, End)) {
    device.send(&Packet::Ping);
    assert_eq!(upstream.receive(), Some(Packet::Ping));
}

#[test]
fn a_revoked_device_is_cut_off_before_its_next_packet_and_no_other_is() {
    let broker = Broker::bind();
    let gateway = Gateway::before(&broker, |_| ());
    let stolen = device(&gateway.ca, "stolen", UnixTime::NEVER);
    let remote = gateway.remote_with(client(&gateway.ca, &stolen));
    let [(mut idle, _its_broker), (mut busy, mut upstream)] =
        [(); 2].map(|()| broker.pair(Stream::open(&remote, PATIENCE).unwrap(), Version::V5));
    let mut honest = broker.pair(gateway.dial("honest"), Version::V5);

    gateway.reload(|it| revoke(it, &gateway.ca, &stolen));
    busy.send(&publish(Message::new("t", b"too late")));
    assert_eq!([busy.verdict(), idle.verdict()], [Reason::NOT_AUTHORIZED; 2]);
    assert_eq!(upstream.receive(), None);
    assert_relayed(&mut honest);
}

#[test]
fn tickets_outlast_a_reload_and_are_judged_by_the_new_trust() {
    let gateway = Gateway::start(|_| ());
    let devices = ["honest", "stolen"].map(|name| device(&gateway.ca, name, UnixTime::NEVER));
    let [honest, stolen] =
        devices.each_ref().map(|it| gateway.remote_with(client(&gateway.ca, it)));
    assert_eq!([visit(&honest), visit(&stolen)], [Some(false); 2]);
    gateway.reload(|it| revoke(it, &gateway.ca, &devices[1]));
    assert_eq!([visit(&honest), visit(&stolen)], [Some(true), None]);
    let refused = Stream::open(&stolen, PATIENCE).unwrap().finish(&mut Vec::new());
    let Err(StreamError::Tls(refusal)) = refused else { panic!("{refused:?}") };
    assert_eq!(refusal, pqair_tls::Error::Refused(AlertDescription::CertificateRevoked));
}

#[test]
fn a_new_certificate_and_a_new_ca_serve_at_once() {
    let (gateway, new) = (Gateway::start(|_| ()), root("new", MlDsa44));
    let remote = gateway.remote_with(client(&new, &device(&new, "client", UnixTime::NEVER)));
    assert_eq!(visit(&remote), None);
    let tls = host::server(&host::server_groups(), server_credentials(&new));
    gateway.reload(|it| it.tls = tls.with_client_trust(trust(&new)));
    assert_eq!(visit(&remote), Some(false));

    let unfit = Settings::new(host::server(&[], server_credentials(&new)));
    assert!(gateway.server.reload(unfit).is_err());
    assert_eq!(visit(&remote), Some(false));
}

#[test]
fn a_device_whose_identity_changes_or_is_cut_off_loses_its_connections() {
    let broker = Broker::bind();
    let gateway = Gateway::before(&broker, |_| ());
    let [mut a, mut also_a, mut b] =
        ["a", "a", "b"].map(|name| broker.pair(gateway.dial(name), Version::V5));
    assert_eq!(gateway.server.disconnect("a"), 2);
    assert_eq!([a.0.verdict(), also_a.0.verdict()], [Reason::NOT_AUTHORIZED; 2]);
    assert_relayed(&mut b);

    let mut domains = Domains::default();
    domains.add(Some("acme"), gateway.ca.chain()).unwrap();
    gateway.reload(|it| it.domains = domains);
    assert_eq!(b.0.verdict(), Reason::NOT_AUTHORIZED);
}

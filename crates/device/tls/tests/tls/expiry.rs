//! Tickets and connections, when a CA above the peer expires.

use pqair_crypto::signature::SignatureId::MlDsa44;
use pqair_pki::host::Template;
use pqair_pki::{Clock, UnixTime};
use pqair_tls::Error;

use crate::support::{CLOCK, Pair, Pki, START, after, cause, credentials, issue, leaves, root};

/// Leaves that never expire, under a root and an intermediate that end at these times.
fn two_tiers(root_end: UnixTime, middle_end: UnixTime) -> Pki {
    let authority = |end, name| Template::ca(START..=end).with_subject(name).unwrap();
    let ca = root(authority(root_end, "CN=Root"), MlDsa44);
    let middle = issue(&ca, MlDsa44, authority(middle_end, "CN=Middle"));
    let [server, client] = leaves(&middle, [MlDsa44; 2], UnixTime::NEVER);
    Pki { ca, server, client }
}

#[test]
fn a_ticket_outlasts_neither_the_intermediate_nor_the_root_at_either_end() {
    let lasting = Pki::of(MlDsa44);
    for pki in [two_tiers(after(1000), UnixTime::NEVER), two_tiers(UnixTime::NEVER, after(1000))] {
        let ends = [
            (
                pki.bench_client().with_credentials(credentials(&lasting.client)),
                pki.bench_server().with_client_trust(lasting.trust()),
            ),
            (
                lasting.bench_client().with_credentials(credentials(&pki.client)),
                lasting.bench_server().with_client_trust(pki.trust()),
            ),
        ];
        for (refuser, (client, server)) in ends.into_iter().enumerate() {
            CLOCK.set(Clock::Now(START));
            let (client, server) = (client.with_resumption(), server.with_resumption(4));
            Pair::connected(&client, &server);
            assert!(Pair::connected(&client, &server).client.negotiated().unwrap().resumed);
            CLOCK.set(Clock::Now(after(1001)));
            let outcomes = Pair::new(&client, &server).run();
            assert!(matches!(cause(&outcomes[refuser]), pqair_pki::Error::Expired { .. }));
        }
    }
}

#[test]
fn a_connection_outlasts_neither_at_either_end() {
    for pki in [two_tiers(after(1000), UnixTime::NEVER), two_tiers(UnixTime::NEVER, after(1000))] {
        CLOCK.set(Clock::Now(START));
        let mut pair = Pair::connected(&pki.bench_client(), &pki.bench_server());
        CLOCK.set(Clock::Now(after(1000)));
        pair.client.write(b"sent in time, and read too late").unwrap();
        CLOCK.set(Clock::Now(after(1001)));
        let expired = Err(Error::Expired(after(1000)));
        assert_eq!(pair.run()[1], expired);
        assert_eq!(pair.server.read(&mut [0; 64]), 0);
        assert_eq!(pair.client.write(b"late"), expired);
    }
}

//! Resumption with a ticket that has been stored.

use pqair_crypto::kem::KemId::*;
use pqair_crypto::signature::SignatureId::*;
use pqair_pki::host::SystemRandom;
use pqair_pki::{Clock, Policy, UnixTime};
use pqair_storage::Slot;
use pqair_testkit::Flash;
use pqair_time::{Duration, Instant, StateMachine};
use pqair_tls::ServerConfig;
use pqair_tls::device::{Client, Config, Error, Event, Trust, ticket_store_len};

use super::support::*;
use crate::support::{Pki, START, after, credentials as host_credentials};

fn earn(config: Config<'static>, server: &ServerConfig) -> Vec<u8> {
    let pair = Pair::connected(client(config, LARGE, &[]), server);
    assert_eq!(pair.events, [Event::Connected, Event::StoreTicket]);
    pair.client.ticket().to_vec()
}

fn resumes(config: Config<'static>, ticket: &[u8], server: &ServerConfig) -> bool {
    let mut pair = Pair::connected(client(config, LARGE, ticket), server);
    pair.exchange(b"either way");
    assert_eq!(pair.server.negotiated().unwrap().resumed, pair.negotiated().resumed);
    pair.negotiated().resumed
}

#[test]
fn a_stored_ticket_resumes_once_in_either_suite_with_a_retry_and_with_a_pinned_key() {
    let pki = Pki::of(MlDsa44);
    for (config, group) in [
        (pki.device(&[MlKem512]), MlKem512),
        (pki.device(&[MlKem1024]), MlKem1024),
        (pki.device(&[X25519, MlKem512]), MlKem512),
        (pki.pinning_device(&[MlKem512]), MlKem512),
    ] {
        let server = pki.server(&[group]).with_resumption(4);
        let ticket = earn(config, &server);
        assert_eq!(ticket.len(), ticket_store_len(32));
        let pair = Pair::connected(client(config, LARGE, &ticket), &server);
        let negotiated = pair.negotiated();
        assert!(negotiated.resumed && negotiated.peer_signature == Some(MlDsa44));
        assert!(pair.wire.iter().all(|sent| sent.len() < 2200));
        assert!(
            !resumes(config, &ticket, &server) && resumes(config, pair.client.ticket(), &server)
        );
    }
}

#[test]
fn a_damaged_ticket_brings_a_full_handshake() {
    let pki = Pki::of(Ed25519);
    let (config, server) = (pki.device(&[X25519]), pki.server(&[X25519]).with_resumption(1000));
    let ticket = earn(config, &server);
    for at in 0..ticket.len() {
        let mut damaged = ticket.clone();
        damaged[at] ^= 1;
        assert!(!resumes(config, &damaged, &server), "{at}");
    }
    assert!(!resumes(config, &[0xff; 200], &server) && resumes(config, &ticket, &server));
}

#[test]
fn a_ticket_ends_with_its_lifetime_its_chain_and_any_change_of_trust() {
    const DAY: u64 = 86_400;
    let (pki, renewed) = (Pki::mixed([Ed25519; 3], after(2 * DAY)), Pki::of(Ed25519));
    let server =
        pqair_tls::host::server(&pqair_tls::host::server_groups(), host_credentials(&pki.server));
    let server = server.with_resumption(10);
    let on = |policy| pki.device_trusting(&[X25519], Trust::chain(policy));
    let at = |secs| policy(&pki.ca, Clock::Now(after(secs)));
    let list = pki.ca.issue_crl(&[], START..=after(1), &mut SystemRandom).unwrap();
    let ticket = earn(on(at(0)), &server);
    for changed in [
        on(at(DAY + 1)),
        on(at(0).with_crls(leak([leak(list).view()]))),
        on(at(0).allow_classical()),
        on(at(0)).with_record_len(1024),
        on(Policy::new(
            at(0).anchors(),
            leak([&pqair_crypto::ed25519::VERIFIER as _]),
            Clock::Now(START),
        )),
        on(at(0)).with_credentials(credentials(&renewed.client)),
        pki.pinning_device(&[X25519]),
    ] {
        assert!(!resumes(changed, &ticket, &server));
    }
    assert!(resumes(on(at(DAY)), &ticket, &server));

    // A resumption earns a ticket that ends with the first chain.
    let ticket = earn(on(at(2 * DAY - 10)), &server);
    let pair = Pair::connected(client(on(at(2 * DAY - 5)), LARGE, &ticket), &server);
    assert_eq!((pair.negotiated().resumed, pair.negotiated().valid_until), (true, after(2 * DAY)));
    let late = client(on(at(2 * DAY + 1)), LARGE, pair.client.ticket());
    assert!(Pair::new(late, &server).run().is_err());
}

#[test]
fn a_ticket_is_spent_once_it_is_offered_and_is_not_offered_by_a_clock_that_was_reset() {
    let pki = Pki::of(Ed25519);
    let (config, server) = (pki.device(&[X25519]), pki.server(&[X25519]).with_resumption(4));
    let ticket = earn(config, &server);
    let mut device = client(config, LARGE, &ticket);
    with_resources(|resources| device.compute(resources));
    assert_eq!(device.ticket(), ticket);
    device.poll_transmit(&mut [0; 10], Instant::ZERO).unwrap();
    assert_eq!((device.poll_event(), device.ticket()), (Some(Event::StoreTicket), &[][..]));

    let unset = Trust::chain(policy(&pki.ca, Clock::Now(UnixTime::from_secs(0))).allow_classical());
    let device = client(pki.device_trusting(&[X25519], unset), LARGE, &ticket);
    let refusal = Pair::new(device, &server).run();
    assert!(matches!(refusal, Err(Error::Certificate(pqair_pki::Error::ClockUnset(_)))));
}

#[test]
fn a_client_that_restarts_resumes_and_judges_by_the_date_as_it_is_then() {
    let pki = Pki::mixed([Ed25519; 3], after(3600));
    let server =
        pqair_tls::host::server(&pqair_tls::host::server_groups(), host_credentials(&pki.server));
    let server = server.with_resumption(4);
    let mut device = Pair::connected(client(pki.device(&[X25519]), LARGE, &[]), &server).client;
    device.restart(Instant::ZERO);
    let mut pair = Pair::connected(device, &server);
    assert!(pair.negotiated().resumed);

    // Each hello is made in time, and the link comes up too late.
    pair.client.restart(Instant::ZERO);
    for device in [pair.client, client(pki.device(&[X25519]), LARGE, &[])] {
        let mut late = Pair::new(device, &server);
        late.now += Duration::from_secs(3601);
        assert!(late.run().is_err() && !late.events.contains(&Event::Connected));
    }
}

/// A device after a reset, which has only its flash.
fn boot(config: Config<'static>, flash: &mut Flash) -> Client<'static> {
    let mut device = client(config, 20_000, &[]);
    device.load_ticket(flash, Slot(0)).unwrap();
    device
}

#[test]
fn a_connection_costs_one_record_in_flash_and_an_unchanged_ticket_none() {
    let pki = Pki::of(Ed25519);
    let (config, server) = (pki.device(&[X25519]), pki.server(&[X25519]).with_resumption(4));
    let flash = &mut Flash::new(2, 160);
    for (is_resumed, erases) in [(false, 1), (true, 3), (true, 5)] {
        let device = boot(config, flash);
        device.save_ticket(flash, Slot(0)).unwrap();
        let pair = Pair::connected(device, &server);
        (0..2).for_each(|_| pair.client.save_ticket(flash, Slot(0)).unwrap());
        assert_eq!((pair.negotiated().resumed, flash.erases), (is_resumed, erases));
    }
}

#[test]
fn a_device_that_loses_power_at_any_byte_has_a_whole_ticket_or_none_and_gets_back_on() {
    let pki = Pki::of(Ed25519);
    let (config, server) = (pki.device(&[X25519]), pki.server(&[X25519]).with_resumption(10_000));
    let mut before = Flash::new(2, 160);
    let first = Pair::connected(boot(config, &mut before), &server).client;
    first.save_ticket(&mut before, Slot(0)).unwrap();
    let mut spent = boot(config, &mut before);
    with_resources(|resources| spent.compute(resources));
    spent.poll_transmit(&mut [0; 10], Instant::ZERO).unwrap();
    let second = Pair::connected(boot(config, &mut before), &server).client;
    assert!(second.negotiated().unwrap().resumed && spent.ticket().is_empty());

    let blank = Flash::new(2, 160);
    for (before, old, device) in [
        (&blank, &[][..], &first),
        (&before, first.ticket(), &second),
        (&before, first.ticket(), &spent),
    ] {
        let (mut found, mut is_cut) = (Vec::new(), true);
        while is_cut {
            let mut flash = before.clone();
            flash.cut_power_after(found.len());
            let saved = device.save_ticket(&mut flash, Slot(0));
            is_cut = flash.is_off();
            assert_eq!(saved.is_err(), is_cut);
            flash.restore_power();
            let rebooted = boot(config, &mut flash);
            found.push(rebooted.ticket().to_vec());
            Pair::connected(rebooted, &server).client.save_ticket(&mut flash, Slot(0)).unwrap();
            assert!(Pair::connected(boot(config, &mut flash), &server).negotiated().resumed);
        }
        assert!(found.len() > 300);
        found.dedup();
        assert_eq!(found.last().unwrap(), device.ticket());
        assert!(found.len() == 1 || found == [old, device.ticket()]);
    }
}

//! The two drafts' methods over CoAP, and what the application sees of any handshake.

use pqair_edhoc::client::{self, Event};
use pqair_edhoc::coap::{Code, option};
use pqair_edhoc::edhoc::*;

use super::net::*;
use crate::handshake::by_kem::{claims, identity};
use crate::handshake::support::{ML_KEM_512, both};

pub fn by_kem() -> [Config<'static>; 2] {
    let owners = leak([1, 2].map(claims));
    let credentials = owners.each_ref().map(|(_, claims)| Credential::ccs(claims).unwrap());
    [0, 1].map(|end| {
        let own = leak([identity(&owners[end].0, credentials[end], Reference::Kid)]);
        let trust = leak(KnownPeers(leak([credentials[1 - end]])));
        Config::new(leak([Suite::paper(ML_KEM_512[end])]), both(Method::Kem))
            .with_credentials(own, trust)
    })
}

/// Two ends that have shaken hands by KEM, and then the client has restarted with the key.
pub fn about_to_resume(combined: bool) -> Net {
    let mut net = Net::with(by_kem(), [settings(512, |it| it.combined = combined); 2], 1);
    net.assert_echoes(b"first");
    let [device, gateway] = net.configs.map(|it| it.identities()[0].credential().bytes());
    let methods = [Method::Kem, Method::Psk].map(both).concat().leak();
    for (config, seen) in net.configs.iter_mut().zip(std::mem::take(&mut net.seen)) {
        let keys = leak([leak(seen.next_key).key(device, gateway).unwrap()]);
        *config = config.with_methods(methods).with_shared_keys(keys);
    }
    net.restart_client();
    net
}

#[test]
fn five_messages_survive_any_block_size_and_any_one_loss_or_copy() {
    for (block_size, combined) in [(64, true), (512, true), (512, false), (1024, true)] {
        let settings = [settings(block_size, |it| it.combined = combined); 2];
        let mut net = Net::with(by_kem(), settings, 1);
        net.assert_echoes(b"reading");
        assert_eq!((net.client.method(), net.handshakes), (Some(Method::Kem), 1));
        assert_eq!(net.seen.each_ref().map(|it| &it.proofs[..]), [[4], [5]]);
        let has_edhoc = |it: &Vec<u8>| content(it).option(option::EDHOC).is_some();
        assert_eq!(net.sent(Way::Up).any(has_edhoc), combined);

        for (index, copies) in
            (0..net.sent.len().min(16)).flat_map(|index| [(index, 0), (index, 2)])
        {
            let (mut net, mut count) = (Net::with(by_kem(), settings, 1), 0);
            let path = &mut |_, datagram: &[u8]| {
                count += 1;
                vec![datagram.to_vec(); if count == index + 1 { copies } else { 1 }]
            };
            assert_eq!(net.echo_over(b"reading", path).unwrap(), b"reading");
            assert_eq!((net.handshakes, net.delivered.len()), (1, 1), "datagram {index}");
        }
    }
}

#[test]
fn a_client_resumes_and_falls_back_if_the_server_cannot() {
    for combined in [true, false] {
        let mut net = about_to_resume(combined);
        net.assert_echoes(b"resumed");
        assert_eq!(net.client.method(), Some(Method::Psk));
        assert_eq!(net.seen[0].next_key.expose_secret(), net.seen[1].next_key.expose_secret());

        let forgetful = net.configs[1].with_shared_keys(&[]);
        let unable = net.configs[1].with_methods(both(Method::Kem));
        for server in [forgetful, unable] {
            (net.configs[1], net.delivered) = (server, vec![]);
            net.restart_client();
            net.assert_echoes(b"once");
            assert_eq!((net.client.method(), net.delivered.len()), (Some(Method::Kem), 1));
        }
        assert_eq!(net.failures, [Error::UnknownCredential, Error::UnsupportedMethod(4)]);

        net.configs = [net.configs[0].with_methods(both(Method::Psk)), forgetful];
        net.restart_client();
        assert_eq!(net.echo_over(b"", &mut faithful), Err(Error::Refused(3).into()));
    }
}

#[test]
fn an_empty_answer_authenticates_nobody() {
    let mut resuming = about_to_resume(false);
    resuming.configs[0] = resuming.configs[0].with_methods(both(Method::Psk));
    for mut net in [Net::new(by_kem()), resuming] {
        net.settings[0] = settings(1024, |it| it.combined = false);
        net.restart_client();
        net.client.connect().unwrap();
        while net.client.pending_work() != Some(client::Work::ReadMessage2) {
            assert!(net.step(&mut faithful));
        }
        let third = net.next_datagram().unwrap();
        net.client.receive(&forged_answer(&third, Code::CHANGED, |_| ()), net.now);
        let refused = Event::Failed(client::Error::Unprotected(Code::CHANGED));
        assert_eq!(net.run(&mut faithful), [refused]);
    }
}

/// Whoever made message 2 lacks only the shared key to open it, and may steal that later.
#[test]
fn no_request_is_sent_under_a_shared_key_before_message_4() {
    for (combined, has_another_method) in [(true, true), (true, false), (false, true)] {
        let mut net = about_to_resume(combined);
        if !has_another_method {
            net.configs[0] = net.configs[0].with_methods(both(Method::Psk).to_vec().leak());
        }
        net.start(b"reading");
        while net.client.pending_work() != Some(client::Work::ReadMessage2) {
            assert!(net.step(&mut faithful));
        }
        let third = net.next_datagram().unwrap();
        net.client.receive(&forged_answer(&third, Code::CHANGED, |_| ()), net.now);
        let next = net.next_datagram();
        assert_eq!(next.is_some(), has_another_method);
        assert!(next.iter().chain([&third]).all(|it| content(it).option(option::OSCORE).is_none()));
    }
}

#[test]
fn the_authorisation_data_of_every_message_reaches_the_application() {
    for (configs, odd) in [(classical(), &[1, 3][..]), (by_kem(), &[1, 3, 5])] {
        let mut net = Net::new(configs.map(|config| config.with_ead_labels(&[6, 7])));
        net.ead = [6, 7].map(|label| &leak([Ead::critical(label, Some(b"x"))])[..]);
        net.client.connect().unwrap();
        assert_eq!(net.run(&mut faithful), [Event::Connected]);
        assert_eq!(net.seen[0].ead, [(2, 7), (4, 7)]);
        assert_eq!(net.seen[1].ead, Vec::from_iter(odd.iter().map(|number| (*number, 6))));
    }
}

#[test]
fn the_application_can_decline_any_message() {
    for number in 1..=5 {
        let mut net = Net::new(by_kem());
        net.seen[usize::from(number % 2)].declines = Some(number);
        let (theirs, ours) = (Error::Refused(1), Error::Declined);
        let [at_client, at_server] = if number % 2 == 1 { [theirs, ours] } else { [ours, theirs] };
        assert_eq!(net.echo_over(b"", &mut faithful), Err(at_client.into()), "message {number}");
        assert_eq!((&net.failures[..], net.handshakes), (&[at_server][..], 0));
    }
}

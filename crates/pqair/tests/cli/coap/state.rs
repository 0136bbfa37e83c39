//! `connect --state`, and a gateway that is killed.

use std::sync::atomic::{AtomicBool, Ordering};

use pqair_edhoc::coap::{Code, Content};

use super::once::{forging, is_protected};
use super::{DEVICE, GATEWAY, Server, workdir};
use crate::support::{Workdir, assert_mentions};

fn reading(url: &str, flags: &str) -> String {
    format!("connect {url}/temperature {DEVICE} --data 21.5 {flags}")
}

fn bytes_of_a_reading(dir: &Workdir, gateway: &Server) -> usize {
    let (printed, _) = dir.run(&reading(&gateway.url, "--ca k/ca.pem --state flash"));
    assert_mentions(&printed, &["CN=localhost at 127.0.0.1", "2.04 Changed"]);
    printed.split_once("traffic   ").unwrap().1.split(' ').next().unwrap().parse().unwrap()
}

#[test]
fn a_reading_is_small_after_the_device_resets_and_after_the_gateway_is_killed() {
    let dir = workdir("ml-dsa-44", "ml-dsa-44");
    let gateway = Server::gateway(&dir, GATEWAY);
    let [first, after_reset] = [(); 2].map(|()| bytes_of_a_reading(&dir, &gateway));
    gateway.stop();
    let after_kill = bytes_of_a_reading(&dir, &Server::gateway(&dir, GATEWAY));
    let sizes = [first, after_reset, after_kill];
    assert!(first > 10_000 && after_reset <= 200 && after_kill <= 400, "{sizes:?}");

    let forgetful = Server::gateway(&dir, &format!("{GATEWAY} --state memory"));
    let [renewed, next] = [(); 2].map(|()| bytes_of_a_reading(&dir, &forgetful));
    assert!(renewed > 10_000 && next <= 200);
    assert_eq!(forgetful.stop().matches("POST /temperature").count(), 2);
}

#[test]
fn a_stored_context_serves_only_while_both_ends_trust_each_other() {
    let dir = workdir("ml-dsa-44", "ml-dsa-44");
    dir.run("pki init other");
    let gateway = Server::gateway(&dir, GATEWAY);
    bytes_of_a_reading(&dir, &gateway);
    let failure = dir.failure(&reading(&gateway.url, "--ca other/ca.pem --state flash"));
    assert_mentions(failure, &["starting afresh"]);
    bytes_of_a_reading(&dir, &gateway);
    assert_eq!(gateway.stop().matches("POST /temperature").count(), 2);

    dir.run("pki revoke k/client.pem --ca k/ca.pem --crl k/ca.crl");
    let gateway = Server::gateway(&dir, &format!("{GATEWAY} --crl k/ca.crl"));
    dir.failure(&reading(&gateway.url, "--ca k/ca.pem --state flash"));
    assert!(!gateway.stop().contains("POST"));
}

#[test]
fn a_device_whose_answer_is_replaced_asks_again_and_is_heard_once() {
    static IS_FORGED: AtomicBool = AtomicBool::new(false);
    let once =
        |answer: &Content<'_>| is_protected(answer) && !IS_FORGED.swap(true, Ordering::SeqCst);
    let dir = workdir("ml-dsa-44", "ml-dsa-44");
    let (gateway, forgery) = (Server::gateway(&dir, GATEWAY), (Code::UNAUTHORIZED, &[][..]));
    forging(&gateway, once, forgery, |url| dir.run(&reading(url, "--ca k/ca.pem --state flash")));

    // Without --state it is the user who asks again.
    let failure =
        forging(&gateway, is_protected, forgery, |url| dir.failure(&reading(url, "--ca k/ca.pem")));
    let id = failure.split_once("--id ").unwrap().1.trim();
    dir.run(&reading(&gateway.url, &format!("--ca k/ca.pem --id {id}")));
    assert_eq!(gateway.stop().matches("POST /temperature").count(), 2);
}

#[test]
fn flags_that_cannot_work_name_their_cause() {
    let dir = workdir("ml-dsa-44", "ml-dsa-44").with_file("file", "");
    let gateway = Server::gateway(&dir, GATEWAY);
    let connect = |flags| format!("connect {} {DEVICE} --ca k/ca.pem {flags}", gateway.url);
    assert_mentions(dir.refusal(&connect("--state file")), &["cannot keep state there"]);
    assert_mentions(dir.refusal(&connect("--subscribe heat")), &["only its commands"]);
    assert_mentions(dir.refusal(&connect("--id 0g")), &["in hex"]);
    assert_mentions(dir.failure(&connect("--subscribe commands/#")), &["only with --broker"]);
}

//! The cases of `tests/programs/defaults.c`, and what it links.

use std::fs;
use std::process::Command;

use pqair_crypto::signature::SignatureId::{Falcon512, MlDsa44, MlDsa65};
use pqair_mock::keys::{key, self_signed};
use pqair_pki::host::{SystemRandom, Template};
use pqair_pki::{Purpose, UnixTime};
use pqair_testkit::output_of;

use crate::misuse::program;
use crate::{directory, package};

/// As in the program.
const TODAY: u64 = 1_767_225_600;

fn passes(case: &str) {
    let (directory, random) = (directory(&format!("defaults-{case}")), &mut SystemRandom);
    let write = |name: &str, bytes: &[u8]| fs::write(directory.join(name), bytes).unwrap();
    let [today, end] = [TODAY, TODAY + 3600].map(UnixTime::from_secs);
    let template = Template::ca(today..=UnixTime::NEVER).with_subject("CN=root").unwrap();
    let [ca, namesake] = [(); 2].map(|()| self_signed(&template, MlDsa44));
    let template = Template::ca(today..=UnixTime::NEVER).with_subject("CN=stranger").unwrap();
    let [stranger, falcon] =
        [MlDsa65, Falcon512].map(|algorithm| self_signed(&template, algorithm));
    for (name, root) in [
        ("ca.der", &ca),
        ("namesake.der", &namesake),
        ("stranger.der", &stranger),
        ("falcon.der", &falcon),
    ] {
        write(name, root.certificate().der());
    }
    let leaves = [("client", Purpose::Client), ("server", Purpose::Server)].map(|(name, role)| {
        let template = Template::leaf(&[role], today..=end).with_host("localhost").unwrap();
        let key = key(MlDsa44);
        let leaf = ca.issue(&template, key.public_key(), random).unwrap();
        write(&format!("{name}.der"), leaf.der());
        if role == Purpose::Server {
            for (name, issuer) in [("foreign.der", &stranger), ("under-falcon.der", &falcon)] {
                write(name, issuer.issue(&template, key.public_key(), random).unwrap().der());
            }
        }
        write(&format!("{name}.seed"), key.to_der().last_chunk::<32>().unwrap());
        leaf
    });
    let both = leaves.each_ref().map(|leaf| leaf.view().serial_number());
    for (name, issuer, revoked) in
        [("empty.crl", &ca, &[][..]), ("both.crl", &ca, &both), ("forged.crl", &namesake, &[])]
    {
        write(name, issuer.issue_crl(revoked, today..=end, random).unwrap().view().der());
    }
    assert_eq!(output_of(program("defaults", &directory).arg(case)), "passed\n");
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn a_forged_answer_repeats_no_post_and_finishes_no_handshake() {
    passes("once");
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn a_payload_may_lie_where_it_came_and_other_overlaps_are_refused() {
    passes("overlap");
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn having_no_clock_is_a_choice_and_trust_ends_on_time() {
    passes("dates");
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn revocation_lists_are_heeded_or_refused() {
    passes("lists");
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn any_of_several_anchors_vouches_and_a_refusal_has_its_exact_cause() {
    passes("anchors");
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn the_fast_and_expanded_builds_and_falcon_shake_hands_with_the_small() {
    passes("builds");
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn authorisation_data_crosses_in_each_message_and_can_end_the_handshake() {
    passes("vouchers");
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn only_a_program_that_names_lists_links_their_code() {
    let directory = directory("defaults-linking");
    for (trust, is_linked) in [("pqair_trust_ca", false), ("pqair_trust_ca_with_crls", true)] {
        let mut ld = Command::new("arm-none-eabi-ld");
        ld.current_dir(&directory).args([
            "--gc-sections",
            "--entry=pqair_client_compute",
            "-o",
            trust,
        ]);
        let roots =
            [trust, "pqair_client_init", "pqair_client_by_signature", "pqair_client_by_psk"];
        ld.args(roots.map(|name| format!("--undefined={name}")));
        output_of(ld.arg(package().join("lib/cortex-m4-hard/libpqair.a")));
        let symbols =
            output_of(Command::new("arm-none-eabi-nm").arg("-C").arg(directory.join(trust)));
        assert_eq!(symbols.contains("pqair_pki::crl"), is_linked, "{trust}");
    }
}

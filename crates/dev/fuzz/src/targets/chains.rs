//! Whole chains with name constraints and revocation lists, as if every signature held.

use std::hint::black_box;

use pqair_crypto::signature::{Message, SignatureInfo, Verifier};
use pqair_crypto::{Error, ed25519};
use pqair_endpoint::SeededRandom;
use pqair_pki::host::Bundle;
use pqair_pki::{CaId, Certificate, ChainCheck, Clock, Crl, Host, Policy, Purpose, UnixTime};

use super::fleet::FLEET;
use super::{HOST, NOW, accepted, joined, pieces};
use crate::Part;

pub const CHAINS: Part = Part { run: |input| _ = verify(input), seeds };

/// Takes any signature of Ed25519, so that a fuzzer gets to the checks behind it.
pub struct Credulous;

impl Verifier for Credulous {
    fn info(&self) -> &SignatureInfo {
        &ed25519::INFO
    }

    fn scratch_words(&self) -> usize {
        0
    }

    fn verify(
        &self,
        _: &[u8],
        _: &[u8],
        _: &mut dyn Message,
        _: &[u8],
        _: &mut [u32],
    ) -> Result<(), Error> {
        Ok(())
    }
}

/// The first certificate is the leaf, and the last the anchor. Gives the verdict of the check that
/// holds the whole chain, and that of the one which takes it as it arrives.
fn verify(input: &[u8]) -> [bool; 2] {
    let all: Vec<_> = pieces(input).flat_map(Certificate::parse).collect();
    let lists: Vec<_> = pieces(input).flat_map(Crl::parse).collect();
    let [leaf, others @ .., anchor] = &all[..] else { return [false; 2] };
    black_box((CaId::of(anchor), CaId::of_issuer(leaf)));
    let policy = Policy::new(std::slice::from_ref(anchor), &[&Credulous], Clock::Ignored);
    let policy = policy.with_name_constraints().with_crls(&lists);
    let policy = policy.for_purpose(Purpose::Server).for_host(Host::Name(HOST));

    let streamed = ChainCheck::new(&policy, leaf, &mut []).and_then(|mut check| {
        others.iter().fold(
            leaf,
            |top, next| if check.add(&policy, top, next, &mut []) { next } else { top },
        );
        check.finish()
    });
    [accepted(policy.verify(leaf, others, &mut [])).is_some(), accepted(streamed).is_some()]
}

fn seeds() -> Vec<Vec<u8>> {
    let bundle = Bundle::parse(include_bytes!("../../seeds/constrained.pem")).unwrap();
    let chain = joined(&Vec::from_iter(bundle.certificates().unwrap().iter().map(|it| it.der())));
    assert_eq!(verify(&chain), [true; 2]);

    let ([root, leaf, _], random) = (&*FLEET, &mut SeededRandom::new(1));
    let serials = [&[1], leaf.certificate().serial_number()];
    let list = root.issue_crl(&serials, NOW..=UnixTime::NEVER, random).unwrap();
    let revoked = joined(&[leaf.chain()[0].der(), root.chain()[0].der(), list.view().der()]);
    assert_eq!(verify(&revoked), [false; 2]);
    vec![chain, revoked]
}

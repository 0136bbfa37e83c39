//! A root's successor, lists that grow, and requests.

use pqair_crypto::signature::SignatureId::*;
use pqair_pki::host::{Bundle, Reason, Revocation, Template, TrustStore};
use pqair_pki::{Clock, Error};

use crate::support::*;

#[test]
fn a_link_leads_from_a_root_to_its_successor_and_no_further() {
    let old = root(&ca("O=Acme, CN=root").with_path_len(0), EcdsaP256);
    let (new, link) = old.successor(key(MlDsa44), ALWAYS, &mut random()).unwrap();
    assert_eq!(link.view().public_key(), new.certificate().public_key());
    assert_eq!(new.certificate().subject().der(), old.certificate().subject().der());
    assert_eq!([new.certificate().path_len(), link.view().path_len()], [Some(0); 2]);

    let leaf = own(&child(&new, &server(), MlDsa44));
    assert_eq!(verify(old.chain(), &[leaf.clone(), link.clone()]), Ok(3));
    assert_eq!(verify(new.chain(), std::slice::from_ref(&leaf)), Ok(2));
    assert_eq!(verify(old.chain(), &[leaf]), refused(HOST, Error::WrongIssuer));

    let roots = |all: &[_]| TrustStore::from(all.to_vec()).roots().len();
    assert_eq!(roots(&[own(&old), own(&new), link.clone()]), 1);
    assert_eq!(roots(&[own(&old), own(&new)]), 2);
    let stranger = own(&root(&ca("O=Acme, CN=root"), MlDsa44));
    assert_eq!(roots(&[own(&old), stranger, link]), 2);

    for (from, key, cause) in [
        (&new, key(EcdsaP256), "classical"),
        (&new, new.key().clone(), "needs a new one"),
        (&child(&root(&ca("top"), Ed25519), &ca("middle"), Ed25519), key(MlDsa44), "no root"),
    ] {
        let refusal = from.successor(key, ALWAYS, &mut random()).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn a_list_keeps_its_entries_as_it_grows() {
    let top = root(&ca("root"), Ed25519);
    let leaf = own(&child(&top, &server(), Ed25519));
    let entry =
        |serial: &[u8], time, reason| Revocation { serial_number: serial.into(), time, reason };
    let serial = leaf.view().serial_number();
    let first =
        [entry(&[1], START, Reason::Unspecified), entry(serial, START, Reason::CertificateHold)];
    let held = top.extend_crl(None, &first, ALWAYS, &mut random()).unwrap();
    assert_eq!(Vec::from_iter(held.revocations()), first);

    let changes =
        [entry(serial, NOW, Reason::RemoveFromCrl), entry(&[2], NOW, Reason::KeyCompromise)];
    let lifted = top.extend_crl(Some(&held), &changes, ALWAYS, &mut random()).unwrap();
    assert_eq!(Vec::from_iter(lifted.revocations()), [first[0].clone(), changes[1].clone()]);
    for (list, is_revoked) in [(&held, true), (&lifted, false)] {
        let mut store = TrustStore::from(top.chain().to_vec());
        store.add_crl(list.clone()).unwrap();
        let leaf = leaf.view();
        let verdict = store.with_policy(None, Clock::Now(NOW), |policy, scratch| {
            policy.verify(&leaf, &[], scratch).err().map(Error::from)
        });
        assert_eq!(verdict, is_revoked.then_some(Error::Revoked));
    }
    let namesake = root(&ca("root"), Ed25519);
    assert!(namesake.extend_crl(Some(&held), &[], ALWAYS, &mut random()).is_err());
}

#[test]
fn a_request_gives_its_names_to_a_certificate_and_that_to_the_next() {
    let (top, key) = (root(&ca("root"), Ed25519), key(MlDsa44));
    let named = server().with_common_name("O=Acme", "a=b, c").unwrap();
    let file = Bundle::parse(named.request(&key, &mut random()).unwrap().as_bytes()).unwrap();
    let request = file.request().unwrap();
    assert!(request.is_signed() && !request.asks_for_ca());

    let issue = |template| top.issue(&template, request.public_key(), &mut random()).unwrap();
    let first = issue(Template::leaf(&[], ALWAYS).with_names_of(&request).unwrap());
    let second = issue(Template::leaf(&[], ALWAYS).with_names_in(&first.view()));
    assert_eq!(second.view().subject().common_name(), Some("a=b, c"));
    assert_eq!(Vec::from_iter(second.view().alt_names().map(|it| it.to_string())), [HOST]);
}

//! A secret key that is not its credential's is found before any peer can be blamed.

use pqair_crypto::Blame;
use pqair_crypto::signature::SignatureId::{EcdsaP256, Ed25519, MlDsa44};
use pqair_edhoc::edhoc::*;
use pqair_pki::host::{self, SystemRandom};

use super::by_kem::{claims, identity};
use super::support::*;

const WRONG_KEY: Error = Error::Crypto(pqair_crypto::Error::InvalidSecretKey);

fn check(own: Identity<'_>, config: Config<'_>) -> Result<bool, Error> {
    let identities = [own];
    let config = config.with_credentials(&identities, &KnownPeers(&[]));
    let (mut scratch, mut buffer) = (vec![0; config.scratch_words()], vec![1; 4000]);
    let checked =
        own.check_key(&mut Resources::new(&config, &mut SystemRandom, &mut scratch), &mut buffer);
    assert!(buffer.iter().all(|&byte| byte == 0));
    checked
}

#[test]
fn a_kems_key_is_tried() {
    let ((key, claims), (other, _)) = (claims(1), claims(2));
    let (own, config) = (Credential::ccs(&claims).unwrap(), Config::new(&[], &[]));
    assert_eq!(check(identity(&key, own, Reference::Kid), config), Ok(true));
    assert_eq!(check(identity(&other, own, Reference::Kid), config), Err(WRONG_KEY));
    assert_eq!(WRONG_KEY.blame(), Blame::Caller);
}

#[test]
fn a_signers_key_is_tried_if_there_is_a_verifier() {
    for algorithm in [MlDsa44, EcdsaP256, Ed25519] {
        let [owner, other] = [1, 2].map(|seed| self_signed(algorithm, seed));
        let (own, bare) = (signing(&owner, Reference::Value), Config::new(&[], &[]));
        let (config, signer) =
            (bare.with_verifiers(host::verifiers()), owner.key().algorithm().signer);
        assert_eq!(check(own, config), Ok(true));
        assert_eq!(check(own, bare), Ok(false));
        for key in [other.key().expose_secret(), b"-----BEGIN"] {
            let own = Identity::signing(own.credential(), Reference::Value, signer, key);
            assert_eq!(check(own, config), Err(WRONG_KEY));
        }
    }
}

#[test]
fn a_static_key_is_tried_on_its_curve() {
    let suites = [Suite::SUITE_0, Suite::SUITE_2];
    for suite in &suites {
        let [(claims, key), (_, other)] = [1, 2].map(|kid| claims_set(suite, kid));
        let with =
            |key| Identity::static_dh(Credential::ccs(&claims).unwrap(), Reference::Kid, key);
        assert_eq!(check(with(&key), Config::new(&suites, &[])), Ok(true));
        assert_eq!(check(with(&other), Config::new(&suites, &[])), Err(WRONG_KEY));
        assert_eq!(check(with(&key), Config::new(&[], &[])), Ok(false));
    }
}

#[test]
fn the_errors_of_an_unchecked_key_name_it() {
    assert!(Error::AuthenticationFailed.to_string().contains("or our own"));
    let logged = Error::Refused(1).to_string();
    assert!(logged.contains("EDHOC error 1: ") && logged.contains("its own key"), "{logged}");
}

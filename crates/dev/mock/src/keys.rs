//! Keys and certificates, new or from files.

use std::fs;
use std::path::Path;

use pqair_crypto::signature::SignatureId;
use pqair_pki::host::{Bundle, Identity, PrivateKey, SystemRandom, Template};

pub fn key(algorithm: SignatureId) -> PrivateKey {
    PrivateKey::generate(algorithm, &mut SystemRandom).unwrap()
}

pub fn self_signed(template: &Template, algorithm: SignatureId) -> Identity {
    Identity::self_signed(template, key(algorithm), &mut SystemRandom).unwrap()
}

/// A new key, whose chain is only its own certificate.
pub fn issued(issuer: &Identity, template: &Template, algorithm: SignatureId) -> Identity {
    let key = key(algorithm);
    let certificate = issuer.issue(template, key.public_key(), &mut SystemRandom).unwrap();
    Identity::new(&[certificate], key).unwrap()
}

pub fn read(path: &Path) -> Bundle {
    Bundle::parse(&fs::read(path).unwrap()).unwrap()
}

/// `NAME.pem` with `NAME.key`.
pub fn identity(directory: &Path, name: &str) -> Identity {
    let [own, key] = ["pem", "key"].map(|it| read(&directory.join(format!("{name}.{it}"))));
    Identity::new(own.certificates().unwrap(), key.private_key().unwrap()).unwrap()
}

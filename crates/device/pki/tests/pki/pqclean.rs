//! Falcon, both ways, against PQClean's C, which Open Quantum Safe also builds on.

use pqair_crypto::signature::SignatureId::{Falcon512, Falcon1024};
use pqair_testkit::{output_of, python, unhex};

use crate::support::{key, random};

const ROUNDS: usize = 10;

/// Verifies each of our signatures, then prints a signature by our key and one by its own.
const PEER: &str = "
import importlib, sys
falcon = importlib.import_module('pqcrypto.sign.' + sys.argv[1])
public, secret, *signatures = map(bytes.fromhex, sys.argv[2:])
own_public, own_secret = falcon.generate_keypair()
print(own_public.hex())
for round, signature in enumerate(signatures):
    message = bytes([round]) * (round * 50)
    assert falcon.verify(public, message, signature) is True
    print(falcon.sign(secret, message).hex(), falcon.sign(own_secret, message).hex())
";

#[test]
#[ignore = "run by cargo xtask interop"]
fn falcon_agrees_with_pqclean() {
    for (id, module) in [
        (Falcon512, "falcon_512"),
        (Falcon512, "falcon_padded_512"),
        (Falcon1024, "falcon_1024"),
        (Falcon1024, "falcon_padded_1024"),
    ] {
        let key = key(id);
        let messages: Vec<_> = (0..ROUNDS).map(|round| vec![round as u8; round * 50]).collect();
        let ours = messages.iter().map(|message| {
            let mut signature = key.sign(message, &mut random()).unwrap();
            while !module.contains("padded") && signature.pop_if(|last| *last == 0).is_some() {}
            hex::encode(signature)
        });
        let keys = [key.public_key().bytes(), key.expose_secret()].map(hex::encode);
        let output = output_of(python().args(["-c", PEER, module]).args(keys).args(ours));

        let theirs: Vec<_> = output.split_whitespace().map(unhex).collect();
        assert_eq!(theirs.len(), 1 + 2 * ROUNDS);
        for (message, pair) in messages.iter().zip(theirs[1..].chunks(2)) {
            for (public, signature) in [key.public_key().bytes(), &theirs[0]].into_iter().zip(pair)
            {
                let verifier = key.algorithm().verifier;
                verifier.verify(public, &[], &mut [&message[..]], signature, &mut []).unwrap();
            }
        }
    }
}

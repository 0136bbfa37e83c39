//! Every signature algorithm, through the traits.

mod contract;
mod known_answers;
mod oracles;
mod particulars;

use pqair_crypto::signature::{KeyGenerator, Message, Signer, Verifier};
use pqair_crypto::{Error, Random};
use pqair_testkit::Seeded;

/// More than any algorithm needs, so that a message can be copied there too.
const SCRATCH_WORDS: usize = 32 * 1024;

/// A message that can only be read in order, seven bytes at a time.
struct Streamed<'a>(&'a [u8]);

impl Message for Streamed<'_> {
    fn read(&mut self, sink: &mut dyn FnMut(&[u8])) -> Result<(), Error> {
        self.0.chunks(7).for_each(sink);
        Ok(())
    }
}

/// A key pair with the objects that use it.
struct Keys {
    signer: &'static dyn Signer,
    verifier: &'static dyn Verifier,
    secret: Vec<u8>,
    public: Vec<u8>,
}

impl Keys {
    fn new(
        generator: &dyn KeyGenerator,
        signer: &'static dyn Signer,
        verifier: &'static dyn Verifier,
    ) -> Self {
        let mut secret = vec![0; generator.secret_key_len()];
        let mut public = vec![0; generator.info().public_key_len];
        let scratch = &mut vec![0; generator.scratch_words()];
        generator.generate(&mut Seeded::new(1), &mut secret, &mut public, scratch).unwrap();
        Self { signer, verifier, secret, public }
    }

    fn sign(
        &self,
        random: &mut dyn Random,
        context: &[u8],
        message: &mut dyn Message,
    ) -> Result<Vec<u8>, Error> {
        let mut signature = vec![0; self.signer.info().signature_len];
        let mut scratch = vec![0; SCRATCH_WORDS];
        let signed =
            self.signer.sign(random, &self.secret, context, message, &mut signature, &mut scratch);
        assert!(scratch.iter().all(|&word| word == 0), "the scratch is wiped");
        assert!(signed.is_ok() || signature.iter().all(|&byte| byte == 0));
        signed.map(|()| signature)
    }

    fn verify(
        &self,
        context: &[u8],
        message: &mut dyn Message,
        signed: &[u8],
    ) -> Result<(), Error> {
        self.verifier.verify(&self.public, context, message, signed, &mut vec![0; SCRATCH_WORDS])
    }
}

use std::fmt;

use pqair_crypto::Random;
use pqair_crypto::signature::{SignatureId, Signer};
use zeroize::Zeroizing;

use super::encode::{self, Der};
use super::{Algorithm, HostError, key_formats, pem};
use crate::algorithm::PADDED_FALCON;
use crate::{Error, PublicKey};

/// A private key with its public key. It wipes itself and never prints.
#[derive(Clone)]
pub struct PrivateKey {
    algorithm: &'static Algorithm,
    pub(super) pair: Pair,
    /// The `SubjectPublicKeyInfo`.
    public_der: Der,
}

/// A key pair in the forms that its algorithm's objects take.
#[derive(Clone)]
pub(super) struct Pair {
    pub secret: Zeroizing<Vec<u8>>,
    pub public: Vec<u8>,
    /// The seed of an ML-DSA key, if it is known. No other algorithm's file needs one.
    pub seed: Option<Zeroizing<Vec<u8>>>,
}

impl Pair {
    pub fn zeroed(algorithm: &Algorithm) -> Self {
        Self {
            secret: vec![0; algorithm.generator.secret_key_len()].into(),
            public: vec![0; algorithm.generator.info().public_key_len],
            seed: None,
        }
    }

    pub fn from_seed(algorithm: &Algorithm, seed: &[u8]) -> Result<Self, pqair_crypto::Error> {
        let mut pair = Self::zeroed(algorithm);
        let scratch = &mut vec![0; algorithm.generator.scratch_words()];
        algorithm.generator.expand_seed(seed, &mut pair.secret, &mut pair.public, scratch)?;
        pair.seed = key_formats::is_ml_dsa(algorithm.id()).then(|| seed.to_vec().into());
        Ok(pair)
    }
}

impl PrivateKey {
    /// Makes a key.
    pub fn generate(id: SignatureId, random: &mut dyn Random) -> Result<Self, HostError> {
        let algorithm = Algorithm::find(id)
            .ok_or_else(|| HostError::about("the key")(Error::NoVerifier(id)))?;
        Self::generate_with(algorithm, random)
    }

    /// Makes a key with these objects, which may be those of a private algorithm.
    pub fn generate_with(
        algorithm: &'static Algorithm,
        random: &mut dyn Random,
    ) -> Result<Self, HostError> {
        let (id, mut pair) = (algorithm.id(), Pair::zeroed(algorithm));
        if key_formats::is_ml_dsa(id) {
            let mut seed = Zeroizing::new([0; pqair_crypto::ml_dsa::ml_dsa_44::SEED_LEN]);
            random.fill(&mut *seed).map_err(pqair_crypto::Error::from)?;
            pair = Pair::from_seed(algorithm, &*seed)?;
        } else {
            let scratch = &mut vec![0; algorithm.generator.scratch_words()];
            algorithm.generator.generate(random, &mut pair.secret, &mut pair.public, scratch)?;
        }
        Ok(Self::new(algorithm, &encode::key_identifier(id), pair))
    }

    /// A key that stays in a token. `signer` is given an empty secret, and `public_key` has the
    /// form that the algorithm's verifier takes. A trial signature shows that they belong together.
    /// Each call leaks a few words, so keep the key.
    pub fn held_by(signer: &'static dyn Signer, public_key: &[u8]) -> Result<Self, HostError> {
        let id = signer.info().id;
        let own = Algorithm::find(id)
            .ok_or_else(|| HostError::about("the key")(Error::NoVerifier(id)))?;
        let algorithm = Box::leak(Box::new(Algorithm::new(own.generator, signer, own.verifier)));
        let pair = Pair { secret: Der::default(), public: public_key.to_vec(), seed: None };
        let key = Self::new(algorithm, &encode::key_identifier(id), pair);
        key_formats::try_signing(&key).map(|()| key)
    }

    /// Whether it is [held by](Self::held_by) a token, so that there is no secret to write.
    pub fn is_in_token(&self) -> bool {
        self.pair.secret.is_empty()
    }

    pub(super) fn new(algorithm: &'static Algorithm, identifier: &[u8], pair: Pair) -> Self {
        let public_der = encode::sequence(&[identifier, &encode::bit_string(&pair.public)]);
        Self { algorithm, pair, public_der }
    }

    /// Reads PKCS #8, or the older forms of SEC 1 and PKCS #1, and checks that the key works.
    pub fn from_der(der: &[u8]) -> Result<Self, HostError> {
        key_formats::decode(der)
    }

    /// The key as PKCS #8. An ML-DSA key is its seed alone, if that is known.
    ///
    /// # Panics
    /// If it [is in a token](Self::is_in_token).
    pub fn to_der(&self) -> Zeroizing<Vec<u8>> {
        assert!(!self.is_in_token(), "a key cannot leave its token");
        key_formats::encode(self)
    }

    /// [`to_der`](Self::to_der) as a PEM block.
    pub fn to_pem(&self) -> Zeroizing<String> {
        pem::encode("PRIVATE KEY", &self.to_der())
    }

    /// Its algorithm.
    pub fn algorithm(&self) -> &'static Algorithm {
        self.algorithm
    }

    /// The secret, in the form that the algorithm's signer takes on a host and on a device.
    pub fn expose_secret(&self) -> &[u8] {
        &self.pair.secret
    }

    /// The public key.
    pub fn public_key(&self) -> PublicKey<'_> {
        PublicKey::parse(&self.public_der).expect("it was encoded here")
    }

    /// Whether `public_key` is the public half of this key.
    pub fn matches(&self, public_key: PublicKey<'_>) -> bool {
        let same_bytes = match (self.algorithm.id(), &self.pair.public[..], public_key.bytes()) {
            // A compressed point is X, after the parity of Y (SEC 1, section 2.3.3).
            (SignatureId::EcdsaP256, [_, point @ .., y_end], [parity @ (2 | 3), x @ ..]) => {
                point[..32] == *x && parity & 1 == y_end & 1
            }
            (_, ours, theirs) => ours == theirs,
        };
        same_bytes && public_key.algorithm() == Ok(self.algorithm.id())
    }

    /// Signs with an empty context, and gives the signature as the algorithm's verifier takes it.
    pub fn sign(&self, message: &[u8], random: &mut dyn Random) -> Result<Vec<u8>, HostError> {
        let signer = self.algorithm.signer;
        let mut signature = vec![0; signer.info().signature_len];
        let scratch = &mut vec![0; signer.scratch_words()];
        signer.sign(random, &self.pair.secret, &[], &mut [message], &mut signature, scratch)?;
        Ok(signature)
    }

    /// Signs `body`, and wraps it as certificates are wrapped.
    pub(super) fn seal(&self, body: &[u8], random: &mut dyn Random) -> Result<Der, HostError> {
        let signature = self.as_in_certificates(self.sign(body, random)?);
        let algorithm = encode::signature_identifier(self.public_key().identifier);
        Ok(encode::sequence(&[body, &algorithm, &encode::bit_string(&signature)]))
    }

    /// Turns a signer's output into the form that certificates and OpenSSL have.
    pub(super) fn as_in_certificates(&self, mut signature: Vec<u8>) -> Vec<u8> {
        let identifier = self.public_key().identifier;
        match self.algorithm.id() {
            SignatureId::EcdsaP256 => {
                let (r, s) = signature.split_at(32);
                signature =
                    encode::sequence(&[&encode::unsigned(r), &encode::unsigned(s)]).to_vec();
            }
            SignatureId::Falcon512 | SignatureId::Falcon1024
                if !PADDED_FALCON.contains(&identifier.oid) =>
            {
                while signature.pop_if(|last| *last == 0).is_some() {}
            }
            _ => {}
        }
        signature
    }
}

impl fmt::Debug for PrivateKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PrivateKey({})", self.algorithm.name())
    }
}

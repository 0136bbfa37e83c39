//! Long-term keys that are expanded once, and then read in place from flash.

use core::cell::OnceCell;
use core::ffi::{c_int, c_void};

use pqair_crypto::Error;
use pqair_crypto::expanded::{KeyExpander, Pinned, PinnedEncapsulator, PinnedVerifier};
use pqair_crypto::kem::Encapsulator;
use pqair_crypto::ml_dsa::{ml_dsa_44, ml_dsa_65, ml_dsa_87};
use pqair_crypto::ml_kem::{ml_kem_512, ml_kem_768, ml_kem_1024};
use pqair_crypto::signature::Verifier;

use crate::algorithms::{pqair_encapsulator, pqair_signer, pqair_verifier};
use crate::error::{
    Coded, Outcome, PQAIR_ERROR_BUFFER, PQAIR_ERROR_CONFIG, PQAIR_ERROR_KEY, PQAIR_ERROR_NULL,
    PQAIR_ERROR_STORAGE,
};
use crate::memory::pqair_bytes;
use crate::state::{State, on};

/// Expands one kind of key of one algorithm.
pub struct pqair_expander(&'static KeyExpander);
/// Checks signatures with an expanded key, once `pqair_pin_verifier` has joined the two.
pub struct pqair_expanded_verifier(&'static dyn Verifier, usize);
/// Encapsulates to an expanded key, once `pqair_pin_encapsulator` has joined the two.
pub struct pqair_expanded_encapsulator(&'static dyn Encapsulator, usize);

/// A verifier or an encapsulator that knows one key's expansion. It holds no secret, and must stay
/// as it is for as long as any settings name it.
pub struct pqair_pin(State<Object>);

/// Each with the handle that C gets, which points to it.
enum Object {
    Verifier(PinnedVerifier<'static>, OnceCell<pqair_verifier>),
    Encapsulator(PinnedEncapsulator<'static>, OnceCell<pqair_encapsulator>),
}

/// Where bytes go, in pieces.
#[repr(C)]
pub struct pqair_writer {
    /// Takes the next piece and returns 0. Any other result is a failure.
    write: Option<extern "C" fn(context: *mut c_void, piece: pqair_bytes) -> c_int>,
    context: *mut c_void,
}

/// ML-KEM-512, from a key of its decapsulator to one of its fast decapsulator.
#[unsafe(no_mangle)]
pub static pqair_ml_kem_512_secret_key_expander: pqair_expander =
    pqair_expander(&ml_kem_512::SECRET_KEY_EXPANDER);
/// ML-KEM-512.
#[unsafe(no_mangle)]
pub static pqair_ml_kem_512_public_key_expander: pqair_expander =
    pqair_expander(&ml_kem_512::PUBLIC_KEY_EXPANDER);
/// ML-KEM-512.
#[unsafe(no_mangle)]
pub static pqair_ml_kem_512_expanded_encapsulator: pqair_expanded_encapsulator =
    pqair_expanded_encapsulator(
        &ml_kem_512::EXPANDED_ENCAPSULATOR,
        ml_kem_512::EXPANDED_PUBLIC_KEY_LEN,
    );
/// ML-KEM-768, from a key of its decapsulator to one of its fast decapsulator.
#[unsafe(no_mangle)]
pub static pqair_ml_kem_768_secret_key_expander: pqair_expander =
    pqair_expander(&ml_kem_768::SECRET_KEY_EXPANDER);
/// ML-KEM-768.
#[unsafe(no_mangle)]
pub static pqair_ml_kem_768_public_key_expander: pqair_expander =
    pqair_expander(&ml_kem_768::PUBLIC_KEY_EXPANDER);
/// ML-KEM-768.
#[unsafe(no_mangle)]
pub static pqair_ml_kem_768_expanded_encapsulator: pqair_expanded_encapsulator =
    pqair_expanded_encapsulator(
        &ml_kem_768::EXPANDED_ENCAPSULATOR,
        ml_kem_768::EXPANDED_PUBLIC_KEY_LEN,
    );
/// ML-KEM-1024, from a key of its decapsulator to one of its fast decapsulator.
#[unsafe(no_mangle)]
pub static pqair_ml_kem_1024_secret_key_expander: pqair_expander =
    pqair_expander(&ml_kem_1024::SECRET_KEY_EXPANDER);
/// ML-KEM-1024.
#[unsafe(no_mangle)]
pub static pqair_ml_kem_1024_public_key_expander: pqair_expander =
    pqair_expander(&ml_kem_1024::PUBLIC_KEY_EXPANDER);
/// ML-KEM-1024.
#[unsafe(no_mangle)]
pub static pqair_ml_kem_1024_expanded_encapsulator: pqair_expanded_encapsulator =
    pqair_expanded_encapsulator(
        &ml_kem_1024::EXPANDED_ENCAPSULATOR,
        ml_kem_1024::EXPANDED_PUBLIC_KEY_LEN,
    );
/// ML-DSA-44, from a key in the encoding of FIPS 204.
#[unsafe(no_mangle)]
pub static pqair_ml_dsa_44_secret_key_expander: pqair_expander =
    pqair_expander(&ml_dsa_44::SECRET_KEY_EXPANDER);
/// ML-DSA-44.
#[unsafe(no_mangle)]
pub static pqair_ml_dsa_44_public_key_expander: pqair_expander =
    pqair_expander(&ml_dsa_44::PUBLIC_KEY_EXPANDER);
/// ML-DSA-44, with an expanded secret key.
#[unsafe(no_mangle)]
pub static pqair_ml_dsa_44_expanded_signer: pqair_signer =
    pqair_signer(&ml_dsa_44::EXPANDED_SIGNER);
/// ML-DSA-44.
#[unsafe(no_mangle)]
pub static pqair_ml_dsa_44_expanded_verifier: pqair_expanded_verifier =
    pqair_expanded_verifier(&ml_dsa_44::EXPANDED_VERIFIER, ml_dsa_44::EXPANDED_PUBLIC_KEY_LEN);
/// ML-DSA-65, from a key in the encoding of FIPS 204.
#[unsafe(no_mangle)]
pub static pqair_ml_dsa_65_secret_key_expander: pqair_expander =
    pqair_expander(&ml_dsa_65::SECRET_KEY_EXPANDER);
/// ML-DSA-65.
#[unsafe(no_mangle)]
pub static pqair_ml_dsa_65_public_key_expander: pqair_expander =
    pqair_expander(&ml_dsa_65::PUBLIC_KEY_EXPANDER);
/// ML-DSA-65, with an expanded secret key.
#[unsafe(no_mangle)]
pub static pqair_ml_dsa_65_expanded_signer: pqair_signer =
    pqair_signer(&ml_dsa_65::EXPANDED_SIGNER);
/// ML-DSA-65.
#[unsafe(no_mangle)]
pub static pqair_ml_dsa_65_expanded_verifier: pqair_expanded_verifier =
    pqair_expanded_verifier(&ml_dsa_65::EXPANDED_VERIFIER, ml_dsa_65::EXPANDED_PUBLIC_KEY_LEN);
/// ML-DSA-87, from a key in the encoding of FIPS 204.
#[unsafe(no_mangle)]
pub static pqair_ml_dsa_87_secret_key_expander: pqair_expander =
    pqair_expander(&ml_dsa_87::SECRET_KEY_EXPANDER);
/// ML-DSA-87.
#[unsafe(no_mangle)]
pub static pqair_ml_dsa_87_public_key_expander: pqair_expander =
    pqair_expander(&ml_dsa_87::PUBLIC_KEY_EXPANDER);
/// ML-DSA-87, with an expanded secret key.
#[unsafe(no_mangle)]
pub static pqair_ml_dsa_87_expanded_signer: pqair_signer =
    pqair_signer(&ml_dsa_87::EXPANDED_SIGNER);
/// ML-DSA-87.
#[unsafe(no_mangle)]
pub static pqair_ml_dsa_87_expanded_verifier: pqair_expanded_verifier =
    pqair_expanded_verifier(&ml_dsa_87::EXPANDED_VERIFIER, ml_dsa_87::EXPANDED_PUBLIC_KEY_LEN);

constants! {
    /// Bytes of an expanded public key.
    pub const PQAIR_ML_KEM_512_EXPANDED_PUBLIC_KEY_LEN: usize = ml_kem_512::EXPANDED_PUBLIC_KEY_LEN;
    /// Bytes of an expanded public key.
    pub const PQAIR_ML_KEM_768_EXPANDED_PUBLIC_KEY_LEN: usize = ml_kem_768::EXPANDED_PUBLIC_KEY_LEN;
    /// Bytes of an expanded public key.
    pub const PQAIR_ML_KEM_1024_EXPANDED_PUBLIC_KEY_LEN: usize = ml_kem_1024::EXPANDED_PUBLIC_KEY_LEN;
    /// Bytes of an expanded public key.
    pub const PQAIR_ML_DSA_44_EXPANDED_PUBLIC_KEY_LEN: usize = ml_dsa_44::EXPANDED_PUBLIC_KEY_LEN;
    /// Bytes of an expanded secret key.
    pub const PQAIR_ML_DSA_44_EXPANDED_SECRET_KEY_LEN: usize = ml_dsa_44::EXPANDED_SECRET_KEY_LEN;
    /// Words of scratch for the expanded signer.
    pub const PQAIR_ML_DSA_44_EXPANDED_SIGNER_SCRATCH_WORDS: usize = ml_dsa_44::EXPANDED_SIGNER_SCRATCH_WORDS;
    /// Bytes of an expanded public key.
    pub const PQAIR_ML_DSA_65_EXPANDED_PUBLIC_KEY_LEN: usize = ml_dsa_65::EXPANDED_PUBLIC_KEY_LEN;
    /// Bytes of an expanded secret key.
    pub const PQAIR_ML_DSA_65_EXPANDED_SECRET_KEY_LEN: usize = ml_dsa_65::EXPANDED_SECRET_KEY_LEN;
    /// Words of scratch for the expanded signer.
    pub const PQAIR_ML_DSA_65_EXPANDED_SIGNER_SCRATCH_WORDS: usize = ml_dsa_65::EXPANDED_SIGNER_SCRATCH_WORDS;
    /// Bytes of an expanded public key.
    pub const PQAIR_ML_DSA_87_EXPANDED_PUBLIC_KEY_LEN: usize = ml_dsa_87::EXPANDED_PUBLIC_KEY_LEN;
    /// Bytes of an expanded secret key.
    pub const PQAIR_ML_DSA_87_EXPANDED_SECRET_KEY_LEN: usize = ml_dsa_87::EXPANDED_SECRET_KEY_LEN;
    /// Words of scratch for the expanded signer.
    pub const PQAIR_ML_DSA_87_EXPANDED_SIGNER_SCRATCH_WORDS: usize = ml_dsa_87::EXPANDED_SIGNER_SCRATCH_WORDS;
}

/// Hands the expansion of `key` to `out` in pieces, each a multiple of 32 bytes, so that it can go to
/// flash without room for it in RAM. Returns its length. Nothing checks it again, so store it as
/// safely as the code.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_expand_key(
    expander: Option<&pqair_expander>,
    key: pqair_bytes,
    out: Option<&pqair_writer>,
) -> c_int {
    on(expander, |&pqair_expander(expander)| {
        let (write, context) =
            out.and_then(|it| Some((it.write?, it.context))).ok_or(PQAIR_ERROR_NULL)?;
        let expanded = expander.expand(key.get()?, &mut |piece| {
            if write(context, pqair_bytes::of(piece)) == 0 { Ok(()) } else { Err(Error::Hardware) }
        });
        expanded.map(|()| expander.expanded_len()).map_err(|error| match error {
            Error::Hardware => PQAIR_ERROR_STORAGE,
            Error::InvalidPublicKey => PQAIR_ERROR_KEY,
            other => other.code(),
        })
    })
}

fn pinned<T: ?Sized>(
    (object, len): (&'static T, usize),
    key: pqair_bytes,
    other: Option<&'static T>,
    is_alike: impl FnOnce(&T) -> bool,
) -> Outcome<Pinned<'static, T>> {
    let pinned = Pinned::new(
        object,
        Some(key.get()?).filter(|it| it.len() == len).ok_or(PQAIR_ERROR_BUFFER)?,
    );
    match other {
        Some(other) if !is_alike(other) => Err(PQAIR_ERROR_CONFIG),
        other => Ok(other.map_or(pinned, |other| pinned.or(other))),
    }
}

impl pqair_pin {
    fn hold(&'static self, object: Object) -> Outcome<&'static Object> {
        self.0.init(|| Ok(object))?;
        // SAFETY: a pin is never lent mutably.
        unsafe { self.0.shared() }
    }
}

/// Points `out` at a verifier that takes ordinary keys, and is quick for the one of which `pin` keeps
/// the expansion. Any other key goes to `other`, of the same algorithm, or is refused if that is null.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_pin_verifier(
    pin: Option<&'static pqair_pin>,
    verifier: Option<&pqair_expanded_verifier>,
    expanded_key: pqair_bytes,
    other: Option<&pqair_verifier>,
    out: Option<&mut Option<&'static pqair_verifier>>,
) -> c_int {
    on(pin.zip(verifier).zip(out), |((pin, own), out)| {
        let is_alike = |it: &(dyn Verifier + 'static)| it.info().id == own.0.info().id;
        let object = pinned((own.0, own.1), expanded_key, other.map(|it| it.0), is_alike)?;
        if let Object::Verifier(object, handle) =
            pin.hold(Object::Verifier(object, OnceCell::new()))?
        {
            let _ = handle.set(pqair_verifier(object));
            *out = handle.get();
        }
        Ok(())
    })
}

/// The same for an encapsulator.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_pin_encapsulator(
    pin: Option<&'static pqair_pin>,
    encapsulator: Option<&pqair_expanded_encapsulator>,
    expanded_key: pqair_bytes,
    other: Option<&pqair_encapsulator>,
    out: Option<&mut Option<&'static pqair_encapsulator>>,
) -> c_int {
    on(pin.zip(encapsulator).zip(out), |((pin, own), out)| {
        let is_alike = |it: &(dyn Encapsulator + 'static)| it.info().id == own.0.info().id;
        let object = pinned((own.0, own.1), expanded_key, other.map(|it| it.0), is_alike)?;
        if let Object::Encapsulator(object, handle) =
            pin.hold(Object::Encapsulator(object, OnceCell::new()))?
        {
            let _ = handle.set(pqair_encapsulator(object));
            *out = handle.get();
        }
        Ok(())
    })
}

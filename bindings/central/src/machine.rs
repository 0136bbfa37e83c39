//! Setting up a `Pairing`, together with all that it borrows.

use alloc::vec;
use alloc::vec::Vec;

use pqair_bluetooth::ble_pair::{Bond, MIN_BUFFER_LEN, Pairing};
use pqair_bluetooth::{Backoff, Error, Handshake, IoCapability, Kems, Policy};
use pqair_crypto::kem::Decapsulator;
use pqair_crypto::{Random, RandomError, hybrid, ml_kem};
use pqair_time::Duration;
use self_cell::{MutBorrow, self_cell};
use zeroize::Zeroizing;

use crate::failure::{Failure, Reason};

/// The strong hybrids, and then by strength, as `pqair connect` offers them.
static KEMS: [&dyn Decapsulator; 6] = [
    &hybrid::x25519_ml_kem_768::FAST_DECAPSULATOR,
    &hybrid::p256_ml_kem_768::FAST_DECAPSULATOR,
    &ml_kem::ml_kem_1024::FAST_DECAPSULATOR,
    &ml_kem::ml_kem_768::FAST_DECAPSULATOR,
    &hybrid::p256_ml_kem_512::FAST_DECAPSULATOR,
    &ml_kem::ml_kem_512::FAST_DECAPSULATOR,
];

/// What the app can do for a pairing, as bits.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Abilities(pub u32);

impl Abilities {
    /// It can ask whether two numbers are the same.
    pub const COMPARE: u32 = 1;
    /// It can ask for a passkey.
    pub const ENTER_PASSKEY: u32 = 2;
    /// It can show a passkey.
    pub const SHOW_PASSKEY: u32 = 4;
    /// It carries a secret to the peripheral, out of band.
    pub const SHARE_SECRET: u32 = 8;
    /// It accepts a pairing that authenticates nothing.
    pub const JUST_WORKS: u32 = 16;

    pub(crate) fn has(self, bits: u32) -> bool {
        self.0 & bits != 0
    }

    pub(crate) fn io(self) -> IoCapability {
        match [Self::COMPARE, Self::ENTER_PASSKEY, Self::SHOW_PASSKEY].map(|bit| self.has(bit)) {
            [true, true, _] => IoCapability::KeyboardDisplay,
            [true, false, _] => IoCapability::DisplayYesNo,
            [false, true, _] => IoCapability::KeyboardOnly,
            [false, false, true] => IoCapability::DisplayOnly,
            [false, false, false] => IoCapability::NoInputNoOutput,
        }
    }
}

/// How to pair.
#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// These decide the method.
    pub abilities: Abilities,
    /// The text of the peripheral's QR code.
    pub code: Option<&'a [u8]>,
    /// The names of the KEMs to offer, with commas between. With none, ML-KEM and its hybrids.
    pub kems: &'a [u8],
    /// The stored bond that this pairing replaces.
    pub bond: Option<&'a [u8]>,
    /// The stored record of failed pairings, or no bytes.
    pub backoff: &'a [u8],
    /// The time since 1970.
    pub unix_time: Duration,
}

pub(crate) struct SystemRandom;

impl Random for SystemRandom {
    fn fill(&mut self, out: &mut [u8]) -> Result<(), RandomError> {
        getrandom::fill(out).map_err(|_| RandomError)
    }
}

pub(crate) struct Memory {
    pub(crate) backoff: Backoff,
    bond: Option<Bond>,
    kems: Vec<&'static dyn Decapsulator>,
    buffer: MutBorrow<Zeroizing<Vec<u8>>>,
}

impl Memory {
    fn new(bond: Option<Bond>, kems: Vec<&'static dyn Decapsulator>) -> Self {
        let buffer = vec![0; Kems::Decapsulators(&kems).buffer_len().max(MIN_BUFFER_LEN)];
        Self { backoff: Backoff::new(), bond, kems, buffer: MutBorrow::new(buffer.into()) }
    }
}

self_cell!(
    pub(crate) struct Machine {
        owner: Memory,
        #[covariant]
        dependent: Pairing,
    }
);

impl Machine {
    pub(crate) fn pair(options: &Options) -> Result<Self, Failure> {
        let abilities = options.abilities;
        // A damaged bond serves nobody, so any pairing may take its place.
        let old = options.bond.and_then(|bytes| Bond::from_bytes(bytes).ok());
        Self::try_new(Memory::new(old, kems_named(options.kems)?), |memory| {
            let policy =
                Policy::new(abilities.io()).allow_just_works(abilities.has(Abilities::JUST_WORKS));
            let kems = Kems::Decapsulators(&memory.kems);
            let mut pairing =
                Pairing::new(kems, policy, &memory.backoff, memory.buffer.borrow_mut())?;
            if let Some(old) = &memory.bond {
                pairing.replacing(old)?;
            }
            if let Some(code) = options.code {
                let text = str::from_utf8(code).map_err(|_| Error::InvalidPrintedSecret)?;
                let text = text.trim_start_matches('\u{feff}').trim();
                pairing.use_printed_secret(&Zeroizing::new(text.to_ascii_uppercase()).parse()?)?;
            }
            Ok(pairing)
        })
    }

    pub(crate) fn reconnect(bond: &[u8]) -> Result<Self, Failure> {
        Self::try_new(Memory::new(Some(Bond::from_bytes(bond)?), Vec::new()), |memory| {
            let bond = memory.bond.as_ref().ok_or(Error::InvalidBond)?;
            let mut pairing = Pairing::reconnect(bond, memory.buffer.borrow_mut())?;
            pairing.renew_bond()?;
            Ok(pairing)
        })
    }

    /// Whether a new bond would take the place of one that may still serve.
    pub(crate) fn has_bond(&self) -> bool {
        self.borrow_owner().bond.is_some()
    }

    pub(crate) fn compute(&mut self) {
        self.with_dependent_mut(|memory, pairing| {
            let words = Kems::Decapsulators(&memory.kems).scratch_words();
            pairing.compute(&mut SystemRandom, &mut vec![0; words]);
        });
    }
}

fn kems_named(names: &[u8]) -> Result<Vec<&'static dyn Decapsulator>, Failure> {
    if names.is_empty() {
        return Ok(KEMS.to_vec());
    }
    let find = |name: &[u8]| {
        let is_named = |kem: &&dyn Decapsulator| {
            kem.info().id.name().as_bytes().eq_ignore_ascii_case(name.trim_ascii())
        };
        KEMS.into_iter().find(is_named).ok_or_else(|| {
            let known = KEMS.map(|kem| kem.info().id.name()).join(", ");
            let text = format_args!("`{}` is not one of these KEMs: {known}", name.escape_ascii());
            Failure::new(Reason::InvalidArgument, text)
        })
    };
    names.split(|&byte| byte == b',').map(find).collect()
}

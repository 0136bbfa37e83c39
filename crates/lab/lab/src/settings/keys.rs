//! Every key that a scenario or a profile can hold. To add one, declare it in its table's module
//! and read it with [`Lookup`](super::Lookup) where it takes effect.

/// Declares keys, each with its help, its type, its name and then methods of [`Declaration`].
/// After `per side:`, each is a pair of keys, under `device` and under `peer`.
macro_rules! keys {
    (@key $type:ty, $name:expr, [$($help:literal)+] $($option:tt)*) => {
        Key::new(&Declaration::new($name, concat!($($help),+), <$type>::KIND)$($option)*)
    };
    (per side: $($(#[doc = $help:literal])+ $key:ident: $type:ty = $name:literal $(, $option:ident $with:tt)*;)+) => {
        $($(#[doc = $help])+
        pub const $key: PerSide<Key<$type>> = PerSide {
            device: keys!(@key $type, concat!("device.", $name), [$($help)+] $(.$option $with)*),
            peer: keys!(@key $type, concat!("peer.", $name), [$($help)+] $(.$option $with)*),
        };)+
        pub(crate) const ALL: &[&Declaration] = &[$($key.device.declaration, $key.peer.declaration),+];
    };
    ($($(#[doc = $help:literal])+ $key:ident: $type:ty = $name:literal $(, $option:ident $with:tt)*;)+) => {
        $($(#[doc = $help])+
        pub const $key: Key<$type> = keys!(@key $type, $name, [$($help)+] $(.$option $with)*);)+
        pub(crate) const ALL: &[&Declaration] = &[$($key.declaration),+];
    };
}

/// Declares the names of a key's choices: with `enum`, for a new type, and with `impl`, for one of
/// another crate.
macro_rules! choices {
    ($($(#[$doc:meta])* enum $type:ident: $($variant:ident = $name:literal),+);+) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum $type {
            $(#[doc = $name] $variant),+
        }

        impl $type {
            /// Its name in a scenario.
            pub fn name(self) -> &'static str {
                [$($name),+][self as usize]
            }
        }

        choices!(impl $type: $($variant = $name),+);
    )+};
    (impl $type:ident: $($variant:ident = $name:literal),+) => {
        impl Typed for $type {
            const KIND: Kind = Kind::Choice(&[$($name),+]);

            fn from_value(value: &Value) -> Option<Self> {
                match value {
                    $(Value::Name($name) => Some(Self::$variant),)+
                    _ => None,
                }
            }
        }
    };
}

pub mod battery;
pub mod bluetooth;
pub mod budget;
pub mod end;
pub mod frames;
mod general;
pub mod handshake;
pub mod link;
pub mod measurement;
pub mod usage;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

pub use general::*;
use pqair_radio::{PerSide, Probability};
use pqair_time::Duration;

use super::Effect::{Nothing, Timing};
use super::{Catalogue, Declaration, Key, Kind, Profile, ProfileKind, Typed, Value};
use crate::algorithms::{Kem, Signature};
use crate::common::units::*;
use crate::common::{Unknown, names};

/// The keys of a scenario, under the headings of the reference.
pub(crate) const SECTIONS: &[(&str, &[&Declaration])] = &[
    ("What to run", general::ALL),
    ("The handshake", handshake::ALL),
    ("Every link", link::ALL),
    ("Bluetooth", bluetooth::ALL),
    ("Any other radio", frames::ALL),
    ("The two ends", end::ALL),
    ("A day's use", usage::ALL),
    ("The battery", battery::ALL),
    ("The budget", budget::ALL),
];

/// Every key, less those that stand for one for each algorithm.
pub(crate) fn all() -> impl Iterator<Item = &'static Declaration> + Clone {
    let declared = SECTIONS.iter().flat_map(|(_, keys)| keys.iter().copied());
    declared.filter(|it| !it.name.contains("ALGORITHM"))
}

/// The declaration of a key, however that is spelled.
pub(crate) fn named(key: &str) -> Option<&'static Declaration> {
    static BY_NAME: LazyLock<HashMap<String, &Declaration>> =
        LazyLock::new(|| all().map(|it| (names::fold(it.name), it)).collect());

    BY_NAME.get(&names::fold(key)).copied()
}

/// Whether a product's maker has no say in a key. A key is such a condition unless it is declared
/// a choice, since the mistake then costs a better answer and not a true one.
pub fn is_condition(key: &str) -> bool {
    key.starts_with("peer.") || named(key).is_some_and(|it| !it.is_choice)
}

/// The usual spelling of a key, and the kind of value that it takes.
pub(super) fn find(key: &str, catalogue: &Catalogue) -> Result<(String, Kind), Unknown> {
    if let Some(found) = named(key).or_else(|| named(&format!("{key}.profile"))) {
        return Ok((found.name.to_owned(), found.kind));
    }
    if let Some(found) = super::operation_keys::find(&names::fold(key), catalogue)? {
        return Ok(found);
    }

    // A right name in the wrong table is a likelier slip than a misspelling.
    let last_part = |name: &str| names::fold(name.rsplit('.').next().unwrap_or(name));
    let names = all().map(|it| it.name);
    let misplaced = names.clone().find(|name| last_part(name) == last_part(key));
    let candidates: Vec<_> = misplaced.map_or_else(|| names.collect(), |name| vec![name]);
    let mut unknown = Unknown::new("key", key, &candidates);
    if misplaced.is_some_and(|name| !name.contains('.')) {
        unknown.0 += " In a file, it goes above the first [table]";
    }
    Err(unknown)
}

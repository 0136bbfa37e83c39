//! The C interface. `include/pqair.h` is generated from these sources, and
//! `docs/reference/c-interface.md` has its rules.
//!
//! Only C can make the structures here, and it promises what the header asks: a pointer is null or
//! valid, and what a state was given stays in place until the state is wiped.

#![no_std]
#![allow(unsafe_code, reason = "symbols are exported, and C's pointers are followed")]
#![allow(non_camel_case_types, non_upper_case_globals, reason = "the names are those of C")]

/// Constants, and their values for the header, since cbindgen cannot work out another crate's.
macro_rules! constants {
    ($($(#[doc = $doc:literal])* pub const $name:ident: $kind:ty = $value:expr;)*) => {
        $($(#[doc = $doc])* pub const $name: $kind = $value;)*
        #[doc(hidden)]
        pub const VALUES: &[(&str, i64, &[&str])] = &[$((stringify!($name), $name as i64, &[$($doc),*])),*];
    };
}

/// The bytes that C sets aside for each state, where pointers have 32 bits and where they have 64.
macro_rules! state_sizes {
    ($($module:ident::$state:ident: $narrow:literal, $wide:literal;)*) => {
        #[doc(hidden)]
        pub const STATE_SIZES: &[(&str, usize, usize)] = &[$((stringify!($state), $narrow, $wide)),*];
        $(const _: () = {
            let size = if size_of::<usize>() == 4 { $narrow } else { $wide };
            assert!(size_of::<$module::$state>() <= size && size % 8 == 0);
            assert!(align_of::<$module::$state>() <= 2 * size_of::<usize>());
        };)*
    };
}

state_sizes! {
    client::pqair_client: 1184, 1424;
    client::pqair_observation: 112, 152;
    server::pqair_server: 1592, 1872;
    pairing::pqair_pairing: 1416, 1608;
    pairing::pqair_backoff: 48, 48;
    bond_table::pqair_bond_table: 48, 48;
    expanded::pqair_pin: 48, 96;
    tls::pqair_tls: 2000, 3088;
    enrolment::pqair_enrolment: 160, 192;
    mqtt::pqair_mqtt: 216, 320;
}

pub mod algorithms;
pub mod authorisation;
pub mod ble_pair;
pub mod bond_table;
pub mod bredr;
pub mod check;
pub mod client;
pub mod constants;
pub mod edhoc;
pub mod enrolment;
pub mod error;
pub mod event;
pub mod expanded;
pub mod fast;
pub mod memory;
pub mod mqtt;
mod overlap;
pub mod pairing;
mod peer;
pub mod secure_element;
pub mod server;
mod state;
pub mod storage;
pub mod tls;
pub mod verify;

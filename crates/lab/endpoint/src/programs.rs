//! The programs of the image: one for each protocol and kind of key exchange, so that the
//! code reachable from each is what a product of that kind would link.
//!
//! A new protocol is a module here, and a line for each of its programs. A choice between variants
//! is best made by a program for each, so that neither links the other's code.

pub mod ble;
mod bonded;
mod bredr;
pub mod edhoc;
mod pairing;
pub mod tls;

use crate::{Arena, Endpoint, KemObject, Setup};

macro_rules! programs {
    ($($(#[$doc:meta])* $name:ident => $start:path,)+) => {
        /// A program of the image.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum Program {
            $($(#[$doc])* $name,)+
        }

        impl Program {
            /// Every program, each at the index that it has as a number.
            pub const ALL: &[Self] = &[$(Self::$name),+];

            /// The function that starts it.
            pub fn entry<'a, A: Arena<'a>>(self) -> Entry<'a, A> {
                match self {
                    $(Self::$name => $start,)+
                }
            }
        }
    };
}

/// Starts a program in an arena. Fails if the program has no use for that kind of object.
pub type Entry<'a, A> = fn(&Setup, KemObject<'a>, &A) -> Option<&'a mut dyn Endpoint>;

programs! {
    /// Classic pairing with a KEM.
    BredrKem => bredr::with_kem::<false>,
    /// The same, with the keys in ACL packets.
    BredrAcl => bredr::with_kem::<true>,
    /// Classic pairing on P-256.
    BredrP256 => bredr::on_p256,
    /// Classic pairing on P-192.
    BredrP192 => bredr::on_p192,
    /// LE Secure Connections.
    BleSc => ble::secure_connections,
    /// The unauthenticated ML-KEM service of Liu et al.
    BlePqke => ble::pqke,
    /// pqair's LE pairing service.
    BlePair => ble::pair,
    /// EDHOC as a CoAP client.
    EdhocInitiator => edhoc::initiator,
    /// EDHOC as a CoAP server.
    EdhocResponder => edhoc::responder,
    /// A TLS client.
    TlsClient => tls::client::<false>,
    /// The same with AES-256.
    TlsClient256 => tls::client::<true>,
    /// A TLS server.
    TlsServer => tls::server::<false>,
    /// The same with AES-256.
    TlsServer256 => tls::server::<true>,
    /// An MQTT client in TLS.
    MqttClient => tls::publisher::<false>,
    /// The same with AES-256.
    MqttClient256 => tls::publisher::<true>,
    /// The least of an MQTT broker, in TLS.
    MqttBroker => tls::broker::<false>,
    /// The same with AES-256.
    MqttBroker256 => tls::broker::<true>,
    /// Classic authentication with a stored link key.
    BredrLinkKey => bredr::with_link_key::<false>,
    /// The same with a key from P-192.
    BredrLegacyLinkKey => bredr::with_link_key::<true>,
    /// An LE reconnection, which the controllers make with a stored long-term key.
    BleLongTermKey => bonded::long_term_key,
    /// A reconnection of `ble-pair` with a stored bond.
    BleBond => ble::with_bond,
    /// An EDHOC client that renews its certificate in its second use.
    EdhocRenewal => edhoc::renewal::device,
    /// The server for that, whose answers were made beforehand.
    EdhocIssuer => edhoc::renewal::issuer,
}

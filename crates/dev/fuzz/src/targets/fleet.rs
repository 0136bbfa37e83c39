//! A CA with a gateway and a device, and OSCORE contexts whose keys the targets know.

use std::ops::Range;
use std::sync::LazyLock;

use pqair_crypto::kdf::{HkdfSha256, Kdf};
use pqair_crypto::signature::SignatureId::Ed25519;
use pqair_edhoc::coap::{Code, Header, Message, Writer, option};
use pqair_edhoc::edhoc::Reference;
use pqair_edhoc::oscore::{Context, MasterSecret, OptionValue, Parameters};
use pqair_endpoint::SeededRandom;
use pqair_host::algorithms::kems;
use pqair_host::edhoc::{ConfigBuf, IdentityBuf, Peers, ServerTrust};
use pqair_pki::host::{Identity, PrivateKey, Template};
use pqair_pki::{Purpose, UnixTime};

use super::HOST;

/// The device's common name, and so its identity.
pub const DEVICE: &str = "meter";
const MASTER_SECRET: &[u8] = &[7; 16];

/// The CA, the gateway and the device.
pub static FLEET: LazyLock<[Identity; 3]> = LazyLock::new(|| {
    let (random, always) =
        (&mut SeededRandom::new(1), UnixTime::from_secs(1_700_000_000)..=UnixTime::NEVER);
    let [ca, gateway, device] = [(); 3].map(|()| PrivateKey::generate(Ed25519, random).unwrap());
    let root = Template::ca(always.clone()).with_subject("root").unwrap();
    let ca = Identity::self_signed(&root, ca, random).unwrap();
    let leaf = |purpose| Template::leaf(&[purpose], always.clone());
    let leaves = [
        (leaf(Purpose::Server).with_host(HOST), gateway),
        (leaf(Purpose::Client).with_subject(DEVICE), device),
    ];
    let [gateway, device] = leaves.map(|(template, key)| {
        Identity::new(&[ca.issue(&template.unwrap(), key.public_key(), random).unwrap()], key)
            .unwrap()
    });
    [ca, gateway, device]
});

pub fn server_trust() -> ServerTrust<'static> {
    ServerTrust { cas: FLEET[0].chain().to_vec().into(), pins: Vec::new(), name: HOST }
}

/// Both ends have suite 0, which is the quickest.
pub fn gateway_config(peers: Peers) -> ConfigBuf {
    let own = IdentityBuf::new(&FLEET[1], Reference::Value).unwrap();
    let kems = kems(&["x25519".into()]).unwrap();
    ConfigBuf::for_gateway(own, peers, &kems, &["0".parse().unwrap()]).unwrap()
}

pub static DEVICE_CONFIG: LazyLock<ConfigBuf> = LazyLock::new(|| {
    let own = IdentityBuf::new(&FLEET[2], Reference::Value).unwrap();
    let kems = kems(&["x25519".into()]).unwrap();
    ConfigBuf::for_device(own, &server_trust(), &kems, &["0".parse().unwrap()]).unwrap()
});

/// The target's end of a context, and the other end as pqair stores it.
pub fn contexts(own_id: &[u8], their_id: &[u8]) -> (Context, Vec<u8>) {
    let mut own = Context::empty();
    let secret = MasterSecret::never_used_before(MASTER_SECRET);
    own.derive(secret, &Parameters::new(own_id, their_id)).unwrap();

    let mut key = [0; 32];
    HkdfSha256.extract(&[], MASTER_SECRET, &mut key).unwrap();
    // RFC 8613, section 3.2.1.
    let expand = |id: &[u8], kind: &[u8], len: u8, room: usize| {
        let info = [
            &[0x85, 0x40 + id.len() as u8],
            id,
            &[0xf6, 10, 0x60 + kind.len() as u8],
            kind,
            &[len],
        ];
        let mut out = vec![0; room];
        HkdfSha256.expand(&key, &info, &mut out[..len.into()]).unwrap();
        out
    };
    let id = |id: &[u8]| [&[id.len() as u8], id, &[0; 7][id.len()..]].concat();
    let stored = [
        10_i32.to_le_bytes().into(),
        UnixTime::NEVER.as_secs().to_le_bytes().into(),
        id(their_id),
        id(own_id),
        expand(their_id, b"Key", 16, 32),
        expand(own_id, b"Key", 16, 32),
        expand(&[], b"IV", 13, 13),
    ];
    (own, stored.concat())
}

/// A plaintext, with room for its tag.
pub fn unsealed(plaintext: &[u8]) -> Vec<u8> {
    [plaintext, &[0; 8]].concat()
}

pub fn protected(header: &Header, code: Code, value: &OptionValue, sealed: &[u8]) -> Vec<u8> {
    let mut out = vec![0; sealed.len() + 64];
    let len = Writer::message(&mut out, header, code)
        .option(option::OSCORE, value.as_bytes())
        .finish(sealed);
    out[..len.unwrap()].to_vec()
}

/// The reverse, with the place of the ciphertext.
pub fn envelope(datagram: &[u8]) -> Option<(Header, OptionValue, Range<usize>)> {
    let Message { header, content } = Message::parse(datagram).unwrap();
    let value = OptionValue::parse(content.option(option::OSCORE)?).unwrap();
    Some((header, value, datagram.len() - content.payload().len()..datagram.len()))
}

/// What goes inside a protected message.
pub fn plaintext(code: Code, options: &[(u16, &[u8])], payload: &[u8]) -> Vec<u8> {
    let mut out = vec![0; 2048];
    let mut writer = Writer::content(&mut out, code);
    options.iter().for_each(|(number, value)| _ = writer.option(*number, value));
    let len = writer.finish(payload).unwrap();
    out[..len].to_vec()
}

//! What a user types or stores: URLs, addresses, dates, subjects, passkeys, printed secrets and bonds.

use std::hint::black_box;
use std::path::Path;

use pqair_bluetooth::Digits;
use pqair_bluetooth::ble_pair::{BOND_LEN, Bond, PrintedSecret};
use pqair_host::ble::{Controller, DeviceAddress};
use pqair_host::edhoc::SuiteChoice;
use pqair_host::keys;
use pqair_host::pki::dates;
use pqair_host::url::Url;
use pqair_pki::UnixTime;
use pqair_pki::host::Template;

use super::{accepted, path};
use crate::Part;

pub const TYPED: Part = Part { run, seeds };
pub const TOKEN_URIS: Part = Part { run: open_token, seeds: uris };

fn run(input: &[u8]) {
    if let Some(bond) = accepted(Bond::from_bytes(input)) {
        assert_eq!(bond.as_bytes(), input);
    }
    let Ok(text) = str::from_utf8(input) else { return };
    black_box(["mqtt", "coap"].map(|it| accepted(Url::parse(it, text)).map(|url| url.server())));
    accepted(text.parse::<Controller>());
    if let Some(address) = accepted(text.parse::<DeviceAddress>()) {
        assert_eq!(address.to_string().parse().ok(), Some(address));
    }
    if let Some(secret) = accepted(text.parse::<PrintedSecret>()) {
        assert!(secret.text().to_string().eq_ignore_ascii_case(text));
    }
    if let Some(digits) = accepted(text.parse::<Digits>()) {
        assert_eq!(digits.to_string(), text);
    }
    if let Some(time) = accepted(dates::parse(text)) {
        assert_eq!(dates::parse(&time.to_string()), Ok(time));
    }
    accepted(text.parse::<SuiteChoice>());
    accepted(pqair_host::algorithms::kems(&[text.into()]));
    black_box((pqair_host::text::plain(text), pqair_host::text::printable(input)));
    let template = || Template::ca(UnixTime::from_secs(0)..=UnixTime::NEVER);
    accepted(template().with_subject(text));
    accepted(template().with_host(text));
}

fn seeds() -> Vec<Vec<u8>> {
    let secret = format!("PQAIR1:{}", "a1".repeat(32));
    let texts = [
        "user:p%40ss@[::1]:1883/a/b",
        "tcp:localhost:9000",
        "ttyACM0@115200",
        "C0:50:51:41:49:52",
        "2031-05-01T12:00:00Z",
        "@1935403200",
        "O=Acme, CN=\"lock, 7\"",
        "/O=Acme/CN=gateway.example",
        "012345",
        "draft-1=-22",
        "X25519_MLKEM768",
        &secret,
    ];
    texts.map(Vec::from).into_iter().chain([vec![1; BOND_LEN]]).collect()
}

/// The URI always ends with a library that does not exist, and no message shows its PIN.
fn open_token(input: &[u8]) {
    const PIN: &str = "a PIN that the fuzzer lacks";
    let Some(text) = str::from_utf8(input).ok().filter(|it| !it.contains("module-path")) else {
        return;
    };
    let (separator, module) = (if text.contains('?') { '&' } else { '?' }, path("no-module"));
    let uri = format!("pkcs11:{text}{separator}module-path={}&pin-value={PIN}", module.display());
    let refusal = keys::read(Path::new(&uri)).err().unwrap().to_string();
    assert!(!refusal.contains(PIN) || text.contains(PIN), "{refusal}");
}

fn uris() -> Vec<Vec<u8>> {
    ["token=a%20b;object=ca;id=%01;type=private", "slot-id=1?pin-source=file:pin"]
        .map(Vec::from)
        .into()
}

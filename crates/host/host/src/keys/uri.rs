//! PKCS #11 URIs (RFC 7512).

use std::env;
use std::path::{Path, PathBuf};

use cryptoki::object::Attribute;
use cryptoki::slot::{Slot, TokenInfo};
use percent_encoding::percent_decode_str;

use super::passphrase::{self, Passphrase};

const SCHEME: &str = "pkcs11:";
/// Where other programs, such as those on libp11, look for the module.
const MODULE_VARIABLE: &str = "PKCS11_MODULE_PATH";
const OF_TOKEN: [&str; 5] = ["token", "manufacturer", "model", "serial", "slot-id"];
const OTHERS: [&str; 6] = ["object", "id", "type", "module-path", "pin-source", "pin-value"];

/// Whether what was given for a key's file names a key in a token.
pub fn is_uri(path: &Path) -> bool {
    let scheme = path.to_str().and_then(|text| text.get(..SCHEME.len()));
    scheme.is_some_and(|it| it.eq_ignore_ascii_case(SCHEME))
}

/// The attributes of a URI's path and query, decoded.
pub(super) struct Uri(Vec<(&'static str, Passphrase)>);

impl Uri {
    pub fn parse(uri: &Path) -> Result<Self, String> {
        let text = uri.to_str().filter(|_| is_uri(uri)).ok_or("it is no PKCS #11 URI")?;
        let (path, query) =
            text[SCHEME.len()..].split_once('?').unwrap_or((&text[SCHEME.len()..], ""));
        let mut uri = Self(Vec::new());
        for part in path.split(';').chain(query.split('&')).filter(|it| !it.is_empty()) {
            let (name, value) = part.split_once('=').ok_or("each attribute is NAME=VALUE")?;
            let known = [&OF_TOKEN[..], &OTHERS].concat();
            let Some(&name) = known.iter().find(|it| **it == name.trim()) else {
                return Err(format!("unknown attribute `{name}` (known: {})", known.join(", ")));
            };
            if uri.get(name).is_some() {
                return Err(format!("it has `{name}` twice"));
            }
            uri.0.push((name, Vec::from_iter(percent_decode_str(value)).into()));
        }
        match uri.get("type") {
            None | Some(b"private") => Ok(uri),
            Some(_) => {
                Err("it must name a private key: leave `type` out, or say type=private".into())
            }
        }
    }

    fn get(&self, name: &str) -> Option<&[u8]> {
        self.0.iter().find(|(it, _)| *it == name).map(|(_, value)| &value[..])
    }

    fn path(&self, name: &str) -> Option<PathBuf> {
        let text = String::from_utf8_lossy(self.get(name)?);
        let bare = ["file://", "file:"].iter().find_map(|scheme| text.strip_prefix(scheme));
        Some(bare.unwrap_or(&text).into())
    }

    pub fn module(&self) -> Result<PathBuf, String> {
        self.path("module-path").or(env::var_os(MODULE_VARIABLE).map(Into::into)).ok_or(format!(
            "name the token's library: end the URI with ?module-path=FILE, or set {MODULE_VARIABLE}"
        ))
    }

    /// The PIN that it holds or points to.
    pub fn pin(&self) -> Result<Option<Passphrase>, String> {
        match self.path("pin-source") {
            Some(file) => passphrase::in_file(&file).map(Some).map_err(|it| it.to_string()),
            None => Ok(self.get("pin-value").map(|pin| pin.to_vec().into())),
        }
    }

    pub fn matches(&self, slot: Slot, token: &TokenInfo) -> bool {
        let slot = slot.id().to_string();
        let values =
            [token.label(), token.manufacturer_id(), token.model(), token.serial_number(), &slot];
        OF_TOKEN
            .iter()
            .zip(values)
            .all(|(name, value)| self.get(name).is_none_or(|it| it == value.as_bytes()))
    }

    /// What it says of the key.
    pub fn object(&self) -> Vec<Attribute> {
        let label = self.get("object").map(|it| Attribute::Label(it.to_vec()));
        label.into_iter().chain(self.get("id").map(|it| Attribute::Id(it.to_vec()))).collect()
    }
}

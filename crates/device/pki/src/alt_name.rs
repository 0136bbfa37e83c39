//! Subject alternative names (RFC 5280, section 4.2.1.6), and matching a host to them (RFC 9525).

use core::fmt;
use core::net::IpAddr;

use crate::asn1::{Element, tag};
use crate::name::write_escaped;

pub(crate) const OTHER: u8 = tag::constructed(0);
pub(crate) const EMAIL: u8 = tag::primitive(1);
pub(crate) const DNS: u8 = tag::primitive(2);
pub(crate) const DIRECTORY: u8 = tag::constructed(4);
pub(crate) const URI: u8 = tag::primitive(6);
pub(crate) const ADDRESS: u8 = tag::primitive(7);

/// One of the names that a certificate is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum AltName<'a> {
    /// A host name, whose first label may be `*`.
    Dns(&'a str),
    /// An IP address.
    Address(IpAddr),
    /// A mailbox.
    Email(&'a str),
    /// A URI.
    Uri(&'a str),
}

impl<'a> AltName<'a> {
    /// Nothing for a `GeneralName` of another kind.
    pub(crate) fn decode(Element { tag, value, .. }: Element<'a>) -> Option<Self> {
        let ascii = || str::from_utf8(value).ok().filter(|text| text.is_ascii());
        match tag {
            DNS => ascii().map(Self::Dns),
            EMAIL => ascii().map(Self::Email),
            URI => ascii().map(Self::Uri),
            ADDRESS => <[u8; 4]>::try_from(value)
                .map(IpAddr::from)
                .or_else(|_| <[u8; 16]>::try_from(value).map(IpAddr::from))
                .ok()
                .map(Self::Address),
            _ => None,
        }
    }
}

impl fmt::Display for AltName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Address(address) => address.fmt(f),
            Self::Dns(text) | Self::Email(text) | Self::Uri(text) => write_escaped(f, text.chars()),
        }
    }
}

/// The host that the caller meant to reach.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Host<'a> {
    /// A host name in ASCII, of any case, with or without its last dot.
    Name(&'a str),
    /// An IP address.
    Address(IpAddr),
}

impl<'a> Host<'a> {
    /// An address if `text` is one, with or without a URL's brackets, and otherwise a name.
    /// Firmware should name a variant instead, since this links the panics of `core`'s parser.
    pub fn parse(text: &'a str) -> Self {
        let bare = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
        bare.parse().map_or(Self::Name(text), Self::Address)
    }

    pub(crate) fn is(self, presented: AltName<'_>) -> bool {
        match (self, presented) {
            (Self::Address(ours), AltName::Address(theirs)) => ours == theirs,
            (Self::Name(ours), AltName::Dns(theirs)) => covers(theirs.as_bytes(), ours.as_bytes()),
            _ => false,
        }
    }
}

/// A wildcard stands for the whole first label, and for no more (RFC 9525, section 6.3).
fn covers(pattern: &[u8], name: &[u8]) -> bool {
    let name = name.strip_suffix(b".").unwrap_or(name);
    if name.is_empty() || name.contains(&b'*') {
        return false;
    }
    let Some(domain) = pattern.strip_prefix(b"*.") else {
        return pattern.eq_ignore_ascii_case(name);
    };
    let mut parts = name.splitn(2, |&byte| byte == b'.');
    let (Some([_, ..]), Some(parent)) = (parts.next(), parts.next()) else { return false };
    // Nobody owns all of `*.com`.
    domain.contains(&b'.') && domain.eq_ignore_ascii_case(parent)
}

#[cfg(test)]
mod tests {
    use super::covers;

    #[test]
    fn names_match_by_the_rules_for_wildcards() {
        for (pattern, name, expected) in [
            ("gw.example.com", "GW.Example.com.", true),
            ("gw.example.com", "gw.example.com.evil.org", false),
            ("gw.example.com\0.evil.org", "gw.example.com", false),
            ("*.example.com", "gw.example.com", true),
            ("*.example.com", "example.com", false),
            ("*.example.com", ".example.com", false),
            ("*.example.com", "a.gw.example.com", false),
            ("*.example.com", "*.example.com", false),
            ("g*.example.com", "gw.example.com", false),
            ("*.com", "example.com", false),
            ("*", "localhost", false),
            ("", "", false),
        ] {
            assert_eq!(covers(pattern.as_bytes(), name.as_bytes()), expected, "{pattern} {name}");
        }
    }
}

//! Name constraints (RFC 5280, sections 4.2.1.10 and 6.1.3).

use core::net::IpAddr;

use crate::alt_name::{ADDRESS, DIRECTORY, DNS, EMAIL, OTHER, URI};
use crate::asn1::{Malformed, Reader, tag};
use crate::extensions::NAME_CONSTRAINTS;
use crate::name::{COMMON_NAME, EMAIL_ADDRESS};
use crate::{Certificate, Error, Host, Name, Policy, Rejection};

/// The contents of the two lists of subtrees.
#[derive(Clone, Copy)]
pub(crate) struct Constraints<'a> {
    pub permitted: &'a [u8],
    pub excluded: &'a [u8],
}

/// Checks `below`, from the lowest certificate up, against the constraints of `ca`.
pub(crate) fn check<'a>(
    policy: &Policy<'a>,
    below: &[&'a Certificate<'a>],
    ca: &'a Certificate<'a>,
) -> Result<(), Rejection<'a>> {
    let constraints = Constraints::of(ca).map_err(|it| Rejection::new(ca, it.into()))?;
    let (Some(constraints), [lowest, cas @ ..]) = (constraints, below) else { return Ok(()) };
    // A wildcard may cover a host that is excluded.
    let host = policy.host.filter(|_| lowest.is_ca() || policy.is_for_host(lowest));
    let mut cas = cas.iter().filter(|it| it.subject() != it.issuer());
    let refused =
        match constraints.allow(lowest) && host.is_none_or(|it| constraints.allow_host(it)) {
            true => cas.find(|it| !constraints.allow(it)),
            false => Some(lowest),
        };
    refused.map_or(Ok(()), |it| Err(Rejection::new(it, Error::NameNotAllowed)))
}

impl<'a> Constraints<'a> {
    /// Those of a certificate, if it has any.
    pub fn of(ca: &Certificate<'a>) -> Result<Option<Self>, Malformed> {
        let mut found = None;
        ca.each_extension(|oid, _, value| match oid {
            NAME_CONSTRAINTS => {
                found.replace(Self::parse(value)?).map_or(Ok(()), |_| Err(Malformed))
            }
            _ => Ok(()),
        })?;
        Ok(found)
    }

    fn parse(der: &'a [u8]) -> Result<Self, Malformed> {
        let mut fields = Reader::inside(der, tag::SEQUENCE)?;
        let mut list = |number| {
            let list = fields.optional(tag::constructed(number))?.unwrap_or_default();
            let mut subtrees = Reader(list);
            while !subtrees.is_empty() {
                subtrees.enter(tag::SEQUENCE)?.any()?;
            }
            Ok(list)
        };
        let (permitted, excluded) = (list(0)?, list(1)?);
        fields.finish().map(|()| Self { permitted, excluded })
    }

    /// Whether they allow every name of a certificate.
    pub fn allow(self, certificate: &Certificate<'_>) -> bool {
        let mut alt_names = Reader(certificate.extensions.alt_names.unwrap_or_default()).elements();
        let has_host = alt_names.clone().any(|name| name.tag == DNS);
        let subject = certificate.subject();
        let mut in_subject =
            subject.attributes().filter_map(|(oid, value)| match (oid, value?.value) {
                (EMAIL_ADDRESS, mailbox) => Some((EMAIL, mailbox)),
                // Others take such a common name for the host, and a gateway for the device's identity.
                (COMMON_NAME, name) if !has_host && !certificate.is_ca() && is_host_name(name) => {
                    Some((DNS, name))
                }
                _ => None,
            });
        (subject.der() == [tag::SEQUENCE, 0] || self.allow_name(DIRECTORY, subject.der()))
            && in_subject.all(|(kind, name)| self.allow_name(kind, name))
            && alt_names.all(|name| self.allow_name(name.tag, name.value))
    }

    fn allow_host(self, host: Host<'_>) -> bool {
        match host {
            Host::Name(name) => self.allow_name(DNS, without_last_dot(name.as_bytes())),
            Host::Address(IpAddr::V4(address)) => self.allow_name(ADDRESS, &address.octets()),
            Host::Address(IpAddr::V6(address)) => self.allow_name(ADDRESS, &address.octets()),
        }
    }

    /// A name that cannot be judged is neither within what is permitted nor outside what is excluded.
    fn allow_name(self, kind: u8, name: &[u8]) -> bool {
        let verdicts = |list| {
            Reader(list).elements().filter_map(move |subtree| {
                let mut fields = Reader(subtree.value);
                let base = fields.any().ok().filter(|base| base.tag == kind)?.value;
                let type_id = |other| Reader(other).value(tag::OID).ok();
                // Anything after the base is a minimum or a maximum, which RFC 5280 forbids.
                (kind != OTHER || type_id(base) == type_id(name))
                    .then(|| is_within(kind, name, base).filter(|_| fields.is_empty()))
            })
        };
        let permitted = verdicts(self.permitted).map(|it| it == Some(true)).reduce(|a, b| a || b);
        permitted != Some(false) && verdicts(self.excluded).all(|it| it == Some(false))
    }
}

fn is_within(kind: u8, name: &[u8], base: &[u8]) -> Option<bool> {
    Some(match kind {
        DNS => {
            let domain = base.strip_prefix(b".").unwrap_or(base);
            let name = without_last_dot(name);
            base.is_empty() || is_below(name, domain) || name.eq_ignore_ascii_case(base)
        }
        EMAIL => match (split_last(name, b'@')?, split_last(base, b'@')) {
            ((user, host), Some((only, base))) => {
                (only.is_empty() || user == only) && host.eq_ignore_ascii_case(base)
            }
            ((_, host), None) => is_on(host, base),
        },
        URI => is_on(host_of(name)?, base),
        ADDRESS => {
            let (network, mask) = base.split_at_checked(base.len() / 2)?;
            let mut octets = name.iter().zip(network).zip(mask);
            2 * name.len() == base.len() && octets.all(|((a, b), mask)| (a ^ b) & mask == 0)
        }
        DIRECTORY => {
            let read = |der| Name::read(&mut Reader(der)).ok();
            read(name)?.starts_with(read(base)?)
        }
        _ => return None,
    })
}

/// For mailboxes and URIs, a base with a dot first means the hosts below it, and any other one host.
fn is_on(host: &[u8], base: &[u8]) -> bool {
    base.strip_prefix(b".").map_or(host.eq_ignore_ascii_case(base), |it| is_below(host, it))
}

fn is_below(name: &[u8], domain: &[u8]) -> bool {
    let parts = name.len().checked_sub(domain.len()).and_then(|at| name.split_at_checked(at));
    matches!(parts, Some(([.., b'.'], end)) if end.eq_ignore_ascii_case(domain))
}

fn without_last_dot(name: &[u8]) -> &[u8] {
    name.strip_suffix(b".").unwrap_or(name)
}

fn split_last(text: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let at = text.iter().rposition(|&byte| byte == separator)?;
    Some((text.get(..at)?, text.get(at + 1..)?))
}

/// RFC 3986, section 3.2.
fn host_of(uri: &[u8]) -> Option<&[u8]> {
    let colon = uri.iter().position(|&byte| byte == b':')?;
    let rest = uri.get(colon..)?.strip_prefix(b"://")?;
    let authority = rest.get(..rest.iter().take_while(|byte| !b"/?#".contains(byte)).count())?;
    let host = split_last(authority, b'@').map_or(authority, |(_, host)| host);
    let host = split_last(host, b':').map_or(host, |(host, _)| host);
    Some(without_last_dot(host)).filter(|host| !host.is_empty())
}

fn is_host_name(name: &[u8]) -> bool {
    name.contains(&b'.') && name.iter().all(|it| it.is_ascii_alphanumeric() || b"-_.".contains(it))
}

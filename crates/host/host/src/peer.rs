//! Who a peer has proved to be, whatever the protocol.

use std::fmt;
use std::sync::Arc;

use pqair_crypto::signature::SignatureId;
use pqair_edhoc::edhoc::Credential;
use pqair_pki::{AltName, Certificate, UnixTime};

use crate::digest;
use crate::text::escape;

/// The credential that a peer has proved. It prints as its [`name`](Self::name).
#[derive(Clone, PartialEq, Eq)]
pub struct Peer {
    name: String,
    identity: String,
    fingerprint: [u8; 32],
    signature: Option<SignatureId>,
    not_after: UnixTime,
    is_from_factory: bool,
    /// Kept only where a renewal may need it.
    certificate: Option<Arc<[u8]>>,
}

impl Peer {
    /// The holder of a certificate or of any other credential, which may have a key identifier.
    #[doc(hidden)]
    pub fn new(credential: &[u8], kid: Option<&[u8]>, signature: Option<SignatureId>) -> Self {
        let fingerprint = digest(credential);
        let certificate = Certificate::parse(credential).map(|it| (it.subject().to_string(), it));
        let not_after = certificate.as_ref().map_or(UnixTime::NEVER, |(_, it)| it.not_after());
        let der = certificate.is_ok().then(|| credential.into());
        let (identity, name) = match (certificate, kid) {
            (Ok((subject, certificate)), _) if !subject.is_empty() => {
                let distinction = distinction(&subject, &certificate);
                (identity_of(&subject) + &distinction, subject + &distinction)
            }
            (_, Some(kid)) => (hex("kid=", kid), hex("kid ", kid)),
            _ => (hex("sha256=", &fingerprint), hex("x5t ", &fingerprint[..8])),
        };
        let is_from_factory = false;
        Self {
            name,
            identity,
            fingerprint,
            signature,
            not_after,
            is_from_factory,
            certificate: der,
        }
    }

    /// The holder of an EDHOC credential.
    pub fn of(credential: &Credential<'_>) -> Self {
        Self::new(credential.bytes(), credential.kid(), credential.signature_algorithm())
    }

    pub(crate) fn in_domain(self, domain: &str) -> Self {
        let [name, identity] = [&self.name, &self.identity].map(|own| format!("{domain}@{own}"));
        Self { name, identity, ..self }
    }

    /// As a gateway knows it, which may issue its next certificate.
    pub(crate) fn with_standing(self, is_from_factory: bool, is_renewable: bool) -> Self {
        Self { is_from_factory, certificate: self.certificate.filter(|_| is_renewable), ..self }
    }

    /// A certificate's subject, with control characters escaped, or else `kid` or `x5t` and hex.
    /// What the [identity](Self::identity) adds to a subject follows it here too.
    /// In a [trust domain](crate::Domains) that has a name, that and `@` come first.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its name as one level of a topic, which no other name shares.
    ///
    /// A subject that is only a common name gives that name, any other subject the like of
    /// `O=Acme,CN=lock%207`, and a credential with no subject `kid=` or `sha256=` and hex. A
    /// subject with no common name is followed by the alternative names, or else by its key's hash.
    pub fn identity(&self) -> &str {
        &self.identity
    }

    /// The SHA-256 of the certificate or claims set.
    pub fn fingerprint(&self) -> &[u8; 32] {
        &self.fingerprint
    }

    /// The algorithm that its key can sign with, if any.
    pub fn signature_algorithm(&self) -> Option<SignatureId> {
        self.signature
    }

    /// Whether a factory's CA has vouched for it, so that it may only enrol.
    pub fn is_from_factory(&self) -> bool {
        self.is_from_factory
    }

    /// Whether its certificate has expired.
    pub fn has_expired(&self) -> bool {
        self.not_after < UnixTime::now()
    }

    /// Its certificate. A gateway keeps that only of a device that it issues to.
    pub fn certificate(&self) -> Option<Certificate<'_>> {
        Certificate::parse(self.certificate.as_ref()?).ok()
    }
}

impl fmt::Debug for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Peer").field("identity", &self.identity).finish_non_exhaustive()
    }
}

impl fmt::Display for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

fn hex(label: &str, bytes: &[u8]) -> String {
    format!("{label}{}", hex::encode(bytes))
}

/// The [identity](Peer::identity) of a printed subject that has a common name. Only the `=` and `,`
/// that give it its structure stay bare, so no value can imitate it.
pub fn identity_of(subject: &str) -> String {
    match &attributes(subject)[..] {
        [("CN", value)] if !value.is_empty() => escape(value.as_bytes()),
        all => {
            let pair =
                |(label, value): &(_, String)| format!("{label}={}", escape(value.as_bytes()));
            all.iter().map(pair).collect::<Vec<_>>().join(",")
        }
    }
}

/// What tells a certificate from others of its subject, if that names no one device. No subject
/// has these labels.
fn distinction(subject: &str, certificate: &Certificate<'_>) -> String {
    let attributes = attributes(subject);
    let has =
        |wanted| attributes.iter().any(|(label, value)| *label == wanted && !value.is_empty());
    if has("CN") {
        return String::new();
    }
    let mut names: Vec<_> = certificate.alt_names().filter_map(labelled).collect();
    names.sort();
    if (names.is_empty() || certificate.has_other_alt_names()) && !has("serialNumber") {
        names.push(hex(",key=", &digest(certificate.public_key().der())[..16]));
    }
    names.concat()
}

fn labelled(name: AltName<'_>) -> Option<String> {
    let (label, value) = match name {
        AltName::Dns(host) => ("dns", host.to_owned()),
        AltName::Address(address) => ("ip", address.to_string()),
        AltName::Email(mailbox) => ("email", mailbox.to_owned()),
        AltName::Uri(uri) => ("uri", uri.to_owned()),
        _ => return None,
    };
    Some(format!(",{label}={}", escape(value.as_bytes())))
}

/// The labels and values of a printed subject. A value keeps its escapes, but for those of `,`
/// and `"`; since a backslash of its own stays doubled, two values never become one.
fn attributes(mut subject: &str) -> Vec<(&str, String)> {
    let mut all = Vec::new();
    while let Some((label, rest)) = subject.split_once('=') {
        let (mut value, mut characters) = (String::new(), rest.chars());
        while let Some(character) = characters.next().filter(|it| *it != ',') {
            let escaped = (character == '\\').then(|| characters.next()).flatten();
            value.extend(Some(character).filter(|_| !matches!(escaped, Some(',' | '"'))));
            value.extend(escaped);
        }
        all.push((label.trim_start(), value));
        subject = characters.as_str();
    }
    all
}

#[cfg(test)]
mod tests {
    use super::identity_of;

    #[test]
    fn a_subject_becomes_one_level_that_no_other_shares() {
        for (subject, identity) in [
            ("CN=lock-7.example", "lock-7.example"),
            ("CN=a/b", "a%2Fb"),
            ("CN=a%2Fb", "a%252Fb"),
            ("CN=+", "%2B"),
            ("CN=#", "%23"),
            ("CN=$SYS", "%24SYS"),
            ("CN=a:b", "a%3Ab"),
            ("CN=tür", "t%C3%BCr"),
            ("CN=", "CN="),
            ("CN=kid=0a", "kid%3D0a"),
            ("O=Acme, CN=lock 7", "O=Acme,CN=lock%207"),
            ("CN=O=Acme\\, CN=lock 7", "O%3DAcme%2C%20CN%3Dlock%207"),
            ("O=Acme\\, CN=lock 7", "O=Acme%2C%20CN%3Dlock%207"),
            ("O=Acme\\\\, CN=x", "O=Acme%5C%5C,CN=x"),
            ("CN=a\\n", "a%5Cn"),
            ("CN=a\\\\n", "a%5C%5Cn"),
        ] {
            assert_eq!(identity_of(subject), identity);
        }
    }
}

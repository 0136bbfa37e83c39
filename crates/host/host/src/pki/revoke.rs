//! Keeping a CA's revocation list.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use pqair_pki::UnixTime;
use pqair_pki::host::{Bundle, CrlBuf, HostError, Reason, Revocation, SystemRandom};

use super::{Issued, Issuer, Record, dates};
use crate::error::{Error, Result};
use crate::files::{self, NewFile, in_file};
use crate::peer::{Peer, identity_of};

/// The certificates that a user means by `typed`: those in a file, or else the one among `known`
/// with that serial number, or else all with that common name. A serial number that is not among
/// them may be a slip, so it needs `force` unless nothing is known.
pub fn find_targets(
    typed: &Path,
    record: &Record<'_>,
    known: &[Issued],
    force: bool,
) -> Result<Vec<Issued>> {
    if typed == "-" || (typed.exists() && !typed.is_dir()) {
        return in_certificate_file(typed, record);
    }
    let text = typed.to_string_lossy();
    let serial = serial_number(&text);
    let by_serial = known.iter().filter(|it| Some(&it.serial) == serial.as_ref());
    let by_name = known.iter().filter(|it| it.common_name.as_deref() == Some(text.trim()));
    match (Vec::from_iter(by_serial.cloned()), Vec::from_iter(by_name.cloned()), serial) {
        (one, named, _) if !one.is_empty() && !named.is_empty() && one != named => {
            Err(Error::refused(format!(
                "{text} is one certificate's serial number and another's name; give the file"
            )))
        }
        (found, ..) | (_, found, _) if !found.is_empty() => {
            Ok(found.into_iter().map(with_holder).collect())
        }
        (.., Some(serial)) if force || known.iter().all(|it| it.subject.is_empty()) => {
            Ok(vec![Issued { serial, ..Issued::default() }])
        }
        (.., serial) => Err(Error::refused(format!(
            "{text} is no file, and no serial number or common name in {} or in the store of --state{}",
            record.path().display(),
            serial.map_or("", |_| "; if another CA issued it, give that as --ca, and otherwise --force revokes it as a serial number")
        ))),
    }
}

/// Without a common name, an identity has parts that only the certificate itself can give.
fn with_holder(issued: Issued) -> Issued {
    let is_named = issued.common_name.as_ref().is_some_and(|name| !name.is_empty());
    Issued { holder: is_named.then(|| identity_of(&issued.subject)), ..issued }
}

fn in_certificate_file(path: &Path, record: &Record<'_>) -> Result<Vec<Issued>> {
    let (bundle, ca) = (files::read(path)?, record.ca());
    let leaves = bundle.leaves().map_err(in_file(path))?;
    let targets = leaves.iter().map(|leaf| match leaf.subject() {
        subject if leaf.der() == ca.der() => {
            Err(format!("{subject:?} is the CA itself; take it out of --ca"))
        }
        subject if !record.has_issued(leaf) => {
            let issuer = leaf.issuer();
            Err(format!("{subject:?} was issued by {issuer:?}, and not with the key of this CA"))
        }
        _ if leaf.is_ca() => Ok(Issued::of(leaf)),
        _ => {
            let holder = Some(Peer::new(leaf.der(), None, None).identity().to_owned());
            Ok(Issued { holder, ..Issued::of(leaf) })
        }
    });
    targets.collect::<Result<_, _>>().map_err(in_file(path))
}

/// Hex as `pki show` or OpenSSL print it, in the form that [`Issued`] has.
fn serial_number(text: &str) -> Option<String> {
    let text = text.trim().to_ascii_lowercase();
    let digits =
        text.trim_start_matches("serial=").trim_start_matches("0x").replace([':', ' '], "");
    if digits.is_empty() || !digits.bytes().all(|it| it.is_ascii_hexdigit()) {
        return None;
    }
    let digits = digits.trim_start_matches('0');
    // DER's integers are whole bytes, and begin with a clear bit unless they are negative.
    let padding = match digits.as_bytes() {
        odd if odd.len() % 2 == 1 => "0",
        [b'1'..=b'7', ..] => "",
        _ => "00",
    };
    Some([padding, digits].concat()).filter(|it| it.len() <= 2 * 21)
}

/// Revokes `targets` in the list at `path`, which is made if need be and is due again in `days`.
/// The list also gets every revocation in the record. Gives the targets as they now stand.
pub fn revoke(
    issuer: &Issuer,
    record: &Record<'_>,
    path: &Path,
    targets: Vec<Issued>,
    reason: Reason,
    days: u32,
) -> Result<Vec<Issued>> {
    // The lock also keeps two of these from losing each other's entries.
    let lines = record.lock()?;
    let path = &path.canonicalize().unwrap_or(path.to_owned());
    let (mut lists, is_der) = if path.exists() { read_lists(path)? } else { (Vec::new(), false) };
    let (own, others): (Vec<_>, Vec<_>) = lists.drain(..).partition(|it| it.is_from(record.ca()));
    let old = match (&own[..], &others[..]) {
        ([], [other, ..]) => {
            let why = format!(
                "it is a list of {:?} that this CA's key did not sign",
                other.view().issuer()
            );
            return Err(Error::in_file(path, why + "; give each CA a file of its own"));
        }
        ([_, _, ..], _) => {
            return Err(Error::in_file(path, "it has several lists of this CA; keep one"));
        }
        _ => own.first(),
    };
    let by_serial = |it: Revocation| (hex::encode(&it.serial_number), it);
    let listed: HashMap<_, _> =
        old.into_iter().flat_map(CrlBuf::revocations).map(by_serial).collect();
    let recorded = record.read_from(lines.reader()?)?;
    let mut changes: BTreeMap<_, _> =
        recorded.iter().filter_map(Issued::revocation).map(by_serial).collect();
    changes.retain(|serial, it| {
        listed.get(serial).is_none_or(|old| is_lighter(old.reason, it.reason))
    });

    let (now, mut revoked) = (UnixTime::now(), Vec::new());
    for target in targets {
        let before = changes.get(&target.serial).or(listed.get(&target.serial));
        let change = change_of(&target, before, reason, now)?;
        revoked.push(target.after(&change));
        if before != Some(&change) {
            changes.insert(hex::encode(&change.serial_number), change);
        }
    }
    let (changes, period) =
        (Vec::from_iter(changes.into_values()), dates::validity(Some(now), days));
    let list = issuer.identity().extend_crl(old, &changes, period, &mut SystemRandom);
    let list = list.map_err(in_file(path))?;
    let contents = match is_der && others.is_empty() {
        true => list.view().der().to_vec(),
        false => others.iter().chain([&list]).map(CrlBuf::to_pem).collect::<String>().into(),
    };
    files::write(&[NewFile::public(path.to_owned(), contents)], true)?;
    lines.append(&revoked.iter().map(|it| record.line(it.clone())).collect::<String>())?;
    Ok(revoked)
}

/// A hold can be lifted, and a superseded certificate does not shut its device out.
fn is_lighter(reason: Reason, than: Reason) -> bool {
    let weight = |reason| match reason {
        Reason::CertificateHold => 0,
        Reason::Superseded => 1,
        Reason::KeyCompromise | Reason::CaCompromise => 3,
        _ => 2,
    };
    weight(reason) < weight(than)
}

/// A certificate that is revoked again keeps its date, and its reason never gets lighter.
fn change_of(
    target: &Issued,
    before: Option<&Revocation>,
    reason: Reason,
    now: UnixTime,
) -> Result<Revocation> {
    let serial = &target.serial;
    match (before, reason) {
        (Some(held), Reason::RemoveFromCrl) if held.reason == Reason::CertificateHold => {
            Ok(Revocation { reason, ..held.clone() })
        }
        (_, Reason::RemoveFromCrl) => {
            Err(Error::refused(format!("{serial} is not on hold, and only a hold can be lifted")))
        }
        (Some(before), _) if is_lighter(reason, before.reason) => Ok(before.clone()),
        (Some(before), Reason::Unspecified) if !is_lighter(before.reason, reason) => {
            Ok(before.clone())
        }
        (Some(before), _) => Ok(Revocation { reason, ..before.clone() }),
        (None, _) => {
            let serial_number = hex::decode(serial).map_err(Error::refused)?;
            Ok(Revocation { serial_number, time: now, reason })
        }
    }
}

/// The lists in a file that holds nothing else, and whether it is DER.
fn read_lists(path: &Path) -> Result<(Vec<CrlBuf>, bool)> {
    if path.metadata().is_ok_and(|it| it.len() == 0) {
        return Ok((Vec::new(), false));
    }
    let bytes = files::read_bytes(path)?;
    let bundle = Bundle::parse(&bytes).map_err(in_file(path))?;
    let lists = bundle.crls().map_err(in_file(path))?;
    if bundle.certificates().is_ok() || !matches!(bundle.any_key(), Err(HostError::Missing { .. }))
    {
        return Err(Error::in_file(
            path,
            "it holds more than revocation lists, which would be lost",
        ));
    }
    let is_der = bytes.starts_with(lists[0].view().der());
    Ok((lists, is_der))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_serial_number_is_read_as_any_tool_prints_it() {
        for (typed, der) in [
            ("4A:0B", Some("4a0b")),
            ("serial=8F01", Some("008f01")),
            ("0x1", Some("01")),
            ("00f01", Some("0f01")),
            ("0", Some("00")),
            ("lock-7", None),
            ("", None),
        ] {
            assert_eq!(super::serial_number(typed).as_deref(), der, "{typed}");
        }
    }
}

//! A signature in the form that X.509 gives it, and TLS too (RFC 8446, section 4.4.3).

use pqair_crypto::signature::{SignatureId, Signer};
use pqair_crypto::{Error, Random};

/// The most that DER adds to ECDSA's two numbers.
const DER_OVERHEAD: usize = 8;

/// Bytes that [`sign`] needs.
pub fn max_len(signer: &dyn Signer) -> usize {
    signer.info().signature_len + DER_OVERHEAD
}

/// Signs into the front of `out`, and returns the length. `pads` says whether the key is a Falcon
/// key whose signatures keep their padding.
pub fn sign(
    (signer, secret_key, pads): (&dyn Signer, &[u8], bool),
    random: &mut dyn Random,
    message: &[u8],
    out: &mut [u8],
    scratch: &mut [u32],
) -> Result<usize, Error> {
    let signature = out.get_mut(..signer.info().signature_len).ok_or(Error::BufferLength)?;
    signer.sign(random, secret_key, &[], &mut [message], signature, scratch)?;
    match signer.info().id {
        SignatureId::EcdsaP256 => {
            let r_and_s = *signature.first_chunk().ok_or(Error::BufferLength)?;
            Ok(wrap_ecdsa(&r_and_s, out))
        }
        SignatureId::Falcon512 | SignatureId::Falcon1024 if !pads => {
            Ok(signature.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1))
        }
        _ => Ok(signature.len()),
    }
}

/// The r and s of a signature on P-256 that is in DER, as a verifier takes them.
pub fn bare(der: &[u8]) -> Option<[u8; 64]> {
    let mut r_and_s = [0; 64];
    crate::public_key::unwrap_ecdsa::<32>(der, &mut r_and_s).ok().map(|()| r_and_s)
}

/// Puts r and s into an `ECDSA-Sig-Value` (RFC 3279, section 2.2.3). Every length fits one byte.
fn wrap_ecdsa(r_and_s: &[u8; 64], out: &mut [u8]) -> usize {
    const SEQUENCE: u8 = 0x30;
    const INTEGER: u8 = 2;
    let [tag, total, numbers @ ..] = out else { return 0 };
    let (mut places, mut len) = (numbers.iter_mut(), 0);
    for digits in r_and_s.as_chunks::<32>().0 {
        let mut digits = digits.as_slice();
        while let [0, rest @ ..] = digits {
            digits = rest;
        }
        let sign: &[u8] = if matches!(digits, [0..0x80, ..]) { &[] } else { &[0] };
        for part in [&[INTEGER, (sign.len() + digits.len()) as u8], sign, digits] {
            part.iter().zip(&mut places).for_each(|(byte, place)| *place = *byte);
            len += part.len();
        }
    }
    (*tag, *total) = (SEQUENCE, len as u8);
    2 + len
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ecdsa_numbers_take_their_shortest_positive_form() {
        let (mut r_and_s, mut out) = ([0; 64], [0; 72]);
        (r_and_s[31], r_and_s[62]) = (0x7f, 0x80);
        let len = wrap_ecdsa(&r_and_s, &mut out);
        assert_eq!(out[..len], [0x30, 8, 2, 1, 0x7f, 2, 3, 0, 0x80, 0]);
    }
}

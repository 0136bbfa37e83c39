//! PEM (RFC 7468), written strictly and read as people's files have it.

use base64ct::{Base64, Base64Unpadded, Encoding};
use zeroize::Zeroizing;

use super::HostError;
use super::encode::Der;

const BEGIN: &str = "-----BEGIN ";
const END: &str = "-----END ";
const DASHES: &str = "-----";
const LINE_LEN: usize = 64;

const ENCRYPTED_KEY: HostError = HostError::Packed {
    form: "an encrypted key in OpenSSL's old form",
    command: "openssl pkcs8 -topk8 -in FILE",
};

pub(super) fn encode(label: &str, der: &[u8]) -> Zeroizing<String> {
    let base64 = Zeroizing::new(Base64::encode_string(der));
    // Room for all of it, so that growing leaves no copy of a key behind.
    let mut text = Zeroizing::new(String::with_capacity(2 * (base64.len() + LINE_LEN)));
    text.extend([BEGIN, label, DASHES, "\n"]);
    for start in (0..base64.len()).step_by(LINE_LEN) {
        text.extend([&base64[start..base64.len().min(start + LINE_LEN)], "\n"]);
    }
    text.extend([END, label, DASHES, "\n"]);
    text
}

/// One PEM block.
pub(super) struct Block {
    pub label: String,
    pub line: usize,
    pub der: Der,
}

/// Every block of `text`. What lies between blocks is ignored.
pub(super) fn blocks(text: &str) -> Result<Vec<Block>, HostError> {
    let (mut blocks, mut line) = (Vec::new(), 1);
    let mut sections = text.split(BEGIN);
    line += sections.next().map_or(0, |before| before.matches('\n').count());
    for section in sections {
        let is_label = |c: char| c.is_ascii_alphanumeric() || c == ' ' || c == '#';
        let (label, rest) = section.split_at(section.find(|c| !is_label(c)).unwrap_or(0));
        let bad = |problem| HostError::BadPem { label: label.into(), line, problem };
        if let Some(rest) = rest.strip_prefix(DASHES) {
            let body = rest.split_once(END).filter(|(_, end)| end.starts_with(label));
            let (body, _) = body.ok_or_else(|| bad("has no END line; is the file cut short?"))?;
            if body.contains("Proc-Type:") && body.contains("ENCRYPTED") {
                return Err(ENCRYPTED_KEY);
            }
            let der = base64(body).ok_or_else(|| bad("is not valid base64"))?;
            blocks.push(Block { label: label.into(), line, der });
        }
        line += section.matches('\n').count();
    }
    Ok(blocks)
}

/// Decodes base64 with any white space, or with the `\n` escapes of JSON and environment files.
pub(super) fn base64(text: &str) -> Option<Der> {
    let mut digits = Zeroizing::new(String::with_capacity(text.len()));
    let unescaped = text.split("\\n").flat_map(|line| line.split("\\r")).flat_map(str::chars);
    digits.extend(unescaped.filter(|&c| !c.is_whitespace() && c != '\u{feff}'));
    Base64Unpadded::decode_vec(digits.trim_end_matches('=')).ok().map(Zeroizing::new)
}

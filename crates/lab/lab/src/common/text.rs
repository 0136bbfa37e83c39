//! The text of the user's files: UTF-8, or UTF-16 if a byte-order mark says so.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::InputError;

/// A file that is short enough to read at once.
pub(crate) fn read(path: &Path) -> Result<String, InputError> {
    /// Far more than any scenario, and little enough to refuse a wrong file at once.
    const MOST_BYTES: u64 = 4 << 20;

    let name = path.display();
    let bytes = head(path, MOST_BYTES + 1).map_err(|error| cannot_read(path, &error))?;
    if bytes.len() as u64 > MOST_BYTES {
        return Err(InputError::new(format!("{name} is over 4 MiB, too large for a scenario")));
    }
    decode(&bytes, path)
}

/// The first bytes of a file.
pub(crate) fn head(path: &Path, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Refuses bytes that are no text, at the first line that has any. That includes NUL, of which
/// UTF-16 without its mark is full.
pub fn decode(bytes: &[u8], path: &Path) -> Result<String, InputError> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let is_bad = |c| c == '\0' || is_malformed && c == char::REPLACEMENT_CHARACTER;
    let Some(at) = text.find(is_bad) else { return Ok(text.into_owned()) };
    let (name, line) = (path.display(), 1 + text[..at].matches('\n').count());
    Err(InputError::new(format!("{name}:{line}: this is not UTF-8 text; save it as UTF-8")))
}

/// A file of any length as UTF-8. A byte-order mark is heeded, and left out.
pub fn open(path: &Path) -> Result<impl Read + use<>, InputError> {
    let file = File::open(path).map_err(|error| cannot_read(path, &error))?;
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file))
}

/// The refusal of a file that the system does not give.
pub fn cannot_read(path: &Path, error: &io::Error) -> InputError {
    InputError::new(format!("cannot read {}: {error}", path.display()))
}

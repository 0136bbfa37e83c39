//! Passphrases and PINs, from a file or the terminal. A process has one terminal, so it has one
//! of these too.

use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use encoding_rs_io::DecodeReaderBytes;
use zeroize::Zeroizing;

use crate::error::{Error, Result, without_pin};
use crate::files;
use crate::text::plain;

pub(super) type Passphrase = Zeroizing<Vec<u8>>;

const TRIES: usize = 3;

struct State {
    file: Option<PathBuf>,
    may_prompt: bool,
    /// Those that have opened a key.
    known: Vec<Passphrase>,
    /// What each file held when it was last read, since a pipe can be read only once.
    files: Vec<(PathBuf, Zeroizing<Vec<u8>>)>,
}

fn state() -> MutexGuard<'static, State> {
    static STATE: Mutex<State> =
        Mutex::new(State { file: None, may_prompt: true, known: Vec::new(), files: Vec::new() });
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// From now on, the first line of this file opens keys and tokens, and the terminal is not asked.
pub fn use_passphrase_file(path: &Path) {
    state().file = Some(path.to_owned());
}

/// From now on, a key that no known passphrase opens is an error. A server calls this once it runs.
pub fn stop_prompting() {
    state().may_prompt = false;
}

fn contents(path: &Path) -> Result<Zeroizing<Vec<u8>>> {
    let mut state = state();
    let earlier = state.files.iter().position(|(it, _)| it == path);
    if let Some(at) = earlier.filter(|_| !path.is_file()) {
        return Ok(state.files[at].1.clone());
    }
    let bytes = files::read_bytes(path)?;
    earlier.map(|at| state.files.swap_remove(at));
    state.files.push((path.to_owned(), bytes.clone()));
    Ok(bytes)
}

/// The first line of a file, without a byte-order mark or a line end.
pub(super) fn in_file(path: &Path) -> Result<Passphrase> {
    let bytes = contents(path)?;
    let mut text = Zeroizing::new(Vec::with_capacity(2 * bytes.len()));
    DecodeReaderBytes::new(&bytes[..]).read_to_end(&mut text).map_err(files::in_file(path))?;
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
    match text.split(|byte| b"\r\n".contains(byte)).next() {
        Some(line @ [_, ..]) => Ok(line.to_vec().into()),
        _ => Err(Error::in_file(path, "its first line, which is the passphrase, is empty")),
    }
}

/// Gives `opens` each passphrase that there is, until it accepts one for the key in `key`.
pub(super) fn try_each(key: &Path, mut opens: impl FnMut(&[u8]) -> Result<bool>) -> Result<()> {
    let (file, known) =
        Some(state()).map(|it| (it.file.clone(), it.known.clone())).unwrap_or_default();
    let mut tried = Vec::new();
    let mut attempt = |passphrase: Passphrase| -> Result<bool> {
        let is_right = !tried.contains(&passphrase) && opens(&passphrase)?;
        if is_right && !known.contains(&passphrase) {
            state().known.push(passphrase.clone());
        }
        tried.push(passphrase);
        Ok(is_right)
    };
    for passphrase in &known {
        if attempt(passphrase.clone())? {
            return Ok(());
        }
    }
    if let Some(file) = file {
        // OpenSSL takes a byte-order mark and a carriage return for part of the passphrase.
        let verbatim =
            contents(&file)?.split(|&it| it == b'\n').next().unwrap_or_default().to_vec();
        if attempt(in_file(&file)?)? || attempt(verbatim.into())? {
            return Ok(());
        }
        return Err(Error::in_file(key, format!("the passphrase in {} is wrong", file.display())));
    }
    let nobody = || Error::in_file(key, "it is an encrypted key; give --passphrase-file");
    let mut prompt = format!("Passphrase for {}: ", without_pin(key));
    for _ in 0..TRIES {
        if attempt(ask(&prompt).ok_or_else(nobody)?)? {
            return Ok(());
        }
        prompt = "The passphrase is wrong. Try again: ".into();
    }
    Err(Error::in_file(key, "the passphrase is wrong"))
}

/// One PIN for a token. It is never guessed at, since a token counts the wrong ones.
pub(super) fn pin(token: &str) -> Result<Passphrase, String> {
    let file = state().file.clone();
    match file {
        Some(file) => in_file(&file).map_err(|error| error.to_string()),
        None => ask(&format!("PIN for the token {token}: ")).ok_or(
            "the token needs its PIN; give --passphrase-file, or pin-source in the URI".into(),
        ),
    }
}

pub(super) fn ask_for_new() -> Result<Passphrase> {
    let nobody = || {
        Error::refused(
            "the new key needs a passphrase; give --new-passphrase-file, or --no-encrypt",
        )
    };
    let first = ask("Passphrase for the new key: ").ok_or_else(nobody)?;
    if first.is_empty() {
        return Err(Error::refused(
            "the passphrase is empty; --no-encrypt writes a key without one",
        ));
    }
    if ask("The same again: ").ok_or_else(nobody)? != first {
        return Err(Error::refused("the two passphrases differ"));
    }
    Ok(first)
}

/// Nothing if there is nobody to ask.
fn ask(prompt: &str) -> Option<Passphrase> {
    let may_prompt =
        state().may_prompt && (io::stdin().is_terminal() || io::stderr().is_terminal());
    let typed = may_prompt.then(|| rpassword::prompt_password(plain(prompt)).ok())??;
    Some(typed.into_bytes().into())
}

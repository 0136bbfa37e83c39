//! Passphrases and PINs, from a file or the terminal. A process has one terminal, so it has one
//! of these too.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use zeroize::Zeroizing;

use crate::error::{Error, Result, without_secret};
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
    let bytes = files::read_secret(path, "the passphrase")?;
    earlier.map(|at| state.files.swap_remove(at));
    state.files.push((path.to_owned(), bytes.clone()));
    Ok(bytes)
}

/// The first line of a file, without a byte-order mark or a line end.
pub(super) fn in_file(path: &Path) -> Result<Passphrase> {
    line_in(path).inspect(|line| files::warn_if_padded(line, path))
}

fn line_in(path: &Path) -> Result<Passphrase> {
    let line = Some(files::first_line(&contents(path)?)).filter(|it| !it.trim_ascii().is_empty());
    line.ok_or_else(|| Error::in_file(path, "its first line, which is the passphrase, is empty"))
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
        let whole = contents(&file)?;
        let verbatim = whole.split(|&it| it == b'\n').next().unwrap_or_default();
        let line = line_in(&file)?;
        let hint = str::from_utf8(&line).map_or("; that file is not in UTF-8", |_| "");
        for form in [&line[..], line.trim_ascii(), verbatim] {
            if attempt(form.to_vec().into())? {
                return Ok(());
            }
        }
        let why = format!("the passphrase in {} is wrong{hint}", file.display());
        return Err(Error::in_file(key, why));
    }
    let nobody = || Error::in_file(key, "it is an encrypted key; give --passphrase-file");
    let mut prompt = format!("Passphrase for {}: ", without_secret(key));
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

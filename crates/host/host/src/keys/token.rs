//! Keys that stay in a PKCS #11 token, which signs for us.

mod algorithms;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use cryptoki::context::{CInitializeArgs, CInitializeFlags, Pkcs11};
use cryptoki::error::{Error as TokenError, RvError};
use cryptoki::object::{Attribute, AttributeType, ObjectClass, ObjectHandle};
use cryptoki::session::{Session, UserType};
use cryptoki::types::RawAuthPin;
use pqair_crypto::Random;
use pqair_crypto::hash::{SHA256_LEN, Sha256};
use pqair_crypto::signature::{Message, SignatureId, SignatureInfo, Signer};
use pqair_pki::host::{Algorithm, PrivateKey, SystemRandom};

use super::passphrase::{self, Passphrase};
use super::uri::Uri;
use crate::error::{Result, without_secret};
use crate::files::in_file;

/// A cause, in words.
type Outcome<T> = Result<T, String>;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn words(error: TokenError) -> String {
    match error {
        TokenError::Pkcs11(RvError::PinIncorrect | RvError::PinLenRange, _) => {
            "the PIN is wrong".into()
        }
        TokenError::Pkcs11(RvError::PinLocked, _) => "the PIN is locked".into(),
        TokenError::Pkcs11(code, function) => format!("the token answers {function} with {code:?}"),
        other => other.to_string(),
    }
}

/// The key that a URI names. While its token has the same public key, it is the same object.
pub(super) fn open(uri: &Path) -> Result<PrivateKey> {
    static OPEN: Mutex<BTreeMap<PathBuf, PrivateKey>> = Mutex::new(BTreeMap::new());
    let open = || -> Outcome<_> {
        let parsed = Uri::parse(uri)?;
        let (session, handle) = find_private_key(&parsed)?;
        let (id, public_key) = public_half(&session, handle)?;
        let mut open = lock(&OPEN);
        if let Some(key) = open.get(uri).filter(|it| it.public_key().bytes() == public_key) {
            return Ok(key.clone());
        }
        let info = *Algorithm::find(id).ok_or("its algorithm is not built in")?.signer.info();
        let (name, held) = (without_secret(uri), Mutex::new(Some((session, handle))));
        let signer = Box::leak(Box::new(TokenSigner { info, name, uri: parsed, held }));
        let key = PrivateKey::held_by(signer, &public_key);
        let key = key.or(Err("the key does not sign, or the token's public key is not its own"))?;
        open.insert(uri.to_owned(), key.clone());
        Ok(key)
    };
    open().map_err(in_file(uri))
}

/// Has a token make a key that it will never give out, under the URI's `object` or `id`.
pub fn generate_in_token(uri: &Path, id: SignatureId) -> Result<PrivateKey> {
    let generate = || -> Outcome<_> {
        let parsed = Uri::parse(uri)?;
        let (mechanism, parameters) = algorithms::generation(id)?;
        let mut names = parsed.object();
        if names.is_empty() {
            return Err("name the new key in the URI, with object=NAME".into());
        }
        let session = log_in(&parsed, true)?;
        if !find(&session, ObjectClass::PRIVATE_KEY, &names)?.is_empty() {
            return Err("the token has such a key already, and pqair never replaces one".into());
        }
        if !names.iter().any(|it| matches!(it, Attribute::Id(_))) {
            let mut id = vec![0; 16];
            SystemRandom.fill(&mut id).or(Err("the system's random generator failed"))?;
            names.push(Attribute::Id(id));
        }
        use Attribute::{Extractable, Private, Sensitive, Sign, Token, Verify};
        let public = [&names[..], &[Token(true), Verify(true), parameters]].concat();
        let guarded = [Token(true), Private(true), Sensitive(true), Extractable(false), Sign(true)];
        session
            .generate_key_pair(&mechanism, &public, &[&names[..], &guarded].concat())
            .map_err(words)
    };
    generate().map_err(in_file(uri))?;
    open(uri)
}

/// A library is initialised once in a process, and stays.
fn module(path: PathBuf) -> Outcome<Pkcs11> {
    static MODULES: Mutex<BTreeMap<PathBuf, Pkcs11>> = Mutex::new(BTreeMap::new());
    let mut modules = lock(&MODULES);
    if let Some(module) = modules.get(&path) {
        return Ok(module.clone());
    }
    let module =
        Pkcs11::new(&path).map_err(|it| format!("cannot load {}: {it}", path.display()))?;
    match module.initialize(CInitializeArgs::new(CInitializeFlags::OS_LOCKING_OK)) {
        Ok(()) | Err(TokenError::Pkcs11(RvError::CryptokiAlreadyInitialized, _)) => {}
        Err(error) => return Err(words(error)),
    }
    Ok(modules.entry(path).or_insert(module).clone())
}

fn log_in(uri: &Uri, writes: bool) -> Outcome<Session> {
    /// For each token, the PIN that it last took, and the one that it last refused.
    static PINS: Mutex<BTreeMap<String, [Option<Passphrase>; 2]>> = Mutex::new(BTreeMap::new());
    let module = module(uri.module()?)?;
    let slots = module.get_slots_with_initialized_token().map_err(words)?;
    let tokens: Vec<_> =
        slots.iter().filter_map(|&it| Some((it, module.get_token_info(it).ok()?))).collect();
    let labels =
        Vec::from_iter(tokens.iter().map(|(_, it)| format!("{:?}", it.label()))).join(", ");
    let (slot, token) =
        match &Vec::from_iter(tokens.iter().filter(|(slot, it)| uri.matches(*slot, it)))[..] {
            [only] => only,
            [] if tokens.is_empty() => {
                return Err("the module has no token that is initialised".into());
            }
            [] => return Err(format!("no token matches; the module has {labels}")),
            _ => {
                return Err(format!(
                    "several tokens match; choose among {labels} with token=LABEL"
                ));
            }
        };
    let session =
        if writes { module.open_rw_session(*slot) } else { module.open_ro_session(*slot) };
    let session = session.map_err(words)?;
    if !token.login_required() {
        return Ok(session);
    }
    let mut pins = lock(&PINS);
    let [taken, refused] =
        pins.entry(format!("{} {}", token.label(), token.serial_number())).or_default();
    let pin = match uri.pin()?.or(taken.clone()) {
        None if token.protected_authentication_path() => None,
        None => Some(passphrase::pin(&format!("{:?}", token.label()))?),
        pin => pin,
    };
    // A gateway that tried it for each handshake would soon lock the token.
    if pin.is_some() && pin == *refused {
        return Err("the PIN is wrong".into());
    }
    let logged_in = match &pin {
        Some(pin) => {
            session.login_with_raw(UserType::User, &RawAuthPin::new(Box::new(pin.to_vec())))
        }
        None => session.login(UserType::User, None),
    };
    match logged_in {
        Ok(()) => *taken = pin,
        Err(TokenError::Pkcs11(RvError::UserAlreadyLoggedIn, _)) => {}
        Err(error) => {
            if matches!(error, TokenError::Pkcs11(RvError::PinIncorrect, _)) {
                (*taken, *refused) = (None, pin);
            }
            return Err(words(error));
        }
    }
    Ok(session)
}

fn find(session: &Session, class: ObjectClass, names: &[Attribute]) -> Outcome<Vec<ObjectHandle>> {
    session.find_objects(&[&[Attribute::Class(class)], names].concat()).map_err(words)
}

fn find_private_key(uri: &Uri) -> Outcome<(Session, ObjectHandle)> {
    let session = log_in(uri, false)?;
    match find(&session, ObjectClass::PRIVATE_KEY, &uri.object())?[..] {
        [handle] => Ok((session, handle)),
        [] => Err("the token has no such private key; `pqair pki key` makes one".into()),
        _ => Err("several keys match; name one with object=LABEL or id=ID".into()),
    }
}

/// From the public key that has the private key's identifier, or else its label.
fn public_half(session: &Session, private: ObjectHandle) -> Outcome<(SignatureId, Vec<u8>)> {
    use AttributeType::{EcParams, EcPoint, Id, KeyType, Label, ParameterSet, Value};
    let mut names = session.get_attributes(private, &[Id, Label]).map_err(words)?;
    names.retain(|it| !matches!(it, Attribute::Id(id) if id.is_empty()));
    for names in [&names[..], names.get(..1).unwrap_or_default()] {
        if let [public] = find(session, ObjectClass::PUBLIC_KEY, names)?[..] {
            let wanted = [KeyType, ParameterSet, EcParams, EcPoint, Value];
            return algorithms::identify(&session.get_attributes(public, &wanted).map_err(words)?);
        }
    }
    Err("the token has no one public key with that key's identifier".into())
}

struct TokenSigner {
    info: SignatureInfo,
    name: String,
    uri: Uri,
    /// A session does one thing at a time.
    held: Mutex<Option<(Session, ObjectHandle)>>,
}

impl TokenSigner {
    fn sign_in(
        &self,
        session: &Session,
        key: ObjectHandle,
        message: &mut dyn Message,
    ) -> Outcome<Vec<u8>> {
        let mechanism = algorithms::signing(self.info.id);
        let unreadable = |error: pqair_crypto::Error| error.to_string();
        if self.info.id == SignatureId::EcdsaP256 {
            let (mut hash, mut digest) = (Sha256::new(), [0; SHA256_LEN]);
            message.read(&mut |piece| hash.update(piece)).map_err(unreadable)?;
            hash.finish(&mut digest);
            return session.sign(&mechanism, key, &digest).map_err(words);
        }
        match message.in_memory() {
            Some([whole]) => return session.sign(&mechanism, key, whole).map_err(words),
            Some(pieces) => return session.sign(&mechanism, key, &pieces.concat()).map_err(words),
            None => {}
        }
        let mut fed = session.sign_init(&mechanism, key);
        let read = message.read(&mut |piece| {
            if fed.is_ok() {
                fed = session.sign_update(piece);
            }
        });
        read.map_err(unreadable)?;
        fed.and_then(|()| session.sign_final()).map_err(words)
    }
}

impl Signer for TokenSigner {
    fn info(&self) -> &SignatureInfo {
        &self.info
    }

    fn secret_key_len(&self) -> usize {
        0
    }

    fn scratch_words(&self) -> usize {
        0
    }

    fn sign(
        &self,
        _: &mut dyn Random,
        _: &[u8],
        context: &[u8],
        message: &mut dyn Message,
        signature: &mut [u8],
        _: &mut [u32],
    ) -> Result<(), pqair_crypto::Error> {
        if !context.is_empty() {
            return Err(pqair_crypto::Error::ContextTooLong);
        }
        let mut held = lock(&self.held);
        let mut attempt = || -> Outcome<_> {
            let (session, key) = held.take().map_or_else(|| find_private_key(&self.uri), Ok)?;
            let made = self.sign_in(&session, key, message)?;
            *held = Some((session, key));
            Some(made)
                .filter(|it| it.len() == signature.len())
                .ok_or("its signature has the wrong length".into())
        };
        // A token that was restarted or pulled out has forgotten the session.
        let made = attempt().or_else(|_| attempt()).map_err(|why| {
            tracing::warn!("{}: {why}", self.name);
            pqair_crypto::Error::Hardware
        })?;
        signature.copy_from_slice(&made);
        Ok(())
    }
}

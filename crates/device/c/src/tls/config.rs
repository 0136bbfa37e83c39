//! The settings of a TLS client.

use core::ffi::c_int;
use core::mem::MaybeUninit;

use pqair_crypto::ml_kem::{ml_kem_512, ml_kem_768, ml_kem_1024};
use pqair_crypto::signature::{SignatureInfo, Signer, Verifier};
use pqair_edhoc::edhoc::{self, Credential, Identity, Reference, Resources};
use pqair_pki::{Certificate, Clock, Crl, Host, Policy, PublicKey, UnixTime};
use pqair_time::Duration;
use pqair_tls::device::{
    AES_128_GCM_SHA256, AES_256_GCM_SHA384, Config, Credentials, Error, Group, Suite, Trust,
};
use pqair_tls::{code, kem};

use crate::algorithms::{pqair_signer, pqair_verifier};
use crate::constants::{PQAIR_MAX_CRLS, PQAIR_TLS_MAX_LIST, PQAIR_TLS_MAX_TRUSTED};
use crate::error::{
    Coded, Outcome, PQAIR_ERROR_CONFIG, PQAIR_ERROR_CREDENTIAL, PQAIR_ERROR_CRL, PQAIR_ERROR_NULL,
};
use crate::memory::{Text, generator, pqair_buffer, pqair_bytes, pqair_random, pqair_scratch};
use crate::overlap::apart;
use crate::peer::{host, require_date};
use crate::secure_element::{HeldKey, pqair_secure_element};
use crate::state::on;

/// A key exchange of TLS. Its scratch is that of its KEM.
pub struct pqair_tls_group(Group<'static>);
/// A cipher suite of TLS.
pub struct pqair_tls_suite(&'static Suite);
/// A way to decide who the server may be.
pub struct pqair_tls_trust(Judge);

type Verifiers = &'static [&'static dyn Verifier];
type Judge = fn(&pqair_tls_config, Verifiers, &'static mut Anchors) -> Outcome<Trust<'static>>;

/// `MLKEM512`.
#[unsafe(no_mangle)]
pub static pqair_tls_ml_kem_512: pqair_tls_group =
    pqair_tls_group(Group::new(code::ML_KEM_512, &ml_kem_512::SMALL_DECAPSULATOR));
/// `MLKEM768`.
#[unsafe(no_mangle)]
pub static pqair_tls_ml_kem_768: pqair_tls_group =
    pqair_tls_group(Group::new(code::ML_KEM_768, &ml_kem_768::SMALL_DECAPSULATOR));
/// `MLKEM1024`.
#[unsafe(no_mangle)]
pub static pqair_tls_ml_kem_1024: pqair_tls_group =
    pqair_tls_group(Group::new(code::ML_KEM_1024, &ml_kem_1024::SMALL_DECAPSULATOR));
/// `X25519MLKEM768`, which most servers have.
#[unsafe(no_mangle)]
pub static pqair_tls_x25519_ml_kem_768: pqair_tls_group = pqair_tls_group(Group::new(
    code::X25519_ML_KEM_768,
    &kem::x25519_ml_kem_768::SMALL_DECAPSULATOR,
));
/// `SecP256r1MLKEM768`.
#[unsafe(no_mangle)]
pub static pqair_tls_p256_ml_kem_768: pqair_tls_group =
    pqair_tls_group(Group::new(code::P256_ML_KEM_768, &kem::p256_ml_kem_768::SMALL_DECAPSULATOR));
/// `TLS_AES_128_GCM_SHA256`, which every server has.
#[unsafe(no_mangle)]
pub static pqair_tls_aes_128_gcm_sha256: pqair_tls_suite = pqair_tls_suite(&AES_128_GCM_SHA256);
/// `TLS_AES_256_GCM_SHA384`.
#[unsafe(no_mangle)]
pub static pqair_tls_aes_256_gcm_sha384: pqair_tls_suite = pqair_tls_suite(&AES_256_GCM_SHA384);
/// Each of `trusted` is a CA's certificate. It needs `unix_time` or `no_clock`.
#[unsafe(no_mangle)]
pub static pqair_tls_trust_ca: pqair_tls_trust = pqair_tls_trust(by_ca::<false>);
/// The same, and it heeds `crls`. Only a program that names this links the code for them.
#[unsafe(no_mangle)]
pub static pqair_tls_trust_ca_with_crls: pqair_tls_trust = pqair_tls_trust(by_ca::<true>);
/// Each of `trusted` is a key that the server may have, as a `SubjectPublicKeyInfo` or in a
/// certificate. The server is asked to send its key in place of its chain.
#[unsafe(no_mangle)]
pub static pqair_tls_trust_pinned: pqair_tls_trust = pqair_tls_trust(by_key);

/// A TLS client's settings. Leave unused fields zero. It can stand in flash.
///
/// It needs one each of `groups`, `suites`, `verifiers` and `trusted`; `trust`; and `server_name` or
/// `server_address`. A `chain` needs `signer` and `secret_key`, or `secure_element`.
#[repr(C)]
pub struct pqair_tls_config {
    /// The first gets the key share. A server can ask for another, at the cost of a round trip.
    groups: [Option<&'static pqair_tls_group>; PQAIR_TLS_MAX_LIST],
    suites: [Option<&'static pqair_tls_suite>; 2],
    /// For the server's signature, and for its chain.
    verifiers: [Option<&'static pqair_verifier>; PQAIR_TLS_MAX_LIST],
    trust: Option<&'static pqair_tls_trust>,
    /// In DER.
    trusted: [pqair_bytes; PQAIR_TLS_MAX_TRUSTED],
    /// The server's host name, which its certificate must have.
    server_name: Text,
    /// In its place, an IP address of 4 or 16 bytes.
    server_address: pqair_bytes,
    /// Seconds since 1970 that have surely passed at `pqair_tls_init`. What expired before is
    /// refused, and the connection ends when what was left of the server's chain has run out.
    unix_time: u64,
    /// Our certificate in DER, and then any issuers that the server lacks.
    chain: [pqair_bytes; PQAIR_TLS_MAX_LIST],
    signer: Option<&'static pqair_signer>,
    /// In the form that `signer` takes.
    secret_key: pqair_bytes,
    /// In place of those two. It signs with the algorithm of the first of `verifiers`.
    secure_element: Option<&'static pqair_secure_element>,
    /// The application protocols to offer.
    alpn: [Text; PQAIR_TLS_MAX_LIST],
    /// For `pqair_tls_trust_ca_with_crls`: revocation lists in DER.
    crls: [pqair_bytes; PQAIR_MAX_CRLS],
    /// How long the server may be silent in a handshake. 0 stands for 30,000.
    patience_ms: u32,
    /// The most data that the server is asked to put in a record, from 512 up. 0 stands for 16,384.
    record_len: u16,
    /// Goes on without `unix_time`, so that a certificate never expires.
    no_clock: bool,
}

/// A list of C's without its gaps, as Rust takes it.
struct List<T, const LEN: usize>(MaybeUninit<[T; LEN]>);

impl<T: Copy, const LEN: usize> List<T, LEN> {
    const EMPTY: Self = Self(MaybeUninit::uninit());

    fn fill(&mut self, mut items: impl Iterator<Item = Outcome<T>>) -> Outcome<&[T]> {
        let Some(first) = items.next() else { return Ok(&[]) };
        let (list, mut len) = (self.0.write([first?; LEN]), 1);
        for (place, item) in list.iter_mut().skip(1).zip(items) {
            (*place, len) = (item?, len + 1);
        }
        Ok(list.get(..len).unwrap_or_default())
    }
}

/// What a client's settings borrow.
pub(super) struct Lists {
    groups: List<Group<'static>, PQAIR_TLS_MAX_LIST>,
    suites: List<&'static Suite, 2>,
    verifiers: List<&'static dyn Verifier, PQAIR_TLS_MAX_LIST>,
    chain: List<&'static [u8], PQAIR_TLS_MAX_LIST>,
    alpn: List<&'static [u8], PQAIR_TLS_MAX_LIST>,
    held_key: Option<HeldKey<'static, SignatureInfo>>,
    anchors: Anchors,
}

struct Anchors {
    cas: List<Certificate<'static>, PQAIR_TLS_MAX_TRUSTED>,
    crls: List<Crl<'static>, PQAIR_MAX_CRLS>,
    keys: List<PublicKey<'static>, PQAIR_TLS_MAX_TRUSTED>,
}

impl Lists {
    pub const EMPTY: Self = Self {
        groups: List::EMPTY,
        suites: List::EMPTY,
        verifiers: List::EMPTY,
        chain: List::EMPTY,
        alpn: List::EMPTY,
        held_key: None,
        anchors: Anchors { cas: List::EMPTY, crls: List::EMPTY, keys: List::EMPTY },
    };
}

fn given(list: &[pqair_bytes]) -> impl Iterator<Item = Outcome<&'static [u8]>> {
    list.iter().filter(|bytes| !bytes.is_empty()).map(|bytes| bytes.get())
}

impl pqair_tls_config {
    #[inline(never)]
    pub(super) fn read(
        &self,
        lists: &'static mut Lists,
    ) -> Outcome<(Config<'static>, Host<'static>)> {
        let groups = lists.groups.fill(self.groups.iter().flatten().map(|it| Ok(it.0)))?;
        let suites = lists.suites.fill(self.suites.iter().flatten().map(|it| Ok(it.0)))?;
        let verifiers = lists.verifiers.fill(self.verifiers.iter().flatten().map(|it| Ok(it.0)))?;
        let alpn = lists.alpn.fill(self.alpn.iter().filter_map(|name| name.bytes()).map(Ok))?;
        let trust = self.trust.ok_or(PQAIR_ERROR_NULL)?.0(self, verifiers, &mut lists.anchors)?;
        let mut config = Config::new(groups, suites, trust).with_alpn(alpn);
        if self.record_len != 0 {
            config = config.with_record_len(self.record_len.into());
        }
        if self.patience_ms != 0 {
            config = config.with_patience(Some(Duration::from_millis(self.patience_ms.into())));
        }
        let signer = self.signer(verifiers, &mut lists.held_key)?;
        match (lists.chain.fill(given(&self.chain))?, signer) {
            ([], None) => {}
            (chain, signer) => {
                let own = Credentials::new(
                    chain,
                    signer.ok_or(PQAIR_ERROR_NULL)?,
                    self.secret_key.get()?,
                );
                config = config.with_credentials(own.map_err(|error| match error {
                    // It is our own, and no peer's.
                    Error::Certificate(_) => PQAIR_ERROR_CREDENTIAL,
                    _ => error.code(),
                })?);
            }
        }
        Ok((config, host(self.server_name, self.server_address)?.ok_or(PQAIR_ERROR_NULL)?))
    }

    fn signer<'a>(
        &self,
        verifiers: &[&'static dyn Verifier],
        held: &'a mut Option<HeldKey<'static, SignatureInfo>>,
    ) -> Outcome<Option<&'a dyn Signer>> {
        match (self.secure_element, verifiers.first().copied()) {
            (Some(element), Some(verifier)) if element.can_sign() => {
                Ok(Some(held.insert(HeldKey(element, verifier.info()))))
            }
            (Some(_), _) => Err(PQAIR_ERROR_NULL),
            (None, _) => Ok(self.signer.map(|it| it.0)),
        }
    }

    fn clock(&self) -> Clock {
        Clock::NoEarlierThan(UnixTime::from_secs(self.unix_time))
    }

    /// A list that would not be heeded is refused.
    fn refuse_crls(&self) -> Outcome<()> {
        given(&self.crls).next().map_or(Ok(()), |_| Err(PQAIR_ERROR_CONFIG))
    }
}

/// Tries our key against the first certificate of `chain`, and gives `PQAIR_ERROR_KEY` if they are no
/// pair. In a handshake, only the server would notice, and refuse with alert 51.
///
/// Returns whether it could try, for which one of `verifiers` must take our own public key. That is
/// slow and wipes `buffer`, which must hold a signature, so call it before `pqair_tls_init`.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_tls_check_key(
    config: Option<&pqair_tls_config>,
    buffer: pqair_buffer,
    random: Option<&pqair_random>,
    scratch: pqair_scratch,
) -> c_int {
    on(config, |config| {
        apart(&[buffer.span(), scratch.span()], &[])?;
        let (mut list, mut held) = (List::<_, PQAIR_TLS_MAX_LIST>::EMPTY, None);
        let verifiers = list.fill(config.verifiers.iter().flatten().map(|it| Ok(it.0)))?;
        let signer = config.signer(verifiers, &mut held)?.ok_or(PQAIR_ERROR_NULL)?;
        let leaf = given(&config.chain).next().ok_or(PQAIR_ERROR_NULL)??;
        let leaf = Credential::certificate(leaf).or(Err(PQAIR_ERROR_CREDENTIAL))?;
        // EDHOC's check serves, since it depends on nothing of that protocol.
        let own = Identity::signing(leaf, Reference::Value, signer, config.secret_key.get()?);
        let settings = edhoc::Config::new(&[], &[]).with_verifiers(verifiers);
        let scratch = scratch.at_least(settings.scratch_words().max(signer.scratch_words()))?;
        let mut random = generator(random)?;
        let resources = &mut Resources::new(&settings, &mut random, scratch);
        own.check_key(resources, buffer.at_least(0)?).map_err(Coded::code)
    })
}

fn by_ca<const HEEDS_CRLS: bool>(
    config: &pqair_tls_config,
    verifiers: Verifiers,
    anchors: &'static mut Anchors,
) -> Outcome<Trust<'static>> {
    require_date(config.unix_time, config.no_clock)?;
    let cas =
        given(&config.trusted).map(|der| Certificate::parse(der?).or(Err(PQAIR_ERROR_CREDENTIAL)));
    let policy = Policy::new(anchors.cas.fill(cas)?, verifiers, config.clock());
    if !HEEDS_CRLS {
        return config.refuse_crls().map(|()| Trust::chain(policy));
    }
    match anchors
        .crls
        .fill(given(&config.crls).map(|der| Crl::parse(der?).or(Err(PQAIR_ERROR_CRL))))?
    {
        [] => Err(PQAIR_ERROR_NULL),
        crls => Ok(Trust::chain(policy.with_crls(crls))),
    }
}

fn by_key(
    config: &pqair_tls_config,
    verifiers: Verifiers,
    anchors: &'static mut Anchors,
) -> Outcome<Trust<'static>> {
    config.refuse_crls()?;
    let key = |der| {
        let in_certificate = |_| Certificate::parse(der).map(|it| it.public_key());
        PublicKey::parse(der).or_else(in_certificate).or(Err(PQAIR_ERROR_CREDENTIAL))
    };
    let keys = anchors.keys.fill(given(&config.trusted).map(|der| key(der?)))?;
    Ok(Trust::pinned_keys(keys, verifiers, config.clock()))
}

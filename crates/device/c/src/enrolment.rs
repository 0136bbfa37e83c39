//! A device's credentials in flash, and the check-ins that replace them.

use core::ffi::c_int;
use core::slice;

use ::pqair_storage::{Error, MappedStorage, Slot, Storage};
use pqair_crypto::signature::Verifier;
use pqair_edhoc::coap::Code;
use pqair_enrol::{Credentials, Enrolment, NewKey, Next, SLOTS};
use pqair_pki::request::{self, Proof, Subject};
use pqair_pki::{CaId, Certificate, UnixTime};

use crate::algorithms::{pqair_decapsulator, pqair_key_generator, pqair_signer, pqair_verifier};
use crate::client::{self, pqair_client};
use crate::constants::{PQAIR_NEXT_DONE, PQAIR_NEXT_RECONNECT, PQAIR_NEXT_REQUEST};
use crate::error::{Coded, Outcome, PQAIR_ERROR_ARGUMENT, PQAIR_ERROR_CONFIG, PQAIR_ERROR_NULL};
use crate::memory::{Text, generator, pqair_buffer, pqair_bytes, pqair_random, pqair_scratch};
use crate::mqtt::pqair_mqtt_message;
use crate::overlap::apart;
use crate::peer::require_date;
use crate::state::{Returned, State, on};
use crate::storage::{pqair_storage, storage};

/// A device's credentials in flash, and the check-ins that replace them.
pub struct pqair_enrolment(State<Inner>);

/// Its settings. Leave unused fields zero. It can stand in flash.
#[repr(C)]
pub struct pqair_enrolment_config {
    storage: Option<&'static pqair_storage>,
    /// The first of its `PQAIR_ENROLMENT_SLOTS` slots. `PQAIR_ENROLMENT_SLOT_LEN` sizes each.
    first_slot: u16,
    /// Where the processor can read that slot, and the others right after it.
    mapped: *const u8,
    /// For new keys that sign. The signer is one that takes the whole key, and not its seed.
    key_generator: Option<&'static pqair_key_generator>,
    signer: Option<&'static pqair_signer>,
    /// In their place, for new keys of a KEM.
    decapsulator: Option<&'static pqair_decapsulator>,
    /// For the root, any CA between it and the device, and any successor that the device is to follow.
    verifiers: [Option<&'static pqair_verifier>; 3],
    /// What the factory gave the device, in DER. It is stored if the storage holds no credential.
    certificate: pqair_bytes,
    secret_key: pqair_bytes,
    /// The same for the root above the gateway's issuer, under which a new certificate is checked.
    /// Without one, the gateway is believed.
    root: pqair_bytes,
    /// Seconds since 1970 that have surely passed, such as the firmware's build time.
    unix_time: u64,
}

/// What to connect with. The bytes lie in the storage, until the next `PQAIR_NEXT_RECONNECT` or
/// `pqair_enrolment_fall_back`.
#[repr(C)]
pub struct pqair_credentials {
    certificate: pqair_bytes,
    secret_key: pqair_bytes,
    root: pqair_bytes,
    /// That of `verifiers` which has the root's algorithm, or null.
    root_verifier: Option<&'static pqair_verifier>,
    /// For the field of this name in `pqair_edhoc_config`.
    root_hint: u32,
    /// The date that the gateway last gave. Until then, one that is known to have passed.
    unix_time: u64,
    /// The first check-in after this date renews the certificate.
    renewal_due: u64,
}

struct Inner {
    enrolment: Enrolment<'static>,
    flash: Flash,
}

struct Flash {
    storage: &'static pqair_storage,
    config: &'static pqair_enrolment_config,
}

impl Storage for Flash {
    fn read(&mut self, slot: Slot, offset: usize, out: &mut [u8]) -> Result<(), Error> {
        self.storage.read(slot, offset, out)
    }

    fn erase(&mut self, slot: Slot) -> Result<(), Error> {
        self.storage.erase(slot)
    }

    fn write(&mut self, slot: Slot, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        self.storage.write(slot, offset, bytes)
    }

    fn flush(&mut self, slot: Slot) -> Result<(), Error> {
        self.storage.flush(slot)
    }
}

impl MappedStorage for Flash {
    fn slot(&self, slot: Slot) -> &[u8] {
        let (index, len) = (slot.0.wrapping_sub(self.config.first_slot), self.storage.slot_len);
        if index >= SLOTS {
            return &[];
        }
        // SAFETY: C promises these slots at an address that `init` has found not to be null. They
        // change only in the storage's callbacks, which this borrow keeps from being called.
        unsafe { slice::from_raw_parts(self.config.mapped.add(usize::from(index) * len), len) }
    }
}

#[inline(always)]
fn with<R: Into<Returned>>(
    enrolment: Option<&pqair_enrolment>,
    work: impl FnOnce(&mut Inner) -> Outcome<R>,
) -> i32 {
    on(enrolment, |enrolment| enrolment.0.with(work))
}

/// Finds the credentials in the storage, and keeps `config`. At the first start it stores those of
/// the factory.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_enrolment_init(
    enrolment: Option<&pqair_enrolment>,
    config: Option<&'static pqair_enrolment_config>,
) -> c_int {
    on(enrolment, |enrolment| {
        enrolment.0.init(|| {
            let config = config.filter(|it| !it.mapped.is_null()).ok_or(PQAIR_ERROR_NULL)?;
            let new_key = match (config.key_generator, config.signer, config.decapsulator) {
                (Some(generator), Some(signer), None) => NewKey::Signing(generator.0, signer.0),
                (None, None, Some(kem)) => NewKey::Kem(kem.0),
                (_, _, None) => return Err(PQAIR_ERROR_NULL),
                _ => return Err(PQAIR_ERROR_CONFIG),
            };
            require_date(config.unix_time, false)?;
            let initial = Credentials {
                certificate: config.certificate.get()?,
                secret_key: config.secret_key.get()?,
                root: config.root.get()?,
            };
            let mut flash = Flash { storage: storage(config.storage)?, config };
            let (first, date) = (Slot(config.first_slot), UnixTime::from_secs(config.unix_time));
            let enrolment = Enrolment::open(&mut flash, first, &initial, new_key, date);
            Ok(Inner { enrolment: enrolment.map_err(Coded::code)?, flash })
        })
    })
}

/// Gives what to connect with, and the date.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_enrolment_credentials(
    enrolment: Option<&pqair_enrolment>,
    credentials: Option<&mut pqair_credentials>,
) -> c_int {
    with(enrolment, |Inner { enrolment, flash }| {
        let (out, own) = (credentials.ok_or(PQAIR_ERROR_NULL)?, enrolment.credentials(flash));
        let root = Certificate::parse(own.root);
        let root = root.as_ref().ok();
        let algorithm = root.and_then(|root| root.public_key().algorithm().ok());
        let mut verifiers = flash.config.verifiers.iter().flatten().copied();
        *out = pqair_credentials {
            certificate: pqair_bytes::of(own.certificate),
            secret_key: pqair_bytes::of(own.secret_key),
            root: pqair_bytes::of(own.root),
            root_verifier: verifiers.find(|it| Some(it.0.info().id) == algorithm),
            root_hint: root.map_or(0, |root| u32::from_be_bytes(CaId::of(root).0)),
            unix_time: enrolment.date().as_secs(),
            renewal_due: enrolment.renewal_due(flash).map_err(Coded::code)?.as_secs(),
        };
        Ok(())
    })
}

/// Starts the next request on a CoAP client, and with it a check-in if none is under way. This is
/// slow: it may make a key, store it, and sign. A signer's scratch is enough.
/// `PQAIR_ENROLMENT_BUFFER_LEN` is the least that the client's buffer needs.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_enrolment_request(
    enrolment: Option<&pqair_enrolment>,
    client: Option<&pqair_client>,
    random: Option<&pqair_random>,
    scratch: pqair_scratch,
) -> c_int {
    with(enrolment, |Inner { enrolment, flash }| {
        client::lend(client, scratch, |client| {
            let (random, scratch) = (&mut generator(random)?, scratch.at_least(0)?);
            enrolment.request_on(client, flash, random, scratch).map_err(Coded::code)
        })
    })
}

/// The same for MQTT: gives a message to publish, whose payload it writes in `out`. That must hold
/// a key pair, and `PQAIR_REQUEST_LEN` bytes.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_enrolment_write(
    enrolment: Option<&pqair_enrolment>,
    out: pqair_buffer,
    random: Option<&pqair_random>,
    scratch: pqair_scratch,
    message: Option<&mut pqair_mqtt_message>,
) -> c_int {
    with(enrolment, |Inner { enrolment, flash }| {
        apart(&[out.span(), scratch.span()], &[])?;
        let (message, out) = (message.ok_or(PQAIR_ERROR_NULL)?, out.at_least(0)?);
        let (random, scratch) = (&mut generator(random)?, scratch.at_least(0)?);
        let written = enrolment.write_request(flash, random, out, scratch);
        let (operation, body) = written.map_err(Coded::code)?;
        let topic = Text(operation.terminated_topic().as_ptr().cast());
        *message = pqair_mqtt_message::of(topic, out.get(body).unwrap_or_default());
        Ok(())
    })
}

/// Returns the status in the topic of an MQTT message that answers the last request, and 0 for any
/// other message.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_enrolment_status_in(
    enrolment: Option<&pqair_enrolment>,
    topic: pqair_bytes,
) -> c_int {
    with(enrolment, |it| {
        let status = it.enrolment.operation().status_in(topic.get()?);
        Ok(status.map_or(0, |code| usize::from(code.0)))
    })
}

/// Takes the answer to the last request, and returns one of `PQAIR_NEXT_`. This is slow: it may
/// verify or decapsulate, and write to the storage. A status that is no success gives
/// `PQAIR_ERROR_REFUSED`.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_enrolment_answer(
    enrolment: Option<&pqair_enrolment>,
    status: u8,
    payload: pqair_bytes,
    scratch: pqair_scratch,
) -> c_int {
    with(enrolment, |Inner { enrolment, flash }| {
        apart(&[payload.span(), scratch.span()], &[])?;
        let given = flash.config.verifiers;
        let all = given.iter().flatten().next().map(|first| given.map(|it| it.unwrap_or(first).0));
        let verifiers: &[&dyn Verifier] = all.as_ref().map_or(&[], |all| all);
        let (answer, scratch) = ((Code(status), payload.get()?), scratch.at_least(0)?);
        let next = enrolment.read_answer(flash, answer, verifiers, scratch);
        Ok(usize::from(match next.map_err(Coded::code)? {
            Next::Done => PQAIR_NEXT_DONE,
            Next::Request => PQAIR_NEXT_REQUEST,
            Next::Reconnect => PQAIR_NEXT_RECONNECT,
        }))
    })
}

/// Call this after any failure, of the connection or of the check-in, and then reconnect. It returns
/// whether the credentials that it has turned to are yet to be tried. If not, the check-in is over.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_enrolment_fall_back(enrolment: Option<&pqair_enrolment>) -> c_int {
    with(enrolment, |it| Ok(it.enrolment.fall_back()))
}

/// Makes the next check-in renew, whether or not that is due.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_enrolment_renew_early(enrolment: Option<&pqair_enrolment>) -> c_int {
    with(enrolment, |it| {
        it.enrolment.renew_early();
        Ok(())
    })
}

/// Wipes the state. The storage stays as it is.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_enrolment_wipe(enrolment: Option<&pqair_enrolment>) -> c_int {
    on(enrolment, |enrolment| enrolment.0.wipe())
}

/// A key pair, and the common name under which the factory is to certify it.
#[repr(C)]
pub struct pqair_certificate_request {
    /// In UTF-8, of 1 to 64 bytes.
    common_name: Text,
    signer: Option<&'static pqair_signer>,
    secret_key: pqair_bytes,
    public_key: pqair_bytes,
}

/// For the factory: writes a certificate request (PKCS #10) in `out`, and points `der` at it.
/// `PQAIR_REQUEST_LEN` sizes `out`, with a subject of 13 bytes more than the common name.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_certificate_request_write(
    request: Option<&pqair_certificate_request>,
    out: pqair_buffer,
    random: Option<&pqair_random>,
    scratch: pqair_scratch,
    der: Option<&mut pqair_bytes>,
) -> c_int {
    on(request, |&pqair_certificate_request { common_name, signer, secret_key, public_key }| {
        let name = common_name.utf8()?.ok_or(PQAIR_ERROR_NULL)?;
        let read = [pqair_bytes::of(name.as_bytes()), secret_key, public_key];
        apart(&[out.span(), scratch.span()], &read.map(pqair_bytes::span))?;
        let (signer, der) = signer.zip(der).ok_or(PQAIR_ERROR_NULL)?;
        let (public_key, out) = (public_key.get()?, out.at_least(0)?);
        if !(1..=64).contains(&name.len()) || public_key.len() != signer.0.info().public_key_len {
            return Err(PQAIR_ERROR_ARGUMENT);
        }
        let (subject, proof) =
            (Subject::CommonName(name), Proof::Signature(signer.0, secret_key.get()?));
        let (random, scratch) = (&mut generator(random)?, scratch.at_least(0)?);
        let written = request::write(subject, public_key, proof, random, out, scratch);
        *der = pqair_bytes::of(out.get(written.map_err(Coded::code)?).unwrap_or_default());
        Ok(())
    })
}

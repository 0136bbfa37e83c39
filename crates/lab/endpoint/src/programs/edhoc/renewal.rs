//! A check-in that renews the device's certificate. The device runs the library's own, from the
//! status to the handshake with its new key. Its flash is RAM here, so writing takes no time.

use pqair_edhoc::coap::Code;
use pqair_edhoc::edhoc::Resources;
use pqair_edhoc::server::Response;
use pqair_enrol::{Credentials, Enrolment, Error, NewKey, Next, Operation, SLOTS, slot_len};
use pqair_storage::{MemoryStorage, Slot};
use pqair_time::Instant;

use super::{Initiator, Responder, configured, place_initiator, place_responder};
use crate::{
    Arena, Endpoint, Event, KemObject, Outcome, Output, Provision, Report, SeededRandom, Setup,
    TODAY, Work,
};

/// The seed of the device's next key, so that its certificate can be made beforehand.
pub const KEY_SEED: u64 = 1;
/// Bytes of a status that names no root.
const STATUS_LEN: usize = 17;

/// With room for a request and its answer. Neither is longer than the message that carries a
/// certificate and its proof, or than the certificate that is issued.
fn roomy(setup: &Setup, provision: &Provision<'_>) -> Option<Setup> {
    let len = provision.parts.renewal.len().max(provision.choices.message_len as usize);
    let len = u16::try_from(len).ok()?;
    Some(Setup { sent_len: len, awaited_len: len, precompute: false, ..*setup })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    /// The use that makes the context has yet to begin, or is under way.
    Fresh,
    Reporting,
    Asking,
    Waiting,
    Reading,
    /// Its report is due.
    Ended(Report),
    Over,
}

struct Device<'a> {
    /// The one in use, and one that stands for it once it has dropped its context.
    clients: [&'a mut Initiator<'a>; 2],
    enrolment: Enrolment<'a>,
    flash: MemoryStorage<&'a mut [u8]>,
    key_random: SeededRandom,
    scratch: &'a mut [u32],
    stage: Stage,
    #[cfg(not(target_os = "none"))]
    failure: Option<Error>,
}

pub(crate) fn device<'a>(
    setup: &Setup,
    kem: KemObject<'a>,
    arena: &impl Arena<'a>,
) -> Option<&'a mut dyn Endpoint> {
    let provision = arena.provision()?;
    let setup = roomy(setup, provision)?;
    let first = place_initiator(&setup, kem, arena)?;
    first.application.payload = &[];
    let second = place_initiator(&Setup { seed: !setup.seed, ..setup }, kem, arena)?;
    let new_key = match provision.kem {
        Some((own, _)) => NewKey::Kem(own),
        None => NewKey::Signing(provision.generator?, provision.signer?),
    };
    let (certificate, secret_key) = (provision.parts.credential, provision.parts.secret_key);
    let len = slot_len(usize::from(setup.sent_len) + secret_key.len());
    let mut flash = MemoryStorage::new(arena.buffer(usize::from(SLOTS) * len), len);
    let initial = Credentials { certificate, secret_key, root: provision.parts.trusted };
    let verifying_words = provision.verifiers[1]?.scratch_words();
    Some(arena.place(Device {
        clients: [first, second],
        enrolment: Enrolment::open(&mut flash, Slot(0), &initial, new_key, TODAY).ok()?,
        flash,
        key_random: SeededRandom::new(KEY_SEED),
        scratch: arena.buffer(new_key.scratch_words().max(verifying_words)),
        stage: Stage::Fresh,
        #[cfg(not(target_os = "none"))]
        failure: None,
    }))
}

impl Device<'_> {
    /// Does one slow step, and gives the next stage.
    fn compute(&mut self) -> Result<Stage, Error> {
        let Self { clients: [now, next], enrolment, flash, key_random, scratch, .. } = self;
        match self.stage {
            Stage::Asking => {
                enrolment.request_on(&mut now.client, flash, key_random, scratch)?;
                Ok(Stage::Waiting)
            }
            Stage::Reading => {
                let response = now.client.response().ok_or(Error::OutOfOrder)?;
                match enrolment.read_answer(
                    flash,
                    (response.code(), response.payload()),
                    now.application.provision.verifiers[1].as_slice(),
                    scratch,
                )? {
                    Next::Done => return Ok(Stage::Ended(Report::Exchanged)),
                    Next::Reconnect => core::mem::swap(now, next),
                    Next::Request => {}
                }
                Ok(Stage::Asking)
            }
            stage => {
                let (own, Initiator { application, client, .. }) =
                    (enrolment.credentials(flash), &mut **now);
                let mut provision = *application.provision;
                (provision.parts.credential, provision.parts.secret_key) =
                    (own.certificate, own.secret_key);
                configured(
                    &provision,
                    provision.own().ok().as_ref(),
                    application.exchange,
                    |config| {
                        client.compute(&mut Resources::new(
                            config,
                            &mut application.random,
                            application.scratch,
                        ));
                    },
                );
                Ok(stage)
            }
        }
    }
}

impl Endpoint for Device<'_> {
    fn step(&mut self, now: Instant, event: Event, message: &mut [u8]) -> Outcome {
        let mut output = None;
        match (event, self.stage) {
            (Event::Start, Stage::Fresh) => {
                self.stage = Stage::Reporting;
                output = self.clients[0].step(now, event, message).output;
            }
            (Event::Start, _) => self.stage = Stage::Asking,
            (Event::Compute, _) => {
                self.stage = self.compute().unwrap_or_else(|_error| {
                    #[cfg(not(target_os = "none"))]
                    self.failure.replace(_error);
                    Stage::Ended(Report::Failed)
                });
            }
            (Event::Poll { .. }, Stage::Ended(report)) => {
                (self.stage, output) = (Stage::Over, Some(Output::Report(report)));
            }
            _ => output = self.clients[0].step(now, event, message).output,
        }
        if self.stage == Stage::Waiting && output == Some(Output::Report(Report::Exchanged)) {
            (self.stage, output) = (Stage::Reading, None);
        }
        let client = &self.clients[0].client;
        let own = matches!(self.stage, Stage::Asking | Stage::Reading).then_some(Work::GenerateKey);
        Outcome { output, work: own.or(client.pending_work()), deadline: client.deadline() }
    }

    #[cfg(not(target_os = "none"))]
    fn failure(&self) -> Option<&dyn core::fmt::Display> {
        self.failure.as_ref().map(|error| error as _).or(self.clients[0].failure())
    }
}

struct Issuer<'a> {
    server: &'a mut Responder<'a>,
    has_issued: bool,
}

pub(crate) fn issuer<'a>(
    setup: &Setup,
    kem: KemObject<'a>,
    arena: &impl Arena<'a>,
) -> Option<&'a mut dyn Endpoint> {
    let server = place_responder(&roomy(setup, arena.provision()?)?, kem, arena)?;
    server.application.payload = &[];
    Some(arena.place(Issuer { server, has_issued: false }))
}

impl Issuer<'_> {
    /// Answers the request that waits, if that is one of a check-in.
    fn answer(&mut self) -> Option<Output> {
        let Responder { application, machine } = &mut *self.server;
        let operation = Operation::named(machine.server.request()?.path().last()?)?;
        let (before, rest) = application.provision.parts.renewal.split_at_checked(STATUS_LEN)?;
        let (after, rest) = rest.split_at_checked(STATUS_LEN)?;
        let ciphertext_len = application.provision.kem.map_or(0, |it| it.1.info().ciphertext_len);
        let (challenge, certificate) = rest.split_at_checked(ciphertext_len)?;
        let response = match operation {
            Operation::Status if self.has_issued => {
                Response::new(Code::CONTENT).with_payload(after)
            }
            Operation::Status => Response::new(Code::CONTENT).with_payload(before),
            Operation::Challenge => Response::new(Code::CONTENT).with_payload(challenge),
            _ => {
                self.has_issued = true;
                Response::new(Code::CHANGED).with_payload(certificate).with_content_format(281)
            }
        };
        machine.respond(&response);
        Some(Output::Report(Report::Exchanged))
    }
}

impl Endpoint for Issuer<'_> {
    fn step(&mut self, now: Instant, event: Event, message: &mut [u8]) -> Outcome {
        match matches!(event, Event::Poll { .. }).then(|| self.answer()).flatten() {
            // The poll that follows a report says what is due.
            output @ Some(_) => Outcome { output, ..Outcome::default() },
            None => self.server.step(now, event, message),
        }
    }

    #[cfg(not(target_os = "none"))]
    fn failure(&self) -> Option<&dyn core::fmt::Display> {
        self.server.failure()
    }
}

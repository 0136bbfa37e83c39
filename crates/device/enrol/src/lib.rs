//! A device's credentials, from the factory to its retirement: it makes its own keys, has the
//! gateway certify them, and follows its root to a successor. `docs/specs/enrolment.md` has the
//! exchange.
//!
//! Firmware checks in with its gateway now and then, say at each start and once a day. An
//! [`Enrolment`] writes the requests of a check-in and reads their answers, and the connection that
//! the device has anyway carries them:
//!
//! ```
//! use pqair_edhoc::coap::Code;
//! use pqair_enrol::{Credentials, Enrolment, Error, Next, Operation};
//! use pqair_storage::MappedStorage;
//!
//! trait Gateway {
//!     /// Drops the connection and whatever could resume it. The next one uses these.
//!     fn reconnect(&mut self, credentials: Credentials<'_>);
//!     fn ask(&mut self, operation: Operation, body: &[u8]) -> Option<(Code, &[u8])>;
//! }
//!
//! fn check_in(
//!     enrolment: &mut Enrolment<'_>,
//!     flash: &mut dyn MappedStorage,
//!     gateway: &mut impl Gateway,
//!     random: &mut dyn pqair_crypto::Random,
//!     verifiers: &[&dyn pqair_crypto::signature::Verifier],
//!     (buffer, scratch): (&mut [u8], &mut [u32]),
//! ) -> Result<bool, Error> {
//!     loop {
//!         let (operation, body) = enrolment.write_request(flash, random, buffer, scratch)?;
//!         let answer = gateway.ask(operation, &buffer[body]);
//!         match answer.map(|it| enrolment.read_answer(flash, it, verifiers, scratch)) {
//!             Some(Ok(Next::Request)) => {}
//!             Some(Ok(Next::Reconnect)) => gateway.reconnect(enrolment.credentials(flash)),
//!             Some(Ok(Next::Done)) => return Ok(true),
//!             failure => {
//!                 let tries_again = enrolment.fall_back();
//!                 gateway.reconnect(enrolment.credentials(flash));
//!                 if !tries_again {
//!                     return failure.transpose().map(|_| false);
//!                 }
//!             }
//!         }
//!     }
//! }
//! ```

#![no_std]

mod answers;
mod enrolment;
mod error;
mod keystore;
mod operation;
mod requests;
mod status;
mod trial;

pub use enrolment::{Enrolment, NewKey, Next, renewal_due};
pub use error::Error;
pub use keystore::{Credentials, SLOTS, slot_len};
pub use operation::Operation;
pub use status::Status;

//! `pqair gateway --tls` and `--broker`, and `pqair connect tls://`, `mqtt://` and `mqtts://`, on
//! loopback.

mod commands;
mod config;
mod connect;
mod device_client;
mod edhoc;
mod endings;
mod enrolment;
mod expiry;
mod identities;
mod limits;
mod monitoring;
mod mosquitto;
mod openssl;
mod public_cas;
mod relay;
mod service;
#[cfg(unix)]
mod signals;
#[cfg(unix)]
mod state;
pub mod support;
mod tickets;
mod trust;

//! A sensor that shakes hands with `pqair gateway` by ML-KEM-512 alone, and sends one reading.
//!
//! When it is built, `KEYS` names the directory of exported keys, and `GATEWAY_PORT` may name
//! the gateway's UDP port on the host.

#![no_std]
#![no_main]

mod board;
mod udp;

use pqair_crypto::ml_kem::ml_kem_512 as kem;
use pqair_edhoc::client::{self, Client, Error, Event, Request};
use pqair_edhoc::coap::{Code, Settings};
use pqair_edhoc::edhoc::{
    Config, Credential, Identity, KeyExchange, KnownPeers, Reference, Resources, Suite, initiate,
    max_message_len,
};
use pqair_time::drive;

const CERTIFICATE: &[u8] = include_bytes!(concat!(env!("KEYS"), "/certificate.der"));
const SECRET_KEY: &[u8] = include_bytes!(concat!(env!("KEYS"), "/secret-key.bin"));
const GATEWAY: &[u8] = include_bytes!(concat!(env!("KEYS"), "/gateway.der"));
const READING: &[u8] = b"21.5 deg";

/// The ephemeral key pair, and later the gateway's certificate.
const STORAGE_LEN: usize = {
    let key_pair = kem::SECRET_KEY_LEN + kem::PUBLIC_KEY_LEN;
    let held = pqair_edhoc::edhoc::room_len(GATEWAY.len());
    if key_pair > held { key_pair } else { held }
};
const BUFFER_LEN: usize = client::buffer_len(max_message_len(&kem::INFO, 0, 0), READING.len(), 0);

/// Returns the status of the gateway's response.
fn report() -> Result<Option<Code>, Error> {
    let (opener, sealer) = (&kem::SMALL_DECAPSULATOR, &kem::SMALL_ENCAPSULATOR);
    let own = Credential::certificate(CERTIFICATE)?;
    let identities = [Identity::kem(own, Reference::Thumbprint, (opener, sealer), SECRET_KEY)];
    let gateway = [Credential::certificate(GATEWAY)?];
    let (suites, trust) = ([Suite::paper(KeyExchange::Decapsulator(opener))], KnownPeers(&gateway));
    let methods = [&initiate::KEM];
    let config = Config::new(&suites, &methods).with_credentials(&identities, &trust);

    let (mut storage, mut buffer) = ([0; STORAGE_LEN], [0; BUFFER_LEN]);
    let mut datagram = [0; Settings::DEFAULT.datagram_len()];
    let (mut random, mut scratch) = (board::Generator, [0; kem::SMALL_SCRATCH_WORDS]);
    // A key that is not the certificate's would look like a gateway that fails to authenticate.
    identities[0]
        .check_key(&mut Resources::new(&config, &mut random, &mut scratch), &mut buffer)
        .inspect_err(|_| board::print(c"the key has failed its check\n"))?;
    let mut client =
        Client::new(Settings::DEFAULT, &mut storage[..], &mut buffer[..], &mut random)?;
    client.request(&Request::new(Code::POST, "/temperature").with_payload(READING))?;
    let mut resources = Resources::new(&config, &mut random, &mut scratch);
    loop {
        let Ok(event) = drive(&mut client, &mut resources, &mut udp::Socket, &mut datagram);
        match event {
            Event::Failed(error) => return Err(error),
            Event::Connected => board::print(c"connected\n"),
            Event::Response => return Ok(client.response().map(|it| it.code())),
            _ => {}
        }
    }
}

/// Returns whether the gateway has the reading.
#[inline(never)]
fn main() -> bool {
    udp::start();
    let is_delivered = matches!(report(), Ok(Some(Code::CHANGED)));
    board::print(if is_delivered { c"the gateway has the reading\n" } else { c"it failed\n" });
    is_delivered
}

//! 10,000 handshakes from 1,000 concurrent devices on loopback: the gateway's memory, and its CPU
//! time beside that of its cryptography alone. It reads both from Linux's `/proc`.

#[path = "../tests/coap/fleet.rs"]
mod fleet;

use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use fleet::Fleet;
use pqair_crypto::kem::{CheckedKey, Decapsulator, Encapsulator};
use pqair_crypto::ml_kem::ml_kem_512::{self, FAST_DECAPSULATOR, FAST_ENCAPSULATOR};
use pqair_edhoc::coap::{BlockSize, Settings};
use pqair_edhoc::edhoc::{
    ConnectionId, Initiator, Offer, Reference, Resources, Responder, respond,
};
use pqair_gateway::coap::bind;
use pqair_pki::host::SystemRandom;

const DEVICES: usize = 1000;
const ROUNDS: usize = 10;
const SAMPLES: usize = 1000;
const PATIENCE: Duration = Duration::from_secs(300);

/// A thread's time on a processor, in the kernel too.
fn cpu_time(thread: &Path) -> Duration {
    // The figure is brought up to date when the thread passes through the scheduler.
    thread::sleep(Duration::from_micros(1));
    let text = fs::read_to_string(thread.join("schedstat")).unwrap();
    Duration::from_nanos(text.split(' ').next().unwrap().parse().unwrap())
}

fn cpu_time_of(work: impl FnOnce()) -> Duration {
    let this = Path::new("/proc/thread-self");
    let before = cpu_time(this);
    work();
    cpu_time(this) - before
}

/// The time of all threads but the main one, which plays the devices.
fn cpu_time_of_gateway() -> Duration {
    let threads = fs::read_dir("/proc/self/task").unwrap().map(|it| it.unwrap().path());
    let main = std::process::id().to_string();
    threads.filter(|it| !it.ends_with(&main)).map(|it| cpu_time(&it)).sum()
}

fn resident_kib() -> usize {
    pqair_testkit::memory_kib(std::process::id(), "VmRSS") as usize
}

/// Encapsulating, signing and verifying, and with `x5chain` verifying the certificate.
fn public_key_operations(fleet: &Fleet) -> Duration {
    let (mut secret, mut public) =
        ([0; ml_kem_512::FAST_SECRET_KEY_LEN], [0; ml_kem_512::PUBLIC_KEY_LEN]);
    let (random, scratch) = (&mut SystemRandom, &mut vec![0; 1 << 16]);
    FAST_DECAPSULATOR.generate(random, &mut secret, &mut public, scratch).unwrap();
    let (own, device) = (fleet.gateway.key(), fleet.devices[0].key());
    let (algorithm, message) = (own.algorithm(), &[0; 32][..]);
    let (theirs, mut ours) =
        (device.sign(message, random).unwrap(), vec![0; algorithm.signer.info().signature_len]);
    let verifications = if fleet.reference == Reference::Value { 2 } else { 1 };
    cpu_time_of(|| {
        for _ in 0..SAMPLES {
            let key = CheckedKey::import(&FAST_ENCAPSULATOR, &public).unwrap();
            let ciphertext = &mut [0; ml_kem_512::CIPHERTEXT_LEN];
            FAST_ENCAPSULATOR.encapsulate(random, key, ciphertext, &mut [0; 32], scratch).unwrap();
            let secret = own.expose_secret();
            algorithm.signer.sign(random, secret, &[], &mut [message], &mut ours, scratch).unwrap();
            for _ in 0..verifications {
                let key = device.public_key().bytes();
                algorithm.verifier.verify(key, &[], &mut [message], &theirs, scratch).unwrap();
            }
        }
    })
}

/// The responder's two steps with no transport: the same, and EDHOC's hashes and ciphers.
fn all_cryptography(fleet: &Fleet) -> Duration {
    let configs = [fleet.device_config(0), fleet.gateway_config()];
    let mut scratch = configs.map(|config| (SystemRandom, vec![0; config.scratch_words()]));
    let [(random_i, scratch_i), (random_r, scratch_r)] = &mut scratch;
    let device = &mut Resources::new(&configs[0], random_i, scratch_i);
    let gateway = &mut Resources::new(&configs[1], random_r, scratch_r);
    let [id_i, id_r] = [0, 1].map(|id| ConnectionId::new(&[id]).unwrap());
    let mut handshakes: Vec<_> = (0..SAMPLES)
        .map(|_| {
            let (mut initiator, mut first) =
                (Initiator::new(vec![0; configs[0].ephemeral_len()]), vec![0; 900]);
            let len = initiator.write_message_1(device, id_i, &[], &mut first).unwrap();
            first.truncate(len);
            (initiator, Responder::new([]), first, vec![1; 8000], 0)
        })
        .collect();
    let answering = cpu_time_of(|| {
        for (_, responder, first, buffer, len) in &mut handshakes {
            let offer = Offer::parse(&configs[1], first).unwrap();
            *len = responder.write_message_2(gateway, &offer, id_r, &[], buffer).unwrap();
        }
    });
    for (initiator, _, _, buffer, len) in &mut handshakes {
        initiator.read_message_2(device, &mut buffer[..*len]).unwrap();
        *len = initiator.write_message_3(device, &[], buffer).unwrap();
    }
    answering
        + cpu_time_of(|| {
            for (_, responder, _, buffer, len) in &mut handshakes {
                responder.read_message_3(gateway, &mut buffer[..*len]).unwrap();
            }
        })
}

/// The gateway's CPU time, and the process's memory after each thousand handshakes.
fn under_load(fleet: &Fleet, settings: Settings) -> (Duration, Vec<usize>) {
    let socket = bind(([127, 0, 0, 1], 0).into()).unwrap();
    let (mut responder, mut memory) = (fleet.responder(), vec![]);
    // The steps that it is compared with make no resumption key either.
    responder.methods = vec![&respond::SIGNATURES];
    let spent = fleet::serving(&socket, &fleet::gateway(settings), responder, || {
        fleet::load(fleet, socket.local_addr().unwrap(), settings, ROUNDS, PATIENCE, |completed| {
            memory.extend((completed % DEVICES == 0).then(resident_kib));
        });
        cpu_time_of_gateway()
    });
    (spent, memory)
}

fn main() {
    let mut fleet = Fleet::new(DEVICES, Reference::Value);
    println!("{} handshakes from {DEVICES} devices, ML-KEM-512 with ML-DSA-44", DEVICES * ROUNDS);
    for (name, reference, block) in [
        ("x5chain", Reference::Value, 1024),
        ("x5t", Reference::Thumbprint, 1024),
        ("x5chain", Reference::Value, 512),
        ("x5t", Reference::Thumbprint, 512),
    ] {
        let mut settings = Settings::DEFAULT;
        (settings.block_size, fleet.reference) = (BlockSize::new(block).unwrap(), reference);
        // Before and after, so that a machine that changes speed does not tilt the ratio.
        let baselines = || [all_cryptography(&fleet), public_key_operations(&fleet)];
        let (before, (spent, memory), after) =
            (baselines(), under_load(&fleet, settings), baselines());
        let micros = |time: Duration, count: usize| time.as_secs_f64() * 1e6 / count as f64;
        let gateway = micros(spent, DEVICES * ROUNDS);
        println!("\n{name}, blocks of {block}: all complete, {gateway:.0} us of CPU each");
        for (n, what) in ["all cryptography", "public-key operations"].into_iter().enumerate() {
            let alone = micros(before[n] + after[n], 2 * SAMPLES);
            println!("  {what} alone: {alone:.0} us, ratio {:.2}", gateway / alone);
        }
        println!("  resident KiB after each {DEVICES}, devices included: {memory:?}");
    }
}

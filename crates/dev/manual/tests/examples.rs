//! Each Rust block of the manual, with what its page takes for granted.

#![allow(unused_mut, unused_variables, reason = "an example ends where the reader would go on")]

use std::cell::{Cell, RefCell};
use std::error::Error;
use std::process::Command;
use std::{env, fs};

use pqair_crypto::ml_dsa::ml_dsa_44;
use pqair_crypto::ml_kem::ml_kem_512;
use pqair_crypto::signature::{KeyGenerator, SignatureId, Signer, Verifier};
use pqair_crypto::{Random, falcon::falcon_512};
use pqair_pki::host::{Identity, PrivateKey, SystemRandom, Template};
use pqair_pki::{Clock, Purpose, UnixTime};
use pqair_time::Instant;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

macro_rules! example {
    ($name:literal) => {
        concat!(env!("OUT_DIR"), "/", $name, ".rs")
    };
}

#[test]
fn every_example_has_a_test() {
    for name in include_str!(concat!(env!("OUT_DIR"), "/all")).lines() {
        assert!(include_str!("examples.rs").contains(&format!("example!(\"{name}\")")), "{name}");
    }
}

/// The certificate of a CA with this algorithm, and a certificate and a key that it has issued.
fn issued(ca: SignatureId, purpose: Purpose) -> Outcome<[&'static [u8]; 3]> {
    let (random, always) = (&mut SystemRandom, UnixTime::from_secs(0)..=UnixTime::NEVER);
    let (key, root) =
        (PrivateKey::generate(SignatureId::MlDsa44, random)?, PrivateKey::generate(ca, random)?);
    let root =
        Identity::self_signed(&Template::ca(always.clone()).with_subject("root")?, root, random)?;
    let leaf = Template::leaf(&[purpose], always).with_host("gw.example.com")?;
    let leaf = root.issue(&leaf, key.public_key(), random)?;
    Ok([root.certificate().der(), leaf.der(), key.expose_secret()].map(|it| &*it.to_vec().leak()))
}

#[test]
fn algorithms() -> Outcome {
    struct Flash(Vec<u8>);

    impl Flash {
        fn append(&mut self, piece: &[u8]) -> Result<(), pqair_crypto::Error> {
            self.0.extend(piece);
            Ok(())
        }
    }

    let random = &mut SystemRandom;
    include!(example!("algorithms-0"));

    let key = PrivateKey::generate(SignatureId::MlDsa44, random)?;
    let (secret_key, ca_key) = (key.expose_secret().to_vec(), key.public_key().bytes().to_vec());
    let mut expanded = vec![0; ml_dsa_44::SECRET_KEY_EXPANDER.expanded_len()];
    ml_dsa_44::SECRET_KEY_EXPANDER.expand_into(&secret_key, &mut expanded)?;
    let (expanded_secret_key, expanded_ca_key, mut flash) =
        (&expanded[..], &[][..], Flash(Vec::new()));
    let (message, mut signature) = (&b"message"[..], [0; ml_dsa_44::SIGNATURE_LEN]);
    let scratch = &mut [0; ml_dsa_44::EXPANDED_SIGNER_SCRATCH_WORDS];
    include!(example!("algorithms-1"));
    assert!(flash.0.starts_with(&expanded));
    Ok(ml_dsa_44::SMALL_VERIFIER.verify(&ca_key, b"", &mut [message], &signature, scratch)?)
}

#[test]
fn classic_pairing() -> Result<(), pqair_bluetooth::Error> {
    use pqair_bluetooth::bredr::{Link, Pairing, PiconetRole};
    use pqair_bluetooth::{BACKOFF_LEN, Event, Handshake, IoCapability, Kems, Policy};

    let (own_address, peer_address, random) = ([1; 6], [2; 6], &mut SystemRandom);
    let kems = Kems::Encapsulators(&[&ml_kem_512::SMALL_ENCAPSULATOR]);
    let mut buffer = vec![0; kems.buffer_len()];
    let mut peer = Pairing::new(kems, Policy::new(IoCapability::DisplayYesNo), &mut buffer)?;
    peer.start(Link::new(PiconetRole::Peripheral, peer_address, own_address))?;
    let (peer, is_stored) = (RefCell::new(peer), Cell::new(false));

    let (now, failures) = (|| Instant::ZERO, RefCell::new(Vec::new()));
    let send = |pdu: &[u8]| peer.borrow_mut().receive(pdu, now());
    let ask_user = |_| true;
    let store = |key: Option<&_>, _| is_stored.set(key.is_some());
    let store_backoff = |bytes: [u8; BACKOFF_LEN]| failures.borrow_mut().push(bytes[1]);
    let receive_until = |_| loop {
        let mut peer = peer.borrow_mut();
        match (peer.poll_transmit(now()), peer.poll_event()) {
            (pdu, Some(Event::Compare(_))) => {
                _ = peer.confirm(true).map(|()| assert!(pdu.is_none()))
            }
            (Some(pdu), _) => break Some(pdu),
            (None, Some(_)) => {}
            (None, None) => {
                assert!(peer.pending_work().is_some(), "both ends wait");
                peer.compute(&mut SystemRandom, &mut vec![0; kems.scratch_words()]);
            }
        }
    };
    include!(example!("bredr-pairing-0"));
    assert!(is_stored.get() && matches!(failures.borrow()[..], [1..=2, 0]));
    Ok(())
}

#[test]
#[allow(non_snake_case, reason = "a device has these as constants")]
fn certificates() -> Result<(), pqair_pki::Error> {
    let [CA_DER, received, _] = issued(SignatureId::MlDsa44, Purpose::Server).unwrap();
    let clock = Clock::Now(UnixTime::now());
    include!(example!("certificates-0"));
    Ok(())
}

#[test]
fn emulator() -> Outcome {
    use pqair_mcu::{Image, Machine, Timing};

    let source = "#![no_std] #![no_main]
        #[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }
        #[no_mangle] unsafe extern \"C\" fn checksum(at: *const u8, len: usize) -> u8 { *at ^ len as u8 }";
    // No other test here reads a file.
    env::set_current_dir(env!("CARGO_TARGET_TMPDIR"))?;
    fs::write("firmware.rs", source)?;
    let line =
        "--target=thumbv7em-none-eabihf -O -Clink-arg=--entry=checksum firmware.rs -o firmware.elf";
    pqair_testkit::output_of(Command::new("rustc").args(line.split(' ')));
    include!(example!("emulator-0"));
    Ok(())
}

#[test]
fn library() -> Outcome {
    include!(example!("library-0"));
    include!(example!("library-1"));
    Ok(())
}

#[test]
fn signatures() -> Outcome {
    use falcon_512::{INFO, KEY_GENERATOR, SIGNER};

    let (random, [header, body]) = (&mut SystemRandom, [&b"header"[..], b"body"]);
    let (mut secret_key, mut public_key) =
        (vec![0; KEY_GENERATOR.secret_key_len()], vec![0; INFO.public_key_len]);
    let mut signature = vec![0; INFO.signature_len];
    let words = [
        KEY_GENERATOR.scratch_words(),
        SIGNER.scratch_words(),
        falcon_512::VERIFIER.scratch_words(),
    ];
    let scratch = &mut vec![0; words.iter().sum()];
    include!(example!("signatures-0"));
    Ok(())
}

#[test]
#[allow(non_snake_case, reason = "a device has these as constants")]
fn tls() -> Outcome {
    use pqair_pki::{Certificate, Host, Policy};
    use pqair_tls::{
        Client, ClientConfig, ClientGroup, Credentials, MAX_RECORD_LEN, Platform, Trust, code,
    };

    fn fill_random(out: &mut [u8]) -> Result<(), pqair_crypto::RandomError> {
        SystemRandom.fill(out)
    }

    fn read_clock() -> Clock {
        Clock::Now(UnixTime::now())
    }

    let [CA, CERTIFICATE, KEY] = issued(SignatureId::Falcon512, Purpose::Client)?;
    let mut buffer = [0; MAX_RECORD_LEN];
    include!(example!("tls-1"));
    let (clock, now) = (read_clock(), Instant::ZERO);
    include!(example!("tls-0"));
    Ok(())
}

#[test]
fn gateway() -> Outcome {
    use pqair_tls::{Credentials, Trust, host};

    let [ca, certificate, key] = issued(SignatureId::MlDsa44, Purpose::Server)?;
    let own = Credentials::new([certificate], &ml_dsa_44::FAST_SIGNER, key)?;
    let settings = pqair_gateway::tls::Settings::new(host::server(&host::server_groups(), own));
    let listener = pqair_gateway::tls::bind(([127, 0, 0, 1], 0).into())?;
    let remote = pqair_gateway::tls::Remote::new("127.0.0.1", listener.local_addr()?.port());
    let remote = remote.with_tls(
        host::client(&host::client_groups(), Trust::new([ca], pqair_pki::host::verifiers())?),
        "gw.example.com",
    )?;
    let device = move || {
        let (patience, mut reply) = (std::time::Duration::from_secs(60), Vec::new());
        let mut stream = pqair_gateway::tls::Stream::open(&remote, patience).unwrap();
        stream.send(b"hello").and_then(|()| stream.finish(&mut reply)).unwrap();
        assert_eq!(reply, b"HELLO");
    };
    let stop = async { tokio::task::spawn_blocking(device).await.unwrap() };
    include!(example!("gateway-0"));
    Ok(())
}

/// The page's functions need a gateway, against which that crate's tests make the same calls.
#[test]
#[expect(dead_code, reason = "they are only compiled")]
fn resets() {
    include!(example!("resets-0"));
}

/// The programs above are built with this crate's dependencies, and a reader's with the page's.
#[test]
fn the_dependencies_of_the_how_to_are_those_of_its_programs() {
    let page = include_str!("../../../../docs/how-to/library.md");
    let block = page.split("```").find_map(|it| it.strip_prefix("toml\n[dependencies]\n")).unwrap();
    let programs = [
        include_str!(example!("library-0")),
        include_str!(example!("library-1")),
        include_str!(example!("resets-0")),
    ]
    .concat();
    let words = programs.split(|it: char| !it.is_alphanumeric() && it != '_');
    let mut used: Vec<_> =
        words.filter(|it| it.starts_with("pqair_")).map(|it| it.replace('_', "-")).collect();
    used.sort();
    used.dedup();
    assert_eq!(Vec::from_iter(block.lines().filter_map(|it| it.split(' ').next())), used);
    for (item, name, feature) in [
        ("ecdsa_p256", "pqair-crypto", "\"ecdsa\""),
        ("ml_dsa", "pqair-crypto", "\"ml-dsa\""),
        ("pqair_pki::host", "pqair-pki", "\"std\""),
    ] {
        let is_on = block.lines().any(|it| it.starts_with(name) && it.contains(feature));
        assert_eq!(is_on, programs.contains(item), "{name}'s feature {feature}");
    }
}

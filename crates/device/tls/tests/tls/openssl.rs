//! Both ends against OpenSSL's command line, on the loopback interface.

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::time::Duration;

use pqair_crypto::kem::KemId::{self, *};
use pqair_crypto::signature::SignatureId::{self, *};
use pqair_pki::UnixTime;
use pqair_pki::host::{Bundle, Identity};
use pqair_testkit::{Daemon, output_of, tool, tool_in};
use pqair_time::{Instant, Io, drive, drive_until};
use pqair_tls::{
    Client, ClientConfig, Connection, Error, Event, MAX_RECORD_LEN, Negotiated, Role, Server,
};
use tempfile::TempDir;

use crate::support::{HOST, Pki, buffer, credentials, read_all};

/// Every group that OpenSSL has too, and a signature to go with it.
const CASES: [(KemId, &str, SignatureId); 10] = [
    (MlKem512, "MLKEM512", MlDsa44),
    (MlKem768, "MLKEM768", MlDsa65),
    (MlKem1024, "MLKEM1024", MlDsa87),
    (X25519MlKem768, "X25519MLKEM768", MlDsa44),
    (P256MlKem768, "SecP256r1MLKEM768", MlDsa44),
    (X25519, "X25519", Ed25519),
    (P256, "P-256", EcdsaP256),
    (X25519, "X25519", Rsa2048),
    (X25519, "X25519", Rsa2048Pss),
    (MlKem512, "MLKEM512", EcdsaP256),
];

fn files_of(pki: &Pki) -> TempDir {
    let directory = TempDir::new().unwrap();
    for (name, identity) in [("ca", &pki.ca), ("server", &pki.server), ("client", &pki.client)] {
        let path = directory.path().join(name);
        fs::write(path.with_extension("pem"), identity.chain()[0].to_pem()).unwrap();
        fs::write(path.with_extension("key"), identity.key().to_pem()).unwrap();
    }
    directory
}

/// A socket whose peer must answer. TLS needs no clock.
pub struct Tcp(pub TcpStream);

impl Io for Tcp {
    type Error = Error;

    fn now(&self) -> Instant {
        Instant::ZERO
    }

    fn send(&mut self, (): (), bytes: &[u8]) -> Result<(), Error> {
        // A peer that has hung up may have left its alert, which says why.
        let _ = self.0.write_all(bytes);
        Ok(())
    }

    fn receive(
        &mut self,
        out: &mut [u8],
        _: Option<Instant>,
    ) -> Result<Option<((), usize)>, Error> {
        self.0.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        let len = self.0.read(out).unwrap();
        assert_ne!(len, 0, "the peer hung up");
        Ok(Some(((), len)))
    }
}

fn expect(
    event: Event,
    end: &mut Connection<impl Role, Vec<u8>>,
    tcp: &mut Tcp,
) -> Result<(), Error> {
    match drive(end, &mut (), tcp, &mut [0; 1000])? {
        Event::Failed(error) => return Err(error),
        next => assert_eq!(next, event),
    }
    Ok(())
}

/// `s_server`, which sends each line back reversed.
pub struct Reverser {
    _server: Daemon,
    pub address: String,
    _files: TempDir,
}

impl Reverser {
    pub fn start(pki: &Pki, options: &str) -> Self {
        let arguments = format!(
            "s_server -accept 127.0.0.1:0 -rev -cert server.pem -key server.key -Verify 2 \
             -verify_return_error -verifyCAfile ca.pem {options}"
        );
        Self::run(pki, tool("openssl").args(arguments.split(' ')))
    }

    /// Another program that does the same, and prints its address as `s_server` does.
    pub fn run(pki: &Pki, command: &mut Command) -> Self {
        let files = files_of(pki);
        let mut server = Daemon::start(command.current_dir(&files), files.path().join("log"));
        Self { address: server.await_line("ACCEPT "), _server: server, _files: files }
    }

    fn ask(&self, config: &ClientConfig, buffer_len: usize) -> Result<Negotiated, Error> {
        let mut client = Client::new(config, HOST, vec![0; buffer_len])?;
        let tcp = &mut Tcp(TcpStream::connect(&self.address).unwrap());
        expect(Event::Connected, &mut client, tcp)?;
        client.write(b"pqair\n")?;
        let mut line = Vec::new();
        while !line.ends_with(b"\n") {
            expect(Event::Readable, &mut client, tcp)?;
            line.extend(read_all(&mut client));
        }
        assert_eq!(line, b"riaqp\n");
        client.close()?;
        drive_until(&mut client, &mut (), tcp, &mut [0; 100], |_| true)?;
        Ok(client.negotiated().unwrap())
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn our_client_reaches_s_server_on_each_group_and_resumes() {
    for (group, name, signature) in CASES {
        let pki = Pki::of(signature);
        let server = Reverser::start(&pki, &format!("-tls1_3 -groups {name}"));
        let client = pki.client(&[group]).with_resumption();
        for resumed in [false, true] {
            let negotiated = server.ask(&client, MAX_RECORD_LEN).unwrap();
            assert_eq!((negotiated.group, negotiated.resumed), (group, resumed), "{signature:?}");
        }
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn s_client_reaches_our_server_on_each_group() {
    for (group, name, signature) in CASES {
        let pki = Pki::of(signature);
        let (files, listener) = (files_of(&pki), TcpListener::bind("127.0.0.1:0").unwrap());
        let arguments = format!(
            "s_client -connect {} -groups {name} -cert client.pem -key client.key -ign_eof \
             -verifyCAfile ca.pem -verify_return_error -verify_hostname {HOST}",
            listener.local_addr().unwrap()
        );
        let all: Vec<_> = CASES.iter().map(|(group, ..)| *group).collect();
        let mut server = Server::new(&pki.server(&all), buffer()).unwrap();
        let serving = std::thread::spawn(move || {
            let tcp = &mut Tcp(listener.accept().unwrap().0);
            expect(Event::Connected, &mut server, tcp).unwrap();
            server.write(b"hello from pqair\n").and_then(|()| server.close()).unwrap();
            expect(Event::PeerClosed, &mut server, tcp).unwrap();
            server.negotiated().unwrap()
        });
        let printed = output_of(&mut tool_in(&files, "openssl", &arguments));
        assert!(printed.contains("hello from pqair") && printed.contains("Verification: OK"));
        let negotiated = serving.join().unwrap();
        assert_eq!(negotiated.group, group);
        assert!(negotiated.peer_signature.is_some());
        let is_named = printed.contains(&format!("Negotiated TLS1.3 group: {name}"));
        assert!(is_named || !negotiated.post_quantum, "{printed}");
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn a_chain_under_an_slh_dsa_ca_needs_a_longer_buffer() {
    let pki = Pki::mixed([SlhDsaSha2_128f, MlDsa44, MlDsa44], UnixTime::NEVER);
    let server = Reverser::start(&pki, "-groups MLKEM512 -num_tickets 0");
    let client = pki.client(&[MlKem512]);
    assert!(matches!(server.ask(&client, MAX_RECORD_LEN), Err(Error::BufferTooSmall { .. })));
    server.ask(&client, MAX_RECORD_LEN + pki.server.certificate().der().len()).unwrap();
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn an_older_or_classical_server_is_refused_by_name() {
    let pki = Pki::of(EcdsaP256);
    let refusal = |options| {
        let outcome = Reverser::start(&pki, options).ask(&pki.client(&[MlKem512]), MAX_RECORD_LEN);
        outcome.unwrap_err().to_string()
    };
    assert!(refusal("-tls1_2").contains("does not speak TLS 1.3"));
    assert!(refusal("-groups X25519:P-256").contains("no key exchange group"));
}

/// Key files that held both halves did not parse before wolfSSL's pull request 7677.
#[test]
#[ignore = "run by cargo xtask interop"]
fn each_form_of_an_ml_dsa_key_signs_a_handshake() {
    let pki = Pki::of(MlDsa44);
    let (files, server) = (files_of(&pki), Reverser::start(&pki, "-groups MLKEM512"));
    for form in ["seed-only", "priv-only", "seed-priv"] {
        let arguments = format!("pkey -in client.key -provparam ml-dsa.output_formats={form}");
        let pem = output_of(&mut tool_in(&files, "openssl", &arguments));
        let key = Bundle::parse(pem.as_bytes()).unwrap().private_key().unwrap();
        let identity = Identity::new(pki.client.chain(), key).unwrap();
        let client = pki.client(&[MlKem512]).with_credentials(credentials(&identity));
        server.ask(&client, MAX_RECORD_LEN).unwrap();
    }
}

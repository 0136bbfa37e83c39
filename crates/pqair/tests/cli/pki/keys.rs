//! Keys under a passphrase.

use std::fs;
use std::process::Command;

use pqair_testkit::{output_of, python};

use super::{initialised, openssl, text};
use crate::gateway::support::{Gateway, Process, reload};
use crate::support::{Workdir, assert_mentions};

const ENCRYPTED: &str = "-----BEGIN ENCRYPTED PRIVATE KEY-----";

#[test]
fn encrypted_keys_serve_wherever_a_key_is_read() {
    let dir = Workdir::new()
        .with_file("pass", "grüne Tür\n")
        .with_file("windows", "\u{feff}grüne Tür\r\n")
        .with_file("wrong", "grüne tür")
        .with_file("blank", "\n")
        .with_file("units.csv", "serial\na\nb\n");
    dir.run("pki init . --passphrase-file pass");
    assert!(
        ["ca.key", "server.key", "client.key"]
            .iter()
            .all(|it| text(&dir, it).starts_with(ENCRYPTED))
    );

    let batch = "pki batch units.csv --ca ca.pem --out out";
    assert_mentions(dir.refusal(batch), &["ca.key", "encrypted", "--passphrase-file"]);
    assert_mentions(
        dir.refusal(&format!("{batch} --passphrase-file wrong")),
        &["passphrase in wrong is wrong"],
    );
    assert_mentions(dir.refusal(&format!("{batch} --passphrase-file blank")), &["empty"]);
    dir.run(&format!("{batch} --passphrase-file windows --new-passphrase-file wrong"));
    assert!(text(&dir, "out/a.key").starts_with(ENCRYPTED));
    dir.run("pki export out/b.key --as pem --passphrase-file wrong --no-encrypt --out b.key");
    dir.run("pki verify out/b.pem --ca ca.pem --key b.key");

    let gateway = Gateway::start(
        &dir,
        "--cert server.pem --key server.key --ca ca.pem --passphrase-file pass",
    );
    for line in
        gateway.connects("--cert client.pem --key client.key --ca ca.pem --passphrase-file pass")
    {
        assert_mentions(dir.run(&line).0, &["hello"]);
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn openssl_reads_our_encrypted_keys_and_we_read_its() {
    let dir = initialised().with_file("pass", "secret\n").with_file("windows", "secret\r\n");
    dir.run("pki key --algorithm ml-kem-512 --out kem.key");
    for key in ["client.key", "kem.key"] {
        dir.run(&format!(
            "pki export {key} --as pem --new-passphrase-file pass --out ours --force"
        ));
        let public = openssl(&dir, "pkey -in ours -passin file:pass -pubout");
        assert_eq!(public, openssl(&dir, &format!("pkey -in {key} -pubout")));
    }
    let verify =
        |file| format!("pki verify client.pem --ca ca.pem --key theirs --passphrase-file {file}");
    for (form, file) in [
        ("pkey -aes128", "pass"),
        ("pkcs8 -topk8 -outform DER", "pass"),
        ("pkcs8 -topk8 -scrypt", "pass"),
        ("pkcs8 -topk8 -v2 des3 -v2prf hmacWithSHA1", "pass"),
        ("pkcs8 -topk8", "windows"),
    ] {
        openssl(&dir, &format!("{form} -in client.key -passout file:{file} -out theirs"));
        dir.run(&verify(file));
    }
    openssl(&dir, "pkcs8 -topk8 -v1 PBE-SHA1-3DES -in client.key -passout file:pass -out theirs");
    assert_mentions(dir.refusal(&verify("pass")), &["openssl pkcs8 -topk8"]);
}

/// Runs a command on a terminal, and types each answer once its prompt has turned the echo off.
/// It then passes on signals, and what the command prints.
const TYPIST: &str = "
import os, pty, signal, sys, termios, time
answers, command = sys.argv[1].split(), sys.argv[2:]
pid, terminal = pty.fork()
if pid == 0:
    os.execv(command[0], command)
for answer in answers:
    prompt = b''
    while not prompt.endswith(b': '):
        prompt += os.read(terminal, 1)
    print(prompt.decode(), flush=True)
    while termios.tcgetattr(terminal)[3] & termios.ECHO:
        time.sleep(0.01)
    os.write(terminal, answer.encode() + b'\\n')
for number in signal.SIGHUP, signal.SIGTERM:
    signal.signal(number, lambda number, _: os.kill(pid, number))
try:
    while printed := os.read(terminal, 4096):
        os.write(1, printed.replace(b'\\r', b''))
except OSError:
    pass
sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
";

fn typing(dir: &Workdir, answers: &str, line: &str) -> Command {
    let mut python = python();
    python.current_dir(dir.path(".")).args(["-c", TYPIST, answers, env!("CARGO_BIN_EXE_pqair")]);
    python.args(line.split(' '));
    python
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn a_terminal_is_asked_and_an_encrypted_root_gets_an_encrypted_successor() {
    let dir = Workdir::new().with_file("two", "two");
    let typing = |answers, line| output_of(&mut typing(&dir, answers, line));
    typing("one one", "pki init . --encrypt");
    let prompts = typing("oen one two two", "pki roll --ca ca.pem --out new.pem");
    assert_mentions(prompts, &["Passphrase for ca.key", "passphrase is wrong", "new key"]);
    assert!(text(&dir, "new.key").starts_with(ENCRYPTED));
    dir.run("pki verify new.pem --ca new.pem --key new.key --passphrase-file two");
}

/// With few iterations, since a gateway opens its keys again at each reload.
fn encrypt(dir: &Workdir, name: &str, passphrase: &str) {
    let plain = format!("{name}.plain");
    if !dir.path(&plain).exists() {
        fs::rename(dir.path(&format!("{name}.key")), dir.path(&plain)).unwrap();
    }
    let flags = format!("-in {plain} -passout pass:{passphrase} -out {name}.key");
    openssl(dir, &format!("pkcs8 -topk8 -iter 10 {flags}"));
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn a_reload_opens_encrypted_keys_and_asks_nobody() {
    let dir = initialised();
    let line = "gateway --coap 127.0.0.1:0 --tls 127.0.0.1:0 --stop-after 300 --state memory \
                --cert server.pem --key server.key --issuer ca.pem";
    let from_file = dir.command(&format!("{line} --passphrase-file pass"));
    let device = "--cert client.pem --key client.key --ca ca.pem";
    for (command, has_file) in [(from_file, true), (typing(&dir, "one", line), false)] {
        ["ca", "server"].iter().for_each(|name| encrypt(&dir, name, "one"));
        fs::write(dir.path("pass"), "one").unwrap();
        let mut gateway = Gateway::of(Process::start(command));
        // As if it had been a pipe.
        fs::remove_file(dir.path("pass")).unwrap();
        reload(&mut gateway);

        encrypt(&dir, "server", "two");
        gateway.process.signal("HUP");
        let cause = if has_file { "the passphrase in pass is wrong" } else { "--passphrase-file" };
        assert_mentions(gateway.process.expect("the old settings stay"), &["server.key", cause]);
        if has_file {
            fs::write(dir.path("pass"), "two").unwrap();
            reload(&mut gateway);
        }
        dir.run(&format!("enrol coap://{} {device} --out new.pem --force", gateway.coap));
        dir.run(&gateway.connects(device)[1]);
        gateway.process.signal("TERM");
        assert_eq!(gateway.process.finish(), Some(0));
        assert_eq!(gateway.process.log.matches("Passphrase").count(), usize::from(!has_file));
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn a_passphrase_file_from_windows_opens_the_key_or_says_why_not() {
    let dir = initialised().with_file("echoed", "tür \r\n").with_file("ansi", b"t\xfcr\r\n");
    encrypt(&dir, "client", "tür");
    let verify = "pki verify client.pem --ca ca.pem --key client.key --passphrase-file";
    dir.run(&format!("{verify} echoed"));
    assert_mentions(dir.refusal(&format!("{verify} ansi")), &["not in UTF-8"]);
    assert_mentions(dir.run("pki key --out new.key --passphrase-file echoed").1, &["spaces"]);
}

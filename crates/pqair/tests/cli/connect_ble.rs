//! `ble-pair` on real host stacks: the examples on trouble and on NimBLE as the peripheral,
//! bumble's controllers as the radio, and `pqair connect` or a central in Python.

use std::io::{BufRead, BufReader, Lines, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{ChildStdout, Command, Stdio};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use pqair_bluetooth::Backoff;
use pqair_storage::{Kind, MemoryStorage, Record, Slot};
use pqair_testkit::{Running, in_checkout, nimble_peripheral, python, trouble_peripheral};

use crate::support::{Workdir, assert_mentions};

const ADDRESS: &str = "C0:50:51:41:49:52";

/// The example on each stack.
const STACKS: [fn() -> PathBuf; 2] = [trouble_peripheral, nimble_peripheral];

/// A program that is talked to in lines, and ended with the test.
struct Process {
    child: Running,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Process {
    fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child: Running(child) }
    }

    /// The last word of the next line that begins with `start`.
    fn word_after(&mut self, start: &str) -> String {
        let mut lines = self.lines.by_ref().map(Result::unwrap).inspect(|line| println!("{line}"));
        let line = lines.find(|line| line.starts_with(start)).expect(start);
        line.rsplit(' ').next().unwrap().into()
    }

    fn say(&mut self, line: &str) {
        writeln!(self.child.0.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    /// What it has said on standard error, once it has failed.
    fn failure(mut self) -> String {
        let message = io::read_to_string(self.child.0.stderr.take().unwrap()).unwrap();
        assert_eq!(self.child.0.wait().unwrap().code(), Some(1), "{message}");
        message
    }
}

/// The peripheral on one controller, and two more for a central: on TCP, and on the terminal `tty`.
struct Bench {
    peripheral: Process,
    _radio: Process,
    program: PathBuf,
    method: String,
    label: Option<String>,
    controller: String,
    dir: Workdir,
}

impl Bench {
    /// One after the other, for each stack.
    fn each(method: &str) -> impl Iterator<Item = Self> {
        STACKS.into_iter().map(move |program| Self::on(program(), Workdir::new(), method))
    }

    /// The peripheral keeps its records in `flash`.
    fn on(program: PathBuf, dir: Workdir, method: &str) -> Self {
        let script = in_checkout("examples/trouble-peripheral/virtual_radio.py");
        let mut radio = Process::start(python().arg(script).args(["0", "0"]).arg(dir.path("tty")));
        let places = radio.lines.next().unwrap().unwrap();
        let places: Vec<_> = places.split(' ').collect();
        let mut peripheral =
            Process::start(Command::new(&program).args([places[0], method]).arg(dir.path("flash")));
        let label = (method == "printed").then(|| peripheral.word_after("label"));
        peripheral.word_after("advertising");
        Self {
            peripheral,
            _radio: radio,
            program,
            label,
            method: method.into(),
            controller: places[1].into(),
            dir,
        }
    }

    /// Resets the peripheral, and the radio with it.
    fn reset(self) -> Self {
        drop(self.peripheral);
        drop(self._radio);
        fs::remove_file(self.dir.path("tty")).unwrap();
        Self::on(self.program, self.dir, &self.method)
    }

    fn press_button(&mut self) {
        self.command("pair", "pairing mode");
    }

    fn command(&mut self, line: &str, answer: &str) {
        self.peripheral.say(line);
        self.peripheral.word_after(answer);
    }

    fn assert_closed(&self) {
        let refusal = self.dir.failure(&self.line("--just-works --bond stranger"));
        assert_mentions(refusal, &["not in pairing mode"]);
    }

    fn assert_admits(&self, phone: &str) {
        assert_mentions(self.dir.run(&self.line(&format!("--bond {phone} --data hi"))).0, &["HI"]);
    }

    fn assert_has_forgotten(&self, phone: &str) {
        let refusal = self.dir.failure(&self.line(&format!("--bond {phone}")));
        assert_mentions(refusal, &["bond is unknown", "--pair"]);
    }

    /// Changes a byte of each slot of one record in the flash. The first record is the table's own.
    fn damage(&self, record: usize) {
        let mut flash = fs::read(self.dir.path("flash/flash")).unwrap();
        [20, 84].into_iter().for_each(|at| flash[128 * record + at] ^= 1);
        fs::write(self.dir.path("flash/flash"), flash).unwrap();
    }

    /// A `connect` that has a user.
    fn central(&self, flags: &str) -> Process {
        let mut command = self.dir.command(&self.line(flags));
        Process::start(command.stderr(Stdio::piped()))
    }

    fn line(&self, flags: &str) -> String {
        format!("connect ble:// --hci tcp:{} {flags}", self.controller)
    }

    fn python_central(&self, method: &str, kems: &str, mtu: &str, receipts: &str) -> Process {
        let script = in_checkout("crates/pqair/tests/python/ble_pair_central.py");
        Process::start(python().arg(script).args([&self.controller, method, kems, mtu, receipts]))
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn a_central_written_from_the_page_pairs_at_each_mtu_and_nothing_overflows_a_queue_of_8() {
    for mut bench in Bench::each("just-works") {
        for (mtu, receipts, count) in [
            ("23", "receipts", 12),
            ("23", "no-receipts", 0),
            ("185", "no-receipts", 0),
            ("517", "receipts", 12),
        ] {
            bench.press_button();
            let mut central = bench.python_central("just-works", "10", mtu, receipts);
            assert_eq!(central.word_after("done"), format!("receipts={count},resends=0"));
            let place = bench.peripheral.word_after("paired");
            assert_eq!(bench.peripheral.word_after("reconnected"), place);
        }
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn that_central_authenticates_by_each_method_and_with_a_hybrid() {
    for mut bench in Bench::each("numeric") {
        let mut central = bench.python_central("numeric", "22", "185", "receipts");
        assert_eq!(central.word_after("number"), bench.peripheral.word_after("compare"));
        bench.peripheral.say("y");
        central.word_after("done");
    }
    // The peripheral lacks the first KEM of this offer.
    for mut bench in Bench::each("passkey") {
        let mut central = bench.python_central("passkey", "1110", "23", "receipts");
        central.say(&bench.peripheral.word_after("passkey"));
        central.word_after("done");
    }
    for bench in Bench::each("printed") {
        let mut central = bench.python_central("printed", "10", "517", "receipts");
        central.say(bench.label.as_ref().unwrap());
        central.word_after("done");
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn connect_pairs_stores_its_bond_and_reconnects_over_each_bearer_and_port() {
    for mut bench in Bench::each("just-works") {
        let dir = &bench.dir;
        assert_mentions(dir.failure(&bench.line("--bond b")), &["--just-works"]);
        assert!(!dir.path("b").exists());

        let (paired, _) = dir.run(&bench.line("--just-works --bond b --data hello"));
        let expected =
            [ADDRESS, "L2CAP", "x25519-ml-kem-768", "unauthenticated", "paired", "HELLO"];
        assert_mentions(paired, &expected);
        fs::copy(dir.path("b"), dir.path("stolen")).unwrap();
        let long = "x".repeat(512);
        for mtu in [23, 185, 517] {
            let (again, notes) =
                dir.run(&bench.line(&format!("--bond b --gatt --mtu {mtu} --data {long}")));
            assert_mentions(again, &[&format!("MTU {mtu}"), "reconnected", &long.to_uppercase()]);
            assert_eq!(notes, "");
        }
        bench.assert_has_forgotten("stolen");
        #[cfg(unix)]
        {
            use std::os::unix::fs::{PermissionsExt, symlink};
            symlink("b", dir.path("link")).unwrap();
            bench.assert_admits("link");
            assert_eq!(fs::metadata(dir.path("b")).unwrap().permissions().mode() & 0o777, 0o600);
        }
        let (serial, _) =
            dir.run(&format!("connect ble://{ADDRESS} --hci ./tty --bond b --data {long}"));
        assert_mentions(serial, &["reconnected", &long.to_uppercase()]);

        let stored = fs::read(dir.path("b")).unwrap();
        bench.press_button();
        let dir = &bench.dir;
        let weaker = dir.failure(&bench.line("--just-works --bond b --pair --kem ml-kem-512"));
        assert_mentions(weaker, &["weaker"]);
        assert_eq!(fs::read(dir.path("b")).unwrap(), stored);
        let absent =
            format!("connect ble://C1:00:00:00:00:00 --hci tcp:{} --wait 1", bench.controller);
        assert_mentions(dir.failure(&absent), &["to advertise"]);
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn connect_asks_its_user_or_reads_the_label() {
    for mut bench in Bench::each("passkey") {
        let mut central = bench.central("--data hi");
        let passkey = bench.peripheral.word_after("passkey");
        central.say(&format!("{}\n{passkey}", &passkey[..6]));
        assert_eq!(central.word_after("method    passkey"), "(authenticated)");
        assert_eq!(central.word_after("reply"), "HI");
    }
    for mut bench in Bench::each("keyboard") {
        let mut central = bench.central("--data hi");
        let mut prompts = BufReader::new(central.child.0.stderr.take().unwrap()).lines();
        let prompt = prompts.next().unwrap().unwrap();
        bench.peripheral.word_after("type the passkey");
        bench.peripheral.say(prompt.rsplit(' ').next().unwrap());
        assert_eq!(central.word_after("reply"), "HI");
    }
    for mut bench in Bench::each("numeric") {
        let mut central = bench.central("--gatt");
        central.say("n");
        bench.peripheral.word_after("advertising");
        assert_mentions(central.failure(), &["rejected the comparison"]);
    }
    for bench in Bench::each("printed") {
        assert_mentions(bench.dir.failure(&bench.line("")), &["--secret"]);
        fs::write(bench.dir.path("label"), bench.label.clone().unwrap() + "\n").unwrap();
        assert_mentions(bench.dir.run(&bench.line("--secret label")).0, &["printed secret"]);
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn several_phones_share_a_lock_and_none_joins_without_the_button_even_after_damage() {
    for bench in Bench::each("just-works") {
        bench.dir.run(&bench.line("--just-works --bond owner"));
        bench.assert_closed();
        let mut bench = bench.reset();
        bench.assert_closed();
        for phone in ["guest", "heir"] {
            bench.press_button();
            bench.dir.run(&bench.line(&format!("--just-works --bond {phone} --gatt --mtu 23")));
        }
        bench.assert_closed();
        bench.command("forget 1", "forgotten");
        bench.assert_has_forgotten("guest");
        bench.assert_admits("owner");

        bench.damage(1);
        let bench = bench.reset();
        bench.assert_has_forgotten("owner");
        bench.assert_admits("heir");
        bench.damage(3);
        let mut bench = bench.reset();
        bench.assert_closed();
        bench.press_button();
        bench.dir.run(&bench.line("--just-works --bond heir --pair"));

        bench.command("reset", "reset");
        bench.assert_has_forgotten("heir");
        let bench = bench.reset();
        bench.dir.run(&bench.line("--just-works --bond buyer"));
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn a_bond_file_of_the_first_release_reconnects_whatever_another_file_holds() {
    let dir =
        Workdir::new().with_file("lock.bond", include_bytes!("../data/first-release/central.bond"));
    fs::create_dir(dir.path("flash")).unwrap();
    let dir = dir.with_file("flash/bond", include_bytes!("../data/first-release/peripheral.bond"));
    let bench = Bench::on(trouble_peripheral(), dir.with_file("other.bond", [1; 44]), "just-works");
    let message = bench.dir.refusal(&bench.line("--bond other.bond"));
    assert_mentions(message, &["other.bond", "damaged"]);
    let (printed, _) = bench.dir.run(&bench.line("--bond lock.bond --data hi"));
    assert_mentions(printed, &["reconnected", "x25519-ml-kem-768", "HI"]);
    bench.reset().assert_admits("lock.bond");
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn both_ends_remember_a_failure_and_connect_takes_no_passkey_twice() {
    let record = Record::new(Kind::BOND_TABLE, Slot(0));
    for mut bench in Bench::each("passkey") {
        let mut central = bench.central("");
        let is_shown = bench.peripheral.word_after("passkey") == "1234565";
        let wrong = if is_shown { "0000000" } else { "1234565" };
        central.say(wrong);
        assert_mentions(central.failure(), &["authentication failed"]);
        let path = bench.dir.path("flash/flash");
        let (mut flash, mut stored) = (fs::read(&path).unwrap(), [0; 45]);
        record.load(&mut MemoryStorage::new(&mut flash, 64), &mut stored).unwrap();
        assert_eq!(stored[1..], after_failures(1));

        // Its own wait would be over before the peripheral's, if that began anew.
        fs::remove_file(&path).unwrap();
        let bench = bench.reset();
        let mut central = bench.central("");
        central.say(wrong);
        assert_mentions(central.failure(), &["that passkey has been tried"]);

        record.save(&mut MemoryStorage::new(&mut flash, 64), &[&[0], &after_failures(9)]).unwrap();
        fs::write(&path, flash).unwrap();
        fs::remove_file(bench.dir.path(BACKOFF_FILE)).unwrap();
        let bench = bench.reset();
        assert_mentions(bench.central("").failure(), &["peripheral refused: too many attempts"]);
    }
}

const BACKOFF_FILE: &str = "state/pqair/ble-backoff";

fn after_failures(count: u8) -> Vec<u8> {
    let backoff = Backoff::new();
    backoff.restore(count, pqair_host::clock::now());
    backoff.to_bytes().into()
}

#[test]
fn the_wait_after_failures_goes_on_from_run_to_run_and_ends() {
    let dir = Workdir::new();
    let (path, hour) = (dir.path(BACKOFF_FILE), Duration::from_secs(3600));
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let line = "connect ble:// --hci ./absent";
    for (stored, cause) in [(after_failures(9), "--wait"), (b"torn".into(), "damaged")] {
        fs::write(&path, stored).unwrap();
        assert_mentions(dir.failure(line), &["too many pairings have failed", cause]);
        let date = |time| fs::File::options().write(true).open(&path).unwrap().set_modified(time);
        date(SystemTime::now() - hour).unwrap();
        assert_mentions(dir.failure(line), &["cannot talk to the controller"]);
        date(SystemTime::now() + hour).unwrap();
        assert_mentions(dir.failure(line), &["too many pairings have failed"]);
        assert!(fs::metadata(&path).unwrap().modified().unwrap() <= SystemTime::now());
    }
}

#[test]
fn a_label_is_read_as_windows_saves_it() {
    let text = format!("\u{feff}PQAIR1:{}\r\n", "5A".repeat(32));
    for bytes in
        [text.clone().into_bytes(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()]
    {
        let dir = Workdir::new().with_file("label", bytes);
        let failure = dir.failure("connect ble:// --hci ./absent --secret label");
        assert_mentions(failure, &["cannot talk to the controller"]);
    }
}

#[test]
fn bad_input_is_refused_before_any_controller_is_opened() {
    let dir = Workdir::new().with_file("junk", "junk");
    for (line, expected) in [
        ("connect C0:50:51:41:49:52", "no URL"),
        ("connect blee://", "did you mean `ble`"),
        ("connect ble://", "--hci"),
        ("connect ble://C0:50 --hci ./absent", "no Bluetooth address"),
        ("connect ble:// --hci 127.0.0.1:0", "tcp:HOST:PORT"),
        ("connect ble:// --hci ./absent --mtu 22", "23"),
        ("connect ble:// --hci ./absent --kem ml-kem-513", "ml-kem-512"),
        ("connect ble:// --hci ./absent --bond junk", "delete the file"),
        ("connect ble:// --hci ./absent --bond nowhere/bond", "cannot write"),
        ("connect ble:// --hci ./absent --secret junk", "not a printed secret"),
        (&format!("connect ble:// --hci ./absent --data {}", "x".repeat(513)), "512"),
    ] {
        assert_mentions(dir.refusal(line), &[expected]);
    }
}

#[test]
fn a_controller_that_is_absent_or_no_controller_fails_the_connection() {
    let dir = Workdir::new();
    let failure = dir.failure("connect ble:// --hci ./absent");
    assert_mentions(failure, &["cannot talk to the controller"]);
    for (answer, expected) in
        [(&b"HTTP/1.1 400\r\n"[..], "does not speak HCI"), (b"\x04\x0e", "closed")]
    {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let line = format!("connect ble:// --hci tcp:{}", listener.local_addr().unwrap());
        let server = std::thread::spawn(move || {
            let (mut socket, _) = listener.accept().unwrap();
            std::io::Read::read_exact(&mut socket, &mut [0; 4]).unwrap();
            socket.write_all(answer).unwrap();
        });
        assert_mentions(dir.failure(&line), &[expected]);
        server.join().unwrap();
    }
}

//! Each device library does every job in the emulator, within the stack that the header promises.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use pqair_crypto::signature::SignatureId;
use pqair_mcu::{Bytes, Cycles, Entry, Handling, Image, Machine, Timing, Traps};
use pqair_mock::keys;
use pqair_pki::UnixTime;
use pqair_pki::host::{AnyKey, SystemRandom};
use pqair_testkit::{in_checkout, mosquitto, output_of};

use crate::mqtt::tls_gateway;
use crate::{DEVICE_LIBRARIES, directory, package, pqair};

/// What the header adds to the deepest case here, for paths that no case takes: at least, at most.
const MARGIN: [u64; 2] = [256, 1024];

/// The program's `modem`, which connects to a gateway when it is first used.
struct Modem<'a> {
    entry: u32,
    port: &'a str,
    stream: Option<TcpStream>,
}

impl Traps for Modem<'_> {
    fn entries(&self) -> Vec<u32> {
        vec![self.entry]
    }

    fn enter(&mut self, mut entry: Entry<'_>) -> Handling {
        let connect = || TcpStream::connect(format!("127.0.0.1:{}", self.port)).unwrap();
        let stream = self.stream.get_or_insert_with(connect);
        stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        let [address, len, sends, _] = entry.arguments();
        let bytes = entry.ram_mut(address, len as usize).unwrap();
        let count =
            if sends == 0 { stream.read(bytes) } else { stream.write_all(bytes).map(|()| 0) };
        Handling::Return { result: count.unwrap() as u32, cycles: Cycles(0), stack: Bytes(0) }
    }
}

struct Device {
    machine: Machine,
    free: u32,
}

impl Device {
    fn new(variant: &str, compiler: &str, directory: &Path) -> Self {
        let (mut words, program) = (compiler.split(' '), directory.join(variant));
        let mut gcc = Command::new(words.next().unwrap());
        gcc.args(words).args(["-Os", "-Wall", "-Wextra", "-Werror", "-nostartfiles", "-I"]);
        gcc.arg(package().join("include"))
            .arg(in_checkout("crates/device/c/tests/programs/stack.c"));
        gcc.arg(package().join("lib").join(variant).join("libpqair.a"));
        gcc.arg("-T").arg(in_checkout("crates/device/c/tests/programs/stack.ld"));
        output_of(gcc.args(["-Wl,--gc-sections", "-o"]).arg(&program));
        let image = Image::parse(&fs::read(program).unwrap()).unwrap();
        let machine = Machine::new(&image, Timing::for_image(&image));
        Self { free: machine.spare_ram().start, machine }
    }

    /// The address of an array of `pqair_bytes`. Their data is not aligned.
    fn lend(&mut self, files: &[Vec<u8>]) -> u32 {
        let list = self.free.next_multiple_of(4);
        self.free = list + 8 * files.len() as u32;
        for (file, entry) in files.iter().zip((list..).step_by(8)) {
            let (at, len) = (self.free | 1, file.len() as u32);
            self.machine.write(entry, [at, len].map(u32::to_le_bytes).as_flattened()).unwrap();
            self.machine.write(at, file).unwrap();
            self.free = at + len;
        }
        list
    }

    fn address(&self, name: &str) -> u32 {
        self.machine.image().symbol(name).unwrap().address
    }

    fn stack_of(&mut self, entry: &str, arguments: &[u32], port: &str) -> u64 {
        let modem = &mut Modem { entry: self.address("modem") & !1, port, stream: None };
        let call = self.machine.call_with(modem, self.address(entry), arguments, 1 << 31).unwrap();
        assert_eq!(call.result, 0, "the line where {entry}{arguments:?} failed");
        call.stack_bytes.0
    }

    fn promised(&self, job: usize) -> u64 {
        let bytes = self.machine.read(self.address("PROMISED") + 4 * job as u32, 4).unwrap();
        u32::from_le_bytes(bytes.try_into().unwrap()).into()
    }
}

/// The fields of the program's `files`.
fn credentials(directory: &Path, ca: &str, leaves: &str) -> Vec<Vec<u8>> {
    let directory = &directory.join(leaves);
    fs::create_dir(directory).unwrap();
    output_of(&mut pqair(
        directory,
        &format!("pki init keys --ca {ca} --server {leaves} --client {leaves}"),
    ));
    let folder = directory.join("keys");
    let read = |name| ["pem", "key"].map(|it| keys::read(&folder.join(format!("{name}.{it}"))));
    let ca = keys::identity(&folder, "ca");
    let list = ca.issue_crl(&[], UnixTime::now()..=UnixTime::NEVER, &mut SystemRandom).unwrap();
    let mut files = vec![ca.certificate().der().to_vec(), list.view().der().to_vec()];
    for [certificate, key] in ["client", "server"].map(read) {
        files.push(certificate.certificates().unwrap()[0].der().to_vec());
        files.push(match key.any_key().unwrap() {
            AnyKey::Signing(key) => key.to_der().last_chunk::<32>().unwrap().to_vec(),
            key => key.expose_secret().to_vec(),
        });
    }
    files
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn every_job_fits_the_stack_that_the_header_gives() {
    let directory = directory("stack");
    let by_kem = [("ml-dsa-44", "ml-kem-512"), ("ml-dsa-87", "ml-kem-1024")];
    let by_signature = [("ml-dsa-44", "ml-dsa-44"), ("ml-dsa-87", "ml-dsa-87")];
    let files = [by_kem, by_signature]
        .map(|sets| sets.map(|(ca, leaves)| credentials(&directory, ca, leaves)));
    let updates = [SignatureId::MlDsa87, SignatureId::Falcon1024].map(|algorithm| {
        let key = keys::key(algorithm);
        [key.public_key().bytes().to_vec(), key.sign(b"update", &mut SystemRandom).unwrap()]
    });
    let now = u32::try_from(UnixTime::now().as_secs()).unwrap();

    let (_broker, port) = mosquitto(&directory);
    let gateways = by_signature.map(|(_, leaves)| tls_gateway(&directory.join(leaves), Some(port)));

    let mut faults = Vec::new();
    for (variant, compiler) in DEVICE_LIBRARIES {
        let mut device = Device::new(variant, compiler, &directory);
        let lent = files.each_ref().map(|sets| sets.each_ref().map(|set| device.lend(set)));
        let cases = || (0..4).flat_map(|index| [[index, 0], [index, 1]]);
        let edhoc = |[suite, signs]: [u32; 2]| {
            vec![lent[signs as usize][suite as usize / 3], suite, signs, now]
        };
        let tls =
            |[group, is_large]: [u32; 2]| vec![lent[1][is_large as usize], group, is_large, now];
        let [update, by_falcon] = updates.each_ref().map(|it| device.lend(it));
        let jobs: [(_, Vec<_>); 5] = [
            ("pairing", cases().chain([[4, 0]]).map(Vec::from).collect()),
            ("edhoc", cases().map(edhoc).collect()),
            ("tls", cases().map(tls).collect()),
            ("verify", vec![vec![update, 0], vec![update, 1]]),
            ("verify", vec![vec![by_falcon, 2]]),
        ];
        for (index, (job, cases)) in jobs.into_iter().enumerate() {
            // TLS's cases take turns at the small and the large certificates.
            let cases = cases.iter().zip(gateways.iter().cycle());
            let each: Vec<_> =
                cases.map(|(case, (_, port))| device.stack_of(job, case, port)).collect();
            let deepest = each.iter().max().unwrap();
            let (promised, [least, most]) = (device.promised(index), MARGIN.map(|it| deepest + it));
            let line = format!("{variant}, {job}: {each:?} bytes, and the header gives {promised}");
            println!("{line}");
            faults.extend((!(least..=most).contains(&promised)).then_some(line));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

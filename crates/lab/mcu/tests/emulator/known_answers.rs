//! HAETAE, HAWK and SIKE, as `cargo xtask algorithms` builds them, against their authors' answers.

use std::fs;
use std::path::PathBuf;

use aes::Aes256;
use aes::cipher::{BlockCipherEncrypt, KeyInit};
use pqair_mcu::{Bytes, Cycles, Entry, Handling, Image, Machine, Timing, Traps};
use pqair_testkit::{cases_of, hex_field, in_checkout, unhex, vectors};

/// Room for any key or signed message of theirs.
const BUFFER_LEN: usize = 4096;

fn built(name: &str) -> PathBuf {
    in_checkout("target/algorithms").join(name)
}

/// The generator behind NIST's answers: CTR_DRBG on AES-256 (SP 800-90A, 10.2.1).
#[derive(Clone, Default)]
struct Drbg {
    key: [u8; 32],
    counter: u128,
}

impl Drbg {
    fn new(seed: &[u8]) -> Self {
        let mut drbg = Self::default();
        drbg.update(seed);
        drbg
    }

    fn stream(&mut self, len: usize) -> Vec<u8> {
        let cipher = Aes256::new(&self.key.into());
        let blocks = (0..len.div_ceil(16)).flat_map(|_| {
            self.counter = self.counter.wrapping_add(1);
            let mut block = self.counter.to_be_bytes();
            cipher.encrypt_block((&mut block).into());
            block
        });
        blocks.take(len).collect()
    }

    fn update(&mut self, provided: &[u8]) {
        let state: Vec<_> = self.stream(48).iter().zip(provided).map(|(a, b)| a ^ b).collect();
        self.key = *state.first_chunk().unwrap();
        self.counter = u128::from_be_bytes(*state.last_chunk().unwrap());
    }

    fn draw(&mut self, len: usize) -> Vec<u8> {
        let bytes = self.stream(len);
        self.update(&[0; 48]);
        bytes
    }
}

/// An algorithm's file, whose `randombytes` is that generator.
struct Algorithm {
    image: Image,
    drbg: Drbg,
}

impl Traps for Algorithm {
    fn entries(&self) -> Vec<u32> {
        vec![self.image.symbol("randombytes").unwrap().address]
    }

    fn enter(&mut self, mut entry: Entry<'_>) -> Handling {
        let [out, len, ..] = entry.arguments();
        entry.ram_mut(out, len as usize).unwrap().copy_from_slice(&self.drbg.draw(len as usize));
        Handling::Return { result: 0, cycles: Cycles(0), stack: Bytes(0) }
    }
}

enum Argument<'a> {
    Output(usize),
    Input(&'a [u8]),
    /// A pointer and a length.
    Slice(&'a [u8]),
}

use Argument::{Input, Output, Slice};

impl Algorithm {
    fn new(name: &str, seed: &[u8]) -> Self {
        let file = fs::read(built(name)).expect("`cargo xtask algorithms` builds it");
        Self { image: Image::parse(&file).unwrap(), drbg: Drbg::new(seed) }
    }

    /// The outputs of a function, if it returns zero.
    fn call(&mut self, function: &str, arguments: &[Argument<'_>]) -> Option<Vec<Vec<u8>>> {
        let mut machine = Machine::new(&self.image, Timing::ZERO_WAIT);
        let (mut words, mut outputs, mut buffer) = (vec![], vec![], machine.spare_ram().end);
        for argument in arguments {
            buffer -= BUFFER_LEN as u32;
            words.push(buffer);
            match *argument {
                Output(len) => outputs.push((buffer, len)),
                Input(bytes) | Slice(bytes) => machine.write(buffer, bytes).unwrap(),
            }
            if let Slice(bytes) = argument {
                words.push(bytes.len() as u32);
            }
        }
        let address = self.image.symbol(function).unwrap().address;
        let call = machine.call_with(self, address, &words, 2_000_000_000).unwrap();
        let read = |&(address, len)| machine.read(address, len).unwrap().to_vec();
        (call.result == 0).then(|| outputs.iter().map(read).collect())
    }

    fn keys(&mut self, function: &str, [public, secret]: [usize; 2]) -> Vec<Vec<u8>> {
        self.call(function, &[Output(public), Output(secret)]).unwrap()
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn hawk_makes_the_submitted_keys_and_opens_the_submitted_signatures() {
    let file = vectors("hawk-512.json");
    for case in cases_of(&file, "HAWK-512") {
        let [seed, message, public, secret, signed] =
            ["seed", "msg", "pk", "sk", "sm"].map(|field| hex_field(case, field));
        let mut hawk = Algorithm::new("hawk-512.elf", &seed);
        assert_eq!(hawk.keys("crypto_sign_keypair", [1024, 184]), [&public[..], &secret]);

        let mut open = |signed: &[u8]| {
            let arguments = [Output(message.len()), Output(4), Slice(signed), Input(&public)];
            hawk.call("crypto_sign_open", &arguments).map(|mut outputs| outputs.remove(0))
        };
        assert_eq!(open(&signed).as_ref(), Some(&message));
        assert_eq!(open(&[&[!signed[0]], &signed[1..]].concat()), None);
    }
}

/// HAETAE's answers draw a context after the seeds of the keys and of the signature.
fn haetae_context(seed: &[u8]) -> Vec<u8> {
    let mut drbg = Drbg::new(seed);
    let [_, _, len] = [32, 32, 1].map(|len| drbg.draw(len));
    drbg.draw(len[0].into())
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn haetae_opens_the_signatures_of_an_earlier_release() {
    let file = vectors("haetae-2.json");
    for case in cases_of(&file, "HAETAE-2") {
        let [seed, message, public, signature] =
            ["seed", "msg", "pk", "sig"].map(|field| hex_field(case, field));
        let signed = [&signature[..], &message].concat();
        let open = |context: &[u8]| {
            let arguments =
                [Output(message.len()), Output(4), Slice(&signed), Slice(context), Input(&public)];
            let outputs =
                Algorithm::new("haetae-2.elf", &seed).call("crypto_sign_open_ctx", &arguments);
            outputs.map(|mut outputs| outputs.remove(0))
        };
        assert_eq!(open(&haetae_context(&seed)).as_ref(), Some(&message));
        assert_eq!(open(b"another context"), None);
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn haetae_makes_the_keys_and_the_signature_of_its_own_release() {
    let answers = fs::read_to_string(built("haetae-2.rsp")).unwrap();
    let [seed, message, public, secret, signature] =
        ["seed", "msg", "pk", "sk", "sig"].map(|field| {
            let value = answers.lines().find_map(|line| line.strip_prefix(&format!("{field} = ")));
            unhex(value.unwrap())
        });
    let mut haetae = Algorithm::new("haetae-2.elf", &seed);
    assert_eq!(haetae.keys("crypto_sign_keypair", [992, 1408]), [&public[..], &secret]);

    let context = haetae_context(&seed);
    let arguments = [Output(1474), Output(4), Slice(&message), Slice(&context), Input(&secret)];
    assert_eq!(haetae.call("crypto_sign_ctx", &arguments).unwrap()[0], signature);
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn sike_agrees_on_the_submitted_secret() {
    // The first record of PQCkemKAT_374.rsp, in SIKE's submission to NIST's third round. The first
    // seed of every such file is the first draw from the bytes 0 to 47.
    let expected = unhex("35F7F8FF388714DEDC41F139078CEDC9");
    let seed = Drbg::new(&(0..48).collect::<Vec<_>>()).draw(48);

    let mut sike = Algorithm::new("sike-p434.elf", &seed);
    let keys = sike.keys("crypto_kem_keypair", [330, 374]);
    let sent = sike.call("crypto_kem_enc", &[Output(346), Output(16), Input(&keys[0])]).unwrap();
    let received = sike.call("crypto_kem_dec", &[Output(16), Input(&sent[0]), Input(&keys[1])]);
    assert_eq!([&sent[1], &received.unwrap()[0]], [&expected; 2]);
}

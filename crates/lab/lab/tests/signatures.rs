//! Every signature on the emulated Cortex-M4: the host's results, known answers and memory.

use pqair_crypto::falcon::falcon_512;
use pqair_endpoint::{SIGNATURES, SeededRandom};
use pqair_lab::Scenario;
use pqair_lab::bench::{self, BenchRow};
use pqair_lab::image::{Build, EmulatedSignature};
use pqair_mcu::Timing;
use pqair_testkit::{Seeded, hex_field, vectors};

fn bench(settings: &str) -> Vec<BenchRow> {
    bench::run(Scenario::parse(settings, "test").unwrap(), false).unwrap().rows
}

fn device(name: &str) -> EmulatedSignature {
    EmulatedSignature::new(name, Build::Small, Timing::ZERO_WAIT).unwrap()
}

/// A benchmark fails unless every key and signature of the device is the host's, byte for byte.
fn assert_same_as_host(names: &[&str], runs: u32) {
    let rows = bench(&format!("signature = {names:?}\nruns = {runs}"));
    assert_eq!(rows.len(), names.len() * 2 * 3);
    for row in rows {
        let needs_heap = row.algorithm.starts_with("rsa");
        assert_eq!(row.heap_bytes > Some(0), needs_heap, "{row:?}");
        assert!(
            row.ram_bytes >= Some(row.stack_bytes.unwrap() + row.heap_bytes.unwrap()),
            "{row:?}"
        );
    }
}

#[test]
fn the_device_gives_the_hosts_keys_and_signatures() {
    assert_same_as_host(&["ecdsa-p256", "ed25519"], 30);
    assert_same_as_host(&["ml-dsa-44", "ml-dsa-65", "ml-dsa-87"], 2);
    assert_same_as_host(&["falcon-512", "falcon-1024", "slh-dsa-sha2-128f"], 1);
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn the_slowest_algorithms_give_the_hosts_keys_and_signatures_too() {
    assert_same_as_host(&["rsa-2048", "rsa-2048-pss", "slh-dsa-shake-128f"], 1);
}

#[test]
fn the_device_verifies_a_paged_message_and_refuses_forgeries() {
    let message = Seeded::new(1).bytes(3000);
    for builds in SIGNATURES {
        let (name, host) = (builds.id.name(), builds.objects(Build::Small));
        let (random, scratch) = (&mut SeededRandom::new(2), &mut vec![0; 32 * 1024]);
        let mut device = device(name);
        let [mut secret, mut public, mut signature] =
            [device.secret_key, device.public_key, device.signature].map(|it| vec![0; it.len]);
        let context = vec![7; host.signer.info().max_context_len.min(5)];
        host.generator.generate(random, &mut secret, &mut public, scratch).unwrap();
        let whole = &mut [&message[..]];
        host.signer.sign(random, &secret, &context, whole, &mut signature, scratch).unwrap();

        device.page_len = 256;
        let mut verifies = |public: &[u8], message: &[u8], signature: &[u8]| {
            device.board.write(device.public_key, public);
            device.board.write(device.signature, signature);
            device.set_message(&context, message);
            device.verify().unwrap().succeeded()
        };
        assert!(verifies(&public, &message, &signature), "{name}");
        assert!(!verifies(&public, &message[1..], &signature), "{name}");
        assert!(!verifies(&public, &message, &vec![0; signature.len()]), "{name}");
        public[20] ^= 1;
        assert!(!verifies(&public, &message, &signature), "{name}");
    }
}

#[test]
fn falcon_512_keeps_within_its_memory() {
    let rows = bench("signature = 'falcon-512'\nruns = 2");
    let most = |operation| {
        rows.iter()
            .filter(|row| row.operation == operation)
            .filter_map(|row| row.ram_bytes)
            .max()
            .unwrap()
    };
    assert!(most("sign") + falcon_512::SECRET_KEY_LEN as u64 <= 92 * 1024);
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn the_device_makes_nists_slh_dsa_keys() {
    let file = vectors("slh-dsa-128f-keygen.json");
    let cases = file["cases"].as_array().unwrap();
    assert!(!cases.is_empty());
    for case in cases {
        let mut device = device(case["parameterSet"].as_str().unwrap());
        let seed = ["skSeed", "skPrf", "pkSeed"].map(|field| hex_field(case, field)).concat();
        device.board.write(device.random, &seed);
        assert!(device.generate().unwrap().succeeded());
        assert_eq!(device.board.read(device.secret_key), hex_field(case, "sk"));
        assert_eq!(device.board.read(device.public_key), hex_field(case, "pk"));
    }
}

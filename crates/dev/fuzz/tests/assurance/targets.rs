//! The fuzz targets, on their seeds and on what has been found.

use std::fs;
use std::path::Path;
use std::thread;

use pqair_fuzz::{TARGETS, Target};
use pqair_host::pki::dates;
use pqair_pki::UnixTime;
use pqair_pki::host::Bundle;
use pqair_testkit::{Seeded, unhex};

fn try_out(target: &Target) {
    let (mut seeded, seeds) = (Seeded::new(1), target.seeds());
    assert!(!seeds.is_empty());
    let rounds = (128 / seeds.len()).clamp(2, 8);
    for mut seed in seeds {
        for _ in 0..rounds {
            target.run(&seed);
            let at = 1 + seeded.below(seed.len() - 1);
            seed[at] ^= 1 << seeded.below(8);
        }
    }
}

#[test]
fn every_target_takes_its_seeds_and_damaged_copies_of_them() {
    thread::scope(|scope| {
        for target in TARGETS {
            // A thread's name tells which target has failed.
            let named = thread::Builder::new().name(target.name.into());
            named.spawn_scoped(scope, || try_out(target)).unwrap();
        }
    });
}

#[test]
fn the_list_of_targets_is_whole() {
    let listed = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("targets.txt"));
    assert!(listed.unwrap().lines().eq(TARGETS.iter().map(|target| target.name)));
}

#[test]
fn a_key_of_a_private_algorithm_is_refused() {
    let key =
        unhex(&format!("3034 020100 300b06092b0601040181fd5911 04228020 {}", "a7".repeat(32)));
    let refusal = Bundle::parse(&key).and_then(|it| it.any_key()).unwrap_err();
    assert!(refusal.to_string().contains("1.3.6.1.4.1.32473.17"), "{refusal}");
}

#[test]
fn a_date_that_no_certificate_can_hold_is_refused() {
    assert_eq!(dates::parse("@253402300799"), Ok(UnixTime::NEVER));
    for late in ["@253402300800", "@1935403200000", "@19355403000403000"] {
        assert!(dates::parse(late).unwrap_err().contains("not milliseconds"));
    }
}

#[test]
fn a_key_whose_scrypt_has_a_parameter_of_zero_is_refused() {
    let salt = format!("0408 {}", "76".repeat(8));
    let cipher = format!("301d 060960864801650304012a 0410 {}", "2a".repeat(16));
    for costs in ["020100 020101 020101", "020102 020100 020101", "020102 020101 020100"] {
        let scrypt = format!("3020 06092b06010401da47040b 3013 {salt} {costs}");
        let scheme = format!("304e 06092a864886f70d01050d 3041 {scrypt} {cipher}");
        let key = unhex(&format!("3062 {scheme} 0410 {}", "8a".repeat(16)));
        let refusal = Bundle::parse(&key).unwrap().unlock(b"fuzz").unwrap_err();
        assert!(refusal.to_string().contains("old or unusual"), "{refusal}");
    }
}

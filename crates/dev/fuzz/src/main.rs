//! Runs the target that `PQAIR_FUZZ_TARGET` names under libFuzzer, after it has written the
//! target's seeds to the directory `corpus`.

#![no_main]

use std::sync::LazyLock;
use std::{env, fs};

use pqair_fuzz::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("PQAIR_FUZZ_TARGET").unwrap_or_default();
    TARGETS.iter().find(|it| it.name == name).expect("PQAIR_FUZZ_TARGET names no target")
});

libfuzzer_sys::fuzz_target!(init: sow(), |input: &[u8]| TARGET.run(input));

fn sow() {
    fs::create_dir_all("corpus").expect("the directory is writable");
    for (number, seed) in TARGET.seeds().iter().enumerate() {
        fs::write(format!("corpus/seed-{number}"), seed).expect("the directory is writable");
    }
}

//! Chooses the kernels for the target's core, and writes Keccak and AES's S-box for it.

mod aes;
mod keccak;
mod schedule;
mod thumb;

use std::path::PathBuf;
use std::{env, fs, io};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Core {
    CortexM4,
    CortexM33,
    CortexM0Plus,
    Rv32,
}

impl Core {
    fn of(target: &str) -> Option<Self> {
        match target.split_once('-')? {
            _ if env::var_os("CARGO_FEATURE_PORTABLE").is_some() => None,
            ("thumbv7em", "none-eabi" | "none-eabihf") => Some(Self::CortexM4),
            ("thumbv8m.main", "none-eabi" | "none-eabihf") => Some(Self::CortexM33),
            ("thumbv6m" | "thumbv8m.base", "none-eabi") => Some(Self::CortexM0Plus),
            ("riscv32imc" | "riscv32imac" | "riscv32imafc", "unknown-none-elf") => Some(Self::Rv32),
            _ => None,
        }
    }

    /// Its own name for `cfg`, and that of the cores whose kernels it shares.
    fn names(self) -> [&'static str; 2] {
        match self {
            Self::CortexM4 => ["cortex_m4", "thumb2"],
            Self::CortexM33 => ["cortex_m33", "thumb2"],
            Self::CortexM0Plus => ["cortex_m0plus", "scalar"],
            Self::Rv32 => ["rv32", "scalar"],
        }
    }
}

/// What to assemble for. Link-time optimisation reads assembly without the target's features, and
/// Rust's target for the M33 lacks its DSP extension.
fn directives(core: Core, target: &str) -> &'static str {
    // No kernel uses the FPU, but what is assembled after them may.
    match (core, target.ends_with("hf")) {
        (Core::CortexM4, false) => ".cpu cortex-m4",
        (Core::CortexM4, true) => ".cpu cortex-m4\n.fpu fpv4-sp-d16",
        (Core::CortexM33, false) => ".cpu cortex-m33",
        (Core::CortexM33, true) => ".cpu cortex-m33\n.fpu fpv5-sp-d16",
        (Core::CortexM0Plus, _) => "",
        (Core::Rv32, _) => ".option rvc",
    }
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build");
    println!("cargo::rustc-check-cfg=cfg(cortex_m4, cortex_m33, cortex_m0plus, rv32)");
    println!("cargo::rustc-check-cfg=cfg(thumb2, scalar, tuned, nist, opt_level_0, opt_level_3)");
    if let Ok(level @ ("0" | "3")) = env::var("OPT_LEVEL").as_deref() {
        println!("cargo::rustc-cfg=opt_level_{level}");
    }
    let target = env::var("TARGET").unwrap_or_default();
    let core = Core::of(&target);
    // On RV32, Rust 1.95 makes code of the `p192` crate that gives wrong results.
    if target.starts_with("riscv32") || core.is_some_and(|core| core != Core::CortexM4) {
        println!("cargo::rustc-cfg=nist");
    }
    let Some(core) = core else { return Ok(()) };
    for name in core.names().into_iter().chain(["tuned"]) {
        println!("cargo::rustc-cfg={name}");
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    fs::write(out.join("directives.s"), directives(core, &target))?;
    fs::write(out.join("keccak_permute.s"), keccak::permutation(core))?;
    match core {
        Core::CortexM4 | Core::CortexM33 => {
            fs::write(out.join("aes_substitute.s"), aes::substitution(core))
        }
        Core::CortexM0Plus | Core::Rv32 => {
            fs::write(out.join("aes_substitute.rs"), aes::substitution_in_rust())
        }
    }
}

//! The C package: the header, a static library for each target, the ports' sources, and their CMake file.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::{Outcome, cargo, copy, llvm, read, root, run, write};

/// Each library's directory, and Rust's target if it is not the host.
const LIBRARIES: [(&str, Option<&str>); 7] = [
    ("cortex-m4-hard", Some("thumbv7em-none-eabihf")),
    ("cortex-m4-soft", Some("thumbv7em-none-eabi")),
    ("cortex-m33-hard", Some("thumbv8m.main-none-eabihf")),
    ("cortex-m33-soft", Some("thumbv8m.main-none-eabi")),
    ("cortex-m0plus", Some("thumbv6m-none-eabi")),
    ("rv32imc", Some("riscv32imc-unknown-none-elf")),
    ("host", None),
];

pub fn package() -> PathBuf {
    root().join("target/c")
}

pub fn build() -> Outcome {
    build_only(&[])
}

/// With no `variants`, it builds all.
pub fn build_only(variants: &[String]) -> Outcome {
    let names = LIBRARIES.map(|(name, _)| name);
    if let Some(unknown) = variants.iter().find(|it| !names.contains(&it.as_str())) {
        return Err(format!("`{unknown}` is none of {}", names.join(", ")));
    }
    let is_wanted = |name| variants.is_empty() || variants.iter().any(|it| it == name);
    let (built, sources) = (root().join("target"), root().join("crates/device/c"));
    let package = package();
    for (name, target) in LIBRARIES.into_iter().filter(|(name, _)| is_wanted(*name)) {
        let mut cargo = cargo();
        cargo.args(["build", "--locked", "--package", "pqair-c-archive", "--profile", "device"]);
        cargo.arg("--target-dir").arg(&built).args(target.map(|it| format!("--target={it}")));
        run(&mut cargo)?;
        let archive = built.join(target.unwrap_or("")).join("device/libpqair_c_archive.a");
        let library = package.join("lib").join(name).join("libpqair.a");
        copy(&archive, &library)?;
        if target.is_some() || cfg!(target_os = "linux") {
            keep_to_our_names(&library)?;
        }
        if name.starts_with("cortex-m4") {
            mend_p256(&library)?;
        }
    }
    copy(&sources.join("include"), &package.join("include"))?;
    for port in ["ports/freertos", "ports/nimble"] {
        copy(&root().join(port), &package.join("share/pqair").join(port))?;
    }
    ["pqair-config.cmake", "pqair-config-version.cmake"].iter().try_for_each(|name| {
        let text = read(&sources.join("cmake").join(name))?;
        let text = text.replace("@VERSION@", env!("CARGO_PKG_VERSION"));
        write(&package.join("lib/cmake/pqair").join(name), &text)
    })
}

/// Prefixes every other symbol that the library defines. Rust's own `memcpy`, `sqrt` and the like
/// would otherwise replace those of the program's C library.
fn keep_to_our_names(library: &Path) -> Outcome {
    let archive = fs::read(library).map_err(|error| error.to_string())?;
    let names = defined_names(&archive).ok_or("the library has no index of its symbols")?;
    let foreign = names.into_iter().filter(|name| !name.starts_with("pqair_"));
    let renamings: String = foreign.map(|name| format!("{name} pqair_own_{name}\n")).collect();
    let list = library.with_extension("names");
    write(&list, &renamings)?;

    let mut objcopy = llvm("rust-objcopy")?;
    objcopy.args(["--remove-section=.llvmbc", "--remove-section=.llvmcmd", "--strip-debug"]);
    run(objcopy.arg("--redefine-syms").arg(&list).arg(library))?;
    fs::remove_file(list).map_err(|error| error.to_string())
}

/// `p256-cm4` 0.4.0 has `ldm r4, {r6}`, which GNU's assembler turns into `ldr` and LLVM does not.
/// Arm calls that encoding unpredictable, and QEMU faults on it.
fn mend_p256(library: &Path) -> Outcome {
    // Each with the instructions before and after it.
    const LDM: [u8; 10] = *b"\xc0\xc4\x94\xe8\x40\x00\xe5\xfb\x6e\x36";
    const LDR: [u8; 10] = *b"\xc0\xc4\xd4\xf8\x00\x60\xe5\xfb\x6e\x36";

    let mut archive = fs::read(library).map_err(|error| error.to_string())?;
    let at = archive.windows(LDM.len()).position(|bytes| bytes == LDM);
    let at = at.ok_or("p256-cm4 no longer has the instruction that `mend_p256` replaces")?;
    archive[at..at + LDR.len()].copy_from_slice(&LDR);
    fs::write(library, archive).map_err(|error| error.to_string())
}

/// Reads the index that begins a GNU archive: a count, as many offsets, and as many names.
fn defined_names(archive: &[u8]) -> Option<BTreeSet<&str>> {
    const HEADER_LEN: usize = 60;

    let member = archive.strip_prefix(b"!<arch>\n").filter(|it| it.starts_with(b"/ "))?;
    let (count, rest) = member.get(HEADER_LEN..)?.split_first_chunk()?;
    let count = u32::from_be_bytes(*count) as usize;
    let names = rest.get(4 * count..)?.split(|&byte| byte == 0).take(count);
    names.map(|name| str::from_utf8(name).ok()).collect()
}

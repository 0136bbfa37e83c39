//! Android's native libraries, linked without an NDK.

use std::path::Path;
use std::process::Command;

use super::{Job, archive, fresh};
use crate::{Outcome, copy, llvm, run, write};

/// Each ABI, with Rust's target and the linker's name for it.
const ABIS: [(&str, &str, &str); 3] = [
    ("arm64-v8a", "aarch64-linux-android", "aarch64linux"),
    ("armeabi-v7a", "armv7-linux-androideabi", "armelf_linux_eabi"),
    ("x86_64", "x86_64-linux-android", "elf_x86_64"),
];

/// All that a library may take from the system. Android 8 has each of these.
const IMPORTS: [(&str, &str); 2] = [
    (
        "libc.so",
        "__errno __system_property_get abort close free getauxval memcmp memcpy memmove memset \
         open poll posix_memalign read strlen syscall",
    ),
    ("libdl.so", "dlsym"),
];

/// Nothing unwinds, but on 32-bit Arm the tables of Rust's arithmetic name a routine of `std`.
const NO_UNWINDING: &str = "rust_eh_personality = 0;
    SECTIONS { /DISCARD/ : { *(.ARM.exidx*) *(.ARM.extab*) } } INSERT AFTER .text;";

/// Writes `ABI/libpqair_native.so` under `out` for each ABI.
pub fn build(job: &Job, out: &Path) -> Outcome {
    for (abi, target, emulation) in ABIS.into_iter().filter(|it| !job.left_out.contains(&it.1)) {
        let work = fresh(&format!("{target}/link"))?;
        let linker = |name: &str| -> Result<Command, String> {
            let mut lld = llvm("rust-lld")?;
            lld.args(["-flavor", "gnu", "-shared", "-m", emulation, "-soname", name, "-o", name]);
            lld.current_dir(&work);
            Ok(lld)
        };
        // As in the NDK, a stub stands for each of the system's libraries.
        for (library, functions) in IMPORTS {
            let script: String = functions.split(' ').map(|it| format!("{it} = 1;\n")).collect();
            write(&work.join("stub.ld"), &script)?;
            run(linker(library)?.arg("stub.ld"))?;
        }
        write(&work.join("exports.ld"), "{ global: Java_*; local: *; };")?;
        write(&work.join("unwinding.ld"), NO_UNWINDING)?;
        // Android 15 may have pages of 16 KiB.
        let options = "--version-script=exports.ld --undefined-glob=Java_* --no-undefined \
            --script=unwinding.ld \
            --gc-sections --strip-all --eh-frame-hdr --build-id \
            -z max-page-size=16384 -z now -z relro -z noexecstack";
        let name = "libpqair_native.so";
        let libraries = IMPORTS.map(|(library, _)| library);
        run(linker(name)?.args(options.split_whitespace()).arg(archive(target)?).args(libraries))?;
        copy(&work.join(name), &out.join(abi).join(name))?;
    }
    Ok(())
}

//! What a program that uses the whole interface links.

use std::fs;
use std::process::Command;

use pqair_testkit::output_of;

use crate::{DEVICE_LIBRARIES, directory, package};

/// Any reference to the code of a panic, or to a heap, is then an error of the linker's.
const SCRIPT: &str = "SECTIONS {
    /DISCARD/ : { *(.text.*panic* .text.*rust_begin_unwind* .text.*alloc* .ARM.exidx* .eh_frame) }
    .text : { *(.text .text.* .rodata .rodata.*) }
}";

/// One of the binutils that come with a compiler.
fn tool(compiler: &str, name: &str) -> Command {
    Command::new(format!("{}{name}", compiler.split_once("gcc").unwrap().0))
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn nothing_in_the_interface_can_panic_or_allocate() {
    let directory = directory("linking");
    fs::write(directory.join("script.ld"), SCRIPT).unwrap();
    let header = fs::read_to_string(package().join("include/pqair.h")).unwrap();
    for (variant, compiler) in DEVICE_LIBRARIES {
        let library = package().join("lib").join(variant).join("libpqair.a");
        let defined = output_of(tool(compiler, "nm").args(["-gj", "--defined-only"]).arg(&library));
        let is_declared =
            |name: &&str| ["(", ";"].iter().any(|it| header.contains(&format!("{name}{it}")));
        let mut exported: Vec<_> =
            defined.lines().filter(|it| it.starts_with("pqair_")).filter(is_declared).collect();
        // `p256-cm4` checks its indexes.
        exported.retain(|name| !name.starts_with("pqair_ecdsa_p256_"));
        assert!(exported.len() > 70, "{exported:?}");

        let mut ld = tool(compiler, "ld");
        ld.args((variant == "rv32imc").then_some("-melf32lriscv"));
        ld.current_dir(&directory).args(["--gc-sections", "-Tscript.ld", "--entry=pqair_verify"]);
        output_of(ld.args(exported.iter().map(|name| format!("--undefined={name}"))).arg(&library));
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn the_libraries_take_no_name_from_a_program_and_need_none() {
    for (variant, compiler) in DEVICE_LIBRARIES {
        let library = package().join("lib").join(variant).join("libpqair.a");
        let symbols = output_of(tool(compiler, "nm").arg("-gj").arg(library));
        let foreign = symbols.lines().filter(|it| !it.is_empty() && !it.ends_with(':'));
        let foreign: Vec<_> = foreign.filter(|name| !name.starts_with("pqair_")).collect();
        assert!(symbols.contains("pqair_own_memcpy"));
        // Only the tables for unwinding name these, and nothing unwinds.
        assert!(
            foreign.iter().all(|name| name.starts_with("__aeabi_unwind_cpp_pr")),
            "{foreign:?}"
        );
    }
}

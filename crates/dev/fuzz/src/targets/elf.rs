//! A user's ELF, and the instructions in it.

use std::fs;
use std::hint::black_box;
use std::process::Command;

use pqair_mcu::{Image, Machine, Timing};
use pqair_testkit::output_of;

use super::accepted;
use crate::Part;

pub const PROGRAMS: Part = Part { run, seeds };

const PROGRAM: &str = r#"
    #![no_std]
    #![no_main]
    static mut TABLE: [u32; 4] = [1, 2, 3, 4];
    #[panic_handler]
    fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }
    #[unsafe(no_mangle)]
    extern "C" fn _start(at: usize, by: u32) -> u32 {
        unsafe { TABLE[at % 4] = TABLE[by as usize % 4] * by + (by as f32 * 1.5) as u32; TABLE[0] }
    }"#;

fn run(input: &[u8]) {
    let Some(image) = accepted(Image::parse(input)) else { return };
    let entries: Vec<_> = image.symbols().map(|symbol| symbol.address).take(8).collect();
    black_box(image.footprint(&entries));
    let mut machine = Machine::new(&image, Timing::for_image(&image));
    for entry in entries {
        black_box(image.locate(entry).to_string());
        accepted(machine.call(entry, &[1, 2], 500));
    }
}

fn seeds() -> Vec<Vec<u8>> {
    let directory = tempfile::tempdir().unwrap();
    let [source, program] = ["program.rs", "program"].map(|name| directory.path().join(name));
    fs::write(&source, PROGRAM).unwrap();
    let link = |flag| {
        let mut rustc = Command::new("rustc");
        rustc.args(["--target=thumbv7em-none-eabihf", "--edition=2024", "-O", "-Cstrip=debuginfo"]);
        output_of(rustc.args(["-Clink-arg=--nmagic", flag]).arg(&source).arg("-o").arg(&program));
        fs::read(&program).unwrap()
    };
    ["-Clink-arg=--emit-relocs", "-Clink-arg=-Ttext=0x8000000"].map(link).into()
}

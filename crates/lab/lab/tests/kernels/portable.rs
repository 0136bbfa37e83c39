//! The feature `portable` on RV32, where the `p192` crate gives wrong results.

use std::fs;
use std::path::Path;
use std::process::Command;

use pqair_crypto::FixedBytes;
use pqair_crypto::ecdh::P192;
use pqair_crypto::kem::DiffieHellman;
use pqair_mcu::{Core, Image, Machine, Timing};
use pqair_testkit::{Seeded, in_checkout, output_of};

const TARGET: &str = "riscv32imc-unknown-none-elf";

fn image() -> Image {
    let package = Path::new(env!("CARGO_TARGET_TMPDIR")).join("portable");
    let program = in_checkout("crates/lab/lab/tests/kernels/portable/program.rs");
    let crypto = in_checkout("crates/device/crypto");
    let manifest = format!(
        r#"package = {{ name = "portable", edition = "2024" }}
        workspace = {{}}
        bin = [{{ name = "portable", path = {program:?} }}]
        dependencies.pqair-crypto = {{ path = {crypto:?}, features = ["portable"] }}
        profile.release = {{ lto = "fat", codegen-units = 1, panic = "abort" }}"#
    );
    fs::create_dir_all(&package).unwrap();
    fs::write(package.join("Cargo.toml"), manifest).unwrap();
    fs::copy(in_checkout("Cargo.lock"), package.join("Cargo.lock")).unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(&package).args(["rustc", "--release", "--target-dir=.", "--target", TARGET]);
    output_of(cargo.args(["--", "-Clink-arg=--entry=exchange"]));
    Image::parse(&fs::read(package.join(TARGET).join("release/portable")).unwrap()).unwrap()
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn p192_agrees_with_the_host_on_rv32() {
    let (image, mut seeded) = (image(), Seeded::new(1));
    let mut machine = Machine::new(&image, Timing::ZERO_WAIT.with_core(Core::Hazard3));
    let (entry, start) = (image.symbol("exchange").unwrap().address, machine.spare_ram().start);
    let (mut secret, mut peer, mut expected) = ([0; 24], [0; 48], [0; 72]);
    for _ in 0..8 {
        let (scalar, (public, shared)) = (seeded.bytes(24), expected.split_at_mut(48));
        P192.generate(&mut FixedBytes(&seeded.bytes(24)), &mut secret, &mut peer).unwrap();
        P192.generate(&mut FixedBytes(&scalar), &mut secret, public).unwrap();
        P192.agree(&secret, &peer, shared).unwrap();
        machine.write(start, &[&scalar[..], &peer].concat()).unwrap();
        let call = machine.call(entry, &[start, start + 24, start + 72], 1 << 30).unwrap();
        assert_eq!((call.result & 0xff, machine.read(start + 72, 72).unwrap()), (1, &expected[..]));
    }
}

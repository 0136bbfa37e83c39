//! The examples on QEMU's boards, and the sensor against the real gateway.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use pqair_testkit::{assert_mentions, in_checkout, output_of};

use crate::freertos::COUNTED_TIME;
use crate::{cmake, directory, gateway, package, pqair};

/// Runs a program on the board that has the core of a library, and returns what it printed.
fn run_on_board(variant: &str, program: &Path) -> String {
    let board = match variant {
        "cortex-m33-hard" | "cortex-m33-soft" => "qemu-system-arm -machine mps2-an505 -nic user",
        "freertos" => &format!("qemu-system-arm -machine mps2-an386 -nic user {COUNTED_TIME}"),
        "cortex-m0plus" => "qemu-system-arm -machine microbit",
        "rv32imc" => {
            "qemu-system-riscv32 -machine virt -bios none -cpu rv32,a=off,f=off,d=off \
             -netdev user,id=net -device virtio-net-device,netdev=net,bus=virtio-mmio-bus.0"
        }
        _ => "qemu-system-arm -machine mps2-an386 -nic user",
    };
    emulate(board, program)
}

/// The same with any board, which is a command of QEMU's.
pub fn emulate(board: &str, program: &Path) -> String {
    let line = format!("120 {board} -nographic -semihosting -kernel");
    let run = Command::new("timeout").args(line.split_whitespace()).arg(program).output().unwrap();
    let printed = String::from_utf8([run.stdout, run.stderr].concat()).unwrap();
    assert!(run.status.success(), "{printed}");
    printed
}

/// Runs the sensor that `build` makes from a directory of keys and the gateway's port. Returns the
/// program and what it printed.
pub fn send_reading(name: &str, build: impl FnOnce(&Path, &str) -> PathBuf) -> (PathBuf, String) {
    let directory = directory(name);
    output_of(&mut pqair(&directory, "pki init keys --server ml-kem-512 --client ml-kem-512"));
    crate::export_keys(&directory, "keys/server.pem");
    fs::create_dir(directory.join("peers")).unwrap();
    fs::copy(directory.join("keys/client.pem"), directory.join("peers/client.pem")).unwrap();

    let flags = "--coap 127.0.0.1:0 --cert keys/server.pem --key keys/server.key \
                 --peers peers --credential x5t --block-size 512";
    let (mut gateway, port) = gateway(&directory, flags);
    let program = build(&directory, &port);

    let printed = run_on_board(name, &program);
    assert!(printed.contains("connected\nthe gateway has the reading\n"), "{printed}");
    assert_mentions(gateway.await_line("/temperature"), &["21.5 deg"]);
    (program, printed)
}

fn sensor_in_c(variant: &str) -> (PathBuf, String) {
    send_reading(variant, |keys, port| {
        let settings = [
            format!("-DKEYS={}", keys.display()),
            format!("-DGATEWAY_PORT={port}"),
            format!("-DPQAIR_VARIANT={variant}"),
        ];
        cmake("examples/c/qemu", &keys.join("device"), "sensor", &settings)
    })
}

/// Bytes of flash and of RAM.
pub fn memory(program: &Path, printed: &str) -> [f64; 2] {
    let sizes = output_of(Command::new("arm-none-eabi-size").arg(program));
    let text_and_data = sizes.lines().nth(1).unwrap().split_whitespace().take(2);
    let figure = |name| printed.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    let number = |text: &str| text.parse::<f64>().unwrap();
    println!("{sizes}{printed}");
    [text_and_data.map(number).sum(), number(figure("statics ")) + number(figure("stack "))]
}

fn assert_as_priced(program: &Path, printed: &str) {
    let line = "compare --protocol edhoc --device cortex-m4 --kem ml-kem-512 --runs 1 \
                --set handshake.auth=kem --set device.build=small --format json";
    let report = output_of(&mut pqair(program.parent().unwrap(), line));
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    for (name, measured) in ["flash_bytes", "ram_bytes"].into_iter().zip(memory(program, printed)) {
        let priced = report["rows"][0][name].as_f64().unwrap();
        println!("{name}: {measured}, and the lab has {priced}");
        assert!((measured / priced - 1.0).abs() <= 0.1, "{name}: {measured}, not {priced}");
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn the_sensor_costs_what_the_lab_says_and_holds_only_what_it_names() {
    let (program, printed) = sensor_in_c("cortex-m4-hard");
    assert_as_priced(&program, &printed);

    let symbols = |file: &Path| {
        output_of(Command::new("arm-none-eabi-nm").arg("--demangle").arg(file)).to_lowercase()
    };
    let library = symbols(&package().join("lib/cortex-m4-hard/libpqair.a"));
    let linked = symbols(&program);
    assert!(linked.contains("ml_kem"));
    // The library has each of these, which shows that the search would find them.
    for part in ["ml_dsa", "byproof", "bluetooth", "pqair_ble", "bredr", "p256", "25519", "tls"] {
        assert!(library.contains(part), "{part} is not in the library");
        assert!(!linked.contains(part), "{part} is linked");
    }
    for part in ["malloc", "__rust_alloc"] {
        assert!(!linked.contains(part), "{part} is linked");
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn the_sensor_runs_without_an_fpu() {
    let (program, printed) = sensor_in_c("cortex-m4-soft");
    memory(&program, &printed);
    let attributes = output_of(Command::new("arm-none-eabi-readelf").arg("-A").arg(program));
    assert!(!attributes.contains("Tag_FP_arch"), "{attributes}");
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn the_sensor_runs_on_the_cortex_m33_and_on_risc_v() {
    for variant in ["cortex-m33-hard", "cortex-m33-soft", "rv32imc"] {
        sensor_in_c(variant);
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn the_cortex_m0plus_library_pairs_on_the_microbit() {
    let settings = ["-DPQAIR_VARIANT=cortex-m0plus".into()];
    let program = cmake("examples/c/qemu", &directory("microbit"), "pair", &settings);
    let printed = run_on_board("cortex-m0plus", &program);
    assert!(printed.contains("paired\npaired\nthe central has the reading\n"), "{printed}");
    let [_, ram] = memory(&program, &printed);
    assert!(ram < 16.0 * 1024.0, "the stack has reached the statics");
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn the_sensor_in_rust_costs_what_the_lab_says() {
    let (program, printed) = send_reading("rust", |keys, port| {
        let line = "build --locked --package qemu-sensor --features board --profile device \
                    --target thumbv7em-none-eabihf --target-dir target";
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(in_checkout("")).env("KEYS", keys).env("GATEWAY_PORT", port);
        output_of(cargo.args(line.split_whitespace()));
        in_checkout("target/thumbv7em-none-eabihf/device/qemu-sensor")
    });
    assert_as_priced(&program, &printed);
}

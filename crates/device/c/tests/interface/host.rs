//! C programs on the host.

use std::fs;
use std::process::Command;

use pqair_testkit::{in_checkout, output_of};

use crate::{cmake, directory, package};

#[test]
#[ignore = "run by cargo xtask interop"]
fn the_package_runs_its_example_outside_the_checkout() {
    const SCRIPT: &str = r#"
        set -e; elsewhere=$(mktemp -d); trap 'rm -r "$elsewhere"' EXIT; cd "$elsewhere"
        cp -R "$0" prefix; cp -R "$1" examples
        for port in nimble freertos; do test -f prefix/share/pqair/ports/$port/pqair_$port.c; done
        cmake -S examples -B build -DCMAKE_PREFIX_PATH="$PWD/prefix" >&2
        cmake --build build --target lock >&2
        build/lock"#;
    let mut shell = Command::new("sh");
    let printed =
        output_of(shell.args(["-c", SCRIPT]).arg(package()).arg(in_checkout("examples/c")));
    let lines = ["new", "renewed", "renewed"].map(|it| format!("{it} bond 0 says unlock\n"));
    assert_eq!(printed, lines.concat());
}

#[test]
fn each_example_of_a_package_or_a_port_has_at_most_60_lines_of_its_own() {
    for example in [
        "c/ble-pair/device.c",
        "c/lock.c",
        "c/nimble/main.c",
        "c/freertos/edhoc.c",
        "c/freertos/mqtt.c",
        "trouble-peripheral/src/main.rs",
    ] {
        let text = fs::read_to_string(in_checkout("examples").join(example)).unwrap();
        assert!(text.lines().count() <= 60, "{example}");
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn a_peripheral_pairs_stores_its_bond_and_reconnects() {
    let directory = directory("ble-pair");
    let mut run = Command::new(cmake("examples/c", &directory, "ble-pair", &[]));
    run.current_dir(&directory);
    let mut bonds = Vec::new();
    for outcome in ["paired", "reconnected", "reconnected"] {
        let printed = output_of(&mut run);
        let bond = fs::read(directory.join("peripheral.bond")).unwrap();
        assert!(!bonds.contains(&bond), "the bond was not renewed");
        bonds.push(bond);
        assert!(printed.contains(&format!("central: {outcome}\n")), "{printed}");
        assert!(printed.contains(&format!("peripheral: {outcome}\n")), "{printed}");
        assert!(printed.ends_with("central: read 21.5 deg\n"), "{printed}");
        assert_eq!(printed.contains("shows"), outcome == "paired");
    }
    fs::rename(directory.join("central.bond"), directory.join("owner.bond")).unwrap();
    assert!(!run.output().unwrap().status.success(), "a stranger has paired");
    fs::rename(directory.join("owner.bond"), directory.join("central.bond")).unwrap();
    fs::write(directory.join("peripheral.bond"), [1]).unwrap();
    fs::rename(directory.join("central.bond"), directory.join("owner.bond")).unwrap();
    assert!(!run.output().unwrap().status.success(), "a damaged bond has let a stranger pair");
    fs::rename(directory.join("owner.bond"), directory.join("central.bond")).unwrap();
    fs::remove_file(directory.join("peripheral.bond")).unwrap();
    let printed = String::from_utf8(run.output().unwrap().stdout).unwrap();
    assert!(printed.contains("bond is unknown"), "{printed}");

    for name in ["central.bond", "peripheral.bond"] {
        let stored = in_checkout("crates/pqair/tests/data/first-release").join(name);
        fs::copy(stored, directory.join(name)).unwrap();
    }
    assert!(output_of(&mut run).contains("peripheral: reconnected"));
}

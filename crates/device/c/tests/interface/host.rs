//! C programs on the host.

use std::fs;
use std::process::Command;

use pqair_testkit::output_of;

use crate::{cmake, directory};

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

    fs::remove_file(directory.join("central.bond")).unwrap();
    let mut attempts = fs::read(directory.join("peripheral.backoff")).unwrap();
    attempts[1] ^= 1;
    fs::write(directory.join("peripheral.backoff"), attempts).unwrap();
    let printed = String::from_utf8(run.output().unwrap().stdout).unwrap();
    assert!(printed.contains("too many attempts"), "{printed}");
}

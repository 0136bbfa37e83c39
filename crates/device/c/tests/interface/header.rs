//! The committed header is what cbindgen makes of the sources.

use std::{env, fs};

use pqair_c::{STATE_SIZES, constants, error, expanded, fast};
use pqair_testkit::in_checkout;

fn generated() -> String {
    let home = in_checkout("crates/device/c");
    let mut config = cbindgen::Config::from_file(home.join("cbindgen.toml")).unwrap();
    let mut before = include_str!("preamble.h").replace("@VERSION@", env!("CARGO_PKG_VERSION"));
    for (name, value, doc) in
        [error::VALUES, constants::VALUES, fast::VALUES, expanded::VALUES].concat()
    {
        before += &format!("\n//{}\n#define {name} ({value})\n", doc.join("\n//"));
    }
    let states = STATE_SIZES.iter().map(|(name, narrow, wide)| {
        let size = format!("{}_SIZE", name.to_uppercase());
        let definition = format!("#define {size} (sizeof(void *) == 4 ? {narrow} : {wide})");
        format!(
            "{definition}\nstruct {name} {{\n  PQAIR_ALIGNED uint64_t opaque[{size} / 8];\n}};\n\n"
        )
    });
    (config.header, config.trailer) = (Some(before), Some(states.collect::<String>() + "#endif"));
    let builder = cbindgen::Builder::new().with_config(config).with_src(home.join("src/lib.rs"));
    let mut header = Vec::new();
    builder.generate().unwrap().write(&mut header);

    // The library changes these behind a shared reference, so C must not take them for constant.
    let changed = STATE_SIZES.iter().map(|state| state.0).chain(["pqair_resumption"]);
    changed.fold(String::from_utf8(header).unwrap(), |header, name| {
        header.replace(&format!("const struct {name} *"), &format!("struct {name} *"))
    })
}

#[test]
fn the_header_is_current() {
    let (path, header) = (in_checkout("crates/device/c/include/pqair.h"), generated());
    if env::var_os("PQAIR_WRITE_HEADER").is_some() {
        fs::write(&path, &header).unwrap();
    }
    let is_current = fs::read_to_string(path).unwrap() == header;
    assert!(is_current, "run: PQAIR_WRITE_HEADER=1 cargo test -p pqair-c");
}

#[test]
fn every_type_has_the_prefix() {
    for line in generated().lines() {
        let name = line.strip_prefix("typedef struct ");
        assert!(name.is_none_or(|it| it.starts_with("pqair_")), "{line}");
    }
}

#[test]
fn each_code_of_a_refused_pairing_has_its_constant() {
    let meanings = [
        ("LOCAL_FAILURE", "of its own"),
        ("MALFORMED", "malformed"),
        ("VERSION", "version"),
        ("NO_COMMON_KEM", "no KEM"),
        ("JUST_WORKS", "Just Works"),
        ("OOB_MISSING", "out-of-band"),
        ("AUTHENTICATION", "authentication"),
        ("DECLINED", "declined"),
        ("BACKING_OFF", "too many"),
        ("UNKNOWN_BOND", "bond is unknown"),
        ("WEAKER_THAN_BOND", "weaker"),
        ("TIMEOUT", "timed out"),
        ("NOT_PAIRABLE", "pairing mode"),
    ];
    for code in 0..=u8::MAX {
        let reason = pqair_bluetooth::ble_pair::abort_reason(code);
        let (name, _) = meanings.iter().find(|it| reason.contains(it.1)).expect(reason);
        let found = constants::VALUES.iter().find(|it| it.0 == format!("PQAIR_BLE_REFUSED_{name}"));
        assert_eq!(found.unwrap().1, if *name == "LOCAL_FAILURE" { 0 } else { code.into() });
    }
}

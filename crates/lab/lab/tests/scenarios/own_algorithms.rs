//! Algorithms from a user's ELF.

use std::path::Path;

use pqair_testkit::{in_checkout, output_of, tool};

use crate::support::{Workdir, assert_mentions, number};

const TOYS: &str = r#"
[algorithms.toy-kem]
kind = "kem"
elf = "toy.elf"
symbol_prefix = "toy_"
public_key_bytes = 800
secret_key_bytes = 64
ciphertext_bytes = 768

[algorithms.toy-sign]
kind = "signature"
elf = "toy.elf"
symbol_prefix = "toy_"
public_key_bytes = 800
secret_key_bytes = 64
signature_bytes = 300
"#;

/// Builds `toy.elf` as the manual says to.
fn build(dir: &Workdir, options: &str) {
    const FLAGS: &str = "-mcpu=cortex-m4 -mthumb -O2 -ffunction-sections -fdata-sections \
        -nostartfiles --specs=nano.specs --specs=nosys.specs -Wl,--emit-relocs,--unique";

    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let example = in_checkout("examples/own-algorithm");
    let mut gcc = tool("arm-none-eabi-gcc");
    gcc.args(FLAGS.split(' ')).args(options.split_whitespace());
    gcc.arg("-T")
        .arg(example.join("algorithm.ld"))
        .arg(here.join("tests/scenarios/own_algorithms/toy.c"));
    if !options.contains("OWN_RANDOMBYTES") {
        gcc.arg(example.join("randombytes.c"));
    }
    output_of(gcc.arg("-o").arg(dir.path("toy.elf")));
}

fn dir_with(options: &str) -> Workdir {
    let dir = Workdir::new().with_file("toys.toml", TOYS);
    build(&dir, options);
    dir
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn a_kem_runs_in_each_protocol_with_its_own_cycles_and_memory() {
    let dir = dir_with("");
    let bench = dir.rows("bench toys.toml --kem toy-kem --runs 2 --profile");
    let [keygen, encaps, decaps, both] = &bench[..] else { panic!("{bench:#?}") };
    assert!((500_000.0..1_500_000.0).contains(&number(keygen, "cycles")));
    assert!((5000.0..5100.0).contains(&number(encaps, "heap_bytes")));
    assert!((20_000.0..20_100.0).contains(&number(decaps, "stack_bytes")));
    assert!(number(decaps, "flash_bytes") < number(encaps, "flash_bytes"));
    assert_eq!([&both["basis"], &both["algorithm_status"]], ["emulated", "unknown"]);
    let functions = keygen["profile"].as_array().unwrap();
    assert_eq!(
        functions.iter().map(|it| number(it, "cycles")).sum::<f64>(),
        number(keygen, "cycles")
    );

    let line = "compare toys.toml --kem ml-kem-512,toy-kem --protocol bredr,ble-pair,edhoc \
                --signature ecdsa-p256 --device cortex-m4 --set handshake.role=initiator --runs 2";
    let rows = dir.rows(line);
    let of = |kem: &'static str| rows.iter().filter(move |row| row["kem"] == kem);
    assert_eq!(of("toy-kem").count(), 3);
    for (ours, toy) in of("ml-kem-512").zip(of("toy-kem")) {
        assert_eq!([&toy["status"], &toy["basis"]], ["ok", "emulated"], "{toy:#}");
        assert_eq!((&toy["completed"], &toy["payload_bytes"]), (&2.into(), &ours["payload_bytes"]));
        assert!(number(toy, "stack_bytes") > 20_000.0 && number(toy, "time_ms") > 0.0);
        assert!(number(toy, "device_cycles") > number(both, "cycles"));
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn a_rebuilt_file_is_not_priced_from_the_cache() {
    let dir = dir_with("");
    let line = "compare toys.toml --kem toy-kem --device cortex-m4 --runs 1";
    let before = number(&dir.rows(line)[0], "device_cycles");
    build(&dir, "-DWORK=200000");
    assert!(number(&dir.rows(line)[0], "device_cycles") > before + 400_000.0);
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn signatures_in_every_dialect_sign_certificates_and_handshakes() {
    const WIDE: &str = "-DLENGTH=uint64_t -DOWN_RANDOMBYTES";

    // The last has NIST's header and the example's `randombytes`, which has PQClean's.
    let framed = format!("{WIDE} -DFRAMED -DCONTEXT");
    for options in ["", "-DFRAMED -DCONTEXT", WIDE, &framed, "-DLENGTH=uint64_t"] {
        let line = "compare toys.toml --protocol edhoc --kem toy-kem --signature toy-sign --runs 8 \
                    --set handshake.credential=x5chain";
        let row = &dir_with(options).rows(line)[0];
        assert_eq!((&row["status"], &row["completed"]), (&"ok".into(), &8.into()), "{row:#}");
        assert_mentions(&row["warnings"], &["host has no stated cost for toy-sign"]);
        // A key and two signatures.
        assert!((1400.0..1900.0).contains(&row["detail"]["message_bytes"][2].as_f64().unwrap()));
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn what_is_wrong_with_a_file_is_named() {
    let dir = dir_with("");
    let refusal = |dir: Workdir, from: &str, to: &str| {
        let dir = dir.with_file("bad.toml", TOYS.replace(from, to));
        let message =
            dir.refusal("compare bad.toml --protocol edhoc --kem toy-kem --signature toy-sign");
        (dir, message)
    };
    let cases: [(_, _, &[_]); 6] = [
        (
            "\"toy_\"",
            "\"TOY_\"",
            &["bad.toml:4", "no symbol `TOY_crypto_kem_keypair`", "= \"toy_\""],
        ),
        (
            "= 800",
            "= 799",
            &["`toy_crypto_kem_keypair`", "writes 800 bytes", "public_key_bytes is 799"],
        ),
        ("= 64", "= 32", &["overruns", "secret_key_bytes is 32"]),
        (
            "= 768",
            "= 700",
            &["`toy_crypto_kem_enc`", "writes 768 bytes", "ciphertext_bytes is 700"],
        ),
        ("= 300", "= 200", &["`toy_crypto_sign`", "writes 300 bytes", "signature_bytes is 200"]),
        ("= 768", "= 768\nmax_instructions = 1000", &["limit of 1000 instructions"]),
    ];
    let dir = cases.into_iter().fold(dir, |dir, (from, to, parts)| {
        let (dir, message) = refusal(dir, from, to);
        assert_mentions(message, parts);
        dir
    });

    let dir = dir.with_file("roomy.toml", TOYS.replace("= 768", "= 1088"));
    let rows = dir.rows("compare roomy.toml --kem toy-kem --runs 1");
    assert_mentions(&rows[0]["warnings"], &["writes only 768 bytes, and ciphertext_bytes is 1088"]);

    build(&dir, "-DDISAGREE");
    assert_mentions(
        dir.refusal("compare toys.toml --kem toy-kem"),
        &["disagree on the shared secret"],
    );
    assert_mentions(
        dir.refusal("bench toys.toml --signature toy-sign"),
        &["disagree on the signature"],
    );
    build(&dir, "-DCRASH");
    assert_mentions(dir.refusal("bench toys.toml"), &["0x70000000", "toy_crypto_kem_dec+0x"]);

    for (options, core) in [
        ("-mcpu=cortex-m33", "Cortex-M33"),
        ("-mcpu=cortex-m7 -mfloat-abi=hard", "FPv5"),
        ("-mcpu=cortex-a9", "Cortex-A"),
    ] {
        build(&dir, options);
        assert_mentions(dir.refusal("bench toys.toml"), &[core, "not for a Cortex-M4"]);
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn a_file_whose_sections_are_merged_counts_whole_and_says_so() {
    const MERGING: &str = "SECTIONS { .all 0x08100000 : { *(.text*) } }";

    let dir = dir_with("").with_file("merging.ld", MERGING);
    let warns = || {
        let rows = dir.rows("compare toys.toml --kem toy-kem --runs 1");
        rows[0]["warnings"].to_string().contains("merges no sections")
    };
    assert!(!warns());
    build(&dir, &format!("-T {}", dir.path("merging.ld").display()));
    assert!(warns());
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn a_file_runs_on_any_core_that_has_its_instructions() {
    let dir = dir_with("-mcpu=cortex-m0plus");
    let line = "compare toys.toml --kem toy-kem --runs 1 --device rp2040,nrf52840";
    let warns =
        |row: &serde_json::Value| row["warnings"].to_string().contains("compiled for a Cortex-M0+");
    assert_eq!(dir.rows(line).iter().map(warns).collect::<Vec<_>>(), [false, true]);
    let refusal = dir.refusal("compare toys.toml --kem toy-kem --device esp32-c3");
    assert_mentions(refusal, &["toy.elf", "for a Cortex-M0+, not for a RISC-V core"]);
}

#[test]
fn files_that_are_no_algorithm_for_this_processor_are_refused() {
    let mut xtensa = pqair_lab::image::CORTEX_M4.elf[..4096].to_vec();
    xtensa[18] = 94;
    let files: [(&[u8], _); 3] = [
        (&xtensa, "for Xtensa, not for a Cortex-M4"),
        (b"text", "not an ELF file"),
        (pqair_lab::image::CORTEX_M4.elf, "no symbol `toy_crypto_kem_keypair`"),
    ];
    for (file, cause) in files {
        let dir = Workdir::new().with_file("toys.toml", TOYS).with_file("toy.elf", file);
        assert_mentions(dir.refusal("bench toys.toml"), &["toys.toml:4", "toy.elf", cause]);
    }
    let dir = Workdir::new().with_file("toys.toml", TOYS);
    assert_mentions(dir.refusal("compare toys.toml"), &["cannot read", "toy.elf"]);
}

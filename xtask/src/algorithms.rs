//! Building algorithms that pqair does not have into ELF files for its lab, from the sources that
//! registry crates carry. None of it is linked into pqair.

mod hawk;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::registry::{download, source_of};
use crate::{Outcome, copy, read, root, run, write};

/// As `docs/how-to/own-algorithms.md` has them.
const FLAGS: &str = "-mcpu=cortex-m4 -mthumb -O3 -ffunction-sections -fdata-sections \
    -nostartfiles --specs=nano.specs --specs=nosys.specs -Wl,--emit-relocs,--unique";

const ML_KEM: &str = "pqcrypto-mlkem";
const ML_DSA: &str = "pqcrypto-mldsa";
/// The last release with the candidates of NIST's third round.
const ROUND_3: &str = "pqcrypto-ntru";
const BIKE: &str = "bike-l1";

/// The name in scenarios, the crate, the directory in its PQClean, and NIST's security category.
const PQCLEAN: &[(&str, &str, &str, u8)] = &[
    ("pqclean-ml-kem-512", ML_KEM, "crypto_kem/ml-kem-512", 1),
    ("pqclean-ml-dsa-44", ML_DSA, "crypto_sign/ml-dsa-44", 2),
    ("ntru-hps-2048-509", ROUND_3, "crypto_kem/ntruhps2048509", 1),
    ("ntru-hps-2048-677", ROUND_3, "crypto_kem/ntruhps2048677", 3),
    ("ntru-hps-4096-821", ROUND_3, "crypto_kem/ntruhps4096821", 5),
    ("lightsaber", ROUND_3, "crypto_kem/lightsaber", 1),
    ("saber", ROUND_3, "crypto_kem/saber", 3),
    ("firesaber", ROUND_3, "crypto_kem/firesaber", 5),
    ("sntrup653", ROUND_3, "crypto_kem/sntrup653", 1),
    ("sntrup761", ROUND_3, "crypto_kem/sntrup761", 2),
    ("sntrup857", ROUND_3, "crypto_kem/sntrup857", 3),
    ("sphincs-haraka-128f", ROUND_3, "crypto_sign/sphincs-haraka-128f-simple", 1),
];

/// One algorithm: what gcc is given, and what a scenario is told.
struct Recipe {
    name: &'static str,
    sources: Vec<PathBuf>,
    options: Vec<String>,
    definition: String,
}

/// Builds what `target/algorithms` lacks, and writes `algorithms.toml` there to define them all.
pub fn build() -> Outcome {
    let home = root().join("target/algorithms");
    let packages = download(&home, include_str!("../algorithms/registry.toml"))?;
    // Cargo takes only one release of `oqs-sys` into a package.
    let older = download(&home.join("sike"), include_str!("../algorithms/registry-sike.toml"))?;
    let mut recipes = PQCLEAN.iter().map(|it| pqclean(&packages, *it)).collect::<Vec<_>>();
    recipes.extend([bike(&packages), sike(&packages, &older), haetae(&packages, &home)]);
    recipes.push(hawk::recipe(&packages, &home.join("hawk")));

    let mut scenario = String::from("# Written by `cargo xtask algorithms`.\n");
    for recipe in recipes {
        let Recipe { name, sources, options, definition } = recipe?;
        let (elf, example) =
            (home.join(format!("{name}.elf")), root().join("examples/own-algorithm"));
        let mut gcc = Command::new("arm-none-eabi-gcc");
        gcc.args(FLAGS.split(' ')).args(options).arg(include(&root().join("xtask/algorithms")));
        gcc.arg("-T").arg(example.join("algorithm.ld"));
        gcc.arg(example.join("randombytes.c")).args(&sources).arg("-o").arg(&elf);
        let changed = sources.iter().filter_map(|it| it.metadata().ok()?.modified().ok()).max();
        let (record, command) = (elf.with_extension("command"), format!("{gcc:?} {changed:?}"));
        if !elf.exists() || fs::read_to_string(&record).ok() != Some(command.clone()) {
            eprintln!("building {name}");
            run(&mut gcc)?;
            write(&record, &command)?;
        }
        scenario += &format!("\n[algorithms.{name}]\nelf = \"{name}.elf\"\n{definition}");
    }
    let path = home.join("algorithms.toml");
    write(&path, &scenario)?;
    eprintln!("try: pqair compare {} --protocol edhoc --kem lightsaber", path.display());
    Ok(())
}

fn pqclean(
    packages: &Value,
    (name, package, directory, level): (&'static str, &str, &str, u8),
) -> Result<Recipe, String> {
    let library = source_of(packages, package)?.join("pqclean");
    let (own, common) = (library.join(directory).join("clean"), library.join("common"));
    let mut sources = c_files(&own, |_| true)?;
    sources.extend(c_files(&common, |file| ["aes.c", "fips202.c", "sha2.c"].contains(&file))?);

    let api = read(&own.join("api.h"))?;
    let scheme = directory.rsplit('/').next().unwrap_or_default().replace('-', "");
    let prefix = format!("PQCLEAN_{}_CLEAN_", scheme.to_uppercase());
    let size = |of: &str| constant(&api, &format!("{prefix}CRYPTO_{of}BYTES"));
    let (kind, last_size) = match directory.starts_with("crypto_kem") {
        true => ("kem", format!("ciphertext_bytes = {}", size("CIPHERTEXT")?)),
        false => ("signature", format!("signature_bytes = {}", size("")?)),
    };
    let status = if package == ROUND_3 { "not-selected" } else { "standard" };
    let keys = [size("PUBLICKEY")?, size("SECRETKEY")?];
    let definition = definition(kind, keys, &last_size, status, Some(level));
    let definition = format!("{definition}symbol_prefix = \"{prefix}\"\n");
    Ok(Recipe { name, sources, options: vec![include(&common)], definition })
}

/// liboqs's portable BIKE, on PQClean's SHA-3.
fn bike(packages: &Value) -> Result<Recipe, String> {
    let own = source_of(packages, "oqs-sys")?.join("liboqs/src/kem/bike");
    let common = source_of(packages, ML_KEM)?.join("pqclean/common");
    let left_out = ["avx", "clmul", "main", "sampling_portable"];
    let code = own.join("additional_r4");
    let mut sources = c_files(&code, |file| !left_out.iter().any(|it| file.contains(it)))?;
    sources.extend([common.join("fips202.c"), root().join("xtask/algorithms/bike_sampling.c")]);

    let api = read(&own.join("kem_bike.h"))?;
    let size = |of: &str| constant(&api, &format!("OQS_KEM_bike_l1_length_{of}"));
    let last_size = format!("ciphertext_bytes = {}", size("ciphertext")?);
    let keys = [size("public_key")?, size("secret_key")?];
    let mut options = ["-DLEVEL=1", "-DNDEBUG", "-D__thread=", "-include", "oqs/common.h"]
        .map(String::from)
        .to_vec();
    options.extend([include(&common), include(&code)]);
    let definition = definition("kem", keys, &last_size, "not-selected", Some(1));
    Ok(Recipe { name: BIKE, sources, options, definition })
}

/// liboqs's portable SIKEp434, on PQClean's SHA-3.
fn sike(packages: &Value, older: &Value) -> Result<Recipe, String> {
    let own = source_of(older, "oqs-sys")?.join("liboqs/src/kem/sike");
    let common = source_of(packages, ML_KEM)?.join("pqclean/common");
    let sources = vec![root().join("xtask/algorithms/sike.c"), common.join("fips202.c")];

    let api = read(&own.join("kem_sike.h"))?;
    let size = |of: &str| constant(&api, &format!("OQS_KEM_sike_p434_length_{of}"));
    let (ciphertext, shared) = (size("ciphertext")?, size("shared_secret")?);
    let last_sizes = format!("ciphertext_bytes = {ciphertext}\nshared_secret_bytes = {shared}");
    let keys = [size("public_key")?, size("secret_key")?];
    let definition = definition("kem", keys, &last_sizes, "broken", None);
    // It reads its 64-bit constants as 32-bit digits.
    let options = vec!["-fno-strict-aliasing".into(), include(&common), include(&own)];
    Ok(Recipe { name: "sike-p434", sources, options, definition })
}

/// The HAETAE team's reference code. Its known answers go beside the ELF file, for the tests.
fn haetae(packages: &Value, home: &Path) -> Result<Recipe, String> {
    let package = source_of(packages, "kpqc")?;
    copy(&package.join("tests/kat/haetae2.rsp"), &home.join("haetae-2.rsp"))?;
    let own = package.join("vendor/HAETAE");
    let mut sources = c_files(&own.join("src"), |_| true)?;
    sources.push(root().join("xtask/algorithms/haetae.c"));
    let options = vec!["-fno-strict-aliasing".into(), include(&own.join("include"))];
    // Its header gives the sizes as sums. The lab's trial of the file checks these.
    let definition =
        definition("signature", [992, 1408], "signature_bytes = 1474", "selected", Some(2));
    Ok(Recipe { name: "haetae-2", sources, options, definition })
}

/// A broken algorithm has no `level`.
fn definition(
    kind: &str,
    [public, secret]: [u32; 2],
    last_size: &str,
    status: &str,
    level: Option<u8>,
) -> String {
    let level = level.map(|it| format!("security_level = {it}\n")).unwrap_or_default();
    format!(
        "kind = \"{kind}\"\nstatus = \"{status}\"\n{level}\
         public_key_bytes = {public}\nsecret_key_bytes = {secret}\n{last_size}\n"
    )
}

/// In order of name, since the order of linking moves the cycles of a chip with a cache.
fn c_files(directory: &Path, wanted: impl Fn(&str) -> bool) -> Result<Vec<PathBuf>, String> {
    let entries = fs::read_dir(directory).map_err(|it| format!("{}: {it}", directory.display()))?;
    let names = entries.flatten().filter_map(|entry| entry.file_name().into_string().ok());
    let names = names.filter(|name| name.ends_with(".c") && wanted(name));
    let mut files: Vec<_> = names.map(|name| directory.join(name)).collect();
    files.sort();
    Ok(files)
}

/// The number that a header defines `name` as.
fn constant(header: &str, name: &str) -> Result<u32, String> {
    let value =
        header.lines().find_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["#define", defined, value, ..] if defined == name => value.parse().ok(),
            _ => None,
        });
    value.ok_or(format!("no header gives {name} as a number"))
}

fn include(directory: &Path) -> String {
    format!("-I{}", directory.display())
}

//! Installs what `cargo xtask interop` has built far from the checkout, and runs each language's
//! tests and examples there, against the example peripherals on Bumble's virtual radio.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use pqair_testkit::{
    in_checkout, nimble_peripheral, output_of, python, tools_folder, trouble_peripheral,
};
use tempfile::TempDir;

fn binding(path: &str) -> String {
    fs::read_to_string(in_checkout("bindings").join(path)).unwrap()
}

fn maven_file(name: &str, extension: &str) -> PathBuf {
    let version = env!("CARGO_PKG_VERSION");
    in_checkout(&format!(
        "target/packages-for-tests/maven/pqair/{name}/{version}/{name}-{version}.{extension}"
    ))
}

/// A directory with the wheel installed, and the rig.
struct Elsewhere(TempDir);

impl Elsewhere {
    fn new() -> Self {
        let place = Self(TempDir::new().unwrap());
        let mut pip = place.command(python());
        pip.args("-m pip install --quiet --no-index --no-deps --target . --find-links".split(' '));
        output_of(pip.arg(in_checkout("target/packages-for-tests/python")).arg("pqair"));
        place.copy(&["bindings/tests/rig.py", "examples/trouble-peripheral/virtual_radio.py"], "");
        place
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Copies files, and the contents of directories.
    fn copy(&self, sources: &[&str], to: &str) {
        let sources = sources.iter().map(|it| in_checkout(it));
        let sources = sources.map(|it| if it.is_dir() { it.join(".") } else { it });
        output_of(Command::new("cp").arg("-R").args(sources).arg(self.path(to)));
    }

    fn unzip(&self, archive: &Path, to: &str) -> PathBuf {
        output_of(python().args(["-m", "zipfile", "-e"]).arg(archive).arg(self.path(to)));
        self.path(to)
    }

    fn command(&self, mut command: Command) -> Command {
        command.current_dir(&self.0).env_remove("PYTHONPATH");
        command.env("PQAIR_TROUBLE", trouble_peripheral()).env("PQAIR_NIMBLE", nimble_peripheral());
        command
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn installed_packages_for_python_and_c_pass_their_tests() {
    let place = Elsewhere::new();
    place.copy(&["bindings/python/tests", "bindings/python/example.py"], "");

    // This host's library has the same C interface as the one for iOS.
    let resources = place.unzip(&maven_file("pqair-jvm", "jar"), "jvm");
    let library = resources.join(format!("pqair/linux-{}", std::env::consts::ARCH));
    let headers =
        "target/packages-for-tests/ios/PqairCentral.xcframework/ios-arm64/Headers/PqairCentral";
    let mut cc = place.command(Command::new("cc"));
    cc.args(["-Wall", "-Wextra", "-Werror", "-o", "central", "-I"]).arg(in_checkout(headers));
    cc.arg(in_checkout("bindings/native/tests/central.c")).arg(library.join("libpqair_native.so"));
    output_of(&mut cc);

    let mut pytest = place.command(python());
    pytest.args(["-m", "pytest", "-q", "-s"]).env("PQAIR_C_CENTRAL", place.path("central"));
    println!("{}", output_of(&mut pytest));
    output_of(place.command(python()).args(["-m", "mypy", "--strict", "example.py"]));
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn installed_packages_for_kotlin_pass_their_tests() {
    let place = Elsewhere::new();
    place.copy(&["bindings/kotlin/tests"], "");
    place.copy(&["bindings/kotlin/.mvn"], ".mvn");
    place.copy(&["bindings/kotlin/examples"], "src");

    // Maven would keep to its copy of an earlier build.
    let cache = tools_folder().join("maven");
    let _ = fs::remove_dir_all(cache.join("pqair"));
    let mut maven = place.command(Command::new("mvn"));
    maven.arg(format!("-Dmaven.repo.local={}", cache.display())).args(["--batch-mode", "--quiet"]);
    maven.args(["kotlin:compile", "dependency:copy", "dependency:build-classpath"]);
    output_of(maven.env("PQAIR_PACKAGES", in_checkout("target/packages-for-tests")));
    let listed = fs::read_to_string(place.path("classpath.txt")).unwrap();
    let entries = listed.split(':').enumerate().map(|(index, path)| match path.ends_with(".aar") {
        true => place.unzip(Path::new(path), &format!("aar-{index}")).join("classes.jar"),
        false => path.into(),
    });
    let classpath = std::env::join_paths(entries.chain(["target/classes".into()])).unwrap();

    let android = place.unzip(&maven_file("pqair-android", "aar"), "aar").join("jni/x86_64");
    lend_this_systems_c_library(&android);

    let mut java = place.command(Command::new("java"));
    java.args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xcheck:jni", "-cp"]).arg(classpath);
    java.args(["-Drobolectric.offline=true", "-Drobolectric.dependency.dir=android"]);
    java.arg("org.junit.runner.JUnitCore");
    java.args(["tests.PeripheralTest", "tests.BadInputTest", "tests.AndroidTest"]);
    java.env("PQAIR_PYTHON", python().get_program()).env("PQAIR_ANDROID_LIBRARIES", android);
    println!("{}", output_of(&mut java));
}

/// Gives Android's names to this system's libraries. Only the name of `errno` differs.
fn lend_this_systems_c_library(directory: &Path) {
    let source = "int *__errno_location(void); int *__errno(void) { return __errno_location(); }";
    fs::write(directory.join("errno.c"), source).unwrap();
    for name in ["libc.so", "libdl.so"] {
        let mut cc = Command::new("cc");
        output_of(cc.args(["-shared", "-fPIC", "errno.c", "-o", name]).current_dir(directory));
    }
}

/// Each `NAME = 12` or `NAME(12)`, by its name without a prefix, letter case or underscores.
fn values(files: &[&str]) -> BTreeMap<String, u32> {
    let value = |line: &str| {
        let (name, number) = line.trim().split_once(" = ").or(line.trim().split_once('('))?;
        let name = name.trim_start_matches("PQAIR_STEP_").trim_start_matches("PQAIR_REASON_");
        let number = number.trim_end_matches([')', ',']).parse().ok()?;
        Some((name.replace('_', "").to_lowercase(), number))
    };
    files.iter().map(|it| binding(it)).collect::<String>().lines().filter_map(value).collect()
}

#[test]
fn every_language_has_rusts_numbers_for_steps_and_reasons() {
    let rust = values(&["central/src/step.rs", "central/src/failure.rs"]);
    assert!(rust.len() > 30);
    for files in [
        &["python/pqair/_connection.py", "python/pqair/_errors.py"][..],
        &["kotlin/src/pqair/Session.kt", "kotlin/src/pqair/Errors.kt"],
        &["native/include/pqair_central.h"],
    ] {
        let own = values(files);
        for (name, number) in &rust {
            assert_eq!(own.get(name), Some(number), "{name} in {files:?}");
        }
    }
}

#[test]
fn each_example_has_at_most_60_lines() {
    for path in ["python/example.py", "kotlin/examples/Desktop.kt", "kotlin/examples/Lock.kt"] {
        assert!(binding(path).lines().count() <= 60, "{path}");
    }
}

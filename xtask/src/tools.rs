//! Installing the outside peers and tools, each only if it is missing or out of date.

mod kryoptic;
mod ports;
mod verifpal;
mod wolfssl;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::{Outcome, root, run, temporary_directory, write};

const PYTHON_PACKAGES: &str = include_str!("../requirements.txt");
const CONDA_PACKAGES: &[&str] = &["cargo-deny=0.19.0", "mosquitto=2.0.20", "openssl=3.6.5"];
/// The first release whose `crypto/tls` has both standard hybrids, for a system with an older one.
const GO: (&str, &str) = ("go-nocgo=1.26", "go version | grep -Eq 'go1\\.(2[6-9]|[3-9][0-9])'");

/// Each Debian package, with a command that succeeds where it or its like is installed.
const SYSTEM_PACKAGES: &[(&str, &str)] = &[
    ("chromium", "command -v chromium"),
    ("cmake", "cmake --version"),
    ("curl", "curl --version"),
    ("default-jdk-headless", "command -v jar"),
    ("g++", "c++ --version"),
    ("gcc-arm-none-eabi", "arm-none-eabi-gcc --version"),
    ("gcc-riscv64-unknown-elf", "riscv64-unknown-elf-gcc --version"),
    ("picolibc-riscv64-unknown-elf", "test -d /usr/lib/picolibc/riscv64-unknown-elf"),
    ("libclang1-14", "/sbin/ldconfig -p | grep -Eq 'libclang(-[0-9]+)?\\.so'"),
    ("libclang-common-14-dev", "ls /usr/lib/llvm-*/lib/clang/*/include/stddef.h"),
    ("libcoap3-bin", "command -v coap-client-notls"),
    ("libnewlib-arm-none-eabi", "echo '#include <string.h>' | arm-none-eabi-gcc -E -"),
    ("libsqlite3-dev", "pkg-config sqlite3"),
    ("make", "make --version"),
    ("maven", "command -v mvn"),
    ("postgresql", "ls /usr/lib/postgresql/*/bin/initdb || command -v initdb"),
    ("pkg-config", "pkg-config --version"),
    ("python3-venv", "python3 -c 'import ensurepip'"),
    ("qemu-system-arm", "qemu-system-arm --version"),
    ("qemu-system-misc", "qemu-system-riscv32 --version"),
    ("spin", "spin -V"),
    ("tshark", "tshark --version"),
];

/// Installing these would start servers that listen on every address, so they are only unpacked.
/// Each has a command that succeeds where the system has its like.
const UNPACKED_PACKAGES: &[(&str, &str)] = &[
    ("libnginx-mod-stream nginx", "nginx -V 2>&1 | grep -Eq -- '--with-stream( |$)'"),
    ("prometheus", "promtool --version"),
];

/// Where they go. `pqair-testkit` looks in the same place.
pub fn directory() -> PathBuf {
    env::var_os("PQAIR_TOOLS").map_or(root().join("target/tools"), PathBuf::from)
}

pub fn install() -> Outcome {
    let directory = directory();
    system_packages()?;
    unpacked_packages(&directory.join("debian"))?;
    unless_installed(&directory.join("python"), PYTHON_PACKAGES, |home| {
        run(Command::new("python3").args(["-m", "venv"]).arg(home))?;
        let mut pip = Command::new(home.join("bin/pip"));
        run(pip.args(["install", "--quiet", "-r"]).arg(root().join("xtask/requirements.txt")))
    })?;
    ports::install(&directory)?;
    conda_packages(&directory.join("conda"), CONDA_PACKAGES)?;
    kryoptic::install(&directory)?;
    verifpal::install(&directory)?;
    if !succeeds(GO.1) {
        conda_packages(&directory.join("go"), &[GO.0])?;
    }
    wolfssl::install(&directory)
}

fn conda_packages(home: &Path, packages: &[&str]) -> Outcome {
    unless_installed(home, &packages.join("\n"), |home| {
        let verb = if home.join("conda-meta").exists() { "install" } else { "create" };
        let mut micromamba = Command::new("micromamba");
        micromamba.args([verb, "--quiet", "--yes", "--channel", "conda-forge", "--prefix"]);
        run(micromamba.arg(home).args(packages)).map_err(|fault| {
            format!("{fault}\nmicromamba must be on the PATH to install {packages:?}")
        })
    })
}

fn succeeds(probe: &str) -> bool {
    Command::new("sh").args(["-c", probe]).output().is_ok_and(|it| it.status.success())
}

fn apt(arguments: &[&str]) -> Outcome {
    let sudo = (!succeeds("test \"$(id -u)\" = 0")).then_some("sudo");
    let mut command = Command::new("env");
    command.args(sudo).args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]);
    run(command.args(arguments))
}

fn unpacked_packages(home: &Path) -> Outcome {
    let missing = UNPACKED_PACKAGES.iter().filter(|(_, probe)| !succeeds(probe));
    let missing: Vec<_> = missing.flat_map(|(packages, _)| packages.split(' ')).collect();
    if missing.is_empty() {
        return Ok(());
    }
    unless_installed(home, &missing.join("\n"), |home| {
        let scratch = temporary_directory()?;
        let download = || {
            run(Command::new("apt-get")
                .args(["-qq", "download"])
                .args(&missing)
                .current_dir(&scratch))
        };
        download()
            .or_else(|_| apt(&["update"]).and_then(|()| download()))
            .map_err(|fault| format!("{fault}\ninstall these by hand: {}", missing.join(", ")))?;
        let mut packages = fs::read_dir(&scratch).into_iter().flatten().flatten();
        fs::create_dir_all(home).map_err(|error| format!("{}: {error}", home.display()))?;
        packages.try_for_each(|it| run(Command::new("dpkg-deb").arg("-x").arg(it.path()).arg(home)))
    })
}

fn system_packages() -> Outcome {
    let missing = SYSTEM_PACKAGES.iter().filter(|(_, probe)| !succeeds(probe));
    let missing: Vec<_> = missing.map(|(package, _)| *package).collect();
    if missing.is_empty() {
        return Ok(());
    }
    apt(&["update"])
        .and_then(|()| apt(&[&["install", "--yes", "--no-install-recommends"], &*missing].concat()))
        .map_err(|fault| format!("{fault}\ninstall these by hand: {}", missing.join(", ")))
}

/// Runs `install` unless `home` records that it already holds exactly `wanted`.
fn unless_installed(home: &Path, wanted: &str, install: impl Fn(&Path) -> Outcome) -> Outcome {
    let record = home.join("installed.txt");
    if fs::read_to_string(&record).is_ok_and(|installed| installed == wanted) {
        return Ok(());
    }
    install(home)?;
    write(&record, wanted)
}

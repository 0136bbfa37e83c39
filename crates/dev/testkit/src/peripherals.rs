//! The two example peripherals of `ble-pair`. Each takes `127.0.0.1:PORT METHOD [DIRECTORY]`.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use crate::{in_checkout, output_of, tools_folder};

/// Builds the example on `ports/trouble`. It is no part of the default build, since its host stack
/// takes long to compile.
pub fn trouble_peripheral() -> PathBuf {
    static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args("build --locked --package trouble-peripheral --message-format json".split(' '));
        let executable = |line: &str| {
            let message: serde_json::Value = serde_json::from_str(line).ok()?;
            message["executable"].as_str().map(PathBuf::from)
        };
        let messages = output_of(cargo.current_dir(in_checkout("")));
        messages.lines().find_map(executable).expect("cargo names what it has built")
    });
    BUILT.clone()
}

/// Builds the example on `ports/nimble`, with the package of `cargo xtask c host`.
pub fn nimble_peripheral() -> PathBuf {
    static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
        let build = in_checkout("target/nimble");
        // The tests of several programs share the directory.
        let turn = fs::create_dir_all(&build).and_then(|()| File::create(build.join("lock")));
        let _turn = turn.and_then(|file| file.lock().map(|()| file)).expect("target is writable");
        let mut configure = Command::new("cmake");
        configure.arg("-S").arg(in_checkout("examples/c/nimble")).arg("-B").arg(&build);
        configure.arg(format!("-DCMAKE_PREFIX_PATH={}", in_checkout("target/c").display()));
        output_of(
            configure.arg(format!("-DNIMBLE={}", tools_folder().join("ports/nimble").display())),
        );
        output_of(Command::new("cmake").arg("--build").arg(&build));
        build.join("nimble-peripheral")
    });
    BUILT.clone()
}

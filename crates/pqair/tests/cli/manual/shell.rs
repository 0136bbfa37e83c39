//! The `sh` blocks of each page, in order, in an empty directory.

use std::net::{TcpListener, UdpSocket};
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use pqair_testkit::{output_of, tool};

use super::{blocks, pages, root};
use crate::support::Workdir;

/// What a reader has already, and what `cargo xtask interop` has done or is doing.
const PRELUDE: &str = r#"
set -e
shopt -s expand_aliases
trap 'kill $(jobs -p) 2>/dev/null || true' EXIT
await() { for _ in $(seq 600); do grep -q "$1" "$2" && return; sleep 0.1; done; cat "$2"; false; }
cargo() {
  case "$*" in
    "run --release -- "*) pqair "${@:4}" ;;
    test | "xtask c" | "xtask algorithms") ;;
    *) echo "no test stands for: cargo $*" >&2; false ;;
  esac
}
ln -s "$CHECKOUT/examples" "$CHECKOUT/target" .
mkdir -p .local/share/bash-completion/completions
pqair init product.toml
cp "$CHECKOUT/crates/lab/lab/tests/scenarios/own_algorithms/toy.c" YOUR_SOURCES.c
echo 'int my_function(void) { return 7; }' |
  arm-none-eabi-gcc -mcpu=cortex-m4 -nostdlib -e my_function -x c - -o firmware.elf
"#;

/// Blocks that need a person or a long build, by a part of each, and what runs them instead.
const RUN_ELSEWHERE: &[(&str, &str)] = &[
    ("virtual_radio.py", "the tests in `connect_ble`"),
    ("-DNIMBLE=", "the tests in `connect_ble`"),
    ("-DFREERTOS=", "the tests of `pqair-c`"),
    ("-p qemu-sensor", "the tests of `pqair-c`"),
    ("cargo xtask fuzz", "its own runs"),
];

/// A page that goes on from another's last command.
const SEQUELS: &[(&str, &str)] = &[("docs/reference/mqtt.md", "docs/reference/gateway.md")];

/// Moves the servers to free ports, so that no command can reach one of somebody else's.
fn on_free_ports(script: &str) -> String {
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let tcp = [(); 4].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [mqtt, mqtts, tls, metrics] = tcp.each_ref().map(|it| it.local_addr().unwrap().port());
    let coap = udp.local_addr().unwrap().port();
    [
        (":5683", format!(":{coap}")),
        (":8883", format!(":{mqtts}")),
        (":4433", format!(":{tls}")),
        (":9464", format!(":{metrics}")),
        ("-p 1883", format!("-p {mqtt}")),
        ("mosquitto_sub", format!("mosquitto_sub -p {mqtt}")),
        ("coap://localhost", format!("coap://localhost:{coap}")),
        ("mqtt://localhost", format!("mqtt://localhost:{mqtt}")),
        ("mqtts://localhost", format!("mqtts://localhost:{mqtts}")),
        ("-DKEYS=", format!("-DGATEWAY_PORT={coap} -DKEYS=")),
    ]
    .iter()
    // A marker keeps one replacement from matching inside another's port.
    .fold(script.to_owned(), |text, (from, to)| text.replace(from, &to.replace(':', ":\0")))
    .replace('\0', "")
}

fn script_of(page: &str) -> String {
    let kept =
        blocks(page, "sh").filter(|it| !RUN_ELSEWHERE.iter().any(|(part, _)| it.contains(part)));
    let joined = kept.collect::<String>().replace("\\\n", "");
    let patient = |line: &str| match line.split("  #").next().unwrap().trim_end().strip_suffix('&')
    {
        Some(server) if server.starts_with("pqair gateway") => {
            format!("log=$(mktemp -p .); {server} >$log 2>&1 &\nawait :// $log\n")
        }
        Some(server) if server.starts_with("mosquitto ") => {
            format!("{server} >broker.log 2>&1 &\nawait running broker.log\n")
        }
        _ => format!("{}\n", line.replace(" && ", "; ")),
    };
    joined.lines().map(patient).collect()
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn every_command_succeeds() {
    let programs = [tool("mosquitto"), tool("mosquitto_sub"), Workdir::new().command("")];
    let homes = programs.iter().filter_map(|it| Path::new(it.get_program()).parent());
    let system = env::var_os("PATH").unwrap();
    let path =
        env::join_paths(homes.rev().map(Into::into).chain(env::split_paths(&system))).unwrap();

    let mut lines = 0;
    for (name, page) in pages() {
        let earlier = SEQUELS.iter().filter(|(sequel, _)| *sequel == name);
        let earlier = earlier.map(|(_, it)| fs::read_to_string(root().join(it)).unwrap());
        let script: String = earlier.chain([page]).map(|page| script_of(&page)).collect();
        if script.is_empty() {
            continue;
        }
        lines += script.lines().count();
        let dir = Workdir::new().with_file("page.sh", on_free_ports(&format!("{PRELUDE}{script}")));
        let mut bash = Command::new("bash");
        bash.arg("-x").arg("page.sh").current_dir(dir.path("")).env("HOME", dir.path(""));
        bash.envs(dir.command("").get_envs().map(|(name, value)| (name, value.unwrap())));
        bash.env("no_proxy", "127.0.0.1");
        output_of(bash.env("PATH", &path).env("CHECKOUT", root()).env("PAGE", name));
    }
    assert!(lines > 50, "{lines}");
}

//! The `sh` blocks of each page, in order, in an empty directory. In a tutorial, each line of a
//! `text` block must have been printed too.

use std::net::{TcpListener, UdpSocket};
use std::path::Path;
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use pqair_testkit::{in_checkout, output_of, python, tool, trouble_peripheral};

use super::{fenced, pages};
use crate::support::Workdir;

/// What a reader has already, and what `cargo xtask interop` has done or is doing.
const PRELUDE: &str = r#"
set -e
shopt -s expand_aliases
trap 'kill $(jobs -p) 2>/dev/null || true; cat ~/printed.log >&2' EXIT
exec >>printed.log
await() {
  for _ in $(seq 1200); do grep -qF -- "$1" "${@:2}" && return; sleep 0.1; done
  cat "${@:2}" >&2; false
}
cargo() {
  case "$*" in
    "run --release -- "*) pqair "${@:4}" ;;
    "build --package trouble-peripheral") mkdir target/debug; ln -s "$PERIPHERAL" target/debug ;;
    "xtask packages python") ln -s "$CHECKOUT/target/packages-for-tests" target/packages ;;
    test | "xtask c" | "xtask c host" | "xtask algorithms") ;;
    *) echo "no test stands for: cargo $*" >&2; false ;;
  esac
}
# pip then finds its packages installed, at their pinned versions, and fetches none.
export PIP_NO_INDEX=1 PYTHONPATH=$(python3 -c 'import site; print(site.getsitepackages()[0])')
mkdir target
ln -s "$CHECKOUT/examples" .
ln -s "$CHECKOUT"/target/{algorithms,c} target
pqair init product.toml
cp "$CHECKOUT/crates/lab/lab/tests/scenarios/own_algorithms/toy.c" YOUR_SOURCES.c
echo 'int my_function(void) { return 7; }' |
  arm-none-eabi-gcc -mcpu=cortex-m4 -nostdlib -e my_function -x c - -o firmware.elf
"#;

/// Blocks that need a person or a long build, by a part of each, and what runs them instead. A
/// tutorial may have none.
const RUN_ELSEWHERE: &[(&str, &str)] = &[
    ("--bond sensor.bond", "the tests in `connect_ble`"),
    ("-DNIMBLE=", "the tests in `connect_ble`"),
    ("-DFREERTOS=", "the tests of `pqair-c`"),
    ("-p qemu-sensor", "the tests of `pqair-c`"),
    ("cargo xtask fuzz", "its own runs"),
    ("PQAIR_FUZZ_TARGET=", "whoever has a failing input"),
];

/// A page that goes on from another's last command.
const SEQUELS: &[(&str, &str)] = &[("docs/reference/mqtt.md", "docs/reference/gateway.md")];

/// Moves the servers to free ports, so that no command can reach one of somebody else's.
fn on_free_ports(script: &str) -> String {
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let tcp = [(); 6].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [mqtt, mqtts, tls, metrics, lock, phone] =
        tcp.each_ref().map(|it| it.local_addr().unwrap().port());
    let coap = udp.local_addr().unwrap().port();
    [
        (":5683", format!(":{coap}")),
        (":8883", format!(":{mqtts}")),
        (":4433", format!(":{tls}")),
        (":9464", format!(":{metrics}")),
        ("9101 9102", format!("{lock} {phone}")),
        (":9101", format!(":{lock}")),
        (":9102", format!(":{phone}")),
        ("-p 1883", format!("-p {mqtt}")),
        ("mosquitto_pub", format!("mosquitto_pub -p {mqtt}")),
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

/// Waits for a server to start, as a reader does, and lets no failure pass `set -e`.
fn strict(line: &str) -> String {
    let command = line.split("  #").next().unwrap().trim_end();
    match (command.strip_suffix('&'), command.strip_prefix("! ")) {
        (Some(server), _) if server.starts_with("pqair gateway") => {
            format!("log=$(mktemp ~/XXXXXX.log); {server} >$log 2>&1 &\nawait :// $log\n")
        }
        (Some(server), _) if server.starts_with("mosquitto ") => {
            format!("{server} -v >broker.log 2>&1 &\nawait running broker.log\n")
        }
        (Some(client), _) if client.starts_with("mosquitto_sub ") => {
            format!("{client} -i reader &\nawait 'SUBACK to reader' broker.log\n")
        }
        (Some(radio), _) if radio.contains("virtual_radio.py") => {
            format!("{radio} >radio.log &\nawait 127.0.0.1: radio.log\n")
        }
        (Some(lock), _) if lock.contains("lock.log") => {
            format!("{lock} &\nawait advertising lock.log\n")
        }
        (_, Some(refused)) => format!("status=0; {refused} || status=$?; test $status = 1\n"),
        _ => format!("{}\n", line.replace(" && ", "; ")),
    }
}

fn script_of(name: &str, page: &str) -> String {
    let is_tutorial = name.starts_with("docs/tutorials/");
    let runs_elsewhere = |block: &str| RUN_ELSEWHERE.iter().any(|(part, _)| block.contains(part));
    let lines_of = |(language, block): (&str, &str)| match language {
        "sh" if is_tutorial || !runs_elsewhere(block) => {
            block.replace("\\\n", "").lines().map(strict).collect()
        }
        "text" if is_tutorial => {
            block.lines().map(|line| format!("await '{line}' ~/*.log\n")).collect()
        }
        _ => String::new(),
    };
    fenced(page).map(lines_of).collect()
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn every_command_succeeds() {
    let programs = [python(), tool("mosquitto"), tool("mosquitto_sub"), Workdir::new().command("")];
    let homes = programs.iter().filter_map(|it| Path::new(it.get_program()).parent());
    let system = env::var_os("PATH").unwrap();
    let path =
        env::join_paths(homes.rev().map(Into::into).chain(env::split_paths(&system))).unwrap();

    let mut lines = 0;
    for (name, page) in pages() {
        let earlier = SEQUELS.iter().filter(|(sequel, _)| *sequel == name);
        let earlier = earlier.map(|(_, it)| fs::read_to_string(in_checkout(it)).unwrap());
        let script: String = earlier.chain([page]).map(|page| script_of(&name, &page)).collect();
        if script.is_empty() {
            continue;
        }
        lines += script.lines().count();
        let dir = Workdir::new().with_file("page.sh", on_free_ports(&format!("{PRELUDE}{script}")));
        let mut bash = Command::new("bash");
        bash.arg("-x").arg("page.sh").current_dir(dir.path("")).env("HOME", dir.path(""));
        bash.envs(dir.command("").get_envs().map(|(name, value)| (name, value.unwrap())));
        bash.env("no_proxy", "127.0.0.1").env("PERIPHERAL", trouble_peripheral());
        let started = Instant::now();
        output_of(bash.env("PATH", &path).env("CHECKOUT", in_checkout("")));
        println!("{name} took {:.1?}", started.elapsed());
    }
    assert!(lines > 50, "{lines}");
}

//! pqair's own figures, from its command line.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use super::{Cost, Costs};
use crate::{cargo, json_output, output};

/// The arguments of each `pqair bench`.
const OPERATIONS: [&str; 2] = [
    "--kem ml-kem-512,ml-kem-768,ml-kem-1024 --signature ml-dsa-44,ml-dsa-65,ml-dsa-87 \
     --set device.build=small,fast,expanded",
    "--kem p256 --signature ecdsa-p256 --set device.build=small",
];

/// The other cores, without wait states, and what is measured on each.
const OTHER_CORES: [&str; 3] = ["cortex-m33", "cortex-m0plus", "hazard3"];
const ON_OTHER_CORES: &str =
    "--kem ml-kem-512,ml-kem-768,x25519,p256 --signature ml-dsa-44 --set device.build=small";

/// A name, and the arguments of `pqair compare`.
const HANDSHAKES: &[(&str, &str)] = &[
    ("bredr ml-kem-512", "--protocol bredr --kem ml-kem-512"),
    ("ble-pair ml-kem-512", "--protocol ble-pair --kem ml-kem-512"),
    ("edhoc ml-kem-512 ml-dsa-44", "--protocol edhoc --kem ml-kem-512 --signature ml-dsa-44"),
    (
        "edhoc ml-kem-512 ml-dsa-44 expanded",
        "--protocol edhoc --kem ml-kem-512 --signature ml-dsa-44 --set device.build=expanded",
    ),
    (
        "edhoc ml-kem-512 by kem",
        "--protocol edhoc --kem ml-kem-512 --set handshake.auth=kem --set handshake.credential=kid",
    ),
    ("edhoc ml-kem-512 resumed", "--protocol edhoc --kem ml-kem-512 --set handshake.auth=psk"),
    ("mqtt ml-kem-512 ml-dsa-44", "--protocol mqtt --kem ml-kem-512 --signature ml-dsa-44"),
];

pub struct Lab {
    binary: PathBuf,
}

impl Lab {
    /// Asks for the binary as the tests do, so that after them there is nothing to build. The
    /// host's optimisation level changes no emulated figure.
    pub fn build() -> Result<Self, String> {
        let arguments =
            "test --locked --no-run --test cli --message-format json-render-diagnostics";
        let messages = output(cargo().args(arguments.split(' ')))?;
        let artifacts =
            messages.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let binary = artifacts
            .filter(|it| it["target"]["name"] == "pqair" && it["profile"]["test"] == false)
            .find_map(|it| it["executable"].as_str().map(PathBuf::from));
        binary.map(|binary| Self { binary }).ok_or("cargo built no `pqair`".into())
    }

    pub fn everything(&self) -> Result<Costs, String> {
        Ok([self.operations()?, self.handshakes()?, self.other_cores()?].concat())
    }

    pub fn operations(&self) -> Result<Costs, String> {
        let each = OPERATIONS.iter().map(|arguments| self.bench(arguments, "cortex-m4"));
        Ok(each.collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// Each name begins with its core's.
    pub fn other_cores(&self) -> Result<Costs, String> {
        let mut costs = Costs::new();
        for core in OTHER_CORES {
            let of_core = self.bench(ON_OTHER_CORES, core)?.into_iter();
            costs.extend(of_core.map(|(name, cost)| (format!("{core} {name}"), cost)));
        }
        Ok(costs)
    }

    fn bench(&self, arguments: &str, device: &str) -> Result<Costs, String> {
        let named = |row: &Value| {
            let words = ["algorithm", "build", "operation"].map(|key| row[key].as_str());
            Ok((words.map(Option::unwrap_or_default).join(" "), cost(row, "cycles")?))
        };
        self.rows(&format!("bench {arguments}"), device)?.iter().map(named).collect()
    }

    pub fn handshakes(&self) -> Result<Costs, String> {
        let measure = |&(name, arguments): &(&str, &str)| match &self
            .rows(&format!("compare --runs 2000 {arguments}"), "cortex-m4")?[..]
        {
            [row] if row["status"] == "ok" => Ok((name.into(), cost(row, "device_cycles")?)),
            _ => Err(format!("{name} is not one case that completes")),
        };
        HANDSHAKES.iter().map(measure).collect()
    }

    fn rows(&self, arguments: &str, device: &str) -> Result<Vec<Value>, String> {
        let arguments = format!("{arguments} --device {device} --seed 1 --format json");
        let results = json_output(Command::new(&self.binary).args(arguments.split_whitespace()))?;
        results["rows"].as_array().cloned().ok_or(format!("`pqair {arguments}` gave no rows"))
    }
}

fn cost(row: &Value, cycles: &str) -> Result<Cost, String> {
    let figure = |key: &str| {
        row[key].as_f64().map(|it| it.round() as u64).ok_or(format!("no `{key}` in {row}"))
    };
    Ok(Cost {
        cycles: figure(cycles)?,
        ram_bytes: figure("ram_bytes")?,
        flash_bytes: figure("flash_bytes")?,
    })
}

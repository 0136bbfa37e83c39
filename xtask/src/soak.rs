//! The soak for longer than the interop tests run it, and against gateways that are broken on purpose.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::{Outcome, cargo, copy, read, root, run, temporary_directory, write};

const GATEWAY: &str = "crates/host/gateway";
const COMMAND: &str = "crates/pqair";

/// One change to the gateway's source, and what the checker must then find.
struct Defect {
    name: &'static str,
    file: &'static str,
    sound: &'static str,
    broken: &'static str,
    violation: &'static str,
}

const DEFECTS: [Defect; 4] = [
    Defect {
        name: "acknowledges-without-a-broker",
        file: "src/bridge.rs",
        sound: "_ => Code::UNAVAILABLE,",
        broken: "_ => Code::CHANGED,",
        violation: "LostReading",
    },
    Defect {
        name: "acknowledges-later-commands-too",
        file: "src/commands/queue.rs",
        sound: "WHERE id = $1 AND identity = $2 AND status = 0",
        broken: "WHERE id >= $1 AND identity = $2 AND status = 0",
        // It loses commands too, but so does a run whose short patience ends too soon.
        violation: "FalseReceipt",
    },
    Defect {
        name: "keeps-a-context-that-was-taken-over",
        file: "src/coap/stored/contexts.rs",
        sound: "owner == Some(tenure.owner) &&",
        broken: "owner.is_some() &&",
        violation: "ReplayAccepted",
    },
    Defect {
        name: "trusts-the-counters-of-a-backup",
        file: "src/coap/stored/contexts.rs",
        sound: "THEN reserved ELSE $5 END",
        broken: "THEN reserved ELSE reserved END",
        violation: "NonceReused",
    },
];

pub fn soak(arguments: &[String]) -> Outcome {
    let (mut seed, mut rounds, mut defects) = (1, None, None);
    let mut words = arguments.iter().map(String::as_str);
    while let Some(word) = words.next() {
        let mut number = || {
            words
                .next()
                .and_then(|it| it.parse::<u64>().ok())
                .ok_or(format!("{word} takes a number"))
        };
        match (word, &mut defects) {
            ("--seed", _) => seed = number()?,
            ("--rounds", _) => rounds = Some(number()?),
            ("--broken", _) => defects = Some(Vec::new()),
            (_, Some(chosen)) if DEFECTS.iter().any(|it| it.name == word) => chosen.push(word),
            _ => {
                let names = DEFECTS.map(|it| it.name).join(", ");
                return Err(format!("soak does not take {word}; after --broken it takes {names}"));
            }
        }
    }
    let Some(chosen) = defects else { return run(&mut test(seed, rounds.unwrap_or(10))) };
    // The broken builds then find all other crates built.
    run(cargo().args(["test", "--locked", "--no-run", "--test", "soak"]))?;
    let mut defects = DEFECTS.iter().filter(|it| chosen.is_empty() || chosen.contains(&it.name));
    defects.try_for_each(|defect| catch(defect, test(seed, rounds.unwrap_or(1))))
}

fn test(seed: u64, rounds: u64) -> Command {
    let mut test = cargo();
    test.args(["test", "--locked", "--test", "soak", "--", "--ignored", "--nocapture"]);
    test.env("PQAIR_SOAK_SEED", seed.to_string()).env("PQAIR_SOAK_ROUNDS", rounds.to_string());
    test
}

fn catch(defect: &Defect, mut test: Command) -> Outcome {
    let Defect { name, violation, .. } = defect;
    // What such a gateway loses is not worth waiting long for, and its history is not worth keeping.
    let scratch = temporary_directory()?;
    test.env("PQAIR_SOAK_GATEWAY", build(defect)?).env("PQAIR_SOAK_PATIENCE", "20");
    let done = test.env("PQAIR_SOAK_HOME", scratch.path()).stderr(Stdio::piped()).output();
    let done = done.map_err(|error| format!("cannot run cargo: {error}"))?;
    let [printed, notes] = [&done.stdout, &done.stderr].map(|it| String::from_utf8_lossy(it));
    match printed.lines().find(|line| line.starts_with(&format!("violation {violation},"))) {
        Some(line) if !done.status.success() => println!("{name} is caught: {line}"),
        _ => return Err(format!("{printed}{notes}the soak has missed {violation} in {name}")),
    }
    Ok(())
}

fn replace(path: &Path, old: &str, new: &str) -> Outcome {
    let text = read(path)?;
    match text.matches(old).count() {
        1 => write(path, &text.replace(old, new)),
        count => Err(format!("{} has `{old}` {count} times", path.display())),
    }
}

/// Builds the command from a tree of links to the checkout, in which two crates are copies. Those
/// have a version and a program of their own, so they share the checkout's `target` and replace
/// nothing in it.
fn build(defect: &Defect) -> Result<PathBuf, String> {
    let (target, own_version) = (root().join("target"), "version = \"0.0.0-broken\"");
    let tree = target.join("soak");
    let _ = fs::remove_dir_all(&tree);
    mirror(Path::new(""), &tree).map_err(|error| format!("{}: {error}", tree.display()))?;
    for path in [GATEWAY, COMMAND, "Cargo.toml", "Cargo.lock"] {
        copy(&root().join(path), &tree.join(path))?;
    }
    let [gateway, command] = [GATEWAY, COMMAND].map(|it| tree.join(it).join("Cargo.toml"));
    replace(&gateway, "\nversion.workspace = true", &format!("\n{own_version}"))?;
    replace(&command, "\nversion.workspace = true", &format!("\n{own_version}"))?;
    let program = "\n[[bin]]\nname = \"pqair-broken\"\npath = \"src/main.rs\"";
    replace(&command, "default-run = \"pqair\"", program)?;
    replace(&tree.join(GATEWAY).join(defect.file), defect.sound, defect.broken)?;
    // Cargo builds a program for any test of its package, with the features that tests have.
    write(&tree.join(COMMAND).join("tests/empty.rs"), "//! Nothing.\n")?;
    let arguments = ["test", "--quiet", "--offline", "--no-run", "--test", "empty", "--target-dir"];
    run(cargo().current_dir(&tree).args(arguments).arg(&target))?;
    Ok(target.join("debug/pqair-broken"))
}

/// Links all in a folder of the checkout but what is to be copied.
fn mirror(folder: &Path, tree: &Path) -> std::io::Result<()> {
    fs::create_dir_all(tree.join(folder))?;
    for entry in fs::read_dir(root().join(folder))? {
        let path = folder.join(entry?.file_name());
        let left_out = [GATEWAY, COMMAND, "Cargo.toml", "Cargo.lock", "target", ".git", ".cargo"];
        if left_out.iter().any(|it| path == Path::new(it)) {
            continue;
        } else if Path::new(GATEWAY).starts_with(&path) {
            mirror(&path, tree)?;
        } else {
            std::os::unix::fs::symlink(root().join(&path), tree.join(&path))?;
        }
    }
    Ok(())
}

#[test]
fn each_defect_still_has_its_place_in_the_source() {
    for Defect { name, file, sound, .. } in DEFECTS {
        let source = fs::read_to_string(root().join(GATEWAY).join(file)).unwrap();
        assert_eq!(source.matches(sound).count(), 1, "{name}");
    }
}

//! A Maven repository: Kotlin's classes, and a package of native libraries for each kind of user.

use std::env::consts::{ARCH, DLL_PREFIX, DLL_SUFFIX, OS};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use sha1::{Digest, Sha1};

use super::{Job, VERSION, android, compile, copy_own, fresh};
use crate::{Outcome, copy, root, run, tools, write};

const LICENCES: &str = "META-INF/pqair/LICENSES.txt";

pub fn build(job: &Job) -> Outcome {
    let (repository, licences) = (fresh(&format!("{}/maven", job.home))?, &job.licences);
    let jvm = fresh("kotlin/jvm")?;
    let library = format!("{DLL_PREFIX}pqair_native{DLL_SUFFIX}");
    let resource = jvm.join(format!("pqair/{OS}-{ARCH}")).join(&library);
    copy(&compile(None, "cdylib")?.join(&library), &resource)?;
    write(&jvm.join(LICENCES), licences)?;
    publish(&jvm, &repository, "pqair-jvm", "jar")?;

    let (aar, resources) = (fresh("kotlin/aar")?, fresh("kotlin/resources")?);
    android::build(job, &aar.join("jni"))?;
    copy_own("kotlin/android", &aar)?;
    write(&aar.join("R.txt"), "")?;
    write(&resources.join(LICENCES), licences)?;
    zip(&resources, &aar.join("classes.jar"))?;
    publish(&aar, &repository, "pqair-android", "aar")?;
    classes(&repository)
}

fn classes(repository: &Path) -> Outcome {
    let home = root().join("bindings/kotlin");
    let _ = fs::remove_dir_all(home.join("target"));
    let mut maven = Command::new("mvn");
    maven.arg(format!("-Dmaven.repo.local={}", tools::directory().join("maven").display()));
    run(maven.args(["--batch-mode", "--quiet", "kotlin:compile", "jar:jar"]).current_dir(&home))?;
    let jar = home.join(format!("target/pqair-core-{VERSION}.jar"));
    copy(&jar, &place(repository, "pqair-core", "jar"))?;
    copy(&home.join("pom.xml"), &place(repository, "pqair-core", "pom"))?;
    add_checksums(repository, "pqair-core", "jar")
}

fn publish(contents: &Path, repository: &Path, name: &str, packaging: &str) -> Outcome {
    let pom = include_str!("../../../bindings/kotlin/native.pom");
    let pom = pom.replace("@NAME@", name).replace("@VERSION@", VERSION);
    write(&place(repository, name, "pom"), &pom.replace("@PACKAGING@", packaging))?;
    zip(contents, &place(repository, name, packaging))?;
    add_checksums(repository, name, packaging)
}

/// Maven warns of each file that has none, and by default looks only for SHA-1 and MD5.
fn add_checksums(repository: &Path, name: &str, packaging: &str) -> Outcome {
    ["pom", packaging].into_iter().try_for_each(|extension| {
        let file = place(repository, name, extension);
        let bytes = fs::read(&file).map_err(|error| format!("{}: {error}", file.display()))?;
        let checksum = place(repository, name, &format!("{extension}.sha1"));
        write(&checksum, &hex::encode(Sha1::digest(bytes)))
    })
}

fn place(repository: &Path, name: &str, extension: &str) -> PathBuf {
    repository.join(format!("pqair/{name}/{VERSION}/{name}-{VERSION}.{extension}"))
}

fn zip(contents: &Path, archive: &Path) -> Outcome {
    run(Command::new("jar").arg("cfM").arg(archive).arg("-C").arg(contents).arg("."))
}

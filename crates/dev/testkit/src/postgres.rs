use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::{Daemon, free_port, output_of};

/// PostgreSQL refuses to run as root, so root runs it as `nobody`.
const NOBODY: u32 = 65534;
const PASSWORD: &str = "secret-of-the-test";

/// A PostgreSQL server with a new database, on loopback. It is stopped when this is dropped.
#[derive(Debug)]
pub struct Postgres {
    server: Option<Daemon>,
    home: TempDir,
    /// Its user, if that is not ours.
    user: Option<u32>,
    port: u16,
    settings: Vec<String>,
}

impl Postgres {
    /// One that leaves its writes in the system's cache, which outlives any crash of a process.
    pub fn start() -> Self {
        Self::start_with(&[], &[])
    }

    /// With `settings` such as `fsync=on`, and with `files` that they name by `../NAME`.
    pub fn start_with(settings: &[&str], files: &[(&str, &[u8])]) -> Self {
        let home = TempDir::new().unwrap();
        let user = (home.path().metadata().unwrap().uid() == 0).then_some(NOBODY);
        chown(&home, user, user).unwrap();
        for (name, contents) in files.iter().chain(&[("password", PASSWORD.as_bytes())]) {
            let path = home.path().join(name);
            fs::write(&path, contents).and_then(|()| chown(&path, user, user)).unwrap();
            fs::set_permissions(path, PermissionsExt::from_mode(0o600)).unwrap();
        }
        let usual = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "fsync=off"];
        let settings = usual.iter().chain(settings).map(|it| format!("--{it}")).collect();
        let mut this = Self { server: None, home, user, port: free_port(), settings };
        let flags = "-D data -U pqair -A scram-sha-256 --pwfile password -E UTF8 --no-locale -N";
        output_of(this.command("initdb").args(flags.split(' ')));
        this.resume();
        this
    }

    /// Its database, with a user and a password.
    pub fn url(&self) -> String {
        format!("postgres://pqair:{PASSWORD}@127.0.0.1:{}/postgres", self.port)
    }

    /// Runs statements, and gives the rows with `|` between their columns.
    pub fn sql(&self, statements: &str) -> String {
        let mut psql = self.command("psql");
        output_of(psql.args(["-XqAt", "-v", "ON_ERROR_STOP=1", "-c", statements]).arg(self.url()))
    }

    /// Shuts it down in good order.
    pub fn stop(&mut self) {
        self.end("INT");
    }

    /// Ends it at once, so that it must recover from its journal.
    pub fn crash(&mut self) {
        self.end("QUIT");
    }

    /// Starts it again on the same port, and waits until it takes connections.
    pub fn resume(&mut self) {
        assert!(self.server.is_none(), "it is running");
        let mut postgres = self.command("postgres");
        postgres.args(["-D", "data", "-p", &self.port.to_string()]).args(&self.settings);
        let server = Daemon::start(&mut postgres, self.home.path().join("log"));
        self.server.insert(server).await_line("ready to accept connections");
    }

    /// Copies all its data while it runs, in place of any earlier backup.
    pub fn back_up(&self) {
        let _ = fs::remove_dir_all(self.home.path().join("backup"));
        let flags = ["-D", "backup", "--checkpoint=fast", "--no-sync", "--no-manifest", "-d"];
        output_of(self.command("pg_basebackup").args(flags).arg(self.url()));
    }

    /// Loses all that has happened since [`back_up`](Self::back_up), and uses that backup up.
    pub fn restore(&mut self) {
        self.crash();
        let [data, backup] = ["data", "backup"].map(|it| self.home.path().join(it));
        fs::remove_dir_all(&data).and_then(|()| fs::rename(backup, data)).unwrap();
        self.resume();
    }

    fn end(&mut self, signal: &str) {
        if let Some(Daemon { mut process, .. }) = self.server.take() {
            process.signal(signal);
            let _ = process.0.wait();
        }
    }

    fn command(&self, name: &str) -> Command {
        let mut command = Command::new(program(name));
        // No `PGHOST` or `~/.psqlrc` of the developer's may lead it elsewhere.
        command.env_clear().envs(std::env::var_os("PATH").map(|it| ("PATH", it)));
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command.current_dir(&self.home).env("HOME", self.home.path());
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.crash();
    }
}

/// Debian keeps the server's programs off the `PATH`, in a folder for each version.
fn program(name: &str) -> PathBuf {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let folders = versions.map(|it| it.path().join("bin")).filter(|it| it.join("initdb").exists());
    folders.max().as_deref().unwrap_or(Path::new("")).join(name)
}

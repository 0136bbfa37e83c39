//! The store by itself, in SQLite.

use std::fs;
use std::path::Path;

use pqair_gateway::store::{Location, StateKey, Store, StoreError};

fn open(path: &Path, key: Option<&[u8]>) -> Result<Store, StoreError> {
    Store::open(&Location::File(path.into()), key.map(|it| StateKey::new(it).unwrap()))
}

fn run(store: &Store, sql: &'static str) -> Result<u64, StoreError> {
    store.write(move |tx| tx.execute(sql, &[])).wait()
}

fn count(store: &Store) -> i64 {
    let rows = store.read(|tx| tx.query("SELECT COUNT(*) FROM notes", &[]));
    rows.wait().unwrap()[0].int(0)
}

/// A closed store of many pages, all in the one file.
fn filled(folder: &Path, last: &'static str) -> std::path::PathBuf {
    let (store, copy) = (open(&folder.join("live"), None).unwrap(), folder.join("copy"));
    run(&store, "CREATE TABLE notes AS SELECT zeroblob(100000) AS note").unwrap();
    run(&store, last).unwrap();
    let live = rusqlite::Connection::open(folder.join("live")).unwrap();
    live.execute("VACUUM INTO ?1", [copy.to_str()]).unwrap();
    copy
}

fn assert_refused_and_untouched(path: &Path, cause: &str) {
    let before = fs::read(path).unwrap();
    let error = open(path, None).unwrap_err();
    assert!(error.is_refusal() && error.to_string().contains(cause), "{error}");
    assert!(fs::read(path).unwrap() == before);
}

#[test]
fn what_is_written_or_deferred_reaches_another_gateway() {
    let folder = tempfile::tempdir().unwrap();
    let [first, second] = [(); 2].map(|()| open(&folder.path().join("a/state"), None).unwrap());
    run(&first, "CREATE TABLE notes (n BIGINT, t TEXT, b BYTEA)").unwrap();
    let sql = "INSERT INTO notes (b, t, n) VALUES ($3, $2, $1)";
    first.defer(|tx| tx.execute(sql, &[&-7, &"tür", &[0_u8, 1]]).map(drop));
    first.flush().wait().unwrap();
    let row = second.read(|tx| tx.query_opt("SELECT * FROM notes", &[])).wait().unwrap().unwrap();
    assert_eq!((row.int(0), row.text(1), row.bytes(2)), (-7, "tür", &[0, 1][..]));
}

#[test]
fn a_write_that_fails_leaves_nothing_and_the_store_recovers() {
    let store = Store::open(&Location::Memory, None).unwrap();
    run(&store, "CREATE TABLE notes (n BIGINT PRIMARY KEY)").unwrap();
    let twice = store
        .write(|tx| (0..2).try_fold(0, |_, _| tx.execute("INSERT INTO notes VALUES (1)", &[])));
    assert!(twice.wait().is_err());
    while store.health().is_err() {
        std::thread::yield_now();
    }
    assert_eq!(count(&store), 0);
}

#[cfg(unix)]
#[test]
fn the_files_are_their_owners_alone_even_after_a_copy() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    let copy = filled(folder.path(), "DELETE FROM notes");
    fs::set_permissions(&copy, fs::Permissions::from_mode(0o644)).unwrap();
    let store = open(&copy, None).unwrap();
    assert_eq!(count(&store), 0);
    for file in fs::read_dir(folder.path()).unwrap().map(Result::unwrap) {
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600, "{file:?}");
    }
}

#[test]
fn a_newer_store_is_refused_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let copy = filled(folder.path(), "UPDATE pqair_schema SET version = 2");
    assert_refused_and_untouched(&copy, "from a newer pqair");
}

#[test]
fn a_damaged_or_foreign_file_is_refused_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let copy = filled(folder.path(), "UPDATE pqair_schema SET version = 1");
    let whole = fs::read(&copy).unwrap();
    let mut holed = whole.clone();
    holed[whole.len() - 5 * 4096..][..4096].fill(0xa5);
    for damaged in [&whole[..whole.len() / 2], &holed, b"serial,name\n1,lock\n"] {
        fs::write(&copy, damaged).unwrap();
        assert_refused_and_untouched(&copy, "damaged");
    }
    let foreign = folder.path().join("foreign");
    rusqlite::Connection::open(&foreign).unwrap().execute("CREATE TABLE songs (a)", []).unwrap();
    assert_refused_and_untouched(&foreign, "other program's");
}

#[test]
fn secrets_open_only_under_their_key_and_label() {
    let (folder, key) = (tempfile::tempdir().unwrap(), "0123456789abcdef".repeat(4));
    let path = folder.path().join("state");
    let sealed = open(&path, Some(key.as_bytes())).unwrap().read(|tx| tx.seal(b"row", b"secret"));
    let sealed = sealed.wait().unwrap();
    assert!(!sealed.windows(6).any(|it| it == b"secret"));

    let saved_on_windows = open(&path, Some(format!("\u{feff}{key}\r\n").as_bytes())).unwrap();
    let opened =
        saved_on_windows.read(move |tx| Ok([b"row", b"raw"].map(|it| tx.unseal(it, &sealed))));
    assert_eq!(opened.wait().unwrap(), [Some(b"secret".to_vec().into()), None]);
    let by_powershell = format!("\u{feff}{key}\r\n");
    let by_powershell = Vec::from_iter(by_powershell.encode_utf16().flat_map(u16::to_le_bytes));
    open(&path, Some(&by_powershell)).unwrap();
    assert!(open(&path, Some(&[7; 32])).unwrap_err().to_string().contains("another --state-key"));
    assert!(open(&path, None).unwrap_err().to_string().contains("give its --state-key"));
    assert!(StateKey::new(b"password\n").is_none());
}

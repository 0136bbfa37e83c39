//! Checks on results, messages and generated pages.

use std::{env, fs};

use serde_json::Value;

/// The number at a dotted path of a row.
pub fn number(row: &Value, path: &str) -> f64 {
    let value = path.split('.').fold(row, |value, field| &value[field]);
    value.as_f64().unwrap_or_else(|| panic!("{path} is no number in {row:#}"))
}

/// Asserts that `text` has each of the `parts`.
#[track_caller]
pub fn assert_mentions(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}

/// Asserts that the file at `path` in the workspace holds `text`. With `PQAIR_WRITE_DOCS` set, it
/// writes the file first.
#[track_caller]
pub fn assert_generated(path: &str, text: &str) {
    let file = crate::in_checkout(path);
    if env::var_os("PQAIR_WRITE_DOCS").is_some() {
        fs::write(&file, text).unwrap();
    }
    let is_current = fs::read_to_string(file).is_ok_and(|it| it == text);
    assert!(is_current, "{path} is out of date; run this test with PQAIR_WRITE_DOCS=1");
}

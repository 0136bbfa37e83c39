use std::path::PathBuf;
use std::{env, fs};

use serde_json::Value;

/// A JSON file of known answers, from `$PQAIR_VECTORS` or `../shared/vectors`.
///
/// # Panics
/// If the file is missing or malformed.
pub fn vectors(file: &str) -> Value {
    let path = env::var_os("PQAIR_VECTORS")
        .map_or_else(|| crate::in_checkout("../shared/vectors"), PathBuf::from)
        .join(file);
    let text = fs::read_to_string(&path)
        .unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()));
    serde_json::from_str(&text).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// The cases for one parameter set in a file of NIST's answers.
///
/// # Panics
/// If there are none.
pub fn cases_of<'a>(file: &'a Value, parameter_set: &str) -> Vec<&'a Value> {
    let all = file["cases"].as_array().into_iter().flatten();
    let cases: Vec<_> = all.filter(|case| case["parameterSet"] == parameter_set).collect();
    assert!(!cases.is_empty(), "no case is for {parameter_set}");
    cases
}

/// The bytes that a case gives in hex under `field`.
///
/// # Panics
/// If there is no such field.
pub fn hex_field(case: &Value, field: &str) -> Vec<u8> {
    unhex(case[field].as_str().unwrap_or_else(|| panic!("the case has no `{field}`")))
}

/// Decodes hex, in which white space is ignored.
///
/// # Panics
/// If the text is not hex.
pub fn unhex(text: &str) -> Vec<u8> {
    let digits: String = text.split_whitespace().collect();
    hex::decode(digits).unwrap_or_else(|error| panic!("bad hex: {error}"))
}

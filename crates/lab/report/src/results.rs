//! Rows of results in the four formats.

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::page::Page;
use crate::text::plain;

/// The version of the JSON and CSV fields.
const SCHEMA: u32 = 1;
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Rows with every field for programs, and a page with the main ones for people.
pub struct Results<'a> {
    rows: Vec<Value>,
    seed: Option<u64>,
    image: String,
    beside: Option<(&'static str, Value)>,
    page: Box<dyn FnOnce() -> Page + 'a>,
}

impl<'a> Results<'a> {
    /// `page` is called only for a format that people read.
    pub fn new(rows: &[impl Serialize], page: impl FnOnce() -> Page + 'a) -> Self {
        let rows = rows.iter().map(|row| json!(row)).collect();
        let image = pqair_lab::image::hash();
        Self { rows, seed: None, image, beside: None, page: Box::new(page) }
    }

    pub(crate) fn with_seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// Names the firmware that was measured, where that is not the lab's.
    pub(crate) fn with_image(self, hash: &str) -> Self {
        Self { image: hash.into(), ..self }
    }

    /// Gives JSON a further field beside the rows.
    pub(crate) fn with_field(self, name: &'static str, value: impl Serialize) -> Self {
        Self { beside: Some((name, json!(value))), ..self }
    }

    /// The page as plain text.
    pub fn into_table(self) -> String {
        (self.page)().into_text()
    }

    /// The page as Markdown.
    pub fn into_markdown(self) -> String {
        (self.page)().into_markdown()
    }

    /// One object, with the rows and what measured them.
    pub fn into_json(self) -> String {
        let mut results =
            json!({ "schema": SCHEMA, "version": VERSION, "image": self.image, "seed": self.seed });
        results["rows"] = self.rows.into();
        if let Some((name, value)) = self.beside {
            results[name] = value;
        }
        make_plain(&mut results);
        format!("{results:#}\n")
    }

    /// The rows. CSV has no head, so each row of a run says what measured it.
    pub fn into_csv(mut self) -> String {
        if self.seed.is_some() {
            for row in &mut self.rows {
                row["version"] = VERSION.into();
                row["image"] = self.image.as_str().into();
            }
        }
        to_csv(self.rows)
    }
}

/// JSON's escapes protect only the file: a program that prints a field undoes them.
fn make_plain(value: &mut Value) {
    match value {
        Value::String(text) => *text = plain(text),
        Value::Array(items) => items.iter_mut().for_each(make_plain),
        Value::Object(fields) => fields.values_mut().for_each(make_plain),
        _ => {}
    }
}

/// Rows as CSV, with the fields of their JSON.
///
/// Nested fields are joined with a dot, lists with a semicolon, and null is an empty cell.
pub(crate) fn to_csv(rows: Vec<Value>) -> String {
    // The writer would give a header of no columns one empty cell.
    if rows.is_empty() {
        return String::new();
    }
    let rows: Vec<_> = rows.into_iter().map(|row| flatten("", row)).collect();
    // A field that only some rows have goes next to the one that it follows there.
    let mut columns: Vec<&String> = Vec::new();
    for row in &rows {
        let mut next = 0;
        for field in row.keys() {
            next = 1 + columns.iter().position(|known| *known == field).unwrap_or_else(|| {
                columns.insert(next, field);
                next
            });
        }
    }

    let mut writer = csv::Writer::from_writer(Vec::new());
    let header = columns.iter().map(|name| name.to_string()).collect();
    let record = |row: &Map<_, _>| {
        columns.iter().map(|&it| row.get(it).map_or(String::new(), cell)).collect()
    };
    for line in std::iter::once::<Vec<String>>(header).chain(rows.iter().map(record)) {
        writer.write_record(line).expect("memory takes any record");
    }
    String::from_utf8_lossy(&writer.into_inner().expect("memory flushes")).into_owned()
}

fn flatten(path: &str, value: Value) -> Map<String, Value> {
    let Value::Object(fields) = value else { return Map::from_iter([(path.to_owned(), value)]) };
    let dot = if path.is_empty() { "" } else { "." };
    fields.into_iter().flat_map(|(name, it)| flatten(&format!("{path}{dot}{name}"), it)).collect()
}

fn could_be_formula(text: &str) -> bool {
    plain(text).trim_start().starts_with(['=', '+', '-', '@'])
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        // A spreadsheet would run such text as a formula.
        Value::String(text) if could_be_formula(text) => format!("'{}", plain(text)),
        Value::String(text) => plain(text),
        Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join("; "),
        other => plain(&other.to_string()),
    }
}

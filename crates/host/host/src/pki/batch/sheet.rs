//! The serial numbers in a CSV file, as spreadsheets save it. It is read again for each pass, so
//! that no pass holds its rows.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use csv::{ByteRecord, ReaderBuilder};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::{Error, Result};
use crate::files::{self, in_file};
use crate::names;

const DELIMITERS: [u8; 4] = *b"|\t;,";
/// The spellings of the column's title, best first, as [`names::fold`] leaves them.
const TITLES: [&str; 3] = ["serial", "serialnumber", "serialno"];
/// How far down the header may be, below a title and notes.
const HEADER_WITHIN: usize = 50;
/// Far more than a spreadsheet's row, and little enough to hold.
const MOST_LINE_BYTES: u64 = 1 << 20;

pub(super) struct Row {
    pub serial: String,
    pub line: u64,
}

#[derive(Clone, Copy)]
struct Header {
    delimiter: u8,
    /// How many records come before the first row.
    skipped: usize,
    column: usize,
    width: usize,
}

pub(super) struct Sheet {
    path: PathBuf,
    /// A copy in UTF-8 with plain line ends, which nobody can change between two passes.
    text: File,
    header: Header,
}

impl Sheet {
    pub fn open(path: &Path) -> Result<Self> {
        let text = copy_as_utf8(files::open_seekable(path)?).map_err(in_file(path))?;
        let header = find_header(&text).map_err(in_file(path))?;
        let sheet = Self { path: path.to_owned(), text, header };
        sheet.check_quotes().map_err(in_file(path))?;
        if sheet.rows()?.next().is_none() {
            return Err(Error::in_file(path, "it has no serial number below its header"));
        }
        Ok(sheet)
    }

    /// Every row that is not empty. Only one pass can be under way at a time.
    pub fn rows(&self) -> Result<impl Iterator<Item = Result<Row>>> {
        let records = records(&self.text, self.header.delimiter).map_err(in_file(&self.path))?;
        Ok(records.skip(self.header.skipped).filter_map(|record| match record {
            Ok(record) => self.row(&record).transpose(),
            Err(error) => Some(Err(Error::in_file(&self.path, error))),
        }))
    }

    fn row(&self, record: &ByteRecord) -> Result<Option<Row>> {
        let Header { column, width, .. } = self.header;
        let line = record.position().map_or(0, csv::Position::line);
        let refuse = |why: &str| Error::in_file(&self.path, format!("line {line}: {why}"));
        // Sheets that were joined repeat their header.
        if record.iter().all(|it| cell(it).is_empty())
            || record.get(column).and_then(title_rank).is_some()
        {
            return Ok(None);
        }
        if record.iter().skip(width).any(|it| !cell(it).is_empty()) {
            return Err(refuse(
                "it has more cells than the header; put quotes around a cell that holds the separator",
            ));
        }
        let serial = cell(record.get(column).unwrap_or_default());
        // How a spreadsheet is told to keep leading zeros.
        let serial =
            serial.strip_prefix("=\"").and_then(|it| it.strip_suffix('"')).unwrap_or(&serial);
        check_serial(serial).map_err(|why| refuse(&why))?;
        Ok(Some(Row { serial: serial.to_owned(), line }))
    }

    /// The first two rows to which `digest` gives the same number.
    pub fn repeated(
        &self,
        digest: impl Fn(&Row) -> Result<Option<u64>>,
    ) -> Result<Option<[Row; 2]>> {
        let digest = |row: &Row| digest(row).map_err(|error| self.about(row, error));
        let mut all = Vec::new();
        for row in self.rows()? {
            all.extend(digest(&row?)?);
        }
        all.sort_unstable();
        let Some(&[twice, _]) = all.array_windows().find(|[a, b]| a == b) else { return Ok(None) };
        let rows =
            self.rows()?.flatten().filter(|row| digest(row).is_ok_and(|it| it == Some(twice)));
        Ok(Vec::from_iter(rows.take(2)).try_into().ok())
    }

    /// Says which row a refusal is about.
    pub fn about(&self, row: &Row, error: Error) -> Error {
        match error {
            Error::Refused(why) => Error::in_file(&self.path, format!("line {}: {why}", row.line)),
            other => other,
        }
    }

    /// A cell that opens a quote and never closes it would swallow the rows after it.
    fn check_quotes(&self) -> io::Result<()> {
        let last = records(&self.text, self.header.delimiter)?.flatten().last().unwrap_or_default();
        let has_lines = last.iter().next_back().is_some_and(|it| it.contains(&b'\n'));
        let Some(start) = last.position().filter(|_| has_lines) else { return Ok(()) };
        let mut rest = BufReader::new(&self.text);
        rest.seek(SeekFrom::Start(start.byte()))?;
        if rest.bytes().flatten().filter(|&byte| byte == b'"').count() % 2 == 1 {
            return Err(io::Error::other(format!(
                "line {}: a quote is never closed",
                start.line()
            )));
        }
        Ok(())
    }
}

fn copy_as_utf8(file: File) -> io::Result<File> {
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
    let (mut source, mut copy) = (BufReader::new(decoded), BufWriter::new(tempfile::tempfile()?));
    if source.fill_buf()?.starts_with(b"PK\x03") {
        return Err(io::Error::other("it is a workbook; save its sheet as CSV"));
    }
    // The reader counts lines by their line feeds.
    let (mut previous, mut line_len) = (0, 0);
    for byte in source.bytes() {
        let byte = byte?;
        match (previous, byte) {
            (b'\r', b'\n') => {}
            (_, b'\r' | b'\n') => copy.write_all(b"\n").map(|()| line_len = 0)?,
            _ if line_len == MOST_LINE_BYTES => {
                return Err(io::Error::other("a line is over 1 MiB"));
            }
            _ => copy.write_all(&[byte]).map(|()| line_len += 1)?,
        }
        previous = byte;
    }
    copy.into_inner().map_err(io::IntoInnerError::into_error)
}

fn records(
    mut text: &File,
    delimiter: u8,
) -> io::Result<impl Iterator<Item = csv::Result<ByteRecord>>> {
    text.rewind()?;
    let mut reader = ReaderBuilder::new();
    Ok(reader
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text)
        .into_byte_records())
}

fn cell(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    let text =
        text.trim_matches(|it: char| it.is_whitespace() || matches!(it, '\u{feff}' | '\u{200b}'));
    // The reader leaves the quotes that come after a space.
    text.strip_prefix('"').and_then(|it| it.strip_suffix('"')).unwrap_or(text).to_owned()
}

fn title_rank(bytes: &[u8]) -> Option<usize> {
    let title = names::fold(&cell(bytes));
    TITLES.iter().position(|it| *it == title.trim_end_matches('.'))
}

/// The first row that has the title, under the delimiter that gives that row the most cells.
fn find_header(text: &File) -> io::Result<Header> {
    let mut found = Vec::new();
    for delimiter in DELIMITERS {
        let mut records = records(text, delimiter)?.take(HEADER_WITHIN).flatten().zip(1..);
        found.extend(records.find_map(|(record, skipped)| {
            let (rank, column) =
                record.iter().zip(0..).filter_map(|(it, at)| Some((title_rank(it)?, at))).min()?;
            let is_twice = record.iter().filter(|it| title_rank(it) == Some(rank)).count() > 1;
            Some((Header { delimiter, skipped, column, width: record.len() }, is_twice))
        }));
    }
    match found.into_iter().max_by_key(|(header, _)| header.width) {
        Some((header, false)) => Ok(header),
        Some(_) => Err(io::Error::other("it has two columns named `serial`; keep one")),
        None => Err(io::Error::other(
            "it has no column named `serial`; put that word above the serial numbers",
        )),
    }
}

/// A serial number becomes a file's name, a common name, and a cell of the manifest.
fn check_serial(serial: &str) -> Result<(), String> {
    let is_allowed =
        |it: char| it.is_alphanumeric() || "-_. #+()".contains(it) || (it == ':' && cfg!(unix));
    let is_number =
        |it: &str| !it.is_empty() && it.chars().all(|it| it.is_ascii_digit() || ".,".contains(it));
    let rounded = serial.split_once(['E', 'e']).is_some_and(|(digits, power)| {
        is_number(digits) && power.strip_prefix('+').is_some_and(is_number)
    });
    let why = if serial.is_empty() {
        return Err("it has no serial number".into());
    } else if serial.contains(['/', '\\']) || serial.starts_with('.') {
        "is a path, and each unit's files are named after it".into()
    } else if rounded {
        "is a number that a spreadsheet has rounded; format the column as text, and enter it again"
            .into()
    } else if serial.contains(char::REPLACEMENT_CHARACTER) {
        "is not in UTF-8; save the sheet as CSV UTF-8".into()
    } else if let Some(character) = serial.chars().find(|&it| !is_allowed(it)) {
        format!("cannot hold {character:?}")
    } else if !serial.starts_with(char::is_alphanumeric) {
        "must begin with a letter or a digit".into()
    } else {
        return Ok(());
    };
    Err(format!("the serial number {:?} {why}", serial.chars().take(80).collect::<String>()))
}

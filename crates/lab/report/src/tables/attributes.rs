//! What sets the rows of a comparison apart, and what they share.

use pqair_lab::Row;

use crate::text::spelled;

/// Settings that are worth saying even when nobody chose them.
const HEADLINE_KEYS: [&str; 5] =
    ["measure", "handshake.association", "link.loss", "usage.battery", "usage.handshakes_per_day"];

const AUTH: &str = "handshake.auth";

/// One thing that describes a case.
pub struct Attribute {
    pub key: String,
    /// Whether it is worth saying even when every row has it.
    headline: bool,
    /// A value for each row, or `None` where it does not apply.
    pub values: Vec<Option<String>>,
}

impl Attribute {
    pub fn title(&self) -> &str {
        let tables = ["handshake.", "link.", "usage."];
        let short = tables.iter().find_map(|table| self.key.strip_prefix(table));
        short.unwrap_or(&self.key).trim_end_matches(".profile")
    }

    /// Whether it names an algorithm or a protocol, so that its value needs no title.
    fn is_name(&self) -> bool {
        ["protocol", "kem", "signature"].contains(&self.key.as_str())
    }

    pub fn varies(&self) -> bool {
        self.varies_among(0..self.values.len())
    }

    /// A setting that only some protocols have does not vary by that alone.
    fn varies_among(&self, rows: impl IntoIterator<Item = usize>) -> bool {
        let values = rows.into_iter().map(|row| &self.values[row]);
        let mut values = values.filter(|value| value.is_some() || self.is_name());
        values.next().is_some_and(|first| values.any(|value| value != first))
    }
}

/// The rows' own fields, the settings that always matter, and those that the user chose.
pub struct Attributes<'a> {
    rows: &'a [Row],
    pub all: Vec<Attribute>,
}

/// A row's signature, or else what authenticates in its place.
pub(crate) fn signature(row: &Row) -> Option<String> {
    let instead = || Some(format!("none ({})", row.settings.get(AUTH)?.as_str()?));
    row.signature.map(Into::into).or_else(instead)
}

impl<'a> Attributes<'a> {
    pub fn of(rows: &'a [Row], chosen_keys: &[String]) -> Self {
        let each = |key: &str, headline, field: &dyn Fn(&Row) -> Option<String>| Attribute {
            key: key.to_owned(),
            headline,
            values: rows.iter().map(field).collect(),
        };
        let mut all = vec![
            each("protocol", true, &|row| Some(row.protocol.into())),
            each("kem", false, &|row| Some(row.kem.into())),
            each("signature", true, &signature),
            each("device", true, &|row| Some(row.device.clone())),
            each("link", true, &|row| Some(row.link.clone())),
            each("runs", true, &|row| Some(row.runs.to_string())),
            each("basis", false, &|row| Some(spelled(&row.basis))),
        ];
        let chosen =
            chosen_keys.iter().map(String::as_str).filter(|it| !HEADLINE_KEYS.contains(it));
        all.extend(HEADLINE_KEYS.into_iter().chain(chosen).map(|key| {
            let value = |row: &Row| {
                let value = row.settings.get(key).filter(|it| !it.is_null())?;
                // The signature's column says it already.
                let is_said = key == AUTH && (row.signature.is_none() || value == "signature");
                (!is_said).then(|| spelled(value))
            };
            each(key, HEADLINE_KEYS.contains(&key), &value)
        }));
        all.retain(|it| it.values.iter().any(Option::is_some));
        Self { rows, all }
    }

    /// What every row has, in one line.
    pub fn shared(&self) -> String {
        let shared = self.all.iter().filter(|it| it.headline && !it.varies());
        let said = |it: &Attribute| {
            Some(format!("{} {}", it.title().replace('_', " "), it.values.iter().flatten().next()?))
        };
        shared.filter_map(said).collect::<Vec<_>>().join(", ")
    }

    /// The name that the scenario gave a row, if it did.
    pub fn given_name(&self, row: usize) -> Option<&'a str> {
        let Row { name, protocol, kem, .. } = &self.rows[row];
        (!name.starts_with(&format!("{protocol} {kem}"))).then_some(name)
    }

    /// A short name that tells a row from the others, leaving the key `apart_from` out of it.
    pub fn label(&self, row: usize, apart_from: &str) -> String {
        self.label_without(row, |it| it.key == apart_from)
    }

    /// The same for a row that is named right after `other`, without the settings that they share.
    pub fn label_after(&self, row: usize, other: usize) -> String {
        self.label_without(row, |it| !it.is_name() && it.values[row] == it.values[other])
    }

    fn label_without(&self, row: usize, is_left_out: impl Fn(&Attribute) -> bool) -> String {
        let name = self.given_name(row);
        let namesakes = || (0..self.rows.len()).filter(|&other| self.given_name(other) == name);
        let tells = |it: &&Attribute| {
            let is_own = name.is_none() && ["kem", "signature"].contains(&it.key.as_str());
            it.key != "basis" && !is_left_out(it) && (is_own || it.varies_among(namesakes()))
        };
        let (names, settings): (Vec<_>, Vec<_>) =
            self.all.iter().filter(tells).partition(|it| it.is_name());
        let names: Vec<_> = names.iter().filter_map(|it| it.values[row].as_deref()).collect();
        let settings = settings.iter().filter_map(|it| {
            let word = if it.key == "link" { "over" } else { it.title() };
            Some(format!("{word} {}", it.values[row].as_ref()?))
        });
        let parts = name.map(String::from).into_iter().chain([names.join(" ")]).chain(settings);
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
    }

    /// The baseline to set a row against: on its link and device if there is one, then the most
    /// like it, then the nearest above it.
    pub fn baseline_of(&self, row: usize) -> Option<usize> {
        let rows = self.rows;
        let likeness = |&other: &usize| {
            let shared =
                self.all.iter().filter(|it| !it.is_name() && it.values[other] == it.values[row]);
            let (a, b) = (&rows[other], &rows[row]);
            let place = (
                a.link == b.link,
                a.device == b.device,
                a.signature.is_some() == b.signature.is_some(),
            );
            let nearness = std::cmp::Reverse(other.abs_diff(row));
            (place, shared.count(), a.protocol == b.protocol, other < row, nearness)
        };
        let baselines = (0..rows.len()).filter(|&other| rows[other].baseline);
        baselines.max_by_key(likeness).filter(|_| !rows[row].baseline)
    }

    /// A figure of a row over that of its baseline.
    pub fn ratio(&self, row: usize, figure: impl Fn(&Row) -> Option<f64>) -> Option<f64> {
        let ratio = figure(&self.rows[row])? / figure(&self.rows[self.baseline_of(row)?])?;
        ratio.is_finite().then_some(ratio)
    }
}

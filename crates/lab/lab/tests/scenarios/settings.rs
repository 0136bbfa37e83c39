//! Holds the manual's page of settings to the keys' declarations.

use pqair_lab::list::{self, SettingRow};
use pqair_testkit::assert_generated;

const HEAD: &str = "# Settings

<!-- Made from crates/lab/lab/src/settings/keys by `PQAIR_WRITE_DOCS=1 cargo test --test scenarios settings`. -->

These are the keys of a [scenario](scenarios.md). `--set KEY=VALUE` takes any of them, and `pqair list settings` prints them.

A key that you leave out comes from the profile of the protocol, the device, the link or the battery, and only then from the
default below. `pqair list` shows those profiles. The keys of the two ends go under `[peer]` as well as under `[device]`.

[Links](links.md) explains the models behind the `link` table, [The emulator](emulator.md) the memory system,
and [Planning](planning.md) battery life and budgets.
";

#[test]
fn the_reference_page_is_made_from_the_declarations() {
    let mut page = HEAD.to_owned();
    for rows in list::settings().chunk_by(|a, b| a.section == b.section) {
        page += &format!("\n## {}\n\n", rows[0].section);
        page += "| Key | Values | Default | Meaning |\n|---|---|---|---|\n";
        for SettingRow { key, values, default, help, .. } in rows {
            let default = default.as_deref().unwrap_or_default();
            page += &format!("| `{key}` | {values} | {default} | {help} |\n");
        }
    }
    assert_generated("docs/reference/settings.md", &page);
}

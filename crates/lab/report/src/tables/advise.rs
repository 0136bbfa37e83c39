//! The choices of some advice.

use pqair_lab::Row;
use pqair_lab::common::without_repeats;
use pqair_studies::{Advice, Change, UnderCondition};
use serde::Serialize;
use serde_json::json;

use super::attributes;
use crate::page::{Page, Table};
use crate::results::Results;
use crate::text::{ABSENT, count, duration, energy, lifetime};

/// What is said of the whole search.
#[derive(Serialize)]
struct Overview<'a> {
    /// The answer in a sentence.
    summary: &'a str,
    /// What the choices are ranked by.
    goal: String,
    /// A sentence on each limit that keeps every case out.
    binding: &'a [String],
    /// The one change that helps the first choice most.
    change: &'a Option<Change>,
    /// How many cases were run.
    cases_run: usize,
    /// Whether those were all that could have come first.
    exhaustive: bool,
}

/// The choices, then today's handshake. What is said of the whole stands in the first row.
pub fn advice(advice: &Advice) -> Results<'_> {
    let choices = advice.choices.iter().map(|choice| json!(choice));
    let mut rows: Vec<_> = choices.chain(advice.today.iter().map(|row| json!(row))).collect();
    rows[0]["advice"] = json!(Overview {
        summary: &advice.summary,
        goal: advice.goal.to_string(),
        binding: &advice.binding,
        change: &advice.change,
        cases_run: advice.cases_run,
        exhaustive: advice.exhaustive,
    });
    Results::new(&rows, || page(advice))
        .with_seed(advice.seed)
        .with_field("skipped", &advice.skipped)
}

fn page(advice: &Advice) -> Page {
    let numbered = advice.choices.iter().zip(1..).map(|(it, place)| (format!("{place}"), &it.row));
    let today = advice.today.iter().map(|row| ("today".to_owned(), row));
    let rows: Vec<(String, &Row)> = numbered.chain(today).collect();

    // A column that is empty throughout is left out.
    let where_it_varies = |field: fn(&Row) -> &String, row: &Row| {
        let varies = rows.iter().any(|(_, other)| field(other) != field(row));
        if varies { field(row).clone() } else { String::new() }
    };
    let mut page = Page::default();
    page.heading(advice.summary.as_str());
    page.table(
        Table::of(&rows)
            .text("", |(label, _)| label.clone())
            .text("protocol", |(_, row)| row.protocol.into())
            .text("kem", |(_, row)| row.kem.into())
            .text("signature", |(_, row)| signatures(row))
            .text("device", |(_, row)| where_it_varies(|it| &it.device, row))
            .text("link", |(_, row)| where_it_varies(|it| &it.link, row))
            .number("time", |(_, row)| row.time_ms.map_or(ABSENT.into(), duration))
            .number("p99", |(_, row)| row.time_p99_ms.map_or(ABSENT.into(), duration))
            .number("energy", |(_, row)| row.energy_mj.map_or(ABSENT.into(), energy))
            .number("RAM B", |(_, row)| count(row.ram_bytes))
            .number("flash B", |(_, row)| count(row.flash_bytes))
            .number("battery", |(_, row)| row.battery_days.map(lifetime).unwrap_or_default()),
    );
    let choices = &advice.choices;
    add_conditions(&mut page, &choices[0].conditions);
    let is_shared =
        |it: &&String| choices.len() > 1 && choices.iter().all(|c| c.reasons.contains(it));
    let point = |reason: &String| format!("  {reason}");
    for (choice, place) in choices.iter().zip(1..) {
        let own = choice.reasons.iter().filter(|it| !is_shared(it)).map(point);
        page.list([format!("{place}: {}", choice.flags)].into_iter().chain(own).collect());
    }
    let shared: Vec<_> = choices[0].reasons.iter().filter(is_shared).map(point).collect();
    if !shared.is_empty() {
        page.list([vec!["Each of them:".into()], shared].concat());
    }
    let warnings = choices.iter().flat_map(|it| it.row.warnings.clone()).collect();
    let placed = |warning: String| {
        let places = choices.iter().zip(1..).filter(|(it, _)| it.row.warnings.contains(&warning));
        let places: Vec<_> = places.map(|(_, place)| format!("{place}")).collect();
        format!("warning, on {}: {warning}", places.join(", "))
    };
    page.list(without_repeats(warnings).into_iter().map(placed).collect());
    page.list(
        advice.binding.iter().chain(advice.change.iter().map(|it| &it.text)).cloned().collect(),
    );
    page
}

/// With the device's own, where that is another.
fn signatures(row: &Row) -> String {
    let usual = attributes::signature(row).unwrap_or(ABSENT.into());
    let own = row.settings.get("handshake.device_signature").and_then(|it| it.as_str());
    match own.filter(|own| row.signature.is_some_and(|it| it != *own)) {
        Some(own) => format!("{usual} (device: {own})"),
        None => usual,
    }
}

/// Adds how the first choice of some advice does under each condition, if there are several.
pub fn add_conditions(page: &mut Page, conditions: &[UnderCondition]) {
    if conditions.is_empty() {
        return;
    }
    page.table(
        Table::of(conditions)
            .text("the first choice, with", |it| it.condition.clone())
            .number("time", |it| it.time_ms.map_or(ABSENT.into(), duration))
            .number("p99", |it| it.time_p99_ms.map_or(ABSENT.into(), duration))
            .number("energy", |it| it.energy_mj.map(energy).unwrap_or_default())
            .number("battery", |it| it.battery_days.map(lifetime).unwrap_or_default())
            .text("budget", |it| {
                it.within_budget.map_or("", |met| if met { "met" } else { "MISSED" }).into()
            }),
    );
}

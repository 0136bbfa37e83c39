//! Judges a history. It holds no key, and takes no gateway's word.

mod nonces;
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::time::Duration;

use pqair_edhoc::coap::Message;

use self::nonces::Nonces;
use crate::history::{Event, Item, Sender};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Violation {
    /// A device heard of success, and the broker delivered nothing.
    LostReading,
    /// The broker acknowledged a command, and its device did not get it.
    LostCommand,
    /// Two ciphertexts have one key and one nonce.
    NonceReused,
    /// A reading was delivered more often than its device made a request of it.
    ReplayAccepted,
    /// The copies of a reading have different IDs, or two readings or commands have one.
    WrongId,
    /// A reading or a command reached another device's place, or was never sent.
    Misplaced,
    /// A device first got a command after one that was published later.
    OutOfOrder,
    /// The back end was told something of a command that is not so.
    FalseReceipt,
    /// A datagram is no CoAP message.
    Malformed,
    /// The fleet did not get over a fault.
    Stalled,
    /// The run had none of something, and so shows nothing about it.
    Untested,
}

#[derive(Default)]
pub struct Report {
    pub violations: BTreeMap<Violation, Vec<String>>,
    counts: BTreeMap<&'static str, usize>,
}

impl Report {
    pub fn is_sound(&self) -> bool {
        self.violations.is_empty()
    }

    fn add(&mut self, violation: Violation, detail: impl ToString) {
        self.violations.entry(violation).or_default().push(detail.to_string());
    }

    fn count(&mut self, what: &'static str) {
        *self.counts.entry(what).or_default() += 1;
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts: Vec<_> = self.counts.iter().map(|(what, n)| format!("{n} {what}")).collect();
        writeln!(f, "{}", counts.join(", "))?;
        self.violations.iter().try_for_each(|(violation, all)| {
            let first = all[..all.len().min(4)].join("; ");
            writeln!(f, "violation {violation:?}, {} times: {first}", all.len())
        })
    }
}

#[derive(Default)]
struct Reading {
    /// The different protected requests that its device made while it was under way.
    requests: usize,
    is_acknowledged: bool,
    met_a_fault: bool,
    /// Each may have led to another gateway.
    flows: BTreeSet<u16>,
    /// That of each copy that was delivered.
    ids: Vec<String>,
}

#[derive(Default)]
struct Command {
    is_acknowledged: bool,
    is_received: bool,
}

#[derive(Default)]
struct Checker {
    report: Report,
    nonces: Nonces,
    readings: BTreeMap<Item, Reading>,
    commands: BTreeMap<Item, Command>,
    /// Each device's reading that is under way.
    under_way: HashMap<usize, Item>,
    /// The latest command that each device has got.
    newest: HashMap<usize, Item>,
    /// What each ID has named, for each kind and device.
    named: HashMap<(&'static str, usize, String), Item>,
    is_failing: bool,
}

pub fn check(events: &[(Duration, Event)]) -> Report {
    let mut checker = Checker::default();
    events.iter().for_each(|(_, event)| checker.read(event));
    checker.conclude()
}

impl Checker {
    fn read(&mut self, event: &Event) {
        match event {
            // nginx may end a session with one.
            Event::Datagram { bytes, .. } if bytes.is_empty() => {
                self.report.count("empty datagrams")
            }
            Event::Datagram { bytes, .. } if Message::parse(bytes).is_err() => {
                self.report.add(Violation::Malformed, event);
            }
            Event::Datagram { device, flow, sender, bytes } => {
                self.report.count(if *sender == Sender::Replayer {
                    "replays"
                } else {
                    "datagrams"
                });
                let is_new = self.nonces.read(*device, *flow, *sender, bytes);
                match &is_new {
                    Err(detail) => self.report.add(Violation::NonceReused, detail),
                    Ok(true) => self.report.count("nonces"),
                    Ok(false) => {}
                }
                if let (Sender::Device, Some(item)) = (sender, self.under_way.get(device)) {
                    let reading = self.readings.entry(*item).or_default();
                    reading.requests += usize::from(is_new != Ok(false));
                    reading.flows.insert(*flow);
                }
            }
            Event::Reset(device) if self.under_way.contains_key(device) => {
                self.report.count("resets during a reading");
            }
            Event::Reset(_) => self.report.count("resets"),
            Event::Measured(item) => {
                self.under_way.insert(item.device, *item);
                self.readings.entry(*item).or_default().met_a_fault = self.is_failing;
            }
            Event::Failed(..) => self.report.count("failed requests"),
            Event::Acknowledged(item) => {
                self.report.count("readings");
                self.under_way.remove(&item.device);
                self.readings.entry(*item).or_default().is_acknowledged = true;
            }
            Event::Delivered { reading, under, id } => {
                self.name("reading", *reading, id);
                match self.readings.get_mut(reading) {
                    Some(it) if *under == format!("d{}", reading.device) => it.ids.push(id.clone()),
                    _ => self.report.add(Violation::Misplaced, format!("{reading} under {under}")),
                }
            }
            Event::Commanding(item) => drop(self.commands.insert(*item, Command::default())),
            Event::Commanded(item) => {
                self.report.count("commands");
                self.commands.entry(*item).or_default().is_acknowledged = true;
            }
            Event::Received { command, by, id } => self.receive(*command, *by, id),
            Event::Receipt(item, status) => {
                self.report.count("receipts");
                // No command of a run is old enough to expire, or finds its queue full.
                if status != "delivered"
                    || !self.commands.get(item).is_some_and(|it| it.is_received)
                {
                    self.report.add(Violation::FalseReceipt, format!("{item} {status}"));
                }
            }
            Event::Fault(_) => {
                self.report.count("faults");
                self.is_failing = true;
                for item in self.under_way.values() {
                    self.readings.get_mut(item).unwrap().met_a_fault = true;
                }
            }
            Event::Recovered => self.is_failing = false,
            Event::Stalled(what) => self.report.add(Violation::Stalled, what),
        }
    }

    /// Whoever drops copies by their ID would drop a second thing with the same one.
    fn name(&mut self, kind: &'static str, item: Item, id: &str) {
        let first = *self.named.entry((kind, item.device, id.into())).or_insert(item);
        if first != item || id.is_empty() {
            self.report.add(Violation::WrongId, format!("{kind}s {first} and {item} have `{id}`"));
        }
    }

    fn receive(&mut self, item: Item, by: usize, id: &str) {
        self.name("command", item, id);
        let Some(command) = self.commands.get_mut(&item).filter(|_| item.device == by) else {
            return self.report.add(Violation::Misplaced, format!("command {item} at d{by}"));
        };
        if std::mem::replace(&mut command.is_received, true) {
            return self.report.count("copies of commands");
        }
        let newest = self.newest.entry(by).or_insert(item);
        if item < *newest && command.is_acknowledged {
            self.report.add(Violation::OutOfOrder, format!("{item} after {newest}"));
        }
        *newest = item.max(*newest);
    }

    fn conclude(self) -> Report {
        let Self { mut report, readings, commands, .. } = self;
        for (item, Reading { requests, is_acknowledged, met_a_fault, flows, ids }) in readings {
            let copies = ids.len();
            (1..copies).for_each(|_| report.count("copies of readings"));
            if is_acknowledged && copies == 0 {
                report.add(Violation::LostReading, item);
            }
            if copies > requests {
                report.add(Violation::ReplayAccepted, format!("{item}: {copies} of {requests}"));
            } else if copies > 1 && !met_a_fault && flows.len() == 1 {
                // A replay has moved its context, and the last owner was slow to store the receipt.
                report.count("copies without a fault");
            }
            if BTreeSet::from_iter(&ids).len() > 1 {
                report.add(Violation::WrongId, format!("{item} has {ids:?}"));
            }
        }
        let lost = commands.iter().filter(|(_, it)| it.is_acknowledged && !it.is_received);
        lost.for_each(|(item, _)| report.add(Violation::LostCommand, item));
        for what in ["readings", "commands", "receipts", "replays", "resets", "faults"] {
            if !report.counts.contains_key(what) {
                report.add(Violation::Untested, what);
            }
        }
        report
    }
}

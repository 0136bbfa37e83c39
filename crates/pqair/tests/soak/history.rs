//! All that a run's observers see, in one order.

use std::collections::HashSet;
use std::fmt;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::DEVICES;

/// A reading or a command: whose it is, and which of that device's. It is also its payload.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Item {
    pub device: usize,
    pub number: usize,
}

impl Item {
    pub fn parse(text: &str) -> Option<Self> {
        let (device, number) = text.strip_prefix('d')?.split_once('-')?;
        Some(Self { device: device.parse().ok()?, number: number.parse().ok()? })
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "d{}-{}", self.device, self.number)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sender {
    Device,
    /// The tap, with a copy of what the device once sent.
    Replayer,
    Gateway,
}

#[derive(Debug, Clone)]
pub enum Event {
    /// Whether or not the tap then lost it. A response has the `flow` of its request.
    Datagram {
        device: usize,
        flow: u16,
        sender: Sender,
        bytes: Vec<u8>,
    },
    Reset(usize),
    /// A device is about to send this reading, until it hears of success.
    Measured(Item),
    /// What a device was told instead.
    Failed(usize, String),
    Acknowledged(Item),
    /// The broker has given the back end a reading, in the topic of the device `under`.
    Delivered {
        reading: Item,
        under: String,
        id: String,
    },
    /// The back end is about to publish this command.
    Commanding(Item),
    /// The broker has acknowledged it.
    Commanded(Item),
    /// The device `by` has got a command.
    Received {
        command: Item,
        by: usize,
        id: String,
    },
    /// What the back end is told of a command.
    Receipt(Item, String),
    Fault(String),
    Recovered,
    /// What did not come in time.
    Stalled(String),
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Datagram { device, flow, sender, bytes } => {
                write!(f, "d{device} {flow} {sender:?} {}", hex::encode(bytes))
            }
            Self::Failed(device, why) => write!(f, "d{device} failed: {why}"),
            Self::Fault(what) => write!(f, "fault: {what}"),
            other => write!(f, "{other:?}"),
        }
    }
}

pub struct History {
    began: Instant,
    record: Mutex<Record>,
}

#[derive(Default)]
struct Record {
    events: Vec<(Duration, Event)>,
    acknowledged: [usize; DEVICES],
    commanded: HashSet<Item>,
    received: HashSet<Item>,
}

impl Default for History {
    fn default() -> Self {
        Self { began: Instant::now(), record: Mutex::default() }
    }
}

impl History {
    pub fn add(&self, event: Event) {
        let mut record = self.record.lock().unwrap();
        match event {
            Event::Acknowledged(reading) => record.acknowledged[reading.device] += 1,
            Event::Commanded(command) => drop(record.commanded.insert(command)),
            Event::Received { command, .. } => drop(record.received.insert(command)),
            _ => {}
        }
        record.events.push((self.began.elapsed(), event));
    }

    /// How many readings each device has had acknowledged.
    pub fn acknowledged(&self) -> [usize; DEVICES] {
        self.record.lock().unwrap().acknowledged
    }

    pub fn commands_waiting(&self) -> usize {
        let record = self.record.lock().unwrap();
        record.commanded.difference(&record.received).count()
    }

    pub fn take(&self) -> Vec<(Duration, Event)> {
        std::mem::take(&mut self.record.lock().unwrap().events)
    }
}

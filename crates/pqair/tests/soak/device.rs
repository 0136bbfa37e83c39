//! A device: the library's client, with its context in flash that loses power.

use std::net::SocketAddr;
use std::path::Path;
use std::thread;
use std::time::Duration;

use pqair_edhoc::client::{self, Request};
use pqair_edhoc::coap::{BlockSize, Code, RequestId, Settings};
use pqair_host::clock;
use pqair_host::coap::{Connection, ConnectionError};
use pqair_host::edhoc::{ConfigBuf, IdentityBuf, ServerTrust};
use pqair_host::trust::{CaFile, Rules};
use pqair_storage::Slot;
use pqair_testkit::{Flash, Seeded};

use crate::Run;
use crate::history::{Event, Item};

/// A device resets after about this many steps.
const STEPS: usize = 25;

/// What outlives a reset: the library's record, and the application's own.
struct Device<'a> {
    run: &'a Run,
    random: Seeded,
    flash: Flash,
    reading: Item,
    /// Present once the reading has been measured, with its ID once it has been sent.
    under_way: Option<Option<RequestId>>,
}

/// Reports and takes commands until the run is over.
pub fn live(run: &Run, device: usize, home: &Path, gateway: SocketAddr, random: Seeded) {
    let [cert, key] = ["pem", "key"].map(|it| home.join(format!("k/d{device}.{it}")));
    let cas = Rules::default().store(&[CaFile::read(&home.join("k/ca.pem")).unwrap()]).unwrap();
    let server = ServerTrust { cas, pins: Vec::new(), name: "localhost" };
    let own = IdentityBuf::read(&cert, &key, None).unwrap();
    let mut settings = Settings::DEFAULT;
    (settings.ack_timeout, settings.max_retransmit) = (clock::span(Duration::from_millis(250)), 4);
    settings.block_size = BlockSize::new(1024).unwrap();
    let (flash, reading) = (Flash::new(2, client::SLOT_LEN), Item { device, number: 0 });
    let mut this = Device { run, random, flash, reading, under_way: None };
    ConfigBuf::for_device(own, &server, &[], &[]).unwrap().with_config(|config, _| {
        while run.goes_on() {
            this.boot(Connection::open(gateway, settings, config).unwrap());
            run.history.add(Event::Reset(device));
        }
    });
}

impl Device<'_> {
    /// Runs until it loses power: before it has saved, while it does, or after.
    fn boot(&mut self, mut connection: Connection<'_>) {
        self.flash.restore_power();
        if self.random.below(10) == 0 {
            self.flash.cut_power_after(self.random.below(2 * client::SLOT_LEN));
        }
        let mut stored = connection.restore(&mut self.flash, Slot(0)).map(drop);
        while stored.is_ok() && self.run.goes_on() {
            if let Err(error) = self.step(&mut connection) {
                self.run.history.add(Event::Failed(self.reading.device, error.to_string()));
                thread::sleep(Duration::from_millis(100));
            }
            if self.random.below(STEPS) == 0 {
                return;
            }
            stored = connection.save(&mut self.flash, Slot(0));
        }
        assert!(stored.is_ok() || self.flash.is_off(), "{stored:?}");
    }

    /// Half the devices observe between their readings. The others sleep, unless a command waits.
    fn step(&mut self, connection: &mut Connection<'_>) -> Result<(), ConnectionError> {
        let commands_wait = self.report(connection)?;
        let (by, pause) =
            (self.reading.device, Duration::from_millis(self.random.below(150) as u64));
        if !commands_wait && by % 2 == 0 {
            thread::sleep(pause);
            return Ok(());
        }
        let mut next = connection.next_command(pause)?;
        while let Some(it) = next {
            let command = Item::parse(str::from_utf8(&it.payload).unwrap()).unwrap();
            self.run.history.add(Event::Received { command, by, id: it.id.as_str().into() });
            connection.acknowledge(&it)?;
            next = connection.next_command(Duration::ZERO)?;
        }
        Ok(())
    }

    /// Sends the reading, or asks again under its ID. Says whether commands wait.
    fn report(&mut self, connection: &mut Connection<'_>) -> Result<bool, ConnectionError> {
        let (history, reading) = (&self.run.history, self.reading);
        let id = self.under_way.get_or_insert_with(|| {
            history.add(Event::Measured(reading));
            None
        });
        let payload = reading.to_string();
        let request = Request::new(Code::POST, "reading").with_payload(payload.as_bytes());
        let answer = connection.request(&id.iter().fold(request, Request::with_id));
        let answer = answer.map(|it| (it.code(), it.commands_wait()));
        *id = id.or(connection.request_id());
        match answer? {
            (Code::CHANGED, commands_wait) => {
                history.add(Event::Acknowledged(reading));
                (self.under_way, self.reading.number) = (None, reading.number + 1);
                Ok(commands_wait)
            }
            (status, _) => Err(ConnectionError::Status(status)),
        }
    }
}

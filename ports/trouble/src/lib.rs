//! The `ble-pair` service for embassy firmware, on the `trouble-host` stack. It needs no heap.
//!
//! A [`Service`] advertises, and serves one central at a time over GATT or an L2CAP channel. It keeps
//! its bonds in a [`BondTable`], and leaves the user and the messages to a [`Device`].
//! `docs/reference/ports.md` is the manual. It has never run on a real radio.

#![no_std]

mod device;
mod session;

use core::pin::pin;

pub use device::{Command, Device, Notice};
use embassy_futures::select::{Either3, select3};
use embassy_sync::blocking_mutex::raw::NoopRawMutex;
use embassy_time::Timer;
use pqair_bluetooth::ble::Characteristic::{PairToCentral, PairToPeripheral};
use pqair_bluetooth::ble_pair::{self, Bond, BondTable, Pairing};
use pqair_bluetooth::{Kems, Policy};
use pqair_storage::Storage;
use pqair_time::{Duration, Instant};
use session::Session;
use trouble_host::prelude::*;

/// The service's settings, and the memory that it works in.
pub struct Service<'a> {
    /// The device's name in GAP, of at most 22 bytes.
    pub name: &'a str,
    /// Encapsulators, for the KEMs that a central may choose from.
    pub kems: Kems<'a>,
    /// What the device can show and take.
    pub policy: Policy,
    /// The table, with its window as the application has left it.
    pub table: BondTable<'a>,
    /// The storage on which the table was opened.
    pub storage: &'a mut dyn Storage,
    /// One for each place of the table. They hold copies while a central is connected.
    pub bonds: &'a mut [Bond],
    /// Of [`Kems::buffer_len`] bytes, and at least [`ble_pair::MIN_BUFFER_LEN`].
    pub buffer: &'a mut [u8],
    /// Of [`Kems::scratch_words`] words.
    pub scratch: &'a mut [u32],
}

/// Why the service has stopped.
#[derive(Debug)]
pub enum Stopped<E> {
    /// The fields of the [`Service`] do not fit together.
    Settings(pqair_bluetooth::Error),
    /// The host stack or its controller has failed.
    Stack(BleHostError<E>),
}

impl<E, T: Into<BleHostError<E>>> From<T> for Stopped<E> {
    fn from(error: T) -> Self {
        Self::Stack(error.into())
    }
}

/// The service's clock, for [`BondTable::open`] and for a window.
pub fn now() -> Instant {
    Instant::after_origin(Duration::from_micros(embassy_time::Instant::now().as_micros()))
}

#[gatt_server(mutex_type = NoopRawMutex)]
struct Server {
    pair: PairService,
}

const TO_PERIPHERAL: u128 = PairToPeripheral.uuid();
const TO_CENTRAL: u128 = PairToCentral.uuid();

/// Frames go straight to and from the pairing, so the values themselves are never used.
#[gatt_service(uuid = ble_pair::SERVICE_UUID)]
struct PairService {
    #[characteristic(uuid = TO_PERIPHERAL, write, write_without_response)]
    to_peripheral: u8,
    #[characteristic(uuid = TO_CENTRAL, notify)]
    to_central: u8,
}

type Pool = DefaultPacketPool;

impl Service<'_> {
    /// Advertises, and serves one central after another. Call it once, beside the stack's runner.
    /// For L2CAP, `stack` must have [`ble_pair::PSM`] registered.
    ///
    /// A slow step holds up this task for milliseconds, so give the radio's a higher priority.
    pub async fn run<C: Controller>(
        mut self,
        stack: &Stack<'_, C, Pool>,
        device: &mut impl Device,
    ) -> Result<core::convert::Infallible, Stopped<<C as embedded_io::ErrorType>::Error>> {
        self.check().map_err(Stopped::Settings)?;
        let Self { name, kems, policy, mut table, storage, bonds, buffer, scratch } = self;
        let gap =
            GapConfig::Peripheral(PeripheralConfig { name, appearance: &appearance::UNKNOWN });
        let server = Server::new_with_config(gap).map_err(|_| Error::InsufficientSpace)?;
        let mut advertised = [0; 31];
        let fields = [
            AdStructure::Flags(LE_GENERAL_DISCOVERABLE | BR_EDR_NOT_SUPPORTED),
            AdStructure::CompleteServiceUuids128(&[ble_pair::SERVICE_UUID.to_le_bytes()]),
        ];
        let len = AdStructure::encode_slice(&fields, &mut advertised)?;
        let mut peripheral = stack.peripheral();
        let connections = || stack.metrics(|metrics| metrics.connect_events);
        'advertising: loop {
            let connections_before = connections();
            let advertisement = Advertisement::ConnectableScannableUndirected {
                adv_data: &advertised[..len],
                scan_data: &[],
            };
            let advertiser = peripheral.advertise(&Default::default(), advertisement).await?;
            device.notice(Notice::Advertising);
            let mut accepted = pin!(advertiser.accept());
            let connection = loop {
                match select3(&mut accepted, device.command(), Timer::after_secs(1)).await {
                    Either3::First(Ok(connection)) => break connection,
                    Either3::First(Err(_)) => continue 'advertising,
                    // A link that is lost before it is accepted ends the advertising, and trouble
                    // then waits for ever.
                    Either3::Third(()) if connections() != connections_before => {
                        continue 'advertising;
                    }
                    Either3::Third(()) => {}
                    Either3::Second(command) => {
                        let outcome = command.apply(&mut table, storage, None);
                        device.notice(Notice::Done(command, outcome));
                    }
                }
            };
            let (gatt, connected_at) = (connection.with_attribute_server(&server)?, now());
            {
                let pairing = table.accept(storage, (kems, policy), bonds, buffer, connected_at);
                let mut pairing = pairing.map_err(Stopped::Settings)?;
                let may_pair = table.is_window_open(connected_at);
                if may_pair && let Err(error) = device.prepare(&mut pairing) {
                    device.notice(Notice::Failed(error));
                } else {
                    let (service, table) = (&server.pair, &mut table);
                    let mut session = Session {
                        stack,
                        service,
                        gatt: &gatt,
                        channel: None,
                        pairing,
                        table,
                        storage,
                        scratch,
                    };
                    // An error of the stack's that outlasts the connection shows when it advertises.
                    let _ = session.serve(device).await;
                }
            }
            gatt.raw().disconnect();
            bonds.iter_mut().for_each(Bond::revoke);
            device.notice(Notice::Disconnected);
        }
    }

    /// Finds now what would otherwise show only when a central first pairs.
    fn check(&mut self) -> Result<(), pqair_bluetooth::Error> {
        Pairing::new(self.kems, self.policy, &Default::default(), self.buffer)?;
        if !matches!(self.kems, Kems::Encapsulators(_)) {
            return Err(pqair_bluetooth::Error::InvalidAlgorithms);
        }
        let fits = self.scratch.len() >= self.kems.scratch_words()
            && self.bonds.len() >= self.table.capacity();
        fits.then_some(()).ok_or(pqair_bluetooth::Error::BufferTooSmall)
    }
}

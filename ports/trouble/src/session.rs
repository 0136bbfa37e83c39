//! One connection, from its first frame to its end.

use core::future::pending;

use embassy_futures::select::{Either4, select4};
use embassy_time::Timer;
use pqair_bluetooth::ble::Characteristic::PairToPeripheral;
use pqair_bluetooth::ble::{Endpoint, Link, MAX_VALUE_LEN, Route};
use pqair_bluetooth::ble_pair::{BondTable, Pairing};
use pqair_bluetooth::{Event, Handshake};
use pqair_storage::Storage;
use pqair_time::{Duration, Step, next_step};
use trouble_host::l2cap::L2capPendingConnection;
use trouble_host::prelude::*;

use crate::{Device, Notice, PairService, Pool, now};

/// The central keeps to this, so that trouble never has to drop a frame.
const WINDOW: u8 = trouble_host::config::L2CAP_RX_QUEUE_SIZE as u8;
/// A central that never speaks must not keep the device to itself.
const PATIENCE: Duration = Duration::from_secs(30);
/// How long a central has to read why the pairing failed.
const LINGER: Duration = Duration::from_secs(1);

type Outcome<C, T = ()> = Result<T, BleHostError<<C as embedded_io::ErrorType>::Error>>;

pub(crate) struct Session<'s, 'h, 'v, 'p, 't, C: Controller> {
    pub(crate) stack: &'s Stack<'h, C, Pool>,
    pub(crate) service: &'v PairService,
    pub(crate) gatt: &'p GattConnection<'s, 'v, Pool>,
    pub(crate) channel: Option<L2capChannel<'s, Pool>>,
    pub(crate) pairing: Pairing<'p>,
    pub(crate) table: &'p mut BondTable<'t>,
    pub(crate) storage: &'p mut dyn Storage,
    pub(crate) scratch: &'p mut [u32],
}

enum FromL2cap<'s> {
    Request(L2capPendingConnection<'s, Pool>),
    Bytes(usize),
}

impl<C: Controller> Session<'_, '_, '_, '_, '_, C> {
    /// Runs until the central leaves, or has had time to read why the pairing failed.
    pub(crate) async fn serve(&mut self, device: &mut impl Device) -> Outcome<C> {
        let listener = L2capChannel::listen(self.stack, self.gatt.raw());
        let mut frame = [0; MAX_VALUE_LEN];
        let mut leave_at = Some(now() + PATIENCE);
        while leave_at.is_none_or(|leave_at| now() < leave_at) {
            let wake_at = self.pairing.deadline().into_iter().chain(leave_at).min();
            let timer = async {
                let Some(wake_at) = wake_at else { return pending().await };
                Timer::after_nanos((wake_at - now()).as_nanos()).await;
            };
            let l2cap = async {
                match &mut self.channel {
                    Some(channel) => {
                        channel.receive(self.stack, &mut frame).await.map(FromL2cap::Bytes)
                    }
                    None => Ok(FromL2cap::Request(listener.next().await?)),
                }
            };
            // The user comes first, so that a busy central cannot put off its own removal.
            match select4(device.command(), self.gatt.next(), l2cap, timer).await {
                Either4::First(command) => {
                    let outcome = command.apply(self.table, self.storage, Some(&mut self.pairing));
                    device.notice(Notice::Done(command, outcome));
                }
                Either4::Second(GattConnectionEvent::Disconnected { .. }) => break,
                Either4::Second(GattConnectionEvent::Gatt { event }) => self.on_gatt(event).await?,
                Either4::Second(_) => {}
                Either4::Third(Ok(FromL2cap::Request(request))) => {
                    let config = L2capChannelConfig {
                        mtu: Some(MAX_VALUE_LEN as u16),
                        ..Default::default()
                    };
                    let channel = request.accept(self.stack, &config).await?;
                    if self.pairing.start(Link::l2cap(channel.peer_mtu())).is_ok() {
                        self.channel = Some(channel);
                    }
                }
                Either4::Third(Ok(FromL2cap::Bytes(len))) => {
                    self.pairing.receive(Route::L2cap, &frame[..len], now());
                }
                Either4::Third(Err(_)) => break,
                Either4::Fourth(()) => self.pairing.handle_timeout(now()),
            }
            if self.drive(device, &mut frame).await? {
                leave_at = Some(now() + LINGER);
            } else if self.pairing.deadline().is_some() || self.pairing.outcome().is_some() {
                leave_at = None;
            }
        }
        Ok(())
    }

    async fn on_gatt(&mut self, event: GattEvent<'_, '_, Pool>) -> Result<(), Error> {
        let reply = match event {
            GattEvent::Write(write) if write.handle() == self.service.to_peripheral.handle => {
                let mtu = self.gatt.raw().att_mtu();
                // Only the first frame starts it.
                let _ = self.pairing.start(Link::gatt(mtu).with_window(WINDOW));
                self.pairing.set_mtu(mtu);
                // trouble has joined the pieces of a long write.
                write.with_data(|_, frame| {
                    self.pairing.receive(Route::Write(PairToPeripheral), frame, now())
                });
                write.accept_unprocessed()?
            }
            other => other.accept()?,
        };
        reply.send().await;
        Ok(())
    }

    /// Does all that needs no further input, and says whether the pairing has just failed.
    async fn drive(
        &mut self,
        device: &mut impl Device,
        frame: &mut [u8; MAX_VALUE_LEN],
    ) -> Outcome<C, bool> {
        let mut has_failed = false;
        loop {
            match next_step(&mut self.pairing, Some(frame), now()) {
                Step::Transmit(_, len) => match &mut self.channel {
                    Some(channel) => channel.send(self.stack, &frame[..len]).await?,
                    None => {
                        self.service.to_central.notify_raw(self.gatt, &frame[..len], false).await?
                    }
                },
                Step::Event(event) => {
                    has_failed |= matches!(event, Event::Failed(_));
                    self.on_event(event).into_iter().for_each(|notice| device.notice(notice));
                }
                Step::Compute(_) => self.pairing.compute(device, self.scratch),
                Step::Wait(_) if self.exchange_messages(device, frame) => {}
                Step::Wait(_) => return Ok(has_failed),
            }
        }
    }

    /// A message is read only when its reply can be sent. Says whether anything was done.
    fn exchange_messages(
        &mut self,
        device: &mut impl Device,
        out: &mut [u8; MAX_VALUE_LEN],
    ) -> bool {
        let Some(place) = self.pairing.bond_place().filter(|_| self.pairing.can_send()) else {
            return false;
        };
        let has_message = self.pairing.can_read();
        let len = match self.pairing.read() {
            Some(message) => device.answer(place, message, out),
            None => device.speak(place, out),
        };
        if let Some(len) = len {
            let too_long = pqair_bluetooth::Error::MessageTooLong;
            if let Err(error) = out.get(..len).ok_or(too_long).and_then(|it| self.pairing.send(it))
            {
                device.notice(Notice::Done(crate::Command::Speak, Err(error)));
                return has_message;
            }
        }
        has_message || len.is_some()
    }

    fn on_event(&mut self, event: Event) -> Option<Notice> {
        Some(match event {
            Event::ShowPasskey(passkey) => Notice::ShowPasskey(passkey),
            Event::EnterPasskey => Notice::EnterPasskey,
            Event::Compare(number) => Notice::Compare(number),
            Event::StoreBond => {
                // If this fails, so does the pairing, and an event says why.
                let _ = self.table.store_bond(self.storage, &mut self.pairing);
                return None;
            }
            Event::StoreBackoff => {
                let error = self.table.store_backoff(self.storage).err()?;
                self.pairing.cancel();
                Notice::Failed(error)
            }
            Event::Complete => {
                let (place, outcome) = self.pairing.bond_place().zip(self.pairing.outcome())?;
                match self.pairing.bond_used() {
                    None => Notice::Paired(place, outcome),
                    Some(_) => Notice::Reconnected(place, outcome),
                }
            }
            Event::Failed(error) => Notice::Failed(error),
            _ => return None,
        })
    }
}

//! Driving a pairing over one connection.

use std::io;
use std::time::{Duration, Instant};

use pqair_bluetooth::ble::Characteristic::PairToCentral;
use pqair_bluetooth::ble::{Endpoint, Link, MAX_VALUE_LEN, Route};
use pqair_bluetooth::ble_pair::{Bond, Delivery, Pairing};
use pqair_bluetooth::{Digits, Event, Handshake};
use pqair_pki::host::SystemRandom;
use pqair_time::{Io, drive_until};

use super::gatt::Gatt;
use super::hci::Hci;
use super::l2cap::{Arrival, L2cap};
use super::port::Port;
use super::{Controller, DeviceAddress, Error, gap};
use crate::clock::{self, now};

/// How to connect. Start from the default.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Options {
    /// The peripheral. By default, the first that advertises the service.
    pub address: Option<DeviceAddress>,
    /// Whether to use an L2CAP channel if the peripheral has one, as is the default.
    pub l2cap: bool,
    /// The ATT MTU to ask for: 517.
    pub mtu: u16,
    /// How long to wait for the peripheral to appear, and for each answer after pairing: 10 s.
    pub timeout: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self { address: None, l2cap: true, mtu: 517, timeout: Duration::from_secs(10) }
    }
}

/// The person who pairs the two devices.
pub trait User {
    /// Shows the passkey to type on the peripheral.
    fn show_passkey(&mut self, passkey: Digits);

    /// Asks for the passkey that the peripheral shows, perhaps `again` after a slip. `None` cancels.
    fn enter_passkey(&mut self, again: bool) -> Option<Digits>;

    /// Asks whether the peripheral shows `number` too.
    fn compare(&mut self, number: Digits) -> bool;

    /// Stores the pairing's [`Backoff`](pqair_bluetooth::Backoff), which has changed.
    fn store_backoff(&mut self) -> io::Result<()> {
        Ok(())
    }

    /// Stores `bond` in place of the one with which a reconnection began, so that a loss of power
    /// cannot undo it. Only a pairing that [renews its bond](Pairing::renew_bond) asks for this.
    fn store_bond(&mut self, bond: &Bond) -> io::Result<()> {
        let _ = bond;
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Is given a new bond before the peripheral has proved that it has its own. Store it now, unless
    /// it would replace another: if that proof is lost, the peripheral may have an owner all the same.
    fn paired(&mut self, bond: &Bond) -> io::Result<()> {
        let _ = bond;
        Ok(())
    }
}

/// A connection to a peripheral that has the `ble-pair` service. Dropping it disconnects.
pub struct Central {
    bearer: Bearer,
    /// The longest SDU that the peripheral takes, if it gave us a channel.
    channel_mtu: Option<u16>,
    peer: DeviceAddress,
    timeout: Duration,
}

impl Central {
    /// Resets the controller, finds the peripheral, connects, and opens a way for frames.
    pub fn connect(controller: &Controller, options: &Options) -> Result<Self, Error> {
        // A day is as good as for ever, and can be added to any clock.
        let timeout = options.timeout.clamp(Duration::from_millis(1), Duration::from_secs(86_400));
        let mut hci = Hci::start(Port::open(controller, timeout)?)?;
        let peer = gap::connect(&mut hci, options.address, Instant::now() + timeout)?;
        let (l2cap, gatt) = (L2cap::new(hci), Gatt::new(options.mtu));
        let bearer = Bearer { l2cap, gatt, give_up: None };
        let mut central = Self { bearer, channel_mtu: None, peer, timeout };
        if options.l2cap {
            central.channel_mtu = central.open_channel()?;
        }
        if central.channel_mtu.is_none() {
            central.bearer.gatt.subscribe(&mut central.bearer.l2cap, Instant::now() + timeout)?;
        }
        Ok(central)
    }

    fn open_channel(&mut self) -> Result<Option<u16>, Error> {
        self.bearer.l2cap.request_channel()?;
        let deadline = Instant::now() + self.timeout;
        while let Some(arrival) = self.bearer.l2cap.next(deadline)? {
            match arrival {
                Arrival::Channel(mtu) => return Ok(mtu),
                Arrival::Att(pdu) => drop(self.bearer.gatt.take(&mut self.bearer.l2cap, &pdu)?),
                Arrival::Sdu(_) => {}
            }
        }
        Err(Error::Timeout("the peripheral to answer the request for a channel"))
    }

    /// The peripheral's address.
    pub fn peer(&self) -> DeviceAddress {
        self.peer
    }

    /// The ATT MTU, or `None` if frames go over an L2CAP channel.
    pub fn att_mtu(&self) -> Option<u16> {
        self.channel_mtu.is_none().then_some(self.bearer.gatt.mtu)
    }

    /// Starts a central's pairing or reconnection, and runs it until the peripheral has proved that it
    /// has completed too, or else [`Pairing::delivery`] says that it cannot. `scratch` is for [`Handshake::compute`].
    pub fn pair(
        &mut self,
        pairing: &mut Pairing,
        scratch: &mut [u32],
        user: &mut dyn User,
    ) -> Result<(), Error> {
        pairing.start(self.channel_mtu.map_or(Link::gatt(self.bearer.gatt.mtu), Link::l2cap))?;
        let (mut random, mut frame) = (SystemRandom, [0; MAX_VALUE_LEN]);
        let resources = &mut (&mut random as _, scratch);
        // The pairing keeps a deadline of its own for as long as anything is outstanding.
        let is_done = |pairing: &Pairing| pairing.deadline().is_none();
        self.bearer.give_up = None;
        while let Some(event) =
            drive_until(pairing, resources, &mut self.bearer, &mut frame, is_done)?
        {
            act_on(event, pairing, user)?;
        }
        Ok(())
    }

    /// Sends a protected message, and returns when the peripheral has proved that it has it. With one
    /// that gives no receipts, that is when its reply waits for [`receive`](Self::receive).
    pub fn send(&mut self, pairing: &mut Pairing, message: &[u8]) -> Result<(), Error> {
        // What came before the message says nothing of it.
        let has_unread = pairing.can_read();
        pairing.send(message)?;
        self.run_until(pairing, Pairing::can_send, "the peripheral to take the message")?;
        if pairing.delivery() == Delivery::Confirmed {
            return Ok(());
        }
        match self.run_until(pairing, Pairing::can_read, "a reply") {
            Err(Error::Timeout(_)) => Err(Error::Unconfirmed),
            Ok(()) if has_unread => Err(Error::Unconfirmed),
            other => other,
        }
    }

    /// Waits for the peripheral's next protected message.
    pub fn receive(&mut self, pairing: &mut Pairing) -> Result<Vec<u8>, Error> {
        self.run_until(pairing, Pairing::can_read, "the peripheral's reply")?;
        let message = pairing.read().map(<[u8]>::to_vec);
        // Reading has made space, which the peripheral may be waiting to hear of.
        let mut frame = [0; MAX_VALUE_LEN];
        while let Some((route, len)) = pairing.poll_transmit(&mut frame, now()) {
            self.bearer.send(route, &frame[..len])?;
        }
        Ok(message.ok_or(pqair_bluetooth::Error::Forged)?)
    }

    fn run_until<'p>(
        &mut self,
        pairing: &mut Pairing<'p>,
        is_done: fn(&Pairing<'p>) -> bool,
        awaited: &'static str,
    ) -> Result<(), Error> {
        let deadline = Instant::now() + self.timeout;
        self.bearer.give_up = Some(deadline);
        let (mut random, mut frame) = (SystemRandom, [0; MAX_VALUE_LEN]);
        let resources = &mut (&mut random as _, &mut [][..]);
        let stops = |pairing: &Pairing<'p>| is_done(pairing) || Instant::now() >= deadline;
        loop {
            match drive_until(pairing, resources, &mut self.bearer, &mut frame, stops)? {
                Some(Event::Failed(error)) => return Err(error.into()),
                Some(_) => {}
                None => return is_done(pairing).then_some(()).ok_or(Error::Timeout(awaited)),
            }
        }
    }
}

/// Carries a pairing's frames, over the channel or over GATT.
struct Bearer {
    l2cap: L2cap,
    gatt: Gatt,
    /// No wait lasts beyond this.
    give_up: Option<Instant>,
}

impl Io<Route> for Bearer {
    type Error = Error;

    fn now(&self) -> pqair_time::Instant {
        now()
    }

    fn send(&mut self, route: Route, frame: &[u8]) -> Result<(), Error> {
        match route {
            Route::L2cap => self.l2cap.send_sdu(frame),
            _ => self.gatt.write(&mut self.l2cap, frame),
        }
    }

    fn receive(
        &mut self,
        out: &mut [u8],
        deadline: Option<pqair_time::Instant>,
    ) -> Result<Option<(Route, usize)>, Error> {
        let arrival = self.l2cap.next(clock::earliest(deadline, self.give_up))?;
        let (route, frame) = match &arrival {
            Some(Arrival::Sdu(bytes)) => (Route::L2cap, &bytes[..]),
            Some(Arrival::Att(pdu))
                if let Some(frame) = self.gatt.take(&mut self.l2cap, pdu)? =>
            {
                (Route::Notify(PairToCentral), frame)
            }
            _ => return Ok(None),
        };
        out.get_mut(..frame.len()).ok_or(Error::Malformed("ATT"))?.copy_from_slice(frame);
        Ok(Some((route, frame.len())))
    }
}

fn act_on(event: Event, pairing: &mut Pairing, user: &mut dyn User) -> Result<(), Error> {
    match event {
        Event::ShowPasskey(passkey) => user.show_passkey(passkey),
        Event::Compare(number) => pairing.confirm(user.compare(number))?,
        Event::EnterPasskey => {
            let mut again = false;
            while let Some(passkey) = user.enter_passkey(again) {
                match pairing.enter_passkey(passkey) {
                    Err(pqair_bluetooth::Error::InvalidPasskey) => again = true,
                    other => return Ok(other?),
                }
            }
            pairing.cancel();
        }
        // After a success the stored count only stays too high, which is no reason to lose the bond.
        Event::StoreBackoff => match user.store_backoff() {
            Err(error) if pairing.outcome().is_none() => return Err(Error::Storage(error)),
            _ => {}
        },
        Event::StoreBond if let Some(bond) = pairing.bond_to_store() => {
            user.store_bond(&bond).map_err(Error::BondStorage)?;
            pairing.bond_stored()?;
        }
        Event::Complete if let Some(bond) = pairing.new_bond() => {
            user.paired(&bond).map_err(Error::BondStorage)?;
        }
        Event::Failed(error) => return Err(error.into()),
        _ => {}
    }
    Ok(())
}

impl Drop for Central {
    fn drop(&mut self) {
        // Nobody is left to tell, and the next connection resets the controller anyway.
        let _ = self.bearer.l2cap.hci.disconnect();
    }
}

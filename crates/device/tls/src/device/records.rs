//! The record layer (RFC 8446, section 5).

use super::buffer::{EXPANSION, HEADER_LEN, RECORD_OVERHEAD};
use super::client::State;
use super::event::News;
use super::{Client, Error, FULL_RECORD_LEN};
use crate::Alert;
use crate::wire::require;
use crate::wire::{copy, message};

/// The types of records.
pub mod content {
    pub const CHANGE_CIPHER_SPEC: u8 = 20;
    pub const ALERT: u8 = 21;
    pub const HANDSHAKE: u8 = 22;
    pub const APPLICATION_DATA: u8 = 23;
}

/// Records under one key of AES-GCM (section 5.5).
const RECORDS_PER_KEY: u64 = 1 << 24;

pub const fn header(kind: u8, len: usize) -> [u8; HEADER_LEN] {
    [kind, 3, 3, (len >> 8) as u8, len as u8]
}

impl Client<'_> {
    /// Refuses on sight a record that could not be right, or has no place.
    pub(super) fn check_header(&self) -> Result<(), Error> {
        let Some((kind, len)) = self.buffer.header() else { return Ok(()) };
        let most = match (kind, self.holds_secret()) {
            // It may come until the server's Finished, and means nothing.
            (content::CHANGE_CIPHER_SPEC, _) if self.state != State::Open && len == 1 => 1,
            (content::ALERT | content::HANDSHAKE, false) => FULL_RECORD_LEN,
            (content::APPLICATION_DATA, true) => {
                self.receive_limit.unwrap_or(FULL_RECORD_LEN) + EXPANSION
            }
            (..20 | 24.., false) if !self.hello.is_retry => return Err(Error::NotTls),
            _ => return Err(Alert::UNEXPECTED_MESSAGE.into()),
        };
        require(len <= most, Alert::RECORD_OVERFLOW)?;
        self.buffer.require(self.buffer.record_end())
    }

    /// Opens the record that has come. Its contents are released only once its tag has matched.
    #[inline(never)]
    pub(super) fn open_record(&mut self) -> Result<(), Error> {
        let is_inside_message = self.skipping > 0 || !self.buffer.unread().is_empty();
        let (header, body) = self.buffer.take_record();
        let (kind, contents) = match header {
            [content::CHANGE_CIPHER_SPEC, ..] => {
                return Ok(require(*body == [1], Alert::UNEXPECTED_MESSAGE)?);
            }
            [content::APPLICATION_DATA, ..] => {
                let opened = self.reading.open(self.suite, &header, body);
                let mut inner = opened.map_err(|_| Alert::BAD_RECORD_MAC)?;
                while let [rest @ .., 0] = inner {
                    inner = rest;
                }
                let (kind, contents) = inner.split_last().ok_or(Alert::UNEXPECTED_MESSAGE)?;
                (*kind, contents)
            }
            [kind, ..] => (kind, &*body),
        };
        let len = contents.len();
        match (kind, contents) {
            (content::HANDSHAKE, [_, ..]) => self.buffer.accept(len),
            (content::APPLICATION_DATA, _) if self.state == State::Open && !is_inside_message => {
                self.buffer.accept(len);
                self.holds_data = len > 0;
            }
            (content::ALERT, &[_, description]) => return self.read_alert(Alert(description)),
            (content::ALERT, [_, ..]) => return Err(Alert::DECODE_ERROR.into()),
            _ => return Err(Alert::UNEXPECTED_MESSAGE.into()),
        }
        Ok(())
    }

    /// Any alert is fatal, whatever its level, but for the two that close (section 6).
    fn read_alert(&mut self, alert: Alert) -> Result<(), Error> {
        match alert {
            Alert::USER_CANCELED => {}
            Alert::CLOSE_NOTIFY if self.state == State::Open => {
                self.is_closed_by_peer = true;
                self.report(News::PeerClosed);
            }
            _ => return Err(Error::Refused(alert)),
        }
        Ok(())
    }

    /// The longest body that the server is expected to send.
    pub(super) const fn longest_body(&self) -> usize {
        self.config.record_len + EXPANSION
    }

    pub(super) fn write_data(&mut self, data: &[u8]) -> Result<usize, Error> {
        let mut rest = data;
        loop {
            self.owes_key_update |= self.writing.sequence() >= Some(RECORDS_PER_KEY);
            self.send_key_update_if_owed()?;
            // While a KeyUpdate is still owed, there is no space.
            let space = self.buffer.make_way(self.longest_body()).unwrap_or(0);
            let len = rest.len().min(self.send_limit).min(space.saturating_sub(RECORD_OVERHEAD));
            match rest.split_off(..len) {
                Some(piece @ [_, ..]) => self.send_record(content::APPLICATION_DATA, piece)?,
                _ => return Ok(data.len() - rest.len()),
            }
        }
    }

    /// Section 4.6.3. Any number of requests get one answer, and ours never asks for another.
    pub(super) fn send_key_update_if_owed(&mut self) -> Result<(), Error> {
        if self.owes_key_update && self.buffer.make_way(self.longest_body()).is_some() {
            self.owes_key_update = false;
            self.send_record(content::HANDSHAKE, &[message::KEY_UPDATE, 0, 0, 1, 0])?;
            self.writing.update(self.suite)?;
        }
        Ok(())
    }

    pub(super) fn send_alert(&mut self, alert: Alert) -> Result<(), Error> {
        self.send_record(content::ALERT, &[1, alert.0])
    }

    /// Adds a record to what waits to be sent, protected if there are keys.
    #[inline(never)]
    pub(super) fn send_record(&mut self, kind: u8, contents: &[u8]) -> Result<(), Error> {
        self.buffer.make_way(self.longest_body());
        let is_protected = self.writing.sequence().is_some();
        let overhead = if is_protected { RECORD_OVERHEAD } else { HEADER_LEN };
        let record = self.buffer.append(overhead + contents.len());
        copy(record.get_mut(HEADER_LEN..).unwrap_or_default(), contents);
        if is_protected {
            return seal(&mut self.writing, self.suite, kind, record);
        }
        copy(record, &header(kind, contents.len()));
        Ok(())
    }
}

/// Protects a record whose contents are in place, between the space for its header and its end.
#[inline(never)]
pub fn seal(
    traffic: &mut super::schedule::Traffic,
    suite: &super::Suite,
    kind: u8,
    record: &mut [u8],
) -> Result<(), Error> {
    let (head, body) = record.split_first_chunk_mut().ok_or(Alert::INTERNAL_ERROR)?;
    *head = header(content::APPLICATION_DATA, body.len());
    *body.get_mut(body.len().wrapping_sub(EXPANSION)).ok_or(Alert::INTERNAL_ERROR)? = kind;
    Ok(traffic.seal(suite, head, body)?)
}

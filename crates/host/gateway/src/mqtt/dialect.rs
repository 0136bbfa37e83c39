//! What a device may speak besides MQTT 3.1.1 and 5: version 3.1, and the level of a bridge.
//!
//! The relay reads both as 3.1.1. A device of 3.1 reaches the broker in 3.1.1 too, since 3.1 lets a
//! broker refuse a client ID of over 23 characters, as a confined one may well be.

use std::borrow::Cow;

use pqair_tls::mqtt::{Error, Packet, Version};
use zeroize::Zeroizing;

/// In a CONNECT's level, Mosquitto's mark of a bridge. It asks not to get its own messages back,
/// and to see which are retained.
const BRIDGE: u8 = 0x80;
const NAME: &[u8] = b"\0\x04MQTT";
const OLD_NAME: &[u8] = b"\0\x06MQIsdp";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Dialect {
    pub version: Version,
    pub is_3_1: bool,
    is_bridge: bool,
}

/// The length of a packet's fixed header.
fn header_len(packet: &[u8]) -> Option<usize> {
    Some(packet.iter().skip(1).take(4).position(|byte| *byte < 0x80)? + 2)
}

impl Dialect {
    /// That of a CONNECT, of which the start is enough, and what follows its level.
    pub(super) fn of(connect: &[u8]) -> Result<(Self, &[u8]), Error> {
        let header_len = header_len(connect).filter(|_| connect.first() == Some(&0x10));
        let body = &connect[header_len.ok_or(Error::Malformed)?..];
        let (is_3_1, level, rest) = match (body.strip_prefix(NAME), body.strip_prefix(OLD_NAME)) {
            (Some([level, rest @ ..]), _) => (false, *level, rest),
            (_, Some([level, rest @ ..])) => (true, *level, rest),
            _ => return Err(Error::Malformed),
        };
        let is_bridge = level & BRIDGE != 0;
        let version = match (is_3_1, level & !BRIDGE, is_bridge) {
            (true, 3, _) | (false, 4, _) => Version::V311,
            (false, 5, false) => Version::V5,
            _ => return Err(Error::UnsupportedVersion),
        };
        Ok((Self { version, is_3_1, is_bridge }, rest))
    }

    /// The plain CONNECT that has `rest` after its level.
    pub(super) fn plain_connect(self, rest: &[u8]) -> Zeroizing<Vec<u8>> {
        let (mut header, mut len) = (vec![0x10], NAME.len() + 1 + rest.len());
        while len >= 0x80 {
            header.push(len as u8 | 0x80);
            len >>= 7;
        }
        let parts = [&header, &[len as u8][..], NAME, &[self.version as u8], rest];
        let mut connect = Zeroizing::new(parts.concat());
        if self.is_3_1 && !rest.is_empty() {
            let at = connect.len() - rest.len();
            // 3.1 does not rule out the reserved flag, nor a will's flags without a will.
            connect[at] &= if connect[at] & 0x04 == 0 { 0xc2 } else { 0xfe };
            // It also lets a packet end before the password or user name that its flags promise.
            for flag in [0x40, 0x80] {
                if Packet::parse(&connect, self.version).is_err() {
                    connect[at] &= !flag;
                }
            }
        }
        connect
    }

    /// Puts a bridge's mark back on a plain CONNECT, so that the broker decides whether to heed it.
    pub(super) fn mark(self, connect: &mut [u8]) {
        let level = header_len(connect).and_then(|len| connect.get_mut(len + NAME.len()));
        level.filter(|_| self.is_bridge).into_iter().for_each(|level| *level |= BRIDGE);
    }

    /// In 3.1, a PUBREL, SUBSCRIBE or UNSUBSCRIBE has flags like those of a PUBLISH, such as DUP.
    pub(super) fn plain(self, packet: &[u8]) -> Cow<'_, [u8]> {
        match packet {
            [first, rest @ ..] if self.is_3_1 && matches!(first >> 4, 6 | 8 | 10) => {
                [&[first & 0xf0 | 0x02], rest].concat().into()
            }
            _ => packet.into(),
        }
    }
}

//! Aliases for response topics outside a device's own (MQTT 5.0, 4.10).
//!
//! A confined device can publish only under its own prefix. To answer a back end it is given an
//! alias, which lets one message out, from that identity, for a short time.

use std::collections::{HashMap, VecDeque};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use pqair_crypto::Random;
use pqair_pki::host::SystemRandom;

use crate::sync::lock;

const PREFIX: &str = "$response/";
/// It is random so that an alias from before a restart never stands for a later request.
type Token = [u8; 8];
/// For each identity. Beyond either, its oldest alias is forgotten.
const MOST_ALIASES: usize = 256;
const MOST_TOPIC_BYTES: usize = 128 << 10;
const SWEEP: Duration = Duration::from_secs(60);

/// Those of all of a listener's devices, so that a device can answer on a later connection.
#[derive(Debug, Default)]
pub(crate) struct Responses(Mutex<Table>);

#[derive(Debug, Default)]
struct Table {
    by_identity: HashMap<String, VecDeque<Alias>>,
    last_sweep: Option<Instant>,
}

#[derive(Debug)]
struct Alias {
    token: Token,
    topic: String,
    expires: Instant,
}

fn token_of(alias: &str) -> Option<Token> {
    let mut token = Token::default();
    hex::decode_to_slice(alias.strip_prefix(PREFIX)?, &mut token).ok().map(|()| token)
}

impl Responses {
    /// Whether a device's topic has the form of an alias.
    pub(super) fn is_alias(topic: &str) -> bool {
        token_of(topic).is_some()
    }

    /// A new alias for `topic`, unless the system's generator fails.
    pub(super) fn grant(&self, identity: &str, topic: &str, lifetime: Duration) -> Option<String> {
        let (mut token, now) = (Token::default(), Instant::now());
        SystemRandom.fill(&mut token).ok()?;
        let mut table = lock(&self.0);
        if table.last_sweep.is_none_or(|last| now >= last + SWEEP) {
            table.last_sweep = Some(now);
            table.by_identity.retain(|_, own| {
                own.retain(|alias| now < alias.expires);
                !own.is_empty()
            });
        }
        let own = table.by_identity.entry(identity.to_owned()).or_default();
        own.push_back(Alias { token, topic: topic.to_owned(), expires: now + lifetime });
        while own.len() > MOST_ALIASES
            || own.iter().map(|alias| alias.topic.len()).sum::<usize>() > MOST_TOPIC_BYTES
        {
            own.pop_front();
        }
        Some(format!("{PREFIX}{}", hex::encode(token)))
    }

    /// Uses an alias up, and gives its topic.
    pub(super) fn redeem(&self, identity: &str, alias: &str) -> Option<String> {
        let token = token_of(alias)?;
        let mut table = lock(&self.0);
        let own = table.by_identity.get_mut(identity)?;
        let alias = own.remove(own.iter().position(|alias| alias.token == token)?)?;
        (Instant::now() < alias.expires).then_some(alias.topic)
    }
}

//! A queue of addresses in which each [`Source`] gets its turn.

use std::collections::{HashMap, VecDeque};
use std::net::SocketAddr;

use crate::source::Source;

#[derive(Default)]
pub(super) struct Turns {
    order: VecDeque<Source>,
    waiting: HashMap<Source, VecDeque<SocketAddr>>,
}

impl Turns {
    pub(super) fn is_empty(&self) -> bool {
        self.order.is_empty()
    }

    pub(super) fn push(&mut self, address: SocketAddr) {
        let source = Source::of(address);
        let own = self.waiting.entry(source).or_default();
        if own.is_empty() {
            self.order.push_back(source);
        }
        own.push_back(address);
    }

    pub(super) fn pop(&mut self) -> Option<SocketAddr> {
        let source = self.order.pop_front()?;
        let own = self.waiting.get_mut(&source)?;
        let next = own.pop_front();
        if own.is_empty() {
            self.waiting.remove(&source);
        } else {
            self.order.push_back(source);
        }
        next
    }

    pub(super) fn remove(&mut self, address: SocketAddr) {
        let source = Source::of(address);
        let Some(own) = self.waiting.get_mut(&source) else { return };
        own.retain(|other| *other != address);
        if own.is_empty() {
            self.waiting.remove(&source);
            self.order.retain(|other| *other != source);
        }
    }
}

//! A client's two security contexts.

use crate::oscore::Context;

/// A new context serves first, but replaces the other only once the server has used it too.
#[repr(C)]
pub(super) struct Contexts {
    /// The place of the one that the server has used.
    confirmed: bool,
    pub both: [Context; 2],
}

impl Contexts {
    /// As a constant it is one run of zeros, which takes the least code to make.
    pub const EMPTY: Self = Self { confirmed: false, both: [Context::empty(), Context::empty()] };

    #[inline(never)]
    pub fn confirmed(&mut self) -> &mut Context {
        &mut self.both[usize::from(self.confirmed)]
    }

    /// The one that a handshake keys.
    #[inline(never)]
    pub fn unconfirmed(&mut self) -> &mut Context {
        &mut self.both[usize::from(!self.confirmed)]
    }

    /// The one that protects the next request.
    #[inline(never)]
    pub fn newest(&mut self) -> &mut Context {
        if self.unconfirmed().is_keyed() { self.unconfirmed() } else { self.confirmed() }
    }

    /// The server has shown that it holds the newest, so the one before can go. Returns whether
    /// that is news.
    pub fn confirm(&mut self) -> bool {
        let is_new = self.unconfirmed().is_keyed();
        if is_new {
            self.confirmed().clear();
            self.confirmed = !self.confirmed;
        }
        is_new
    }
}

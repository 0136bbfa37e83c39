/// The sliding window of RFC 8613, section 7.4, over the last 64 sequence numbers.
#[derive(Debug)]
pub(super) struct ReplayWindow {
    highest: u64,
    /// Bit `n` is set if `highest - n` was accepted.
    seen: u64,
}

impl ReplayWindow {
    pub(super) const NEW: Self = Self { highest: 0, seen: 0 };

    /// Refuses every number below `lowest`.
    pub(super) const fn from(lowest: u64) -> Self {
        Self { highest: lowest, seen: !1 }
    }

    pub(super) const fn highest(&self) -> u64 {
        self.highest
    }

    /// Refuses every number up to the highest that it has accepted.
    pub(super) const fn close(&mut self) {
        self.seen = !0;
    }

    pub(super) fn is_fresh(&self, number: u64) -> bool {
        self.highest.checked_sub(number).is_none_or(|age| age < 64 && self.seen >> age & 1 == 0)
    }

    /// Records a fresh number. Only an authentic request may move the window.
    pub(super) fn accept(&mut self, number: u64) {
        if let Some(step) = number.checked_sub(self.highest) {
            self.seen = if step < 64 { self.seen << step } else { 0 };
            self.highest = number;
        }
        self.seen |= 1 << ((self.highest - number) & 63);
    }
}

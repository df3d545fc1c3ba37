//! How far one task is.

use crate::error::Result;

/// Hears a task's progress in percent, each number at most once. An error stops the task.
pub(super) type Listener<'a> = &'a dyn Fn(u64) -> Result<()>;

/// Counts rows or bytes up to a total, which may be too high.
pub(super) struct Meter<'a> {
    listener: Listener<'a>,
    total: u64,
    done: u64,
}

impl<'a> Meter<'a> {
    pub(super) fn new(listener: Listener<'a>, total: u64) -> Self {
        Self { listener, total, done: 0 }
    }

    pub(super) fn advance(&mut self, amount: usize) -> Result<()> {
        let before = self.percent();
        self.done = self.done.saturating_add(amount as u64);
        if self.percent() > before { (self.listener)(self.percent()) } else { Ok(()) }
    }

    /// Only the task's end makes it a hundred.
    fn percent(&self) -> u64 {
        (u128::from(self.done) * 100 / u128::from(self.total.max(1))).min(99) as u64
    }
}

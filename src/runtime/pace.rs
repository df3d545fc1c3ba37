//! How many rows to take in one step, such as a batch or a round of a merge.

use super::Env;
use crate::error::{Error, ErrorCode, Result};

/// Rows may turn out wider than expected. A step is given up at this multiple of its aim.
const OVERRUN: usize = 4;
const MOST_GROWTH: usize = 4;
const SHRINKAGE: usize = 16;
/// Refusals lower the aim to this fraction of the scope's at most.
const LOWEST_AIM: usize = 256;

/// Aims at [`Env::step_bytes`] of decoded values. No stored size tells how wide rows are once
/// decoded, so it learns that from each step, and a step that is refused is tried again smaller.
pub(crate) struct Pace {
    env: Env,
    streams: usize,
    /// Lower for a while after a refusal.
    aim: usize,
    most_rows: usize,
    rows: usize,
}

impl Pace {
    /// `row_bytes` is a first guess.
    pub(crate) fn new(env: &Env, most_rows: usize, row_bytes: usize) -> Self {
        Self::one_of(1, env, most_rows, row_bytes)
    }

    /// For one of several streams whose batches are held side by side.
    pub(crate) fn one_of(streams: usize, env: &Env, most_rows: usize, row_bytes: usize) -> Self {
        let (aim, most_rows) = (env.step_bytes() / streams.max(1), most_rows.max(1));
        Self {
            env: env.clone(),
            streams: streams.max(1),
            aim,
            most_rows,
            rows: (aim / row_bytes.max(1)).clamp(1, most_rows),
        }
    }

    /// At least one.
    pub(crate) fn rows(&self) -> usize {
        self.rows
    }

    pub(crate) fn bytes(&self) -> usize {
        self.aim.min(self.full_aim())
    }

    fn full_aim(&self) -> usize {
        self.env.step_bytes() / self.streams
    }

    /// Takes note of a step that succeeded.
    pub(crate) fn observe(&mut self, row_bytes: usize) {
        self.aim = self.full_aim().min(self.aim + self.aim / 32 + 1);
        let fitting = self.aim / row_bytes.max(1);
        self.rows = fitting.min(self.rows.saturating_mul(MOST_GROWTH)).clamp(1, self.most_rows);
    }

    /// Takes note of a step of so many rows that failed. Gives the error back unless a smaller
    /// step may succeed.
    pub(crate) fn shrink(&mut self, rows: usize, error: Error) -> Result<()> {
        if error.code() != ErrorCode::MemoryLimit || rows <= 1 {
            return Err(error);
        }
        self.aim = (self.aim / 2).min(self.full_aim()).max(self.full_aim() / LOWEST_AIM);
        self.rows = (rows.min(self.rows) / SHRINKAGE).max(1);
        Ok(())
    }

    /// Refuses a step that has grown too large, even in a scope without a limit. The smallest
    /// possible step must not ask.
    pub(crate) fn check_overrun(env: &Env, bytes: usize) -> Result<()> {
        if bytes > OVERRUN * env.step_bytes() {
            return Err(Error::memory_limit(format_args!("{bytes} bytes in one step")));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::{Scope, ScopeConfig};

    #[test]
    fn it_follows_the_width_of_rows_and_gives_up_only_at_one() {
        let config = ScopeConfig { memory_limit: Some(32 << 20), ..ScopeConfig::default() };
        let env = crate::tests::support::env().with_scope(Scope::new(config).into());
        let mut pace = Pace::new(&env, 4096, 8);
        assert_eq!(pace.rows(), 4096);
        pace.observe(1 << 10);
        assert_eq!(pace.rows(), 1024);

        assert!(pace.shrink(1024, Error::corrupt("")).is_err());
        for rows in [64, 4, 1] {
            pace.shrink(pace.rows(), Error::memory_limit("")).unwrap();
            assert_eq!(pace.rows(), rows);
        }
        assert!(pace.shrink(1, Error::memory_limit("")).is_err());
        (0..100).for_each(|_| pace.observe(1 << 10));
        assert_eq!(pace.rows(), 1024);
    }
}

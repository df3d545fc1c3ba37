//! Decodes ORC's timestamps as Java Paimon does.

use arrow_schema::TimeUnit;

use super::runs::Integers;
use crate::error::{Error, Result};
use crate::format::conversion::count_in;
use crate::format::orc::EPOCH_SECONDS;
use crate::format::orc::zone::{Clock, Zone};

pub(super) struct Timestamps {
    seconds: Integers,
    nanos: Integers,
    unit: TimeUnit,
    epoch: i64,
    clock: Clock,
}

impl Timestamps {
    /// The stored instants count from New Year 2015 in `epoch_zone`. The values that they stand
    /// for are what the clocks of `wall_zone` show then.
    pub(super) fn new(
        seconds: Integers,
        nanos: Integers,
        unit: TimeUnit,
        epoch_zone: Zone,
        wall_zone: Zone,
    ) -> Self {
        let epoch = Clock::new(epoch_zone).instant(EPOCH_SECONDS).unwrap_or(EPOCH_SECONDS);
        Self { seconds, nanos, unit, epoch, clock: Clock::new(wall_zone) }
    }

    pub(super) fn read(&mut self, count: usize) -> Result<Vec<i64>> {
        let mut values = self.seconds.read(count)?;
        for (value, stored) in values.iter_mut().zip(self.nanos.read(count)?) {
            // The low bits count decimal zeros that were left out.
            let factor = if stored & 7 == 0 { 1 } else { 10i64.pow((stored & 7) as u32 + 1) };
            let nanos = (stored >> 3).saturating_mul(factor);
            if nanos.unsigned_abs() >= 1_000_000_000 {
                return Err(Error::corrupt("the fraction of a timestamp exceeds a second"));
            }
            // Writers round the milliseconds towards zero to get the seconds.
            let seconds = value.saturating_add(self.epoch);
            let seconds = seconds - i64::from(seconds < 0 && nanos > 999_999);
            *value = count_in(
                self.unit,
                i128::from(self.clock.wall_time(seconds)) * 1_000_000_000 + i128::from(nanos),
            )?;
        }
        Ok(values)
    }
}

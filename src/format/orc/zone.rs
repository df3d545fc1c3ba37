//! Time-zone offsets as `java.util.TimeZone` gives them, which ORC's timestamps depend on.

use arrow_array::timezone::Tz;
use chrono::{DateTime, Datelike, Local, NaiveDate, NaiveDateTime, Offset, TimeZone};

use crate::error::{Error, Result};
use crate::types::java_zone;

const SECONDS_PER_DAY: i64 = 86_400;
const CACHED_DAYS: usize = 1 << 12;

#[derive(Clone, Copy)]
pub(super) enum Zone {
    Utc,
    Named(Tz),
    Machine,
}

impl Zone {
    pub(super) fn from_java_id(id: &str) -> Result<Self> {
        match id {
            "" | "UTC" | "GMT" | "Etc/UTC" | "Etc/GMT" => Ok(Self::Utc),
            _ => java_zone(id).map(Self::Named).ok_or_else(|| {
                Error::unsupported(format_args!("the writer's time zone '{id:.40}'"))
            }),
        }
    }

    /// The seconds by which the zone's clocks are ahead of UTC at an instant.
    fn offset_at(self, seconds: i64) -> i64 {
        let exact = |utc: NaiveDateTime| match self {
            Self::Utc => 0,
            Self::Named(zone) => zone.offset_from_utc_datetime(&utc).fix().local_minus_utc(),
            Self::Machine => Local.offset_from_utc_datetime(&utc).local_minus_utc(),
        };
        let utc = DateTime::from_timestamp(seconds, 0).map(|instant| instant.naive_utc());
        // Java knows no history before 1900, and uses today's standard time there.
        let standard = || {
            let days =
                [1, 7].into_iter().filter_map(|month| NaiveDate::from_ymd_opt(2037, month, 1));
            days.map(|day| exact(day.into())).min().unwrap_or(0)
        };
        utc.filter(|utc| utc.year() >= 1900)
            .and_then(in_known_year)
            .map_or_else(standard, exact)
            .into()
    }
}

/// The tables of named zones end with 2099, so later dates borrow a year of the same calendar.
fn in_known_year(utc: NaiveDateTime) -> Option<NaiveDateTime> {
    if utc.year() < 2100 {
        return Some(utc);
    }
    let mut candidates = (2040..2068).filter_map(|year| utc.with_year(year));
    candidates.find(|other| (other.weekday(), other.ordinal()) == (utc.weekday(), utc.ordinal()))
}

/// A zone with a memory of the days on which its offset does not change.
pub(super) struct Clock {
    zone: Zone,
    days: Vec<Option<(i64, i64)>>,
}

impl Clock {
    pub(super) fn new(zone: Zone) -> Self {
        Self { zone, days: Vec::new() }
    }

    /// The zone's wall-clock time at an instant, both in seconds since 1970.
    pub(super) fn wall_time(&mut self, instant: i64) -> i64 {
        instant.saturating_add(self.offset_at(instant))
    }

    /// An instant with this wall-clock time; `None` if the clocks skip it.
    pub(super) fn instant(&mut self, wall_time: i64) -> Option<i64> {
        [SECONDS_PER_DAY, -SECONDS_PER_DAY].into_iter().find_map(|distance| {
            let instant =
                wall_time.checked_sub(self.offset_at(wall_time.checked_add(distance)?))?;
            (self.wall_time(instant) == wall_time).then_some(instant)
        })
    }

    fn offset_at(&mut self, instant: i64) -> i64 {
        if matches!(self.zone, Zone::Utc) {
            return 0;
        }
        self.days.resize(CACHED_DAYS, None);
        let day = instant.div_euclid(SECONDS_PER_DAY);
        let entry = &mut self.days[day as usize % CACHED_DAYS];
        if let Some((_, offset)) = entry.filter(|(cached, _)| *cached == day) {
            return offset;
        }
        let start = day.saturating_mul(SECONDS_PER_DAY);
        let offset = self.zone.offset_at(start);
        if offset != self.zone.offset_at(start.saturating_add(SECONDS_PER_DAY - 1)) {
            return self.zone.offset_at(instant);
        }
        *entry = Some((day, offset));
        offset
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds(text: &str) -> i64 {
        text.parse::<NaiveDateTime>().unwrap().and_utc().timestamp()
    }

    fn hours_ahead(zone: &str, utc: &str) -> f64 {
        let mut clock = Clock::new(Zone::from_java_id(zone).unwrap());
        (clock.wall_time(seconds(utc)) - seconds(utc)) as f64 / 3600.0
    }

    #[test]
    fn offsets_are_javas() {
        assert_eq!(hours_ahead("GMT+05:30", "2024-01-01T00:00:00"), 5.5);
        assert_eq!(hours_ahead("Asia/Shanghai", "1800-01-01T00:00:00"), 8.0);
        assert_eq!(hours_ahead("Europe/Berlin", "2024-03-31T00:59:59"), 1.0);
        assert_eq!(hours_ahead("Europe/Berlin", "2024-03-31T01:00:00"), 2.0);
        assert_eq!(hours_ahead("Europe/Berlin", "9000-07-01T00:00:00"), 2.0);
    }

    #[test]
    fn a_skipped_wall_time_has_no_instant() {
        let mut clock = Clock::new(Zone::from_java_id("Europe/Berlin").unwrap());
        assert_eq!(clock.instant(seconds("2024-03-31T02:30:00")), None);
        let before = clock.instant(seconds("2024-03-31T01:30:00"));
        assert_eq!(before, Some(seconds("2024-03-31T00:30:00")));
    }
}

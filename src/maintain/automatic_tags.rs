//! `tag.automatic-creation`: the first snapshot after each period gets that period's name.

use std::ops::RangeInclusive;

use arrow_array::timezone::Tz;
use chrono::format::{Parsed, StrftimeItems};
use chrono::{DateTime, Local};

use super::age::millis;
use super::tags;
use crate::error::{Error, ErrorCode, Result, ResultExt};
use crate::meta::Snapshot;
use crate::options::AutomaticTags;
use crate::store::FileStore;
use crate::types::java_zone;

/// Times are milliseconds on the wall clock of the options' zone.
pub(super) struct AutomaticTagger {
    options: AutomaticTags,
    zone: Option<Tz>,
    /// Earlier snapshots have been looked at.
    next_snapshot: i64,
}

impl AutomaticTagger {
    pub(super) fn new(options: &AutomaticTags) -> Result<Self> {
        let zone = options.time_zone.as_deref().map(zone_named).transpose()?;
        Ok(Self { options: options.clone(), zone, next_snapshot: Snapshot::FIRST_ID })
    }

    pub(super) fn run(&mut self, store: &FileStore) -> Result<()> {
        let Some((earliest, latest)) = store.snapshots().id_range()? else { return Ok(()) };
        let (period, delay) = (millis(self.options.period), millis(self.options.delay));
        let (mut first, mut last_tagged) = (earliest.max(self.next_snapshot), None);
        if let Some((start, name)) = self.existing(store)?.pop() {
            first = first.max(store.tags().get(&name)?.snapshot.id.saturating_add(1));
            last_tagged = Some(start);
        }
        loop {
            let next_start = last_tagged.map(|start: i64| start.saturating_add(period));
            let due = next_start
                .map_or(i64::MIN, |next| next.saturating_add(period).saturating_add(delay));
            let Some((id, time)) = self.first_reaching(store, first..=latest, due)? else { break };
            first = id + 1;
            let just_ended = (time / period * period).saturating_sub(period);
            let start = next_start.filter(|_| self.options.complete_missing).unwrap_or(just_ended);
            let Some(name) = self.name_of(start) else { continue };
            match tags::create(store, &name, Some(id), None) {
                Err(error) if error.code() == ErrorCode::AlreadyExists => {}
                outcome => outcome?,
            }
            last_tagged = Some(start);
            self.delete_surplus(store)?;
        }
        self.next_snapshot = latest + 1;
        Ok(())
    }

    /// The id and time of the first snapshot that has a time, and that one or a later.
    fn first_reaching(
        &self,
        store: &FileStore,
        ids: RangeInclusive<i64>,
        due: i64,
    ) -> Result<Option<(i64, i64)>> {
        let ((mut low, mut high), mut found) = (ids.into_inner(), None);
        while low <= high {
            // Mostly not even the latest is due.
            let middle = if found.is_none() { high } else { low.midpoint(high) };
            match store.snapshots().try_get(middle)?.and_then(|snapshot| self.time_of(&snapshot)) {
                Some(time) if time >= due => (found, high) = (Some((middle, time)), middle - 1),
                _ => low = middle + 1,
            }
        }
        Ok(found)
    }

    fn delete_surplus(&self, store: &FileStore) -> Result<()> {
        let Some(max_count) = self.options.max_count else { return Ok(()) };
        let existing = self.existing(store)?;
        let surplus = &existing[..existing.len().saturating_sub(max_count)];
        surplus.iter().try_for_each(|(_, name)| tags::delete(store, name).optional().map(drop))
    }

    /// The start and name of each tagged period, oldest first.
    fn existing(&self, store: &FileStore) -> Result<Vec<(i64, String)>> {
        let names = store.tags().names()?.into_iter();
        let mut tags: Vec<_> =
            names.filter_map(|name| Some((self.start_of(&name)?, name))).collect();
        tags.sort_unstable();
        Ok(tags)
    }

    fn time_of(&self, snapshot: &Snapshot) -> Option<i64> {
        let millis = match self.options.by_watermark {
            true => snapshot.real_watermark()?,
            false => snapshot.time_millis,
        };
        let instant = DateTime::from_timestamp_millis(millis)?;
        let offset = match &self.zone {
            Some(zone) => *instant.with_timezone(zone).fixed_offset().offset(),
            None => *instant.with_timezone(&Local).offset(),
        };
        Some(millis + i64::from(offset.local_minus_utc()) * 1000)
    }

    fn name_of(&self, start: i64) -> Option<String> {
        Some(DateTime::from_timestamp_millis(start)?.format(self.options.name_format).to_string())
    }

    fn start_of(&self, name: &str) -> Option<i64> {
        let mut parsed = Parsed::new();
        chrono::format::parse(&mut parsed, name, StrftimeItems::new(self.options.name_format))
            .ok()?;
        let hour = parsed.hour_div_12().unwrap_or(0) * 12 + parsed.hour_mod_12().unwrap_or(0);
        let start =
            parsed.to_naive_date().ok()?.and_hms_opt(hour, parsed.minute().unwrap_or(0), 0)?;
        Some(start.and_utc().timestamp_millis())
            .filter(|at| self.name_of(*at).as_deref() == Some(name))
    }
}

fn zone_named(name: &str) -> Result<Tz> {
    java_zone(name).ok_or_else(|| {
        Error::unsupported(format_args!("'tag.automatic-creation' in time zone '{name}'"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zones_are_spelled_as_in_java() {
        let zones = [
            (0, &["UTC", "GMT", "UT", "Z", "Zulu", "GMT0"][..]),
            (480, &["GMT+8", "UTC+08:00", "UT+0800", "+8", "+08", "Asia/Shanghai", "Etc/GMT-8"]),
            (-210, &["GMT-03:30", "-0330"]),
        ];
        for (minutes, names) in zones {
            for name in names {
                let time = DateTime::UNIX_EPOCH.with_timezone(&zone_named(name).unwrap());
                assert_eq!(time.fixed_offset().offset().local_minus_utc(), minutes * 60, "{name}");
            }
        }
        assert!(zone_named("GMT+").is_err() && zone_named("Mars/Olympus").is_err());
    }
}

//! Batch scans of what changed after one point in a table's history, up to and including another.

use chrono::NaiveDateTime;
use chrono::format::{Parsed, StrftimeItems};

use super::Plan;
use super::history::{History, allow_expired_start};
use super::planner::{Changes, Extent, Planner};
use crate::error::{Error, Result};
use crate::meta::{CommitKind, Snapshot};
use crate::options::{ChangelogProducer, IncrementalMode};

pub(super) fn latest_delta(planner: &Planner) -> Result<Plan> {
    match planner.store.snapshots().latest()? {
        Some(latest) => changes(planner, latest.id - 1, &latest, Changes::Delta),
        None => Ok(Plan::default()),
    }
}

/// Between two tags, or else two snapshot ids.
pub(super) fn between(planner: &Planner, start: &str, end: &str) -> Result<Plan> {
    let store = &*planner.store;
    let tags = store.tags().try_get(start)?.zip(store.tags().try_get(end)?);
    let (start_id, end_id) = match &tags {
        Some((start, end)) => (start.snapshot.id, end.snapshot.id),
        None => start.parse().ok().zip(end.parse().ok()).ok_or_else(|| {
            Error::not_found(format_args!(
                "option 'incremental-between': '{start}' and '{end}' are neither two tags nor two \
                 snapshot ids"
            ))
        })?,
    };
    check_order("incremental-between", start_id, end_id)?;
    if start_id == end_id {
        return Ok(Plan::default());
    }
    if let Some((start, end)) = tags.filter(|_| !store.options().scan.tags_as_snapshots) {
        return planner.diff(&start.snapshot, &end.snapshot);
    }
    let snapshots = store.snapshots();
    let Some((earliest, _)) = snapshots.id_range()? else { return Ok(Plan::default()) };
    let (kind, end) = (chosen_changes(planner), snapshots.get(end_id)?);
    // A diff also needs the snapshot that it starts from.
    let lowest = if kind.is_some() { earliest - 1 } else { earliest };
    let has_expired = start_id < lowest && earliest > Snapshot::FIRST_ID;
    if has_expired {
        allow_expired_start(store, format_args!("snapshot {start_id}"), earliest)?;
    }
    let start_id = if has_expired { lowest } else { start_id };
    match kind {
        None => planner.diff(&snapshots.get(start_id)?, &end),
        Some(_) if start_id < lowest => Err(snapshots.missing(start_id + 1)?),
        Some(kind) => changes(planner, start_id, &end, kind),
    }
}

pub(super) fn between_times(planner: &Planner, start: i64, end: i64) -> Result<Plan> {
    check_order("incremental-between-timestamp", start, end)?;
    let history = History::of_states(&planner.store);
    let (before, first_after) = history.around(|snapshot| snapshot.time_millis <= start)?;
    if let (None, Some(earliest), true) = (&before, &first_after, start < end) {
        allow_expired_start(&planner.store, format_args!("time {start}"), earliest.id)?;
    }
    let (Some(first), Some(last)) = (first_after, history.last_at_or_before(end)?) else {
        return Ok(Plan::default());
    };
    match (chosen_changes(planner), before) {
        _ if last.id < first.id => Ok(Plan::default()),
        (Some(kind), _) => changes(planner, first.id - 1, &last, kind),
        (None, None) if first.id == Snapshot::FIRST_ID => planner.state(&last, Extent::default()),
        (None, before) => planner.diff(&before.unwrap_or(first), &last),
    }
}

/// From the automatic tag before the named one. Without either there is nothing to read.
pub(super) fn to_auto_tag(planner: &Planner, name: &str) -> Result<Plan> {
    let store = &*planner.store;
    let format = store.options().scan.auto_tag_format;
    let Some(end_time) = tag_time(name, format) else {
        let expected = format_args!("an automatic tag's name, of the form {format}");
        return Err(store.options().raw.refuse("incremental-to-auto-tag", expected));
    };
    let tags = store.tags();
    let timed = tags.names()?.into_iter().filter_map(|name| Some((tag_time(&name, format)?, name)));
    match (timed.filter(|(time, _)| *time < end_time).max(), tags.try_get(name)?) {
        (Some((_, start)), Some(end)) => planner.diff(&tags.get(&start)?.snapshot, &end.snapshot),
        _ => Ok(Plan::default()),
    }
}

fn tag_time(name: &str, format: &str) -> Option<NaiveDateTime> {
    let name = if format.contains("%H") { name } else { name.split(' ').next()? };
    let mut parsed = Parsed::new();
    chrono::format::parse(&mut parsed, name, StrftimeItems::new(format)).ok()?;
    let hour = parsed.hour_div_12().unwrap_or(0) * 12 + parsed.hour_mod_12().unwrap_or(0);
    let time = parsed.to_naive_date().ok()?.and_hms_opt(hour, parsed.minute().unwrap_or(0), 0)?;
    (time.format(format).to_string() == name).then_some(time)
}

fn check_order(option: &str, start: i64, end: i64) -> Result<()> {
    if end < start {
        let message = format!("option '{option}' ends at {end}, before it starts at {start}");
        return Err(Error::invalid_argument(message));
    }
    Ok(())
}

/// `None` for a diff.
fn chosen_changes(planner: &Planner) -> Option<Changes> {
    let options = planner.store.options();
    match (options.scan.incremental_mode, options.layout.changelog_producer) {
        (IncrementalMode::Diff, _) => None,
        (IncrementalMode::Delta, _) | (IncrementalMode::Auto, ChangelogProducer::None) => {
            Some(Changes::Delta)
        }
        _ => Some(Changes::Changelog),
    }
}

fn changes(planner: &Planner, start_id: i64, end: &Snapshot, kind: Changes) -> Result<Plan> {
    let snapshots = planner.store.snapshots();
    let manifests = planner.store.env().map_io(start_id + 1..=end.id, |id| {
        let snapshot = snapshots.get(id)?;
        let counts = match kind {
            Changes::Delta => snapshot.commit_kind == CommitKind::Append,
            Changes::Changelog => snapshot.commit_kind != CommitKind::Overwrite,
        };
        if counts { planner.change_manifests(&snapshot, kind) } else { Ok(Vec::new()) }
    })?;
    planner.all_changes(&manifests.into_iter().flatten().collect::<Vec<_>>(), kind, end)
}

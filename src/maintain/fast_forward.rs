//! Replacing the end of one branch's history by another branch's.

use super::branch_copy::BranchCopy;
use super::candidates::Candidates;
use super::expire::read_existing;
use super::forwarded_schemas::{check_keeps_columns, replace_schemas};
use super::reachable::sweep;
use super::retreat::retreat;
use super::tags;
use crate::error::ErrorCode;
use crate::error::{Error, Result};
use crate::io::PutMode;
use crate::meta::{Snapshot, Tag};
use crate::store::FileStore;
use crate::store::realtime::restate_offsets_hint;

/// The source stays as it is, so running it again completes it.
pub(super) fn fast_forward(source: &FileStore, target: &FileStore) -> Result<()> {
    let (theirs, ours) = (source.snapshots(), target.snapshots());
    let retained = theirs.id_range()?.into_iter().flat_map(|(first, last)| first..=last);
    let incoming = read_existing(source, &theirs, retained)?;
    let (Some(first), Some(last)) = (incoming.first(), incoming.last()) else {
        let name = source.branch();
        return Err(Error::invalid_argument(format_args!("branch '{name}' has no snapshot")));
    };
    let (schemas, incoming_tags) = (source.schemas().ids()?, source.tags().all()?);
    if !schemas.contains(&last.schema_id) {
        let (name, id) = (source.branch(), last.schema_id);
        return Err(Error::not_found(format_args!("branch '{name}' lacks its schema {id}")));
    }
    let (latest_id, ids) = (ours.latest_id()?, ours.ids()?);
    let (ids, beyond_latest) = ids.split_at(ids.partition_point(|id| Some(*id) <= latest_id));
    let (present, present_tags) =
        (read_existing(target, &ours, ids.iter().copied())?, target.tags().all()?);
    let tagged = present_tags.iter().map(|(_, tag)| &tag.snapshot);
    let staying = present.iter().chain(tagged).filter(|snapshot| snapshot.id < first.id);
    if let Some(newest) = staying.max_by_key(|snapshot| snapshot.schema_id) {
        check_keeps_columns(source, target, newest, &schemas)?;
    }

    let replaced = &present[present.partition_point(|snapshot| snapshot.id < first.id)..];
    let is_same = |(a, b): &(&Snapshot, &Snapshot)| a.delta_manifest_list == b.delta_manifest_list;
    let shared = replaced.iter().zip(&incoming).take_while(is_same).count();
    let (discarded, continues) = (
        &replaced[shared..],
        shared > 0 || present.last().is_some_and(|last| first.parent() == Some(last.mark())),
    );
    let is_copied = |(name, tag): &&(String, Tag)| {
        incoming_tags
            .iter()
            .any(|(own, theirs)| own == name && theirs.snapshot.mark() == tag.snapshot.mark())
    };
    let is_in_source = |snapshot: &Snapshot| {
        let place = usize::try_from(snapshot.id - first.id).ok();
        place.is_none_or(|place| {
            incoming.get(place).is_some_and(|theirs| theirs.mark() == snapshot.mark())
        })
    };
    let is_lost = |(name, tag): &&(String, Tag)| {
        !is_in_source(&tag.snapshot) || incoming_tags.iter().any(|(own, _)| own == name)
    };
    let lost_tags: Vec<_> =
        present_tags.iter().filter(|tag| !is_copied(tag)).filter(is_lost).collect();
    if !target.options().commit.fast_forward_discards {
        let tagged = incoming_tags.iter().map(|(_, tag)| &tag.snapshot);
        let holds = |ours: &Snapshot| {
            incoming
                .iter()
                .chain(tagged.clone())
                .any(|theirs| theirs.mark() == ours.mark() || theirs.parent() == Some(ours.mark()))
        };
        let loss = match (present.last().filter(|latest| !holds(latest)), lost_tags.first()) {
            (Some(latest), _) => Some(format!("snapshot {}", latest.id)),
            (None, tag) => tag.map(|(name, _)| format!("tag '{name}'")),
        };
        if let Some(loss) = loss {
            return Err(Error::invalid_state(format_args!(
                "branch '{}' has a {loss} that branch '{}' is not known to have; set \
                 'fast-forward.discard-commits' to discard it",
                target.branch(),
                source.branch()
            )));
        }
    }

    let changelogs = target.changelogs();
    let lost_changelogs = read_existing(
        target,
        &changelogs,
        changelogs.ids()?.into_iter().filter(|id| *id >= first.id),
    )?;
    let mut candidates = Candidates::new(target);
    for snapshot in discarded
        .iter()
        .chain(&lost_changelogs)
        .chain(lost_tags.iter().map(|(_, tag)| &tag.snapshot))
    {
        candidates.add_everything(snapshot)?;
    }
    let kept = present[..present.len() - discarded.len()].last();
    if ours.latest_id()? != present.last().map(|latest| latest.id) {
        return Err(overtaken(target));
    }
    // No commit has followed, so an earlier try has left these.
    beyond_latest.iter().try_for_each(|id| target.io().remove(&ours.path(*id)))?;
    retreat(target, kept, discarded)?;
    lost_changelogs
        .iter()
        .rev()
        .try_for_each(|log| target.io().remove(&changelogs.path(log.id)))?;
    lost_tags.iter().try_for_each(|(name, _)| tags::remove_files(target, name))?;

    let former = replace_schemas(source, target, &schemas, first.schema_id)?;
    let mut copy = BranchCopy::new(source, target);
    let next = kept.map_or(0, |kept| kept.id) + 1;
    // With nothing to copy, no put would tell of a commit that used the former schemas.
    if shared == incoming.len() && !former.is_empty() && ours.exists(next)? {
        former.restore_for(target, next)?;
        return Err(overtaken(target));
    }
    // What stays does not lead up to what comes. Streams and Java's expiry must not join the two.
    let starts_anew = !continues || ours.earliest_id()? > Some(first.id);
    for (place, snapshot) in incoming.iter().enumerate().skip(shared) {
        // A commit that takes an id first is not replaced.
        match copy.snapshot(snapshot, PutMode::IfAbsent) {
            Err(error) if error.code() == ErrorCode::AlreadyExists => {
                if place == shared {
                    former.restore_for(target, snapshot.id)?;
                }
                return Err(overtaken(target));
            }
            outcome => outcome?,
        }
        if place == 0 && starts_anew {
            ours.confirm_latest(first.id)?;
            ours.write_earliest_hint(first.id)?;
            if next < first.id && ours.exists(next)? {
                give_way(target, first.id, next)?;
                former.restore_for(target, next)?;
                return Err(overtaken(target));
            }
        }
    }
    if shared > 0 && !ours.exists(first.id - 1)? {
        ours.write_earliest_hint(first.id)?;
    }
    incoming_tags.iter().try_for_each(|(name, tag)| copy.tag(name, tag))?;
    ours.confirm_latest(last.id)?;
    ours.latest()?.iter().try_for_each(|latest| restate_offsets_hint(target, latest))?;
    if candidates.paths.is_empty() { Ok(()) } else { sweep(target, candidates, &[], || Ok(())) }
}

fn overtaken(target: &FileStore) -> Error {
    Error::conflict(format_args!(
        "another commit landed on branch '{}' during the fast-forward",
        target.branch()
    ))
}

/// Takes back a copy that lies beyond a gap, since a commit has landed before the gap.
fn give_way(target: &FileStore, copied: i64, committed: i64) -> Result<()> {
    let snapshots = target.snapshots();
    snapshots.confirm_latest(committed)?;
    target.io().remove(&snapshots.path(copied))?;
    snapshots.ids()?.first().map_or(Ok(()), |first| snapshots.write_earliest_hint(*first))
}

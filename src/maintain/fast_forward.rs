//! Replacing the end of one branch's history by another branch's.

use super::branch_copy::BranchCopy;
use super::candidates::Candidates;
use super::expire::read_existing;
use super::forwarded_history::Incoming;
use super::forwarded_schemas::{check_keeps_columns, replace_schemas};
use super::reachable::sweep;
use super::retreat::retreat;
use super::tags;
use crate::error::ErrorCode;
use crate::error::{Error, Result};
use crate::io::PutMode;
use crate::meta::Snapshot;
use crate::store::FileStore;
use crate::store::realtime::restate_offsets_hint;

/// The source stays as it is, so running it again completes it.
pub(super) fn fast_forward(source: &FileStore, target: &FileStore) -> Result<()> {
    let (ours, theirs) = (target.snapshots(), Incoming::of(source, source.tags().all()?)?);
    let (incoming, schemas) = (&theirs.snapshots, source.schemas().ids()?);
    let (first, last) = (&incoming[0], &incoming[incoming.len() - 1]);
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
    let shared = replaced.iter().zip(incoming).take_while(is_same).count();
    let (discarded, continues) = (
        &replaced[shared..],
        shared > 0 || present.last().is_some_and(|last| first.parent() == Some(last.mark())),
    );
    theirs.check_discards_nothing(target, present.last(), &present_tags)?;
    let lost_tags = present_tags.iter().filter(|tag| theirs.displaces(tag));

    let changelogs = target.changelogs();
    let lost_changelogs = read_existing(
        target,
        &changelogs,
        changelogs.ids()?.into_iter().filter(|id| *id >= first.id),
    )?;
    let mut candidates = Candidates::undone(target);
    for snapshot in
        discarded.iter().chain(&lost_changelogs).chain(lost_tags.map(|(_, tag)| &tag.snapshot))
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
    // Listed again, since a snapshot could be tagged until it went.
    for (name, _) in target.tags().all()?.iter().filter(|tag| theirs.displaces(tag)) {
        if !target.options().commit.fast_forward_discards {
            return Err(Error::conflict(format_args!(
                "tag '{name}' was made during the fast-forward"
            )));
        }
        tags::remove_files(target, name)?;
    }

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
    theirs.tags.iter().try_for_each(|(name, tag)| copy.tag(name, tag))?;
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

//! Replacing the end of one branch's history by another branch's.

use super::branch_copy::BranchCopy;
use super::expire::read_existing;
use super::tags;
use crate::error::{Error, Result};
use crate::io::{PutMode, path};
use crate::meta::Snapshot;
use crate::store::FileStore;

/// The source stays as it is, so running it again completes it. The files that only the replaced
/// snapshots reached become orphans.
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
    let (present, present_tags) =
        (read_existing(target, &ours, ours.ids()?)?, target.tags().all()?);
    let tagged = present_tags.iter().map(|(_, tag)| &tag.snapshot);
    let staying = present.iter().chain(tagged).filter(|snapshot| snapshot.id < first.id);
    if let Some(newest) = staying.max_by_key(|snapshot| snapshot.schema_id) {
        check_keeps_columns(source, target, newest, &schemas)?;
    }

    let replaced = &present[present.partition_point(|snapshot| snapshot.id < first.id)..];
    let is_same = |(a, b): &(&Snapshot, &Snapshot)| a.delta_manifest_list == b.delta_manifest_list;
    let shared = replaced.iter().zip(&incoming).take_while(is_same).count();
    // What stays does not lead up to what comes. Streams and Java's expiry must not join the two.
    if shared == 0 || ours.earliest_id()? > Some(first.id) {
        ours.write_earliest_hint(first.id)?;
    }
    let changelogs = target.changelogs();
    for id in changelogs.ids()?.into_iter().rev().take_while(|id| *id >= first.id) {
        target.io().remove(&changelogs.path(id))?;
    }
    for (name, _) in present_tags.iter().filter(|(_, tag)| tag.snapshot.id >= first.id) {
        tags::remove_files(target, name)?;
    }
    replaced[shared..].iter().rev().try_for_each(|it| target.io().remove(&ours.path(it.id)))?;

    let mut copy = BranchCopy::new(source, target);
    schemas.iter().try_for_each(|id| copy.schema(*id, PutMode::Replace))?;
    for id in target.schemas().ids()?.into_iter().rev() {
        if id >= first.schema_id && !schemas.contains(&id) {
            target.io().remove(&target.schemas().path(id))?;
        }
    }
    incoming[shared..].iter().try_for_each(|snapshot| copy.snapshot(snapshot))?;
    incoming_tags.iter().try_for_each(|(name, tag)| copy.tag(name, tag))?;
    let hint = path::join(ours.directory(), "LATEST");
    target.io().put(&hint, last.id.to_string(), PutMode::Replace)
}

/// Schema ids repeat across branches. A snapshot that stays must not find other columns under its.
fn check_keeps_columns(
    source: &FileStore,
    target: &FileStore,
    staying: &Snapshot,
    incoming: &[i64],
) -> Result<()> {
    for id in target.schemas().ids()?.into_iter().filter(|id| *id <= staying.schema_id) {
        let columns = |store: &FileStore| store.schemas().get(id).map(|schema| schema.fields);
        if !incoming.contains(&id) || columns(source)? != columns(target)? {
            return Err(Error::invalid_state(format_args!(
                "snapshot {} of branch '{}' would stay but lose its schema {id}, which branch \
                 '{}' does not share; expire it and delete its tags first",
                staying.id,
                target.branch(),
                source.branch()
            )));
        }
    }
    Ok(())
}

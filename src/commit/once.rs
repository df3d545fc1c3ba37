//! Which messages the table has taken in already. Their files tell, whoever committed them.

use std::collections::{HashMap, HashSet};

use super::call::Call;
use super::changes::Changes;
use super::past::Past;
use crate::error::{Error, Result, ResultExt};
use crate::meta::{
    CommitMessage, FileKind, Increment, ManifestEntry, ManifestFileMeta, Stamp, serial_of,
};
use crate::store::FileStore;
use crate::types::BinaryRow;
use crate::version::{PastCommit, roots_of_all_branches};

/// What shows that a snapshot has taken an increment in.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Trace<'a> {
    /// By its serial, since the commit may have put a copy in its place.
    File(&'a BinaryRow, &'a str),
    Removal(&'a BinaryRow, &'a str, i32),
    Index(&'a str),
}

fn traces<'a>(message: &'a CommitMessage, increment: &'a Increment) -> Vec<Trace<'a>> {
    let (partition, changelog) = (&message.partition, increment.changelog_files.len());
    let mut files: Vec<_> = increment
        .written_files()
        .map(|file| Trace::File(partition, serial_of(&file.file_name)))
        .collect();
    files.truncate(files.len() - changelog);
    if files.is_empty() {
        files.extend(increment.new_index_files.iter().map(|file| Trace::Index(&file.file_name)));
    }
    if files.is_empty() {
        files.extend(
            increment
                .deleted_files
                .iter()
                .map(|file| Trace::Removal(partition, &file.file_name, file.level)),
        );
    }
    files
}

/// The id of the snapshot that left each trace.
fn traces_after(past: &Past, since: i64) -> HashMap<Trace<'_>, i64> {
    let mut found = HashMap::new();
    for PastCommit { snapshot, files, new_indexes } in past.after(since).rev() {
        let files = files.iter().map(|ManifestEntry { kind, partition, file, .. }| match kind {
            FileKind::Add => Trace::File(partition, serial_of(&file.file_name)),
            FileKind::Delete => Trace::Removal(partition, &file.file_name, file.level),
        });
        let indexes = new_indexes.iter().map(|entry| Trace::Index(&entry.file.file_name));
        found.extend(files.chain(indexes).map(|trace| (trace, snapshot.id)));
    }
    found
}

/// Some messages, less what was committed before.
#[derive(Default)]
pub(super) struct Rest {
    pub(super) messages: Vec<CommitMessage>,
    /// Whether new data was left out.
    pub(super) lacks_data: bool,
    /// The newest retained snapshot that has something of what was left out.
    pub(super) found_in: Option<i64>,
}

pub(super) fn uncommitted(
    store: &FileStore,
    past: &mut Past,
    call: Call<'_>,
    messages: &[CommitMessage],
) -> Result<Rest> {
    let mut seen = HashSet::new();
    let mut is_first = |message| {
        let first = |increment| traces(message, increment).into_iter().next();
        let key = (first(&message.data), first(&message.compact));
        key == (None, None) || seen.insert((key, message.data.new_files.len()))
    };
    let mut rest = Rest {
        messages: messages.iter().filter(|message| is_first(*message)).cloned().collect(),
        ..Rest::default()
    };
    rest.leave_out(store, past, call, |message| &mut message.data)?;
    // A compaction that is applied again does no harm, since its files are gone.
    if call.is_retry || rest.lacks_data {
        let lacks_data = rest.lacks_data;
        rest.leave_out(store, past, call, |message| &mut message.compact)?;
        rest.lacks_data = lacks_data;
    }
    Ok(rest)
}

impl Rest {
    fn leave_out(
        &mut self,
        store: &FileStore,
        past: &mut Past,
        call: Call<'_>,
        part: fn(&mut CommitMessage) -> &mut Increment,
    ) -> Result<()> {
        let parts: Vec<Increment> =
            self.messages.iter_mut().map(|message| std::mem::take(part(message))).collect();
        let sought: Vec<_> = self
            .messages
            .iter()
            .zip(&parts)
            .map(|(message, increment)| (traces(message, increment), basis(message, increment)))
            .collect();
        let bases = sought.iter().filter(|(traces, _)| !traces.is_empty()).map(|(_, basis)| *basis);
        let since = match bases.min() {
            None => past.base.id(),
            Some(Some(basis)) => basis,
            Some(None) => call.last_snapshot_before(store)?,
        };
        past.reach(since)?;
        let retained = traces_after(past, since);
        let unproven = sought.iter().filter(|(traces, basis)| {
            !past.covers(basis.unwrap_or(0))
                && !traces.iter().any(|trace| retained.contains_key(trace))
        });
        let older = expired_files(store, past, since, unproven.flat_map(|(traces, _)| traces))?;
        let is_found = |trace: &Trace<'_>| {
            retained.contains_key(trace)
                || matches!(trace, Trace::File(_, serial) if older.contains(*serial))
        };
        // That option asks for the other files of such a message.
        let needs_all = store.options().commit.discard_duplicate_files;
        let mut verdicts: Vec<_> = (sought.iter())
            .map(|(traces, _)| {
                traces.iter().any(is_found) && (!needs_all || traces.iter().all(is_found))
            })
            .collect();
        // Another commit may have removed the same files, so that alone proves nothing.
        let only_removes = |traces: &[Trace<'_>]| matches!(traces, [Trace::Removal(..), ..]);
        let unfinished: HashSet<_> = (self.messages.iter().zip(&sought).zip(&verdicts))
            .filter(|((_, (traces, _)), is_committed)| !traces.is_empty() && !**is_committed)
            .map(|((message, _), _)| &message.partition)
            .collect();
        for ((message, (traces, _)), verdict) in
            self.messages.iter().zip(&sought).zip(&mut verdicts)
        {
            *verdict &= !(only_removes(traces) && unfinished.contains(&message.partition));
        }
        let ids = sought
            .iter()
            .flat_map(|(traces, _)| traces)
            .filter_map(|trace| retained.get(trace).copied());
        self.found_in = self.found_in.max(ids.max());
        self.lacks_data |= verdicts.contains(&true);
        for ((message, increment), is_committed) in
            self.messages.iter_mut().zip(parts).zip(verdicts)
        {
            if !is_committed {
                *part(message) = increment;
            }
        }
        Ok(())
    }
}

/// Only later snapshots can hold the increment.
fn basis(message: &CommitMessage, increment: &Increment) -> Option<i64> {
    let stamps =
        increment.written_names().map(|(name, _)| Stamp::of(name).map(|stamp| stamp.basis.id));
    stamps.min().flatten().or(message.check_from_snapshot)
}

/// The serials of those data files that snapshots up to `since`, or expired ones, have had.
///
/// Such a file is deleted by now, or is being deleted, or some snapshot, tag or changelog names it.
fn expired_files<'a>(
    store: &FileStore,
    past: &Past,
    since: i64,
    traces: impl Iterator<Item = &'a Trace<'a>>,
) -> Result<HashSet<String>> {
    let serial =
        |trace: &Trace<'a>| if let Trace::File(_, serial) = trace { Some(*serial) } else { None };
    let sought: HashSet<&str> = traces.filter_map(serial).collect();
    if sought.is_empty() {
        return Ok(HashSet::new());
    }
    let mut snapshots = Vec::from_iter(past.base.snapshot().cloned());
    let has_expired = !past.covers(since);
    if has_expired {
        snapshots.extend(past.after(since).next().map(|earliest| earliest.snapshot.clone()));
        let searched: HashSet<_> = past
            .after(since)
            .filter(|commit| past.covers(commit.snapshot.id - 2))
            .map(|commit| store.snapshots().path(commit.snapshot.id))
            .collect();
        let roots =
            roots_of_all_branches(store)?.into_iter().filter(|root| !searched.contains(&root.path));
        snapshots.extend(
            store.env().map_io(roots, |root| root.read(store).optional())?.into_iter().flatten(),
        );
    }
    let lists = snapshots
        .iter()
        .flat_map(|snapshot| [&snapshot.base_manifest_list, &snapshot.delta_manifest_list]);
    let listed =
        store.env().map_io(lists, |list| store.manifests().read_list(list, None).optional())?;
    let manifests: HashMap<_, _> =
        listed.iter().flatten().flatten().map(|manifest| (&manifest.file_name, manifest)).collect();
    let found = store.env().map_io(manifests.into_values(), |manifest| {
        named_in(store, manifest, &sought).optional()
    })?;
    let mut found: HashSet<_> = found.into_iter().flatten().flatten().collect();
    if has_expired {
        found.extend(store.deletion_journal().serials()?);
    }
    Ok(found)
}

/// Those of the serials whose files the manifest adds or deletes.
pub(super) fn named_in(
    store: &FileStore,
    manifest: &ManifestFileMeta,
    serials: &HashSet<&str>,
) -> Result<Vec<String>> {
    let mut found = Vec::new();
    store.manifests().open(manifest)?.for_each(|entry| {
        found.extend(
            serials.get(serial_of(entry.file()?.file_name)).map(|serial| (*serial).to_owned()),
        );
        Ok(())
    })?;
    Ok(found)
}

/// The snapshot after `since` that another call has made of the very same changes.
pub(super) fn find_twin(past: &mut Past, since: i64, changes: &Changes) -> Result<Option<i64>> {
    let deleted: HashSet<_> =
        changes.of_kind(FileKind::Delete).map(|entry| &entry.file.file_name).collect();
    let written =
        changes.of_kind(FileKind::Add).filter(|entry| !deleted.contains(&entry.file.file_name));
    let sought: Vec<_> = written
        .map(|entry| Trace::File(&entry.partition, serial_of(&entry.file.file_name)))
        .collect();
    if sought.is_empty() {
        return Ok(None);
    }
    past.reach(since)?;
    let found = traces_after(past, since);
    let ids: HashSet<_> = sought.iter().map(|trace| found.get(trace).copied()).collect();
    match ids.len() > 1 && ids.contains(&None) {
        true => Err(Error::conflict("another call has just committed some of these messages")),
        false => Ok(ids.into_iter().max().flatten()),
    }
}

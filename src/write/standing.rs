//! How a writer's picture of one bucket relates to the table.

use std::collections::{HashSet, VecDeque};

use crate::meta::{CommitMessage, FileKind, ManifestEntry, original_of, serial_of};
use crate::version::File;

/// What was handed over for one commit.
struct Handover {
    new_files: Vec<File>,
    /// The entries that no snapshot has shown yet.
    unseen: HashSet<(FileKind, String, i32)>,
    has_begun: bool,
    /// Whether it adds to the bucket's hash index.
    has_new_keys: bool,
}

impl Handover {
    fn awaits_data(&self) -> bool {
        !self.has_begun && !self.new_files.is_empty()
    }

    fn awaits_compaction(&self) -> bool {
        self.unseen.len() > if self.has_begun { 0 } else { self.new_files.len() }
    }
}

#[derive(Default)]
pub(super) struct Standing {
    /// Oldest first.
    handovers: VecDeque<Handover>,
    /// Whether the bucket has changed in a way that the writer did not bring about.
    pub(super) is_outdated: bool,
}

fn key(kind: FileKind, file: &File) -> (FileKind, String, i32) {
    (kind, serial_of(&file.file_name).to_owned(), file.level)
}

impl Standing {
    pub(super) fn hand_over(&mut self, message: &CommitMessage, has_new_keys: bool) {
        let CommitMessage { data, compact, .. } = message;
        let added =
            data.new_files.iter().chain(&compact.new_files).map(|file| key(FileKind::Add, file));
        let unseen = added
            .chain(compact.deleted_files.iter().map(|file| key(FileKind::Delete, file)))
            .collect();
        self.handovers.push_back(Handover {
            new_files: data.new_files.clone(),
            unseen,
            has_begun: false,
            has_new_keys,
        });
    }

    /// Takes in an entry of a new snapshot, and returns whether it is the writer's own.
    pub(super) fn observe(&mut self, entry: &ManifestEntry) -> bool {
        let key = key(entry.kind, &entry.file);
        let own = self.handovers.iter_mut().find(|handover| handover.unseen.contains(&key));
        self.is_outdated |=
            own.is_none() || original_of(&entry.file.file_name).is_some() && entry.file.level == 0;
        own.map(|handover| (handover.has_begun, _) = (true, handover.unseen.remove(&key))).is_some()
    }

    /// After some snapshots: what a later handover has overtaken will never be committed. Returns
    /// whether rows were among that.
    pub(super) fn settle(&mut self) -> bool {
        let overtaken = self.handovers.iter().rposition(|handover| handover.has_begun).unwrap_or(0);
        let mut has_lost_rows = false;
        for handover in self.handovers.drain(..overtaken) {
            self.is_outdated |= !handover.unseen.is_empty();
            has_lost_rows |= handover.awaits_data();
        }
        self.handovers.retain(|handover| !handover.unseen.is_empty());
        has_lost_rows
    }

    /// For when there is no telling what has been committed.
    pub(super) fn lose_track(&mut self) {
        *self = Self { handovers: VecDeque::new(), is_outdated: true };
    }

    pub(super) fn awaits_anything(&self) -> bool {
        !self.handovers.is_empty()
    }

    pub(super) fn awaits_keys(&self) -> bool {
        self.handovers.iter().any(|handover| handover.has_new_keys && handover.awaits_data())
    }

    /// The new files that are handed over and not committed yet.
    pub(super) fn awaited_files(&self) -> impl Iterator<Item = &File> {
        self.handovers
            .iter()
            .filter(|handover| handover.awaits_data())
            .flat_map(|handover| &handover.new_files)
    }

    /// A compaction that may still be committed would not fit a picture that was taken anew.
    pub(super) fn can_reload(&self) -> bool {
        self.is_outdated && !self.handovers.iter().any(Handover::awaits_compaction)
    }
}

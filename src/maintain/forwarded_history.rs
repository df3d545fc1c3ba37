//! What the source of a fast-forward brings, and what the target would lose by it.

use super::expire::read_existing;
use crate::error::{Error, Result};
use crate::meta::{Snapshot, Tag};
use crate::store::FileStore;

type NamedTag = (String, Tag);

pub(super) struct Incoming {
    /// Ascending, without a gap, and at least one.
    pub(super) snapshots: Vec<Snapshot>,
    pub(super) tags: Vec<NamedTag>,
    branch: String,
}

impl Incoming {
    pub(super) fn of(source: &FileStore, tags: Vec<NamedTag>) -> Result<Self> {
        let (stored, branch) = (source.snapshots(), source.branch().to_owned());
        let retained = stored.id_range()?.into_iter().flat_map(|(first, last)| first..=last);
        let snapshots = read_existing(source, &stored, retained)?;
        if snapshots.is_empty() {
            return Err(Error::invalid_argument(format_args!("branch '{branch}' has no snapshot")));
        }
        Ok(Self { snapshots, tags, branch })
    }

    /// Whether a tag of the target is of a snapshot that goes, or gives way to one of its name.
    pub(super) fn displaces(&self, (name, Tag { snapshot, .. }): &NamedTag) -> bool {
        let is_same = |theirs: &Snapshot| theirs.mark() == snapshot.mark();
        match self.tags.iter().find(|(own, _)| own == name) {
            Some((_, theirs)) => !is_same(&theirs.snapshot),
            None => usize::try_from(snapshot.id - self.snapshots[0].id)
                .is_ok_and(|place| !self.snapshots.get(place).is_some_and(is_same)),
        }
    }

    /// Unless the target's options allow the loss. `latest` and `tags` are the target's.
    pub(super) fn check_discards_nothing(
        &self,
        target: &FileStore,
        latest: Option<&Snapshot>,
        tags: &[NamedTag],
    ) -> Result<()> {
        let holds = |ours: &Snapshot| {
            let mut all =
                self.snapshots.iter().chain(self.tags.iter().map(|(_, tag)| &tag.snapshot));
            all.any(|theirs| theirs.mark() == ours.mark() || theirs.parent() == Some(ours.mark()))
        };
        let loss = match (
            latest.filter(|latest| !holds(latest)),
            tags.iter().find(|tag| self.displaces(tag)),
        ) {
            _ if target.options().commit.fast_forward_discards => return Ok(()),
            (Some(latest), _) => format!("snapshot {}", latest.id),
            (None, Some((name, _))) => format!("tag '{name}'"),
            (None, None) => return Ok(()),
        };
        Err(Error::invalid_state(format_args!(
            "branch '{}' has a {loss} that branch '{}' is not known to have; set \
             'fast-forward.discard-commits' to discard it",
            target.branch(),
            self.branch
        )))
    }
}

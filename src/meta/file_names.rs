//! Names for new files, which say what their writer knew.
//!
//! Commit messages are Java's bytes, and have no room for more than a snapshot's id. Ids are
//! reused. So the UUID in a name, of the version that is meant for such uses, carries the rest.

use std::sync::atomic::{AtomicU64, Ordering};

use uuid::{Builder, Uuid};

use super::SnapshotMark;
use crate::runtime::Env;

const UUID_LENGTH: usize = 36;
const CUSTOM_VERSION: usize = 8;

/// What a name says about its file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stamp {
    /// The snapshot that the file was made on top of. Only later ones can hold the file.
    pub(crate) basis: SnapshotMark,
    pub(crate) author: Author,
}

/// Shared by the files of one unbroken line of work on a bucket, each of which knows the ones
/// before it. Unlike a commit user, it is never chosen by anyone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Author(u32);

impl Stamp {
    /// Of a new author.
    pub(crate) fn new(env: &Env, basis: SnapshotMark) -> Self {
        Self { basis, author: Author(env.random()) }
    }

    /// `None` for the files of other implementations.
    pub(crate) fn of(file_name: &str) -> Option<Self> {
        let (uuid, _) = find_uuid(file_name)?;
        let bytes = uuid.into_bytes();
        let id = u32::from_be_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]);
        let digest = u32::from_be_bytes([0, bytes[4], bytes[5], bytes[7]]);
        let author = Author(u32::from_be_bytes([bytes[9], bytes[10], bytes[11], bytes[12]]));
        Some(Self { basis: SnapshotMark::new(id.into(), digest), author })
    }

    /// The other 34 bits stay random. `None` if the snapshot's id has no room.
    fn write_into(self, random: Uuid) -> Option<Uuid> {
        let mut bytes = random.into_bytes();
        bytes[..4].copy_from_slice(&u32::try_from(self.basis.id).ok()?.to_be_bytes());
        [_, bytes[4], bytes[5], bytes[7]] = self.basis.digest().to_be_bytes();
        bytes[9..13].copy_from_slice(&self.author.0.to_be_bytes());
        Some(Builder::from_custom_bytes(bytes).into_uuid())
    }
}

/// The stamped UUID that comes last in a name, and what follows it.
fn find_uuid(name: &str) -> Option<(Uuid, &str)> {
    name.rmatch_indices('-').find_map(|(end, _)| {
        let uuid = Uuid::try_parse(name.get(end.checked_sub(UUID_LENGTH)?..end)?).ok()?;
        (uuid.get_version_num() == CUSTOM_VERSION).then(|| (uuid, &name[end..]))
    })
}

/// Makes `<prefix><uuid>-<n><suffix>`. Each writer has its own, so a forked child repeats no name.
pub(crate) struct FileNames {
    uuid: Uuid,
    count: AtomicU64,
}

impl FileNames {
    pub(crate) fn new(env: &Env, stamp: Option<Stamp>) -> Self {
        let random = env.uuid();
        let uuid = stamp.and_then(|stamp| stamp.write_into(random)).unwrap_or(random);
        Self { uuid, count: AtomicU64::new(0) }
    }

    pub(crate) fn next(&self, prefix: &str, suffix: &str) -> String {
        format!("{prefix}{}-{}{suffix}", self.uuid, self.count.fetch_add(1, Ordering::Relaxed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::support::env;

    #[test]
    fn a_name_gives_back_its_stamp_whatever_surrounds_the_uuid() {
        let env = env();
        let stamp = Stamp::new(&env, SnapshotMark::new(u32::MAX.into(), 0x00ab_cdef));
        let other = FileNames::new(&env, Some(Stamp::new(&env, SnapshotMark::EMPTY))).next("", "-");
        for prefix in ["data-", "", "données-", &other] {
            let name = FileNames::new(&env, Some(stamp)).next(prefix, ".zstd.parquet");
            assert_eq!(Stamp::of(&name), Some(stamp), "{name}");
        }
        assert_eq!(Stamp::of(&FileNames::new(&env, None).next("data-", ".orc")), None);
        assert_eq!(Stamp::of("part-00000.parquet"), None);
    }
}

//! Names for new files, which say what their writer knew.
//!
//! Commit messages are Java's bytes, and have no room for more than a snapshot's id. Ids are
//! reused. So the UUID in a name, of the version that is meant for such uses, carries the rest.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use uuid::{Builder, Uuid};

use super::SnapshotMark;
use crate::runtime::Env;

const UUID_LENGTH: usize = 36;
const CUSTOM_VERSION: usize = 8;
/// The bits of the last byte that are not left to chance.
const AUTHOR_FLAGS: u8 = 0b111;
/// An underscore and eight hexadecimal digits.
const COPY_MARK_LENGTH: usize = 9;

/// What a name says about its file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Stamp {
    /// The snapshot that the file was made on top of. Only later ones can hold the file.
    pub(crate) basis: SnapshotMark,
    pub(crate) author: Author,
    /// [`super::TableSchema::columns_digest`] of the schema that the file names by its id.
    pub(crate) columns: u16,
}

/// Shared by the files of one writer, each of which knows the ones before it. Unlike a commit
/// user, it is never chosen by anyone. Its flags let a commit check how the writer was set up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Author {
    id: u32,
    /// It took the table for empty.
    pub(crate) overwrites: bool,
    /// It is one of several that each refuse the keys of the others.
    pub(crate) has_slot: bool,
    /// Its values may follow from those of the basis, so later ones must not be undone.
    pub(crate) has_read_basis: bool,
}

impl Author {
    pub(crate) fn new(env: &Env) -> Self {
        Self::with_flags(env.random(), 0)
    }

    /// Another writer that is set up in the same way.
    pub(crate) fn successor(self, env: &Env) -> Self {
        Self { id: env.random(), ..self }
    }

    pub(crate) fn having_read_basis(self, has_read_basis: bool) -> Self {
        Self { has_read_basis, ..self }
    }

    pub(crate) fn of_writer(env: &Env, overwrites: bool, has_slot: bool) -> Self {
        Self { overwrites, has_slot, ..Self::new(env) }
    }

    fn with_flags(id: u32, flags: u8) -> Self {
        let [overwrites, has_slot, has_read_basis] = [1, 2, 4].map(|bit| flags & bit != 0);
        Self { id, overwrites, has_slot, has_read_basis }
    }

    fn flags(self) -> u8 {
        u8::from(self.overwrites)
            | u8::from(self.has_slot) << 1
            | u8::from(self.has_read_basis) << 2
    }

    pub(crate) fn of(file_name: &str) -> Option<Self> {
        Stamp::of(file_name).map(|stamp| stamp.author)
    }
}

impl Stamp {
    /// `None` for the files of other implementations.
    pub(crate) fn of(file_name: &str) -> Option<Self> {
        let bytes = find_serial(file_name)?.0.into_bytes();
        let id = u32::from_be_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]);
        let digest = u32::from_be_bytes([0, bytes[4], bytes[5], bytes[7]]);
        Some(Self {
            basis: SnapshotMark::new(id.into(), digest),
            author: Author::with_flags(
                u32::from_be_bytes([bytes[9], bytes[10], bytes[11], bytes[12]]),
                bytes[15],
            ),
            columns: u16::from_be_bytes([bytes[13], bytes[14]]),
        })
    }

    /// `None` if the snapshot's id has no room.
    fn write_into(self, random: Uuid) -> Option<Uuid> {
        let mut bytes = random.into_bytes();
        bytes[..4].copy_from_slice(&u32::try_from(self.basis.id).ok()?.to_be_bytes());
        [_, bytes[4], bytes[5], bytes[7]] = self.basis.digest().to_be_bytes();
        bytes[9..13].copy_from_slice(&self.author.id.to_be_bytes());
        bytes[13..15].copy_from_slice(&self.columns.to_be_bytes());
        bytes[15] = bytes[15] & !AUTHOR_FLAGS | self.author.flags();
        Some(Builder::from_custom_bytes(bytes).into_uuid())
    }
}

/// The stamped UUID that comes last in a name, and where it lies with the number after it.
fn find_serial(name: &str) -> Option<(Uuid, Range<usize>)> {
    name.rmatch_indices('-').find_map(|(end, _)| {
        let start = end.checked_sub(UUID_LENGTH)?;
        let uuid = Uuid::try_parse(name.get(start..end)?).ok()?;
        let digits = name[end + 1..].bytes().take_while(u8::is_ascii_digit).count();
        (uuid.get_version_num() == CUSTOM_VERSION).then_some((uuid, start..end + 1 + digits))
    })
}

/// What a file has in common with its [copies](FileNames::of_copy), and with no other file.
pub(crate) fn serial_of(name: &str) -> &str {
    find_serial(name).map_or(name, |(_, place)| &name[place])
}

/// The number in a stamped name. It rises from each file of an author to the next.
pub(crate) fn ordinal_of(name: &str) -> Option<u64> {
    name[find_serial(name)?.1].rsplit('-').next()?.parse().ok()
}

/// `None` unless the name or path is that of a copy.
pub(crate) fn original_of(copy: &str) -> Option<String> {
    let (start, rest) = copy.split_at(find_serial(copy)?.1.end);
    Some([start, rest.get(COPY_MARK_LENGTH..).filter(|_| rest.starts_with('_'))?].concat())
}

/// Clones share one count, since few bits of a stamped UUID are left to chance.
#[derive(Clone, Default)]
pub(crate) struct Naming {
    stamp: Option<Stamp>,
    count: Arc<AtomicU64>,
}

impl Naming {
    pub(crate) fn stamped(&self, stamp: Stamp) -> Self {
        Self { stamp: Some(stamp), count: self.count.clone() }
    }

    pub(crate) fn names(&self, env: &Env) -> FileNames {
        let random = env.uuid();
        let uuid = self.stamp.and_then(|stamp| stamp.write_into(random)).unwrap_or(random);
        FileNames::Series { uuid, count: self.count.clone() }
    }
}

pub(crate) enum FileNames {
    /// `<prefix><uuid>-<n><suffix>`. Each writer has its own, so a forked child repeats no name.
    Series { uuid: Uuid, count: Arc<AtomicU64> },
    /// One name only.
    Copy(String),
}

impl FileNames {
    /// For a file that takes the place of a stamped one before that is committed.
    pub(crate) fn of_copy(env: &Env, original: &str) -> Self {
        Self::Copy(format!("{}_{:08x}", serial_of(original), env.random()))
    }

    pub(crate) fn next(&self, prefix: &str, suffix: &str) -> String {
        match self {
            Self::Series { uuid, count } => {
                format!("{prefix}{uuid}-{}{suffix}", count.fetch_add(1, Ordering::Relaxed))
            }
            Self::Copy(stem) => [prefix, stem, suffix].concat(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::support::env;

    #[test]
    fn a_name_gives_its_stamp_and_its_original_back() {
        let env = env();
        let stamp = Stamp {
            basis: SnapshotMark::new(4_000_000_000, 0xab_cdef),
            author: Author::of_writer(&env, true, false).having_read_basis(true),
            columns: 0xfedc,
        };
        let other = Naming::default()
            .stamped(Stamp { basis: SnapshotMark::EMPTY, ..stamp })
            .names(&env)
            .next("", "-");
        for prefix in ["data-", "", "é-", &other] {
            let name = Naming::default().stamped(stamp).names(&env).next(prefix, ".zstd.parquet");
            let copy = FileNames::of_copy(&env, &name).next(prefix, ".zstd.parquet");
            assert_eq!((Stamp::of(&name), Stamp::of(&copy)), (Some(stamp), Some(stamp)));
            assert_eq!((serial_of(&copy), original_of(&name)), (serial_of(&name), None));
            assert_eq!(original_of(&copy), Some(name));
        }
        assert_eq!(Stamp::of(&Naming::default().names(&env).next("data-", ".orc")), None);
    }
}

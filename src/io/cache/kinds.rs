//! Which files never change, going by their names.
//!
//! Only a name that a Paimon writer has made around a UUID never stands for two contents.
//! Snapshots, schemas, tags, consumers and hints are replaced or have their ids used again, and a
//! file that was adopted from another format keeps a name that its old owner may write again.

use uuid::Uuid;
use uuid::fmt::Hyphenated;

/// Java's `FileType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileClass {
    Meta,
    GlobalIndex,
    BucketIndex,
    Data,
    FileIndex,
}

impl FileClass {
    /// `None` for a file that may change.
    pub(super) fn of(name: &str, data_prefixes: &[String]) -> Option<Self> {
        let own_class = |start: &str| match start {
            "manifest-" | "manifest-list-" | "index-manifest-" | "stat-" => Some(Self::Meta),
            "index-" => Some(Self::BucketIndex),
            _ if start.ends_with("-global-index-") && name.ends_with(".index") => {
                Some(Self::GlobalIndex)
            }
            _ if !data_prefixes.iter().any(|prefix| start.starts_with(prefix)) => None,
            _ if name.ends_with(".index") => Some(Self::FileIndex),
            _ => Some(Self::Data),
        };
        own_class(before_uuid(name)?)
    }

    /// Tags and consumers are read whole, and users choose both their names and the prefix of data
    /// files. So a whole read trusts only the names that no option shapes.
    pub(super) fn is_read_whole(self) -> bool {
        matches!(self, Self::Meta | Self::BucketIndex)
    }
}

fn before_uuid(name: &str) -> Option<&str> {
    let is_uuid = |text: &str| Uuid::try_parse(text).is_ok();
    let starts_one = |at: &usize| name.get(*at..at + Hyphenated::LENGTH).is_some_and(is_uuid);
    (0..name.len()).find(starts_one).map(|at| &name[..at])
}

#[cfg(test)]
mod tests {
    use super::FileClass::{self, *};

    #[test]
    fn only_names_that_paimon_made_unique_have_a_class() {
        let prefixes = ["data-", "changelog-", "é"].map(String::from);
        for (name, class) in [
            ("manifest-*-0", Some(Meta)),
            ("manifest-list-*-1", Some(Meta)),
            ("index-manifest-*-0", Some(Meta)),
            ("stat-*-0", Some(Meta)),
            ("index-*-0", Some(BucketIndex)),
            ("btree-global-index-*.index", Some(GlobalIndex)),
            ("data-*-0.parquet.index", Some(FileIndex)),
            ("data-*-0.zstd.orc", Some(Data)),
            ("data--u-me-s-1-w-*-0.avro", Some(Data)),
            ("changelog-*-3.parquet", Some(Data)),
            ("é*-0.blob", Some(Data)),
            ("snapshot-1", None),
            ("changelog-1", None),
            ("schema-0", None),
            ("LATEST", None),
            ("tag-manifest-*-0", None),
            ("tag-a-global-index-*", None),
            ("consumer-*-0", None),
            ("data-1.parquet", None),
            ("part-00000-*-c000.snappy.parquet", None),
            ("000000_0.orc", None),
        ] {
            let name = name.replace('*', "0b0e7d1c-5f4e-4a57-9d59-6b1f0c2a3e44");
            assert_eq!(FileClass::of(&name, &prefixes), class, "{name}");
        }
    }
}

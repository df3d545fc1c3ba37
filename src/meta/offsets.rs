//! `metadata/<uuid>.offsets`: how far a branch has committed the input of real-time writers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Snapshot, TablePaths, json};
use crate::error::{Error, Result};
use crate::io::{FileIo, PutMode, path};

const VERSION: i32 = 1;

/// Each partition column's value, as its directory spells it but unescaped, and a bucket.
pub(crate) type BucketName = (BTreeMap<String, String>, i32);

/// For each bucket, the offset at which replay starts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Offsets(pub(crate) BTreeMap<BucketName, i64>);

/// The offsets that some files of one bucket cover, without `end`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct OffsetRange {
    pub(crate) partition: BTreeMap<String, String>,
    pub(crate) bucket: i32,
    pub(crate) start: i64,
    pub(crate) end: i64,
}

impl OffsetRange {
    pub(crate) fn bucket_name(&self) -> BucketName {
        (self.partition.clone(), self.bucket)
    }
}

/// A range, with what lets a commit place it when the latest snapshot has no offset for its bucket.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct PreparedRange {
    pub(crate) range: OffsetRange,
    /// Whether the writer's previous range was not yet known to be committed.
    pub(crate) awaits_previous: bool,
    /// Only later snapshots can hold this range, or the one that it awaits.
    pub(crate) after_snapshot: i64,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: i32,
    offsets: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    partition: BTreeMap<String, String>,
    bucket: i32,
    offset: i64,
}

impl Offsets {
    /// The snapshot property that holds the file's full path.
    pub(crate) const PROPERTY: &str = "realtime.offsets";

    pub(crate) fn file_of(snapshot: &Snapshot) -> Option<&str> {
        snapshot.properties.as_ref()?.get(Self::PROPERTY).map(String::as_str)
    }

    /// Empty if the snapshot has none. The branch's directory is tried first, since the table or
    /// the branch may have moved. A branch that Java made refers to the file of its source.
    pub(crate) fn read(io: &FileIo, paths: &TablePaths, snapshot: &Snapshot) -> Result<Self> {
        let Some(file) = Self::file_of(snapshot) else { return Ok(Self::default()) };
        let own = format!("{}/metadata/{}", paths.branch_root(), path::file_name(file));
        let inside = path::join(paths.root(), "");
        let shared = path::normalize(file).ok().filter(|file| file.starts_with(&inside));
        for place in std::iter::once(&own).chain(&shared) {
            if let Some(offsets) = json::read(io, place, Self::from_json)? {
                return Ok(offsets);
            }
        }
        Err(Error::not_found(format_args!("{} is missing", path::printable(&own))))
    }

    /// Returns the new file's path.
    pub(crate) fn write(&self, io: &FileIo, branch_root: &str, mode: PutMode) -> Result<String> {
        let file = format!("{branch_root}/metadata/{}.offsets", io.env().uuid());
        io.put(&file, self.to_json()?, mode).map(|()| file)
    }

    /// False is sure, and spares looking through the snapshots.
    pub(crate) fn were_ever_stored(io: &FileIo, paths: &TablePaths) -> Result<bool> {
        if io.is_file(&hint_path(paths))? {
            return Ok(true);
        }
        let names = json::list_names(io, &path::join(paths.branch_root(), "metadata"), "")?;
        Ok(names.iter().any(|name| name.ends_with(".offsets")))
    }

    /// A copy of the offsets as of a snapshot, which outlives that.
    pub(crate) fn write_hint(
        &self,
        io: &FileIo,
        paths: &TablePaths,
        snapshot_id: i64,
    ) -> Result<()> {
        io.put(&hint_path(paths), format!("{snapshot_id}\n{}", self.to_json()?), PutMode::Replace)
    }

    /// Empty unless the hint is as of the snapshot `newest` or an older one.
    pub(crate) fn read_hint(io: &FileIo, paths: &TablePaths, newest: i64) -> Result<Self> {
        let hint = json::read(io, &hint_path(paths), |text| {
            let (id, json) = str::from_utf8(text)
                .ok()
                .and_then(|text| text.split_once('\n'))
                .ok_or_else(|| Error::corrupt("it has no snapshot id"))?;
            Ok((id.parse::<i64>().map_err(Error::corrupt)?, Self::from_json(json.as_bytes())?))
        })?;
        Ok(hint.filter(|(id, _)| *id <= newest).map(|(_, offsets)| offsets).unwrap_or_default())
    }

    pub(crate) fn raise_to(&mut self, other: &Self) {
        for (name, offset) in &other.0 {
            let own = self.0.entry(name.clone()).or_default();
            *own = (*own).max(*offset);
        }
    }

    pub(crate) fn to_json(&self) -> Result<String> {
        let entry = |((partition, bucket), offset): (&BucketName, &i64)| Entry {
            partition: partition.clone(),
            bucket: *bucket,
            offset: *offset,
        };
        let stored = Stored { version: VERSION, offsets: self.0.iter().map(entry).collect() };
        serde_json::to_string(&stored).map_err(Error::internal)
    }

    fn from_json(json: &[u8]) -> Result<Self> {
        let stored: Stored = json::parse(json)?;
        if stored.version != VERSION {
            return Err(Error::unsupported(format_args!("offsets version {}", stored.version)));
        }
        let mut offsets = BTreeMap::new();
        for Entry { partition, bucket, offset } in stored.offsets {
            if offset < 0 || offsets.insert((partition, bucket), offset).is_some() {
                return Err(Error::corrupt("an offset is negative, or a bucket has two"));
            }
        }
        Ok(Self(offsets))
    }
}

fn hint_path(paths: &TablePaths) -> String {
    path::join(paths.branch_root(), "metadata/offsets.hint")
}

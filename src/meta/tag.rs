//! `tag/tag-<name>`: a copy of a snapshot that outlives it.

use std::time::Duration;

use chrono::{Datelike, NaiveDate, NaiveDateTime, Timelike};
use serde_json::{Value, json};

use super::{Snapshot, json};
use crate::error::{Error, Result};
use crate::io::{FileIo, FileStatus, path};

const PREFIX: &str = "tag-";
const CREATE_TIME: &str = "tagCreateTime";
const TIME_RETAINED: &str = "tagTimeRetained";

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Tag {
    pub(crate) snapshot: Snapshot,
    /// On the creator's wall clock.
    pub(crate) create_time: Option<NaiveDateTime>,
    pub(crate) time_retained: Option<Duration>,
}

impl Tag {
    pub(crate) fn from_json(json: &[u8]) -> Result<Self> {
        let mut snapshot = Snapshot::from_json(json)?;
        let mut take = |key| snapshot.unknown.shift_remove(key).filter(|value| !value.is_null());
        let invalid = |key| Error::corrupt(format_args!("{key} is invalid"));
        let create_time =
            take(CREATE_TIME).map(|time| date_time(time).ok_or_else(|| invalid(CREATE_TIME)));
        let time_retained = take(TIME_RETAINED).map(|seconds| {
            let duration = seconds.as_f64().and_then(|s| Duration::try_from_secs_f64(s).ok());
            duration.ok_or_else(|| invalid(TIME_RETAINED))
        });
        Ok(Self {
            snapshot,
            create_time: create_time.transpose()?,
            time_retained: time_retained.transpose()?,
        })
    }

    pub(crate) fn to_json(&self) -> Result<String> {
        let mut snapshot = self.snapshot.clone();
        if let Some(t) = self.create_time {
            let parts = json!([
                t.year(),
                t.month(),
                t.day(),
                t.hour(),
                t.minute(),
                t.second(),
                t.nanosecond()
            ]);
            snapshot.unknown.insert(CREATE_TIME.into(), parts);
        }
        if let Some(retained) = self.time_retained {
            snapshot.unknown.insert(TIME_RETAINED.into(), retained.as_secs_f64().into());
        }
        snapshot.to_json()
    }
}

/// Jackson writes year to nanosecond as an array, and leaves out trailing zeros.
fn date_time(json: Value) -> Option<NaiveDateTime> {
    if let Value::String(text) = &json {
        return text.parse().ok();
    }
    let parts: Vec<u32> = serde_json::from_value(json).ok()?;
    let part = |index: usize| parts.get(index).copied().unwrap_or(0);
    let date = NaiveDate::from_ymd_opt(part(0).try_into().ok()?, part(1), part(2))?;
    date.and_hms_nano_opt(part(3), part(4), part(5), part(6))
}

pub(crate) struct TagManager {
    pub(super) io: FileIo,
    directory: String,
    pub(super) summary_path: String,
}

impl TagManager {
    pub(crate) fn new(io: FileIo, branch_root: &str) -> Self {
        Self {
            io,
            directory: path::join(branch_root, "tag"),
            summary_path: path::join(branch_root, "metadata/tags.summary"),
        }
    }

    pub(crate) fn path(&self, name: &str) -> Result<String> {
        json::check_name("tag name", name)?;
        Ok(format!("{}/{PREFIX}{name}", self.directory))
    }

    pub(crate) fn try_get(&self, name: &str) -> Result<Option<Tag>> {
        json::read(&self.io, &self.path(name)?, Tag::from_json)
    }

    pub(crate) fn get(&self, name: &str) -> Result<Tag> {
        let missing = || Error::not_found(format_args!("tag '{name}' does not exist"));
        self.try_get(name)?.ok_or_else(missing)
    }

    pub(crate) fn names(&self) -> Result<Vec<String>> {
        json::list_names(&self.io, &self.directory, PREFIX)
    }

    /// Each tag's name and file.
    pub(super) fn files(&self) -> Result<Vec<(String, FileStatus)>> {
        let files = self.io.list(&self.directory)?.into_iter().filter(|file| !file.is_dir);
        Ok(files
            .filter_map(|file| Some((file.name.strip_prefix(PREFIX)?.to_owned(), file)))
            .collect())
    }

    /// Sorted by name.
    pub(crate) fn all(&self) -> Result<Vec<(String, Tag)>> {
        let read = |name: String| Ok(self.try_get(&name)?.map(|tag| (name, tag)));
        Ok(self.io.env().map_io(self.names()?, read)?.into_iter().flatten().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_keeps_its_retention_and_unknown_keys() {
        let tag = Tag::from_json(
            br#"{"version":3,"id":2,"schemaId":0,"baseManifestList":"b","deltaManifestList":"d",
            "changelogManifestList":null,"commitUser":"u","commitIdentifier":9223372036854775807,
            "commitKind":"COMPACT","timeMillis":5,"logOffsets":{},
            "tagCreateTime":[2024,2,29,7,30],"tagTimeRetained":86400.000000000}"#,
        )
        .unwrap();
        assert_eq!(tag.create_time.unwrap().to_string(), "2024-02-29 07:30:00");
        assert_eq!(tag.time_retained, Some(Duration::from_secs(86_400)));
        assert_eq!(tag.snapshot.unknown.keys().collect::<Vec<_>>(), ["logOffsets"]);
        assert_eq!(Tag::from_json(tag.to_json().unwrap().as_bytes()).unwrap(), tag);
    }
}

//! `metadata/tags.summary`: what upkeep needs of each tag, so that a commit need not read them all.
//!
//! It is only a hint. An entry counts while the listing shows the tag's file unchanged.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{SnapshotMark, TagManager, json};
use crate::error::Result;
use crate::io::PutMode;

/// So few are cheaper to read than to summarize.
const FEWEST_SUMMARIZED: usize = 4;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TagSummary {
    pub(crate) name: String,
    pub(crate) snapshot: SnapshotMark,
    /// Milliseconds on the creator's wall clock.
    pub(crate) expires_at: Option<i64>,
    size: u64,
    modified_millis: i64,
}

impl TagManager {
    /// Sorted by name. `just_written` names a tag that the caller has put there.
    pub(crate) fn summaries(&self, just_written: Option<&str>) -> Result<Vec<TagSummary>> {
        let (listed_at, listed) = (self.io.env().now_millis(), self.files()?);
        let is_worthwhile = listed.len() >= FEWEST_SUMMARIZED;
        let stored = is_worthwhile
            .then(|| json::read(&self.io, &self.summary_path, json::parse::<Vec<TagSummary>>).ok());
        let stored = stored.flatten().flatten().unwrap_or_default();
        let known: HashMap<_, _> =
            stored.iter().map(|tag| ((&*tag.name, tag.size, tag.modified_millis), tag)).collect();
        let (mut summaries, mut unknown) = (Vec::new(), Vec::new());
        for (name, file) in &listed {
            match known
                .get(&(name, file.size, file.modified_millis))
                .filter(|_| just_written != Some(name))
            {
                Some(tag) => summaries.push((TagSummary::clone(tag), true)),
                None => unknown.push((name, file)),
            }
        }
        let read = self.io.env().map_io(unknown, |(name, file)| {
            let Some(tag) = self.try_get(name)? else { return Ok(None) };
            let lifetime =
                tag.time_retained.map(|time| time.as_millis().try_into().unwrap_or(i64::MAX));
            let expires_at = tag.create_time.zip(lifetime).map(|(created, lifetime)| {
                created.and_utc().timestamp_millis().saturating_add(lifetime)
            });
            let (size, modified_millis) = (file.size, file.modified_millis);
            let summary = TagSummary {
                name: name.clone(),
                snapshot: tag.snapshot.mark(),
                expires_at,
                size,
                modified_millis,
            };
            Ok(Some((
                summary,
                file.is_settled_by(listed_at) || just_written == Some(name) && file.has_fine_time(),
            )))
        })?;
        summaries.extend(read.into_iter().flatten());
        summaries.sort_by(|a, b| a.0.name.cmp(&b.0.name));
        let lasting: Vec<_> =
            summaries.iter().filter(|(_, lasts)| *lasts).map(|(tag, _)| tag).collect();
        if is_worthwhile
            && lasting.iter().copied().ne(&stored)
            && let Ok(json) = serde_json::to_vec(&lasting)
        {
            drop(self.io.put(&self.summary_path, json, PutMode::Hint));
        }
        Ok(summaries.into_iter().map(|(tag, _)| tag).collect())
    }
}

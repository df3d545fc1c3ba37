//! Deduplicate and first-row, which choose one version of each key.

use super::{KeyValueBatch, Versions};
use crate::error::{Error, Result};
use crate::types::RowKind;

#[derive(Clone, Copy)]
pub(super) struct Choice {
    pub(super) wants_first: bool,
    pub(super) ignores_retractions: bool,
}

impl Choice {
    pub(super) fn winners(self, batch: &KeyValueBatch, versions: &Versions) -> Result<Vec<u32>> {
        let minds_kinds = self.wants_first || self.ignores_retractions;
        if !minds_kinds || !batch.has_retractions() {
            let place = |span: std::ops::Range<usize>| {
                if self.wants_first { span.start } else { span.end - 1 }
            };
            return Ok(versions.spans().map(|span| versions.rows[place(span)]).collect());
        }
        let is_addition = |row: &&u32| !RowKind::is_retraction(batch.kinds[**row as usize]);
        let mut winners = Vec::with_capacity(versions.group_count());
        for group in versions.groups() {
            let mut additions = group.iter().filter(is_addition);
            winners.extend(match group {
                [only] => Some(only),
                _ if !self.ignores_retractions && additions.clone().count() < group.len() => {
                    return Err(Error::invalid_argument(
                        "the first-row merge engine takes no retractions; set 'ignore-delete'",
                    ));
                }
                _ if self.wants_first => additions.next(),
                _ => additions.next_back(),
            });
        }
        Ok(winners)
    }
}

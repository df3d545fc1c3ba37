//! Without its kind, a stream's `-U` or `-D` would look like a row of the table.

use super::TableRead;
use crate::error::Error;
use crate::options::ScanStart;
use crate::read::bucket::lazily;
use crate::scan::Split;
use crate::types::system_fields::VALUE_KIND_ID;
use crate::types::{BatchStream, RowKind};

impl TableRead {
    /// A piece without rows, which fails if the split has such a change. An incremental scan is
    /// asked for the rows as they were written, and gives them as Java's does.
    pub(super) fn check_for_retractions(&self, split: &Split) -> Option<BatchStream> {
        let start = &self.store.options().scan.start;
        if self.spec.fields.iter().any(|field| field.id == VALUE_KIND_ID)
            || start.is_range()
            || matches!(start, ScanStart::LatestDelta)
        {
            return None;
        }
        match split {
            Split::Data(split) if split.is_streaming => {
                let mut files = split.data.files.clone();
                files.retain(|file| self.store.may_hold_retractions(file));
                if files.is_empty() {
                    return None;
                }
                let bucket = self.bucket_of(split);
                Some(lazily(move || {
                    for next in files.iter().flat_map(|file| bucket.key_values(file, &[], None)) {
                        if next?.1.kinds.iter().copied().any(RowKind::is_retraction) {
                            return Err(lacks_kinds());
                        }
                    }
                    Ok(Box::new(std::iter::empty()))
                }))
            }
            Split::Diff(split)
                if split.is_streaming
                    && self.merger.is_some()
                    && !split.before.files.is_empty() =>
            {
                Some(Box::new(std::iter::once(Err(lacks_kinds()))))
            }
            _ => None,
        }
    }
}

fn lacks_kinds() -> Error {
    Error::invalid_argument("the changes take rows back, so ask the read for row kinds")
}

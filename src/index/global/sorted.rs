//! B-trees and bitmaps as types of global index. A file's values are sorted in memory.

use arrow_select::concat::concat;

use super::{Answers, IndexInput, IndexType};
use crate::error::Result;
use crate::io::OutputFile;
use crate::merge::{Arrangement, group_by_key};
use crate::options::GlobalIndexKind;
use crate::types::{Batch, datum_at};

pub(super) struct Sorted(pub(super) GlobalIndexKind);

impl IndexType for Sorted {
    fn name(&self) -> &'static str {
        self.0.name()
    }

    fn answers(&self) -> Answers {
        Answers::Filters(self.0)
    }

    fn write(&self, input: IndexInput<'_>, file: OutputFile) -> Result<Option<(u64, Vec<u8>)>> {
        let options = &input.options.global_index;
        let mut memory = file.env().reserve(0)?;
        let (mut parts, mut positions) = (Vec::new(), Vec::new());
        let mut bytes = 0;
        for next in input.values {
            let (at, values) = next?;
            let batch = Batch { columns: vec![values], rows: at.len() };
            bytes += batch.memory_size() + size_of::<u64>() * at.len();
            memory.resize_or_yield(bytes)?;
            parts.extend(batch.columns);
            positions.extend(at);
        }
        if positions.is_empty() {
            return Ok(None);
        }
        // Joining copies the values, and so may sorting.
        memory.resize_or_yield(2 * bytes)?;
        let keys = concat(&Vec::from_iter(parts.iter().map(|part| &**part)))?;
        drop(parts);
        let versions = group_by_key(std::slice::from_ref(&keys), Arrangement::Unsorted)?;
        // The directory has a key of each block. It grows by doubling, and is copied when it is stored.
        let key_bytes = bytes / positions.len();
        let keys_per_block = (options.of(self.0).block_bytes / key_bytes.max(1)).max(1);
        memory.resize_or_yield(bytes + versions.ends.len() / keys_per_block * key_bytes * 5 / 2)?;
        let entries = versions.groups().map(|group| {
            let mut rows =
                Vec::from_iter(group.iter().map(|at| u64::from(positions[*at as usize])));
            rows.sort_unstable();
            Ok((datum_at(&keys, group[0] as usize)?, rows))
        });
        super::write(self.0, options, file, input.column.kind(), entries).map(Some)
    }
}

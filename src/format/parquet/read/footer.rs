//! A file's metadata, which is cached: data files never change.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use parquet::file::metadata::{
    ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, ParquetStatisticsPolicy,
    RowGroupMetaData,
};
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};

use super::footer_limits::checked_depth;
use super::thrift::{Input, Wire};
use crate::error::{Error, Result};
use crate::format::guard::foreign;
use crate::io::InputFile;
use crate::runtime::with_stack_for;

const TRAILER_BYTES: usize = 8;

pub(super) struct Footer {
    pub(super) metadata: ParquetMetaData,
    /// The rows of each row group, as positions in the file.
    group_rows: Vec<Range<u64>>,
    columns: HashMap<String, StoredColumn>,
    /// Its size in memory.
    pub(super) bytes: usize,
}

/// A top-level column.
pub(super) struct StoredColumn {
    pub(super) stored: TypePtr,
    pub(super) first_leaf: usize,
    /// The most groups around one of its leaves.
    pub(super) depth: usize,
}

impl Footer {
    pub(super) fn load(input: &InputFile) -> Result<Arc<Self>> {
        // The size tells a file that was cut short from the one that we saw before.
        let key = format!("{}#{}", input.path(), input.size());
        input.env().cache().get_or_load(&key, || {
            let footer = Self::new(read_metadata(input)?)?;
            let bytes = footer.bytes;
            Ok((footer, bytes))
        })
    }

    fn new(metadata: ParquetMetaData) -> Result<Self> {
        let schema = metadata.file_metadata().schema_descr();
        let mut end = 0_u64;
        let mut rows_of = |group: &RowGroupMetaData| {
            let start = end;
            end = start
                .checked_add(group.num_rows().try_into().ok()?)
                .filter(|end| *end < 1 << 62)?;
            (group.num_columns() == schema.num_columns()).then_some(start..end)
        };
        let group_rows = metadata.row_groups().iter().map(&mut rows_of).collect::<Option<_>>();
        let group_rows = group_rows.ok_or_else(|| Error::corrupt("a row group is malformed"))?;
        let mut columns: HashMap<_, StoredColumn> = HashMap::new();
        for first_leaf in (0..schema.num_columns()).rev() {
            let stored = schema.get_column_root_ptr(first_leaf);
            let depth = schema.column(first_leaf).path().parts().len() - 1;
            let depth = columns.get(stored.name()).map_or(depth, |later| later.depth.max(depth));
            columns.insert(stored.name().to_owned(), StoredColumn { stored, first_leaf, depth });
        }
        let bytes = metadata.memory_size() + columns.len() * 100;
        Ok(Self { metadata, group_rows, columns, bytes })
    }

    pub(super) fn schema(&self) -> &SchemaDescriptor {
        self.metadata.file_metadata().schema_descr()
    }

    /// Files that Hive or Spark wrote may spell a name in another case.
    pub(super) fn column(&self, name: &str) -> Option<&StoredColumn> {
        self.columns.get(name).or_else(|| self.columns.get(&name.to_lowercase()))
    }

    /// Whether Arrow C++ wrote the file before its version 4, which changed the name.
    pub(super) fn is_from_old_arrow(&self) -> bool {
        let writer = self.metadata.file_metadata().created_by();
        writer.is_some_and(|writer| writer.starts_with("parquet-cpp version"))
    }

    pub(super) fn row_count(&self) -> u64 {
        self.group_rows.last().map_or(0, |rows| rows.end)
    }

    pub(super) fn row_groups(&self) -> impl Iterator<Item = (&RowGroupMetaData, Range<u64>)> {
        self.metadata.row_groups().iter().zip(self.group_rows.iter().cloned())
    }

    pub(super) fn row_group_with(&self, row: u64) -> Result<(&RowGroupMetaData, Range<u64>)> {
        let index = self.group_rows.partition_point(|rows| rows.end <= row);
        let missing = || Error::corrupt(format_args!("the file has no row {row}"));
        let rows = self.group_rows.get(index).ok_or_else(missing)?;
        Ok((self.metadata.row_group(index), rows.clone()))
    }
}

impl StoredColumn {
    pub(super) fn is_flat(&self) -> bool {
        self.stored.is_primitive() && !is_repeated(&self.stored)
    }
}

pub(super) fn is_repeated(stored: &Type) -> bool {
    let info = stored.get_basic_info();
    info.has_repetition() && info.repetition() == parquet::basic::Repetition::REPEATED
}

/// Dremio stores a list in each chunk's field 15, which the format has since given to a number.
/// This raises the list's id to one that nobody knows.
fn without_private_fields(footer: &[u8]) -> Result<Vec<u8>> {
    let mut mended = footer.to_vec();
    let mut mend = |input: &mut Input<'_>, id, wire: Wire| {
        if id == 15 && wire.is_list() {
            mended[footer.len() - input.rest.len() - 1] |= 0xf0;
        }
        Ok(false)
    };
    // Through the row groups and their columns to each one's metadata.
    Input { rest: footer }.within(4, |input| {
        input.list(|group| {
            group.within(1, |input| {
                input.list(|column| column.within(3, |input| input.fields(&mut mend)))
            })
        })
    })?;
    Ok(mended)
}

fn read_metadata(input: &InputFile) -> Result<ParquetMetaData> {
    let size = input.size();
    let guess = if input.is_remote() { 256 << 10 } else { 8 << 10 };
    let tail = input.read(size.saturating_sub(guess)..size)?;
    let length = match tail.last_chunk::<TRAILER_BYTES>() {
        Some([a, b, c, d, b'P', b'A', b'R', b'1']) => u32::from_le_bytes([*a, *b, *c, *d]) as usize,
        Some([.., b'P', b'A', b'R', b'E']) => return Err(Error::unsupported("encrypted Parquet")),
        _ => return Err(Error::corrupt("the file is cut short or is not Parquet")),
    };
    let encoded = match tail.len().checked_sub(length + TRAILER_BYTES) {
        Some(start) => tail.slice(start..start + length),
        None => {
            let end = size - TRAILER_BYTES as u64;
            let start = end.checked_sub(length as u64);
            input.read(
                start.ok_or_else(|| Error::corrupt("the footer is longer than the file"))?..end,
            )?
        }
    };
    let decode = |encoded: &[u8], statistics| {
        let options = ParquetMetaDataOptions::new().with_column_stats_policy(statistics);
        foreign(|| {
            ParquetMetaDataReader::decode_metadata_with_options(encoded, Some(&options))
                .map_err(Error::corrupt)
        })
    };
    // The crate refuses a whole footer for one malformed bound or null count, or one private field.
    with_stack_for(checked_depth(&encoded)?, || {
        decode(&encoded, ParquetStatisticsPolicy::KeepAll).or_else(|_| {
            decode(&without_private_fields(&encoded)?, ParquetStatisticsPolicy::SkipAll)
        })
    })
}

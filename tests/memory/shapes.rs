//! Tables whose every value follows from its key and the commit that wrote it.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, Int64Array, ListArray, RecordBatch, StringArray, StructArray};
use arrow_buffer::OffsetBuffer;
use arrow_schema::DataType as Arrow;

use super::allocator::uncounted;
use crate::table::WriteContext;
use crate::tests::support::table::TestTable;
use crate::types::DataField;

/// A key, and the commit that wrote this version of it.
pub(super) type Version = (i64, i64);

#[derive(Clone, Copy, Debug)]
pub(super) enum Values {
    Narrow,
    /// So many columns.
    Wide(usize),
    Nested,
    /// Distinct strings of this length.
    Huge(usize),
    /// A few strings of this length, repeated. The first half of the keys have short ones, so
    /// nothing that is known beforehand tells the size of the others.
    Compressible(usize),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    pub(super) values: Values,
    pub(super) keys: i64,
    /// Each writes two keys in three.
    pub(super) commits: i64,
}

impl Shape {
    pub(super) fn columns(&self) -> String {
        let columns = match self.values {
            Values::Narrow => "a BIGINT, s STRING".into(),
            Values::Wide(count) => {
                Vec::from_iter((0..count).map(|at| format!("c{at} BIGINT"))).join(", ")
            }
            Values::Nested => "v ROW<numbers ARRAY<BIGINT>, texts ARRAY<STRING>>".into(),
            Values::Huge(_) | Values::Compressible(_) => "s STRING".into(),
        };
        format!("k BIGINT, {columns}")
    }

    /// A table with one bucket that nothing compacts.
    pub(super) fn empty_table(&self, options: &[(&str, &str)]) -> TestTable {
        let usual = [("primary-key", "k"), ("bucket", "1"), ("write-only", "true")];
        TestTable::new(&self.columns(), &[&usual, options].concat())
    }

    /// One sorted run for each commit.
    pub(super) fn table(&self, options: &[(&str, &str)]) -> TestTable {
        let table = self.empty_table(options);
        for commit in 0..self.commits {
            let mut writer = WriteContext::new(table.table.clone()).new_write().unwrap();
            writer
                .write(&self.batch(&table.table.schema().fields, &self.written_by(commit)))
                .unwrap();
            table.commit(&writer.prepare_commit(i64::MAX).unwrap()).unwrap();
        }
        table
    }

    pub(super) fn written_by(&self, commit: i64) -> Vec<Version> {
        (0..self.keys).filter(|key| (key + commit) % 3 != 0).map(|key| (key, commit)).collect()
    }

    pub(super) fn newest(&self, key: i64) -> Version {
        (key, self.commits - if (key + self.commits - 1) % 3 != 0 { 1 } else { 2 })
    }

    pub(super) fn batch(&self, fields: &[DataField], rows: &[Version]) -> RecordBatch {
        let numbers = |salt: i64| -> ArrayRef {
            Arc::new(Int64Array::from_iter_values(
                rows.iter().map(|(key, commit)| key * salt + commit),
            ))
        };
        let texts = |text: &dyn Fn(i64, i64) -> String| -> ArrayRef {
            Arc::new(StringArray::from_iter_values(rows.iter().map(|row| text(row.0, row.1))))
        };
        let mut columns = match self.values {
            Values::Narrow => {
                vec![numbers(1000), texts(&|key, commit| ((key + commit) % 999).to_string())]
            }
            Values::Wide(count) => (1000..).take(count).map(numbers).collect(),
            Values::Nested => vec![self.nested(&fields[1], rows)],
            Values::Huge(length) => {
                vec![texts(&|key, commit| format!("{key}/{commit}{}", "x".repeat(length)))]
            }
            Values::Compressible(length) => vec![texts(&|key, commit| {
                ((key + commit) % 7).to_string().repeat(self.large_unless_early(key, length))
            })],
        };
        columns.insert(0, Arc::new(Int64Array::from_iter_values(rows.iter().map(|row| row.0))));
        columns.iter_mut().for_each(Array::shrink_to_fit);
        RecordBatch::try_from_iter(fields.iter().map(|field| &field.name).zip(columns)).unwrap()
    }

    fn large_unless_early(&self, key: i64, length: usize) -> usize {
        if key < self.keys / 2 { 1 } else { length }
    }

    fn nested(&self, field: &DataField, rows: &[Version]) -> ArrayRef {
        let Arrow::Struct(fields) = field.data_type.to_arrow() else { unreachable!() };
        let list = |place: usize, lengths: Vec<usize>, items: ArrayRef| -> ArrayRef {
            let Arrow::List(item) = fields[place].data_type() else { unreachable!() };
            Arc::new(ListArray::new(item.clone(), OffsetBuffer::from_lengths(lengths), items, None))
        };
        let lengths: Vec<usize> =
            rows.iter().map(|row| self.large_unless_early(row.0, 100)).collect();
        let numbers = rows.iter().zip(&lengths).map(|(row, length)| vec![row.0 + row.1; *length]);
        let numbers = Int64Array::from(numbers.collect::<Vec<_>>().concat());
        let texts = rows.iter().flat_map(|&(key, commit)| {
            let text =
                ((key + commit) % 7).to_string().repeat(self.large_unless_early(key, 20_000));
            [text.clone(), text]
        });
        let columns = vec![
            list(0, lengths, Arc::new(numbers)),
            list(1, vec![2; rows.len()], Arc::new(StringArray::from_iter_values(texts))),
        ];
        Arc::new(StructArray::new(fields, columns, None))
    }

    /// Asserts that these are the newest versions of their keys.
    pub(super) fn check(&self, fields: &[DataField], columns: &[ArrayRef]) {
        uncounted(|| {
            let keys = columns[0].as_primitive::<Int64Type>().values();
            let newest: Vec<Version> = keys.iter().map(|key| self.newest(*key)).collect();
            assert!(self.batch(fields, &newest).columns() == columns, "wrong rows among {keys:?}");
        });
    }
}

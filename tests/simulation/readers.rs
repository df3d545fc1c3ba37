//! The ways to read a branch, which must agree.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int8Type;
use arrow_array::{ArrayRef, Int32Array, RecordBatch};
use fastrand::Rng;
use serde_json::Value;

use super::layout::{Buckets, Layout};
use super::model::{self, Change, Row};
use super::setting::{KEYS, PARTITIONS};
use crate::error::Result;
use crate::meta::{POSTPONE_BUCKET, Snapshot};
use crate::predicate::{Filter, Literal, Operator};
use crate::store::FileStore;
use crate::table::{Read, ReadContext, Scan, ScanContext, Table, TableLookup};
use crate::tests::support::live_files;
use crate::tests::support::table::{row_at, select};
use crate::types::RowKind;

pub(super) fn as_row(values: &Value) -> Row {
    std::array::from_fn(|place| values[place].as_i64())
}

pub(super) fn scan(table: &Arc<dyn Table>, filter: Option<Filter>) -> Result<Vec<Row>> {
    let mut rows: Vec<_> = select(table, filter)?.iter().map(as_row).collect();
    rows.sort_unstable();
    Ok(rows)
}

/// Whether some rows have yet to be compacted: `(postponed, any in level 0)`.
pub(super) fn backlog(store: &FileStore, snapshot: Option<&Snapshot>) -> (bool, bool) {
    let files = snapshot.map(|snapshot| live_files(store, snapshot)).unwrap_or_default();
    (
        files.iter().any(|entry| entry.bucket == POSTPONE_BUCKET),
        files.iter().any(|entry| entry.file.level == 0),
    )
}

pub(super) fn check_filter(table: &Arc<dyn Table>, rows: &[Row], random: &mut Rng) {
    let column = random.usize(..4);
    let value = random.choice(rows).and_then(|row| row[column]).unwrap_or(1);
    let (operator, passes): (_, fn(&i64, &i64) -> bool) = [
        (Operator::Equal, i64::eq as fn(&i64, &i64) -> bool),
        (Operator::Less, i64::lt),
        (Operator::GreaterOrEqual, i64::ge),
    ][random.usize(..3)];
    let name = table.schema().fields[column].name.clone();
    let filter = Filter::leaf(operator, vec![name], vec![Literal::Int(value)]).unwrap();
    let expected: Vec<_> = rows
        .iter()
        .copied()
        .filter(|row| row[column].is_some_and(|own| passes(&own, &value)))
        .collect();
    assert_eq!(scan(table, Some(filter.clone())).unwrap(), expected, "{filter:?}");
}

pub(super) fn check_lookups(layout: &Layout, table: &Arc<dyn Table>, rows: &[Row]) {
    let partitions = if layout.buckets == Buckets::CrossPartition { 1 } else { PARTITIONS };
    let column = |of: fn(i64) -> i64| {
        Arc::new(Int32Array::from_iter_values((0..partitions * KEYS).map(|n| of(n) as i32)))
            as ArrayRef
    };
    let keys =
        RecordBatch::try_from_iter([("p", column(|n| n / KEYS)), ("k", column(|n| n % KEYS))])
            .unwrap();
    let answers = TableLookup::new(&**table, None, None).unwrap().get(&keys, None).unwrap();
    let (is_found, columns) = answers.columns.split_last().unwrap();
    let places = (0..answers.rows).filter(|place| is_found.as_boolean().value(*place));
    let mut found: Vec<_> =
        places.map(|place| as_row(&row_at(&table.schema().fields, columns, place))).collect();
    found.sort_unstable();
    assert_eq!(found, rows, "lookups");
}

/// A streaming reader, and the table as its changes have built it up.
pub(super) struct Follower {
    table: Arc<dyn Table>,
    scan: Box<dyn Scan>,
    read: Box<dyn Read>,
    /// Splits have no order, so each bucket is followed on its own.
    buckets: BTreeMap<i32, Vec<Row>>,
}

impl Follower {
    pub(super) fn new(table: Arc<dyn Table>) -> Self {
        let (mut scan, mut read) =
            (ScanContext::new(table.clone()), ReadContext::new(table.clone()));
        (scan.settings.streaming, read.settings.row_kinds) = (true, true);
        Self {
            scan: scan.new_scan().unwrap(),
            read: read.new_read().unwrap(),
            table,
            buckets: BTreeMap::new(),
        }
    }

    pub(super) fn catch_up(&mut self, layout: &Layout) -> Result<Vec<Row>> {
        // A key that moves is retracted in one split and added in another.
        let by_partition = Layout { buckets: Buckets::Fixed, ignores_deletes: false, ..*layout };
        while let Some(plan) = self.scan.next_plan()?.filter(|plan| plan.snapshot_id.is_some()) {
            for split in &plan.splits {
                let rows = self.buckets.entry(split.bucket()).or_default();
                for batch in self.read.read_split(split)? {
                    let columns = batch?.columns;
                    for (place, kind) in columns
                        .last()
                        .unwrap()
                        .as_primitive::<Int8Type>()
                        .values()
                        .iter()
                        .enumerate()
                    {
                        let row = as_row(&row_at(&self.table.schema().fields, &columns, place));
                        let change = Change { deletes: RowKind::is_retraction(*kind), row };
                        if layout.has_changelog {
                            let before = rows.iter().find(|known| known[..2] == row[..2]);
                            assert_eq!(
                                before,
                                change.deletes.then_some(&row),
                                "the changelog has {change:?}"
                            );
                        }
                        model::apply(&by_partition, rows, &change);
                    }
                }
            }
        }
        let mut rows: Vec<_> = self.buckets.values().flatten().copied().collect();
        rows.sort_unstable();
        Ok(rows)
    }
}

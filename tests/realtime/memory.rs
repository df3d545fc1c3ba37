//! Rows in memory: their shapes when read, and what they are charged.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{KEYED, Live, TestTable, prepare, rows, table};
use crate::error::ErrorCode::{MemoryLimit, Unsupported};
use crate::predicate::{Filter, Literal, Operator};
use crate::runtime::{Metric, Scope, ScopeConfig};
use crate::store::realtime::RealtimeContext;
use crate::table::{ReadSettings, system};
use crate::types::Batch;

const COLUMNS: &str = "k INT, at TIMESTAMP(9), price DECIMAL(20, 2), who ROW<name STRING, age INT>, \
                       tags ARRAY<STRING>, counts MAP<STRING, INT>";

fn shapes() -> Vec<ReadSettings> {
    let path = |text: &str| text.split('.').map(String::from).collect::<Vec<_>>();
    let of = |paths: &[&str]| ReadSettings {
        projection: Some(paths.iter().map(|text| path(text)).collect()),
        ..ReadSettings::default()
    };
    let adults = Filter::leaf(Operator::Greater, path("who.age"), vec![Literal::Int(17)]).unwrap();
    vec![
        ReadSettings::default(),
        of(&[]),
        of(&["counts", "who.name", "at"]),
        ReadSettings { filter: Some(adults.clone()), ..of(&["who.name"]) },
        ReadSettings { filter: Some(adults), ..of(&[]) },
        ReadSettings { row_kinds: true, ignore_case: true, ..of(&["TAGS"]) },
        ReadSettings { limit: Some(2), ..of(&["k"]) },
    ]
}

/// Row by row.
fn read(live: &Live, shape: &ReadSettings) -> Vec<Vec<arrow_array::ArrayRef>> {
    let (scan, mut read) = live.contexts(None);
    let realtime = read.settings.realtime.take();
    read.settings = ReadSettings { realtime, batch_rows: Some(2), ..shape.clone() };
    let splits = scan.new_scan().unwrap().next_plan().unwrap().unwrap().splits;
    assert_eq!(splits.len(), 1);
    let batches = read.new_read().unwrap().read_split(&splits[0]).unwrap();
    let rows = |batch: Batch| {
        assert!(batch.rows <= 2);
        (0..batch.rows).map(move |row| batch.slice(row, 1).columns)
    };
    batches.map(Result::unwrap).flat_map(rows).collect()
}

#[test]
fn every_shape_of_read_gives_what_the_committed_files_give() {
    let time = "2030-05-06 07:08:09.123456789";
    let row = |k, age: i32| json!([k, time, "1.50", ["é", age], ["a", null], [["x", k]]]);
    let base = [("realtime.enabled", "true"), ("bucket", "1"), ("read.timestamp-unit", "micros")];
    for layout in [("bucket-key", "k"), ("primary-key", "k")] {
        let options = [&base[..], &[layout, ("realtime.spill-enabled", "true")]].concat();
        let live = Live::new(&TestTable::new(COLUMNS, &options));
        let mut writer = live.writer();
        live.write(&mut writer, &[0, 1, 2], json!([row(1, 30), row(2, 5), row(3, 40)])).unwrap();
        writer.seal().unwrap();
        live.write(&mut writer, &[3], json!([[4, null, null, null, null, null]])).unwrap();
        let mut audit = live.clone();
        audit.table.table = system::open("audit_log", live.table.table.clone()).unwrap();
        let all = || {
            let reads = |shape| [read(&live, &shape), read(&audit, &shape)];
            shapes().into_iter().flat_map(reads).collect::<Vec<_>>()
        };
        let in_memory = all();
        let counts: Vec<_> = in_memory.iter().step_by(2).map(Vec::len).collect();
        assert_eq!(counts, [4, 4, 4, 2, 2, 4, 2]);
        live.commit(&prepare(&mut writer)).unwrap();
        assert_eq!(in_memory, all(), "{layout:?}");
    }
}

#[test]
fn rows_are_charged_until_they_are_spilled_or_committed() {
    let table = table(&[KEYED, ("realtime.spill-enabled", "true")]);
    let live = Live::new(&table);
    let limited = ScopeConfig { memory_limit: Some(1 << 20), ..ScopeConfig::default() };
    let scope = Arc::new(Scope::new(limited));
    let mut scoped = live.clone();
    scoped.table.table = table.table.with_storage(table.table.storage().with_scope(scope.clone()));
    let (mut writer, reserved) = (scoped.writer(), || scope.metric(Metric::MemoryReserved));
    let idle = reserved();

    live.write(&mut writer, &[0], rows("a", &[0])).unwrap();
    let huge: Value = json!([["a", 1, 0, 0], ["b".repeat(2 << 20), 1, 0, 0]]);
    assert_eq!(live.write(&mut writer, &[1, 2], huge).unwrap_err().code(), MemoryLimit);
    assert!(reserved() > idle);
    writer.seal().unwrap();
    assert!(reserved() == idle && scope.metric(Metric::BytesSpilled) > 0);

    live.write(&mut writer, &[1], rows("a", &[1])).unwrap();
    let snapshot = live.commit(&prepare(&mut writer)).unwrap();
    drop(writer);
    assert!(reserved() > 0);
    live.context.refresh(snapshot).unwrap();
    assert_eq!((reserved(), live.select(None)), (0, rows("a", &[0, 1])));
}

#[test]
fn blob_columns_are_refused() {
    let table = table(&[]).altered(|it| it.fields[2].data_type.kind = crate::types::TypeKind::Blob);
    let error = RealtimeContext::new(table.store()).unwrap_err();
    assert!(error.code() == Unsupported && error.to_string().contains("BLOB"), "{error}");
}

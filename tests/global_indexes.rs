//! Scans through global indexes, and commits that affect them.

use serde_json::{Value, json};

use super::support::faults::FaultyFileSystem;
use super::support::synthetic::make_files;
use super::support::table::TestTable;
use crate::compact::Purpose;
use crate::error::{ErrorCode, Result};
use crate::meta::CommitMessage;
use crate::predicate::{Filter, Literal, Operator};
use crate::runtime::Metric;
use crate::scan::Plan;
use crate::table::{CommitContext, CompactContext, ScanContext, Table, TableIndex};

const EVOLVING: [(&str, &str); 2] =
    [("row-tracking.enabled", "true"), ("data-evolution.enabled", "true")];

const FAST: [(&str, &str); 1] = [("scalar-index.search-mode", "FAST")];

fn table(options: &[(&str, &str)]) -> TestTable {
    TestTable::new(
        "p INT, n INT, s STRING",
        &[&EVOLVING[..], &[("partition", "p")], options].concat(),
    )
}

fn rows(ids: std::ops::Range<i64>) -> Value {
    ids.map(|id| {
        json!([id % 2, (id % 11 != 0).then_some(id * 7 % 400 - 200), format!("s{}", id % 90)])
    })
    .collect()
}

fn uncommitted(table: &TestTable, column: &str, kind: &str) -> Vec<CommitMessage> {
    let mut job = CompactContext::new(table.table.clone());
    job.settings.purpose = Purpose::Index { column: column.into(), index_type: kind.into() };
    job.plan().unwrap().iter().flat_map(|task| task.run(table.store()).unwrap()).collect()
}

fn index(table: &TestTable, column: &str, kind: &str) -> TableIndex {
    TableIndex::new(table.table.clone(), column, kind, None).unwrap()
}

fn test(column: &str, operator: Operator, literals: &[Literal]) -> Filter {
    Filter::leaf(operator, vec![column.into()], literals.to_vec()).unwrap()
}

fn n_is(value: i64) -> Filter {
    test("n", Operator::Equal, &[Literal::Int(value)])
}

fn plan(table: &std::sync::Arc<dyn Table>, filter: Filter) -> Plan {
    let mut scan = ScanContext::new(table.clone());
    scan.settings.filter = Some(filter);
    scan.new_scan().unwrap().next_plan().unwrap().unwrap()
}

#[test]
fn an_index_gives_the_rows_of_a_full_scan_and_only_fast_mode_omits_newer_ones() {
    let text = |operator, text: &str| test("s", operator, &[Literal::Bytes(text.into())]);
    let filters = [
        n_is(-193),
        n_is(-193).negate(),
        test("n", Operator::Less, &[Literal::Int(-190)]),
        test("n", Operator::GreaterOrEqual, &[Literal::Int(150)]),
        test("n", Operator::In, &[-200, 3, 199, 999].map(Literal::Int)),
        test("n", Operator::IsNull, &[]),
        test("n", Operator::IsNotNull, &[]),
        text(Operator::StartsWith, "s8"),
        text(Operator::EndsWith, "9"),
        Filter::or(vec![n_is(10), text(Operator::Equal, "s4")]).unwrap(),
        Filter::and(vec![
            text(Operator::Less, "s2"),
            test("p", Operator::Equal, &[Literal::Int(1)]),
        ])
        .unwrap(),
    ];
    for (kind, codec, block) in
        [("btree", "lz4", "block-size"), ("bitmap", "zstd", "dictionary-block-size")]
    {
        let keys = [format!("{kind}-index.compression"), format!("{kind}-index.{block}")];
        let table = table(&[
            (&keys[0], codec),
            (&keys[1], "200 b"),
            ("sorted-index.records-per-range", "170"),
        ]);
        let unindexed = table.with(&[("global-index.enabled", "false")]);
        let select = |table: &TestTable| {
            filters.each_ref().map(|filter| table.select(Some(filter.clone())).unwrap())
        };
        table.write(rows(0..600));
        assert_eq!(
            ["n", "s"].map(|column| index(&table, column, kind).build().unwrap()),
            [Some(2), Some(3)]
        );
        let indexed_rows = select(&unindexed);
        table.write(rows(600..1200));
        let all_rows = select(&unindexed);
        assert!(indexed_rows.iter().zip(&all_rows).all(|(some, all)| some != all));
        assert_eq!(select(&table.with(&FAST)), indexed_rows);
        assert_eq!(select(&table), all_rows);
        _ = ["n", "s"].map(|column| index(&table, column, kind).build().unwrap());
        assert_eq!(select(&table.with(&FAST)), all_rows);
    }
}

#[test]
fn a_row_is_found_if_any_index_of_its_column_covers_it() {
    let table = table(&FAST);
    table.write(json!([[0, 7, "a"], [0, 8, "b"]]));
    index(&table, "n", "btree").build().unwrap();
    table.write(json!([[0, 7, "c"]]));
    index(&table, "n", "bitmap").build().unwrap();
    table.write(json!([[0, 7, "d"]]));
    assert_eq!(table.select(Some(n_is(7))).unwrap(), json!([[0, 7, "a"], [0, 7, "c"]]));

    // One that cannot answer leaves the test to the files.
    let limited = table.with(&[("bitmap-index.fallback-scan-max-size", "0 b")]);
    let found = limited.select(Some(test("n", Operator::Less, &[Literal::Int(8)])));
    assert_eq!(found.unwrap(), json!([[0, 7, "a"], [0, 7, "c"], [0, 7, "d"]]));
}

#[test]
fn an_index_of_a_columns_former_type_is_unused_until_it_is_built_again() {
    for (new_type, seven) in [("BIGINT", json!(7)), ("FLOAT", json!(7.0))] {
        let kept = table(&FAST);
        kept.write(json!([[0, 7, "a"], [0, 8, "b"]]));
        // No time tells anything: the index is built afterwards, by a handle from before.
        let table = kept.altered(|schema| schema.fields[1].data_type = new_type.parse().unwrap());
        index(&kept, "n", "btree").build().unwrap();
        let table = table.altered(|schema| schema.time_millis = i64::MAX);
        let expected = json!([[0, seven, "a"]]);
        assert_eq!(table.select(Some(n_is(7))).unwrap(), expected);

        assert!(index(&table, "n", "btree").build().unwrap().is_some());
        assert_eq!(kept.select(Some(n_is(7))).unwrap(), json!([[0, 7, "a"]]));
        table.write(json!([[0, 7, "not covered"]]));
        assert_eq!(table.select(Some(n_is(7))).unwrap(), expected);
    }
}

#[test]
fn an_index_spares_the_files_that_statistics_cannot() {
    let table = table(&[]);
    for file in 0..12 {
        let row = |id: i64| {
            json!([0, id * 12 + file, format!("{:x}", id.wrapping_mul(0x1e37_79b9_7f4a_7c15))])
        };
        table.write((0..500).map(row).collect());
    }
    let bytes_read = |table: &TestTable| {
        let metric = || table.store().env().scope().metric(Metric::BytesRead);
        let before = metric();
        assert_eq!(table.select(Some(n_is(3001))).unwrap().as_array().unwrap().len(), 1);
        metric() - before
    };
    let without = bytes_read(&table);
    index(&table.with(&[("btree-index.block-size", "4 kb")]), "n", "btree").build().unwrap();
    assert!(bytes_read(&table) < without / 2);
}

#[test]
fn row_ids_and_data_come_from_one_snapshot() {
    let (table, file_system) = (table(&[]), FaultyFileSystem::default());
    table.write(rows(0..50));
    index(&table, "n", "btree").build().unwrap();
    let expected = plan(&table.table, n_is(-193));
    let nothing = plan(&table.table, n_is(-192));
    assert_eq!((expected.splits.len(), nothing.splits.len(), nothing.snapshot_id), (1, 0, Some(2)));
    assert!(expected.view.is_some() && nothing.view.is_some());

    let (racing, rival) = (super::read_views::reload(&table, &file_system), table.clone());
    file_system.before("open", "global-index", move || {
        CommitContext::new(rival.table.clone()).new_commit().unwrap().truncate().unwrap();
    });
    assert_eq!(plan(&racing, n_is(-193)).splits, expected.splits);
    assert_eq!(table.rows(), json!([]));
    let earlier = plan(&table.with(&[("scan.snapshot-id", "2")]).table, n_is(-193));
    assert_eq!((earlier.splits, earlier.view.is_none()), (expected.splits, true));
}

/// Sets `n` in the table's first rows, all of partition 0.
fn update(table: &TestTable, values: &[i64]) -> Result<Option<i64>> {
    let mut messages = table.prepare(values.iter().map(|n| json!([0, n, "new"])).collect())?;
    std::sync::Arc::make_mut(&mut messages[0].data.new_files[0]).first_row_id = Some(0);
    table.commit(&messages)
}

#[test]
fn updating_an_indexed_column_follows_the_option() {
    let found = |table: &TestTable| table.select(Some(n_is(9))).unwrap().as_array().unwrap().len();
    let indexed = |action| {
        let table = table(&[("global-index.column-update-action", action)]);
        table.write(json!([[0, 1, "a"], [0, 2, "b"]]));
        index(&table, "n", "bitmap").build().unwrap();
        table
    };
    let refusal = update(&indexed("throw_error"), &[9, 9]).unwrap_err();
    assert!(refusal.code() == ErrorCode::InvalidState && refusal.to_string().contains("'n'"));

    let (dropping, ignoring) = (indexed("DROP_PARTITION_INDEX"), indexed("IGNORE"));
    _ = [&dropping, &ignoring].map(|table| update(table, &[9, 9]).unwrap());
    assert_eq!((found(&dropping), found(&ignoring), found(&ignoring.with(&FAST))), (2, 2, 0));
    index(&ignoring, "n", "bitmap").build().unwrap();
    assert_eq!(found(&ignoring.with(&FAST)), 2);
}

#[test]
fn a_build_conflicts_with_changes_to_its_rows() {
    let table = table(&[]);
    table.write(json!([[0, 1, "a"], [0, 2, "b"]]));
    let build = || uncommitted(&table, "n", "btree");
    let before_update = build();
    update(&table, &[3, 4]).unwrap();
    assert_eq!(table.commit(&before_update).unwrap_err().code(), ErrorCode::Conflict);
    let before_truncation = build();
    CommitContext::new(table.table.clone()).new_commit().unwrap().truncate().unwrap();
    assert_eq!(table.commit(&before_truncation).unwrap_err().code(), ErrorCode::Conflict);
}

#[test]
fn of_two_builds_of_one_index_the_second_conflicts() {
    let table = table(&[]);
    table.write(json!([[0, 1, "a"], [0, 2, "b"]]));
    let build = |column: usize, kind| {
        uncommitted(&table, &table.store().schema().fields[column].name, kind)
    };
    let late = build(1, "btree");
    table.commit(&build(1, "bitmap")).unwrap();
    table.commit(&build(2, "btree")).unwrap();
    table.commit(&build(1, "btree")).unwrap();
    let error = table.commit(&late).unwrap_err();
    assert!(error.code() == ErrorCode::Conflict && error.to_string().contains("were indexed"));
    // Java's messages may hold an index of a primary-key table, whose rows have no ids.
    let keyed = TestTable::new("p INT, k INT", &[("partition", "p"), ("primary-key", "p,k")]);
    keyed.write(json!([[0, 1]]));
    let mut foreign = late;
    foreign[0].data.new_index_files[0].file_name = "index-of-java".into();
    make_files(keyed.store(), &foreign);
    assert_eq!(keyed.commit(&foreign).unwrap(), Some(2));
}

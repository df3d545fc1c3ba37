//! `scan.fallback-branch` and `scan.primary-branch`.

use serde_json::json;

use super::TestTable;
use crate::error::ErrorCode;
use crate::maintain::tags;
use crate::meta::TableSchema;
use crate::predicate::{Filter, Literal, Operator};
use crate::scan::Split;
use crate::table::{ReadContext, ScanContext};
use crate::tests::support::now_millis;
use crate::types::TypeKind;

const FALLBACK: [(&str, &str); 1] = [("scan.fallback-branch", "rt")];

/// Partition `a` is on both branches, `b` only on `rt`, and `c` only on main.
fn two_branches() -> (TestTable, TestTable) {
    let main = TestTable::new("p STRING, v INT", &[("partition", "p")]);
    main.branches().create("rt", None).unwrap();
    let rt = main.on("rt").altered(|schema| schema.fields[1].name = "renamed".into());
    rt.write(json!([["a", 10], ["b", 20]]));
    main.write(json!([["a", 1], ["c", 3]]));
    (main, rt)
}

fn above(value: i128) -> Option<Filter> {
    let literal = Literal::Int(value.try_into().unwrap());
    Filter::leaf(Operator::Greater, vec!["v".into()], vec![literal]).ok()
}

fn splits(table: &TestTable, streaming: bool) -> Vec<Split> {
    let mut scan = ScanContext::new(table.table.clone());
    scan.settings.streaming = streaming;
    scan.new_scan().unwrap().next_plan().unwrap().unwrap().splits
}

#[test]
fn presence_is_decided_before_the_filter() {
    let (main, _) = two_branches();
    let table = main.with(&FALLBACK);
    assert_eq!(table.rows(), json!([["a", 1], ["b", 20], ["c", 3]]));
    assert_eq!(table.select(above(5)).unwrap(), json!([["b", 20]]));
    let reversed = main.with(&[("scan.primary-branch", "rt")]);
    assert_eq!(reversed.rows(), json!([["a", 10], ["b", 20], ["c", 3]]));
    assert_eq!(
        reversed.select(above(15).map(Filter::negate)).unwrap(),
        json!([["a", 10], ["c", 3]])
    );

    let mut limited = ScanContext::new(table.table.clone());
    limited.settings.limit = Some(1);
    let plan = limited.new_scan().unwrap().next_plan().unwrap().unwrap();
    assert_eq!((plan.exact_row_count(), plan.view.is_none()), (Some(2), true));
}

#[test]
fn partitions_are_listed_from_the_branch_that_serves_them() {
    let (main, rt) = two_branches();
    rt.write(json!([["a", 11]]));
    for (option, rows_of_a) in [(FALLBACK[0].0, 1), ("scan.primary-branch", 2)] {
        let listed = main.with(&[(option, "rt")]).system("partitions").rows();
        let counts: Vec<_> = listed.as_array().unwrap().iter().map(|of| [&of[0], &of[1]]).collect();
        assert_eq!(json!(counts), json!([["p=a", rows_of_a], ["p=b", 1], ["p=c", 1]]));
    }
}

#[test]
fn splits_keep_their_branch_through_their_bytes() {
    let (main, _) = two_branches();
    for (option, expected) in
        [(FALLBACK[0].0, ["main", "main", "rt"]), ("scan.primary-branch", ["rt", "rt", "main"])]
    {
        let table = main.with(&[(option, "rt")]);
        let planned = splits(&table, false);
        assert_eq!(planned.len(), 3);
        for (split, branch) in planned.iter().zip(expected) {
            for framed in [false, true] {
                assert_eq!(
                    Split::deserialize(&split.serialize(0, framed).unwrap()).unwrap(),
                    *split
                );
            }
            assert_eq!(
                table.table.as_file_store("test").unwrap().branch_of(split).unwrap(),
                branch
            );
            let plain = ReadContext::new(main.table.clone()).new_read().unwrap();
            assert_eq!(plain.read_split(split).err().unwrap().code(), ErrorCode::InvalidArgument);
        }
    }
}

#[test]
fn writes_and_streams_ignore_a_branch_of_other_types() {
    let (main, rt) = two_branches();
    rt.altered(|schema| schema.fields[1].data_type.kind = TypeKind::BigInt);
    let table = main.with(&FALLBACK);
    assert!(table.select(None).unwrap_err().to_string().contains("same column types"));
    table.write(json!([["d", 4]]));
    let read = ReadContext::new(table.table.clone()).new_read().unwrap();
    let batches = read.read_splits(splits(&table, true)).unwrap();
    assert_eq!(batches.map(|batch| batch.unwrap().rows).sum::<usize>(), 3);
}

#[test]
fn a_failed_fallback_read_is_an_error() {
    let (main, _) = two_branches();
    std::fs::remove_dir_all(format!("{}/p=b", main.table.location())).unwrap();
    assert_eq!(main.with(&FALLBACK).select(None).unwrap_err().code(), ErrorCode::NotFound);
}

#[test]
fn only_a_stored_option_may_name_a_branch_that_does_not_exist() {
    let (main, _) = two_branches();
    let error = main.with(&[("scan.fallback-branch", "missing")]).select(None).unwrap_err();
    assert_eq!(error.code(), ErrorCode::NotFound);
    let stored = main.altered(|schema| {
        schema.options.insert("scan.fallback-branch".into(), "missing".into());
    });
    assert_eq!(stored.rows(), main.rows());
}

#[test]
fn every_name_of_a_snapshot_means_the_same_time_on_the_other_branch() {
    let (main, rt) = two_branches();
    rt.write(json!([["b", 21]]));
    let mut named = main.store().snapshots().get(1).unwrap();
    (named.time_millis, named.watermark) = (now_millis(), Some(7));
    std::fs::write(main.store().snapshots().path(1), named.to_json().unwrap()).unwrap();
    tags::create(main.store(), "then", None, None).unwrap();
    while now_millis() <= named.time_millis {
        std::thread::yield_now();
    }
    let widen = |schema: &mut TableSchema| schema.fields[1].data_type.kind = TypeKind::BigInt;
    let (main, rt) = (main.altered(widen), rt.altered(widen));
    rt.write(json!([["b", 22]]));
    main.write(json!([["c", 5]]));
    let at = |name: (&str, &str)| main.with(&[FALLBACK[0], name]).select(above(4));
    for name in [
        ("scan.snapshot-id", "1"),
        ("scan.tag-name", "then"),
        ("scan.timestamp-millis", &named.time_millis.to_string()),
        ("scan.watermark", "7"),
        ("scan.version", "1"),
        ("scan.version", "then"),
        ("scan.version", "watermark-7"),
    ] {
        assert_eq!(at(name).unwrap(), json!([["b", 20], ["b", 21]]), "{name:?}");
    }
    let latest = json!([["b", 20], ["b", 21], ["b", 22], ["c", 5]]);
    assert_eq!(at(("scan.snapshot-id", "2")).unwrap(), latest);

    // Once that time has expired there, only a tag of the same name can stand for it.
    tags::create(rt.store(), "kept", Some(2), None).unwrap();
    tags::create(main.store(), "kept", Some(1), None).unwrap();
    rt.expire_to("1");
    assert_eq!(at(("scan.tag-name", "then")).unwrap_err().code(), ErrorCode::SnapshotExpired);
    assert_eq!(at(("scan.tag-name", "kept")).unwrap(), json!([["b", 20], ["b", 21]]));
}

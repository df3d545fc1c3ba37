//! Rows find their buckets, with one writer and with several.

use std::collections::BTreeMap;

use arrow_array::BooleanArray;
use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_select::filter::filter_record_batch;
use serde_json::json;

use super::*;
use crate::error::ErrorCode::{Conflict, InvalidArgument, InvalidState};
use crate::runtime::Metric;
use crate::table::CommitContext;
use crate::tests::support::with_options;
use crate::write::{WriterSlot, route};

const DYNAMIC: [(&str, &str); 2] = [("bucket", "-1"), ("dynamic-bucket.target-row-num", "10")];

fn rows_by_bucket(messages: &[CommitMessage]) -> Vec<(i32, u64)> {
    let mut counts = BTreeMap::new();
    for message in messages {
        let rows = message.data.new_files.iter().map(|file| file.row_count);
        *counts.entry(message.bucket).or_default() += rows.sum::<u64>();
    }
    counts.into_iter().collect()
}

#[test]
fn a_key_keeps_its_dynamic_bucket_under_a_new_writer() {
    let table = keyed("k INT, v INT", &DYNAMIC);
    let first = table.prepare(rows_of(25, |k| json!([k, 0]))).unwrap();
    assert_eq!(rows_by_bucket(&first), [(0, 10), (1, 10), (2, 5)]);
    table.commit(&first).unwrap();

    let second = table.prepare(rows_of(17, |k| json!([k + 15, 1]))).unwrap();
    assert_eq!(rows_by_bucket(&second), [(1, 5), (2, 10), (3, 2)]);
    let indexes = |message: &CommitMessage| {
        let new = message.data.new_index_files.first().map(|file| file.row_count);
        (new, message.data.deleted_index_files.len())
    };
    assert_eq!(
        second.iter().map(indexes).collect::<Vec<_>>(),
        [(None, 0), (Some(10), 1), (Some(2), 0)]
    );
    table.commit(&second).unwrap();
    assert_eq!(table.rows(), rows_of(32, |k| json!([k, i32::from(k >= 15)])));
}

#[test]
fn full_buckets_share_new_keys_at_the_limit() {
    let table = keyed("k INT", &[&DYNAMIC[..], &[("dynamic-bucket.max-buckets", "2")]].concat());
    let counts = rows_by_bucket(&table.prepare(rows_of(200, |k| json!([k]))).unwrap());
    assert!(matches!(counts[..], [(0, 70..130), (1, 70..130)]), "{counts:?}");
}

#[test]
fn writers_that_assign_keys_independently_conflict() {
    let dynamic = keyed("k INT, p INT", &DYNAMIC);
    let across = keyed("k INT, p INT", &[&DYNAMIC[..], &[("partition", "p")]].concat());
    for table in [dynamic, across] {
        let one = table.prepare(json!([[10, 1]])).unwrap();
        let other = table.prepare(rows_of(11, |k| json!([k, 2]))).unwrap();
        table.commit(&one).unwrap();
        assert_eq!(table.commit(&other).unwrap_err().code(), Conflict);
        assert_eq!(table.rows(), json!([[10, 1]]));
    }
}

#[test]
fn a_damaged_hash_index_is_named() {
    let table = keyed("k INT", &DYNAMIC);
    table.write(json!([[1], [2]]));
    let index = files_below(format!("{}/index", table.table.location())).remove(0);
    std::fs::write(&index, [0; 4]).unwrap();
    assert_refused(table.prepare(json!([[2]])), ErrorCode::Corrupt, &index);
}

#[test]
fn only_an_overwrite_changes_the_number_of_buckets() {
    let table = keyed("k INT", &[]);
    table.write(rows_of(9, |k| json!([k])));
    let store = with_options(table.store(), &[("bucket", "3")]).unwrap();
    let rows = table.batch(&rows_of(20, |k| json!([k])));
    assert_refused(
        writer_on(&store).write(&rows),
        InvalidState,
        "has 1 buckets, but option 'bucket' is 3",
    );
    let mut writer =
        TableWrite::new(store, WriteSpec { overwrite: true, ..Default::default() }).unwrap();
    writer.write(&rows).unwrap();
    let messages = finish(writer);
    assert_eq!(messages.len(), 3);
    assert!(new_files(&messages).iter().all(|file| file.min_sequence_number == 0));
}

#[test]
fn routed_writers_never_put_new_keys_into_one_bucket() {
    let two_assigners = [&DYNAMIC[..], &[("dynamic-bucket.initial-buckets", "2")]].concat();
    for options in [&[("bucket", "4")][..], &DYNAMIC, &two_assigners] {
        let keys = [("primary-key", "k,p"), ("partition", "p")];
        let table = keyed("k INT, p INT", &[options, &keys].concat());
        let rows = rows_of(400, |k| json!([k, k % 8]));
        let batch = table.batch(&rows);
        let routes = route(table.store(), &batch, 3).unwrap();
        assert_eq!(routes.column(0).as_string::<i32>().value(13), "p=5");
        let mut messages = Vec::new();
        for index in 0..3 {
            let spec = WriteSpec { slot: WriterSlot::new(index, 3).unwrap(), ..Default::default() };
            let mut writer = TableWrite::new(table.store().clone(), spec).unwrap();
            assert_refused(writer.write(&batch), InvalidArgument, "a row belongs to writer");
            let own = BooleanArray::from_unary(routes.column(2).as_primitive::<Int32Type>(), |w| {
                w == index
            });
            writer.write(&filter_record_batch(&batch, &own).unwrap()).unwrap();
            messages.extend(finish(writer));
        }
        let buckets: BTreeMap<_, _> =
            messages.iter().map(|m| ((&m.partition, m.bucket), ())).collect();
        assert_eq!(buckets.len(), messages.len(), "{options:?}");
        table.commit(&messages).unwrap();
        assert_eq!(table.rows(), rows);
    }
}

#[test]
fn a_stream_forgets_a_partition_only_after_its_files_are_committed() {
    let keys = [("primary-key", "k,p"), ("partition", "p"), ("write-only", "true")];
    let table = keyed("k INT, p INT, v INT", &[&DYNAMIC[..], &keys].concat());
    let mut context = CommitContext::new(table.table.clone());
    context.settings.commit_user = Some("job".into());
    let mut commit = context.new_commit().unwrap();
    let spec = WriteSpec { commit_user: "job".into(), ..WriteSpec::default() };
    let mut writer = TableWrite::new(table.store().clone(), spec).unwrap();
    let reserved = || table.store().env().scope().metric(Metric::MemoryReserved);
    let mut prepare = |identifier, rows| {
        writer.write(&table.batch(&rows)).unwrap();
        (identifier, writer.prepare_commit(identifier).unwrap())
    };
    let late = [
        prepare(1, rows_of(30, |k| json!([k, 0, 1]))),
        prepare(2, json!([])),
        prepare(3, json!([[29, 0, 2]])),
    ];
    for (identifier, messages) in late.into_iter().chain([prepare(4, json!([]))]) {
        commit.apply(identifier, &messages.into()).unwrap();
    }
    assert!(reserved() > 0);
    prepare(5, json!([]));
    assert_eq!(reserved(), 0);
    commit.apply(6, &prepare(6, json!([[28, 0, 2]])).1.into()).unwrap();
    assert_eq!(table.rows(), rows_of(30, |k| json!([k, 0, 1 + i32::from(k >= 28)])));
}

//! Which files a batch scan plans, and how it divides them.

use super::support::synthetic::{Synthetic, equal, file, int_row, names, plan_of};
use crate::error::ErrorCode;
use crate::meta::{
    CommitKind, DeletionVectorMeta, FileKind, IndexFileMeta, IndexManifestEntry, SimpleStats,
    TableSchema,
};
use crate::runtime::Metric;
use crate::scan::Split;
use crate::tests::support::live_files;
use crate::types::{BinaryRow, BucketFunction, DataField, Datum, TypeKind};
use crate::version::{EntryFilter, Version};

#[test]
fn a_delete_cancels_only_the_add_of_its_level_and_is_never_pruned() {
    let table = Synthetic::keyed(&[]);
    let (a, b) = (file("a").keys(1, 2), file("b").keys(3, 4));
    table.append([a.clone(), b.clone()]);
    let changes = [a.clone().deleted(), a.level(5), b.keys(90, 99).deleted()];
    let snapshot = table.commit(CommitKind::Compact, changes, |_| {});
    let live = live_files(&table.store, &snapshot);
    assert_eq!(live, [file("a").keys(1, 2).level(5)]);
    assert_eq!(names(&table.plan(&[], equal("k", 3))), "");
}

#[test]
fn manifests_outside_the_partition_bucket_or_level_are_not_read() {
    let table = Synthetic::keyed(&[("deletion-vectors.merge-on-read", "true")]);
    table.append([file("a").keys(1, 2).level(1)]);
    table.append([file("b").keys(1, 2).level(1).in_partition(1)]);
    table.append([file("c").keys(3, 4).level(1).in_bucket(1, 2)]);
    let last = table.append([file("d").keys(5, 6).in_partition(2)]);
    let cost = |options, filter| {
        let store = table.load(options).unwrap();
        let planned = names(&plan_of(&store, filter, None).unwrap());
        let metric = |metric| store.env().scope().metric(metric);
        (planned, metric(Metric::ManifestsRead), metric(Metric::BytesRead))
    };
    let (_, all_manifests, all_bytes) = cost(&[], None);
    assert_eq!(all_manifests, 4);
    for ((planned, manifests, bytes), expected) in [
        (cost(&[], equal("p", 1)), ("b", 1)),
        (cost(&[("scan.bucket", "1")], None), ("c", 1)),
        (cost(&[("merge-engine", "first-row")], None), ("a | b | c", 3)),
    ] {
        assert_eq!((&*planned, manifests), expected);
        assert!(bytes < all_bytes);
    }
    let store = table.load(&[]).unwrap();
    let filter = EntryFilter { partitions: Some([int_row(&[2])].into()), ..Default::default() };
    assert_eq!(
        Version::at(&store, &last).buckets(&filter).next().unwrap().unwrap().files[0].file_name,
        "d"
    );
    assert_eq!(store.env().scope().metric(Metric::ManifestsRead), 1);
}

#[test]
fn buckets_are_pruned_by_the_count_that_each_file_was_written_with() {
    let table = Synthetic::keyed(&[("bucket", "4")]);
    let name = |bucket, total| format!("{bucket}/{total}");
    for total in [2, 4] {
        let bucket =
            |n| file(&name(n, total)).keys(0, 99).in_partition(total.into()).in_bucket(n, total);
        table.append((0..total).map(bucket));
    }
    for key in 0..8 {
        let [of_2, of_4] = [2, 4].map(|total| {
            let fields = table.store.bucket_key_fields();
            name(
                BucketFunction::Default.bucket_of(fields, &[Datum::Int(key)], total).unwrap(),
                total,
            )
        });
        assert_eq!(names(&table.plan(&[], equal("k", key))), format!("{of_2} | {of_4}"));
    }
}

#[test]
fn values_prune_overlapping_files_only_together() {
    let files = [
        file("old").keys(1, 5).values(5, 5).level(2),
        file("new").keys(5, 6).values(50, 50),
        file("lone").keys(7, 8).values(70, 70),
    ];
    let deduplicated = Synthetic::keyed(&[]);
    deduplicated.append(files.clone());
    assert_eq!(names(&deduplicated.plan(&[], equal("v", 5))), "old new");
    assert_eq!(names(&deduplicated.plan(&[], equal("v", 70))), "lone");
    assert_eq!(names(&deduplicated.plan(&[], equal("k", 6))), "new");
    let summed = Synthetic::keyed(&[("merge-engine", "aggregation")]);
    summed.append(files);
    assert_eq!(names(&summed.plan(&[], equal("v", 55))), "old new");
}

#[test]
fn missing_statistics_keep_the_file() {
    let table = Synthetic::unkeyed(&[]);
    let short = file("short").values(1, 2).with(|file| file.value_stats_cols = None);
    let mut null_bounds = file("null").values(1, 2);
    let nulls = BinaryRow::from_values(&table.store.schema().fields[..1], &[Datum::Null]);
    null_bounds =
        null_bounds.with(|file| file.value_stats = SimpleStats::new(&nulls, &nulls, &[None]));
    table.append([file("none"), short, null_bounds, file("known").values(1, 2)]);
    assert_eq!(names(&table.plan(&[], equal("v", 7))), "none short null");
}

#[test]
fn statistics_follow_field_ids_through_schema_changes() {
    let table = Synthetic::unkeyed(&[]);
    table.append([file("low").values(1, 2), file("high").values(8, 9)]);
    let mut schema = TableSchema { id: 1, ..TableSchema::clone(table.store.schema()) };
    schema.fields.push(DataField { id: 3, ..schema.fields[2].clone() });
    schema.fields[2].name = "renamed".into();
    schema.fields[2].data_type = TypeKind::BigInt.nullable();
    table.store.schemas().put_if_absent(&schema).unwrap();
    assert_eq!(names(&table.plan(&[], equal("renamed", 8))), "high");
    assert_eq!(names(&table.plan(&[], equal("v", 8))), "");
    assert_eq!(names(&table.plan(&[("scan.snapshot-id", "1")], equal("v", 8))), "high");
}

#[test]
fn splits_are_packed_by_size_and_never_part_overlapping_files() {
    let table = Synthetic::keyed(&[("source.split.open-file-cost", "1500 b")]);
    let retracting = file("e").keys(10, 11).with(|file| file.delete_row_count = Some(1));
    let files = [("c", 6, 7), ("a", 1, 4), ("b", 4, 5), ("d", 8, 9)];
    table.append(
        files.map(|(name, min, max)| file(name).keys(min, max)).into_iter().chain([retracting]),
    );
    let plan = table.plan(&[("source.split.target-size", "3000")], None);
    assert_eq!(names(&plan), "a b | c d | e");
    let plan = table.plan(&[("source.split.target-size", "1")], None);
    assert_eq!(names(&plan), "a b | c | d | e");
    let counts: Vec<_> = plan.splits.iter().map(Split::exact_row_count).collect();
    assert_eq!(counts, [None, Some(10), Some(10), None]);
    assert_eq!(plan.exact_row_count(), None);
}

#[test]
fn deletion_vectors_are_attached_and_counted() {
    let table = Synthetic::keyed(&[("deletion-vectors.enabled", "true")]);
    let vector = DeletionVectorMeta {
        data_file_name: "b".into(),
        offset: 1,
        length: 24,
        cardinality: Some(3),
    };
    let index = IndexFileMeta {
        index_type: IndexFileMeta::DELETION_VECTORS.into(),
        file_name: "index-0".into(),
        deletion_vectors: Some(vec![vector]),
        ..IndexFileMeta::default()
    };
    let entry = IndexManifestEntry {
        kind: FileKind::Add,
        partition: int_row(&[0]),
        bucket: 0,
        file: index,
    };
    let files = [
        file("a").keys(1, 5).values(1, 1).level(1),
        file("b").keys(1, 9).values(2, 2).level(5),
        file("pending").keys(1, 1),
    ];
    let name = table.store.manifests().write_index([&entry], None).unwrap();
    table.commit(CommitKind::Compact, files, |snapshot| snapshot.index_manifest = Some(name));
    let plan = table.plan(&[], None);
    assert_eq!((&*names(&plan), plan.exact_row_count()), ("a b", Some(17)));
    let deletions = plan.splits[0].as_raw().unwrap().data.deletion_files.clone().unwrap();
    assert!(
        deletions[0].is_none() && deletions[1].as_ref().unwrap().path.ends_with("/index/index-0")
    );
    let filtered = table.plan(&[], equal("v", 2));
    assert_eq!((&*names(&filtered), filtered.exact_row_count()), ("b", None));
    assert_eq!(table.plan(&[], equal("p", 0)).exact_row_count(), Some(17));
    assert_eq!(
        names(&table.plan(&[("deletion-vectors.merge-on-read", "true")], None)),
        "pending a b"
    );
}

#[test]
fn a_limit_drops_files_only_when_enough_rows_are_certain() {
    let table = Synthetic::unkeyed(&[]);
    for name in ["a", "b", "c", "d", "e", "f"] {
        table.append([file(name)]);
    }
    let store = table.load(&[]).unwrap();
    let limited = |filter, limit| names(&plan_of(&store, filter, Some(limit)).unwrap());
    assert_eq!(limited(None, 11), "a b");
    assert_eq!(store.env().scope().metric(Metric::ManifestsRead), 2);
    assert_eq!(limited(equal("p", 0), 10), "a");
    assert_eq!(limited(equal("v", 0), 10), "a b c d e f");
    assert_eq!(limited(None, 61), "a b c d e f");
    assert_eq!(limited(None, 0), "");

    let keyed = Synthetic::keyed(&[]);
    keyed.append([
        file("a").keys(1, 9),
        file("b").keys(1, 9),
        file("c").keys(1, 9).in_partition(1),
    ]);
    let limited = |limit| names(&plan_of(&keyed.store, None, Some(limit)).unwrap());
    assert_eq!([limited(10), limited(11)], ["c", "a b | c"]);
}

#[test]
fn postponed_rows_are_invisible_and_partitions_can_be_sorted() {
    let table = Synthetic::keyed(&[("bucket", "-2")]);
    let files = [("high", 256), ("negative", -1), ("low", 1)];
    table.append(files.map(|(name, partition)| file(name).keys(1, 2).in_partition(partition)));
    table.append([file("postponed").keys(1, 2).in_bucket(-2, -2)]);
    let plan = table.plan(&[("scan.plan-sort-partition", "true")], None);
    assert_eq!(names(&plan), "negative | low | high");
}

#[test]
fn features_that_would_change_the_rows_are_refused_by_name() {
    for option in [("query-auth.enabled", "true"), ("chain-table.enabled", "true")] {
        let error = plan_of(&Synthetic::unkeyed(&[option]).store, None, None).unwrap_err();
        assert!(error.code() == ErrorCode::Unsupported && error.to_string().contains(option.0));
    }
}

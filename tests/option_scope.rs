//! An option that is refused, or stored with a bad value, stops only the operations that use it.

use serde_json::json;

use super::support::table::{TestTable, options};
use crate::catalog::{Catalog, SchemaChange, open_catalog};
use crate::error::{ErrorCode, Result};
use crate::io::path;
use crate::maintain::expire_snapshots;
use crate::table::{CommitContext, CompactContext, TableLookup};

type Pairs<'a> = &'a [(&'a str, &'a str)];

const APPEND: Pairs<'static> = &[];
const KEYED: Pairs<'static> = &[("primary-key", "k"), ("bucket", "2")];
const WRITE_ONLY: Pairs<'static> = &[("primary-key", "k"), ("bucket", "2"), ("write-only", "true")];
const WITH_VECTORS: Pairs<'static> =
    &[("primary-key", "k"), ("bucket", "2"), ("deletion-vectors.enabled", "true")];

/// A table of two rows, to which another writer has then added an option.
fn stored_with(layout: Pairs<'_>, key: &str, value: &str) -> TestTable {
    let table = TestTable::new("k INT, v INT", layout);
    table.write(json!([[1, 1]]));
    table.write(json!([[2, 2]]));
    table.altered(|schema| drop(schema.options.insert(key.into(), value.into())))
}

fn catalog_of(table: &TestTable) -> std::sync::Arc<dyn Catalog> {
    let warehouse = path::parent(path::parent(table.table.location()));
    open_catalog(table.store().env(), options(&[("warehouse", warehouse)])).unwrap()
}

/// The operations that fail, each with `code` and naming the key.
fn stopped(table: &TestTable, key: &str, code: ErrorCode) -> String {
    let lookup = || TableLookup::new(&*table.table, None, None).map(drop);
    let mut compaction = CompactContext::new(table.table.clone());
    compaction.settings.full = true;
    let outcomes: [(&str, Result<()>); 6] = [
        ("scan", table.select(None).map(|rows| assert_eq!(rows, json!([[1, 1], [2, 2]])))),
        ("lookup", if table.store().has_primary_key() { lookup() } else { Ok(()) }),
        ("write", table.prepare(json!([[3, 3]])).map(drop)),
        ("compact", compaction.plan().map(drop)),
        ("commit", CommitContext::new(table.table.clone()).new_commit().map(drop)),
        ("expire", expire_snapshots(table.store()).map(drop)),
    ];
    let mut names = Vec::new();
    for (name, outcome) in outcomes {
        if let Err(error) = outcome {
            assert!(error.code() == code && error.to_string().contains(key), "{name}: {error}");
            names.push(name);
        }
    }
    names.join(" ")
}

#[test]
fn a_refused_option_stops_what_would_have_to_honour_it() {
    for (layout, key, value, expected) in [
        (APPEND, "lookup.remote-file.enabled", "true", ""),
        (KEYED, "lookup.remote-file.enabled", "true", ""),
        (WITH_VECTORS, "lookup.remote-file.enabled", " TRUE ", "write compact"),
        (APPEND, "data-evolution.row-sidecar.enabled", "true", ""),
        (APPEND, "pk-btree.index.columns", "v", ""),
        (WITH_VECTORS, "pk-btree.index.columns", "v", ""),
        (WITH_VECTORS, "pk-vector.index.columns", "v", "write compact"),
        (WITH_VECTORS, "pk-full-text.index.columns", "v", "write compact"),
        (APPEND, "partition.end-input-to-done", "true", ""),
        (APPEND, "tag.callbacks", "a.Class", ""),
        (APPEND, "visibility-callback.enabled", "true", ""),
        (WITH_VECTORS, "visibility-callback.enabled", "true", "write compact commit"),
        (APPEND, "commit.callbacks", "a.Class", "write compact commit"),
        (APPEND, "commit.callbacks", " ", ""),
        (APPEND, "metadata.iceberg.storage", "hadoop-catalog", "write compact commit"),
        (APPEND, "metadata.iceberg.storage", "Disabled", ""),
        (APPEND, "lakestream.enabled", "true", "write compact commit"),
        (APPEND, "manifest.compression", "newer", "write compact commit"),
        (APPEND, "rest.commit.lock-enabled", "true", "write compact commit"),
        (APPEND, "partition.expiration-strategy", "custom", ""),
        (APPEND, "batch-scan-mode", "compact", "scan"),
        (APPEND, "orc.encrypt", "pii:v", ""),
        (APPEND, "parquet.encryption.footer.key", "k", "write"),
        (APPEND, "bucket-function.provider", "plug-in", ""),
        (KEYED, "bucket-function.provider", "plug-in", "lookup write"),
    ] {
        let table = stored_with(layout, key, value);
        assert_eq!(stopped(&table, key, ErrorCode::Unsupported), expected, "{key} in {layout:?}");
    }
}

#[test]
fn a_bad_stored_value_stops_what_uses_it_and_a_callers_stops_the_load() {
    for (layout, key, value, expected) in [
        (APPEND, "num-levels", "1", ""),
        (KEYED, "num-levels", "1", "write compact commit"),
        (APPEND, "record-level.expire-time", "1 d", ""),
        (KEYED, "record-level.expire-time", "1 d", "write compact"),
        (WRITE_ONLY, "record-level.expire-time", "1 d", "compact"),
        (APPEND, "lookup-compact", "newer", ""),
        (APPEND, "clustering.strategy", "newer", "compact"),
        (APPEND, "merge-engine", "newer", ""),
        (APPEND, "changelog-producer", "newer", ""),
        (APPEND, "fields.v.count-limit", "all", ""),
        (APPEND, "sort-spill-threshold", "1", ""),
        (APPEND, "scalar-index.search-mode", "newer", ""),
        (WRITE_ONLY, "full-compaction.delta-commits", "0", "compact"),
        (KEYED, "streaming.read.snapshot.delay", "a while", ""),
        (KEYED, "bucket-function.type", "newer", "lookup write"),
        (APPEND, "source.split.target-size", "big", "scan compact"),
        (APPEND, "dynamic-bucket.max-buckets", "0", ""),
        (APPEND, "compaction.small-file-ratio", "2", "compact"),
        (APPEND, "metadata.stats-mode", "newer", "write compact"),
        (APPEND, "parquet.block.size", "128 MB", "write"),
        (APPEND, "orc.stripe.size", "64 MB", ""),
        (APPEND, "btree-index.compression", "newer", ""),
        (APPEND, "commit.timeout", "soon", "write compact commit"),
        (APPEND, "snapshot.time-retained", "1 week", "write commit expire"),
        (WRITE_ONLY, "snapshot.num-retained.max", "5", "expire"),
        (WRITE_ONLY, "tag.creation-period", "weekly", "expire"),
    ] {
        let table = stored_with(layout, key, value);
        let found = stopped(&table, key, ErrorCode::InvalidArgument);
        assert_eq!(found, expected, "{key} in {layout:?}");
        assert_eq!(table.table.options().text(key), Some(value));
        assert_eq!(table.with(&[("read.batch-size", "1")]).table.options().text(key), Some(value));

        let set = |key: &str, value: &str| {
            let change = SchemaChange::SetOption { key: key.into(), value: value.into() };
            catalog_of(&table).alter_table(table.table.identifier(), &[change])
        };
        set("owner", "me").unwrap();
        assert_eq!(set("commit.max-retries", "x").unwrap_err().code(), ErrorCode::InvalidArgument);

        let sound = TestTable::new("k INT, v INT", layout);
        let error = sound.table.copy(&options(&[(key, value)])).err().unwrap();
        assert!(error.code() == ErrorCode::InvalidArgument && error.to_string().contains(key));
        assert!(TestTable::try_new("k INT, v INT", &[layout, &[(key, value)]].concat()).is_err());
    }
}

#[test]
fn a_table_that_fluss_writes_keeps_its_name() {
    let table = stored_with(APPEND, "lakestream.enabled", "true");
    let other = crate::table::Identifier::parse("db", "other", None).unwrap();
    let refusal = catalog_of(&table).rename_table(table.table.identifier(), &other).unwrap_err();
    assert_eq!(refusal.code(), ErrorCode::Unsupported);
}

#[test]
fn rows_are_never_merged_by_the_default_in_place_of_a_bad_value() {
    for key in ["merge-engine", "sequence.field.sort-order", "fields.v.ignore-retract"] {
        let table = TestTable::new("k INT, v INT", KEYED);
        let mut schema = crate::meta::TableSchema::clone(table.store().schema());
        schema.options.insert(key.into(), "newer".into());
        let (io, root) = (table.store().io().clone(), table.table.location());
        let opened = crate::store::FileStore::open(io, root, None, schema, &Default::default());
        assert!(opened.err().unwrap().to_string().contains(key), "{key}");
    }
}

#[test]
fn a_worker_whose_messages_java_commits_can_switch_a_refused_option_off() {
    for (key, value, off) in [
        ("commit.callbacks", "a.Class", ""),
        ("metadata.iceberg.storage", "table-location", "disabled"),
    ] {
        let table = stored_with(APPEND, key, value).with(&[(key, off)]);
        assert_eq!(table.prepare(json!([[3, 3]])).unwrap().len(), 1);
    }
}

#[test]
fn a_partition_that_is_no_time_stops_the_writer_and_the_commit() {
    let lenient = TestTable::new(
        "day STRING, v INT",
        &[("partition", "day"), ("partition.timestamp-formatter", "yyyyMMdd")],
    );
    let (strict, rows) =
        (lenient.with(&[("partition.timestamp-format.strict", "true")]), json!([["soon", 1]]));
    assert_eq!(strict.prepare(rows.clone()).unwrap_err().code(), ErrorCode::InvalidArgument);
    assert_eq!(
        strict.commit(&lenient.prepare(rows).unwrap()).unwrap_err().code(),
        ErrorCode::InvalidArgument
    );
}

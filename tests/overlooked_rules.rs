//! A caller who overlooks a rule of the manual gets an error, and loses nothing.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int32Array, Int64Array, RecordBatch};
use serde_json::{Value, json};

use super::support::table::TestTable;
use crate::catalog::{SchemaChange, TableDefinition};
use crate::commit::{BATCH_IDENTIFIER, Committable, PartitionSpec};
use crate::error::{ErrorCode, Result};
use crate::meta::CommitMessage;
use crate::table::{CommitContext, Identifier, ReadContext, ScanContext, WriteContext};
use crate::write::{PartialWrite, TableUpdate, TableWrite};

type Options = &'static [(&'static str, &'static str)];

const APPEND: Options = &[];
const FIXED: Options = &[("primary-key", "k,p"), ("bucket", "1")];
const DYNAMIC: Options = &[("primary-key", "k,p"), ("dynamic-bucket.target-row-num", "2")];
const ACROSS: Options = &[("primary-key", "k")];
const FIRST_ROW: Options =
    &[("primary-key", "k,p"), ("bucket", "1"), ("merge-engine", "first-row")];

/// It has the row `[1, 0, 1]`.
fn table(options: Options) -> TestTable {
    let table = TestTable::new("k INT, p INT, v INT", &[options, &[("partition", "p")]].concat());
    table.write(json!([[1, 0, 1]]));
    table
}

fn writer(table: &TestTable, overwrite: bool) -> TableWrite {
    let mut context = WriteContext::new(table.table.clone());
    context.settings.overwrite = overwrite;
    context.new_write().unwrap()
}

fn checkpoint(table: &TestTable, writer: &mut TableWrite, rows: Value) -> Vec<CommitMessage> {
    writer.write(&table.batch(&rows)).unwrap();
    writer.prepare_commit(1).unwrap()
}

fn overwrite(table: &TestTable, spec: PartitionSpec, messages: Vec<CommitMessage>) -> Result<()> {
    let mut context = CommitContext::new(table.table.clone());
    context.settings.overwrite = Some(spec);
    context.new_commit()?.apply(BATCH_IDENTIFIER, &messages.into()).map(drop)
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, code: ErrorCode, naming: &str) {
    let error = result.err().expect("it was accepted");
    assert!(error.code() == code && error.to_string().contains(naming), "{error:?}");
}

#[test]
fn the_rows_of_an_overwriting_writer_are_not_appended() {
    for options in [APPEND, FIXED, DYNAMIC, ACROSS, FIRST_ROW] {
        let table = table(options);
        let messages = checkpoint(&table, &mut writer(&table, true), json!([[2, 0, 2]]));
        assert_refused(table.commit(&messages), ErrorCode::InvalidArgument, "committer");
        overwrite(&table, PartitionSpec::new(), messages).unwrap();
        assert_eq!(table.rows(), json!([[2, 0, 2]]));
    }
}

#[test]
fn a_writer_that_has_looked_keys_up_does_not_overwrite() {
    for options in [DYNAMIC, ACROSS, FIRST_ROW] {
        let table = table(options);
        let messages = table.prepare(json!([[1, 0, 2]])).unwrap();
        let outcome = overwrite(&table, PartitionSpec::new(), messages);
        assert_refused(outcome, ErrorCode::InvalidArgument, "their writer");
        assert_eq!(table.rows(), json!([[1, 0, 1]]));
    }
}

#[test]
fn an_overwrite_never_replaces_a_partition_outside_its_spec() {
    let table = table(APPEND);
    let messages = checkpoint(&table, &mut writer(&table, true), json!([[2, 0, 2]]));
    let spec = |value: &str| PartitionSpec::from([("p".into(), value.into())]);
    let outcome = overwrite(&table, spec("1"), messages.clone());
    assert_refused(outcome, ErrorCode::InvalidArgument, "p=0");
    overwrite(&table, spec("0"), messages).unwrap();
    assert_eq!(table.rows(), json!([[2, 0, 2]]));
}

#[test]
fn an_earlier_checkpoint_does_not_undo_a_later_one() {
    for options in [FIXED, DYNAMIC, ACROSS] {
        let table = table(options);
        let mut writer = writer(&table, false);
        let earlier = checkpoint(&table, &mut writer, json!([[1, 0, 2]]));
        table.commit(&checkpoint(&table, &mut writer, json!([[1, 0, 3]]))).unwrap();
        assert_refused(table.commit(&earlier), ErrorCode::Conflict, "in order");
        assert_eq!(table.rows(), json!([[1, 0, 3]]));
    }
}

#[test]
fn a_key_is_not_committed_before_the_hash_index_that_lists_it() {
    let table = table(DYNAMIC);
    let mut writer = writer(&table, false);
    let listing = checkpoint(&table, &mut writer, json!([[2, 0, 1]]));
    let later = checkpoint(&table, &mut writer, json!([[2, 0, 2]]));
    assert_refused(table.commit(&later), ErrorCode::Conflict, "HASH index");
    table.commit(&listing).unwrap();
    // Once that index is committed, updates need no new one.
    let last = checkpoint(&table, &mut writer, json!([[2, 0, 3]]));
    assert_eq!(last[0].data.new_index_files, []);
    table.commit(&later).unwrap();
    table.commit(&last).unwrap();
    assert_eq!(table.rows(), json!([[1, 0, 1], [2, 0, 3]]));
}

#[test]
fn a_writer_ends_once_its_move_of_a_key_is_aborted() {
    let table = table(ACROSS);
    let mut writer = writer(&table, false);
    let moving: Committable = checkpoint(&table, &mut writer, json!([[1, 1, 2]])).into();
    CommitContext::new(table.table.clone()).new_commit().unwrap().abort(&moving).unwrap();
    writer.write(&table.batch(&json!([[1, 1, 3]]))).unwrap();
    assert_refused(writer.prepare_commit(2), ErrorCode::InvalidState, "aborted");
}

#[test]
fn two_writers_of_one_commit_do_not_put_a_key_into_two_partitions() {
    let table = table(ACROSS);
    let both = |a, b| [table.prepare(a).unwrap(), table.prepare(b).unwrap()].concat();
    let clashing = both(json!([[2, 0, 2]]), json!([[2, 1, 2]]));
    assert_refused(table.commit(&clashing), ErrorCode::InvalidArgument, "same key");
    table.commit(&both(json!([[1, 1, 2]]), json!([[2, 0, 2]]))).unwrap();
    assert_eq!(table.rows(), json!([[1, 1, 2], [2, 0, 2]]));
}

#[test]
fn updates_conflict_though_their_messages_have_lost_the_snapshot_that_was_read() {
    let options = [("row-tracking.enabled", "true"), ("data-evolution.enabled", "true")];
    let table = TestTable::new("k INT, v INT", &options);
    table.write(json!([[0, 0], [1, 0]]));
    let update = |row_id: i64| {
        let mut update = TableUpdate::new(table.store().clone(), &PartialWrite::default()).unwrap();
        let ids: ArrayRef = Arc::new(Int64Array::from(vec![row_id]));
        let values: ArrayRef = Arc::new(Int32Array::from(vec![9]));
        update
            .write(&RecordBatch::try_from_iter([("_ROW_ID", ids), ("v", values)]).unwrap())
            .unwrap();
        let mut messages = update.prepare_commit().unwrap();
        messages.iter_mut().for_each(|message| message.check_from_snapshot = None);
        messages
    };
    let (first, second) = (update(0), update(1));
    table.commit(&first).unwrap();
    assert_refused(table.commit(&second), ErrorCode::Conflict, "same column");
    assert_eq!(table.rows(), json!([[0, 9], [1, 0]]));
}

#[test]
fn a_stream_gives_no_retraction_without_its_kind() {
    let table = table(FIXED);
    table.write(json!([["-D", 1, 0, 1]]));
    table.write(json!([[2, 0, 2]]));
    overwrite(&table, PartitionSpec::new(), table.prepare(json!([[3, 0, 3]])).unwrap()).unwrap();
    let rows_of = |id: &str, row_kinds| -> Result<usize> {
        let table = table.with(&[("scan.snapshot-id", id), ("streaming-read-overwrite", "true")]);
        let mut scan = ScanContext::new(table.table.clone());
        scan.settings.streaming = true;
        let mut scan = scan.new_scan()?;
        let mut plans =
            std::iter::repeat_with(|| scan.next_plan().unwrap().unwrap().splits).take(2);
        let splits = plans.find(|splits| !splits.is_empty()).unwrap();
        let mut read = ReadContext::new(table.table);
        read.settings.row_kinds = row_kinds;
        read.new_read()?.read_splits(splits)?.map(|batch| Ok(batch?.rows)).sum()
    };
    assert_eq!(rows_of("3", false).unwrap(), 1);
    for (id, rows) in [("2", 1), ("4", 2)] {
        assert_refused(rows_of(id, false), ErrorCode::InvalidArgument, "row kinds");
        assert_eq!(rows_of(id, true).unwrap(), rows);
    }
}

#[test]
fn orc_cuts_no_text() {
    let table = TestTable::new("a VARCHAR(2), b ARRAY<CHAR(2)>", &[("file.format", "orc")]);
    let store = table.store().clone();
    let write = |a: &str, b: &str| {
        let columns = ["STRING", "ARRAY<STRING>"].map(|kind| kind.parse().unwrap());
        let mut fields = store.schema().fields.clone();
        fields.iter_mut().zip(columns).for_each(|(field, kind)| field.data_type = kind);
        let mut writer = writer(&table, false);
        writer.write(&super::support::table::batch_of(&fields, &json!([[a, [b]]])))?;
        table.commit(&writer.prepare_commit(BATCH_IDENTIFIER)?)
    };
    assert_refused(write("abc", "x"), ErrorCode::InvalidArgument, "2 characters");
    assert_refused(write("x", "abc"), ErrorCode::InvalidArgument, "2 characters");
    write("éé", "ab  ").unwrap();
    assert_eq!(table.rows(), json!([["éé", ["ab"]]]));
}

#[test]
fn a_column_that_orders_versions_keeps_its_order() {
    const BY_FIELD: Options = &[("primary-key", "k,p"), ("sequence.field", "v")];
    let grouped = [
        ("primary-key", "k"),
        ("merge-engine", "partial-update"),
        ("fields.v.sequence-group", "p"),
    ];
    let grouped = TestTable::new("k INT, p INT, v INT", &grouped);
    grouped.write(json!([[1, 0, 1]]));
    for table in [table(BY_FIELD), grouped] {
        let retype = |kind: &str| {
            let change = SchemaChange::UpdateColumnType {
                field_names: vec!["v".into()],
                new_data_type: kind.parse().unwrap(),
                keep_nullability: true,
            };
            table.catalog().alter_table(table.table.identifier(), &[change])
        };
        assert_refused(retype("STRING"), ErrorCode::InvalidArgument, "orders");
        assert_refused(retype("TINYINT"), ErrorCode::InvalidArgument, "orders");
        retype("BIGINT").unwrap();
    }
}

#[test]
fn no_drop_reaches_files_that_were_never_a_tables() {
    let table = table(APPEND);
    let (catalog, name) = (table.catalog(), table.table.identifier());
    let fields = table.table.schema().fields.clone();
    let definition = TableDefinition { fields, ..Default::default() };
    // What a writer leaves behind after the drop is in nobody's way.
    let late = table.prepare(json!([[2, 0, 2]])).unwrap().remove(0).data.new_files.remove(0);
    catalog.drop_table(name).unwrap();
    let bucket = format!("{}/p=0/bucket-0", table.table.location());
    std::fs::create_dir_all(&bucket).unwrap();
    std::fs::write(late.path(&bucket), "rows").unwrap();
    catalog.create_table(name, &definition).unwrap();
    catalog.drop_table(name).unwrap();

    let directory = format!("{}/day=1", table.table.location().replace("/db.db/t", "/db.db/hive"));
    std::fs::create_dir_all(&directory).unwrap();
    std::fs::write(format!("{directory}/part-0"), "rows").unwrap();
    let created =
        catalog.create_table(&Identifier::parse("db", "hive", None).unwrap(), &definition);
    assert_refused(created, ErrorCode::InvalidState, "part-0");
    assert_refused(catalog.drop_database("db", false), ErrorCode::InvalidState, "part-0");
    std::fs::remove_file(format!("{directory}/part-0")).unwrap();
    catalog.drop_database("db", false).unwrap();
}

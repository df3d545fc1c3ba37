//! What an edit reads and writes for its input, and the input that it refuses.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use serde_json::{Value, json};

use super::{
    APPEND, EVOLUTION, EVOLVING, KEY, KEYED, TRACKING, TestTable, VECTORS, assert_fails, six_rows,
    table_of,
};
use crate::error::ErrorCode::{InvalidArgument, InvalidState, Unsupported};
use crate::predicate::{Filter, Operator};
use crate::tests::support::blobs::files_ending;
use crate::tests::support::edits::{compare, equals};
use crate::types::{DataField, TypeKind};

fn one_of_each() -> Vec<super::Pairs> {
    [&APPEND[..2], EVOLUTION, &KEYED[..1]].concat()
}

#[test]
fn what_does_not_fit_is_refused_and_changes_nothing() {
    for kind in one_of_each() {
        let table = six_rows(kind);
        let found = table.found(equals("k", 1));
        let (mut edit, new) = (found.edit().unwrap(), found.values(&["v"], &[json!([0, 1, 7])]));
        let text: ArrayRef = Arc::new(StringArray::from(vec!["x"]));
        let named = |name| RecordBatch::try_from_iter([(name, text.clone())]).unwrap();
        assert_fails(edit.delete(&new), InvalidArgument, "missing from the batch");
        assert_fails(edit.update(&found.addresses, &named("nope")), InvalidArgument, "nope");
        assert_fails(edit.update(&found.addresses, &named("v")), InvalidArgument, "column 'v'");
        assert_fails(
            edit.update(&found.addresses, &new.slice(0, 0)),
            InvalidArgument,
            "1 addresses",
        );
        assert_fails(edit.insert(&new), InvalidArgument, "missing from the batch");
        assert_eq!(edit.update(&found.addresses, &new).unwrap(), 1);
        table.commit(&edit.prepare_commit().unwrap()).unwrap();
        assert_eq!(table.found(equals("v", 7)).rows, [json!([0, 1, 7, "old"])]);
        assert_fails(edit.delete(&found.addresses), InvalidState, "ended");
        assert_eq!(table.found(equals("k", 77)).delete().unwrap(), []);
    }
}

#[test]
fn an_address_that_the_snapshot_lacks_is_refused() {
    for (kind, cause) in [(APPEND[0], "has no row 6"), (EVOLUTION[0], "no row with id 6")] {
        let table = six_rows(kind);
        let found = table.found(equals("k", 1));
        let mut columns = found.addresses.columns().to_vec();
        *columns.last_mut().unwrap() = Arc::new(Int64Array::from(vec![6]));
        let beyond = RecordBatch::try_new(found.addresses.schema(), columns).unwrap();
        assert_fails(found.edit().unwrap().delete(&beyond), InvalidArgument, cause);
    }
    let (table, other) = (six_rows(&[]), six_rows(&[]));
    let edit = table.found(None).edit().unwrap();
    assert_fails(edit.delete(&other.found(None).addresses), InvalidArgument, "has no file");
}

#[test]
fn null_stays_null_in_a_column_with_a_default() {
    for kind in one_of_each() {
        let table = six_rows(kind).altered(|schema| {
            let added = DataField::new(4, "added", TypeKind::Int.nullable());
            schema.fields.push(DataField { default_value: Some("8".into()), ..added });
            schema.fields[2].default_value = Some("9".into());
            schema.highest_field_id = 4;
        });
        table
            .commit(
                &table.found(equals("k", 1)).update(&["v"], |row| row[2] = Value::Null).unwrap(),
            )
            .unwrap();
        assert_eq!(
            table.found(equals("k", 1)).rows,
            [json!([0, 1, null, "old", null])],
            "{kind:?}"
        );
    }
}

#[test]
fn a_handle_that_lacks_a_column_cannot_lose_it() {
    for kind in one_of_each() {
        let stale = six_rows(kind);
        let table = stale.altered(|schema| {
            schema.fields.push(DataField::new(4, "added", TypeKind::Int.nullable()));
            schema.highest_field_id = 4;
        });
        table.write(json!([[0, 6, 0, null, 1], [0, 7, 0, null, 2]]));
        assert_fails(
            stale.found(equals("k", 6)).update(&["v"], |_| ()),
            InvalidState,
            "load the table again",
        );
        match stale.found(equals("k", 6)).delete() {
            Ok(messages) => drop(stale.commit(&messages).unwrap()),
            Err(error) => assert!(kind.is_empty() && error.code() == InvalidState, "{error}"),
        }
        assert_eq!(table.found(equals("k", 7)).rows, [json!([0, 7, 0, null, 2])]);
    }
}

#[test]
fn a_filter_that_metadata_decides_reads_no_data_file() {
    let whole_files =
        Filter::and(vec![equals("p", 0), compare("k", Operator::GreaterOrEqual, 3)]).unwrap();
    for (kind, filter, rows) in [
        (APPEND[0], whole_files.clone(), 3),
        (APPEND[1], whole_files, 3),
        (&[TRACKING, EVOLVING], equals("p", 0), 6),
        (&[KEY, ("bucket", "1"), VECTORS], equals("p", 0), 6),
    ] {
        let table = six_rows(kind);
        table.write(json!([[1, 9, 0, null]]));
        let contents = files_ending(table.table.location(), ".parquet");
        contents.keys().for_each(|path| std::fs::write(path, "unreadable").unwrap());
        let (messages, count) = table.delete_where(filter).unwrap();
        table.commit(&messages).unwrap();
        contents.iter().for_each(|(path, content)| std::fs::write(path, content).unwrap());
        assert_eq!((count, table.found(None).rows.len() as u64), (rows, 7 - rows), "{kind:?}");
    }
    // A null is within no bounds.
    let table = table_of(&[]);
    table.write(json!([[0, 1, 5, null], [0, 2, null, null]]));
    table.commit(&table.delete_where(equals("v", 5)).unwrap().0).unwrap();
    assert_eq!(table.values(), json!([[2, null]]));
}

#[test]
fn tracked_rows_keep_their_ids() {
    for kind in [&APPEND[4..], EVOLUTION].concat() {
        let table = six_rows(kind);
        table.commit(&table.found(equals("k", 0)).delete().unwrap()).unwrap();
        table
            .commit(&table.found(equals("k", 4)).update(&["v"], |row| row[2] = json!(1)).unwrap())
            .unwrap();
        table.write(json!([[0, 6, 0, null]]));
        let rows = table.system("row_tracking").rows();
        let column = |place: usize| {
            rows.as_array().unwrap().iter().map(|row| row[place].clone()).collect::<Value>()
        };
        assert_eq!(column(4), json!([1, 2, 3, 4, 5, 6]), "{kind:?}");
        // With data evolution the number is that of the whole group.
        let sequence = if kind.contains(&EVOLVING) {
            json!([1, 1, 4, 4, 4, 5])
        } else {
            json!([1, 1, 2, 4, 2, 5])
        };
        assert_eq!(column(5), sequence, "{kind:?}");
    }
}

#[test]
fn data_evolution_deletes_only_with_vectors() {
    let table = six_rows(&[TRACKING, EVOLVING]);
    let found = table.found(equals("k", 1));
    assert_fails(found.delete(), Unsupported, "'deletion-vectors.enabled'");
    assert_fails(table.delete_where(equals("k", 1)), Unsupported, "'deletion-vectors.enabled'");
    assert_fails(found.update(&["p"], |row| row[0] = json!(1)), Unsupported, "another partition");
    table.commit(&found.update(&["p", "v"], |row| row[2] = json!(3)).unwrap()).unwrap();
    assert_eq!(table.found(equals("v", 3)).rows, [json!([0, 1, 3, "old"])]);
}

#[test]
fn blobs_go_with_their_rows() {
    for kind in [EVOLUTION[0], KEYED[0]] {
        let table =
            TestTable::new("p INT, k INT, v INT, b BLOB", &[&[("partition", "p")], kind].concat());
        table.write(json!([
            [0, 1, 0, "one"],
            [0, 2, 0, "two"],
            [0, 3, 0, "three"],
            [0, 4, 0, "four"]
        ]));
        let found = table.found(None);
        let mut edit = found.edit().unwrap();
        for (place, row) in found.rows.iter().enumerate() {
            let column = ["p", "v", "b", "k"][row[1].as_u64().unwrap() as usize - 1];
            let values = found.values(&[column], &[json!([1, 9, 1, "new"])]);
            edit.update(&found.addresses.slice(place, 1), &values).unwrap();
        }
        table.commit(&edit.prepare_commit().unwrap()).unwrap();
        let expected =
            json!([[0, 2, 1, "two"], [0, 3, 0, "new"], [0, 9, 0, "four"], [1, 1, 0, "one"]]);
        assert_eq!(table.rows(), expected, "{kind:?}");
    }
}

#[test]
fn an_edit_that_is_dropped_leaves_no_file() {
    for kind in one_of_each() {
        let table = six_rows(kind)
            .with(&[("write-buffer-size", "256 kb"), ("write-buffer-spillable", "false")]);
        let edit = table.found(None).edit().unwrap();
        let rows: Value = (10..40).map(|k| json!([0, k, 0, "x".repeat(20_000)])).collect();
        edit.insert(&table.batch(&rows)).unwrap();
        drop(edit);
        table.assert_no_orphans();
    }
}

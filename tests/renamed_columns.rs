//! Options that name a column, through alters and time travel.

use serde_json::{Value, json};

use super::support::table::{TestTable, options};
use crate::catalog::{Move, Position, SchemaChange};
use crate::types::DataType;

fn path(names: &str) -> Vec<String> {
    names.split('.').map(From::from).collect()
}

fn rename(from: &str, to: &str) -> SchemaChange {
    SchemaChange::RenameColumn { field_names: path(from), new_name: to.into() }
}

fn add(name: &str, to: Option<Position>) -> SchemaChange {
    let position = to.map(|to| Move { field_name: name.into(), to });
    let data_type = "INT".parse().unwrap();
    SchemaChange::AddColumn { field_names: path(name), data_type, comment: None, position }
}

fn set(key: &str, value: &str) -> SchemaChange {
    SchemaChange::SetOption { key: key.into(), value: value.into() }
}

fn keyed(columns: &str, pairs: &[(&str, &str)], rows: Value) -> TestTable {
    let table =
        TestTable::new(columns, &[&[("primary-key", "k"), ("bucket", "1")], pairs].concat());
    rows.as_array().unwrap().iter().for_each(|row| table.write(json!([row])));
    table
}

const SUM: [(&str, &str); 2] =
    [("merge-engine", "aggregation"), ("fields.a.aggregate-function", "sum")];

#[test]
fn swapping_two_names_changes_no_row_of_the_present_or_the_past() {
    let groups = [
        ("merge-engine", "partial-update"),
        ("fields.a.sequence-group", "b"),
        ("partial-update.remove-record-on-sequence-group", "a"),
    ];
    for pairs in [&SUM[..], &groups, &[("sequence.field", "a")]] {
        let table = keyed("k INT, a INT, b INT", pairs, json!([[1, 5, 1], [1, 4, 2]]));
        let expected = table.rows();
        assert_ne!(expected, json!([[1, 4, 2]]));
        let swapped = table.alter(&[rename("a", "x"), rename("b", "a"), rename("x", "b")]);
        assert_eq!(swapped.rows(), expected, "{pairs:?}");
        let past = swapped.with(&[("scan.snapshot-id", "2")]);
        assert_eq!(past.with(&[("read.batch-size", "5")]).rows(), expected, "{pairs:?}");
        assert_eq!(past.rows(), expected);
        assert_eq!(past.table.options(), table.with(&[("scan.snapshot-id", "2")]).table.options());
    }
}

#[test]
fn every_kind_of_option_follows() {
    let named = |c: &str, m: &str, id: &str| {
        let items = format!("file-index.bloom-filter.{m}[c].items");
        let lengths = format!("fields.{c}.stats-mode");
        options(&[
            ("file-index.bloom-filter.columns", &format!("{c},{m}[c]")),
            (&items, "9"),
            (&lengths, "none"),
            ("record-level.time-field", c),
            ("changelog-producer.row-deduplicate-ignore-fields", &format!("k,{c}")),
            ("merge-engine", "aggregation"),
            ("fields.n.aggregate-function", "nested_update"),
            ("fields.n.nested-key", id),
            ("owner", "c"),
        ])
    };
    let before = named("c", "m", "c");
    let pairs: Vec<_> = before.iter().map(|(key, value)| (&**key, &**value)).collect();
    let columns = "k INT, c INT, m MAP<STRING, INT>, n ARRAY<ROW<c INT, x INT>>";
    let table = keyed(columns, &pairs, json!([[1, 2, null, null]]));
    let renamed = table.alter(&[rename("c", "d"), rename("m", "c"), rename("n.element.c", "id")]);
    let mut stored = renamed.table.schema().options.clone();
    stored.remove("bucket");
    assert_eq!(stored, named("d", "c", "id"));
    let [past, then] = [renamed, table].map(|table| table.with(&[("scan.snapshot-id", "1")]));
    assert_eq!(past.table.options(), then.table.options());
}

#[test]
fn the_past_keeps_the_options_of_dropped_columns_and_lacks_those_of_added_ones() {
    let table = keyed("k INT, a INT, b INT", &SUM, json!([[1, 5, 1], [1, 4, 2]]));
    let altered = table.alter(&[
        SchemaChange::DropColumn { field_names: path("a") },
        add("a", None),
        set(SUM[1].0, "min"),
        add("later", None),
        set("sequence.field", "later"),
    ]);
    assert_eq!(altered.with(&[("scan.snapshot-id", "2")]).rows(), json!([[1, 9, 2]]));
}

#[test]
fn a_callers_option_follows_its_column_to_the_current_schema() {
    let table = keyed("k INT, a INT", &[], json!([])).with(&[("sequence.field", "a")]);
    table.alter(&[rename("a", "b")]);
    assert_eq!(table.store().current().unwrap().options().layout.sequence_fields, ["b"]);
}

#[test]
fn changes_to_a_row_and_to_its_fields_take_turns() {
    let table = TestTable::new("k INT, r ARRAY<ROW<a INT, m MAP<INT, ROW<x INT>>>>", &[]);
    let altered = table.alter(&[
        add("r.element.m.value.y", None),
        rename("r.element.m", "n"),
        add("r.element.b", Some(Position::First)),
        rename("r", "s"),
        SchemaChange::DropColumn { field_names: path("s.element.n.value.x") },
    ]);
    let expected: DataType = "ARRAY<ROW<b INT, a INT, n MAP<INT, ROW<y INT>>>>".parse().unwrap();
    assert_eq!(altered.table.schema().fields[1].data_type.to_string(), expected.to_string());
}

#[test]
fn a_long_list_of_changes_leaves_the_order_of_a_plain_model() {
    let (table, mut random) = (TestTable::new("c INT, d INT", &[]), fastrand::Rng::with_seed(7));
    let (mut names, mut changes) = (path("c.d"), Vec::new());
    for step in 0..3000 {
        let (at, new) = (random.usize(..names.len()), format!("c{step}"));
        let old = names[at].clone();
        changes.push(match random.u8(..6) {
            0 if names.len() > 1 => {
                SchemaChange::DropColumn { field_names: vec![names.remove(at)] }
            }
            1 => rename(&std::mem::replace(&mut names[at], new.clone()), &new),
            2 if at > 0 => {
                names[..=at].rotate_right(1);
                SchemaChange::UpdateColumnPosition {
                    position: Move { field_name: old, to: Position::First },
                }
            }
            kind => {
                let (place, to) = match kind {
                    3 => (at, Some(Position::Before(old))),
                    4 => (at + 1, Some(Position::After(old))),
                    _ => (names.len(), None),
                };
                names.insert(place, new.clone());
                add(&new, to)
            }
        });
    }
    let altered = table.alter(&changes);
    assert!(altered.table.schema().fields.iter().map(|field| &field.name).eq(&names));
}

//! Random statements against a list of rows, with other commits between each and its commit.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{APPEND, EVOLUTION, KEY, KEYED, Pairs, TestTable, table_of};
use crate::commit::message_bytes::{decode_list, encode_list};
use crate::meta::CommitMessage;
use crate::predicate::{Filter, Operator};
use crate::tests::support::edits::{Found, compare, equals};
use crate::tests::support::table::{row_at, sorted};

const STEPS: usize = 14;

struct Script {
    table: TestTable,
    model: Vec<Value>,
    random: Rng,
    /// Keys are used once.
    next_key: i64,
}

impl Script {
    fn new_rows(&mut self) -> Vec<Value> {
        let mut rows = Vec::new();
        for _ in 0..self.random.usize(2..7) {
            self.next_key += 1;
            let v = (self.random.u8(..6) > 0).then(|| self.random.i64(0..4));
            rows.push(json!([self.random.i64(0..2), self.next_key, v, "new"]));
        }
        if !self.table.store().has_primary_key() {
            rows.push(rows[0].clone());
        }
        self.model.extend(rows.clone());
        rows
    }

    fn filter(&mut self) -> Filter {
        let (p, k, v) =
            (self.random.i64(0..2), self.random.i64(0..=self.next_key), self.random.i64(0..4));
        match self.random.u8(..6) {
            0 => equals("p", p),
            1 => Filter::and(vec![equals("p", p), compare("k", Operator::Less, k)]).unwrap(),
            2 => Filter::or(vec![equals("k", k), equals("v", v)]).unwrap(),
            3 => compare("v", Operator::Less, v).negate(),
            _ => equals("v", v),
        }
    }

    fn forget(&mut self, row: &Value) {
        let place = self.model.iter().position(|known| known == row).unwrap();
        self.model.swap_remove(place);
    }

    /// One edit, or one for each split. Each row is deleted, updated in one of several ways, or left.
    fn merge(&mut self, found: &Found) -> Vec<CommitMessage> {
        let is_keyed = self.table.store().has_primary_key();
        let is_shared_out = self.random.bool();
        let shares =
            if is_shared_out { found.by_split.clone() } else { vec![found.addresses.clone()] };
        // On several machines, new keys would have to be routed to their writers.
        let makes_keys = !(is_keyed && is_shared_out);
        let mut messages = Vec::new();
        for share in shares {
            let mut edit = found.edit().unwrap();
            let mut order: Vec<usize> = (0..share.num_rows()).collect();
            self.random.shuffle(&mut order);
            for place in order {
                let address = share.slice(place, 1);
                let old = row_at(&self.table.table.schema().fields, address.columns(), 0);
                let mut new = old.clone();
                let columns: &[&str] = match self.random.u8(..if makes_keys { 6 } else { 4 }) {
                    0 => continue,
                    1 => &[],
                    2 => &["v"],
                    3 => &["s", "p", "v"],
                    4 => {
                        new[0] = json!(self.random.i64(0..3));
                        &["p", "v"]
                    }
                    _ => {
                        self.next_key += 1;
                        new[1] = json!(self.next_key);
                        &["v", "k"]
                    }
                };
                new[2] = json!(self.random.i64(0..4));
                if columns.contains(&"s") {
                    new[3] = json!(format!("set {}", self.random.u8(..)));
                }
                self.forget(&old);
                if columns.is_empty() {
                    assert_eq!(edit.delete(&address).unwrap(), 1);
                } else {
                    assert_eq!(
                        edit.update(&address, &found.values(columns, &[new.clone()])).unwrap(),
                        1
                    );
                    self.model.push(new);
                }
                assert_eq!(edit.delete(&address).unwrap(), 0, "a row takes one change");
            }
            if makes_keys && self.random.bool() {
                let rows = self.new_rows();
                edit.insert(&self.table.batch(&rows.into())).unwrap();
            }
            let version = self.random.i32(10..=14);
            let bytes = encode_list(&edit.prepare_commit().unwrap(), version).unwrap();
            messages.extend(decode_list(&bytes, version).unwrap());
        }
        messages
    }

    fn step(&mut self) {
        let filter = self.filter();
        let found = self.table.found(filter.clone());
        let by_filter = self.random.u8(..4) == 0;
        let messages = if by_filter {
            found.rows.iter().for_each(|row| self.forget(row));
            let (messages, count) = self.table.delete_where(filter).unwrap();
            assert_eq!(count as usize, found.rows.len());
            messages
        } else {
            self.merge(&found)
        };
        // Two writers cannot add keys to one dynamic bucket, and a dropped partition takes no rows.
        let store = self.table.store();
        let may_append =
            !store.has_primary_key() || !by_filter && store.options().layout.bucket > 0;
        if may_append && self.random.bool() {
            let rows = self.new_rows();
            self.table.add(rows.into());
        }
        if self.random.bool() {
            self.table.join_files();
        }
        let id = self.table.commit(&messages).unwrap();
        assert_eq!(self.table.rows(), sorted(self.model.clone()));
        assert_eq!(self.table.commit(&messages).unwrap(), id, "an edit is committed once");
        let rows = self.new_rows();
        self.table.add(rows.into());
        assert_eq!(self.table.rows(), sorted(self.model.clone()));
    }
}

/// `PAIMON_EDIT_SEEDS` is how many seeds each kind gets.
fn run(kinds: &[Pairs]) {
    let seeds = std::env::var("PAIMON_EDIT_SEEDS").map_or(1, |count| count.parse().unwrap());
    for (seed, kind) in (0..).zip(kinds.repeat(seeds)) {
        eprintln!("seed {seed}: {kind:?}");
        let mut script = Script {
            table: table_of(kind),
            model: Vec::new(),
            random: Rng::with_seed(seed),
            next_key: 0,
        };
        (0..STEPS).for_each(|_| script.step());
        script.table.assert_no_orphans();
    }
}

#[test]
fn append_tables() {
    run(APPEND);
}

#[test]
fn data_evolution() {
    run(&EVOLUTION.repeat(2));
}

#[test]
fn primary_keys() {
    run(KEYED);
}

#[test]
fn engines_that_combine_rows() {
    run(&[
        &[
            KEY,
            ("bucket", "1"),
            ("merge-engine", "partial-update"),
            ("partial-update.remove-record-on-delete", "true"),
        ],
        &[
            ("primary-key", "k"),
            ("merge-engine", "aggregation"),
            ("aggregation.remove-record-on-delete", "true"),
        ],
    ]);
}

//! The four merge engines, one row at a time, as plainly as they can be said. It shares no code
//! with the library. The first column is the primary key; numbers are integers.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use serde_json::{Value, json};

const INSERT: i8 = 0;
const UPDATE_BEFORE: i8 = 1;
const DELETE: i8 = 3;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Version {
    pub(crate) kind: i8,
    pub(crate) sequence: i64,
    /// A JSON array, as in `table`.
    pub(crate) row: Value,
}

impl Version {
    pub(crate) fn retracts(&self) -> bool {
        self.kind == UPDATE_BEFORE || self.kind == DELETE
    }

    pub(crate) fn key(&self) -> i64 {
        self.row[0].as_i64().unwrap()
    }
}

pub(crate) struct MergeModel {
    columns: Vec<String>,
    options: BTreeMap<String, String>,
}

/// The row so far, and for each column whether `first_*` has found its value.
struct State {
    row: Value,
    found_first: Vec<bool>,
}

impl MergeModel {
    pub(crate) fn new(columns: &[&str], options: &[(&str, &str)]) -> Self {
        Self {
            columns: columns.iter().map(|name| (*name).to_owned()).collect(),
            options: options.iter().map(|(key, value)| ((*key).into(), (*value).into())).collect(),
        }
    }

    /// What a read gives for these versions, in key order.
    pub(crate) fn table(&self, versions: &[Version]) -> Vec<Value> {
        let live = self.merge_all(versions).into_iter().filter(|merged| !merged.retracts());
        live.map(|merged| merged.row).collect()
    }

    /// One result per key, in key order, retractions included.
    pub(crate) fn merge_all(&self, versions: &[Version]) -> Vec<Version> {
        let ordering = self.positions(self.option("sequence.field"));
        let mut sorted = versions.to_vec();
        sorted.sort_by(|a, b| {
            let by_field = compare_at(&ordering, &a.row, &b.row);
            a.key().cmp(&b.key()).then(by_field).then(a.sequence.cmp(&b.sequence))
        });
        sorted.chunk_by(|a, b| a.key() == b.key()).filter_map(|key| self.merge_key(key)).collect()
    }

    fn merge_key(&self, versions: &[Version]) -> Option<Version> {
        let ignores = self.is_on("ignore-delete");
        let mut counted = versions.iter().filter(|version| !(ignores && version.retracts()));
        match self.option("merge-engine") {
            _ if versions.len() == 1 => Some(versions[0].clone()),
            "aggregation" => Some(self.aggregation(versions)),
            "partial-update" => Some(self.partial_update(versions)),
            "first-row" => counted.next().cloned(),
            _ => counted.next_back().cloned(),
        }
    }

    fn aggregation(&self, versions: &[Version]) -> Version {
        let (mut state, mut kind) = (self.empty_state(), INSERT);
        for version in versions {
            if version.kind == DELETE && self.is_on("aggregation.remove-record-on-delete") {
                (state.row, kind) = (version.row.clone(), DELETE);
                continue;
            }
            kind = INSERT;
            state.row[0] = version.row[0].clone();
            for at in 1..self.columns.len() {
                let (old, new) = (state.row[at].take(), version.row[at].clone());
                state.row[at] = match version.retracts() {
                    true => self.retract(at, old, new),
                    false => self.add(at, &mut state.found_first[at], old, new),
                };
            }
        }
        Version { kind, sequence: versions[versions.len() - 1].sequence, row: state.row }
    }

    fn partial_update(&self, versions: &[Version]) -> Version {
        let mut state = self.empty_state();
        let (mut sequence, mut inserted, mut removed) = (0, false, false);
        if versions[0].retracts() {
            state.row = versions[0].row.clone();
        }
        let groups = self.sequence_groups();
        let removing =
            self.positions(self.option("partial-update.remove-record-on-sequence-group"));
        for version in versions {
            if version.retracts() && self.is_on("ignore-delete") {
                continue;
            }
            let takes_over =
                |ordering: &[usize], row: &Value| compare_at(ordering, &version.row, row).is_ge();
            let concerned = groups
                .iter()
                .filter(|(ordering, _)| ordering.iter().any(|at| !version.row[at].is_null()));
            sequence = version.sequence;
            inserted |= !version.retracts();
            removed = version.kind == DELETE
                && (self.is_on("partial-update.remove-record-on-delete")
                    || concerned.clone().any(|(ordering, _)| {
                        ordering.iter().any(|at| removing.contains(at))
                            && takes_over(ordering, &state.row)
                    }));
            if removed {
                state.row = version.row.clone();
                continue;
            }
            for (ordering, members) in concerned {
                let is_newest = takes_over(ordering, &state.row);
                for at in ordering.iter().filter(|_| is_newest) {
                    state.row[at] = version.row[at].clone();
                }
                members
                    .iter()
                    .for_each(|at| self.update_member(&mut state, *at, version, is_newest));
            }
            let is_free =
                |at: &usize| groups.iter().all(|(a, b)| !a.contains(at) && !b.contains(at));
            for at in (0..self.columns.len()).filter(is_free) {
                if !version.retracts() && !version.row[at].is_null() {
                    state.row[at] = version.row[at].clone();
                }
            }
        }
        Version {
            kind: if inserted && !removed { INSERT } else { DELETE },
            sequence,
            row: state.row,
        }
    }

    fn update_member(&self, state: &mut State, at: usize, version: &Version, is_newest: bool) {
        let (old, new) = (state.row[at].take(), version.row[at].clone());
        let appends =
            self.function(at) == "collect" && self.setting(at, "ignore-retract").is_empty();
        state.row[at] = match (self.function(at), version.retracts()) {
            ("", _) if !is_newest => old,
            ("", true) => Value::Null,
            ("", false) => new,
            (_, true) => self.retract(at, old, new),
            _ if is_newest || appends => self.add(at, &mut state.found_first[at], old, new),
            _ => self.add(at, &mut state.found_first[at], new, old),
        };
    }

    fn add(&self, at: usize, found_first: &mut bool, old: Value, new: Value) -> Value {
        match self.function(at) {
            "last_value" => new,
            function @ ("first_value" | "first_non_null_value") => {
                let is_first = !*found_first && (function == "first_value" || !new.is_null());
                *found_first |= is_first;
                if is_first { new } else { old }
            }
            "collect"
                if self.setting(at, "distinct") == "true" && !(old.is_null() && new.is_null()) =>
            {
                let all = [items(&old), items(&new)].concat();
                (0..all.len())
                    .filter(|i| !all[..*i].contains(&all[*i]))
                    .map(|i| all[i].clone())
                    .collect()
            }
            _ if new.is_null() => old,
            _ if old.is_null() => new,
            "sum" => json!(old.as_i64().unwrap() + new.as_i64().unwrap()),
            "min" => std::cmp::min_by(old, new, compare),
            "max" => std::cmp::max_by(old, new, compare),
            "listagg" => json!(format!("{},{}", old.as_str().unwrap(), new.as_str().unwrap())),
            "collect" => [items(&old), items(&new)].concat().into(),
            "merge_map" => {
                let mut entries: Vec<Value> = Vec::new();
                for entry in [items(&old), items(&new)].concat() {
                    match entries.iter_mut().find(|known| known[0] == entry[0]) {
                        Some(known) => *known = entry,
                        None => entries.push(entry),
                    }
                }
                entries.into()
            }
            "" | "last_non_null_value" => new,
            other => panic!("the model has no function {other}"),
        }
    }

    fn retract(&self, at: usize, old: Value, new: Value) -> Value {
        let mut rest = items(&old);
        match self.function(at) {
            _ if self.setting(at, "ignore-retract") == "true" => old,
            "last_value" => Value::Null,
            _ if new.is_null() => old,
            "" | "last_non_null_value" => Value::Null,
            "sum" => json!(old.as_i64().unwrap_or(0) - new.as_i64().unwrap()),
            "collect" | "merge_map" if old.is_null() => old,
            "collect" => {
                for gone in items(&new) {
                    rest.iter().position(|item| *item == gone).map(|found| rest.remove(found));
                }
                rest.into()
            }
            "merge_map" => {
                rest.retain(|entry| items(&new).iter().all(|gone| gone[0] != entry[0]));
                rest.into()
            }
            other => panic!("{other} cannot retract"),
        }
    }

    /// Each with its ordering columns and its members.
    fn sequence_groups(&self) -> Vec<(Vec<usize>, Vec<usize>)> {
        let group = |(key, members): (&String, &String)| {
            let ordering = key.strip_prefix("fields.")?.strip_suffix(".sequence-group")?;
            Some((self.positions(ordering), self.positions(members)))
        };
        self.options.iter().filter_map(group).collect()
    }

    fn empty_state(&self) -> State {
        let width = self.columns.len();
        State { row: vec![Value::Null; width].into(), found_first: vec![false; width] }
    }

    fn function(&self, at: usize) -> &str {
        if self.positions(self.option("sequence.field")).contains(&at) {
            return "last_value";
        }
        self.setting(at, "aggregate-function")
    }

    fn setting(&self, at: usize, name: &str) -> &str {
        self.option(&format!("fields.{}.{name}", self.columns[at]))
    }

    fn option(&self, key: &str) -> &str {
        self.options.get(key).map_or("", String::as_str)
    }

    fn is_on(&self, key: &str) -> bool {
        self.option(key) == "true"
    }

    fn positions(&self, names: &str) -> Vec<usize> {
        names.split(',').filter_map(|name| self.columns.iter().position(|of| of == name)).collect()
    }
}

fn items(list: &Value) -> Vec<Value> {
    list.as_array().cloned().unwrap_or_default()
}

/// Null first.
fn compare(a: &Value, b: &Value) -> Ordering {
    (a.as_i64(), a.as_str()).cmp(&(b.as_i64(), b.as_str()))
}

fn compare_at(columns: &[usize], a: &Value, b: &Value) -> Ordering {
    columns.iter().fold(Ordering::Equal, |order, at| order.then(compare(&a[at], &b[at])))
}

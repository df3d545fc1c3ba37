//! Random histories over three branches, against a model.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use super::super::support::table::{TestTable, sorted};
use crate::maintain::{remove_orphans, roll_back, tags};
use crate::meta::RollbackTarget;
use crate::table::CompactContext;
use crate::tests::support::now_millis;

const NAMES: [&str; 3] = ["main", "dev", "qa"];
const STEPS: i64 = 90;

type Rows = BTreeMap<i64, i64>;

#[derive(Clone, Default)]
struct Branch {
    /// Without those that a fast-forward has cut off.
    snapshots: BTreeMap<i64, Rows>,
    tags: BTreeMap<String, (i64, Rows)>,
}

impl Branch {
    fn rows(&self) -> Rows {
        self.snapshots.values().last().cloned().unwrap_or_default()
    }

    /// A commit makes up to two snapshots, both with these rows.
    fn advance(&mut self, table: &TestTable, rows: &Rows) {
        let next = self.snapshots.keys().last().map_or(1, |id| id + 1);
        let latest = table.store().snapshots().latest_id().unwrap().unwrap_or(0);
        self.snapshots.extend((next..=latest).map(|id| (id, rows.clone())));
    }
}

fn listed(rows: &Rows) -> Value {
    sorted(rows.iter().map(|(k, v)| json!([k % 2, k, v])).collect())
}

/// Returns what it did, if anything.
fn step(
    main: &TestTable,
    model: &mut BTreeMap<&'static str, Branch>,
    rng: &mut Rng,
    number: i64,
) -> Option<&'static str> {
    let (name, other) = (*rng.choice(model.keys())?, NAMES[rng.usize(1..3)]);
    let (table, source) = (main.on(name), model.get(other).cloned());
    let branch = model.get_mut(name)?;
    let tag = rng.choice(branch.tags.keys()).cloned();
    match (rng.u8(..16), source) {
        (0..4, None) => {
            let mut new = Branch::default();
            table.branches().create(other, tag.as_deref()).unwrap();
            new.tags.extend(tag.map(|tag| (tag.clone(), branch.tags[&tag].clone())));
            new.snapshots.extend(new.tags.values().cloned());
            model.insert(other, new);
            Some("branch")
        }
        (0..6, _) => {
            let (mut rows, keys) = (branch.rows(), [(); 3].map(|()| rng.i64(..).rem_euclid(8)));
            rows.extend(keys[..2].iter().map(|k| (*k, number)));
            rows.remove(&keys[2]);
            let kinds = ["+I", "+I", "-D"].into_iter().zip(keys);
            table.write(kinds.map(|(kind, k)| json!([kind, k % 2, k, number])).collect());
            branch.advance(&table, &rows);
            Some("write")
        }
        (6, _) => {
            let mut compaction = CompactContext::new(table.table.clone());
            compaction.settings.full = true;
            compaction.apply(&|_| Ok(())).unwrap();
            branch.advance(&table, &branch.rows());
            Some("compact")
        }
        (7 | 8, _) if branch.tags.len() < 2 => {
            let (id, rows) = rng.choice(&branch.snapshots)?;
            tags::create(table.store(), &format!("t{number}"), Some(*id), None).unwrap();
            branch.tags.insert(format!("t{number}"), (*id, rows.clone()));
            Some("tag")
        }
        (7..10, _) => {
            branch.tags.remove(tag.as_ref()?);
            tags::delete(table.store(), &tag?).unwrap();
            Some("untag")
        }
        (10 | 11, Some(source)) if other != name => {
            let first = *source.snapshots.keys().next()?;
            let theirs = main.on(other).store().snapshots();
            branch.tags.retain(|name, (id, _)| {
                *id < first
                    || theirs.try_get(*id).unwrap().map(|it| it.mark())
                        == Some(table.store().tags().get(name).unwrap().snapshot.mark())
            });
            table.discarding().branches().fast_forward(other).unwrap();
            let earliest = table.store().snapshots().earliest_id().unwrap().unwrap();
            assert!(earliest <= first);
            branch.snapshots.retain(|id, _| (earliest..first).contains(id));

            branch.snapshots.extend(source.snapshots);
            branch.tags.extend(source.tags);
            Some("fast-forward")
        }
        (12, _) => {
            let target = *rng.choice(branch.snapshots.keys())?;
            roll_back(table.store(), RollbackTarget::Snapshot { snapshot_id: target }).unwrap();
            branch.snapshots.retain(|id, _| *id <= target);
            branch.tags.retain(|_, (id, _)| *id <= target);
            Some("roll back")
        }
        (13, _) => {
            let latest = *branch.snapshots.keys().last()?;
            table.expire_to("1");
            branch.snapshots.retain(|id, _| *id == latest);
            Some("expire")
        }
        (14, Some(_)) if rng.bool() => {
            main.branches().delete(other).unwrap();
            model.remove(other);
            Some("delete")
        }
        _ => {
            remove_orphans(table.store(), Some(now_millis()), false).unwrap();
            Some("clean")
        }
    }
}

#[test]
fn every_live_branch_and_tag_equals_the_model_after_each_step() {
    let mut done = std::collections::BTreeSet::new();
    for (seed, vectors) in [(1, "false"), (2, "true"), (3, "false")] {
        let layout = [("primary-key", "p,k"), ("partition", "p"), ("bucket", "1")];
        // A tag or a rollback may fall between new rows and their compaction.
        let marks =
            [("deletion-vectors.enabled", vectors), ("deletion-vectors.merge-on-read", vectors)];
        let options = [&layout[..], &marks].concat();
        let main = TestTable::new("p INT, k INT, v INT", &options);
        let (mut rng, mut model) =
            (Rng::with_seed(seed), BTreeMap::from([("main", Branch::default())]));
        for number in 0..STEPS {
            let Some(action) = step(&main, &mut model, &mut rng, number) else { continue };
            done.insert(action);
            assert_eq!(main.branches().list().unwrap().len() + 1, model.len());
            for (name, branch) in &model {
                let (table, at) =
                    (main.on(name), format!("seed {seed}, {action} {number}, {name}"));
                assert_eq!(table.rows(), listed(&branch.rows()), "{at}");
                assert!(
                    table.store().tags().names().unwrap().iter().eq(branch.tags.keys()),
                    "{at}"
                );
                for (tag, (id, rows)) in &branch.tags {
                    let past = [("scan.tag-name", &**tag)];
                    assert_eq!(table.with(&past).rows(), listed(rows), "{at}, {tag} of {id}");
                }
            }
        }
    }
    assert_eq!(done.len(), 10, "{done:?}");
}

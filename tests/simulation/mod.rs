//! Several processes work on one table, with simulated storage and time. They race, crash, meet
//! failing storage, share a user name and keep stale handles. After each step, every way to read
//! must give what the model says.
//!
//! `PAIMON_SIMULATION_SEEDS=first..end` chooses other seeds.

mod actor;
mod checks;
mod choices;
mod layout;
mod model;
mod readers;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use tempfile::TempDir;

use super::support::faults::Fault;
use super::support::in_memory::MemoryFileSystem;
use super::support::table::options;
use crate::catalog::{Catalog, open_catalog};
use crate::error::{ErrorCode, Result, ResultExt};
use crate::meta::{Snapshot, SnapshotMark};
use crate::runtime::Ambient;
use crate::store::FileStore;
use crate::table::{Identifier, Storage, Table};
use actor::{Actor, Operation, Outcome, Prepared};
use layout::{Buckets, Engine, Layout};
use model::{Effect, Possible, Row, State};
use readers::Follower;

const STEPS: usize = 250;
const PARTITIONS: i64 = 2;
const KEYS: i64 = 5;
const BRANCHES: [&str; 3] = ["main", "dev", "qa"];

fn catalog(storage: &Storage) -> Arc<dyn Catalog> {
    open_catalog(storage.clone(), options(&[("warehouse", "/warehouse")])).unwrap()
}

fn identifier(branch: &str) -> Identifier {
    Identifier::parse("db", "t", Some(branch)).unwrap()
}

fn load(storage: &Storage, branch: &str, pairs: &[(&str, &str)]) -> Result<Arc<dyn Table>> {
    catalog(storage).load_table(&identifier(branch), options(pairs))
}

/// A snapshot as it was when it was the latest.
#[derive(Clone)]
struct Seen {
    visible: Vec<Row>,
    possible: Possible,
}

#[derive(Default)]
struct Branch {
    possible: Possible,
    /// The last few batches that commits were given.
    offered: Vec<Prepared>,
    follower: Option<Follower>,
    followed_to: Option<SnapshotMark>,
}

struct World {
    layout: Layout,
    disk: MemoryFileSystem,
    random: Rng,
    actors: Vec<Actor>,
    _cache_directory: TempDir,
    branches: BTreeMap<&'static str, Branch>,
    /// By the name of the snapshot's delta.
    seen: HashMap<String, Seen>,
    serial: i64,
    /// For so many more steps the last actor streams, so that its compactions can end.
    streak: usize,
    /// The files of batches up to this one may have been deleted on purpose.
    cleaned_up_to: i64,
    story: Vec<String>,
    /// The kinds of operation that have succeeded.
    done: BTreeSet<String>,
}

impl World {
    fn new(seed: u64) -> Self {
        let (layout, disk) = (Layout::of_seed(seed), MemoryFileSystem::new(seed));
        // The checks read without it, so that they still see a file that is lost.
        let cache_directory = TempDir::new().unwrap();
        let cache = options(&[
            ("local-cache.enabled", if seed % 5 == 4 { "true" } else { "false" }),
            ("local-cache.dir", cache_directory.path().to_str().unwrap()),
            ("local-cache.max-size", "16 mb"),
        ]);
        let actors = [("main", true), ("main", true), ("main", false), ("dev", true)]
            .map(|(branch, has_background)| Actor::new(&disk, &cache, branch, has_background))
            .into();
        let (branches, seen, story, done) = Default::default();
        let mut world = Self {
            layout,
            disk,
            random: Rng::with_seed(seed),
            actors,
            _cache_directory: cache_directory,
            branches,
            seen,
            serial: 0,
            streak: 0,
            cleaned_up_to: 0,
            story,
            done,
        };
        catalog(&world.new_process()).create_database("db", &options(&[])).unwrap();
        world.create_table();
        world
    }

    fn new_process(&self) -> Storage {
        self.disk.process(self.disk.clone())
    }

    fn store(&self, branch: &str) -> Option<Arc<FileStore>> {
        let table = load(&self.new_process(), branch, &[]).optional().unwrap()?;
        Some(table.as_file_store("test").unwrap().store().clone())
    }

    /// One that is retained or tagged, and was the latest after some step.
    fn known_snapshot(&mut self, branch: &str) -> Option<(Snapshot, Seen)> {
        let store = self.store(branch)?;
        let (first, last) = store.snapshots().id_range().unwrap()?;
        let id = match self.random.u8(..4) {
            0 => self.random.choice(store.tags().all().unwrap())?.1.snapshot.id,
            1 => self.random.i64(first..=last),
            _ => (last - self.random.i64(0..4)).max(first),
        };
        let tagged = || {
            store
                .tags()
                .all()
                .unwrap()
                .into_iter()
                .map(|(_, tag)| tag.snapshot)
                .find(|snapshot| snapshot.id == id)
        };
        let snapshot = store.snapshots().try_get(id).unwrap().or_else(tagged)?;
        let seen = self.seen.get(&snapshot.delta_manifest_list)?.clone();
        Some((snapshot, seen))
    }

    fn create_table(&mut self) {
        catalog(&self.new_process())
            .create_table(&identifier("main"), &self.layout.definition())
            .unwrap();
        let old = std::mem::take(&mut self.branches).remove("main").unwrap_or_default();
        self.branches.insert("main", Branch { possible: [State::default()].into(), ..old });
    }

    /// Returns whether anything happened.
    fn step(&mut self) -> bool {
        let changes_before = self.disk.clock.now_millis();
        match self.random.u16(..1000) {
            0..3 => {
                self.story.push("drop and create".into());
                catalog(&self.new_process()).drop_table(&identifier("main")).unwrap();
                self.create_table();
                self.cleaned_up_to = self.serial;
                self.check("main", self.branches["main"].possible.clone());
            }
            3..15 => {
                self.story.push("an hour passes".into());
                self.disk.clock.sleep(Duration::from_secs(3601));
            }
            15..55 => return self.change_branches().is_some(),
            _ => {
                self.streak = match self.streak {
                    0 if self.random.u8(..50) == 0 => 15,
                    left => left.saturating_sub(1),
                };
                let last = self.actors.len() - 1;
                let place = if self.streak > 0 { last } else { self.random.usize(..=last) };
                let mut actor = self.actors.swap_remove(place);
                let name = actor.branch;
                let possible =
                    self.branches.contains_key(name).then(|| self.act(&mut actor)).flatten();
                self.actors.push(actor);
                let Some(possible) = possible else { return false };
                // The clock moves with each change to storage.
                if self.disk.clock.now_millis() != changes_before
                    || possible != self.branches[name].possible
                {
                    self.check(name, possible);
                    let other = *self.random.choice(self.branches.keys()).unwrap();
                    if other != name {
                        self.check(other, self.branches[other].possible.clone());
                    }
                }
            }
        }
        true
    }

    fn change_branches(&mut self) -> Option<()> {
        let main = load(&self.new_process(), "main", &[]).unwrap();
        let (main, name) = (main.as_file_store("test").unwrap(), BRANCHES[self.random.usize(1..3)]);
        let free = BRANCHES.into_iter().find(|name| !self.branches.contains_key(name));
        let changed = match (self.branches.contains_key(name), free.filter(|_| self.random.bool()))
        {
            (false, _) => {
                let tag = self.random.choice(main.store().tags().all().unwrap());
                let possible = match &tag {
                    Some((_, tag)) => {
                        self.seen.get(&tag.snapshot.delta_manifest_list)?.possible.clone()
                    }
                    None => [State::default()].into(),
                };
                let tag = tag.map(|(name, _)| name);
                self.story.push(format!("create {name} from {tag:?}"));
                main.branches().create(name, tag.as_deref()).unwrap();
                self.branches.insert(name, Branch { possible, ..Branch::default() });
                name
            }
            (true, Some(new_name)) => {
                self.story.push(format!("rename {name} to {new_name}"));
                main.branches().rename(name, new_name).unwrap();
                let possible = self.branches.remove(name)?.possible;
                self.branches.insert(new_name, Branch { possible, ..Branch::default() });
                new_name
            }
            (true, None) => {
                self.story.push(format!("delete {name}"));
                main.branches().delete(name).unwrap();
                self.branches.remove(name);
                self.cleaned_up_to = self.serial;
                "main"
            }
        };
        self.check(changed, self.branches[changed].possible.clone());
        Some(())
    }

    /// Returns the states that the actor's branch may be in afterwards.
    fn act(&mut self, actor: &mut Actor) -> Option<Possible> {
        let (name, trouble) = (actor.branch, self.random.u8(..10));
        let rival =
            self.actors.iter().position(|other| other.branch == name).filter(|_| trouble < 2);
        let operation = self.choose(actor, rival.is_some())?;
        let before = self.branches[name].possible.clone();
        let store = self.store(name).unwrap();
        let history: Vec<_> =
            store.snapshots().newest_first().map(|snapshot| snapshot.unwrap().mark()).collect();

        let raced = rival.and_then(|place| self.arm_race(actor, place));
        let crashes = trouble == 2;
        if crashes || trouble == 3 {
            let (fault, calls) =
                [(Fault::Refuse, 60), (Fault::LoseReply, 14)][self.random.usize(..2)];
            actor.faults.fail_nth(self.random.usize(..calls), fault, crashes);
        }
        let mut outcome = actor.perform(&operation);
        let faults = actor.faults.clone();
        if crashes {
            actor.restart(&self.disk);
        }
        let mut has_failed = faults.heal();
        self.story
            .push(format!("{name}: {}, faults: {has_failed}", describe(&operation, &outcome)));
        if has_failed
            && outcome.result.is_err()
            && matches!(operation, Operation::FastForward { .. })
        {
            // The first try may have replaced the schema of the actor's handle.
            actor.perform(&Operation::Reload);
            (outcome, has_failed) = (actor.perform(&operation), false);
            self.story.push(format!("  again: {:?}", outcome.result));
        }

        let mut possible = Possible::new();
        let mut rival = None;
        if let Some(race) = raced {
            let (other, operation, outcome) = race.lock().unwrap().take().unwrap();
            self.actors.push(other);
            rival = outcome.map(|outcome| (operation, outcome));
        }
        if let Some((other, other_outcome)) = &rival {
            self.story.push(format!("  meanwhile {}", describe(other, other_outcome)));
            let rival_first = self.after(name, other, other_outcome, false, &before);
            possible = self.after(name, &operation, &outcome, has_failed, &rival_first);
        } else if !has_failed {
            self.check_undisturbed(&operation, &outcome, &before, &history);
        }
        let own_first = self.after(name, &operation, &outcome, has_failed, &before);
        possible.extend(match &rival {
            Some((other, other_outcome)) => {
                self.after(name, other, other_outcome, false, &own_first)
            }
            None => own_first,
        });
        Some(possible)
    }

    /// Lets another actor run a whole operation between two calls that `actor` makes to storage.
    fn arm_race(&mut self, actor: &Actor, place: usize) -> Option<Race> {
        let rival = self.actors.swap_remove(place);
        let Some(operation) = self.choose(&rival, true) else {
            self.actors.push(rival);
            return None;
        };
        let race: Race = Arc::new(Mutex::new(Some((rival, operation, None))));
        let (counts_reads, calls, shared) = (self.random.bool(), AtomicUsize::new(0), race.clone());
        let moment = self.random.usize(..if counts_reads { 50 } else { 10 });
        actor.faults.set_rule(move |call| {
            if (counts_reads || !call.only_reads())
                && calls.fetch_add(1, Ordering::Relaxed) == moment
            {
                let mut race = shared.lock().unwrap();
                let (rival, operation, outcome) = race.as_mut().unwrap();
                *outcome = Some(rival.perform(operation));
            }
            None
        });
        Some(race)
    }

    /// The states that an outcome allows.
    fn after(
        &mut self,
        name: &str,
        operation: &Operation,
        outcome: &Outcome,
        has_failed: bool,
        before: &Possible,
    ) -> Possible {
        let replaces_history =
            matches!(operation, Operation::RollBack { .. } | Operation::FastForward { .. });
        let recovers = matches!(
            operation,
            Operation::Commit { recovers: true } | Operation::Replay { recovers: true, .. }
        );
        let (may_apply, must_apply) = match outcome.result.as_ref().map_err(|error| error.code()) {
            // Once files and snapshots are gone, a recovery has only the user's identifiers to go by.
            Ok(()) => (
                true,
                !recovers
                    || outcome.batch.as_ref().is_none_or(|batch| batch.serial > self.cleaned_up_to),
            ),
            Err(ErrorCode::CommitUnknown) => (true, false),
            Err(ErrorCode::Io) => {
                assert!(has_failed, "{outcome:?}");
                (replaces_history, false)
            }
            Err(
                ErrorCode::Conflict
                | ErrorCode::InvalidState
                | ErrorCode::NotFound
                | ErrorCode::SnapshotExpired
                | ErrorCode::AlreadyExists,
            ) => (false, false),
            Err(ErrorCode::InvalidArgument)
                if matches!(outcome.effect, Effect::Commit { overwrites: true, .. }) =>
            {
                (false, false)
            }
            Err(_) => panic!("{outcome:?}"),
        };
        if replaces_history || matches!(operation, Operation::RemoveOrphans | Operation::Abort) {
            self.cleaned_up_to = self.serial;
        }
        if outcome.result.is_ok() {
            self.done.insert(
                format!("{operation:?}").chars().take_while(char::is_ascii_alphabetic).collect(),
            );
        }
        let offered = &mut self.branches.get_mut(name).unwrap().offered;
        if let Some(batch) = outcome
            .batch
            .as_ref()
            .filter(|batch| offered.iter().all(|old| old.serial != batch.serial))
        {
            offered.insert(0, batch.clone());
            offered.truncate(8);
        }
        let mut possible =
            if may_apply { outcome.effect.on(&self.layout, before) } else { Possible::new() };
        // Such a writer drops the rows of keys that exist, which an overwrite may remove afterwards.
        let drops_rows = (self.layout.buckets, self.layout.engine)
            == (Buckets::CrossPartition, Some(Engine::FirstRow));
        let was_dropped = drops_rows
            && !matches!(operation, Operation::Insert { .. })
            && outcome.batch.as_ref().is_some_and(|batch| !batch.has_messages);
        // A batch goes in once, even if a fast-forward has discarded it since.
        let was_taken = |batch: &Prepared| {
            batch.serial <= self.cleaned_up_to
                && self
                    .seen
                    .values()
                    .flat_map(|seen| &seen.possible)
                    .any(|state| state.taken.contains(&batch.serial))
        };
        let may_do_nothing =
            !must_apply || was_dropped || outcome.batch.as_ref().is_some_and(was_taken);
        possible.extend(before.iter().filter(|_| may_do_nothing).cloned());
        // A commit can stop a fast-forward at any state on its way.
        if matches!(operation, Operation::FastForward { .. })
            && outcome.result.as_ref().is_err_and(|error| error.code() == ErrorCode::Conflict)
        {
            possible.extend(
                self.seen.values().flat_map(|seen| seen.possible.clone()).chain([State::default()]),
            );
        }
        possible
    }

    /// `history` has the marks of the branch's snapshots before the operation, newest first.
    fn check_undisturbed(
        &self,
        operation: &Operation,
        outcome: &Outcome,
        before: &Possible,
        history: &[SnapshotMark],
    ) {
        match (operation, &outcome.result) {
            (Operation::Insert { .. }, Err(error)) => {
                panic!("a new writer that ran alone failed: {error}")
            }
            (Operation::Edit { .. } | Operation::Rewrite, Err(error))
                if error.code() == ErrorCode::Conflict =>
            {
                assert!(error.to_string().contains("no scan shows"), "it ran alone: {error}");
            }
            (
                Operation::Expire | Operation::RemoveOrphans | Operation::Compact { .. },
                Err(error),
            ) => {
                assert_eq!(error.code(), ErrorCode::InvalidState, "{error}");
            }
            (Operation::FastForward { discards: false, to, .. }, Ok(())) => {
                // A batch of ignored deletes is taken without a snapshot.
                let keeps = |new: &State, old: &State| {
                    new.taken.is_superset(&old.taken)
                        || self.layout.ignores_deletes && new.rows == old.rows
                };
                let keeps_all = |old: &State| to.iter().any(|new| keeps(new, old));
                assert!(before.iter().any(keeps_all), "the fast-forward discarded commits");
            }
            (
                Operation::Commit { recovers: false } | Operation::Replay { recovers: false, .. },
                Ok(()),
            ) => {
                let Some(Prepared { basis: Some(basis), serial, has_messages: true, .. }) =
                    &outcome.batch
                else {
                    return;
                };
                let is_replaced = history.iter().any(|mark| mark.id == basis.id && mark != basis)
                    || basis.id > history.first().map_or(0, |latest| latest.id);
                let adds_nothing = before.iter().any(|state| state.taken.contains(serial))
                    || outcome
                        .effect
                        .on(&self.layout, before)
                        .iter()
                        .any(|after| before.iter().any(|state| state.rows == after.rows));
                assert!(!is_replaced || adds_nothing, "rows of a replaced history were committed");
            }
            _ => {}
        }
    }
}

/// The rival, what it does, and how that ended if its moment came.
type Race = Arc<Mutex<Option<(Actor, Operation, Option<Outcome>)>>>;

fn describe(operation: &Operation, outcome: &Outcome) -> String {
    let what = match (operation, &outcome.batch) {
        (Operation::RollBack { snapshot, .. }, _) => format!("roll back to {snapshot}"),
        (Operation::FastForward { source, discards, .. }, _) => {
            format!("fast-forward to {source}, discarding: {discards}")
        }
        (Operation::Commit { recovers } | Operation::Replay { recovers, .. }, Some(batch)) => {
            format!(
                "commit {} (recovering: {recovers}, basis {:?}) {:?}",
                batch.serial,
                batch.basis.map(|mark| mark.id),
                batch.effect
            )
        }
        _ => format!("{operation:?}"),
    };
    format!(
        "{what} -> {:?}",
        outcome.result.as_ref().map_err(|error| (error.code(), error.to_string()))
    )
}

#[test]
fn every_reader_agrees_with_the_model_after_each_step() {
    let seeds = std::env::var("PAIMON_SIMULATION_SEEDS").unwrap_or("0..18".into());
    let [first, end] =
        <[&str; 2]>::from(seeds.split_once("..").unwrap()).map(|seed| seed.parse().unwrap());
    let mut done = BTreeSet::new();
    for seed in first..end {
        let mut world = World::new(seed);
        let run = catch_unwind(AssertUnwindSafe(|| {
            std::iter::repeat_with(|| world.step()).filter(|acted| *acted).take(STEPS).count()
        }));
        if let Err(panic) = run {
            eprintln!("seed {seed}: {:?}\n{}", world.layout, world.story.join("\n"));
            resume_unwind(panic);
        }
        done.append(&mut world.done);
    }
    assert!(end - first < 18 || done.len() == 22, "only {done:?} succeeded");
}

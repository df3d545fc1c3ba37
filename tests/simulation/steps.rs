//! One step: a process acts, perhaps against a rival or on failing storage.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::actor::Actor;
use super::model::{Possible, State};
use super::operation::{Operation, Outcome, describe};
use super::setting::{BRANCHES, catalog, identifier, load};
use super::world::{Branch, World};
use crate::runtime::Ambient;
use crate::tests::support::faults::Fault;

/// The rival, what it does, and how that ended if its moment came.
type Race = Arc<Mutex<Option<(Actor, Operation, Option<Outcome>)>>>;

impl World {
    /// Returns whether anything happened.
    pub(super) fn step(&mut self) -> bool {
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
}

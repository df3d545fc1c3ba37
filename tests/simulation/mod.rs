//! Several processes work on one table, with simulated storage and time. They race, crash, meet
//! failing storage, share a user name and keep stale handles. After each step, every way to read
//! must give what the model says.
//!
//! `PAIMON_SIMULATION_SEEDS=first..end` chooses other seeds.

mod actor;
mod checks;
mod choices;
mod judging;
mod layout;
mod model;
mod operation;
mod readers;
mod setting;
mod staging;
mod steps;
mod world;

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use world::World;

const STEPS: usize = 250;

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

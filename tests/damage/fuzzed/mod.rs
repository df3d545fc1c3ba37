//! The fuzzer's targets, on their seeds and on the inputs that once brought out a fault.

mod codec_seeds;
mod data_seeds;
mod job_seeds;
mod search_seeds;
mod service_seeds;
mod table_seeds;
mod variant_seeds;

use std::fs;
use std::path::Path;

use super::{confined, run_case};
use crate::fuzz::{TARGETS, run};
use crate::tests::support::blobs::files_ending;

/// Valid inputs, by target.
#[derive(Default)]
struct Seeds(Vec<(&'static str, Vec<u8>)>);

impl Seeds {
    fn add(&mut self, target: &'static str, choices: &[usize], content: impl AsRef<[u8]>) {
        let choices = choices.iter().map(|choice| u8::try_from(*choice).unwrap());
        self.0.push((target, choices.chain(content.as_ref().iter().copied()).collect()));
    }
}

/// `make fuzz` names a directory in `PAIMON_FUZZ_CORPUS`, to have the seeds stored there.
#[test]
fn each_target_accepts_its_seeds() {
    let mut seeds = Seeds::default();
    table_seeds::add_all(&mut seeds);
    data_seeds::add_all(&mut seeds);
    variant_seeds::add_all(&mut seeds);
    search_seeds::add_all(&mut seeds);
    codec_seeds::add_all(&mut seeds);
    job_seeds::add_all(&mut seeds);
    service_seeds::add_all(&mut seeds);
    let mut refusals = Vec::new();
    for (number, (target, seed)) in seeds.0.iter().enumerate() {
        if let Some(corpus) = std::env::var_os("PAIMON_FUZZ_CORPUS") {
            let directory = Path::new(&corpus).join(target);
            fs::create_dir_all(&directory).unwrap();
            fs::write(directory.join(format!("seed-{number}")), seed).unwrap();
        }
        let refusal = run(target, seed).err();
        refusals.extend(
            refusal.map(|error| format!("{target} {:?}: {error}", &seed[..seed.len().min(3)])),
        );
    }
    assert!(refusals.is_empty(), "{refusals:#?}");
    for (target, _) in TARGETS {
        assert!(seeds.0.iter().any(|(seeded, _)| *seeded == target), "{target} has no seed");
    }
}

#[test]
fn old_faults_stay_fixed() {
    confined("fuzzed::old_faults_stay_fixed", || {
        let inputs = files_ending(concat!(env!("CARGO_MANIFEST_DIR"), "/fuzz/regressions"), "");
        assert!(!inputs.is_empty());
        for (file, input) in &inputs {
            let target = file.rsplit('/').nth(1).unwrap();
            eprintln!("refused: {}", run_case(file, || run(target, input)).unwrap_err());
        }
    });
}

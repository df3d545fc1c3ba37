//! Damaged and extreme input, in a child process with little memory, stack and time.

mod depths;
mod files;
mod fuzzed;
mod harm;
mod tables;
mod trial;

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use crate::catalog::open_catalog;
use crate::error::Result;
use crate::options::RawOptions;
use crate::runtime::{Env, Runtime, RuntimeConfig};
use crate::table::{Identifier, Table};
use crate::tests::support::table::{TestTable, options};

const MEMORY_BYTES: u64 = 1 << 30;
const STACK_BYTES: usize = 256 << 10;
const SECONDS_PER_CASE: u32 = 10;
const IN_CHILD: &str = "PAIMON_DAMAGE_CHILD";

/// Runs the calling test, whose path below this module is `test`, again in a process of its own.
fn confined(test: &str, work: impl FnOnce()) {
    if std::env::var_os(IN_CHILD).is_some() {
        let limit = libc::rlimit { rlim_cur: MEMORY_BYTES, rlim_max: MEMORY_BYTES };
        // SAFETY: the pointer is to a live value.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_DATA, &limit) }, 0);
        return work();
    }
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", "--nocapture", &format!("tests::damage::{test}")]);
    let output = child.env(IN_CHILD, "1").env("RUST_BACKTRACE", "0").output().unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    let lines: Vec<_> = log.lines().collect();
    let has_passed = String::from_utf8_lossy(&output.stdout).contains(" 1 passed");
    let tail = lines[lines.len().saturating_sub(if has_passed { 1 } else { 25 })..].join("\n");
    assert!(has_passed, "{}:\n{tail}", output.status);
    println!("{test}: {tail}");
}

/// As a host's small thread would. A signal ends the process if it takes too long.
fn run_case<T: Send>(name: &str, work: impl FnOnce() -> T + Send) -> T {
    run_case_on(STACK_BYTES, name, work)
}

fn run_case_on<T: Send>(stack_bytes: usize, name: &str, work: impl FnOnce() -> T + Send) -> T {
    eprintln!("{name}");
    // SAFETY: it takes no pointers.
    let set_alarm = |seconds| unsafe { libc::alarm(seconds) };
    set_alarm(SECONDS_PER_CASE);
    let thread = std::thread::Builder::new().stack_size(stack_bytes);
    let result = std::thread::scope(|scope| thread.spawn_scoped(scope, work).unwrap().join());
    set_alarm(0);
    result.unwrap()
}

/// With nothing cached, and all work on the calling thread.
fn load_afresh(table: &TestTable) -> Result<Arc<dyn Table>> {
    let env = Env::new(Runtime::new(RuntimeConfig { threads: 0, ..RuntimeConfig::default() }));
    let warehouse = Path::new(table.table.location()).ancestors().nth(2).unwrap();
    open_catalog(&env, options(&[("warehouse", warehouse.to_str().unwrap())]))?
        .load_table(&Identifier::parse("db", "t", None)?, RawOptions::default())
}

/// How thorough the search is.
fn rounds() -> usize {
    std::env::var("PAIMON_DAMAGE_ROUNDS").map_or(2, |text| text.parse().unwrap())
}

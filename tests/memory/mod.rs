//! A scope's memory limit is true, and work costs in proportion to its size.

mod allocator;
mod edits;
mod growth;
mod key_indexes;
mod limits;
mod metadata;
mod refusals;
mod shapes;

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;

use self::shapes::Shape;
use crate::error::Result;
use crate::runtime::{Env, Runtime, RuntimeConfig, Scope, ScopeConfig};
use crate::table::{ReadContext, ScanContext, Table, open_by_path};
use crate::tests::support::table::options;

/// The size of each of the runtime's caches.
const CACHE_BYTES: usize = 512 << 10;

/// The table under a new scope, in a runtime of its own.
fn open(path: &str, config: ScopeConfig, pairs: &[(&str, &str)]) -> (Arc<dyn Table>, Arc<Scope>) {
    let runtime = Runtime::new(RuntimeConfig {
        threads: 2,
        metadata_cache_bytes: CACHE_BYTES,
        lookup_cache: crate::runtime::LookupCacheConfig {
            memory_bytes: CACHE_BYTES,
            ..Default::default()
        },
        ..RuntimeConfig::default()
    });
    let scope = Arc::new(Scope::new(config));
    let env = Env::new(runtime).with_scope(scope.clone());
    (open_by_path(&env, path, None, options(pairs)).unwrap(), scope)
}

fn limited_to(bytes: usize) -> ScopeConfig {
    ScopeConfig { memory_limit: Some(bytes as u64), ..ScopeConfig::default() }
}

/// Asserts that the table has the newest version of each key, once.
fn read_and_check(shape: &Shape, table: &Arc<dyn Table>) -> Result<()> {
    let plan = ScanContext::new(table.clone()).new_scan()?.next_plan()?.unwrap_or_default();
    let (mut count, mut sum) = (0, 0);
    for batch in ReadContext::new(table.clone()).new_read()?.read_splits(plan.splits)? {
        let batch = batch?;
        shape.check(&table.schema().fields, &batch.columns);
        count += batch.rows as i64;
        sum += batch.columns[0].as_primitive::<Int64Type>().values().iter().sum::<i64>();
    }
    assert_eq!((count, sum), (shape.keys, shape.keys * (shape.keys - 1) / 2));
    Ok(())
}

//! Publishing a snapshot through the catalog that keeps the table's history.

use super::publication::{Publication, unknown};
use crate::error::{ErrorCode, Result};
use crate::meta::{PartitionStatistics, Snapshot, VersionCatalog};
use crate::store::FileStore;

/// How often the same snapshot is sent while the catalog neither has it nor answers.
const SEND_ATTEMPTS: u32 = 3;

pub(super) fn publish(
    catalog: &dyn VersionCatalog,
    store: &FileStore,
    publication: &Publication<'_>,
) -> Result<bool> {
    let Publication { base, snapshot, files } = *publication;
    let statistics = PartitionStatistics::of_entries(store.paths().partition_names(), files)?;
    let base_uuid = base.and_then(|base| base.uuid.as_deref());
    store.env().check()?;
    let store = &*store.with_io(store.io().uncancellable());
    let mut doubt = None;
    for attempt in 0..SEND_ATTEMPTS {
        let env = store.env();
        let answer = catalog.commit(env, store.branch(), base_uuid, snapshot, &statistics);
        let is_refused = answer.is_ok();
        match answer {
            Ok(true) => return Ok(true),
            Ok(false) => {}
            Err(error) if doubt.is_some() || error.code() == ErrorCode::CommitUnknown => {
                doubt = Some(error);
            }
            Err(error) => return Err(error),
        }
        // Even a refusal is checked: a proxy that repeats a request is refused its own commit.
        match (holder_of(store, snapshot.id), &doubt) {
            (Ok(Some(holder)), _) => return Ok(is_same_commit(&holder, snapshot)),
            (Ok(None), None) => return Ok(false),
            (Err(error), None) => return Err(unknown(snapshot.id, error)),
            _ if is_refused || attempt + 1 == SEND_ATTEMPTS => break,
            // Sending it again is safe, since an id is given out only once.
            _ => drop(env.sleep(store.options().commit.min_retry_wait * (1 << attempt))),
        }
    }
    Err(unknown(snapshot.id, doubt.map(|error| error.to_string()).unwrap_or_default()))
}

/// The published snapshot with this id, if there is one to be found.
fn holder_of(store: &FileStore, id: i64) -> Result<Option<Snapshot>> {
    let snapshots = store.snapshots();
    match snapshots.latest()? {
        Some(latest) if latest.id == id => Ok(Some(latest)),
        Some(latest) if latest.id > id => match snapshots.in_catalog(Some(id))? {
            None => snapshots.try_get(id),
            found => Ok(found),
        },
        _ => Ok(None),
    }
}

/// An older server drops the UUID, but the name of the delta is as unique.
fn is_same_commit(a: &Snapshot, b: &Snapshot) -> bool {
    a.delta_manifest_list == b.delta_manifest_list
}

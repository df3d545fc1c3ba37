//! Decodes the rest of a partition in the background, once keys have touched a good part of it.
//! One caller's misses come one at a time, and would leave the other threads idle.

use std::sync::{Arc, Mutex};

use super::file::{Columns, OpenFiles, Reader};
use super::layout::Layout;
use crate::error::Result;
use crate::runtime::{Env, Scope, Task};
use crate::store::FileStore;

/// How many calls with a miss go by between two looks at what has been decoded.
const MISSES_PER_LOOK: u64 = 16;
/// At most this many values are decoded ahead for each one that a miss has decoded.
const AHEAD_FACTOR: u64 = 16;

/// Dropping it stops the work, and waits for it.
pub(super) struct ReadAhead {
    /// Under `scope`.
    store: Arc<FileStore>,
    scope: Arc<Scope>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    misses: u64,
    running: Option<Task<()>>,
    begun: Vec<Arc<Layout>>,
    /// What those will take of the cache.
    bytes: u64,
}

impl ReadAhead {
    pub(super) fn new(store: &Arc<FileStore>) -> Self {
        let scope = Arc::new(store.env().scope().child());
        let store = store.with_io(store.io().with_scope(scope.clone()));
        Self { store, scope, state: Mutex::default() }
    }

    /// How many threads a call may decode on, its own included, without competing with this work.
    pub(super) fn threads_left(&self, env: &Env) -> usize {
        let is_running = |state: &State| state.running.as_ref().is_some_and(|it| !it.is_finished());
        match env.is_remote() && !env.is_memory_limited() {
            true => usize::MAX,
            false => env
                .workers()
                .saturating_sub(self.state.try_lock().is_ok_and(|state| is_running(&state)).into()),
        }
    }

    /// `wanted` are the places of the columns that lookups return.
    pub(super) fn after_miss(
        &self,
        layout: &Arc<Layout>,
        columns: &Arc<Columns>,
        wanted: &[usize],
    ) {
        let (env, Ok(mut state)) = (self.store.env(), self.state.try_lock()) else { return };
        state.misses += 1;
        if state.misses % MISSES_PER_LOOK != 0
            || env.threads() == 0
            || state.running.as_ref().is_some_and(|task| !task.is_finished())
            || state.begun.iter().any(|begun| Arc::ptr_eq(begun, layout))
        {
            return;
        }
        let others = wanted.iter().filter(|place| !columns.keys.contains(place));
        let places: Vec<usize> = columns.keys.iter().chain(others).copied().collect();
        let (mut values, mut decoded_values, mut decoded_bytes) = (0_u64, 0, 0);
        for (_, file) in layout.files() {
            values = values.saturating_add(file.meta.row_count.saturating_mul(places.len() as u64));
            let (values, bytes) = file.decoded();
            (decoded_values, decoded_bytes) = (decoded_values + values, decoded_bytes + bytes);
        }
        if decoded_values <= values / AHEAD_FACTOR {
            return;
        }
        let bytes = (decoded_bytes as f64 / decoded_values as f64 * values as f64) as u64;
        if state.bytes + bytes > env.lookup_cache().memory().capacity() as u64 / 8 * 7 {
            return;
        }
        state.bytes += bytes;
        state.begun.push(layout.clone());
        let (store, layout, columns) = (self.store.clone(), layout.clone(), columns.clone());
        // Its failure is dropped: the lookup that needs the block will meet it again.
        state.running = Some(env.spawn(move || decode_all(&store, &layout, &columns, &places)));
    }
}

impl Drop for ReadAhead {
    fn drop(&mut self) {
        self.scope.cancel();
    }
}

/// Newest files first, since those answer the most keys.
fn decode_all(
    store: &Arc<FileStore>,
    layout: &Layout,
    columns: &Columns,
    places: &[usize],
) -> Result<()> {
    let mut files: Vec<_> = layout.files().collect();
    files.sort_by_key(|(_, file)| std::cmp::Reverse(file.meta.max_sequence_number));
    for (bucket, file) in files {
        let reader =
            Reader { file, bucket: &bucket.files, store, columns, open: &OpenFiles::default() };
        places.iter().try_for_each(|place| reader.decode_all(*place))?;
    }
    Ok(())
}

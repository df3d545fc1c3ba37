//! Rows that wait for the end of an edit, on the disk once they are many.

use std::sync::Arc;

use arrow_array::Int8Array;

use crate::edit::editor::may_hold;
use crate::error::{Error, Result};
use crate::io::{SpillFile, SpilledRun};
use crate::runtime::{Env, Reservation};
use crate::store::FileStore;
use crate::types::{Batch, native_values};
use crate::write::Rows;

/// Its batches end in a column of row kinds. Those on the disk are the older ones.
pub(super) struct Queue {
    env: Env,
    spill: SpillFile,
    spilled: SpilledRun,
    held: Vec<Batch>,
    memory: Reservation,
}

impl Queue {
    pub(super) fn new(store: &FileStore) -> Result<Self> {
        let env = store.env();
        Ok(Self {
            env: env.clone(),
            spill: SpillFile::new(env, store.options().read.spill_directory.as_deref()),
            spilled: SpilledRun::default(),
            held: Vec::new(),
            memory: env.reserve(0)?,
        })
    }

    pub(super) fn push(&mut self, Rows { mut batch, kinds }: Rows) -> Result<()> {
        if batch.rows == 0 {
            return Ok(());
        }
        batch.columns.push(Arc::new(Int8Array::new(kinds, None)));
        let fits = may_hold(&self.env, &mut self.memory, batch.memory_size());
        self.held.push(batch);
        if !fits {
            self.held
                .drain(..)
                .try_for_each(|batch| self.spill.append(&mut self.spilled, &batch))?;
            self.memory.resize(0)?;
        }
        Ok(())
    }

    /// In the order in which they came.
    pub(super) fn into_rows(self) -> impl Iterator<Item = Result<Rows>> {
        let Self { env, spilled, held, mut memory, .. } = self;
        let release = move |batch: Batch| {
            memory.resize(memory.bytes().saturating_sub(batch.memory_size())).map(|()| batch)
        };
        spilled.into_batches(&env).chain(held.into_iter().map(release)).map(|batch| {
            let mut batch = batch?;
            let kinds =
                batch.columns.pop().ok_or_else(|| Error::internal("rows lack their kinds"))?;
            Ok(Rows { batch, kinds: native_values(&kinds) })
        })
    }
}

//! One reading of some manifests, and the memory that its files are charged to.

use std::sync::{Arc, Mutex, PoisonError};

use super::Bucket;
use super::share::Share;
use crate::error::{Error, Result};
use crate::runtime::{Env, Reservation, lock};

/// A thread charges its entries so many bytes at a time.
const GRAIN_BYTES: usize = 32 << 10;
/// A bucket or a piece of one, and its first split.
pub(super) const BYTES_PER_BUCKET: usize = 400;

pub(super) struct Pass<'a> {
    /// `None` for all entries.
    pub(super) share: Option<&'a Share>,
    /// Past this it is refused, so that its caller tries a smaller one.
    aim: Option<usize>,
    /// Whether a smaller one would hold fewer DELETEs too.
    pub(super) aims_for_deletes: bool,
    files: Mutex<Reservation>,
    deletes: Mutex<Reservation>,
}

/// What one thread has taken and not yet charged.
#[derive(Default)]
pub(super) struct Unpaid(usize);

impl<'a> Pass<'a> {
    pub(super) fn new(env: &Env, share: Option<&'a Share>, aim: Option<usize>) -> Result<Self> {
        let [files, deletes] = [env.reserve(0)?, env.reserve(0)?].map(Mutex::new);
        Ok(Self { share, aim, aims_for_deletes: true, files, deletes })
    }

    pub(super) fn whole(env: &Env) -> Result<Self> {
        Self::new(env, None, None)
    }

    #[inline]
    pub(super) fn charge_file(&self, unpaid: &mut Unpaid, bytes: usize) -> Result<()> {
        unpaid.0 += bytes;
        if unpaid.0 < GRAIN_BYTES { Ok(()) } else { self.settle(unpaid) }
    }

    pub(super) fn settle(&self, unpaid: &mut Unpaid) -> Result<()> {
        charge(&self.files, std::mem::take(&mut unpaid.0), self.aim)
    }

    pub(super) fn charge_deletes(&self, bytes: usize) -> Result<()> {
        charge(&self.deletes, bytes, self.aim.filter(|_| self.aims_for_deletes))
    }

    /// How much it had come to hold.
    pub(super) fn into_bytes(self) -> usize {
        lock(&self.files).bytes() + lock(&self.deletes).bytes()
    }

    /// Joins the pieces of buckets, which stay charged until the last of them is gone.
    pub(super) fn hand_over<F: Clone>(self, pieces: Vec<Bucket<F>>) -> Result<Vec<Bucket<F>>> {
        let (count, mut buckets) = (pieces.len(), Bucket::gather(pieces));
        let mut memory = self.files.into_inner().unwrap_or_else(PoisonError::into_inner);
        memory.resize(memory.bytes().saturating_sub((count - buckets.len()) * BYTES_PER_BUCKET))?;
        let memory = Arc::new(memory);
        buckets.iter_mut().for_each(|bucket| bucket.memory = Some(memory.clone()));
        Ok(buckets)
    }
}

fn charge(memory: &Mutex<Reservation>, bytes: usize, aim: Option<usize>) -> Result<()> {
    let mut memory = lock(memory);
    let total = memory.bytes() + bytes;
    match aim {
        None => memory.resize(total).map_err(|error| error.context("the table's list of files")),
        Some(aim) if total <= aim => memory.resize_or_yield(total),
        Some(_) => Err(Error::memory_limit(format_args!("{total} bytes of files in one stage"))),
    }
}

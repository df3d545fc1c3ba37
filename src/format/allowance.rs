//! The memory of one cursor. Decoders charge it before they allocate.
//!
//! A refusal is MEMORY_LIMIT, and leaves the cursor unfit for use. Its owner makes a new one.

use std::sync::{Arc, Mutex};

use crate::error::Result;
use crate::runtime::{Env, Pace, Reservation, lock};

#[derive(Clone)]
pub(crate) struct Allowance(Arc<Shared>);

struct Shared {
    env: Env,
    state: Mutex<State>,
}

struct State {
    terms: Terms,
    /// By [`Purpose`].
    bytes: [usize; 2],
    /// A little more than the charges, so that most of them need not ask the scope.
    memory: Reservation,
    were_pages_refused: bool,
}

/// What the owner of a cursor could do about a refusal of the next read.
#[derive(Clone, Copy)]
pub(crate) struct Terms {
    /// How many rows a decoder takes at a time if it cannot pick single ones.
    pub(crate) stride: usize,
    pub(crate) can_read_fewer: bool,
    pub(crate) can_spill: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Values,
    Pages,
}

/// A part of an allowance, until it is dropped.
pub(crate) struct Charge {
    allowance: Allowance,
    purpose: Purpose,
    bytes: usize,
}

impl Allowance {
    /// At first it refuses only what the scope does.
    pub(crate) fn new(env: &Env) -> Result<Self> {
        let terms = Terms { stride: usize::MAX, can_read_fewer: false, can_spill: false };
        let state =
            State { terms, bytes: [0; 2], memory: env.reserve(0)?, were_pages_refused: false };
        Ok(Self(Arc::new(Shared { env: env.clone(), state: state.into() })))
    }

    pub(crate) fn set_terms(&self, terms: Terms) {
        let mut state = lock(&self.0.state);
        (state.terms, state.were_pages_refused) = (terms, false);
    }

    /// Under the present terms.
    pub(crate) fn were_pages_refused(&self) -> bool {
        lock(&self.0.state).were_pages_refused
    }

    pub(super) fn env(&self) -> &Env {
        &self.0.env
    }

    pub(super) fn stride(&self) -> usize {
        lock(&self.0.state).terms.stride
    }

    /// For decoded values, which would take less if fewer rows were read.
    pub(super) fn values(&self) -> Charge {
        Charge { allowance: self.clone(), purpose: Purpose::Values, bytes: 0 }
    }

    /// For pages, dictionaries and whatever else takes the same for any number of rows.
    pub(crate) fn pages(&self) -> Charge {
        Charge { purpose: Purpose::Pages, allowance: self.clone(), bytes: 0 }
    }
}

impl Charge {
    pub(super) fn grow(&mut self, bytes: usize) -> Result<()> {
        self.resize(self.bytes.saturating_add(bytes))
    }

    /// Shrinking never fails.
    pub(crate) fn resize(&mut self, bytes: usize) -> Result<()> {
        if bytes == self.bytes {
            return Ok(());
        }
        let Shared { env, state } = &*self.allowance.0;
        let (state, purpose) = (&mut *lock(state), self.purpose as usize);
        let own = (state.bytes[purpose] - self.bytes).saturating_add(bytes);
        let (total, grows) = (own.saturating_add(state.bytes[1 - purpose]), bytes > self.bytes);
        if grows && self.purpose == Purpose::Values && state.terms.can_read_fewer {
            Pace::check_overrun(env, own)?;
        }
        let reserved = state.memory.bytes();
        if total > reserved {
            let is_pages = self.purpose == Purpose::Pages;
            // Spilling so little would free nothing.
            let yields = is_pages && state.terms.can_spill && own > env.step_bytes();
            let resize = if yields { Reservation::resize_or_yield } else { Reservation::resize };
            resize(&mut state.memory, total.saturating_add(total / 16))
                .or_else(|_| resize(&mut state.memory, total))
                .inspect_err(|_| state.were_pages_refused |= is_pages)?;
        } else if total < reserved - reserved / 8 {
            state.memory.resize(total)?;
        }
        (state.bytes[purpose], self.bytes) = (own, bytes);
        Ok(())
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        _ = self.resize(0);
    }
}

//! A credential that is fetched again before it expires.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::Env;
use super::sync::lock;
use crate::error::{ErrorCode, Result};

const LONGEST_MARGIN_MILLIS: i64 = 3_600_000;
/// The longest that an outage puts off the next try.
const OUTAGE_MILLIS: i64 = 10_000;
const POLL_INTERVAL: Duration = Duration::from_millis(2);

/// One caller at a time fetches it, once half its life is over and at most an hour is left.
pub(crate) struct Renewed<T>(Mutex<State<T>>);

struct State<T> {
    value: Option<Arc<T>>,
    /// Never after `expiry`. Both are in milliseconds since 1970.
    due: i64,
    expiry: i64,
    /// The process in which a fetch is under way. A fork does not inherit that thread.
    fetcher: Option<u32>,
}

/// The right to fetch.
struct Turn<'a, T>(&'a Renewed<T>);

impl<T> Drop for Turn<'_, T> {
    fn drop(&mut self) {
        lock(&self.0.0).fetcher = None;
    }
}

impl<T: PartialEq> Renewed<T> {
    pub(crate) fn new() -> Self {
        Self(Mutex::new(State { value: None, due: 0, expiry: 0, fetcher: None }))
    }

    #[cfg(feature = "rest")]
    pub(crate) fn last(&self) -> Option<Arc<T>> {
        lock(&self.0).value.clone()
    }

    /// Ends the life of a value that was refused, unless it has been replaced meanwhile.
    pub(crate) fn expire(&self, refused: &T) {
        let mut state = lock(&self.0);
        if state.value.as_deref() == Some(refused) {
            state.due = 0;
            state.expiry = 0;
        }
    }

    /// The same `Arc` until the value changes. `fetch` also tells when its value expires.
    pub(crate) fn get(
        &self,
        env: &Env,
        fetch: impl FnOnce() -> Result<(T, i64)>,
    ) -> Result<Arc<T>> {
        // Whoever issued it goes by the real time.
        self.get_at(env, || chrono::Utc::now().timestamp_millis(), fetch)
    }

    fn get_at(
        &self,
        env: &Env,
        clock: impl Fn() -> i64,
        fetch: impl FnOnce() -> Result<(T, i64)>,
    ) -> Result<Arc<T>> {
        let _turn = loop {
            let mut state = lock(&self.0);
            let is_taken = state.fetcher.is_some_and(|id| id == std::process::id());
            let usable_until = if is_taken { state.expiry } else { state.due };
            match &state.value {
                Some(value) if clock() < usable_until => return Ok(value.clone()),
                _ if is_taken => drop(state),
                _ => {
                    state.fetcher = Some(std::process::id());
                    break Turn(self);
                }
            }
            // Polling lets each caller be cancelled by its own scope.
            env.sleep(POLL_INTERVAL)?;
        };
        let fetched = fetch();
        let now = clock();
        let mut state = lock(&self.0);
        match fetched {
            Ok((fresh, expiry)) => {
                let margin = (expiry.saturating_sub(now) / 2).clamp(0, LONGEST_MARGIN_MILLIS);
                state.expiry = expiry;
                state.due = expiry - margin;
                let same = state.value.take().filter(|last| **last == fresh);
                Ok(state.value.insert(same.unwrap_or_else(|| Arc::new(fresh))).clone())
            }
            Err(error) => {
                let is_outage = matches!(error.code(), ErrorCode::Unavailable | ErrorCode::Io);
                if !is_outage || now >= state.expiry {
                    return Err(error);
                }
                state.due = now + ((state.expiry - now) / 2).min(OUTAGE_MILLIS);
                state.value.clone().ok_or(error)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Error;
    use crate::tests::support::env;

    const MINUTE: i64 = 60_000;

    #[test]
    fn a_value_is_renewed_at_half_its_life_or_in_its_last_hour() {
        let env = env();
        for (life, due) in [(2, 1), (60, 30), (600, 540)] {
            let renewed = Renewed::new();
            let at =
                |now| *renewed.get_at(&env, || now, || Ok((now, now + life * MINUTE))).unwrap();
            assert_eq!([at(0), at(due * MINUTE - 1), at(due * MINUTE)], [0, 0, due * MINUTE]);
        }
    }

    #[test]
    fn the_old_value_serves_through_a_fetch_and_an_outage_until_it_expires() {
        let env = env();
        let renewed = Renewed::new();
        let old = renewed.get_at(&env, || 0, || Ok(("old", 60 * MINUTE))).unwrap();
        let unasked = || Err(Error::internal("fetched needlessly"));
        let down = || Err(Error::unavailable("down"));
        let slow = || {
            assert_eq!(renewed.get_at(&env, || 40 * MINUTE, unasked).unwrap(), old);
            down()
        };
        assert_eq!(renewed.get_at(&env, || 40 * MINUTE, slow).unwrap(), old);
        assert_eq!(renewed.get_at(&env, || 40 * MINUTE + 1, unasked).unwrap(), old);
        assert!(renewed.get_at(&env, || 60 * MINUTE, down).is_err());
    }
}

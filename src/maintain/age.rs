//! From an age to the instant at which it began.

use std::time::Duration;

use crate::runtime::Env;

pub(super) fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}

/// The instant, in milliseconds since 1970, at which something of this age began.
pub(super) fn millis_ago(env: &Env, age: Duration) -> i64 {
    env.now_millis().saturating_sub(millis(age))
}

/// Java compares partition times, file creation times and tag ages on the local wall clock.
pub(super) fn wall_clock_millis_ago(env: &Env, age: Duration) -> i64 {
    env.wall_clock_millis().saturating_sub(millis(age))
}

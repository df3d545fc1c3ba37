//! Options of real-time writes.

use std::time::Duration;

use super::RawOptions;
use crate::error::Result;

#[derive(Clone, Debug)]
pub(crate) struct RealtimeOptions {
    pub(crate) enabled: bool,
    /// How long a planned split holds on to its rows.
    pub(crate) ticket_lifetime: Duration,
    pub(crate) spills: bool,
}

impl RealtimeOptions {
    pub(super) fn parse(raw: &RawOptions) -> Result<Self> {
        Ok(Self {
            enabled: raw.value_or("realtime.enabled", false)?,
            ticket_lifetime: raw.value_or("realtime.read-view-ttl", Duration::from_secs(300))?,
            spills: raw.value_or("realtime.spill-enabled", false)?,
        })
    }
}

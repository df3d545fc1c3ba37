//! The bodies of the setters that all contexts have.

use super::boundary::{Status, Text, guard, required};
use super::options::option;
use crate::error::Result;
use crate::table::Context;

pub(super) fn set<S>(
    context: Option<&mut Context<S>>,
    change: impl FnOnce(&mut S) -> Result<()>,
) -> Status {
    guard(|| change(&mut required(context, "context")?.settings))
}

/// Like [`set`], for a value that cannot be wrong.
pub(super) fn assign<S>(context: Option<&mut Context<S>>, change: impl FnOnce(&mut S)) -> Status {
    guard(|| required(context, "context").map(|context| change(&mut context.settings)))
}

pub(super) fn set_option<S>(context: Option<&mut Context<S>>, key: Text, value: Text) -> Status {
    guard(|| {
        required(context, "context")?.options.extend([option(key, value)?]);
        Ok(())
    })
}

pub(super) fn set_branch<S>(context: Option<&mut Context<S>>, branch: Text) -> Status {
    guard(|| {
        required(context, "context")?.branch = branch.optional("branch")?.map(str::to_owned);
        Ok(())
    })
}

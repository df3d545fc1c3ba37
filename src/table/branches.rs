//! Managing a table's branches: the rules that hold wherever they are kept.

use super::FileStoreTable;
use crate::error::{Error, Result};
use crate::maintain::{branch_names, change_branch};
use crate::meta::BranchChange;
use crate::meta::{MAIN_BRANCH, resolve_branch};
use crate::store::FileStore;

pub(crate) struct Branches<'a> {
    store: &'a FileStore,
}

impl FileStoreTable {
    pub(crate) fn branches(&self) -> Branches<'_> {
        Branches { store: self.store() }
    }
}

impl Branches<'_> {
    /// Sorted, without main.
    pub(crate) fn list(&self) -> Result<Vec<String>> {
        branch_names(self.store)
    }

    /// From the table's own branch: empty, or with the snapshot of one of its tags.
    pub(crate) fn create(&self, name: &str, from_tag: Option<&str>) -> Result<()> {
        check_new_name(name)?;
        change_branch(&*self.store.current()?, name, BranchChange::Create { from_tag })
    }

    pub(crate) fn rename(&self, name: &str, new_name: &str) -> Result<()> {
        self.check_dispensable(name, "renamed")?;
        check_new_name(new_name)?;
        change_branch(&*self.store.current()?, name, BranchChange::Rename { to: new_name })
    }

    pub(crate) fn delete(&self, name: &str) -> Result<()> {
        self.check_dispensable(name, "deleted")?;
        change_branch(&*self.store.current()?, name, BranchChange::Delete)
    }

    /// Makes the table's own branch end as `source` does.
    pub(crate) fn fast_forward(&self, source: &str) -> Result<()> {
        let (source, own) = (resolve_branch(Some(source))?, self.store.branch());
        if source == MAIN_BRANCH || source == own {
            return Err(Error::invalid_argument(format_args!(
                "branch '{own}' cannot be fast-forwarded to '{source}'; name another branch, \
                 not main"
            )));
        }
        change_branch(&*self.store.current()?, source, BranchChange::FastForward)
    }

    fn check_dispensable(&self, name: &str, fate: &str) -> Result<()> {
        if resolve_branch(Some(name))? == MAIN_BRANCH {
            return Err(Error::invalid_argument(format_args!("the main branch cannot be {fate}")));
        }
        let store = self.store.current()?;
        let options = &store.options().raw;
        let mut keys = ["scan.fallback-branch", "scan.primary-branch"].into_iter();
        match keys.find(|key| options.text(key) == Some(name)) {
            Some(key) => Err(Error::invalid_argument(format_args!(
                "branch '{name}' cannot be {fate} while option '{key}' names it"
            ))),
            None => Ok(()),
        }
    }
}

fn check_new_name(name: &str) -> Result<()> {
    let fault = match resolve_branch(Some(name))? {
        MAIN_BRANCH => "is blank or means the main branch",
        _ if name.chars().all(char::is_numeric) => "has only digits",
        _ if name.contains('$') => "holds a '$'",
        _ => return Ok(()),
    };
    Err(Error::invalid_argument(format_args!("the branch name '{name}' {fault}")))
}

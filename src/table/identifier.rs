//! The names of a table, and the one rule for choosing its branch.

use std::fmt::{self, Display};

use crate::error::{Error, Result};
use crate::io::{FileIo, path};
use crate::meta::{MAIN_BRANCH, branch_root, resolve_branch};

const BRANCH_PREFIX: &str = "branch_";
const UNKNOWN_DATABASE: &str = "unknown";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Identifier {
    pub(crate) database: String,
    pub(crate) table: String,
    /// `None` if nobody has named a branch, which leaves the choice to a context. Main keeps the
    /// letter case that it was given in.
    pub(crate) named_branch: Option<String>,
    pub(crate) system_table: Option<String>,
}

impl Identifier {
    /// `object` is `t`, `t$branch_b`, `t$files` or `t$branch_b$files`.
    pub(crate) fn parse(database: &str, object: &str, branch: Option<&str>) -> Result<Self> {
        let mut parts = object.split('$').peekable();
        let table = parts.next().unwrap_or_default();
        let in_name = parts.next_if(|part| part.starts_with(BRANCH_PREFIX));
        let system_table = parts.next();
        if parts.next().is_some() || system_table == Some("") {
            return Err(Error::invalid_argument(format_args!(
                "'{object}' is no table name; expected table[$branch_<name>][$<system table>]"
            )));
        }
        let in_name = in_name.map(|part| &part[BRANCH_PREFIX.len()..]);
        Ok(Self {
            database: database.to_owned(),
            table: table.to_owned(),
            named_branch: agree_on_branch(in_name, branch, "identifier")?,
            system_table: system_table.map(str::to_owned),
        })
    }

    /// The names that a normalized path implies, as in Java.
    pub(crate) fn of_path(location: &str) -> Self {
        let database = path::file_name(path::parent(location)).strip_suffix(".db");
        Self {
            database: database.unwrap_or(UNKNOWN_DATABASE).to_owned(),
            table: path::file_name(location).to_owned(),
            named_branch: None,
            system_table: None,
        }
    }

    /// Takes `$branch_b` and the name of a system table off the end of a normalized path. Any
    /// other `$` is part of the directory's name.
    pub(super) fn split_path(
        location: &str,
        is_system_table: fn(&str) -> bool,
    ) -> Result<(String, Self)> {
        fn cut(path: &str, is_suffix: fn(&str) -> bool) -> (&str, Option<&str>) {
            match path.rsplit_once('$') {
                Some((rest, last)) if is_suffix(last) && !last.contains('/') => (rest, Some(last)),
                _ => (path, None),
            }
        }
        let (rest, system_table) = cut(location, is_system_table);
        let (directory, branch) = cut(rest, |last| last.starts_with(BRANCH_PREFIX));
        let named = Self { system_table: system_table.map(From::from), ..Self::of_path(directory) };
        let branch = branch.map(|part| &part[BRANCH_PREFIX.len()..]);
        Ok((directory.to_owned(), named.naming_branch(branch, "path")?))
    }

    pub(crate) fn branch(&self) -> &str {
        let other = self.named_branch.as_deref().filter(|it| !it.eq_ignore_ascii_case(MAIN_BRANCH));
        other.unwrap_or(MAIN_BRANCH)
    }

    /// Java can store a branch as `MAIN`. Whoever names that one must not get main instead.
    pub(super) fn check_unambiguous(&self, io: impl Fn() -> FileIo, location: &str) -> Result<()> {
        match self.named_branch.as_deref().filter(|spelling| *spelling != self.branch()) {
            Some(name) if io().exists(&branch_root(location, name))? => {
                Err(Error::invalid_argument(format_args!(
                    "'{name}' means main, but the table also has a branch of that name; \
                     write 'main', or rename the branch with Java Paimon"
                )))
            }
            _ => Ok(()),
        }
    }

    /// This identifier, after one more place has had its say about the branch.
    pub(crate) fn naming_branch(&self, name: Option<&str>, operation: &str) -> Result<Self> {
        let named_branch = agree_on_branch(self.named_branch.as_deref(), name, operation)?;
        Ok(Self { named_branch, ..self.clone() })
    }

    pub(crate) fn on_branch(&self, name: &str) -> Result<Self> {
        let named_branch =
            agree_on_branch(Some(name), None, "switch")?.or(Some(MAIN_BRANCH.into()));
        Ok(Self { named_branch, ..self.clone() })
    }

    pub(crate) fn object_name(&self) -> String {
        let branch =
            (self.branch() != MAIN_BRANCH).then(|| [BRANCH_PREFIX, self.branch()].concat());
        let parts = [Some(&self.table), branch.as_ref(), self.system_table.as_ref()];
        parts.into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join("$")
    }
}

/// The full name.
impl Display for Identifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.database.as_str() {
            UNKNOWN_DATABASE => f.write_str(&self.object_name()),
            database => write!(f, "{database}.{}", self.object_name()),
        }
    }
}

/// A blank name names nothing.
fn agree_on_branch(a: Option<&str>, b: Option<&str>, operation: &str) -> Result<Option<String>> {
    let [a, b] = [a, b].map(|name| name.filter(|name| !name.trim().is_empty()));
    let (first, second) = (resolve_branch(a)?, resolve_branch(b)?);
    if a.is_some() && b.is_some() && first != second {
        return Err(Error::invalid_argument(format_args!(
            "the {operation} names two branches: '{first}' and '{second}'"
        )));
    }
    Ok(a.or(b).map(str::to_owned))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn object_names_hold_every_branch_but_main() {
        let name = |object, branch| Identifier::parse("db", object, branch).unwrap().object_name();
        assert_eq!(name("t", Some("dev")), "t$branch_dev");
        assert_eq!(name("t$files", Some("dev")), "t$branch_dev$files");
        assert_eq!(name("t$branch_dev$files", Some("dev")), "t$branch_dev$files");
        for main in [Some("main"), Some("MAIN"), Some(" "), None] {
            assert_eq!(name("t", main), "t");
        }
    }

    #[test]
    fn malformed_and_contradictory_names_are_refused() {
        for object in ["t$", "t$files$branch_dev", "t$branch_dev$files$more", "t$branch_qa"] {
            assert!(Identifier::parse("db", object, Some("dev")).is_err(), "{object}");
        }
    }
}

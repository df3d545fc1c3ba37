//! Files that are nobody's table, but lie where dropping a table or database would delete them.

use crate::error::{Error, Result};
use crate::io::{FileIo, path};
use crate::meta::Stamp;
use crate::scan::MAX_DIRECTORY_DEPTH;

/// INVALID_STATE if the directory has a file with content at any depth, but for what our writers
/// leave behind when their table is dropped. Its child `spared` is not searched.
pub(super) fn check_has_none(io: &FileIo, directory: &str, spared: Option<&str>) -> Result<()> {
    let mut open = vec![(directory.to_owned(), 0)];
    while let Some((parent, depth)) = open.pop() {
        for child in io.list(&parent)? {
            let place = path::join(&parent, &child.name);
            if child.is_dir && depth < MAX_DIRECTORY_DEPTH {
                if depth > 0 || spared != Some(&child.name) {
                    open.push((place, depth + 1));
                }
            } else if child.is_dir || child.size > 0 && Stamp::of(&child.name).is_none() {
                return Err(Error::invalid_state(format_args!(
                    "the directory {} is not empty: move {} and the rest away first",
                    path::printable(directory),
                    path::printable(&place)
                )));
            }
        }
    }
    Ok(())
}

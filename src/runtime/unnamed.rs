//! Local files without a name, which vanish even if the process is killed.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

pub(crate) fn unnamed_file(directory: &Path) -> std::io::Result<File> {
    let path = directory.join(format!("paimon-spill-{}", uuid::Uuid::new_v4()));
    std::fs::create_dir_all(directory)?;
    let file = File::options().read(true).write(true).create_new(true).mode(0o600).open(&path)?;
    std::fs::remove_file(&path).map(|()| file)
}

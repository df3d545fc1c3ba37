//! The `credentials` and `config` files that Amazon's tools share.

use std::collections::HashMap;
use std::io::ErrorKind;

use crate::error::{Error, Result};

/// The settings that are not blank, by their names in lower case.
pub(crate) type Profile = HashMap<String, String>;

#[derive(Clone, Debug, Hash, PartialEq)]
pub(crate) struct ProfileFiles {
    pub(crate) config: Option<String>,
    /// It wins.
    pub(crate) credentials: Option<String>,
}

impl ProfileFiles {
    /// `None` if neither file has the profile.
    pub(crate) fn read(&self, name: &str) -> Result<Option<Profile>> {
        let mut profile = None;
        for (file, is_config) in [(&self.config, true), (&self.credentials, false)] {
            let Some(file) = file else { continue };
            let text = match std::fs::read(file) {
                Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                Err(error) => return Err(Error::permission_denied(error).context(file)),
            };
            let is_wanted = |title: &str| match title.split_once(char::is_whitespace) {
                Some(("profile", rest)) if is_config => rest.trim() == name,
                _ => title == name && (!is_config || name == "default"),
            };
            add_sections(&text, is_wanted, &mut profile);
        }
        Ok(profile)
    }
}

fn add_sections(text: &str, is_wanted: impl Fn(&str) -> bool, profile: &mut Option<Profile>) {
    let mut is_inside = false;
    // A setting without a value begins a group, whose members are indented further.
    let mut group_indent = None;
    for line in text.trim_start_matches('\u{feff}').lines() {
        let indent = line.len() - line.trim_start().len();
        let uncommented = [" #", " ;", "\t#", "\t;"]
            .iter()
            .fold(line.trim(), |line, mark| line.split(mark).next().unwrap_or(line));
        if let Some(title) = uncommented.strip_prefix('[') {
            is_inside = is_wanted(title.split(']').next().unwrap_or_default().trim());
            group_indent = None;
            if is_inside {
                profile.get_or_insert_default();
            }
        } else if let Some((key, value)) = uncommented.split_once('=')
            && is_inside
            && !key.starts_with(['#', ';'])
            && group_indent.is_none_or(|group| indent <= group)
        {
            group_indent = value.trim().is_empty().then_some(indent);
            if group_indent.is_none() {
                let key = key.trim().to_ascii_lowercase();
                profile.get_or_insert_default().insert(key, value.trim().to_owned());
            }
        }
    }
}

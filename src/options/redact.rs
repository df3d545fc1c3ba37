//! Keeps secrets out of messages, logs and listings.

use crate::io::path;

const HIDDEN: &str = "******";
const SECRET_WORDS: [&str; 10] = [
    "password",
    "secret",
    "token",
    "credential",
    "accountkey",
    "encryptionkey",
    "authorization",
    "privatekey",
    "apikey",
    "sas",
];
/// Keys that go on with the name of a column, which may be any word.
const OF_COLUMNS: [&str; 2] = ["fields.", "file-index."];

/// A stored option's value in a system table. All but its secrets stays as it is.
pub(crate) fn listed(key: &str, value: &str) -> String {
    let is_plain = OF_COLUMNS.iter().any(|prefix| key.starts_with(prefix))
        || redacted(&key.replace("tokenizer", ""), "").is_empty();
    if !is_plain {
        return redacted(key, value);
    }
    let location = |item: &str| {
        let rest = item.split_once("://").map_or("", |(_, rest)| rest);
        let has_password = rest.split_once('@').is_some_and(|(user, _)| user.contains(':'));
        if has_password || rest.contains('?') { path::printable(item.trim()) } else { item.into() }
    };
    value.split(',').map(location).collect::<Vec<_>>().join(",")
}

/// An option's value as it may be shown.
pub(crate) fn redacted(key: &str, value: &str) -> String {
    let key: String = key.to_lowercase().chars().filter(char::is_ascii_alphanumeric).collect();
    if SECRET_WORDS.iter().any(|word| key.contains(word)) {
        return HIDDEN.into();
    }
    if !key.contains("accesskey") {
        return path::printable(value);
    }
    match value.chars().count() {
        ..12 => HIDDEN.into(),
        length => "****".chars().chain(value.chars().skip(length - 4)).collect(),
    }
}

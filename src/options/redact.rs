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
    if !is_plain || jdbc_address(value).is_some() {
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
        return jdbc_address(value).unwrap_or_else(|| path::printable(value));
    }
    match value.chars().count() {
        ..12 => HIDDEN.into(),
        length => "****".chars().chain(value.chars().skip(length - 4)).collect(),
    }
}

/// A JDBC URL without its properties and user information, where passwords go.
fn jdbc_address(value: &str) -> Option<String> {
    let (jdbc, rest) = value.trim_start().split_at_checked(5)?;
    if !jdbc.eq_ignore_ascii_case("jdbc:") {
        return None;
    }
    let driver = rest.split(':').next().unwrap_or_default();
    // Where a password ends cannot be told once there is an `@`.
    let address = if rest.contains('@') { driver } else { rest };
    Some([jdbc, address.split(['?', ';']).next().unwrap_or_default()].concat())
}

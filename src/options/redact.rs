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

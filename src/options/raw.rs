//! Options as pairs of strings, and their conversion to typed values.

use std::collections::BTreeMap;
use std::fmt::{self, Debug, Display};
use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};

use super::redacted;
use crate::error::{Error, Result};

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct RawOptions(BTreeMap<String, String>);

/// A type that an option can have.
pub(crate) trait OptionValue: Sized {
    /// Completes "expected ...".
    const EXPECTED: &'static str;

    /// The text has no white space around it.
    fn parse(text: &str) -> Option<Self>;
}

impl RawOptions {
    pub(crate) fn text(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    /// Without the white space around it. A blank value counts as none.
    pub(crate) fn filled(&self, key: &str) -> Option<&str> {
        self.text(key).map(str::trim).filter(|text| !text.is_empty())
    }

    pub(crate) fn value<T: OptionValue>(&self, key: &str) -> Result<Option<T>> {
        let parse = |text: &str| T::parse(text.trim()).ok_or_else(|| self.refuse(key, T::EXPECTED));
        self.text(key).map(parse).transpose()
    }

    pub(crate) fn value_or<T: OptionValue>(&self, key: &str, default: T) -> Result<T> {
        Ok(self.value(key)?.unwrap_or(default))
    }

    pub(crate) fn at_least<T>(&self, key: &str, default: T, least: T) -> Result<T>
    where
        T: OptionValue + PartialOrd + Display,
    {
        match self.value(key)? {
            Some(value) if value < least => Err(self.refuse(key, format_args!("at least {least}"))),
            value => Ok(value.unwrap_or(default)),
        }
    }

    /// One of some named values, in any letter case.
    pub(crate) fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some(text) = self.text(key) else { return Ok(None) };
        match choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text.trim())) {
            Some((_, value)) => Ok(Some(*value)),
            None => {
                let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
                Err(self.refuse(key, format_args!("one of {}", names.join(", "))))
            }
        }
    }

    /// Comma-separated names, without the spaces around them.
    pub(crate) fn list(&self, key: &str) -> Vec<String> {
        let items = self.text(key).unwrap_or_default().split(',').map(str::trim);
        items.filter(|item| !item.is_empty()).map(str::to_owned).collect()
    }

    /// Comma-separated `level:value` pairs.
    pub(crate) fn per_level<T: OptionValue>(&self, key: &str) -> Result<BTreeMap<i32, T>> {
        let listed = self.list(key);
        let listed = listed.iter().map(|pair| pair.split_once(':'));
        // Java's map options may also be given one entry to a key.
        let separate = self.iter().filter_map(|(other, value)| {
            Some(Some((other.strip_prefix(key)?.strip_prefix('.')?, value.as_str())))
        });
        let entry = |pair: Option<(&str, &str)>| {
            let (level, value) = pair?;
            Some((level.trim().parse().ok()?, T::parse(value.trim())?))
        };
        let levels: Option<_> = separate.chain(listed).map(entry).collect();
        levels.ok_or_else(|| self.refuse(key, "level:value pairs with commas between"))
    }

    /// Of an option's present name and its older ones, the first that is set.
    pub(crate) fn first_set<'k>(&self, key: &'k str, older_keys: &[&'k str]) -> &'k str {
        [key].iter().chain(older_keys).find(|key| self.0.contains_key(**key)).unwrap_or(&key)
    }

    /// The error for an option whose value is not what is `expected`.
    pub(crate) fn refuse(&self, key: &str, expected: impl Display) -> Error {
        let value = redacted(key, self.text(key).unwrap_or_default());
        Error::invalid_argument(format_args!("option '{key}' is '{value}'; expected {expected}"))
    }

    pub(crate) fn overlaid_with(&self, overrides: &Self) -> Self {
        self.iter().chain(overrides.iter()).collect()
    }
}

impl Deref for RawOptions {
    type Target = BTreeMap<String, String>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for RawOptions {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for RawOptions {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
    }
}

impl Debug for RawOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter().map(|(key, value)| (key, redacted(key, value)))).finish()
    }
}

impl OptionValue for bool {
    const EXPECTED: &'static str = "true or false";

    fn parse(text: &str) -> Option<Self> {
        text.to_ascii_lowercase().parse().ok()
    }
}

macro_rules! numbers {
    ($($number:ty: $expected:literal,)*) => {$(
        impl OptionValue for $number {
            const EXPECTED: &'static str = $expected;

            fn parse(text: &str) -> Option<Self> {
                text.parse().ok()
            }
        }
    )*};
}

numbers! {
    i32: "a 32-bit whole number",
    i64: "a whole number",
    u64: "a whole number that is not negative",
    usize: "a whole number that is not negative",
    f64: "a number",
}

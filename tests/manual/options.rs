//! `docs/reference/options.md` has the keys and defaults of the code, and no others.

use std::fs;

use crate::options::{ByteSize, OptionValue, RawOptions, TableOptions};
use crate::runtime::RuntimeConfig;
use crate::tests::support::sources::{library_code, root};

/// A literal that follows one of these is a key, or the end of one.
const READERS: &[&str] = &[
    ".text(",
    ".filled(",
    ".value(",
    ".value_or(",
    ".at_least(",
    ".choice(",
    "raw.list(",
    "options.list(",
    ".per_level(",
    ".first_set(",
    ".has_value(",
    ".refuse(",
    ".contains_key(",
    ".token(",
    ".url(",
    ".is_on(",
    ".is_set(",
    ".columns_in(",
    "&key(",
    "&option(",
];

/// Code whose dotted and hyphenated literals are names in files and protocols.
const WITHOUT_OPTIONS: &[&str] =
    &["catalog/rest/dlf_signature.rs", "format/", "index/", "io/", "meta/", "runtime/", "types/"];

/// Literals elsewhere that only look like keys.
const NO_KEYS: &[&str] = &[
    "content-length",
    "core.chinacloudapi.cn",
    "core.usgovcloudapi.net",
    "core.windows.net",
    "data-token.",
    "dfs.ha.namenodes.{address}",
    "dfs.ha.namenodes.{authority}",
    "env.",
    "fabric.microsoft.com",
    "field.{column}.vector-dim",
    "fs.",
    "full-text",
    "hadoop.",
    "hive-site.xml",
    "hive.txn.timeout",
    "inner-product",
    "libpaimon.edit",
    "metadata.google.internal",
    "metastore.txn.timeout",
    "org.apache.hadoop.hive.metastore.HiveMetaStoreClient",
    "org.apache.paimon.hive.PaimonSerDe",
    "org.apache.paimon.hive.PaimonStorageHandler",
    "org.apache.paimon.hive.mapred.PaimonInputFormat",
    "org.apache.paimon.hive.mapred.PaimonOutputFormat",
    "oss.",
    "paimon-lock",
    "realtime.progress.",
    "rest-catalog",
    "sts.amazonaws.com",
    "transfer-encoding",
    "us-east-1",
    "verify-ca",
];

/// A placeholder for a column becomes `c`.
const COLUMN: [(&str, &str); 4] = [
    ("fields.c.aggregate-function", "collect"),
    ("file-index.bitmap.columns", "c"),
    ("file-index.bloom-filter.columns", "c"),
    ("pk-multivalue.index.columns", "c"),
];

/// Options under which more keys are read.
const SETTINGS: &[&[(&str, &str)]] = &[
    &[],
    &[("type", "format-table"), ("file.format", "csv")],
    &[("type", "format-table"), ("file.format", "json")],
    &[("tag.automatic-creation", "watermark")],
    &[("fields.c.map.storage-layout", "shared-shredding")],
];

struct Row {
    section: String,
    keys: Vec<String>,
    /// Only if the whole cell is set in code.
    default: Option<String>,
}

fn page() -> String {
    fs::read_to_string(root().join("docs/reference/options.md")).unwrap()
}

fn code_spans(text: &str) -> Vec<String> {
    text.split('`').skip(1).step_by(2).map(Into::into).collect()
}

fn rows(page: &str) -> Vec<Row> {
    let (mut rows, mut section, mut has_defaults) = (Vec::new(), "", false);
    for line in page.lines() {
        section = line.strip_prefix("## ").unwrap_or(section);
        let ["", keys, second, ..] = line.split('|').map(str::trim).collect::<Vec<_>>()[..] else {
            continue;
        };
        if keys == "Key" {
            has_defaults = second == "Default";
        } else if keys.starts_with('`') {
            let default = code_spans(second).pop();
            let default = default.filter(|text| has_defaults && text.len() + 2 == second.len());
            rows.push(Row { section: section.into(), keys: code_spans(keys), default });
        }
    }
    rows
}

struct Literal {
    file: String,
    text: String,
    is_read: bool,
    /// The code up to the end of its line.
    rest: String,
}

impl Literal {
    /// Storage keys have many spellings.
    fn spell(&self, key: &str) -> String {
        match self.file.starts_with("options/storage/") {
            true => key.to_ascii_lowercase().replace('-', "."),
            false => key.to_owned(),
        }
    }

    fn is(&self, key: &str) -> bool {
        self.spell(&self.text) == self.spell(key)
    }

    fn looks_like_a_key(&self) -> bool {
        let fixed = fixed_parts(&self.text, ['{', '}']).concat();
        self.text.starts_with(|c: char| c.is_ascii_lowercase() || c == '{')
            && fixed.contains(['.', '-'])
            && fixed.contains(|c: char| c.is_ascii_lowercase())
            && fixed.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c))
            && !(self.text.starts_with("x-") || self.text.ends_with('-'))
            && !WITHOUT_OPTIONS.iter().any(|start| self.file.starts_with(start))
            && !NO_KEYS.contains(&self.text.as_str())
    }

    /// Whether the code could make `key` from this, or choose it by this.
    fn is_part_of(&self, key: &str) -> bool {
        let (text, key) = (self.spell(&self.text), self.spell(key));
        let mut rest = key.as_str();
        fixed_parts(&text, ['{', '}'])
            .into_iter()
            .all(|part| rest.split_once(part).map(|(_, after)| rest = after).is_some())
    }
}

/// The text around the placeholders.
fn fixed_parts(text: &str, brackets: [char; 2]) -> Vec<&str> {
    text.split(brackets).step_by(2).collect()
}

fn literals() -> Vec<Literal> {
    let mut literals = Vec::new();
    for (file, code) in library_code() {
        let code = code.replace("feature = \"object-stores\"", "");
        let code = code.replace("\\\\", "").replace("\\\"", "").replace("'\"'", "");
        let pieces: Vec<&str> = code.split('"').collect();
        for at in (1..pieces.len() - 1).step_by(2) {
            let before = pieces[at - 1].trim_end();
            let after = pieces[at + 1..].iter().take(3).copied().collect::<Vec<_>>().join("\"");
            literals.push(Literal {
                file: file.clone(),
                text: pieces[at].into(),
                is_read: READERS.iter().any(|reader| before.ends_with(reader)),
                rest: after.lines().next().unwrap_or_default().into(),
            });
        }
    }
    literals
}

/// What a table makes of some options.
fn parsed(setting: &[(&str, &str)], option: Option<(&str, &str)>) -> String {
    let pairs = COLUMN.iter().chain(setting).copied().chain(option);
    let raw = pairs.map(|(key, value)| (key.replace("<column>", "c"), value)).collect();
    let options = TableOptions::parse(raw);
    format!("{:?}", options.map(|options| TableOptions { raw: RawOptions::default(), ..options }))
}

/// The settings that leave `key` unset, and under which it changes a table.
fn settings_that_read(key: &str) -> Vec<&'static [(&'static str, &'static str)]> {
    let reads = |setting: &&[(&str, &str)]| {
        setting.iter().all(|(set, _)| *set != key.replace("<column>", "c"))
            && parsed(setting, Some((key, "??"))) != parsed(setting, None)
    };
    SETTINGS.iter().copied().filter(reads).collect()
}

fn undocumented(page: &str, literals: &[Literal]) -> Vec<String> {
    let heeded = rows(page).into_iter().filter(|row| row.section != "No effect");
    let keys: Vec<String> = heeded.flat_map(|row| row.keys).collect();
    let spans = code_spans(page.split("## No effect").next().unwrap_or_default());
    let is_documented = |literal: &Literal| match literal.is_read {
        true => keys.iter().any(|key| {
            literal.is(key)
                || key.contains(['<', '-']) && key.ends_with(&format!(".{}", literal.text))
        }),
        false => {
            spans.iter().any(|span| literal.is(span))
                || keys.iter().any(|key| literal.is_part_of(key))
        }
    };
    let candidates = literals.iter().filter(|found| found.is_read || found.looks_like_a_key());
    let missing = candidates.filter(|literal| !is_documented(literal));
    missing.map(|literal| format!("{} in {}", literal.text, literal.file)).collect()
}

fn wrongly_documented(page: &str, literals: &[Literal]) -> Vec<String> {
    let is_heeded = |key: &str| {
        // The code has the end of a pattern, or its start if it ends in the placeholder.
        let part = fixed_parts(key, ['<', '>']).into_iter().rfind(|part| !part.is_empty());
        let part = part.unwrap_or_default().trim_start_matches('.');
        let holds_part = |literal: &Literal| {
            literal.text.len() > 3 && part.ends_with(literal.text.trim_start_matches('.'))
                || literal.text.starts_with(&format!("{part}{{"))
        };
        literals.iter().any(|literal| literal.is(key) || key.contains('<') && holds_part(literal))
            || !settings_that_read(key).is_empty()
    };
    let mut wrong = Vec::new();
    for row in rows(page) {
        let has_effect = row.section != "No effect";
        wrong.extend(row.keys.into_iter().filter(|key| is_heeded(key) != has_effect));
    }
    wrong
}

/// The first number or boolean in some code.
fn first_value(code: &str) -> Option<&str> {
    let mut words = code.split(|c: char| !c.is_alphanumeric());
    words.find(|word| u64::parse(word).is_some() || bool::parse(word).is_some())
}

fn is_default(key: &str, value: &str, literals: &[Literal]) -> bool {
    let runtime = RuntimeConfig::default();
    let is_size = |bytes: u64| ByteSize::parse(value) == Some(ByteSize(bytes));
    match (key, settings_that_read(key)) {
        ("read-ahead.size", _) => is_size(runtime.read_ahead_bytes),
        ("metadata-cache.size", _) => is_size(runtime.metadata_cache_bytes as u64),
        ("lookup-cache.size", _) => is_size(runtime.lookup_cache.memory_bytes as u64),
        ("lookup-cache.disk-size", _) => is_size(runtime.lookup_cache.disk_bytes),
        // It is read where it is used, so compare with the value beside it, less the unit.
        (_, settings) if settings.is_empty() => {
            let uses = literals.iter().filter(|literal| literal.is(key));
            uses.map(|literal| first_value(&literal.rest)).any(|v| v == value.split(' ').next())
        }
        (_, settings) => {
            settings.iter().all(|set| parsed(set, Some((key, value))) == parsed(set, None))
        }
    }
}

fn wrong_defaults(page: &str, literals: &[Literal]) -> Vec<String> {
    let mut wrong = Vec::new();
    for Row { keys, default, .. } in rows(page) {
        let Some(value) = default else { continue };
        // The other spellings of a storage key are replaced by the first before it is read.
        let own = keys
            .iter()
            .enumerate()
            .filter(|(at, key)| *at == 0 || !settings_that_read(key).is_empty());
        let faults = own.filter(|(_, key)| !is_default(key, &value, literals));
        wrong.extend(faults.map(|(_, key)| key.clone()));
    }
    wrong
}

#[test]
fn every_key_in_the_code_is_on_the_page() {
    let (page, literals) = (page(), literals());
    let missing = undocumented(&page, &literals);
    assert!(
        missing.is_empty(),
        "add these to docs/reference/options.md, or to NO_KEYS: {missing:#?}"
    );
    for key in ["bucket", "retry.interval", "orc.mask", "file.format.per.level"] {
        let without = page.replace(&format!("`{key}"), "`other").replace("per.level", "");
        assert!(!undocumented(&without, &literals).is_empty(), "{key}");
    }
}

#[test]
fn every_key_on_the_page_is_in_the_code() {
    let literals = literals();
    assert_eq!(wrongly_documented(&page(), &literals), [""; 0]);
    let page = "| `no.such`, `fields.<column>.nonesuch` | |\n## No effect\n| `bucket` | |";
    assert_eq!(wrongly_documented(page, &literals).len(), 3);
}

#[test]
fn the_defaults_are_those_of_the_code() {
    let literals = literals();
    assert_eq!(wrong_defaults(&page(), &literals), [""; 0]);
    let page = "| Key | Default |\n| `bucket` | `4` |\n| `retry.limit` | `7` |";
    assert_eq!(wrong_defaults(page, &literals), ["bucket", "retry.limit"]);
}

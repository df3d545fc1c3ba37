//! The Avro schemas of the three kinds of manifest. Java checks field order and nullability.

use std::sync::{Arc, LazyLock, RwLock};

use crate::error::{Error, Result};
use crate::format::avro::{Resolver, Schema};

/// How many writers' schemas each layout remembers.
const KNOWN_SCHEMAS: usize = 4;
const MOST_KNOWN_SCHEMA_BYTES: usize = 16 << 10;

/// The layouts with every field we know. Files are converted to them as they are read.
pub(super) static ENTRY: Layout = Layout::new(|| Schema::parse(entry(true).as_bytes()));
pub(super) static LIST: Layout = Layout::new(|| Schema::parse(list(true).as_bytes()));
pub(super) static INDEX: Layout = Layout::new(|| Schema::parse(index().as_bytes()));

pub(super) struct Layout {
    schema: LazyLock<Result<Schema>>,
    /// Nobody waits for this lock, which may be held for ever in the child of a `fork`.
    known: RwLock<Vec<(Vec<u8>, Arc<Resolver>)>>,
}

impl Layout {
    const fn new(parse: fn() -> Result<Schema>) -> Self {
        Self { schema: LazyLock::new(parse), known: RwLock::new(Vec::new()) }
    }

    pub(super) fn schema(&self) -> Result<&Schema> {
        self.schema.as_ref().map_err(Error::clone)
    }

    /// Parsing a schema costs more than reading a small manifest, and most files share theirs.
    pub(super) fn resolver_from(&self, written_json: &[u8]) -> Result<Arc<Resolver>> {
        if let Ok(known) = self.known.try_read()
            && let Some((_, resolver)) = known.iter().find(|(json, _)| json == written_json)
        {
            return Ok(resolver.clone());
        }

        let resolver = Arc::new(Resolver::new(&Schema::parse(written_json)?, self.schema()?));
        if written_json.len() <= MOST_KNOWN_SCHEMA_BYTES
            && let Ok(mut known) = self.known.try_write()
        {
            known.truncate(KNOWN_SCHEMAS - 1);
            known.insert(0, (written_json.to_vec(), resolver.clone()));
        }
        Ok(resolver)
    }
}

const INT: &str = r#""int""#;
const LONG: &str = r#""long""#;
const BYTES: &str = r#""bytes""#;
const STRING: &str = r#""string""#;

fn required(name: &str, schema: &str) -> String {
    format!(r#"{{"name":"{name}","type":{schema}}}"#)
}

fn optional(name: &str, schema: &str) -> String {
    format!(r#"{{"name":"{name}","type":{},"default":null}}"#, nullable(schema))
}

fn nullable(schema: &str) -> String {
    format!(r#"["null",{schema}]"#)
}

fn array(items: &str) -> String {
    format!(r#"{{"type":"array","items":{items}}}"#)
}

fn record(name: &str, fields: &[String]) -> String {
    format!(r#"{{"type":"record","name":"record_{name}","fields":[{}]}}"#, fields.join(","))
}

fn versioned(fields: &[String]) -> String {
    let head = r#""type":"record","name":"record","namespace":"org.apache.paimon.avro.generated""#;
    format!(r#"{{{head},"fields":[{},{}]}}"#, required("_VERSION", INT), fields.join(","))
}

fn stats(parent: &str, name: &str) -> String {
    let fields = [
        required("_MIN_VALUES", BYTES),
        required("_MAX_VALUES", BYTES),
        optional("_NULL_COUNTS", &array(&nullable(LONG))),
    ];
    required(name, &record(&format!("{parent}{name}"), &fields))
}

pub(super) fn entry(with_field_ids: bool) -> String {
    let mut file = vec![
        required("_FILE_NAME", STRING),
        required("_FILE_SIZE", LONG),
        required("_ROW_COUNT", LONG),
        required("_MIN_KEY", BYTES),
        required("_MAX_KEY", BYTES),
        stats("_FILE_", "_KEY_STATS"),
        stats("_FILE_", "_VALUE_STATS"),
        required("_MIN_SEQUENCE_NUMBER", LONG),
        required("_MAX_SEQUENCE_NUMBER", LONG),
        required("_SCHEMA_ID", LONG),
        required("_LEVEL", INT),
        required("_EXTRA_FILES", &array(STRING)),
        optional("_CREATION_TIME", r#"{"type":"long","logicalType":"timestamp-millis"}"#),
        optional("_DELETE_ROW_COUNT", LONG),
        optional("_EMBEDDED_FILE_INDEX", BYTES),
        optional("_FILE_SOURCE", INT),
        optional("_VALUE_STATS_COLS", &array(STRING)),
        optional("_EXTERNAL_PATH", STRING),
        optional("_FIRST_ROW_ID", LONG),
        optional("_WRITE_COLS", &array(STRING)),
        optional("_WRITE_COLS_SEQUENCES", &array(LONG)),
    ];
    file.extend(with_field_ids.then(|| optional("_WRITTEN_FIELD_IDS", &array(INT))));
    versioned(&[
        required("_KIND", INT),
        required("_PARTITION", BYTES),
        required("_BUCKET", INT),
        required("_TOTAL_BUCKETS", INT),
        required("_FILE", &record("_FILE", &file)),
    ])
}

pub(super) fn list(extended: bool) -> String {
    let mut fields = vec![
        required("_FILE_NAME", STRING),
        required("_FILE_SIZE", LONG),
        required("_NUM_ADDED_FILES", LONG),
        required("_NUM_DELETED_FILES", LONG),
        stats("", "_PARTITION_STATS"),
        required("_SCHEMA_ID", LONG),
        optional("_MIN_BUCKET", INT),
        optional("_MAX_BUCKET", INT),
        optional("_MIN_LEVEL", INT),
        optional("_MAX_LEVEL", INT),
        optional("_MIN_ROW_ID", LONG),
        optional("_MAX_ROW_ID", LONG),
    ];
    if extended {
        fields.extend([optional("_TOTAL_BUCKETS", INT), optional("_EXTRA_FILES", &array(STRING))]);
    }
    versioned(&fields)
}

pub(super) fn index() -> String {
    let vector = [
        required("f0", STRING),
        required("f1", INT),
        required("f2", INT),
        optional("_CARDINALITY", LONG),
    ];
    let global = [
        required("_ROW_RANGE_START", LONG),
        required("_ROW_RANGE_END", LONG),
        required("_INDEX_FIELD_ID", INT),
        optional("_EXTRA_FIELD_IDS", &array(INT)),
        optional("_INDEX_META", BYTES),
        optional("_SOURCE_META", BYTES),
    ];
    let ranges = "_DELETIONS_VECTORS_RANGES";
    versioned(&[
        required("_KIND", INT),
        required("_PARTITION", BYTES),
        required("_BUCKET", INT),
        required("_INDEX_TYPE", STRING),
        required("_FILE_NAME", STRING),
        required("_FILE_SIZE", LONG),
        required("_ROW_COUNT", LONG),
        optional(ranges, &array(&nullable(&record(ranges, &vector)))),
        optional("_EXTERNAL_PATH", STRING),
        optional("_GLOBAL_INDEX", &record("_GLOBAL_INDEX", &global)),
    ])
}

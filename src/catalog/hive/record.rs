//! What the metastore records of a Paimon table, as Java's `HiveCatalog` writes it.

use super::settings::Settings;
use super::thrift::Struct;
use crate::catalog::recording::{published_options, without_secrets};
use crate::catalog::registry::Entry;
use crate::error::{Error, Result, ResultExt};
use crate::io::path;
use crate::meta::{RegisteredPartition, TableSchema};
use crate::options::RawOptions;
use crate::table::Identifier;
use crate::types::{DataField, TypeKind};

const INPUT_FORMAT: &str = "org.apache.paimon.hive.mapred.PaimonInputFormat";
const OUTPUT_FORMAT: &str = "org.apache.paimon.hive.mapred.PaimonOutputFormat";
const SERDE: &str = "org.apache.paimon.hive.PaimonSerDe";
const STORAGE_HANDLER: &str = "org.apache.paimon.hive.PaimonStorageHandler";
/// The property that holds a location which the metastore is not to touch.
pub(super) const LOCATION_PROPERTY: &str = "paimon_location";
const EXTERNAL_TABLE: &str = "EXTERNAL_TABLE";
/// They say where the table is and who owns its files, which no option may change.
const RESERVED: [&str; 4] = [LOCATION_PROPERTY, "EXTERNAL", "table_type", "storage_handler"];
const LONGEST_COLUMN_COMMENT: usize = 255;

/// Fields of `Table`.
mod table {
    pub(super) const NAME: i16 = 1;
    pub(super) const DATABASE: i16 = 2;
    pub(super) const OWNER: i16 = 3;
    pub(super) const CREATED: i16 = 4;
    pub(super) const ACCESSED: i16 = 5;
    pub(super) const RETENTION: i16 = 6;
    pub(super) const STORAGE: i16 = 7;
    pub(super) const PARTITION_KEYS: i16 = 8;
    pub(super) const PROPERTIES: i16 = 9;
    pub(super) const KIND: i16 = 12;
}

/// Fields of `StorageDescriptor`.
mod storage {
    pub(super) const COLUMNS: i16 = 1;
    pub(super) const LOCATION: i16 = 2;
    pub(super) const INPUT_FORMAT: i16 = 3;
    pub(super) const OUTPUT_FORMAT: i16 = 4;
    pub(super) const SERDE: i16 = 7;
}

/// The metastore's `Table`, of any kind.
#[derive(Clone)]
pub(super) struct Record(pub(super) Struct);

/// The metastore would look for a path without a scheme on its default file system.
pub(super) fn qualified(location: &str) -> String {
    if path::scheme(location).is_some() { location.into() } else { format!("file:{location}") }
}

impl Record {
    pub(super) fn new(
        settings: &Settings,
        name: &Identifier,
        entry: &Entry,
        schema: &TableSchema,
        now_millis: i64,
    ) -> Result<Self> {
        let serde = Struct::of(2, SERDE).with(3, &RawOptions::default());
        let storage = Struct::of(storage::INPUT_FORMAT, INPUT_FORMAT)
            .with(storage::OUTPUT_FORMAT, OUTPUT_FORMAT)
            .with(storage::SERDE, serde);
        let mut properties =
            RawOptions::from_iter([("table_type", "PAIMON"), ("storage_handler", STORAGE_HANDLER)]);
        if entry.is_external {
            properties.insert("EXTERNAL".into(), "TRUE".into());
        }
        if settings.keeps_location_in_properties {
            properties.insert(LOCATION_PROPERTY.into(), String::new());
        }
        let seconds = (now_millis / 1000) as i32;
        let fields = Struct::of(table::OWNER, settings.user()?.as_str())
            .with(table::CREATED, seconds)
            .with(table::ACCESSED, seconds)
            .with(table::RETENTION, i32::MAX)
            .with(table::STORAGE, storage)
            .with(table::PROPERTIES, &properties)
            .with(table::KIND, if entry.is_external { EXTERNAL_TABLE } else { "MANAGED_TABLE" });
        Self(fields).named(name).at(&entry.location).following(settings, schema, schema)
    }

    pub(super) fn name(&self) -> &str {
        self.0.text(table::NAME).unwrap_or_default()
    }

    pub(super) fn is_paimon(&self) -> bool {
        self.0.child(table::STORAGE).is_some_and(|storage| {
            storage.text(storage::INPUT_FORMAT) == Some(INPUT_FORMAT)
                && storage.text(storage::OUTPUT_FORMAT) == Some(OUTPUT_FORMAT)
        })
    }

    pub(super) fn properties(&self) -> RawOptions {
        self.0.pairs(table::PROPERTIES)
    }

    pub(super) fn is_partitioned(&self) -> bool {
        self.0.children(table::PARTITION_KEYS).next().is_some()
    }

    pub(super) fn entry(&self) -> Result<Entry> {
        let properties = self.properties();
        let in_storage = self.0.child(table::STORAGE).and_then(|it| it.text(storage::LOCATION));
        let location = properties.text(LOCATION_PROPERTY).or(in_storage).unwrap_or_default();
        Ok(Entry {
            location: path::normalize(location).context(|| "the table's location")?,
            is_external: self.0.text(table::KIND) == Some(EXTERNAL_TABLE),
        })
    }

    pub(super) fn named(self, name: &Identifier) -> Self {
        Self(self.0.with(table::DATABASE, &*name.database).with(table::NAME, &*name.table))
    }

    /// The `Partition` of this table.
    pub(super) fn partition(&self, partition: &RegisteredPartition) -> Result<Struct> {
        let directory = path::join(&self.entry()?.location, &partition.directory);
        let moved = self.clone().at(&(directory + "/"));
        let mut properties = moved.properties();
        properties.retain(|key, _| key == LOCATION_PROPERTY);

        Ok(Struct::of(1, &partition.values[..])
            .with_optional(2, self.0.text(table::DATABASE))
            .with(3, self.name())
            .with(6, moved.storage())
            .with(7, &properties))
    }

    /// With the columns and options of `new`, and without the options that only `old` has.
    pub(super) fn following(
        self,
        settings: &Settings,
        old: &TableSchema,
        new: &TableSchema,
    ) -> Result<Self> {
        let mut properties = self.properties();
        let outdated = properties_of(settings, old);
        properties.retain(|key, _| !outdated.contains_key(key));
        let properties = properties.overlaid_with(&properties_of(settings, new));
        let (columns, partition_keys) = columns_of(new)?;
        let storage = self.storage().with(storage::COLUMNS, columns);
        let fields = self.0.with(table::STORAGE, storage).with(table::PROPERTIES, &properties);
        Ok(Self(fields.with(table::PARTITION_KEYS, partition_keys)))
    }

    fn storage(&self) -> Struct {
        self.0.child(table::STORAGE).cloned().unwrap_or_default()
    }

    fn at(self, location: &str) -> Self {
        let mut properties = self.properties();
        if let Some(property) = properties.get_mut(LOCATION_PROPERTY) {
            *property = qualified(location);
            return Self(self.0.with(table::PROPERTIES, &properties));
        }
        let storage = self.storage().with(storage::LOCATION, qualified(location).as_str());
        Self(self.0.with(table::STORAGE, storage))
    }
}

fn properties_of(settings: &Settings, schema: &TableSchema) -> RawOptions {
    let mut properties = if settings.syncs_all_properties {
        published_options(schema)
    } else {
        let options = schema.options.iter().map(|(key, value)| (key.as_str(), value));
        let always = ["partition.expiration-time", "data-file.path-directory"];
        let for_hive = options.clone().filter_map(|(k, v)| Some((k.strip_prefix("hive.")?, v)));
        without_secrets(options.filter(|(key, _)| always.contains(key)).chain(for_hive).collect())
    };
    properties.retain(|key, _| !RESERVED.contains(&&**key));
    properties.extend(schema.comment.clone().map(|comment| ("comment".to_owned(), comment)));
    properties
}

/// The columns, and the partition keys that the metastore keeps apart from them.
pub(super) fn columns_of(schema: &TableSchema) -> Result<(Vec<Struct>, Vec<Struct>)> {
    let options = &schema.options;
    let describe = |field: &DataField, comment: Option<&str>| -> Result<Struct> {
        let kind = hive_type(field.kind()).context(|| format!("column '{}'", field.name))?;
        Ok(Struct::of(1, field.name.as_str()).with(2, kind.as_str()).with_optional(3, comment))
    };
    let mut fields = schema.fields.clone();
    let mut keys = Vec::new();
    if let Some(name) = options.text("metastore.tag-to-partition").map(str::trim) {
        if !schema.partition_keys.is_empty() {
            return Err(options.refuse("metastore.tag-to-partition", "none in a partitioned table"));
        }
        keys.push(Struct::of(1, name).with(2, "string"));
    } else if options.value_or("metastore.partitioned-table", false)? {
        fields = schema.unpartitioned_fields();
        for key in schema.partition_fields() {
            keys.push(describe(&key, key.description.as_deref())?);
        }
    }
    let columns = fields
        .iter()
        .map(|field| describe(field, field.description.as_deref().map(short_comment).as_deref()));
    Ok((columns.collect::<Result<_>>()?, keys))
}

/// One line that fits the metastore's own column, whose length Java counts in UTF-16.
fn short_comment(comment: &str) -> String {
    let line = comment.replace(['\n', '\r'], " ");
    if line.encode_utf16().count() <= LONGEST_COLUMN_COMMENT {
        return line;
    }
    let mut length = 0;
    let fits = |c: &char| {
        length += c.len_utf16();
        length <= LONGEST_COLUMN_COMMENT - 3
    };
    line.chars().take_while(fits).chain(['.'; 3]).collect()
}

fn hive_type(kind: &TypeKind) -> Result<String> {
    use TypeKind::*;
    Ok(match kind {
        Boolean => "boolean".into(),
        TinyInt => "tinyint".into(),
        SmallInt => "smallint".into(),
        Int => "int".into(),
        BigInt => "bigint".into(),
        Float => "float".into(),
        Double => "double".into(),
        Decimal { precision, scale } => format!("decimal({precision},{scale})"),
        Char(length @ ..=255) => format!("char({length})"),
        VarChar(length @ ..=65535) => format!("varchar({length})"),
        Char(_) | VarChar(_) | Time(_) => "string".into(),
        Binary(_) | VarBinary(_) | Blob => "binary".into(),
        Date => "date".into(),
        Timestamp(_) | TimestampLtz(_) => "timestamp".into(),
        Variant => "struct<value:binary,metadata:binary>".into(),
        Array(item) | Vector(item, _) => format!("array<{}>", hive_type(&item.kind)?),
        Multiset(item) => format!("map<{},int>", hive_type(&item.kind)?),
        Map(key, value) => format!("map<{},{}>", hive_type(&key.kind)?, hive_type(&value.kind)?),
        Row(fields) => {
            let part = |it: &DataField| Ok(format!("{}:{}", it.name, hive_type(it.kind())?));
            format!("struct<{}>", fields.iter().map(part).collect::<Result<Vec<_>>>()?.join(","))
        }
        Geospatial(name) => return Err(Error::unsupported(format_args!("{name} in Hive"))),
    })
}

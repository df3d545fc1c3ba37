//! What the files of one role look like: their columns, format, names and statistics.

use super::{location, stats};
use crate::blob::managed_columns;
use crate::error::Result;
use crate::format;
use crate::meta::FileSource;
use crate::options::{FileEncoding, StatsMode};
use crate::store::FileStore;
use crate::types::{DataField, TypeKind, system_fields};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum FileRole {
    /// New rows, on level 0.
    Appended,
    Compacted {
        level: i32,
    },
    Changelog,
    /// New rows in the order of their arrival, which wait for a bucket. The name tells one
    /// writer's files from another's.
    Postponed {
        writer: String,
    },
}

pub(super) struct FileLayout {
    pub(super) role: FileRole,
    /// The columns of the file.
    pub(super) fields: Vec<DataField>,
    /// The table's columns are those from here on.
    pub(super) first_value_column: usize,
    /// Where the key's columns are among the table's.
    pub(super) key_columns: Vec<usize>,
    /// The places in `fields` of the columns that point into packs.
    pub(super) pack_columns: Vec<usize>,
    pub(super) stats_modes: Vec<StatsMode>,
    pub(super) prefix: String,
    pub(super) suffix: String,
}

impl FileRole {
    pub(super) fn level(&self) -> i32 {
        if let Self::Compacted { level } = self { *level } else { 0 }
    }

    pub(super) fn source(&self) -> FileSource {
        if matches!(self, Self::Compacted { .. }) {
            FileSource::Compact
        } else {
            FileSource::Append
        }
    }

    pub(super) fn encoding<'a>(&self, store: &'a FileStore) -> FileEncoding<'a> {
        let formats = &store.options().format;
        if let Some(format) = vector_format(store) {
            return FileEncoding { format, ..formats.data_file(-1) };
        }
        match self {
            Self::Changelog => formats.changelog_file(0),
            Self::Postponed { .. } => avro_encoding(store).unwrap_or(formats.data_file(0)),
            // Only primary-key tables have settings per level.
            _ => formats.data_file(if store.has_primary_key() { self.level() } else { -1 }),
        }
    }

    fn stats_mode(&self, store: &FileStore) -> StatsMode {
        let options = &store.options().write.stats;
        let of_level = options.level_modes.get(&self.level()).filter(|_| store.has_primary_key());
        let mode = of_level.copied().unwrap_or(options.mode);
        match self {
            Self::Changelog => options.changelog_mode.unwrap_or(mode),
            Self::Postponed { .. } if avro_encoding(store).is_some() => StatsMode::None,
            _ => mode,
        }
    }
}

/// If the columns are all in vector files.
pub(super) fn vector_format(store: &FileStore) -> Option<&str> {
    let format = store.options().evolution.vector_format.as_deref()?;
    store.schema().fields.iter().all(|field| is_in_vector_file(store, field)).then_some(format)
}

/// `None` if Avro lacks one of the table's types, or its codec.
fn avro_encoding(store: &FileStore) -> Option<FileEncoding<'_>> {
    let formats = &store.options().format;
    let encoding = FileEncoding { format: "avro", ..formats.data_file(0) };
    format::check_writable(&store.schema().fields, encoding, formats).is_ok().then_some(encoding)
}

/// A format table keeps partition values only in the names of directories.
fn is_stored(store: &FileStore, field: &DataField) -> bool {
    store.paths().partition_names().has_buckets() || !store.partition_fields().contains(field)
}

fn stored_fields(store: &FileStore, fields: &[DataField]) -> Vec<DataField> {
    fields.iter().filter(|field| is_stored(store, field)).cloned().collect()
}

impl FileLayout {
    pub(super) fn stores_row_tracking(&self) -> bool {
        self.fields.last().is_some_and(|field| field.id == system_fields::SEQUENCE_NUMBER_ID)
    }

    pub(super) fn create(
        &self,
        store: &FileStore,
        path: &str,
    ) -> Result<Box<dyn format::FileWriter>> {
        let (encoding, options) = (self.role.encoding(store), &store.options().format);
        let stored = stored_fields(store, &self.fields);
        let writer = format::create_writer(store.io(), path, &stored, encoding, options)?;
        Ok(format::leaving_out(writer, self.fields.iter().map(|f| is_stored(store, f)).collect()))
    }

    /// Refuses a role whose format cannot hold the table's columns.
    pub(super) fn new(store: &FileStore, role: FileRole) -> Result<Self> {
        let (options, keys) = (&store.options().write.files, store.key_fields());
        let mut fields = Vec::new();
        if store.has_primary_key() {
            fields.extend(keys.iter().filter(|_| !options.thin).map(system_fields::key_copy));
            fields.extend([system_fields::sequence_number(), system_fields::value_kind()]);
        }
        let first_value_column = fields.len();
        fields.extend_from_slice(&store.schema().fields);
        let mut pack_columns = managed_columns(&fields, &store.options().blob);
        pack_columns.retain(|_| store.has_primary_key());
        // A retraction stores null there.
        pack_columns.iter().for_each(|place| fields[*place].data_type.nullable = true);
        format::check_writable(
            &stored_fields(store, &fields),
            role.encoding(store),
            &store.options().format,
        )?;
        Ok(Self {
            fields,
            first_value_column,
            key_columns: store.schema().positions_of(keys),
            pack_columns,
            stats_modes: stats::column_modes(store, role.stats_mode(store)),
            prefix: match &role {
                FileRole::Changelog => options.changelog_prefix.clone(),
                FileRole::Postponed { writer } => [&options.data_prefix, &**writer].concat(),
                _ => options.data_prefix.clone(),
            },
            suffix: vector_format(store).map_or("", |_| ".vector").to_owned()
                + &location::suffix(role.encoding(store), options.suffix_has_compression),
            role,
        })
    }
}

pub(crate) fn is_in_vector_file(store: &FileStore, field: &DataField) -> bool {
    let options = store.options();
    options.layout.data_evolution
        && options.evolution.vector_format.is_some()
        && matches!(field.kind(), TypeKind::Vector(..))
}

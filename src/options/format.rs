//! Options that choose and tune the formats of data files.

use std::collections::BTreeMap;

use super::{ByteSize, Operation, OptionValue, RawOptions, ShreddingOptions, TextOptions};
use crate::error::Result;

#[derive(Clone, Debug)]
pub(crate) struct FormatOptions {
    format: ByLevel,
    compression: ByLevel,
    pub(crate) zstd_level: i32,
    /// Overrides every other choice of compression for Avro files.
    pub(crate) avro_codec: Option<String>,
    pub(crate) parquet: ParquetOptions,
    #[cfg_attr(not(feature = "orc"), allow(dead_code))]
    pub(crate) orc: OrcOptions,
    pub(crate) shredding: ShreddingOptions,
    /// Of a format table whose files are text.
    pub(crate) text: Option<TextOptions>,
    /// Whether letter case counts when a format table's columns are sought in its files.
    pub(crate) case_sensitive: bool,
}

/// Names in lower case. They are checked only when a file is written, since a table stays readable
/// whatever they say.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FileEncoding<'a> {
    /// Also the suffix of the file's name.
    pub(crate) format: &'a str,
    pub(crate) compression: &'a str,
}

#[derive(Clone, Debug)]
pub(crate) struct ParquetOptions {
    pub(crate) compression: ByColumn<String>,
    pub(crate) zstd_level: i32,
    pub(crate) row_group_bytes: Option<usize>,
    pub(crate) page_bytes: usize,
    pub(crate) page_rows: usize,
    pub(crate) version_2_pages: bool,
    pub(crate) dictionary: ByColumn<bool>,
    pub(crate) dictionary_bytes: usize,
    pub(crate) bloom_filter: ByColumn<bool>,
    pub(crate) bloom_filter_values: ByColumn<u64>,
    pub(crate) bloom_filter_error_rate: ByColumn<f64>,
    pub(crate) statistics_length: usize,
    pub(crate) page_index_length: usize,
    /// Whether the writer can follow all its options.
    pub(crate) writable: Result<()>,
}

#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "orc"), allow(dead_code))]
pub(crate) struct OrcOptions {
    /// Overrides every other choice of compression.
    pub(crate) compression: Option<String>,
    pub(crate) zstd_level: i32,
    pub(crate) stripe_bytes: usize,
    /// Whether local-zone timestamps are shifted by the machine's time zone in the file.
    pub(crate) legacy_local_zone: bool,
    /// Whether the writer can follow all its options.
    pub(crate) writable: Result<()>,
}

impl FormatOptions {
    pub(super) fn parse(raw: &RawOptions) -> Result<Self> {
        let zstd_level = raw.value_or("file.compression.zstd-level", 1)?;
        let block_bytes = raw.value::<ByteSize>("file.block-size")?.map(|size| size.0 as usize);
        let format = ByLevel::parse(raw, "format", "parquet")?;
        let text = raw.is_of_format_table().then(|| TextOptions::parse(raw, &format.default));
        Ok(Self {
            text: text.transpose()?.flatten(),
            case_sensitive: raw.value_or("case-sensitive", true)?,
            format,
            shredding: ShreddingOptions::parse(raw),
            compression: ByLevel::parse(raw, "compression", "zstd")?,
            zstd_level,
            avro_codec: raw.text("avro.codec").map(lower_case),
            parquet: ParquetOptions::parse(raw, zstd_level, block_bytes)?,
            orc: OrcOptions::parse(raw, zstd_level, block_bytes)?,
        })
    }

    pub(crate) fn data_file(&self, level: i32) -> FileEncoding<'_> {
        FileEncoding { format: self.format.at(level), compression: self.compression.at(level) }
    }

    pub(crate) fn changelog_file(&self, level: i32) -> FileEncoding<'_> {
        let data = self.data_file(level);
        FileEncoding {
            format: self.format.changelog.as_deref().unwrap_or(data.format),
            compression: self.compression.changelog.as_deref().unwrap_or(data.compression),
        }
    }
}

impl ParquetOptions {
    fn parse(raw: &RawOptions, zstd_level: i32, block_bytes: Option<usize>) -> Result<Self> {
        let versions = [("v1", false), ("PARQUET_1_0", false), ("v2", true), ("PARQUET_2_0", true)];
        Ok(Self {
            compression: ByColumn::parse(raw, "parquet.compression")?,
            zstd_level: raw.value_or("parquet.compression.codec.zstd.level", zstd_level)?,
            row_group_bytes: block_bytes.or(raw.value("parquet.block.size")?),
            page_bytes: raw.at_least("parquet.page.size", 1 << 20, 1)?,
            page_rows: raw.at_least("parquet.page.row.count.limit", 20_000, 1)?,
            version_2_pages: raw.choice("parquet.writer.version", &versions)? == Some(true),
            dictionary: ByColumn::parse(raw, "parquet.enable.dictionary")?,
            dictionary_bytes: raw.value_or("parquet.dictionary.page.size", 1 << 20)?,
            bloom_filter: ByColumn::parse(raw, "parquet.bloom.filter.enabled")?,
            bloom_filter_values: ByColumn::parse(raw, "parquet.bloom.filter.expected.ndv")?,
            bloom_filter_error_rate: ByColumn::parse(raw, "parquet.bloom.filter.fpp")?,
            statistics_length: raw.at_least("parquet.statistics.truncate.length", 2048, 1)?,
            page_index_length: raw.at_least("parquet.columnindex.truncate.length", 64, 1)?,
            writable: raw.check(Operation::WriteParquet),
        })
    }
}

impl OrcOptions {
    fn parse(raw: &RawOptions, zstd_level: i32, block_bytes: Option<usize>) -> Result<Self> {
        Ok(Self {
            compression: raw.text("orc.compress").map(lower_case),
            zstd_level: raw.value_or("orc.compression.zstd.level", zstd_level)?,
            stripe_bytes: block_bytes.or(raw.value("orc.stripe.size")?).unwrap_or(64 << 20),
            legacy_local_zone: raw.value_or("orc.timestamp-ltz.legacy.type", true)?,
            writable: raw.check(Operation::WriteOrc),
        })
    }
}

fn lower_case(name: &str) -> String {
    name.trim().to_ascii_lowercase()
}

/// `file.<setting>`, `file.<setting>.per.level` and `changelog-file.<setting>`.
#[derive(Clone, Debug)]
struct ByLevel {
    default: String,
    levels: BTreeMap<i32, String>,
    changelog: Option<String>,
}

impl ByLevel {
    fn parse(raw: &RawOptions, setting: &str, default: &str) -> Result<Self> {
        let levels = raw.per_level::<String>(&format!("file.{setting}.per.level"))?;
        Ok(Self {
            default: lower_case(raw.text(&format!("file.{setting}")).unwrap_or(default)),
            levels: levels.iter().map(|(level, name)| (*level, lower_case(name))).collect(),
            changelog: raw.text(&format!("changelog-file.{setting}")).map(lower_case),
        })
    }

    fn at(&self, level: i32) -> &str {
        self.levels.get(&level).unwrap_or(&self.default)
    }
}

/// `<key>`, and `<key>#<column path>` for single Parquet columns.
#[derive(Clone, Debug)]
pub(crate) struct ByColumn<T> {
    all: Option<T>,
    columns: BTreeMap<String, T>,
}

impl<T: OptionValue> ByColumn<T> {
    fn parse(raw: &RawOptions, key: &str) -> Result<Self> {
        let mut columns = BTreeMap::new();
        for other in raw.keys() {
            if let Some(column) = other.strip_prefix(key).and_then(|rest| rest.strip_prefix('#')) {
                columns.extend(raw.value(other)?.map(|value| (column.to_owned(), value)));
            }
        }
        Ok(Self { all: raw.value(key)?, columns })
    }

    pub(crate) fn of(&self, column_path: &str) -> Option<&T> {
        self.columns.get(column_path).or(self.all.as_ref())
    }
}

impl OptionValue for String {
    const EXPECTED: &'static str = "text";

    fn parse(text: &str) -> Option<Self> {
        Some(text.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(pairs: &[(&str, &str)]) -> Result<FormatOptions> {
        FormatOptions::parse(&pairs.iter().copied().collect())
    }

    #[test]
    fn levels_and_changelogs_override_the_default_encoding() {
        let options = parse(&[
            ("file.format", " ORC"),
            ("file.format.per.level", "0:avro, 3 : Parquet"),
            ("file.compression.per.level.3", "LZ4"),
            ("changelog-file.compression", "none"),
        ])
        .unwrap();
        let names = |file: FileEncoding<'_>| format!("{} {}", file.format, file.compression);
        assert_eq!(names(options.data_file(0)), "avro zstd");
        assert_eq!(names(options.data_file(1)), "orc zstd");
        assert_eq!(names(options.data_file(3)), "parquet lz4");
        assert_eq!(names(options.changelog_file(0)), "avro none");
    }

    #[test]
    fn a_malformed_level_list_names_its_option() {
        let error = parse(&[("file.format.per.level", "avro")]).unwrap_err();
        assert!(error.to_string().contains("file.format.per.level"), "{error}");
    }

    #[test]
    fn a_column_setting_overrides_the_general_one() {
        let key = "parquet.enable.dictionary";
        let options = parse(&[(key, "false"), (&format!("{key}#a.b"), "TRUE")]).unwrap();
        assert_eq!(options.parquet.dictionary.of("a.b"), Some(&true));
        assert_eq!(options.parquet.dictionary.of("a"), Some(&false));
    }
}

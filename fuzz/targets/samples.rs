//! The types, filters and tables that targets choose from, and that seeds are made of.

use std::sync::{Arc, LazyLock};

use crate::error::{Error, Result};
use crate::io::FileIo;
use crate::meta::TableSchema;
use crate::options::RawOptions;
use crate::predicate::{Filter, Literal, Operator, Predicate};
use crate::store::FileStore;
use crate::types::text::parse_value;
use crate::types::{DataField, DataType, TypeKind};

/// In each seed that has rows.
pub(crate) const ROWS: usize = 24;

/// Each type with some ascending values.
pub(crate) const SCALARS: [(&str, [&str; 3]); 17] = [
    ("BOOLEAN", ["false", "true", "true"]),
    ("TINYINT", ["-128", "1", "127"]),
    ("SMALLINT", ["-300", "0", "32767"]),
    ("INT", ["-2147483648", "1", "70000"]),
    ("BIGINT", ["-9223372036854775807", "2", "9223372036854775807"]),
    ("FLOAT", ["-1.5", "0.0", "NaN"]),
    ("DOUBLE", ["-Infinity", "-0.0", "1e300"]),
    ("DECIMAL(5, 2)", ["-999.99", "0", "1.5"]),
    ("DECIMAL(30, 3)", ["-1", "0.005", "4294967297"]),
    ("CHAR(3)", ["", "a", "abc"]),
    ("STRING", ["a", "abcdefghijk", "é"]),
    ("BYTES", ["", "ab", "bcdefghijk"]),
    ("DATE", ["1969-12-31", "1970-01-01", "2030-05-06"]),
    ("TIME(3)", ["00:00:00", "01:02:03.004", "23:59:59"]),
    ("TIMESTAMP(3)", TIMES),
    ("TIMESTAMP(9)", TIMES),
    ("TIMESTAMP(6) WITH LOCAL TIME ZONE", TIMES),
];
const TIMES: [&str; 3] = ["1969-12-31 23:59:58.999", "1970-01-02 00:00:00", "2030-05-06 07:08:09"];

pub(crate) const NESTED: [&str; 6] = [
    "ARRAY<ARRAY<INT>>",
    "MAP<STRING, DOUBLE>",
    "MULTISET<INT>",
    "ROW<x ARRAY<ROW<y BOOLEAN>>, z STRING>",
    "VECTOR<FLOAT, 3>",
    "VARIANT",
];

/// A column `c` of one type.
pub(crate) struct Column {
    pub(crate) fields: Vec<DataField>,
    pub(super) filters: Vec<Predicate>,
}

/// The scalars, then the nested types.
pub(crate) static COLUMNS: LazyLock<Result<Vec<Column>>> = LazyLock::new(|| {
    let scalars = SCALARS.iter().map(|(name, values)| (*name, &values[..]));
    let column = |(name, values): (&str, &[&str])| {
        let fields = fields_of(&format!("c {name}"))?;
        let filters = if values.is_empty() { Vec::new() } else { filters(&fields, values)? };
        Ok(Column { fields, filters })
    };
    scalars.chain(NESTED.map(|name| (name, &[][..]))).map(column).collect()
});

pub(super) fn choose_column(input: &mut &[u8]) -> Result<&'static Column> {
    Ok(super::choose(input, COLUMNS.as_ref().map_err(Error::clone)?))
}

pub(crate) fn fields_of(columns: &str) -> Result<Vec<DataField>> {
    match format!("ROW<{columns}>").parse::<DataType>()?.kind {
        TypeKind::Row(fields) => Ok(fields),
        other => Err(Error::internal(format_args!("{other} is no row"))),
    }
}

fn filters(fields: &[DataField], values: &[&str]) -> Result<Vec<Predicate>> {
    use Operator::{Equal, Greater, In, IsNotNull, IsNull, Less, NotEqual, StartsWith};
    let kind = fields[0].kind();
    let literal = |text: &&str| Ok(Literal::of(&parse_value(text, kind)?, kind));
    let literals = values.iter().map(literal).collect::<Result<Vec<_>>>()?;
    let mut tests = vec![(IsNull, 0..0), (IsNotNull, 0..0), (In, 0..3), (Equal, 2..3)];
    tests.extend([(NotEqual, 0..1), (Less, 1..2), (Greater, 0..1)]);
    tests.extend(kind.is_text().then_some((StartsWith, 1..2)));
    let bind = |(operator, used): (Operator, std::ops::Range<usize>)| {
        Filter::leaf(operator, vec!["c".into()], literals[used].to_vec())?.bind(fields, true)
    };
    tests.into_iter().map(bind).collect()
}

pub(crate) const TABLE_COLUMNS: &str =
    "k INT, p STRING, d DECIMAL(20, 2), t TIMESTAMP(6), s STRING";

/// All are partitioned by `p`. Those with a bucket have the primary key `k, p`.
pub(crate) const TABLES: [&[(&str, &str)]; 5] = [
    &[("file-index.bitmap.columns", "s"), ("scan.plan-sort-partition", "true")],
    &[("bucket", "2"), ("changelog-producer", "input")],
    &[("bucket", "-1"), ("deletion-vectors.enabled", "true")],
    &[("row-tracking.enabled", "true"), ("data-evolution.enabled", "true")],
    &[("deletion-vectors.enabled", "true"), ("metadata.stats-dense-store", "false")],
];
pub(super) const ROOT: &str = "/table";

pub(crate) fn has_key(options: &[(&str, &str)]) -> bool {
    options.iter().any(|(key, _)| *key == "bucket")
}

pub(super) fn schema_of(options: &[(&str, &str)]) -> Result<TableSchema> {
    let (fields, key) = (fields_of(TABLE_COLUMNS)?, ["k", "p"].map(String::from));
    Ok(TableSchema {
        version: TableSchema::VERSION,
        highest_field_id: fields.len() as i32 - 1,
        fields,
        partition_keys: vec!["p".into()],
        primary_keys: if has_key(options) { key.into() } else { Vec::new() },
        options: options.iter().copied().chain([("manifest.compression", "none")]).collect(),
        ..TableSchema::default()
    })
}

/// One of [`TABLES`], with the files of `io`.
pub(super) fn choose_table(input: &mut &[u8]) -> Result<impl Fn(FileIo) -> Arc<FileStore> + use<>> {
    static STORES: LazyLock<Result<Vec<Arc<FileStore>>>> = LazyLock::new(|| {
        let open = |options: &&[_]| {
            let io = super::memory::io_of(&[]);
            FileStore::open(io, ROOT, None, schema_of(options)?, &RawOptions::default())
        };
        TABLES.iter().map(open).collect()
    });
    let store = super::choose(input, STORES.as_ref().map_err(Error::clone)?);
    Ok(move |io| store.with_io(io))
}

/// Tests the partition, the key and two other columns.
pub(super) fn table_filter(store: &FileStore) -> Result<Predicate> {
    let leaf =
        |operator, name: &str, literal| Filter::leaf(operator, vec![name.into()], vec![literal]);
    let values = Filter::or(vec![
        leaf(Operator::Equal, "s", Literal::Bytes("s1".into()))?,
        leaf(Operator::Less, "t", Literal::Timestamp(0))?,
    ])?;
    let partition = leaf(Operator::GreaterOrEqual, "p", Literal::Bytes("a".into()))?;
    let key = leaf(Operator::Equal, "k", Literal::Int(1))?;
    Filter::and(vec![partition, key, values])?.bind(&store.schema().fields, true)
}

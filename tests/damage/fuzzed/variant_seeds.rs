//! Paths, with values and shredded files in which they find something.

use serde_json::json;

use super::Seeds;
use crate::fuzz::SEPARATOR;
use crate::fuzz::variants::{Form, TYPES};
use crate::tests::support::blobs::files_ending;
use crate::tests::support::table::TestTable;
use crate::tests::support::variants::encode;

/// They fit the map of the sample table.
const MAP_NOTES: &str = r#"m
storage-layout=shared-shredding
shared-shredding.version=1
shared-shredding.num-columns=2
shared-shredding.field-columns={"0":[0],"1":[1],"2":[0,1]}
shared-shredding.field-dict={"a":0,"b":1,"c":2,"d":3}
shared-shredding.field-dict-compression=none
shared-shredding.field-dict-original-size=25"#;

pub(super) fn add_all(seeds: &mut Seeds) {
    let of_two = [MAP_NOTES.as_bytes(), b"k\nstorage-layout=default"].join(SEPARATOR);
    seeds.add("variants", &[Form::MapNotes as usize, 0], of_two);
    let document =
        |n: i64| json!({"n": n, "s": "2030-01-02", "o": {"l": [{"a": 1.5}, null], "b": true}});
    let options = [
        ("variant.inferShreddingSchema", "true"),
        ("variant.shredding.maxInferBufferRow", "2"),
        ("file.compression", "none"),
    ];
    let table = TestTable::new("v VARIANT", &options);
    table.write(json!([[document(1)], [document(9)], [null], [{"n": "x", "z": [1e300]}]]));
    let file = files_ending(table.table.location(), ".parquet").into_values().next().unwrap();
    let value = encode(&document(7)).join(SEPARATOR);
    for (kind, path) in (0..TYPES.len())
        .zip(["$", "$.o", "$.n", "$['o'].l[*].a", "$.z[0]", "$.o.b", "$.s"].iter().cycle())
    {
        for (is_file, content) in [&value, &file].into_iter().enumerate() {
            seeds.add("variants", &[is_file, kind, 0], [path.as_bytes(), content].join(SEPARATOR));
        }
    }
}

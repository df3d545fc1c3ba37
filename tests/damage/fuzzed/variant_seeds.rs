//! Paths, with values and shredded files in which they find something.

use serde_json::json;

use super::Seeds;
use crate::fuzz::manifests::SEPARATOR;
use crate::fuzz::variants::TYPES;
use crate::tests::support::blobs::files_ending;
use crate::tests::support::table::TestTable;
use crate::tests::support::variants::encode;

pub(super) fn add_all(seeds: &mut Seeds) {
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

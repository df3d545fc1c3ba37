//! Rules on the indexes of primary-key tables: the options `pk-<family>.index.columns`.

use std::collections::{BTreeMap, HashSet};

use super::{Rules, refuse_any, refuse_column};
use crate::error::{Result, ResultExt};
use crate::options::{MergeEngineKind, PkIndexKind};
use crate::types::{DataField, TypeKind};
use crate::version::PkIndex;

const FAMILIES: [&str; 5] = ["btree", "bitmap", "multivalue", "vector", "full-text"];

fn suits(family: &str, kind: &TypeKind) -> bool {
    match (family, kind) {
        ("vector", TypeKind::Vector(element, _)) => element.kind == TypeKind::Float,
        ("full-text", _) => kind.is_text(),
        _ => PkIndexKind::named(family).and_then(|of| PkIndex::key_type(of, kind)).is_some(),
    }
}

impl Rules<'_> {
    pub(super) fn key_indexes(&self) -> Result<()> {
        let mut indexed = HashSet::new();
        for family in FAMILIES {
            let key = format!("pk-{family}.index.columns");
            if !self.is_set(&key) {
                continue;
            }
            let columns = self.columns_in(&key)?;
            self.can_have_index(family, columns.len()).context(|| format!("option '{key}'"))?;
            for field in columns {
                if !indexed.insert(&field.name) {
                    return refuse_column(field, "can have only one primary-key index");
                }
                if !suits(family, field.kind()) {
                    return refuse_column(field, format_args!("cannot be in '{key}'"));
                }
                self.index_settings(family, field)?;
            }
        }
        Ok(())
    }

    fn can_have_index(&self, family: &str, columns: usize) -> Result<()> {
        let layout = &self.options.layout;
        let is_search = matches!(family, "vector" | "full-text");
        let never_deletes = is_search && layout.merge_engine == MergeEngineKind::FirstRow;
        refuse_any([
            (columns == 0, "it names no column"),
            (is_search && columns > 1, "it takes only one column"),
            (!self.schema.has_primary_key(), "it needs a primary key"),
            (!layout.deletion_vectors && !never_deletes, "it needs 'deletion-vectors.enabled'"),
            (
                layout.deletion_vectors && self.is_on("deletion-vectors.merge-on-read")?,
                "it excludes 'deletion-vectors.merge-on-read'",
            ),
            (layout.bucket == -1, "it needs fixed or postponed buckets"),
            (self.is_on("pk-clustering-override")?, "it excludes 'pk-clustering-override'"),
        ])
    }

    fn index_settings(&self, family: &str, field: &DataField) -> Result<()> {
        let raw = &self.options.raw;
        let option = |setting| format!("fields.{}.pk-{family}.{setting}", field.name);
        let json = raw.text(&option("index.options")).filter(|json| !json.trim().is_empty());
        if json.is_some_and(|json| {
            serde_json::from_str::<BTreeMap<String, serde_json::Value>>(json).is_err()
        }) {
            return Err(raw.refuse(&option("index.options"), "a JSON object"));
        }
        if family == "vector" {
            if raw.list(&option("index.type")).is_empty() {
                return Err(raw.refuse(&option("index.type"), "the kind of vector index"));
            }
            let metrics = ["l2", "cosine", "inner_product", "inner-product"];
            raw.choice(&option("distance.metric"), &metrics.map(|metric| (metric, ())))?;
        }
        Ok(())
    }
}

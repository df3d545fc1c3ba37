//! Going through a manifest that may be too large to decode at once.

use std::sync::Arc;

use super::records::{Records, check_size};
use super::{Manifest, ManifestFileMeta, Manifests, Written, columnar, schemas};
use crate::error::{Result, ResultExt};
use crate::format::avro::{ContainerReader, Decompressor};
use crate::io::path;
use crate::runtime::Metric;

/// A manifest is gathered for the cache while it takes no more than this part of the limit.
const CACHED_PER_LIMIT: u64 = 16;

impl Manifests<'_> {
    /// Gives all entries in order: at once, or a block at a time in a scope that may refuse memory.
    pub(crate) fn for_each_part(
        &self,
        listed: &ManifestFileMeta,
        mut visit: impl FnMut(&Arc<Manifest>) -> Result<()>,
    ) -> Result<()> {
        let (env, file) = (self.io.env(), self.paths.manifest(&listed.file_name));
        let cache = env.cache();
        if !env.is_memory_limited()
            || cache.get::<Manifest>(&file).is_some()
            || cache.get::<Written>(&file).is_some()
        {
            return visit(&self.open(listed)?);
        }
        let mut memory = env.reserve(listed.file_size as usize)?;
        let content = self.io.read(&file, Some(listed.file_size))?;
        if columnar::format_of(&content).is_some() {
            let whole = self.open(listed)?;
            memory.resize(whole.memory_size())?;
            return visit(&whole);
        }
        env.count(Metric::ManifestsRead, 1);
        let name = || path::printable(&file);
        check_size(&content, Some(listed.file_size)).context(name)?;
        let mut reader = ContainerReader::new(&content[..]).context(name)?;
        let resolver = schemas::ENTRY.resolver_from(reader.schema_json()).context(name)?;
        let mut decompressor = Decompressor::new(reader.codec());

        let most_cached = cache.most_bytes().min(env.limit_over(CACHED_PER_LIMIT));
        let (mut whole, mut count, mut size) = (Some((Records::default(), Vec::new())), 0, 0);
        while let Some(block) = reader.next_block().context(name)? {
            env.check()?;
            let stored = decompressor.decompress(&block.compressed).context(name)?;
            memory.resize(content.len() + 2 * stored.len())?;
            let mut records = Records::default();
            records.push_block(&resolver, stored, block.records).context(name)?;
            (count, size) = (count + records.len(), size + records.size());
            let part = Arc::new(Manifest::part(records, listed));
            visit(&part)?;
            whole = whole.filter(|_| size <= most_cached).and_then(|(mut all, mut charges)| {
                let records = Arc::into_inner(part)?.records;
                charges.push(env.reserve_spare(records.size())?);
                records.originals.records.is_empty().then(|| all.append(records))?;
                Some((all, charges))
            });
        }
        Manifest::check_count(count, listed).context(name)?;
        if let Some((records, _charges)) = whole {
            cache.insert(&file, Arc::new(Manifest::part(records, listed)), size);
        }
        Ok(())
    }
}

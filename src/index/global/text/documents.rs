//! A Tantivy index in memory, made and searched on the caller's thread.

use std::collections::BTreeSet;
use std::path::Path;

use arrow_array::cast::AsArray;
use paimon_ftindex_core::FullTextIndexConfig;
use tantivy::directory::RamDirectory;
use tantivy::query::{Bm25StatisticsProvider, EnableScoring, Query};
use tantivy::schema::{
    FAST, Field, INDEXED, IndexRecordOption, STORED, Schema, TextFieldIndexing, TextOptions,
};
use tantivy::tokenizer::TextAnalyzer;
use tantivy::{Index, IndexSettings, ReloadPolicy, Searcher, TantivyDocument, Term};

use super::analyzer;
use crate::error::{Error, Result};
use crate::index::global::Values;
use crate::index::global::search::{Best, Corpus, Piece};
use crate::runtime::{Env, Reservation};

/// Only sizes the writer's first table of terms.
const WRITER_HINT_BYTES: usize = 1 << 20;
/// Readers of the segments, and the analyzer.
const OPEN_BYTES: usize = 64 << 10;

/// One for each row that is not null, with the row's position.
pub(super) struct Documents {
    pub(super) config: FullTextIndexConfig,
    pub(super) files: RamDirectory,
    pub(super) searcher: Searcher,
    pub(super) text: Field,
    pub(super) analyzer: TextAnalyzer,
}

impl Documents {
    /// Also gives the charge for them.
    pub(super) fn index(
        env: &Env,
        config: FullTextIndexConfig,
        values: Values,
    ) -> Result<(Self, Reservation)> {
        let (tokenizer, mut schema) = (&config.tokenizer, Schema::builder());
        let position_field = schema.add_u64_field(&config.row_id_field, FAST | STORED | INDEXED);
        let indexing = TextFieldIndexing::default()
            .set_tokenizer(analyzer::name_of(tokenizer))
            .set_index_option(match tokenizer.with_position {
                true => IndexRecordOption::WithFreqsAndPositions,
                false => IndexRecordOption::WithFreqs,
            });
        let options = TextOptions::default().set_indexing_options(indexing);
        let text_field = schema.add_text_field(only_field(&config)?, options);
        let analyzers = tantivy::tokenizer::TokenizerManager::default();
        analyzers.register(analyzer::name_of(tokenizer), analyzer::of(tokenizer)?);
        let settings =
            IndexSettings { docstore_compress_dedicated_thread: false, ..Default::default() };
        let builder =
            Index::builder().schema(schema.build()).settings(settings).tokenizers(analyzers);
        let files = RamDirectory::create();
        let writer = builder.single_segment_index_writer(files.clone(), WRITER_HINT_BYTES);
        let mut writer = writer.map_err(Error::internal)?;
        let mut memory = env.reserve(0)?;
        for next in values {
            let (positions, column) = next?;
            let texts = column.as_string_opt::<i32>();
            let texts = texts.ok_or_else(|| Error::invalid_argument("the column holds no text"))?;
            for (position, text) in positions.into_iter().zip(texts) {
                let Some(text) = text else { continue };
                let mut document = TantivyDocument::new();
                document.add_u64(position_field, position.into());
                document.add_text(text_field, text);
                writer.add_document(document).map_err(Error::internal)?;
            }
            // The files are written while the writer still has its postings.
            memory.resize_or_yield(2 * writer.mem_usage())?;
        }
        writer.finalize().map_err(Error::internal)?;
        Ok((Self::open(config, files, &[])?, memory))
    }

    /// Nothing of `checked` is parsed before its checksum is found right.
    pub(super) fn open(
        config: FullTextIndexConfig,
        files: RamDirectory,
        checked: &[&Path],
    ) -> Result<Self> {
        let index = Index::open(files.clone()).map_err(Error::corrupt)?;
        for name in checked {
            if !index.directory().validate_checksum(name).map_err(Error::corrupt)? {
                return Err(Error::corrupt(format_args!(
                    "the checksum of {} is wrong",
                    name.display()
                )));
            }
        }
        let reader = index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into();
        let searcher =
            reader.map(|it: tantivy::IndexReader| it.searcher()).map_err(Error::corrupt)?;
        Ok(Self {
            text: index.schema().get_field(only_field(&config)?).map_err(Error::corrupt)?,
            analyzer: analyzer::of(&config.tokenizer).map_err(Error::corrupt)?,
            config,
            files,
            searcher,
        })
    }

    pub(super) fn memory_size(&self) -> usize {
        self.files.total_mem_usage() + OPEN_BYTES
    }

    pub(super) fn count(&self, terms: BTreeSet<String>) -> Result<Corpus> {
        let frequency = |term: String| {
            let count = self.searcher.doc_freq(&Term::from_field_text(self.text, &term));
            Ok((term, count.map_err(Error::corrupt)?))
        };
        Ok(Corpus {
            documents: self.searcher.total_num_docs().map_err(Error::corrupt)?,
            tokens: self.searcher.total_num_tokens(self.text).map_err(Error::corrupt)?,
            frequencies: terms.into_iter().map(frequency).collect::<Result<_>>()?,
        })
    }

    /// Every match is scored: the bounds by which Tantivy skips blocks only hold for a file's own
    /// statistics.
    pub(super) fn best(
        &self,
        piece: &Piece<'_>,
        query: &dyn Query,
        corpus: &Corpus,
        limit: usize,
    ) -> Result<Best> {
        let scoring = EnableScoring::enabled_from_statistics_provider(corpus, &self.searcher);
        let weight = query.weight(scoring).map_err(Error::corrupt)?;
        let mut best = Best::new(limit);
        let mut overflows = false;
        for segment in self.searcher.segment_readers() {
            piece.env().check()?;
            let positions = segment.fast_fields().u64(&self.config.row_id_field);
            let positions = positions.map_err(Error::corrupt)?;
            let mut offer = |document, score: f32| {
                overflows |= !score.is_finite();
                if -score <= best.bound()
                    && !segment.is_deleted(document)
                    && let Some(position) = positions.first(document)
                    && u32::try_from(position).is_ok_and(|at| piece.candidates.contains(at))
                {
                    best.offer(-score, piece.row_ids.start + position);
                }
            };
            weight.for_each(segment, &mut offer).map_err(Error::corrupt)?;
        }
        match overflows {
            true => Err(Error::invalid_argument("the query's boosts make a score too large")),
            false => Ok(best),
        }
    }
}

fn only_field(config: &FullTextIndexConfig) -> Result<&str> {
    match config.indexed_text_fields()[..] {
        [only] => Ok(only),
        _ => Err(Error::unsupported("a full-text index of several fields")),
    }
}

impl Bm25StatisticsProvider for Corpus {
    fn total_num_tokens(&self, _: Field) -> tantivy::Result<u64> {
        Ok(self.tokens.max(1))
    }

    fn total_num_docs(&self) -> tantivy::Result<u64> {
        Ok(self.documents.max(1))
    }

    fn doc_freq(&self, term: &Term) -> tantivy::Result<u64> {
        let count = term.value().as_str().and_then(|text| self.frequencies.get(text)).copied();
        Ok(count.unwrap_or(0).min(self.documents))
    }
}

//! Full-text indexes: Tantivy's files, in the archives of `paimon-ftindex-core`.
//!
//! That crate's writer starts threads, and its reader scores each file by its own statistics. So it
//! only gives the archive and the options, and Tantivy is driven from here.

mod analyzer;
mod archive;
mod documents;
mod query;

use std::collections::HashMap;
use std::sync::Arc;

use paimon_ftindex_core::FullTextIndexConfig;
use serde::Deserialize;

use super::answers::FULL_TEXT;
use super::search::{Best, Corpus, Piece, Query, Search, TextQuery, kept_as, reading};
use super::{Answers, IndexFile, IndexInput, IndexType};
use crate::error::{Error, Result, ResultExt};
use crate::format::RowRanges;
use crate::io::{FileIo, OutputFile};
use crate::options::{RawOptions, TableOptions};
use crate::types::DataField;
use documents::Documents;
use query::Clause;

pub(super) struct FullText;

impl IndexType for FullText {
    fn name(&self) -> &'static str {
        FULL_TEXT
    }

    fn answers(&self) -> Answers {
        Answers::Text
    }

    fn settings(
        &self,
        _io: &FileIo,
        options: &TableOptions,
        _column: &DataField,
        existing: Option<&IndexFile>,
    ) -> Result<serde_json::Value> {
        let built =
            existing.and_then(|file| serde_json::from_str::<RawOptions>(&file.summary).ok());
        let settings = built.unwrap_or_default().overlaid_with(&options.raw.text_build());
        config_of(&settings)?;
        serde_json::to_value(settings).map_err(Error::internal)
    }

    fn write(&self, input: IndexInput<'_>, file: OutputFile) -> Result<Option<(u64, Vec<u8>)>> {
        let config = config_of(&RawOptions::deserialize(input.settings).map_err(Error::corrupt)?)?;
        let (documents, _memory) = Documents::index(file.env(), config, input.values)?;
        Ok(Some((archive::write(&documents, file)?, input.settings.to_string().into_bytes())))
    }

    fn best(&self, _file: &IndexFile, piece: &Piece<'_>, search: &Search) -> Result<Vec<Best>> {
        match &search.query {
            Query::Text(query) => best(piece, query, search.limit),
            Query::Vectors(_) => Err(Error::invalid_argument("a full-text index has no vectors")),
        }
    }
}

/// Chooses the tokenizer for rows without an index, and counts the query's terms in all pieces.
pub(super) fn prepare(
    query: &mut TextQuery,
    io: &FileIo,
    options: &RawOptions,
    column: &DataField,
    leading: Option<&IndexFile>,
    pieces: &[Piece<'_>],
) -> Result<()> {
    let clause = Clause::parse(&query.text)?;
    let tokenizer = match leading {
        Some(file) => opened(io, file)?.config.tokenizer.clone(),
        None => config_of(&options.text_build())?.tokenizer,
    };
    query.column = column.name.clone();
    query.tokenizer = serde_json::to_value(&tokenizer).map_err(Error::internal)?;
    if pieces.is_empty() {
        // A bad query is an error in an empty table too.
        let config = FullTextIndexConfig::new().tokenizer(tokenizer);
        let (none, _) = Documents::index(io.env(), config, Box::new(std::iter::empty()))?;
        return clause.compile(&none, &query.column).map(drop);
    }
    let counts = io.env().map(pieces, |piece| {
        let documents = documents_of(piece, query)?;
        guarded(piece, || documents.count(clause.compile(&documents, &query.column)?.terms))
    })?;
    for Corpus { documents, tokens, frequencies } in counts {
        query.corpus.documents += documents;
        query.corpus.tokens = query.corpus.tokens.saturating_add(tokens);
        for (term, count) in frequencies {
            *query.corpus.frequencies.entry(term).or_default() += count;
        }
    }
    Ok(())
}

pub(super) fn best(piece: &Piece<'_>, query: &TextQuery, limit: usize) -> Result<Vec<Best>> {
    let documents = documents_of(piece, query)?;
    guarded(piece, || {
        let compiled = Clause::parse(&query.text)?.compile(&documents, &query.column)?;
        Ok(vec![documents.best(piece, &*compiled.query, &query.corpus, limit)?])
    })
}

/// Those of the piece's index file, or else its rows, indexed in memory.
fn documents_of(piece: &Piece<'_>, query: &TextQuery) -> Result<Arc<Documents>> {
    piece.env().check()?;
    if let Some(file) = piece.index {
        return opened(piece.io, file);
    }
    kept_as(piece.env(), &format!("{} {}", piece.column.identity(), query.tokenizer), || {
        let tokenizer = Deserialize::deserialize(&query.tokenizer).map_err(Error::corrupt)?;
        let config = FullTextIndexConfig::new().tokenizer(tokenizer);
        let values = piece.column.read(&RowRanges::all(piece.rows()));
        let (documents, _memory) = Documents::index(piece.env(), config, values)?;
        let bytes = documents.memory_size();
        Ok((documents, bytes))
    })
}

fn opened(io: &FileIo, file: &IndexFile) -> Result<Arc<Documents>> {
    kept_as(io.env(), &file.path, || {
        let documents = reading(file, || archive::read(io, file))?;
        let bytes = documents.memory_size();
        Ok((documents, bytes))
    })
}

fn guarded<T>(piece: &Piece<'_>, work: impl FnOnce() -> Result<T>) -> Result<T> {
    match piece.index {
        Some(file) => reading(file, work),
        None => work(),
    }
}

fn config_of(settings: &RawOptions) -> Result<FullTextIndexConfig> {
    let native: HashMap<_, _> = settings.iter().map(|(k, v)| (k.clone(), v.clone())).collect();
    let config = FullTextIndexConfig::from_options(&native).map_err(Error::invalid_argument);
    let checked = config.and_then(|config| analyzer::of(&config.tokenizer).map(|_| config));
    checked.context(|| "the options that start with 'full-text.'")
}

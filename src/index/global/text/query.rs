//! Apache's JSON queries, as Tantivy's.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use levenshtein_automata::{DFA, Distance, LevenshteinAutomatonBuilder, SINK_STATE};
use serde::Deserialize;
use serde_json::Value;
use tantivy::Term;
use tantivy::query::{
    BooleanQuery, BoostQuery, ConstScoreQuery, EmptyQuery, Occur, PhraseQuery, Query, TermQuery,
    TermSetQuery,
};
use tantivy::schema::IndexRecordOption;

use super::documents::Documents;
use crate::error::{Error, Result};

/// Terms and clauses together. Each holds buffers while it is searched.
const MOST_PARTS: usize = 4096;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Clause {
    #[serde(alias = "multi_match")]
    Match(Match),
    #[serde(alias = "phrase")]
    MatchPhrase {
        column: Option<String>,
        #[serde(alias = "terms")]
        query: String,
        #[serde(default)]
        slop: u32,
    },
    Boolean {
        #[serde(default)]
        should: Vec<Clause>,
        #[serde(default)]
        must: Vec<Clause>,
        #[serde(default)]
        must_not: Vec<Clause>,
        #[serde(default)]
        queries: Vec<(String, Clause)>,
    },
    Boost {
        positive: Box<Clause>,
        negative: Box<Clause>,
        negative_boost: Option<f32>,
    },
}

/// An index has one field, so `multi_match` only differs in how it names that and its boost.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Match {
    #[serde(alias = "terms")]
    query: String,
    #[serde(alias = "columns")]
    column: Option<Single<String>>,
    operator: Option<String>,
    #[serde(alias = "boosts")]
    boost: Option<Single<f32>>,
    /// Null differs from absent.
    #[serde(default, deserialize_with = "present")]
    fuzziness: Option<Value>,
    #[serde(alias = "maxExpansions")]
    max_expansions: Option<usize>,
    #[serde(default, alias = "prefixLength")]
    prefix_length: usize,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "an index has one column, and so one column and one boost")]
enum Single<T> {
    Bare(T),
    Listed([T; 1]),
}

impl<T> Single<T> {
    fn get(&self) -> &T {
        let (Self::Bare(value) | Self::Listed([value])) = self;
        value
    }
}

fn present<'a, D: serde::Deserializer<'a>>(input: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(input).map(Some)
}

pub(super) struct Compiled {
    pub(super) query: Box<dyn Query>,
    /// Those whose frequency counts for a score.
    pub(super) terms: BTreeSet<String>,
}

impl Clause {
    /// Text that is not meant as JSON is a `match` of its words.
    pub(super) fn parse(text: &str) -> Result<Self> {
        match text.trim_start().starts_with('{') {
            true => serde_json::from_str(text).map_err(bad_query),
            false => Ok(Self::Match(Match { query: text.into(), ..Match::default() })),
        }
    }

    /// `column` is the table's name for the documents' field.
    pub(super) fn compile(&self, documents: &Documents, column: &str) -> Result<Compiled> {
        let mut compiler = Compiler { documents, column, terms: BTreeSet::new(), parts: 0 };
        Ok(Compiled { query: compiler.clause(self)?, terms: compiler.terms })
    }
}

struct Compiler<'a> {
    documents: &'a Documents,
    column: &'a str,
    terms: BTreeSet<String>,
    parts: usize,
}

impl Compiler<'_> {
    fn clause(&mut self, clause: &Clause) -> Result<Box<dyn Query>> {
        self.count_part()?;
        match clause {
            Clause::Match(words) => self.words(words),
            Clause::MatchPhrase { column, query, slop } => {
                self.check_column(column.as_ref())?;
                self.phrase(query, *slop)
            }
            Clause::Boolean { should, must, must_not, queries } => {
                let lists =
                    [(Occur::Should, should), (Occur::Must, must), (Occur::MustNot, must_not)];
                let mut parts = Vec::new();
                for (occur, clauses) in lists {
                    for clause in clauses {
                        parts.push((occur, self.clause(clause)?));
                    }
                }
                for (occur, clause) in queries {
                    parts.push((occur_named(occur)?, self.clause(clause)?));
                }
                if parts.iter().all(|(occur, _)| *occur == Occur::MustNot) {
                    return Err(bad_query("'boolean' needs a clause in 'should' or 'must'"));
                }
                Ok(Box::new(BooleanQuery::new(parts)))
            }
            Clause::Boost { positive, negative, negative_boost } => {
                let factor = negative_boost.unwrap_or(0.5);
                if !(0.0..=1.0).contains(&factor) {
                    return Err(bad_query("'negative_boost' must be between 0 and 1"));
                }
                let spared = [
                    (Occur::Must, self.clause(positive)?),
                    (Occur::MustNot, self.clause(negative)?),
                ];
                let demoted: [Box<dyn Query>; 2] = [
                    Box::new(BoostQuery::new(self.clause(positive)?, factor)),
                    Box::new(ConstScoreQuery::new(self.clause(negative)?, 0.0)),
                ];
                Ok(Box::new(BooleanQuery::union(vec![
                    Box::new(BooleanQuery::new(spared.into())),
                    Box::new(BooleanQuery::intersection(demoted.into())),
                ])))
            }
        }
    }

    fn words(&mut self, words: &Match) -> Result<Box<dyn Query>> {
        self.check_column(words.column.as_ref().map(Single::get))?;
        let occur =
            match words.operator.as_deref().unwrap_or("or").trim().to_ascii_lowercase().as_str() {
                "or" => Occur::Should,
                "and" => Occur::Must,
                _ => return Err(bad_query("'operator' must be And or Or")),
            };
        let boost = words.boost.as_ref().map_or(1.0, |boost| *boost.get());
        if !(boost > 0.0 && boost.is_finite()) || words.max_expansions == Some(0) {
            return Err(bad_query("'boost' and 'max_expansions' must be positive"));
        }
        let edits = match &words.fuzziness {
            None => Some(0),
            Some(Value::Null) => None,
            Some(Value::String(text)) if text.eq_ignore_ascii_case("auto") => None,
            Some(number) if number.as_u64().is_some_and(|edits| edits <= 2) => number.as_u64(),
            Some(_) => return Err(bad_query("'fuzziness' must be 0, 1, 2 or \"auto\"")),
        };
        let mut parts = Vec::new();
        for (_, token) in self.tokens(&words.query)? {
            let by_length = (token.chars().count() as u64 / 3).min(2);
            let part: Box<dyn Query> = match edits.unwrap_or(by_length) {
                0 => Box::new(TermQuery::new(self.scored(token), IndexRecordOption::WithFreqs)),
                edits => {
                    let similar = TermSetQuery::new(self.similar(&token, edits as usize, words)?);
                    Box::new(ConstScoreQuery::new(Box::new(similar), 1.0))
                }
            };
            parts.push((occur, part));
        }
        Ok(Box::new(BoostQuery::new(Box::new(BooleanQuery::new(parts)), boost)))
    }

    fn phrase(&mut self, text: &str, slop: u32) -> Result<Box<dyn Query>> {
        if !self.documents.config.tokenizer.with_position {
            return Err(bad_query("a phrase needs an index with 'full-text.with-position'"));
        }
        let tokens = self.tokens(text)?.into_iter();
        let mut terms = Vec::from_iter(tokens.map(|(place, token)| (place, self.scored(token))));
        if terms.len() > 1 {
            return Ok(Box::new(PhraseQuery::new_with_offset_and_slop(terms, slop.min(1 << 30))));
        }
        Ok(match terms.pop() {
            Some((_, only)) => Box::new(TermQuery::new(only, IndexRecordOption::WithFreqs)),
            None => Box::new(EmptyQuery),
        })
    }

    /// The first terms of each segment that are so few edits away.
    fn similar(&self, token: &str, edits: usize, words: &Match) -> Result<Vec<Term>> {
        static BUILDERS: [LazyLock<LevenshteinAutomatonBuilder>; 2] = [
            LazyLock::new(|| LevenshteinAutomatonBuilder::new(1, true)),
            LazyLock::new(|| LevenshteinAutomatonBuilder::new(2, true)),
        ];
        let near = Near(BUILDERS[edits - 1].build_dfa(token));
        let prefix = String::from_iter(token.chars().take(words.prefix_length));
        let (field, mut terms) = (self.documents.text, Vec::new());
        for segment in self.documents.searcher.segment_readers() {
            let postings = segment.inverted_index(field).map_err(Error::corrupt)?;
            let mut found = postings.terms().search(&near).ge(&prefix).into_stream()?;
            for _ in 0..words.max_expansions.unwrap_or(50) {
                if !(found.advance() && found.key().starts_with(prefix.as_bytes())) {
                    break;
                }
                terms.push(Term::from_field_text(field, &String::from_utf8_lossy(found.key())));
            }
        }
        Ok(terms)
    }

    /// Each with its place in the text.
    fn tokens(&mut self, text: &str) -> Result<Vec<(usize, String)>> {
        let mut analyzer = self.documents.analyzer.clone();
        let (mut stream, mut tokens) = (analyzer.token_stream(text), Vec::new());
        while let Some(token) = stream.next() {
            self.count_part()?;
            tokens.push((token.position, token.text.clone()));
        }
        Ok(tokens)
    }

    fn scored(&mut self, token: String) -> Term {
        let term = Term::from_field_text(self.documents.text, &token);
        self.terms.insert(token);
        term
    }

    fn count_part(&mut self) -> Result<()> {
        self.parts += 1;
        match self.parts {
            ..=MOST_PARTS => Ok(()),
            _ => Err(bad_query(format_args!("it has over {MOST_PARTS} terms and clauses"))),
        }
    }

    fn check_column(&self, named: Option<&String>) -> Result<()> {
        let known = ["", self.column, self.documents.config.default_text_field()];
        match named.filter(|name| !known.contains(&name.trim())) {
            Some(other) => Err(bad_query(format_args!(
                "it names the column '{other}', but '{}' is searched",
                self.column
            ))),
            None => Ok(()),
        }
    }
}

fn occur_named(name: &str) -> Result<Occur> {
    match name.trim().to_ascii_lowercase().replace('_', "").as_str() {
        "should" => Ok(Occur::Should),
        "must" => Ok(Occur::Must),
        "mustnot" => Ok(Occur::MustNot),
        _ => Err(bad_query(format_args!("'{name}' is none of Should, Must and MustNot"))),
    }
}

fn bad_query(fault: impl std::fmt::Display) -> Error {
    Error::invalid_argument(format_args!("the full-text query is not valid: {fault}"))
}

/// Accepts the terms within some edits of a word.
struct Near(DFA);

impl tantivy_fst::Automaton for Near {
    type State = u32;

    fn start(&self) -> u32 {
        self.0.initial_state()
    }

    fn accept(&self, state: &u32, byte: u8) -> u32 {
        self.0.transition(*state, byte)
    }

    fn can_match(&self, state: &u32) -> bool {
        *state != SINK_STATE
    }

    fn is_match(&self, state: &u32) -> bool {
        matches!(self.0.distance(*state), Distance::Exact(_))
    }
}

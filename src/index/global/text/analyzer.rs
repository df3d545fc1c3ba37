//! Cuts text into the terms that Apache's indexes have.

use paimon_ftindex_core::{TokenizerConfig, TokenizerKind};
use tantivy::tokenizer::{
    AsciiFoldingFilter, Language, LowerCaser, NgramTokenizer, RawTokenizer, RemoveLongFilter,
    SimpleTokenizer, Stemmer, StopWordFilter, TextAnalyzer, WhitespaceTokenizer,
};
use tantivy_jieba::JiebaTokenizer;

use crate::error::{Error, Result};

/// The tokenizer allocates by it for each text.
const MOST_GRAM_LENGTH: usize = 1024;

const LANGUAGE_CODES: [(&str, Language); 7] = [
    ("de", Language::German),
    ("en", Language::English),
    ("es", Language::Spanish),
    ("fr", Language::French),
    ("it", Language::Italian),
    ("pt", Language::Portuguese),
    ("ru", Language::Russian),
];

/// What an index's schema calls its analyzer.
pub(super) fn name_of(config: &TokenizerConfig) -> &'static str {
    match config.tokenizer {
        TokenizerKind::Ngram => "paimon_ngram",
        TokenizerKind::Jieba => "paimon_jieba",
        _ => "paimon_custom",
    }
}

/// The order of the filters is part of the format.
pub(super) fn of(config: &TokenizerConfig) -> Result<TextAnalyzer> {
    let words = match config.tokenizer {
        TokenizerKind::Default | TokenizerKind::Simple => {
            TextAnalyzer::builder(SimpleTokenizer::default()).dynamic()
        }
        TokenizerKind::Whitespace => {
            TextAnalyzer::builder(WhitespaceTokenizer::default()).dynamic()
        }
        TokenizerKind::Raw => TextAnalyzer::builder(RawTokenizer::default()).dynamic(),
        TokenizerKind::Ngram => {
            let (least, most) = (config.ngram_min_gram, config.ngram_max_gram);
            if most > MOST_GRAM_LENGTH {
                return Err(Error::unsupported(format_args!(
                    "n-grams of over {MOST_GRAM_LENGTH} characters"
                )));
            }
            let grams = NgramTokenizer::new(least, most, config.ngram_prefix_only);
            TextAnalyzer::builder(grams.map_err(Error::invalid_argument)?).dynamic()
        }
        TokenizerKind::Jieba => {
            let mut jieba = JiebaTokenizer::with_search_mode(config.jieba_search_mode);
            jieba.set_ordinal_position_mode(config.jieba_ordinal_position);
            TextAnalyzer::builder(jieba).dynamic()
        }
    };
    let mut terms = words.filter_dynamic(RemoveLongFilter::limit(config.max_token_length));
    if config.lower_case {
        terms = terms.filter_dynamic(LowerCaser);
    }
    if config.stem {
        terms = terms.filter_dynamic(Stemmer::new(language_of(config)?));
    }
    for filter in stop_words(config)? {
        terms = terms.filter_dynamic(filter);
    }
    if config.ascii_folding {
        terms = terms.filter_dynamic(AsciiFoldingFilter);
    }
    Ok(terms.build())
}

fn stop_words(config: &TokenizerConfig) -> Result<Vec<StopWordFilter>> {
    if !config.remove_stop_words {
        return Ok(Vec::new());
    }
    let mut filters = Vec::from_iter(StopWordFilter::new(language_of(config)?));
    if !config.stop_words.is_empty() {
        filters.push(StopWordFilter::remove(config.stop_words.iter().cloned()));
    }
    if filters.is_empty() {
        return Err(Error::invalid_argument(format_args!(
            "no stop words are known for the language '{}'; give some, or keep them all",
            config.language
        )));
    }
    Ok(filters)
}

fn language_of(config: &TokenizerConfig) -> Result<Language> {
    let mut name = config.language.trim().to_ascii_lowercase();
    if let Some((_, language)) = LANGUAGE_CODES.iter().find(|(code, _)| *code == name) {
        return Ok(*language);
    }
    name.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    serde_json::from_value(name.into()).map_err(|_| {
        Error::invalid_argument(format_args!("the language '{}' is unknown", config.language))
    })
}

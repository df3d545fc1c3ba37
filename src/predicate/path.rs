//! Paths into columns as the caller writes them, such as `$.items[0]['a b']`.

use std::sync::Arc;

use super::find_field;
use crate::error::{Error, Result, ResultExt};
use crate::types::text::parse_value;
use crate::types::variant::{Conversion, Segment, VariantPath};
use crate::types::{DataField, DataType, MAX_TYPE_DEPTH, Part, PartStep, TypeKind};

const MAX_SEGMENTS: usize = 256;

/// A way into a column, before any table is known.
#[derive(Clone, Debug)]
pub(crate) struct ColumnPath {
    pub(crate) column: String,
    text: String,
    segments: Vec<Segment>,
    kind: Option<TypeKind>,
    pub(crate) conversion: Conversion,
}

impl ColumnPath {
    /// Without a `data_type`, values are wanted as they are.
    pub(crate) fn new(
        column: &str,
        text: &str,
        data_type: Option<&str>,
        conversion: Conversion,
    ) -> Result<Self> {
        let segments = parse(text.trim_start()).context(|| format!("path '{text:.200}'"))?;
        let kind = data_type.map(|sql| sql.parse::<DataType>()).transpose()?.map(|it| it.kind);
        Ok(Self { column: column.to_owned(), text: text.to_owned(), segments, kind, conversion })
    }

    /// How many arrays lie around each value that it finds.
    pub(super) fn array_levels(&self) -> usize {
        self.segments.iter().filter(|segment| **segment == Segment::Each).count()
    }

    pub(crate) fn bind(&self, fields: &[DataField], case_sensitive: bool) -> Result<Arc<Part>> {
        let column = find_field(fields, &self.column, case_sensitive)?;
        let part = self.bind_to(column, case_sensitive);
        part.map(Arc::new).context(|| format!("path '{:.200}'", self.text))
    }

    fn bind_to(&self, column: &DataField, case_sensitive: bool) -> Result<Part> {
        let mut kind = column.kind();
        if !kind.is_nested() {
            return Err(Error::invalid_argument(format_args!(
                "'{}' has type {kind}, and so no parts",
                column.name
            )));
        }
        let mut steps = Vec::new();
        let mut rest = &self.segments[..];
        while !rest.is_empty() && *kind != TypeKind::Variant {
            let step = next_step(kind, &mut rest, case_sensitive)?;
            kind = step.enter(kind).ok_or_else(|| Error::internal("a step leads nowhere"))?;
            steps.push(step);
        }
        let inside = match &self.kind {
            _ if *kind == TypeKind::Variant => Some(self.inside_variant(rest)?),
            Some(wanted) if wanted != kind => {
                return Err(Error::invalid_argument(format_args!(
                    "it leads to values of type {kind}; only those of a VARIANT can be had as {wanted}"
                )));
            }
            _ if self.conversion == Conversion::Others => {
                return Err(Error::invalid_argument("only a VARIANT has values of other types"));
            }
            _ => None,
        };
        let kind = inside.as_ref().map_or(kind, VariantPath::value_kind);
        if kind.depth() + self.array_levels() > MAX_TYPE_DEPTH {
            return Err(Error::invalid_argument(format_args!(
                "its values would nest more than {MAX_TYPE_DEPTH} deep"
            )));
        }
        let kind = kind.clone().in_arrays(self.array_levels());
        Ok(Part { steps, inside, kind, column: column.clone() })
    }

    fn inside_variant(&self, segments: &[Segment]) -> Result<VariantPath> {
        use TypeKind::{Blob, Geospatial, Map, Multiset, Vector};
        let kind = self.kind.clone().unwrap_or(TypeKind::Variant);
        let has_no_cast = |kind: &TypeKind| match kind {
            Map(key, _) => key.kind != TypeKind::STRING,
            other => matches!(other, Blob | Geospatial(_) | Multiset(_) | Vector(..)),
        };
        if kind.contains(&has_no_cast) {
            return Err(Error::unsupported(format_args!("a cast from VARIANT to {kind}")));
        }
        if kind.is_nested() && matches!(self.conversion, Conversion::Matching | Conversion::Others)
        {
            return Err(Error::invalid_argument(format_args!(
                "only a scalar type tells matching values from others, and not {kind}"
            )));
        }
        Ok(VariantPath { segments: segments.to_vec(), kind, conversion: self.conversion })
    }
}

/// Takes its segments off the start of `rest`.
fn next_step(kind: &TypeKind, rest: &mut &[Segment], case_sensitive: bool) -> Result<PartStep> {
    use TypeKind::{Array, Map, Multiset, Row, Vector};
    let key_step = |text: &str, key: &DataType| match &key.kind {
        nested if nested.is_nested() => {
            Err(Error::unsupported(format_args!("finding a map's key of type {nested}")))
        }
        // A text that is too long for the type is just not among the keys.
        text_kind if text_kind.is_text() => parse_value(text, &TypeKind::STRING).map(PartStep::Key),
        scalar => parse_value(text, scalar).map(PartStep::Key),
    };
    match (kind, rest.split_off_first()) {
        (Row(fields), Some(Segment::Key(name))) => {
            Ok(PartStep::Field(find_field(fields, name, case_sensitive)?.id))
        }
        (Array(_) | Vector(..), Some(Segment::Index(index))) => Ok(PartStep::Index(*index)),
        (Array(_) | Vector(..), Some(Segment::Each)) => Ok(PartStep::Each),
        (Map(key, _) | Multiset(key), Some(Segment::Key(text))) => key_step(text, key),
        (Map(key, _) | Multiset(key), Some(Segment::Index(number))) if key.kind.is_number() => {
            key_step(&number.to_string(), key)
        }
        (Map(..) | Multiset(_), Some(Segment::Each)) => match rest.split_off_first() {
            Some(Segment::Key(side)) if side.eq_ignore_ascii_case("key") => Ok(PartStep::EachKey),
            Some(Segment::Key(side)) if side.eq_ignore_ascii_case("value") => Ok(PartStep::Each),
            _ => Err(Error::invalid_argument("in a map, `[*]` goes on with `.key` or `.value`")),
        },
        (_, Some(Segment::Key(name))) => {
            Err(Error::invalid_argument(format_args!("{kind} has no field '{name:.100}'")))
        }
        _ => Err(Error::invalid_argument(format_args!("{kind} has no elements"))),
    }
}

/// Java's syntax, with `[*]`, and with a doubled quote for a quote in a name.
fn parse(text: &str) -> Result<Vec<Segment>> {
    let mut rest =
        text.strip_prefix('$').ok_or_else(|| Error::invalid_argument("it must start with `$`"))?;
    let mut segments = Vec::new();
    while !rest.trim().is_empty() {
        let malformed = move || {
            Error::invalid_argument(format_args!(
                "expected `.name`, `['name']`, `[0]` or `[*]` at `{rest:.40}`"
            ))
        };
        segments.push(take_segment(&mut rest).ok_or_else(malformed)?);
        if segments.len() > MAX_SEGMENTS {
            return Err(Error::invalid_argument(format_args!("it has over {MAX_SEGMENTS} steps")));
        }
    }
    Ok(segments)
}

fn take_segment(input: &mut &str) -> Option<Segment> {
    if let Some(dotted) = input.strip_prefix('.') {
        let (name, rest) = dotted.split_at(dotted.find(['.', '[']).unwrap_or(dotted.len()));
        *input = rest;
        return (!name.is_empty()).then(|| Segment::Key(name.to_owned()));
    }
    let inner = input.strip_prefix('[')?.trim_start();
    let Some(quote) = inner.chars().next().filter(|first| matches!(first, '\'' | '"')) else {
        let (index, rest) = inner.split_once(']')?;
        *input = rest;
        return match index.trim_end() {
            "*" => Some(Segment::Each),
            digits => digits.parse().ok().map(Segment::Index),
        };
    };
    let mut name = String::new();
    let mut rest = inner;
    loop {
        let (piece, after) = rest[1..].split_once(quote)?;
        name.push_str(piece);
        rest = after;
        if !rest.starts_with(quote) {
            *input = rest.trim_start().strip_prefix(']')?;
            return Some(Segment::Key(name));
        }
        name.push(quote);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_may_hold_any_character() {
        let key = |name: &str| Segment::Key(name.to_owned());
        assert_eq!(parse("$").unwrap(), []);
        assert_eq!(
            parse(r#"$.é b[ 12 ]['it''s.[]'][*]["'"""][''].x]"#).unwrap(),
            [
                key("é b"),
                Segment::Index(12),
                key("it's.[]"),
                Segment::Each,
                key("'\""),
                key(""),
                key("x]")
            ]
        );
        for bad in ["", "a", "$a", "$.", "$..a", "$[", "$[]", "$[-1]", "$[a]", "$['a]", "$['a'b']"]
        {
            assert!(parse(bad).is_err(), "{bad}");
        }
        assert!(parse(&format!("${}", ".a".repeat(MAX_SEGMENTS + 1))).is_err());
    }
}

//! A filter as the caller builds it, before any table is known.

use std::sync::Arc;

use super::{ColumnPath, Literal};
use crate::error::{Error, Result};
use crate::types::variant::Conversion;

/// Directly nested ANDs, or ORs, count as one level.
const MAX_DEPTH: usize = 64;
/// Filters share subtrees, so a few calls could otherwise describe an enormous one.
const MAX_LEAVES: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    NotIn,
    IsNull,
    IsNotNull,
    StartsWith,
    EndsWith,
    Contains,
    Like,
}

/// Cheap to clone.
#[derive(Clone, Debug)]
pub(crate) struct Filter {
    pub(super) node: Arc<Node>,
    pub(super) negated: bool,
    depth: usize,
    leaves: usize,
}

#[derive(Debug)]
pub(super) enum Node {
    Leaf { operator: Operator, subject: Subject, literals: Vec<Literal> },
    Compound { all: bool, children: Vec<Filter> },
}

#[derive(Clone, Debug)]
pub(super) enum Subject {
    /// A top-level name, followed by the names of fields inside rows.
    Names(Vec<String>),
    Path(ColumnPath),
}

impl Subject {
    pub(super) fn column(&self) -> &str {
        match self {
            Self::Names(names) => &names[0],
            Self::Path(path) => &path.column,
        }
    }
}

impl Filter {
    /// `column` is a top-level name followed by the names of fields inside rows.
    pub(crate) fn leaf(
        operator: Operator,
        column: Vec<String>,
        literals: Vec<Literal>,
    ) -> Result<Self> {
        if column.is_empty() {
            return Err(Error::invalid_argument("a filter needs a column name"));
        }
        Self::testing(operator, Subject::Names(column), literals)
    }

    pub(crate) fn path_leaf(
        operator: Operator,
        path: ColumnPath,
        literals: Vec<Literal>,
    ) -> Result<Self> {
        if path.conversion == Conversion::Cast {
            return Err(Error::invalid_argument(
                "a filter takes no cast that can fail, since it skips rows without seeing them",
            ));
        }
        Self::testing(operator, Subject::Path(path), literals)
    }

    fn testing(operator: Operator, subject: Subject, literals: Vec<Literal>) -> Result<Self> {
        let (needed, given) = match operator {
            Operator::In | Operator::NotIn => (literals.len(), literals.len()),
            Operator::IsNull | Operator::IsNotNull => (0, literals.len()),
            _ => (1, literals.len()),
        };
        if needed != given {
            return Err(Error::invalid_argument(format_args!(
                "operator {operator:?} takes {needed} literal(s), but was given {given}"
            )));
        }
        let node = Arc::new(Node::Leaf { operator, subject, literals });
        Ok(Self { node, negated: false, depth: 1, leaves: 1 })
    }

    pub(crate) fn and(children: Vec<Self>) -> Result<Self> {
        Self::compound(true, children)
    }

    pub(crate) fn or(children: Vec<Self>) -> Result<Self> {
        Self::compound(false, children)
    }

    pub(crate) fn negate(self) -> Self {
        Self { negated: !self.negated, ..self }
    }

    /// `is_meant` is given top-level names, as the caller spelled them.
    pub(crate) fn tests_any(&self, is_meant: &dyn Fn(&str) -> bool) -> bool {
        match &*self.node {
            Node::Leaf { subject, .. } => is_meant(subject.column()),
            Node::Compound { children, .. } => children.iter().any(|one| one.tests_any(is_meant)),
        }
    }

    /// What the filter implies about the other columns; `None` if nothing.
    pub(crate) fn without_columns(&self, is_left_out: &dyn Fn(&str) -> bool) -> Option<Self> {
        match &*self.node {
            _ if !self.tests_any(is_left_out) => Some(self.clone()),
            Node::Leaf { .. } => None,
            Node::Compound { all, children } => {
                let parts = children.iter().map(|child| {
                    let negated = child.negated != self.negated;
                    Self { negated, ..child.clone() }.without_columns(is_left_out)
                });
                match *all != self.negated {
                    true => Self::and(parts.flatten().collect()).ok(),
                    false => Self::or(parts.collect::<Option<_>>()?).ok(),
                }
            }
        }
    }

    /// With other names for the top-level columns.
    pub(crate) fn renamed(&self, rename: &dyn Fn(&str) -> String) -> Self {
        let node = match &*self.node {
            Node::Leaf { operator, subject, literals } => {
                let mut subject = subject.clone();
                let column = match &mut subject {
                    Subject::Names(names) => &mut names[0],
                    Subject::Path(path) => &mut path.column,
                };
                *column = rename(column);
                Node::Leaf { operator: *operator, subject, literals: literals.clone() }
            }
            Node::Compound { all, children } => {
                let children = children.iter().map(|child| child.renamed(rename)).collect();
                Node::Compound { all: *all, children }
            }
        };
        Self { node: Arc::new(node), ..*self }
    }

    fn compound(all: bool, parts: Vec<Self>) -> Result<Self> {
        let leaves: usize = parts.iter().map(|part| part.leaves).sum();
        if leaves == 0 {
            return Err(Error::invalid_argument("AND and OR need at least one operand"));
        }
        if leaves > MAX_LEAVES {
            return Err(Error::invalid_argument(format_args!(
                "a filter may have at most {MAX_LEAVES} comparisons; use IN for long lists"
            )));
        }
        let mut children = Vec::with_capacity(parts.len());
        for part in parts {
            match &*part.node {
                Node::Compound { all: same, children: inner } if *same == all && !part.negated => {
                    children.extend_from_slice(inner);
                }
                _ => children.push(part),
            }
        }
        let depth = 1 + children.iter().map(|child| child.depth).max().unwrap_or(0);
        if depth > MAX_DEPTH {
            return Err(Error::invalid_argument(format_args!(
                "a filter may nest at most {MAX_DEPTH} levels deep"
            )));
        }
        Ok(Self { node: Arc::new(Node::Compound { all, children }), negated: false, depth, leaves })
    }
}

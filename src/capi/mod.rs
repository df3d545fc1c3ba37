//! The C ABI. An export converts its arguments, calls the core and converts back.
//!
//! `make header` turns these modules, in this order, into `include/paimon/paimon.h`. The doc
//! comments of their `pub` items are that header's documentation. The blank lines keep rustfmt
//! from sorting them.

#![allow(non_camel_case_types, reason = "handles have their C names")]

mod arrow_buffers;
mod arrow_columns;
mod arrow_export;
mod arrow_import;
mod arrow_null_slots;
mod arrow_schema;
mod boundary;
mod context;
pub(crate) mod host_file_system;
mod vtable;

mod version;

pub(crate) mod error;
mod options;
mod owned;
mod runtime;

mod catalog;
mod definition;
mod table;

mod predicate;
mod scan;

mod plan;
mod read;
mod write;

mod commit;
mod commit_messages;
mod edit;
mod scope;

mod credentials;
pub(crate) mod file_system;
mod lock;
mod rebind;
mod split;
mod stream;

mod read_view;

mod encodings;
mod late_filter;
mod path;
mod scheduling;
mod statistics;

mod lookup;
mod route;

mod alter;
mod branches;
mod tags;

mod compact;
mod maintenance;

mod evolution;
mod global_index;
mod search;

mod blob;
mod realtime;

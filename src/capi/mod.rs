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
mod host_file_system;
mod vtable;

mod version;

mod credentials;
pub(crate) mod error;
mod options;
mod owned;
mod runtime;

mod catalog;
mod definition;
mod table;

mod predicate;
mod scan;

mod path;
mod plan;
mod read;
mod write;

mod commit;
mod commit_messages;
mod scope;
mod search;

pub(crate) mod file_system;
mod rebind;
mod scheduling;
mod split;
mod statistics;
mod stream;

mod read_view;

mod late_filter;
mod lock;
mod lookup;
mod route;

mod alter;
mod branches;
mod tags;

mod compact;
mod maintenance;

mod edit;
mod encodings;
mod evolution;
mod global_index;

mod blob;
mod realtime;

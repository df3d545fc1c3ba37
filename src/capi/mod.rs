//! The C ABI. An export converts its arguments, calls the core and converts back.
//!
//! `make header` turns these modules, in this order, into `include/paimon/paimon.h`. The doc
//! comments of their `pub` items are that header's documentation.

#![allow(non_camel_case_types, reason = "handles have their C names")]

mod alter;
mod arrow_export;
mod arrow_import;
mod blob;
mod boundary;
mod compact;
mod context;
mod global_index;
mod host_file_system;
mod lookup;
mod read_view;
mod vtable;

mod version;

pub(crate) mod error;
mod evolution;
mod options;
mod owned;

mod runtime;
mod scope;

pub(crate) mod file_system;

mod predicate;

mod branches;
mod catalog;
mod definition;

mod table;

mod scan;

mod plan;
mod split;
mod stream;

mod read;

mod write;

mod route;

mod commit_messages;

mod commit;

mod maintenance;
mod tags;

mod realtime;
mod rebind;

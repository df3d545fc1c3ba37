/*
 * The C interface of libpaimon. Generated from src/capi by `make header`; do not edit.
 * SPDX-License-Identifier: Apache-2.0
 *
 * These rules hold for every function, unless its comment says otherwise.
 *
 * Errors. A function that can fail returns a `paimon_error *`: NULL on success, and otherwise
 * yours to destroy. A NULL argument, text that is not UTF-8 and an unknown constant are
 * INVALID_ARGUMENT. Functions that touch storage may also fail with NOT_FOUND, CORRUPT, IO,
 * UNAVAILABLE, PERMISSION_DENIED, MEMORY_LIMIT, CANCELLED or DEADLINE_EXCEEDED. Accessors cannot
 * fail, and answer 0, false or NULL for a NULL handle. The library never prints, and never unwinds
 * into its caller.
 *
 * Arguments. Handles are borrowed; strings, arrays and bytes are copied. Strings end in a zero
 * byte. An array is followed by its length, and may be NULL if that is 0. Outputs come last.
 *
 * Ownership. What arrives in an output is yours, and is NULL or 0 after a failure. A returned
 * `const` pointer lives as long as the handle it came from. Handles keep alive what they were made
 * from, so they can be destroyed in any order. `_destroy(NULL)` does nothing.
 *
 * Threads. Calls block. A handle passed as `const` may be used by many threads at once; any other
 * by one thread at a time. No handle is tied to a thread.
 *
 * Arrow. Input arrays are moved, also when the call fails, and may be released later on any
 * thread. Input schemas are borrowed. Outputs fill your struct, have `release == NULL` after a
 * failure, and stay valid when every handle is gone. A stream that has failed keeps failing;
 * `paimon_error_code_from_text` maps the text of its `get_last_error` to a code.
 *
 * Callbacks. Zero a table of callbacks, then set `struct_size` to its sizeof and fill the slots
 * that you have. It is copied, and its `destroy` is called exactly once, also when the call fails.
 * Callbacks may run on any thread, also at the same time, and must not throw.
 *
 * Later releases only add: functions, constants, options, metrics, slots at the end of a table of
 * callbacks, and columns at the end of a result. So expect error codes, kinds of table and log
 * levels that this header lacks.
 */

#ifndef PAIMON_PAIMON_H
#define PAIMON_PAIMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
  const char *format;
  const char *name;
  const char *metadata;
  int64_t flags;
  int64_t n_children;
  struct ArrowSchema **children;
  struct ArrowSchema *dictionary;
  void (*release)(struct ArrowSchema *);
  void *private_data;
};

struct ArrowArray {
  int64_t length;
  int64_t null_count;
  int64_t offset;
  int64_t n_buffers;
  int64_t n_children;
  const void **buffers;
  struct ArrowArray **children;
  struct ArrowArray *dictionary;
  void (*release)(struct ArrowArray *);
  void *private_data;
};

#endif /* ARROW_C_DATA_INTERFACE */

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
  int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
  int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
  const char *(*get_last_error)(struct ArrowArrayStream *);
  void (*release)(struct ArrowArrayStream *);
  void *private_data;
};

#endif /* ARROW_C_STREAM_INTERFACE */

/**
 * Counts the releases that added to the ABI. Nothing is ever removed or changed.
 */
#define PAIMON_ABI_VERSION 2

/**
 * What `paimon_error_code` gives for NULL.
 */
#define PAIMON_OK 0

/**
 * An argument, option or batch is wrong. Nothing was changed.
 */
#define PAIMON_INVALID_ARGUMENT 1

/**
 * The handle, or what it names, is in no state for this: it failed earlier, was inherited through
 * `fork`, or is a database that still has tables, for instance.
 */
#define PAIMON_INVALID_STATE 2

/**
 * A database, table, branch, snapshot or file does not exist.
 */
#define PAIMON_NOT_FOUND 3

/**
 * The name is taken.
 */
#define PAIMON_ALREADY_EXISTS 4

/**
 * The request is valid, but needs a feature that this library lacks.
 */
#define PAIMON_UNSUPPORTED 5

/**
 * Stored bytes are damaged.
 */
#define PAIMON_CORRUPT 6

/**
 * Storage failed.
 */
#define PAIMON_IO 7

/**
 * A passing failure, worth retrying.
 */
#define PAIMON_UNAVAILABLE 8

/**
 * Storage or the catalog refused access.
 */
#define PAIMON_PERMISSION_DENIED 9

/**
 * Another commit got in the way. Nothing was published.
 */
#define PAIMON_CONFLICT 10

/**
 * The commit may have been published. Keep its files and call `paimon_commit_filter_and_apply`.
 */
#define PAIMON_COMMIT_UNKNOWN 11

/**
 * The snapshot, or a file of it, has expired.
 */
#define PAIMON_SNAPSHOT_EXPIRED 12

/**
 * The memory limit would be passed.
 */
#define PAIMON_MEMORY_LIMIT 13

/**
 * The work was cancelled.
 */
#define PAIMON_CANCELLED 14

/**
 * The deadline has passed.
 */
#define PAIMON_DEADLINE_EXCEEDED 15

/**
 * A fault in this library.
 */
#define PAIMON_INTERNAL 16

/**
 * Details for those who look for a fault.
 */
#define PAIMON_LOG_DEBUG 1

/**
 * Events in the life of a table.
 */
#define PAIMON_LOG_INFO 2

/**
 * Failures that no call reports, such as a file that could not be cleaned up.
 */
#define PAIMON_LOG_WARN 3

/**
 * A table of snapshots without a primary key.
 */
#define PAIMON_TABLE_APPEND 1

/**
 * A table of snapshots with a primary key.
 */
#define PAIMON_TABLE_PRIMARY_KEY 2

/**
 * A directory of Parquet, ORC, CSV, JSON or text files.
 */
#define PAIMON_TABLE_FORMAT 3

/**
 * A read-only view of a table or catalog.
 */
#define PAIMON_TABLE_SYSTEM 4

/**
 * `column = literal`.
 */
#define PAIMON_OP_EQUAL 1

/**
 * `column <> literal`.
 */
#define PAIMON_OP_NOT_EQUAL 2

/**
 * `column < literal`.
 */
#define PAIMON_OP_LESS 3

/**
 * `column <= literal`.
 */
#define PAIMON_OP_LESS_OR_EQUAL 4

/**
 * `column > literal`.
 */
#define PAIMON_OP_GREATER 5

/**
 * `column >= literal`.
 */
#define PAIMON_OP_GREATER_OR_EQUAL 6

/**
 * `column IN (literals)`.
 */
#define PAIMON_OP_IN 7

/**
 * `column NOT IN (literals)`.
 */
#define PAIMON_OP_NOT_IN 8

/**
 * `column IS NULL`. Takes no literal.
 */
#define PAIMON_OP_IS_NULL 9

/**
 * `column IS NOT NULL`. Takes no literal.
 */
#define PAIMON_OP_IS_NOT_NULL 10

/**
 * The text starts with the literal.
 */
#define PAIMON_OP_STARTS_WITH 11

/**
 * The text ends with the literal.
 */
#define PAIMON_OP_ENDS_WITH 12

/**
 * The text contains the literal.
 */
#define PAIMON_OP_CONTAINS 13

/**
 * `column LIKE literal`, with `%` and `_`, and `\` as the escape.
 */
#define PAIMON_OP_LIKE 14

/**
 * All of one or more predicates.
 */
#define PAIMON_OP_AND 101

/**
 * Any of one or more predicates.
 */
#define PAIMON_OP_OR 102

/**
 * The negation of exactly one predicate.
 */
#define PAIMON_OP_NOT 103

/**
 * The identifier of a batch job's one commit. A streaming job counts its own upwards.
 */
#define PAIMON_BATCH_COMMIT 9223372036854775807

/**
 * String and binary columns are dictionary arrays with int32 indices, which are in range under
 * nulls too. Batches that share a stored dictionary share its buffers. Where a file has none, the
 * dictionary has an entry for each row, in their order.
 */
#define PAIMON_ENCODING_DICTIONARY 1

/**
 * Strings and binaries have Arrow's view types, also as the values of a dictionary.
 */
#define PAIMON_ENCODING_STRING_VIEW 2

/**
 * Partition columns and `__paimon_file_path` are run-end encoded, with int32 ends.
 */
#define PAIMON_ENCODING_RUN_END 4

/**
 * Decimals have 32 bits up to precision 9, and 64 bits up to precision 18.
 */
#define PAIMON_ENCODING_NARROW_DECIMAL 8

/**
 * A `conversion`, which says what becomes of a VARIANT value that does not have the wanted type.
 * With this one it is cast, and is null if the cast fails.
 */
#define PAIMON_VARIANT_TRY_CAST 0

/**
 * A VARIANT value of another type is cast, and the stream fails with INVALID_ARGUMENT if the cast
 * does. Filters do not take it.
 */
#define PAIMON_VARIANT_CAST 1

/**
 * A VARIANT value of another type is null. An integer or decimal matches each integer or decimal
 * type that holds it without rounding. The wanted type must not be nested.
 */
#define PAIMON_VARIANT_MATCHING 2

/**
 * Gives a VARIANT column of just the values that `PAIMON_VARIANT_MATCHING` turns into null.
 * Project both to get matching values quickly, and to cast the others by your engine's own rules.
 */
#define PAIMON_VARIANT_OTHERS 3

/**
 * Last, or with `add-column-before-partition` before the partition columns. Only for adding.
 */
#define PAIMON_POSITION_DEFAULT 0

/**
 * First among the fields of its table or ROW.
 */
#define PAIMON_POSITION_FIRST 1

/**
 * Last among them.
 */
#define PAIMON_POSITION_LAST 2

/**
 * Before the field named by `neighbour`.
 */
#define PAIMON_POSITION_BEFORE 3

/**
 * After the field named by `neighbour`.
 */
#define PAIMON_POSITION_AFTER 4

/**
 * The default goal of a compaction job: fewer and larger files, or incremental clustering if the
 * table has `clustering.incremental`.
 */
#define PAIMON_COMPACT_FILES 0

/**
 * The goal of rewriting just the files that have deletion vectors, without their deleted rows.
 * With data evolution the other rows of those files get new ids, and their partition loses its
 * global indexes.
 */
#define PAIMON_COMPACT_DELETIONS 1

/**
 * The goal of merging the manifests that are short or delete files. No row changes. The job's one
 * task commits by itself, and gives no messages.
 */
#define PAIMON_COMPACT_MANIFESTS 2

/**
 * One BLOB, open for reading by range. Shared between threads.
 */
typedef struct paimon_blob paimon_blob;

/**
 * Bytes that you own. Shared between threads.
 */
typedef struct paimon_buffer paimon_buffer;

/**
 * Databases and their tables. Shared between threads.
 */
typedef struct paimon_catalog paimon_catalog;

/**
 * Turns commit messages into snapshots. One thread at a time.
 */
typedef struct paimon_commit paimon_commit;

/**
 * The settings of committers, reusable. One thread at a time.
 */
typedef struct paimon_commit_context paimon_commit_context;

/**
 * The files that writers have finished, ready to be committed. One thread at a time.
 */
typedef struct paimon_commit_messages paimon_commit_messages;

/**
 * The settings of compaction jobs, reusable. One thread at a time.
 */
typedef struct paimon_compact_context paimon_compact_context;

/**
 * The tasks of one compaction job, largest first. Shared between threads.
 */
typedef struct paimon_compact_plan paimon_compact_plan;

/**
 * Files that are compacted together. The tasks of a plan are independent. Shared between threads.
 */
typedef struct paimon_compact_task paimon_compact_task;

/**
 * The deletes, updates and inserts of one statement, for any table with snapshots. Many threads
 * may add to it at once, but none while `paimon_edit_prepare_commit` runs.
 */
typedef struct paimon_edit paimon_edit;

/**
 * Why a call failed. Shared between threads.
 */
typedef struct paimon_error paimon_error;

/**
 * Storage to put in place of the one that options and schemes would choose. Each has its own
 * part of the metadata cache, so keep one for as long as you can. Shared between threads.
 */
typedef struct paimon_file_system paimon_file_system;

/**
 * Collects the entries of a directory during the `list` callback. One thread at a time.
 */
typedef struct paimon_listing paimon_listing;

/**
 * A list of constants for a predicate. One thread at a time.
 */
typedef struct paimon_literals paimon_literals;

/**
 * Fetches rows of one snapshot by primary key. Shared between threads.
 */
typedef struct paimon_lookup paimon_lookup;

/**
 * The splits of one snapshot. Shared between threads.
 */
typedef struct paimon_plan paimon_plan;

/**
 * A filter on rows, not yet tied to a table. Nulls follow SQL. Shared between threads.
 */
typedef struct paimon_predicate paimon_predicate;

/**
 * A split that is being read ahead, so that its consumer need not wait. One thread at a time.
 */
typedef struct paimon_prefetch paimon_prefetch;

/**
 * Turns splits into Arrow streams. Shared between threads; each stream is for one at a time.
 */
typedef struct paimon_read paimon_read;

/**
 * The settings of reads, reusable. One thread at a time.
 */
typedef struct paimon_read_context paimon_read_context;

/**
 * The uncommitted rows of one branch of one table. Shared between threads.
 */
typedef struct paimon_realtime_context paimon_realtime_context;

/**
 * Threads, caches and hooks, for any number of tables. Shared between threads.
 */
typedef struct paimon_runtime paimon_runtime;

/**
 * The settings of a runtime. One thread at a time.
 */
typedef struct paimon_runtime_context paimon_runtime_context;

/**
 * Turns snapshots into plans. One thread at a time.
 */
typedef struct paimon_scan paimon_scan;

/**
 * The settings of scans, reusable. One thread at a time.
 */
typedef struct paimon_scan_context paimon_scan_context;

/**
 * A list of changes for `paimon_catalog_alter_table`. A column is a path of names, in which
 * `element` steps into an ARRAY and `value` into a MAP. Types are SQL text, such as
 * `MAP<STRING, ROW<x INT>>`. One thread at a time.
 */
typedef struct paimon_schema_changes paimon_schema_changes;

/**
 * What one query's work runs under. The `_with_scope` functions apply it. Shared between threads.
 */
typedef struct paimon_scope paimon_scope;

/**
 * The settings of scopes, reusable. One thread at a time.
 */
typedef struct paimon_scope_context paimon_scope_context;

/**
 * The parsed snapshot and schema that a plan was made from, for one table path and branch. It
 * never changes or refreshes, and pins no files: once its snapshot has expired, scans, reads and
 * lookups that miss a file give SNAPSHOT_EXPIRED. Shared between threads.
 */
typedef struct paimon_snapshot_read_view paimon_snapshot_read_view;

/**
 * Files that are read together. Shared between threads.
 */
typedef struct paimon_split paimon_split;

/**
 * A list of strings that you own. Shared between threads.
 */
typedef struct paimon_strings paimon_strings;

/**
 * A table with its schema, options, branch and time travel settled. It never changes: load it
 * again to see a newer schema. Shared between threads.
 */
typedef struct paimon_table paimon_table;

/**
 * The columns, keys and options of a table to create. `paimon_catalog_add_table` validates
 * them. One thread at a time.
 */
typedef struct paimon_table_definition paimon_table_definition;

/**
 * Changes and deletes rows of one snapshot by their ids, for one commit. One thread at a time.
 */
typedef struct paimon_update paimon_update;

/**
 * Turns Arrow batches into files. One thread at a time.
 */
typedef struct paimon_write paimon_write;

/**
 * The settings of writers, reusable. One thread at a time.
 */
typedef struct paimon_write_context paimon_write_context;

/**
 * The host's log. The strings last until `log` returns.
 */
typedef struct paimon_logger {
  size_t struct_size;
  void *user_data;
  void (*destroy)(void *user_data);
  void (*log)(void *user_data, int32_t level, const char *target, const char *message);
} paimon_logger;

/**
 * An option with Java Paimon's key, or a partition column with its value. Of two pairs with one
 * key, the later counts. This struct never grows.
 */
typedef struct paimon_option {
  const char *key;
  const char *value;
} paimon_option;

/**
 * Names a table in a catalog. `table` may also be `t$branch_<name>`, and may end in
 * `$<system table>`. `branch` may be NULL. This struct never grows.
 */
typedef struct paimon_identifier {
  const char *database;
  const char *table;
  const char *branch;
} paimon_identifier;

/**
 * The host's memory account. `reserve` answers false to refuse; the library then frees what it
 * can and may ask again. Each granted byte is released, perhaps on another thread and in other
 * portions. Neither callback may call into the library.
 */
typedef struct paimon_memory_account {
  size_t struct_size;
  void *user_data;
  void (*destroy)(void *user_data);
  bool (*reserve)(void *user_data, size_t bytes);
  void (*release)(void *user_data, size_t bytes);
} paimon_memory_account;

/**
 * The host's storage. Callbacks block, run on any thread, also at the same time, and must not
 * throw. They return NULL or a `paimon_error_new`; a missing path is NOT_FOUND in all of them.
 * A NULL slot makes the operations that need it UNSUPPORTED.
 *
 * Paths arrive whole and verbatim: `%2F` is part of a name. Local ones have no `file:`. Writing
 * makes missing parent directories. `scope` is never NULL and lasts for the call.
 */
typedef struct paimon_file_system_callbacks {
  size_t struct_size;
  void *user_data;
  void (*destroy)(void *user_data);
  /**
   * Whether requests are slow, so that they should be large, parallel and made ahead of need.
   * Without this slot, any path with a scheme is remote.
   */
  bool (*is_remote)(void *user_data, const char *path);
  /**
   * Opens a file for reading and sets `*size`, which on entry is the size that the table
   * records, or -1. Trusting that one saves a request.
   */
  paimon_error *(*open)(
      void *user_data,
      const paimon_scope *scope,
      const char *path,
      int64_t *size,
      void **file);
  /**
   * Reads up to `length` bytes and sets `*count`, which is 0 only at the end of the file.
   * Several threads may read one file at once.
   */
  paimon_error *(*read)(
      void *user_data,
      const paimon_scope *scope,
      void *file,
      uint64_t offset,
      uint8_t *buffer,
      size_t length,
      size_t *count);
  /**
   * Follows each successful `open`.
   */
  void (*close)(void *user_data, void *file);
  /**
   * Starts a file whose name is new. It ends with a successful `finish`, or with `discard`.
   */
  paimon_error *(*create)(
      void *user_data,
      const paimon_scope *scope,
      const char *path,
      void **file);
  /**
   * Appends all of the bytes.
   */
  paimon_error *(*write)(
      void *user_data,
      const paimon_scope *scope,
      void *file,
      const uint8_t *bytes,
      size_t length);
  /**
   * Makes the file durable and visible. After a failure, `discard` follows.
   */
  paimon_error *(*finish)(void *user_data, const paimon_scope *scope, void *file);
  /**
   * Removes the unfinished file.
   */
  void (*discard)(void *user_data, void *file);
  /**
   * Stores a whole file atomically and durably. With `only_if_absent`, exactly one of any
   * number of racing callers may succeed, and the others get ALREADY_EXISTS. Commits rest on
   * that: if the storage cannot promise it, answer UNSUPPORTED.
   */
  paimon_error *(*put)(
      void *user_data,
      const paimon_scope *scope,
      const char *path,
      const uint8_t *bytes,
      size_t length,
      bool only_if_absent);
  /**
   * Describes a file or directory. The time is in milliseconds since 1970.
   */
  paimon_error *(*stat)(
      void *user_data,
      const paimon_scope *scope,
      const char *path,
      uint64_t *size,
      bool *is_directory,
      int64_t *modified_millis);
  /**
   * Calls `paimon_listing_add` for each direct child, in any order.
   */
  paimon_error *(*list)(
      void *user_data,
      const paimon_scope *scope,
      const char *path,
      paimon_listing *listing);
  /**
   * Makes a directory and its parents. One that exists is no error.
   */
  paimon_error *(*make_directory)(void *user_data, const paimon_scope *scope, const char *path);
  /**
   * Removes a file or an empty directory, and only with `recursive` a whole tree.
   */
  paimon_error *(*remove)(
      void *user_data,
      const paimon_scope *scope,
      const char *path,
      bool recursive);
  /**
   * Moves a file or directory, or answers ALREADY_EXISTS if `to` is taken.
   */
  paimon_error *(*rename)(
      void *user_data,
      const paimon_scope *scope,
      const char *from,
      const char *to);
  /**
   * Optional, and only for the local cache. Names the store and the user who reads it, such as
   * `alice@hdfs-prod`. File systems with the same name share their cached files, across
   * processes too, so they must be allowed to read the same files. Without this slot, or if the
   * name is NULL or blank, nothing is shared with another file system or runtime.
   * `paimon_file_system_new` calls it once, and copies the name.
   */
  const char *(*principal)(void *user_data);
} paimon_file_system_callbacks;

/**
 * The host's source of credentials that expire. Give it to
 * `paimon_file_system_new_with_credentials`.
 */
typedef struct paimon_credentials_provider {
  size_t struct_size;
  void *user_data;
  void (*destroy)(void *user_data);
  /**
   * Required. Points `*options` at `*option_count` credentials, such as `s3.access-key`. They
   * remain yours, and must stay valid until the next `fetch` or `destroy`. If they expire, set
   * `*expiry_millis` to that time, counted from 1970. Return NULL, or an error from
   * `paimon_error_new`. After UNAVAILABLE or IO, the last credentials serve until they expire.
   *
   * It is called before the first request, when a store refuses the credentials, and when half
   * their life is over and at most an hour is left. It is never called twice at once. It may
   * block, and must not use this file system. `scope` is never NULL, and is lent for the call.
   */
  paimon_error *(*fetch)(
      void *user_data,
      const paimon_scope *scope,
      const paimon_option **options,
      size_t *option_count,
      int64_t *expiry_millis);
} paimon_credentials_provider;

/**
 * The host's exclusive locks, one for each table. Every other writer of those tables must take
 * them too. Give it to `paimon_runtime_with_lock`. `acquire` and `confirm` may block, and return
 * NULL or an error from `paimon_error_new`. `scope` is never NULL. It and the strings are lent for
 * the call.
 */
typedef struct paimon_lock {
  size_t struct_size;
  void *user_data;
  void (*destroy)(void *user_data);
  /**
   * Required. Waits until it has the lock, or until `paimon_scope_check` fails. It may store any
   * pointer in `*lease`, which the other callbacks then get. A change of branch `b` locks the
   * table `t`, and then also `t$branch_b`.
   */
  paimon_error *(*acquire)(
      void *user_data,
      const paimon_scope *scope,
      const char *database,
      const char *table,
      void **lease);
  /**
   * Required. Releases the lock. It is called once for each `acquire` that succeeded.
   */
  void (*unlock)(void *user_data, void *lease);
  /**
   * Optional, for locks that can expire. It is called just before the change is published.
   * Return an error if the lock is no longer held, and nothing is published under it.
   */
  paimon_error *(*confirm)(void *user_data, const paimon_scope *scope, void *lease);
} paimon_lock;

/**
 * The host's own test of a column, such as a Bloom filter or an expression. Give it to
 * `paimon_read_add_late_test`.
 */
typedef struct paimon_column_test {
  size_t struct_size;
  void *user_data;
  void (*destroy)(void *user_data);
  /**
   * Required. Sets bit `i % 8` of `passing[i / 8]` if value `i` passes. `passing` is zeroed, and
   * has room for whole 64-bit words. A null never passes, whatever its bit. The values are those
   * of some rows, or the entries of a dictionary, so the answer must depend on the value alone.
   * `schema` and `values` are lent for the call: do not release them. Return NULL, or an error
   * from `paimon_error_new`, which fails the stream.
   */
  paimon_error *(*test)(
      void *user_data,
      const struct ArrowSchema *schema,
      const struct ArrowArray *values,
      uint8_t *passing);
} paimon_column_test;

/**
 * The library's function that runs a submitted task and frees it. Call it exactly once for each
 * task, even if the runtime is gone by then.
 */
typedef void (*paimon_run_task)(void *task);

/**
 * The host's thread pool. Give it to `paimon_runtime_context_set_executor`.
 */
typedef struct paimon_executor {
  size_t struct_size;
  void *user_data;
  void (*destroy)(void *user_data);
  /**
   * Required. Arranges for one call of `run(task)`, on any thread and at any time, even before
   * `submit` returns. If the library needs the result before that call, it does the work itself,
   * and `run` only frees the task. So a busy pool cannot deadlock it.
   */
  void (*submit)(void *user_data, paimon_run_task run, void *task);
} paimon_executor;

/**
 * Tells the host when to poll a prefetch. Give it to `paimon_prefetch_new`.
 */
typedef struct paimon_waker {
  size_t struct_size;
  void *user_data;
  void (*destroy)(void *user_data);
  /**
   * Required. It is called on any thread, perhaps before `paimon_prefetch_new` has returned. It
   * should only schedule work, and must not poll or destroy the prefetch.
   */
  void (*wake)(void *user_data);
} paimon_waker;

/**
 * Hears how far a compaction is: once its tasks are known, as long ones advance, and after each.
 * It is called on any thread, but never twice at once. To stop the job, return an error from
 * `paimon_error_new`.
 */
typedef paimon_error *(*paimon_compact_progress)(
    void *user_data,
    uint64_t tasks_done,
    uint64_t tasks_total,
    uint64_t bytes_done,
    uint64_t bytes_total);

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * The `PAIMON_ABI_VERSION` that the loaded library was built with. It serves programs built
 * against that version or an earlier one.
 */
int32_t paimon_loaded_abi_version(void);

/**
 * The release of the loaded library, as "major.minor.patch". Never freed.
 */
const char *paimon_release_version(void);

/**
 * Makes an error for a callback to return, or for you to destroy. An unknown code becomes
 * INTERNAL, and a NULL message an empty one. Never returns NULL.
 */
paimon_error *paimon_error_new(int32_t code, const char *message);

/**
 * The code, such as `PAIMON_NOT_FOUND`; `PAIMON_OK` for NULL.
 */
int32_t paimon_error_code(const paimon_error *error);

/**
 * Names the file or option at fault, without secrets. Lives as long as the error. The wording
 * may change between versions.
 */
const char *paimon_error_message(const paimon_error *error);

/**
 * A code's name, such as "NOT_FOUND", or NULL if there is no such code. Never freed.
 */
const char *paimon_error_code_name(int32_t code);

/**
 * The code in the text of an Arrow stream's `get_last_error`, also after Arrow C++ has put its
 * own prefix before it. `PAIMON_OK` for NULL; INTERNAL if the text names no code.
 */
int32_t paimon_error_code_from_text(const char *text);

/**
 * Frees an error.
 */
void paimon_error_destroy(paimon_error *error);

/**
 * The bytes, which live as long as the buffer. A zero byte that the size does not count follows
 * them, so text can be used as a C string.
 */
const uint8_t *paimon_buffer_data(const paimon_buffer *buffer);

/**
 * The number of bytes.
 */
size_t paimon_buffer_size(const paimon_buffer *buffer);

/**
 * Frees a buffer.
 */
void paimon_buffer_destroy(paimon_buffer *buffer);

/**
 * The number of strings.
 */
size_t paimon_strings_count(const paimon_strings *strings);

/**
 * A string that lives as long as the list, or NULL past the end.
 */
const char *paimon_strings_get(const paimon_strings *strings, size_t index);

/**
 * Frees a list.
 */
void paimon_strings_destroy(paimon_strings *strings);

/**
 * Makes a context with the default settings.
 */
paimon_error *paimon_runtime_context_new(paimon_runtime_context **out);

/**
 * Sets an option. An unknown key or a bad value is INVALID_ARGUMENT.
 *
 * - `threads`: the size of the compute pool, by default the number of cores and at most 4096.
 *   With 0, all work runs on the caller's thread.
 * - `io-threads`: how many threads may wait for remote storage, at most 4096. The default is 32,
 *   or 0 if `threads` is 0.
 * - `read-ahead.size`: memory for what readers fetch before they need it, by default `256 mb`.
 * - `metadata-cache.size`: memory for parsed metadata, by default `128 mb`.
 * - `lookup-cache.size`: memory for the data that lookups and searches decode, by default `512 mb`.
 * - `lookup-cache.disk-size`, `lookup-cache.dir`: room on the local disk for what does not fit
 *   there, by default `16 gb` in the temporary directory.
 * - `local-cache.enabled`, `local-cache.dir`, `local-cache.max-size`, `local-cache.block-size` and
 *   `local-cache.whitelist`: a cache of remote files on the local disk, by default off.
 */
paimon_error *paimon_runtime_context_set_option(
    paimon_runtime_context *context,
    const char *key,
    const char *value);

/**
 * Sends messages of `least_level` and above to `logger`. Without one the library is silent.
 * Its `destroy` runs when the context and all runtimes made from it are gone.
 */
paimon_error *paimon_runtime_context_set_logger(
    paimon_runtime_context *context,
    const paimon_logger *logger,
    int32_t least_level);

/**
 * Frees a context. Runtimes made from it live on.
 */
void paimon_runtime_context_destroy(paimon_runtime_context *context);

/**
 * Makes a runtime. `context` may be NULL for the defaults. Threads start when work first needs
 * them. After `fork`, an inherited runtime answers INVALID_STATE, and a new one works.
 */
paimon_error *paimon_runtime_new(const paimon_runtime_context *context, paimon_runtime **out);

/**
 * Stops the runtime's logging. When this returns, no call of `log` is running and none will
 * begin. It must not be called from inside `log`.
 */
paimon_error *paimon_runtime_remove_logger(const paimon_runtime *runtime);

/**
 * Gives up this reference. The threads are joined once everything made from the runtime is gone.
 */
void paimon_runtime_destroy(paimon_runtime *runtime);

/**
 * Opens a catalog. `warehouse` is the directory of a file-system catalog, which need not exist
 * yet. `metastore=rest` and `uri` select a REST catalog, which is asked for its configuration at
 * once. `metastore=hive` or `metastore=jdbc` and `uri` select a Hive metastore or an SQL database,
 * which is first called when it is needed. Options `table-default.<key>` are defaults for new
 * tables. A `metastore` that the library lacks is UNSUPPORTED.
 */
paimon_error *paimon_catalog_open(
    const paimon_runtime *runtime,
    const paimon_option *options,
    size_t option_count,
    paimon_catalog **out);

/**
 * The names of the databases, sorted.
 */
paimon_error *paimon_catalog_list_database_names(
    const paimon_catalog *catalog,
    paimon_strings **out);

/**
 * Creates a database, or fails with ALREADY_EXISTS. A name that is not one path component is
 * INVALID_ARGUMENT. A file-system catalog cannot store properties: UNSUPPORTED.
 */
paimon_error *paimon_catalog_add_database(
    const paimon_catalog *catalog,
    const char *name,
    const paimon_option *properties,
    size_t property_count,
    bool ignore_if_exists);

/**
 * A database's properties, each key followed by its value. A missing database is NOT_FOUND.
 */
paimon_error *paimon_catalog_list_database_properties(
    const paimon_catalog *catalog,
    const char *name,
    paimon_strings **out);

/**
 * Sets some of a database's properties and removes others. A file-system catalog: UNSUPPORTED.
 */
paimon_error *paimon_catalog_alter_database(
    const paimon_catalog *catalog,
    const char *name,
    const paimon_option *updates,
    size_t update_count,
    const char *const *removals,
    size_t removal_count);

/**
 * Drops a database, or fails with NOT_FOUND. Without `cascade`, one that has tables is
 * INVALID_STATE.
 */
paimon_error *paimon_catalog_remove_database(
    const paimon_catalog *catalog,
    const char *name,
    bool ignore_if_missing,
    bool cascade);

/**
 * The names of a database's tables, sorted. A missing database is NOT_FOUND.
 */
paimon_error *paimon_catalog_list_table_names(
    const paimon_catalog *catalog,
    const char *database,
    paimon_strings **out);

/**
 * Creates a table, or fails with ALREADY_EXISTS. A missing database is NOT_FOUND. A definition
 * that Java Paimon would refuse is INVALID_ARGUMENT, and leaves nothing behind.
 */
paimon_error *paimon_catalog_add_table(
    const paimon_catalog *catalog,
    const paimon_identifier *identifier,
    const paimon_table_definition *definition,
    bool ignore_if_exists);

/**
 * Loads a table, or fails with NOT_FOUND. `options` are as for `paimon_table_open`, except that
 * a branch other than main must be in the identifier.
 */
paimon_error *paimon_catalog_load_table(
    const paimon_catalog *catalog,
    const paimon_identifier *identifier,
    const paimon_option *options,
    size_t option_count,
    paimon_table **out);

/**
 * Renames a table, also into another database. Fails with NOT_FOUND or ALREADY_EXISTS. Handles
 * that were loaded before keep the old location.
 */
paimon_error *paimon_catalog_rename_table(
    const paimon_catalog *catalog,
    const paimon_identifier *from,
    const paimon_identifier *to);

/**
 * Drops a table with its branches and deletes its directory, or fails with NOT_FOUND. A file-system
 * catalog also deletes the table's own files under `data-file.external-paths` and
 * `global-index.external-path`.
 */
paimon_error *paimon_catalog_remove_table(
    const paimon_catalog *catalog,
    const paimon_identifier *identifier,
    bool ignore_if_missing);

/**
 * The partitions of a table or branch, ordered by spec. Columns: `spec` (a map from column name to
 * value as text), `record_count`, `file_size_in_bytes`, `file_count`, `last_file_creation_time`
 * (int64, the last in milliseconds since 1970) and `total_buckets` (int32). Records are counted
 * before merging.
 */
paimon_error *paimon_catalog_list_partitions(
    const paimon_catalog *catalog,
    const paimon_identifier *identifier,
    struct ArrowArrayStream *out);

/**
 * Frees a catalog. Its tables live on.
 */
void paimon_catalog_destroy(paimon_catalog *catalog);

/**
 * Starts from a struct of Arrow columns. Large binary stands for BLOB, a fixed-size list of
 * numbers for VECTOR, and `struct<metadata: binary, value: binary>` for VARIANT. A type without
 * a counterpart is UNSUPPORTED.
 */
paimon_error *paimon_table_definition_new(
    const struct ArrowSchema *schema,
    paimon_table_definition **out);

/**
 * Starts from Paimon's schema JSON, which can spell every type. Only `fields` is needed, and ids
 * may be left out: `{"fields": [{"name": "id", "type": "BIGINT"}], "primaryKeys": ["id"]}`.
 */
paimon_error *paimon_table_definition_new_from_json(
    const char *json,
    paimon_table_definition **out);

/**
 * Sets the primary key. Its columns become NOT NULL.
 */
paimon_error *paimon_table_definition_set_primary_keys(
    paimon_table_definition *definition,
    const char *const *names,
    size_t name_count);

/**
 * Sets the partition columns.
 */
paimon_error *paimon_table_definition_set_partition_keys(
    paimon_table_definition *definition,
    const char *const *names,
    size_t name_count);

/**
 * Sets an option to store with the table.
 */
paimon_error *paimon_table_definition_set_option(
    paimon_table_definition *definition,
    const char *key,
    const char *value);

/**
 * Sets the table's comment. NULL removes it.
 */
paimon_error *paimon_table_definition_set_comment(
    paimon_table_definition *definition,
    const char *comment);

/**
 * Frees a definition.
 */
void paimon_table_definition_destroy(paimon_table_definition *definition);

/**
 * Loads the table at a path or URI, without a catalog, or fails with NOT_FOUND.
 *
 * `options` are laid over the stored ones, and may choose a `branch` or a snapshot. A bad value,
 * or a change to an immutable option, is INVALID_ARGUMENT. `schema_json` may be NULL; otherwise
 * the table has exactly that schema, as a worker needs it. Kinds of table that the library
 * cannot read are UNSUPPORTED.
 */
paimon_error *paimon_table_open(
    const paimon_runtime *runtime,
    const char *path,
    const char *schema_json,
    const paimon_option *options,
    size_t option_count,
    paimon_table **out);

/**
 * Makes a table with more options laid over this one's, by the rules of `paimon_table_open`.
 * `type` and `branch` are ignored. Nothing is written.
 */
paimon_error *paimon_table_copy(
    const paimon_table *table,
    const paimon_option *options,
    size_t option_count,
    paimon_table **out);

/**
 * Makes the table on another branch, with that branch's latest schema, or fails with NOT_FOUND.
 */
paimon_error *paimon_table_switch_to_branch(
    const paimon_table *table,
    const char *branch,
    paimon_table **out);

/**
 * One of `PAIMON_TABLE_*`.
 */
int32_t paimon_table_kind(const paimon_table *table);

/**
 * The name within its database, such as `orders` or `orders$branch_dev`.
 */
const char *paimon_table_name(const paimon_table *table);

/**
 * The name with its database, such as `shop.orders`.
 */
const char *paimon_table_full_name(const paimon_table *table);

/**
 * The table's directory, as an absolute path or a URI. Empty for the tables of `sys`.
 */
const char *paimon_table_location(const paimon_table *table);

/**
 * The branch; "main" if none was named.
 */
const char *paimon_table_branch(const paimon_table *table);

/**
 * The columns as an Arrow struct, with their ids in the metadata key `PARQUET:field_id`. Their
 * types are those that reads return, also under `read.timestamp-unit`. A read may still find
 * nulls in a NOT NULL column, as in a retraction: `paimon_read_export_schema` tells.
 */
paimon_error *paimon_table_export_schema(const paimon_table *table, struct ArrowSchema *out);

/**
 * The schema as Paimon stores it, with the stored options. `paimon_table_open` takes it.
 */
paimon_error *paimon_table_export_schema_json(const paimon_table *table, paimon_buffer **out);

/**
 * The columns of the primary key; none in an append table.
 */
paimon_error *paimon_table_list_primary_keys(const paimon_table *table, paimon_strings **out);

/**
 * The partition columns.
 */
paimon_error *paimon_table_list_partition_keys(const paimon_table *table, paimon_strings **out);

/**
 * The options in force, sorted: each key followed by its value. Secrets are not redacted.
 */
paimon_error *paimon_table_list_options(const paimon_table *table, paimon_strings **out);

/**
 * Frees a table. Contexts and operations made from it live on.
 */
void paimon_table_destroy(paimon_table *table);

/**
 * Makes an empty list.
 */
paimon_error *paimon_literals_new(paimon_literals **out);

/**
 * Appends NULL, which compares as unknown with everything.
 */
paimon_error *paimon_literals_append_null(paimon_literals *literals);

/**
 * Appends a BOOLEAN.
 */
paimon_error *paimon_literals_append_bool(paimon_literals *literals, bool value);

/**
 * Appends an integer, for a column of any width.
 */
paimon_error *paimon_literals_append_int64(paimon_literals *literals, int64_t value);

/**
 * Appends a DOUBLE or a widened FLOAT. As in Java, NaN equals itself and is above all numbers,
 * and -0.0 is below 0.0.
 */
paimon_error *paimon_literals_append_double(paimon_literals *literals, double value);

/**
 * Appends the DECIMAL `(high * 2^64 + low) / 10^scale`. A scale outside -38 to 38 is
 * INVALID_ARGUMENT.
 */
paimon_error *paimon_literals_append_decimal(
    paimon_literals *literals,
    int64_t high,
    uint64_t low,
    int32_t scale);

/**
 * Appends `size` bytes of UTF-8 text, which need no terminator.
 */
paimon_error *paimon_literals_append_string(
    paimon_literals *literals,
    const char *data,
    size_t size);

/**
 * Appends a binary value.
 */
paimon_error *paimon_literals_append_binary(
    paimon_literals *literals,
    const uint8_t *data,
    size_t size);

/**
 * Appends a DATE, in days since 1970-01-01.
 */
paimon_error *paimon_literals_append_date(paimon_literals *literals, int32_t days);

/**
 * Appends a TIME, in nanoseconds of the day.
 */
paimon_error *paimon_literals_append_time(paimon_literals *literals, int64_t nanos);

/**
 * Appends the TIMESTAMP `seconds + nanos / 10^9` after 1970-01-01 00:00: in UTC for a column
 * with a local time zone, and on the wall clock otherwise.
 */
paimon_error *paimon_literals_append_timestamp(
    paimon_literals *literals,
    int64_t seconds,
    int64_t nanos);

/**
 * Appends every element of an Arrow array, which is moved. A nested type is UNSUPPORTED.
 */
paimon_error *paimon_literals_append_arrow(
    paimon_literals *literals,
    const struct ArrowSchema *schema,
    struct ArrowArray *array);

/**
 * Frees a list. Predicates have their own copies.
 */
void paimon_literals_destroy(paimon_literals *literals);

/**
 * Tests one column. `path` is the column's name, followed by the names of fields inside it, so a
 * dot in a name is no separator. `literals` may be NULL for none; the wrong number of them is
 * INVALID_ARGUMENT. Names and types are checked when a scan or read is made.
 */
paimon_error *paimon_predicate_new_leaf(
    int32_t op,
    const char *const *path,
    size_t path_length,
    const paimon_literals *literals,
    paimon_predicate **out);

/**
 * Combines predicates with `PAIMON_OP_AND`, `_OR` or `_NOT`. More than 64 levels (AND in AND, or
 * OR in OR, is one) or 100,000 leaves are INVALID_ARGUMENT.
 */
paimon_error *paimon_predicate_new_compound(
    int32_t op,
    const paimon_predicate *const *children,
    size_t child_count,
    paimon_predicate **out);

/**
 * Frees a predicate. Whatever it was given to has its own reference.
 */
void paimon_predicate_destroy(paimon_predicate *predicate);

/**
 * Makes a context for a batch scan of the whole table.
 */
paimon_error *paimon_scan_context_new(const paimon_table *table, paimon_scan_context **out);

/**
 * Leaves out files in which no row can match. A scan only prunes, so give the read the same
 * filter. NULL removes the filter.
 */
paimon_error *paimon_scan_context_set_filter(
    paimon_scan_context *context,
    const paimon_predicate *filter);

/**
 * With false, the filter's names match in any letter case, and one that matches two columns is
 * INVALID_ARGUMENT. The default is true.
 */
paimon_error *paimon_scan_context_set_case_sensitive(
    paimon_scan_context *context,
    bool case_sensitive);

/**
 * Lets the plan stop once its splits surely hold this many rows. They may hold more.
 */
paimon_error *paimon_scan_context_set_limit(paimon_scan_context *context, uint64_t rows);

/**
 * Makes a batch scan give its splits in several plans of at most this many, all of one snapshot.
 * Call `paimon_scan_next_plan` until it gives NULL, or you will miss rows. Manifests are read only
 * as plans are asked for, so a large table needs little memory. 0, the default, gives one whole
 * plan. With any other number and streaming, `paimon_scan_new` is INVALID_ARGUMENT.
 */
paimon_error *paimon_scan_context_set_splits_per_plan(paimon_scan_context *context, size_t splits);

/**
 * Sets an option that only tunes this scan. Options are never merged again: `paimon_scan_new`
 * refuses one that differs from the table's, or would change its layout, storage or snapshot.
 */
paimon_error *paimon_scan_context_set_option(
    paimon_scan_context *context,
    const char *key,
    const char *value);

/**
 * Chooses the branch of a table that was loaded without naming one. Otherwise `paimon_scan_new`
 * refuses any name but the table's. NULL or a blank name chooses nothing.
 */
paimon_error *paimon_scan_context_set_branch(paimon_scan_context *context, const char *branch);

/**
 * Frees a context. What was made from it lives on.
 */
void paimon_scan_context_destroy(paimon_scan_context *context);

/**
 * Validates and copies the context. A filter that does not fit the table's columns, and an
 * option or branch that contradicts the table, are INVALID_ARGUMENT.
 */
paimon_error *paimon_scan_new(const paimon_scan_context *context, paimon_scan **out);

/**
 * Plans the next part of the scan. A batch scan has one plan, unless
 * `paimon_scan_context_set_splits_per_plan` asks for several. An empty table's plan has no splits.
 * Once the scan has ended, the call succeeds and `out` is NULL.
 */
paimon_error *paimon_scan_next_plan(paimon_scan *scan, paimon_plan **out);

/**
 * Frees a scan. Its plans live on.
 */
void paimon_scan_destroy(paimon_scan *scan);

/**
 * The snapshot that was planned, or 0 if there was none.
 */
int64_t paimon_plan_snapshot_id(const paimon_plan *plan);

/**
 * Stores the id of the planned snapshot's schema, and returns true. It returns false if no
 * snapshot was planned, and for a system table that lists metadata. An id above that of the table
 * handle's schema means that the table was altered after you loaded it. Load it again: to read a
 * column that has been widened or made nullable since is INVALID_STATE.
 */
bool paimon_plan_schema_id(const paimon_plan *plan, int64_t *out);

/**
 * The number of splits.
 */
size_t paimon_plan_split_count(const paimon_plan *plan);

/**
 * A split that lives as long as the plan, or NULL past the end.
 */
const paimon_split *paimon_plan_split(const paimon_plan *plan, size_t index);

/**
 * The sum of `paimon_split_row_count` over the splits.
 */
uint64_t paimon_plan_row_count(const paimon_plan *plan);

/**
 * Frees a plan and the splits that it lent out. Streams over them live on.
 */
void paimon_plan_destroy(paimon_plan *plan);

/**
 * The rows in the split's files, before merging, deleting and filtering. It is an upper bound,
 * and so UINT64_MAX for a format table or a system table that lists metadata.
 */
uint64_t paimon_split_row_count(const paimon_split *split);

/**
 * The size of the split's data files.
 */
uint64_t paimon_split_byte_size(const paimon_split *split);

/**
 * The bucket that the split's files belong to.
 */
int32_t paimon_split_bucket(const paimon_split *split);

/**
 * Makes a cheap copy that you own, and that outlives the plan.
 */
paimon_error *paimon_split_clone(const paimon_split *split, paimon_split **out);

/**
 * Frees a split that you own. Never pass one that a plan lent you.
 */
void paimon_split_destroy(paimon_split *split);

/**
 * Makes a context that reads every row and column.
 */
paimon_error *paimon_read_context_new(const paimon_table *table, paimon_read_context **out);

/**
 * Reads only these columns, in this order. With none, batches have just a row count. It replaces
 * the whole projection, with any fields and paths that were added.
 *
 * Two more names tell where each row is stored: `__paimon_file_path` (STRING) and
 * `__paimon_row_index` (BIGINT, from 0). They are UNSUPPORTED where a row may come from several
 * files, as with partial update, aggregation and data evolution, and also with fallback branches,
 * real-time rows and incremental reads.
 */
paimon_error *paimon_read_context_set_projection(
    paimon_read_context *context,
    const char *const *names,
    size_t name_count);

/**
 * Adds a column, or a field inside one, to the projection, which starts empty. `path` leads
 * through rows, also those in arrays and map values. The column keeps its shape, with only the
 * added fields, in the order of their first mention.
 */
paimon_error *paimon_read_context_add_projected_field(
    paimon_read_context *context,
    const char *const *path,
    size_t path_length);

/**
 * Returns just the rows for which the filter is true. It may name columns that are not
 * projected. NULL removes the filter.
 */
paimon_error *paimon_read_context_set_filter(
    paimon_read_context *context,
    const paimon_predicate *filter);

/**
 * With false, the filter only skips what is cheap to skip, and you must apply it again. The
 * default is true. With a limit, filtering is always exact.
 */
paimon_error *paimon_read_context_set_exact_filter(paimon_read_context *context, bool exact);

/**
 * With false, the names in the projection and the filter match in any letter case, and one that
 * matches two columns is INVALID_ARGUMENT. The default is true.
 */
paimon_error *paimon_read_context_set_case_sensitive(
    paimon_read_context *context,
    bool case_sensitive);

/**
 * With true, batches have an int8 column `_VALUE_KIND`: 0 is +I, 1 is -U, 2 is +U and 3 is -D.
 */
paimon_error *paimon_read_context_set_row_kinds(paimon_read_context *context, bool row_kinds);

/**
 * With true, the default, `paimon_read_split` gives the merged rows of a primary-key table in the
 * order of their keys. With false it may give them in any order, which is often much faster. The
 * changes of a streaming scan always keep their order.
 */
paimon_error *paimon_read_context_set_ordered(paimon_read_context *context, bool ordered);

/**
 * No batch will have more rows than this. The default is the option `read.batch-size`. Zero is
 * INVALID_ARGUMENT.
 */
paimon_error *paimon_read_context_set_batch_size(paimon_read_context *context, size_t rows);

/**
 * Ends each stream after this many rows.
 */
paimon_error *paimon_read_context_set_limit(paimon_read_context *context, uint64_t rows);

/**
 * Sets an option that only tunes this read. Options are never merged again: `paimon_read_new`
 * refuses one that differs from the table's, or would change its layout, storage or snapshot.
 */
paimon_error *paimon_read_context_set_option(
    paimon_read_context *context,
    const char *key,
    const char *value);

/**
 * Chooses the branch of a table that was loaded without naming one. Otherwise `paimon_read_new`
 * refuses any name but the table's. NULL or a blank name chooses nothing.
 */
paimon_error *paimon_read_context_set_branch(paimon_read_context *context, const char *branch);

/**
 * Frees a context. What was made from it lives on.
 */
void paimon_read_context_destroy(paimon_read_context *context);

/**
 * Validates and copies the context. A projection or filter that does not fit the table's
 * columns, and an option or branch that contradicts the table, are INVALID_ARGUMENT.
 */
paimon_error *paimon_read_new(const paimon_read_context *context, paimon_read **out);

/**
 * The schema of every stream of this read.
 */
paimon_error *paimon_read_export_schema(const paimon_read *read, struct ArrowSchema *out);

/**
 * Streams the rows of one split of this table, in order. Files open as the stream reaches them,
 * so a missing or damaged one may fail `get_next` and not this call.
 */
paimon_error *paimon_read_split(
    const paimon_read *read,
    const paimon_split *split,
    struct ArrowArrayStream *out);

/**
 * Streams several splits, which the runtime's threads read in parallel. Batches come in any
 * order, except that the splits of a change stream keep theirs.
 */
paimon_error *paimon_read_splits(
    const paimon_read *read,
    const paimon_split *const *splits,
    size_t split_count,
    struct ArrowArrayStream *out);

/**
 * `paimon_read_splits` for all splits of a plan.
 */
paimon_error *paimon_read_plan(
    const paimon_read *read,
    const paimon_plan *plan,
    struct ArrowArrayStream *out);

/**
 * Cuts a split into pieces of about `rows` stored rows, so that several threads or machines can
 * share it. `out` gets a new plan, whose splits are the pieces: read or serialize each like any
 * other. A split that cannot be cut is its own only piece. The call may read the footers of large
 * files, and leaves out what this read's filters rule out, so the plan may be empty. A `rows` of 0
 * is INVALID_ARGUMENT.
 */
paimon_error *paimon_read_divide(
    const paimon_read *read,
    const paimon_split *split,
    uint64_t rows,
    paimon_plan **out);

/**
 * Streams single rows of these splits, whatever the read's filters say. `array` is a struct array
 * with the columns `__paimon_file_path` and `__paimon_row_index`, as an earlier read of the splits
 * gave them, and is moved. The stream has one row for each of its rows, in the same order. A row
 * that lies in none of the splits is INVALID_ARGUMENT.
 */
paimon_error *paimon_read_fetch(
    const paimon_read *read,
    const paimon_split *const *splits,
    size_t split_count,
    const struct ArrowSchema *schema,
    struct ArrowArray *array,
    struct ArrowArrayStream *out);

/**
 * Frees a read. Its streams live on.
 */
void paimon_read_destroy(paimon_read *read);

/**
 * Makes a context. `commit_user` names the job, and should be the committer's too. NULL picks a
 * random name, which is enough for a job that never recovers.
 */
paimon_error *paimon_write_context_new(
    const paimon_table *table,
    const char *commit_user,
    paimon_write_context **out);

/**
 * With false, you vouch for the offsets, UTF-8 and dictionary keys of every batch, and bad ones
 * are undefined behaviour. The default is true.
 */
paimon_error *paimon_write_context_set_validate_input(paimon_write_context *context, bool validate);

/**
 * Says that the files are for a commit that overwrites. The writer then treats the table as
 * empty: it may use a new number of buckets, and compacts nothing that is about to be replaced.
 * Never commit its messages without overwriting. The default is false.
 */
paimon_error *paimon_write_context_set_overwrite(paimon_write_context *context, bool overwrite);

/**
 * Makes this writer number `index`, from 0, of `count` that share a job. It takes only the rows
 * that `paimon_table_route` gives to it, and fills only its own dynamic buckets. The default is
 * 0 of 1.
 */
paimon_error *paimon_write_context_set_slot(
    paimon_write_context *context,
    int32_t index,
    int32_t count);

/**
 * Sets an option that only tunes this write. Options are never merged again: `paimon_write_new`
 * refuses one that differs from the table's, or would change its layout, storage or snapshot.
 */
paimon_error *paimon_write_context_set_option(
    paimon_write_context *context,
    const char *key,
    const char *value);

/**
 * Chooses the branch of a table that was loaded without naming one. Otherwise `paimon_write_new`
 * refuses any name but the table's. NULL or a blank name chooses nothing.
 */
paimon_error *paimon_write_context_set_branch(paimon_write_context *context, const char *branch);

/**
 * Frees a context. What was made from it lives on.
 */
void paimon_write_context_destroy(paimon_write_context *context);

/**
 * Validates and copies the context. A table that the library cannot write is UNSUPPORTED.
 */
paimon_error *paimon_write_new(const paimon_write_context *context, paimon_write **out);

/**
 * Writes a struct array of the table's columns, matched by name, and routes its rows to their
 * partitions and buckets. `array` is moved. An optional int8 column `_VALUE_KIND` gives row
 * kinds: 0 is +I, 1 is -U, 2 is +U and 3 is -D.
 *
 * A batch that does not fit the table is INVALID_ARGUMENT, and the writer stays usable. After
 * any other failure it only fails, so that half a batch is never committed.
 */
paimon_error *paimon_write_batch(
    paimon_write *writer,
    const struct ArrowSchema *schema,
    struct ArrowArray *array);

/**
 * Finishes the files of all rows so far and hands them over, for `paimon_commit_apply` with the
 * same identifier. Nothing is visible before that. The writer can go on.
 *
 * A writer's first call also runs the compactions that are due, and so does one with
 * `PAIMON_BATCH_COMMIT`. Otherwise those run in the background if the table and the runtime allow,
 * and a later call hands them over. The failure of one fails the next call, which has then changed
 * nothing and can be repeated.
 */
paimon_error *paimon_write_prepare_commit(
    paimon_write *writer,
    int64_t identifier,
    paimon_commit_messages **out);

/**
 * Frees a writer, stops its compactions, and deletes the files that it has not handed over. It
 * never commits.
 */
void paimon_write_destroy(paimon_write *writer);

/**
 * Makes a context. `commit_user` names the job in its snapshots, so that it can recover. NULL
 * picks a random name for each committer.
 */
paimon_error *paimon_commit_context_new(
    const paimon_table *table,
    const char *commit_user,
    paimon_commit_context **out);

/**
 * Sets an option that only tunes this commit. Options are never merged again: `paimon_commit_new`
 * refuses one that differs from the table's, or would change its layout, storage or snapshot.
 */
paimon_error *paimon_commit_context_set_option(
    paimon_commit_context *context,
    const char *key,
    const char *value);

/**
 * Chooses the branch of a table that was loaded without naming one. Otherwise `paimon_commit_new`
 * refuses any name but the table's. NULL or a blank name chooses nothing.
 */
paimon_error *paimon_commit_context_set_branch(paimon_commit_context *context, const char *branch);

/**
 * Makes each commit replace rows instead of adding to them. A partitioned table loses the
 * partitions that the messages write to. With `dynamic-partition-overwrite=false` it loses those
 * that match `partition`, which may name some of the columns or none. Any other table loses all
 * its rows. Rows outside `partition` are INVALID_ARGUMENT. The writers must be set to overwrite as
 * well.
 */
paimon_error *paimon_commit_context_set_overwrite(
    paimon_commit_context *context,
    const paimon_option *partition,
    size_t partition_count);

/**
 * Guards a statement whose result depends on rows that it read, such as an overwrite with the
 * table's own rows. `snapshot_id` is the snapshot that it read, as `paimon_plan_snapshot_id` gives
 * it: 0 means that the table had none. `filter` tells which rows it read, or is NULL for all.
 *
 * A commit, truncation or drop of partitions is then CONFLICT if a later commit added or removed
 * rows that may match `filter`, or changed a partition that the statement replaces. Compactions do
 * not count. Use such a committer for one statement only.
 */
paimon_error *paimon_commit_context_set_read_snapshot(
    paimon_commit_context *context,
    int64_t snapshot_id,
    const paimon_predicate *filter);

/**
 * Frees a context. What was made from it lives on.
 */
void paimon_commit_context_destroy(paimon_commit_context *context);

/**
 * Validates and copies the context.
 */
paimon_error *paimon_commit_new(const paimon_commit_context *context, paimon_commit **out);

/**
 * Publishes the messages atomically and durably, and retries when it loses a race. `out` gets
 * the id of the newest snapshot made, or 0 if there was nothing to commit. Messages that were
 * committed before add nothing, and `out` gets the retained snapshot that has them. After
 * COMMIT_UNKNOWN, keep the files and call `paimon_commit_filter_and_apply`. After CONFLICT or any
 * other error, nothing was published. Unless the table is `write-only`, old snapshots, tags and
 * partitions expire afterwards; a failure of that only goes to the log. A format table has no
 * snapshots: its files appear one by one, and `out` gets 0.
 */
paimon_error *paimon_commit_apply(
    paimon_commit *commit,
    const paimon_commit_messages *messages,
    int64_t identifier,
    int64_t *out);

/**
 * Like `paimon_commit_apply`, for messages that an earlier call may have committed; `out` gets 0
 * if nothing is left. It also skips a checkpoint that a restarted stream has written again. Use it
 * after COMMIT_UNKNOWN or a crash, in rising order of identifiers. NOT_FOUND if the messages'
 * files are gone.
 */
paimon_error *paimon_commit_filter_and_apply(
    paimon_commit *commit,
    const paimon_commit_messages *messages,
    int64_t identifier,
    int64_t *out);

/**
 * Deletes the new files of messages that will not be committed. Files that a snapshot has taken
 * in stay. Do not call it while a commit of these messages may still be under way.
 */
paimon_error *paimon_commit_abort(paimon_commit *commit, const paimon_commit_messages *messages);

/**
 * Removes all rows. `out` gets the new snapshot's id.
 */
paimon_error *paimon_commit_truncate(paimon_commit *commit, int64_t *out);

/**
 * Removes the rows of `spec_count` partition specs in one snapshot, whose id `out` gets. `pairs`
 * holds the specs one after the other, and `pair_counts` the length of each. A spec that leaves
 * columns out matches all their values. `partition.default-name` stands for null.
 */
paimon_error *paimon_commit_drop_partitions(
    paimon_commit *commit,
    const paimon_option *pairs,
    const size_t *pair_counts,
    size_t spec_count,
    int64_t *out);

/**
 * Frees a committer.
 */
void paimon_commit_destroy(paimon_commit *commit);

/**
 * Makes an empty list, to gather others in.
 */
paimon_error *paimon_commit_messages_new(paimon_commit_messages **out);

/**
 * The number of messages: one for each bucket that a writer changed.
 */
size_t paimon_commit_messages_message_count(const paimon_commit_messages *messages);

/**
 * Copies the messages and properties of another list to this one. The later watermark counts.
 */
paimon_error *paimon_commit_messages_append(
    paimon_commit_messages *messages,
    const paimon_commit_messages *other);

/**
 * Sets the event time, in milliseconds since 1970, that the snapshot records. A table's watermark
 * never goes back.
 */
paimon_error *paimon_commit_messages_set_watermark(
    paimon_commit_messages *messages,
    int64_t watermark);

/**
 * Sets a property that the snapshot records. Later snapshots do not inherit it.
 */
paimon_error *paimon_commit_messages_set_property(
    paimon_commit_messages *messages,
    const char *key,
    const char *value);

/**
 * The messages as Java's `CommitMessageSerializer.serializeList` writes them, without watermark
 * and properties. `version` is 10 to 14. The bytes do not hold it, so 0 stands for 14 in every
 * release: what you stored with 0 stays readable with 0.
 */
paimon_error *paimon_commit_messages_serialize_list(
    const paimon_commit_messages *messages,
    int32_t version,
    paimon_buffer **out);

/**
 * Reads a list of messages of `version` 1 to 14, or 0 for 14. Damaged bytes are CORRUPT, and an
 * unknown version is UNSUPPORTED.
 */
paimon_error *paimon_commit_messages_deserialize_list(
    const uint8_t *data,
    size_t size,
    int32_t version,
    paimon_commit_messages **out);

/**
 * One message, as Java's `CommitMessageSerializer.serialize` writes it. `version` is as for a list.
 */
paimon_error *paimon_commit_messages_serialize_one(
    const paimon_commit_messages *messages,
    size_t index,
    int32_t version,
    paimon_buffer **out);

/**
 * Reads one message, and gives a list of one. `version` is as for a list.
 */
paimon_error *paimon_commit_messages_deserialize_one(
    const uint8_t *data,
    size_t size,
    int32_t version,
    paimon_commit_messages **out);

/**
 * Java's `ManifestCommittable` of version 5: the identifier, watermark, properties and messages,
 * which is all that a checkpoint needs. `message_version` is 10 to 14, or 0 for 14. With 10 the
 * committable is of version 4, as in Java 1.3.
 */
paimon_error *paimon_commit_messages_serialize_committable(
    const paimon_commit_messages *messages,
    int64_t identifier,
    int32_t message_version,
    paimon_buffer **out);

/**
 * Reads a `ManifestCommittable` of `version` 1 to 5, or 0 for 5. `identifier` gets the commit's
 * identifier.
 */
paimon_error *paimon_commit_messages_deserialize_committable(
    const uint8_t *data,
    size_t size,
    int32_t version,
    int64_t *identifier,
    paimon_commit_messages **out);

/**
 * Frees the messages. Their files stay.
 */
void paimon_commit_messages_destroy(paimon_commit_messages *messages);

/**
 * The columns by which an edit names a row, which are its address. Project them in the read that
 * finds the rows. They are the primary key if the table has one, `_ROW_ID` with data evolution,
 * and otherwise `__paimon_file_path` and `__paimon_row_index`.
 */
paimon_error *paimon_table_list_address_columns(const paimon_table *table, paimon_strings **out);

/**
 * Starts an edit. `snapshot_id` is the snapshot that the statement reads, as
 * `paimon_plan_snapshot_id` gives it: 0 means that the table had none, and not the latest. The
 * edit's commit is CONFLICT if a later commit has changed one of the same rows. Other new rows and
 * compactions do not fail it. A context that overwrites, or has columns, a first row id or a read
 * snapshot, is INVALID_ARGUMENT.
 */
paimon_error *paimon_edit_new(
    const paimon_write_context *context,
    int64_t snapshot_id,
    paimon_edit **out);

/**
 * Deletes rows. `array` is a struct array with the columns of `paimon_table_list_address_columns`,
 * and is moved. Its other columns are ignored. `out` gets the number of rows that were deleted.
 * That leaves out keys which the table lacks, and rows that this edit has already deleted or
 * updated: only a row's first change counts.
 *
 * A change that the table's merge engine would not carry out is UNSUPPORTED. If a call fails after
 * it has taken some of its rows, every later call on the edit fails too.
 */
paimon_error *paimon_edit_delete(
    const paimon_edit *edit,
    const struct ArrowSchema *schema,
    struct ArrowArray *array,
    uint64_t *out);

/**
 * Gives rows new values. `addresses` names the rows, and `out` counts them, as in
 * `paimon_edit_delete`. `array` is a struct array with a row for each address. It has just the
 * columns to set, which may be those of keys and partitions too. The other columns keep their
 * values. Both arrays are moved.
 */
paimon_error *paimon_edit_update(
    const paimon_edit *edit,
    const struct ArrowSchema *address_schema,
    struct ArrowArray *addresses,
    const struct ArrowSchema *schema,
    struct ArrowArray *array,
    uint64_t *out);

/**
 * Adds rows, which it takes as `paimon_write_batch` does. They count as coming after all deletes
 * and updates of the edit, whenever you call it. `array` is moved.
 */
paimon_error *paimon_edit_insert(
    const paimon_edit *edit,
    const struct ArrowSchema *schema,
    struct ArrowArray *array);

/**
 * Writes the files and hands them over, for `paimon_commit_apply`. Afterwards the edit can only be
 * destroyed. ALREADY_EXISTS if its updates would leave two rows with one primary key.
 */
paimon_error *paimon_edit_prepare_commit(paimon_edit *edit, paimon_commit_messages **out);

/**
 * Frees an edit and deletes the files that it has not handed over. It never commits.
 */
void paimon_edit_destroy(paimon_edit *edit);

/**
 * Does a whole DELETE in one call: it makes an edit as `paimon_edit_new` does, deletes the rows
 * for which `filter` is true, and gives the messages for `paimon_commit_apply`. A NULL `filter`
 * deletes ALL rows. Partitions and files whose rows all match go without being read.
 *
 * `row_count` gets the number of deleted rows. It may be NULL, which can spare a primary-key table
 * a read of its keys.
 */
paimon_error *paimon_write_context_prepare_delete(
    const paimon_write_context *context,
    int64_t snapshot_id,
    const paimon_predicate *filter,
    uint64_t *row_count,
    paimon_commit_messages **out);

/**
 * Makes a context for scopes without a deadline or memory limit.
 */
paimon_error *paimon_scope_context_new(paimon_scope_context **out);

/**
 * Work fails with DEADLINE_EXCEEDED once this long has passed since `paimon_scope_new`.
 */
paimon_error *paimon_scope_context_set_timeout(
    paimon_scope_context *context,
    uint64_t timeout_millis);

/**
 * Bounds the large buffers of all work in the scope. Near the limit, writers spill or flush and
 * readers slow down; only then do they fail with MEMORY_LIMIT.
 */
paimon_error *paimon_scope_context_set_memory_limit(paimon_scope_context *context, uint64_t bytes);

/**
 * Also charges those buffers to `account`, whose refusal counts as the limit does. Its `destroy`
 * runs when the context and all scopes made from it are gone.
 */
paimon_error *paimon_scope_context_set_memory_account(
    paimon_scope_context *context,
    const paimon_memory_account *account);

/**
 * Frees a context. Scopes made from it live on.
 */
void paimon_scope_context_destroy(paimon_scope_context *context);

/**
 * Makes a scope. `context` may be NULL, for one that only cancels and counts.
 */
paimon_error *paimon_scope_new(const paimon_scope_context *context, paimon_scope **out);

/**
 * Makes another handle of the same scope, as a callback needs to keep the one it was given.
 */
paimon_error *paimon_scope_clone(const paimon_scope *scope, paimon_scope **out);

/**
 * Makes all work in the scope, now and later, fail with CANCELLED. Does not wait. A commit that
 * has begun to publish finishes, as does a tag that has been stored.
 */
void paimon_scope_cancel(const paimon_scope *scope);

/**
 * CANCELLED or DEADLINE_EXCEEDED once work should stop. A callback that waits should poll this
 * and return the error.
 */
paimon_error *paimon_scope_check(const paimon_scope *scope);

/**
 * A number that no other scope has. It tells a callback which query it works for.
 */
uint64_t paimon_scope_id(const paimon_scope *scope);

/**
 * The name of a metric, which ends in its unit, or NULL past the last. Never freed.
 */
const char *paimon_metric_name(size_t index);

/**
 * A metric's present value. An unknown name is NOT_FOUND.
 */
paimon_error *paimon_scope_get_metric(const paimon_scope *scope, const char *name, int64_t *out);

/**
 * Frees the handle. Work in the scope goes on.
 */
void paimon_scope_destroy(paimon_scope *scope);

/**
 * Adds an entry. `name` is the last component of its path, and `modified_millis` counts from 1970.
 */
paimon_error *paimon_listing_add(
    paimon_listing *listing,
    const char *name,
    uint64_t size,
    bool is_directory,
    int64_t modified_millis);

/**
 * Wraps the host's storage. Its `destroy` runs when the handle and all that use it are gone.
 */
paimon_error *paimon_file_system_new(
    const paimon_file_system_callbacks *callbacks,
    paimon_file_system **out);

/**
 * Makes the built-in clients and the local disk a file system. It is configured by these options
 * alone, such as `s3.endpoint`, which are checked when a store is first used. File systems with
 * the same `local-cache.principal` share their files in the local cache, so they must be allowed
 * to read the same files.
 */
paimon_error *paimon_file_system_new_built_in(
    const paimon_option *options,
    size_t option_count,
    paimon_file_system **out);

/**
 * Like `paimon_file_system_new_built_in`, but asks `provider` for credentials, which take the
 * place of those in `options`. The provider's `destroy` runs when the file system and all that use
 * it are gone.
 */
paimon_error *paimon_file_system_new_with_credentials(
    const paimon_option *options,
    size_t option_count,
    const paimon_credentials_provider *provider,
    paimon_file_system **out);

/**
 * Lays these options over those of a built-in file system, in place of any earlier renewal.
 * Every later request uses them, also for open tables and streams. An endpoint among them, or a
 * file system with the host's callbacks, is INVALID_ARGUMENT.
 */
paimon_error *paimon_file_system_renew_credentials(
    const paimon_file_system *file_system,
    const paimon_option *options,
    size_t option_count);

/**
 * Frees the handle. What uses the file system keeps it alive.
 */
void paimon_file_system_destroy(paimon_file_system *file_system);

/**
 * Makes another handle of the same threads and caches. Catalogs and tables that are opened with it
 * hold `lock` while they create a snapshot, schema, tag or branch. They do not if their catalog
 * takes a lock of its own, or if `lock.enabled` is false. The lock's `destroy` runs when the new
 * handle and all that was made from it are gone.
 */
paimon_error *paimon_runtime_with_lock(
    const paimon_runtime *runtime,
    const paimon_lock *lock,
    paimon_runtime **out);

/**
 * Serves the paths of a scheme, such as "hdfs", by `file_system`, in place of any built-in client.
 * The scheme of plain paths is "file".
 */
paimon_error *paimon_runtime_context_set_file_system(
    paimon_runtime_context *context,
    const char *scheme,
    const paimon_file_system *file_system);

/**
 * Makes a handle of the same threads and caches. Catalogs and tables that are opened with it work
 * under `scope`, the opening included.
 */
paimon_error *paimon_runtime_with_scope(
    const paimon_runtime *runtime,
    const paimon_scope *scope,
    paimon_runtime **out);

/**
 * Makes a handle of the same threads and caches. Catalogs and tables that are opened with it send
 * all their I/O through `file_system`, whatever the scheme.
 */
paimon_error *paimon_runtime_with_file_system(
    const paimon_runtime *runtime,
    const paimon_file_system *file_system,
    paimon_runtime **out);

/**
 * Makes a catalog that works under `scope`, as do the tables loaded from it.
 */
paimon_error *paimon_catalog_with_scope(
    const paimon_catalog *catalog,
    const paimon_scope *scope,
    paimon_catalog **out);

/**
 * Makes a catalog that sends all file I/O through `file_system`, as do the tables loaded from it.
 */
paimon_error *paimon_catalog_with_file_system(
    const paimon_catalog *catalog,
    const paimon_file_system *file_system,
    paimon_catalog **out);

/**
 * Makes a table whose operations and streams all work under `scope`, in place of its present
 * one. Reads nothing.
 */
paimon_error *paimon_table_with_scope(
    const paimon_table *table,
    const paimon_scope *scope,
    paimon_table **out);

/**
 * Makes a table that sends all its I/O through `file_system`. Reads nothing.
 */
paimon_error *paimon_table_with_file_system(
    const paimon_table *table,
    const paimon_file_system *file_system,
    paimon_table **out);

/**
 * Sends the scan's I/O through `file_system`. NULL goes back to the table's.
 */
paimon_error *paimon_scan_context_set_file_system(
    paimon_scan_context *context,
    const paimon_file_system *file_system);

/**
 * Sends the read's I/O through `file_system`. NULL goes back to the table's.
 */
paimon_error *paimon_read_context_set_file_system(
    paimon_read_context *context,
    const paimon_file_system *file_system);

/**
 * Makes a read whose streams work under `scope`, so that queries which share a read can be
 * cancelled one by one.
 */
paimon_error *paimon_read_with_scope(
    const paimon_read *read,
    const paimon_scope *scope,
    paimon_read **out);

/**
 * Stores the number of rows in the plan that match the scan's filter, and returns true, if
 * metadata alone gives it exactly. With a limit, it counts only the splits that were kept.
 */
bool paimon_plan_exact_row_count(const paimon_plan *plan, uint64_t *out);

/**
 * Stores the number of rows that a read without a filter returns, and returns true, if metadata
 * alone gives it exactly.
 */
bool paimon_split_exact_row_count(const paimon_split *split, uint64_t *out);

/**
 * The snapshot that the split was planned from.
 */
int64_t paimon_split_snapshot_id(const paimon_split *split);

/**
 * The split's partition as a stream of one row, with a column for each partition key.
 */
paimon_error *paimon_split_partition_values(
    const paimon_split *split,
    const paimon_table *table,
    struct ArrowArrayStream *out);

/**
 * The split's partition as text: each key, followed by its value as the directory spells it
 * without escapes. A null is the table's `partition.default-name`.
 */
paimon_error *paimon_split_partition_spec(
    const paimon_split *split,
    const paimon_table *table,
    paimon_strings **out);

/**
 * The branch that the split was planned from. It is the table's own unless the table has
 * `scan.fallback-branch` or `scan.primary-branch`. The splits of such a table are never raw.
 */
paimon_error *paimon_split_branch(
    const paimon_split *split,
    const paimon_table *table,
    paimon_buffer **out);

/**
 * Writes the bytes of Java's `DataSplit.serialize`, in `version` 8 or 9, or 0 for the newest.
 * Other versions are UNSUPPORTED. With `framed` they are those of Java's `SplitSerializer`. The
 * splits of a diff and of a streamed overwrite have only that form, and are always framed.
 * Those of format tables and of system tables that list metadata are for this library alone.
 */
paimon_error *paimon_split_serialize(
    const paimon_split *split,
    int32_t version,
    bool framed,
    paimon_buffer **out);

/**
 * Reads a split that we or Java serialized, framed or not, of versions 1 to 9. Damaged bytes are
 * CORRUPT; an unknown version or kind of split is UNSUPPORTED. The split names files to read, so
 * take it only from a planner that you trust.
 */
paimon_error *paimon_split_deserialize(const uint8_t *data, size_t size, paimon_split **out);

/**
 * Whether the split's rows are exactly those of its files, less their deleted positions, so that
 * your own reader can read it.
 */
bool paimon_split_is_raw(const paimon_split *split);

/**
 * A stream with a row for each file, or UNSUPPORTED unless `paimon_split_is_raw`. The columns are
 * `path` (utf8), `size`, `format` (utf8), `schema_id`, `row_count`, `first_row_id` (null without
 * row tracking) and `deleted_row_count` (null if not recorded). Numbers are int64.
 */
paimon_error *paimon_split_raw_files(const paimon_split *split, struct ArrowArrayStream *out);

/**
 * The deleted rows of the file in row `file` of `paimon_split_raw_files`: an ascending int64
 * array without nulls, of positions counted from 0. It is read through the table's file system.
 */
paimon_error *paimon_split_deleted_positions(
    const paimon_split *split,
    const paimon_table *table,
    size_t file,
    struct ArrowArray *out);

/**
 * The columns that files of a schema id hold, whatever `read.timestamp-unit` says, or NOT_FOUND.
 * Match them to the table's columns by field id, and find them in the file by these names.
 */
paimon_error *paimon_table_export_schema_by_id(
    const paimon_table *table,
    int64_t schema_id,
    struct ArrowSchema *out);

/**
 * The schema of an id as Paimon stores it, or NOT_FOUND.
 */
paimon_error *paimon_table_export_schema_json_by_id(
    const paimon_table *table,
    int64_t schema_id,
    paimon_buffer **out);

/**
 * Makes the scan follow the table from where `scan.mode` or `consumer-id` says. Each call of
 * `paimon_scan_next_plan` then plans the next commit with changes. It never waits: with nothing
 * new, the plan has snapshot id 0 and no splits. A next snapshot that has expired is
 * SNAPSHOT_EXPIRED, and one that is missing or lies beyond the table NOT_FOUND. It is INVALID_STATE
 * once a rollback, a fast-forward or a new table has replaced a snapshot that the stream has
 * planned. A failed call can be repeated.
 *
 * Read the plans in order, each split with `paimon_read_split`, and ask for row kinds.
 */
paimon_error *paimon_scan_context_set_streaming(paimon_scan_context *context, bool streaming);

/**
 * The position after the plans returned so far: the id of the next snapshot, or 0 if the stream
 * has not begun. INVALID_STATE for a batch scan.
 */
paimon_error *paimon_scan_checkpoint(paimon_scan *scan, int64_t *out);

/**
 * Goes on from a checkpoint, of this scan or an earlier one. 0 starts afresh. INVALID_STATE for a
 * batch scan. After a rollback the same id can name another snapshot, which a new scan cannot tell
 * from the id. To keep a position across restarts, prefer `paimon_scan_serialize_checkpoint`.
 */
paimon_error *paimon_scan_restore(paimon_scan *scan, int64_t checkpoint);

/**
 * The position of `paimon_scan_checkpoint`, as bytes for `paimon_scan_restore_serialized`. Unlike
 * the id, they let a new scan notice that a rollback, a fast-forward or a new table has replaced
 * what was read. INVALID_STATE for a batch scan.
 */
paimon_error *paimon_scan_serialize_checkpoint(paimon_scan *scan, paimon_buffer **out);

/**
 * Like `paimon_scan_restore`, from the bytes of `paimon_scan_serialize_checkpoint`. If the last
 * snapshot that was read has been replaced since, `paimon_scan_next_plan` is INVALID_STATE.
 * Damaged bytes are CORRUPT.
 */
paimon_error *paimon_scan_restore_serialized(paimon_scan *scan, const uint8_t *data, size_t size);

/**
 * Says that all plans before a checkpoint are processed. With `consumer-id` set, the checkpoint
 * is stored in the table: later scans of that consumer start there, and expiry waits for them.
 * Nothing is stored if the table or branch has gone (NOT_FOUND), or the checkpoint's history has
 * been replaced (INVALID_STATE). INVALID_STATE for a batch scan.
 */
paimon_error *paimon_scan_notify_checkpoint_complete(paimon_scan *scan, int64_t checkpoint);

/**
 * Stores the watermark of the plan's snapshot, and returns true, if it has one.
 */
bool paimon_plan_watermark(const paimon_plan *plan, int64_t *out);

/**
 * The plan's view, which lives as long as the plan. Only batch scans of the latest snapshot have
 * one; for other plans this is NULL.
 */
const paimon_snapshot_read_view *paimon_plan_read_view(const paimon_plan *plan);

/**
 * Makes a cheap copy that you own, and that outlives the plan and table.
 */
paimon_error *paimon_snapshot_read_view_clone(
    const paimon_snapshot_read_view *view,
    paimon_snapshot_read_view **out);

/**
 * The table's normalized path. It lives as long as the view.
 */
const char *paimon_snapshot_read_view_location(const paimon_snapshot_read_view *view);

/**
 * The branch's name. It lives as long as the view.
 */
const char *paimon_snapshot_read_view_branch(const paimon_snapshot_read_view *view);

/**
 * The snapshot, or 0 if the table had none.
 */
int64_t paimon_snapshot_read_view_snapshot_id(const paimon_snapshot_read_view *view);

/**
 * The columns of the view's schema, as `paimon_table_export_schema` gives those of the table that
 * was planned.
 */
paimon_error *paimon_snapshot_read_view_export_schema(
    const paimon_snapshot_read_view *view,
    struct ArrowSchema *out);

/**
 * The view's schema as JSON, which `paimon_table_open` takes.
 */
paimon_error *paimon_snapshot_read_view_export_schema_json(
    const paimon_snapshot_read_view *view,
    paimon_buffer **out);

/**
 * Frees a view that you own. Never pass one that a plan lent you.
 */
void paimon_snapshot_read_view_destroy(paimon_snapshot_read_view *view);

/**
 * Plans the view's snapshot with the view's schema, reading no hint, snapshot or current schema.
 * `paimon_scan_new` refuses a view of another path or branch, and any scan but a batch scan of
 * the latest snapshot, with INVALID_ARGUMENT. NULL removes the view.
 */
paimon_error *paimon_scan_context_set_read_view(
    paimon_scan_context *context,
    const paimon_snapshot_read_view *view);

/**
 * Reads with the view's schema instead of the table's. `paimon_read_new` refuses what
 * `paimon_scan_new` does. NULL removes the view.
 */
paimon_error *paimon_read_context_set_read_view(
    paimon_read_context *context,
    const paimon_snapshot_read_view *view);

/**
 * Chooses other Arrow types for top-level columns, in the read's schema and in every batch.
 * `flags` is `PAIMON_ENCODING_*` constants joined with `|`. The default is 0, for the usual types.
 */
paimon_error *paimon_read_context_set_encodings(paimon_read_context *context, uint32_t flags);

/**
 * Gives a read a filter that is known only while the query runs, such as the keys of a join. Any
 * thread may call it at any time. The read's streams, running ones too, may then skip files, pages
 * and rows for which the filter is not true. They may also return such rows, so test the rows
 * yourself.
 *
 * It replaces the late filter before it, but rows that were skipped do not come back. `filter`
 * cannot be NULL. A read and its copies from `paimon_read_with_scope` share their late filter and
 * tests, so make a new read for each query that sets one.
 */
paimon_error *paimon_read_set_late_filter(const paimon_read *read, const paimon_predicate *filter);

/**
 * Like `paimon_read_set_late_filter`, for a test of your own on a projected column. It holds
 * beside all earlier tests, and cannot be removed. `encodings` chooses the type in which it gets
 * the values: 0, or `PAIMON_ENCODING_STRING_VIEW` and `PAIMON_ENCODING_NARROW_DECIMAL`. The other
 * flags have no effect. The test's `destroy` runs at the latest when the read, its copies and its
 * streams are gone.
 */
paimon_error *paimon_read_add_late_test(
    const paimon_read *read,
    const char *column,
    uint32_t encodings,
    const paimon_column_test *test);

/**
 * Adds a column called `name` to the projection, which starts empty. For each row it has what
 * `path` finds inside `column`, or null if it finds nothing. Such columns follow the table's own,
 * in the order in which they were added.
 *
 * A path is `$` and then any of these steps:
 *
 * - `.name` or `['name']`: a field of a ROW or of a VARIANT object, or a map's value for that key.
 *   Between quotes, a quote is doubled.
 * - `[0]`: one element of an array.
 * - `[*]`: all elements, which makes the result an array. In a map, `[*].key` and `[*].value` give
 *   all keys or values.
 *
 * If the path reaches a VARIANT, `data_type` is the SQL type in which you want its values, such as
 * "BIGINT", and `conversion` is a `PAIMON_VARIANT_*` constant. Otherwise, or to get values in the
 * type that they have, pass NULL and `PAIMON_VARIANT_TRY_CAST`. A malformed path or type is
 * INVALID_ARGUMENT at once. One that does not fit the column makes `paimon_read_new`
 * INVALID_ARGUMENT.
 */
paimon_error *paimon_read_context_add_projected_path(
    paimon_read_context *context,
    const char *name,
    const char *column,
    const char *path,
    const char *data_type,
    int32_t conversion);

/**
 * Like `paimon_predicate_new_leaf`, but tests what `path` finds inside `column`.
 * `paimon_read_context_add_projected_path` explains `path`, `data_type` and `conversion`. With
 * `[*]` in the path, the predicate is true if the test is true for any element, unknown if the
 * array or map is null, and otherwise false. `data_type` may be NULL, and so may `literals` for an
 * operator that takes none.
 */
paimon_error *paimon_predicate_new_path_leaf(
    int32_t op,
    const char *column,
    const char *path,
    const char *data_type,
    int32_t conversion,
    const paimon_literals *literals,
    paimon_predicate **out);

/**
 * Makes the runtime submit its computing to the host's pool, and start no compute threads. The
 * option `threads` then says how many tasks one call may have at a time. `io-threads` still start
 * when they are needed. The executor's `destroy` runs when the context, its runtimes and all that
 * was made from them are gone.
 */
paimon_error *paimon_runtime_context_set_executor(
    paimon_runtime_context *context,
    const paimon_executor *executor);

/**
 * Begins to read a split as `paimon_read_split` would, but on the runtime's `io-threads`, and
 * stays up to two batches ahead. `waker` is called when a batch, the end or a failure becomes
 * ready and nothing was ready before. So after each wake, poll until nothing is ready. The waker's
 * `destroy` runs when the prefetch is gone.
 */
paimon_error *paimon_prefetch_new(
    const paimon_read *read,
    const paimon_split *split,
    const paimon_waker *waker,
    paimon_prefetch **out);

/**
 * Takes the next batch if it is ready. If `out_ready` gets false, poll again after a wake. If it
 * gets true, `out` is the batch, in the schema of `paimon_read_export_schema`, or has `release ==
 * NULL` at the end of the split. A prefetch that has failed keeps failing. The call never waits,
 * except that with `io-threads=0` it does the reading itself.
 */
paimon_error *paimon_prefetch_poll(
    paimon_prefetch *prefetch,
    bool *out_ready,
    struct ArrowArray *out);

/**
 * Stops reading, and frees the prefetch. It waits for the batch that is being read, so cancel the
 * scope first if it must return quickly. Afterwards the waker is not called.
 */
void paimon_prefetch_destroy(paimon_prefetch *prefetch);

/**
 * Tells from metadata alone what the read would give for these splits together. The stream has one
 * row:
 *
 * - `rows` (int64) and `rows_exact` (boolean).
 * - `columns`, a struct with a member for each column of the read. Each is a struct of `min`,
 *   `min_exact`, `max`, `max_exact`, `nulls`, `nulls_exact` and `distinct`.
 *
 * `min` and `max` have the column's type, without encodings. A value that is not exact is a bound,
 * or null if none is known: `min` is a lower bound, and the others are upper bounds. An exact
 * `min` or `max` is null if the column has no value. `distinct` is an estimate from the last
 * `paimon_table_analyze`, or null.
 */
paimon_error *paimon_read_get_statistics(
    const paimon_read *read,
    const paimon_split *const *splits,
    size_t split_count,
    struct ArrowArrayStream *out);

/**
 * The names of the columns by which `paimon_read_split` gives this split's rows in ascending
 * order, the most significant first. The list is empty if the rows may come in any order.
 */
paimon_error *paimon_read_list_sort_columns(
    const paimon_read *read,
    const paimon_split *split,
    paimon_strings **out);

/**
 * Stores the number of buckets in the split's partition, and returns true, if that number is
 * fixed.
 */
bool paimon_split_bucket_count(const paimon_split *split, int32_t *out);

/**
 * For `ORDER BY column LIMIT rows`. A batch plan then has its most promising splits first. Unless
 * a filter must be tested on rows, it also leaves out the files that hold none of the first `rows`
 * rows and no row that ties with them. Reads still give more rows, in no order, so you must sort
 * them and apply the limit. If the context also has a limit, `paimon_scan_new` is
 * INVALID_ARGUMENT.
 */
paimon_error *paimon_scan_context_set_top_n(
    paimon_scan_context *context,
    const char *column,
    bool descending,
    bool nulls_first,
    uint64_t rows);

/**
 * Reads the table, and commits its numbers of rows, distinct values and nulls, as Java's ANALYZE
 * does. `names` are the columns to count, or NULL for all that are neither nested nor BLOBs. `out`
 * gets the new snapshot's id. A table without a snapshot is INVALID_STATE.
 */
paimon_error *paimon_table_analyze(
    const paimon_table *table,
    const char *const *names,
    size_t name_count,
    int64_t *out);

/**
 * Makes a lookup in the view's snapshot or, if `view` is NULL, in the one that a scan of the
 * table would read now. It returns the named columns, or all if `names` is NULL. A table without
 * a primary key is INVALID_ARGUMENT. Decoded data is kept in the runtime's lookup cache, so a
 * lookup for a newer view starts warm.
 */
paimon_error *paimon_lookup_new(
    const paimon_table *table,
    const paimon_snapshot_read_view *view,
    const char *const *names,
    size_t name_count,
    paimon_lookup **out);

/**
 * The schema of every result: the columns, all nullable, and then a boolean `_FOUND`.
 */
paimon_error *paimon_lookup_export_schema(const paimon_lookup *lookup, struct ArrowSchema *out);

/**
 * Gives a row for each key, in order; where `_FOUND` is false, its columns are null. `array` is a
 * batch with the columns of the primary key, by name, and is moved, on failure too.
 *
 * `scope` may be NULL for the table's.
 */
paimon_error *paimon_lookup_get(
    const paimon_lookup *lookup,
    const paimon_scope *scope,
    const struct ArrowSchema *schema,
    struct ArrowArray *array,
    struct ArrowArray *out);

/**
 * Frees a lookup. Its results live on.
 */
void paimon_lookup_destroy(paimon_lookup *lookup);

/**
 * Tells where each row of a struct array belongs, so that an engine can share rows out among
 * `writer_count` writers. `array` is moved, and needs only the partition and key columns. No
 * file is read. The result is a struct array with a row for each given one:
 *
 * - `partition` (utf8): the partition's directory, such as `day=3/hour=4`, or "" without one.
 * - `bucket` (int32): null with dynamic buckets, which a writer assigns; -2 if postponed.
 * - `writer` (int32): the index for `paimon_write_context_set_slot` of the writer that must take
 *   the row, or null if any may, as in an append table without buckets.
 */
paimon_error *paimon_table_route(
    const paimon_table *table,
    const struct ArrowSchema *schema,
    struct ArrowArray *array,
    int32_t writer_count,
    struct ArrowSchema *out_schema,
    struct ArrowArray *out_array);

/**
 * Makes an empty list.
 */
paimon_error *paimon_schema_changes_new(paimon_schema_changes **out);

/**
 * Stores an option. Once the table has a snapshot, the limits of `paimon_table_copy` apply.
 */
paimon_error *paimon_schema_changes_set_option(
    paimon_schema_changes *changes,
    const char *key,
    const char *value);

/**
 * Returns an option to its default.
 */
paimon_error *paimon_schema_changes_remove_option(paimon_schema_changes *changes, const char *key);

/**
 * Sets the table's comment. NULL removes it.
 */
paimon_error *paimon_schema_changes_set_comment(
    paimon_schema_changes *changes,
    const char *comment);

/**
 * Makes it an append table. Only a table without snapshots can.
 */
paimon_error *paimon_schema_changes_drop_primary_key(paimon_schema_changes *changes);

/**
 * Adds a nullable column, which is NULL in the existing rows, at a `PAIMON_POSITION_*`. `comment`
 * may be NULL, and so may `neighbour` unless the position needs it.
 */
paimon_error *paimon_schema_changes_add_column(
    paimon_schema_changes *changes,
    const char *const *path,
    size_t path_length,
    const char *data_type,
    const char *comment,
    int32_t position,
    const char *neighbour);

/**
 * Moves a top-level column to a `PAIMON_POSITION_*`. `neighbour` may be NULL unless that needs it.
 */
paimon_error *paimon_schema_changes_move_column(
    paimon_schema_changes *changes,
    const char *name,
    int32_t position,
    const char *neighbour);

/**
 * Drops a column that is in neither the primary nor the partition key.
 */
paimon_error *paimon_schema_changes_drop_column(
    paimon_schema_changes *changes,
    const char *const *path,
    size_t path_length);

/**
 * Renames a column, also in `bucket-key`, `sequence.field` and the options `fields.*`.
 */
paimon_error *paimon_schema_changes_rename_column(
    paimon_schema_changes *changes,
    const char *const *path,
    size_t path_length,
    const char *new_name);

/**
 * Changes a column's type. Existing files stay, and their values are cast when read. With
 * `keep_nullability`, the type's own NOT NULL, or lack of it, is ignored.
 */
paimon_error *paimon_schema_changes_set_column_type(
    paimon_schema_changes *changes,
    const char *const *path,
    size_t path_length,
    const char *data_type,
    bool keep_nullability);

/**
 * Allows or forbids nulls. Forbidding them needs `alter-column-null-to-not-null.disabled=false`.
 */
paimon_error *paimon_schema_changes_set_column_nullable(
    paimon_schema_changes *changes,
    const char *const *path,
    size_t path_length,
    bool nullable);

/**
 * Sets a column's comment. NULL removes it.
 */
paimon_error *paimon_schema_changes_set_column_comment(
    paimon_schema_changes *changes,
    const char *const *path,
    size_t path_length,
    const char *comment);

/**
 * Sets, as text, the value that writers store in place of NULL. NULL removes it.
 */
paimon_error *paimon_schema_changes_set_column_default(
    paimon_schema_changes *changes,
    const char *const *path,
    size_t path_length,
    const char *value);

/**
 * Frees a list.
 */
void paimon_schema_changes_destroy(paimon_schema_changes *changes);

/**
 * Applies the changes in order, all or none, to the latest schema of a table or branch. A missing
 * table or column is NOT_FOUND, a column's name that is taken ALREADY_EXISTS, and what Java Paimon
 * would refuse INVALID_ARGUMENT. Load the table again to see the result.
 */
paimon_error *paimon_catalog_alter_table(
    const paimon_catalog *catalog,
    const paimon_identifier *identifier,
    const paimon_schema_changes *changes);

/**
 * The names of the table's branches, sorted and without main.
 */
paimon_error *paimon_table_list_branches(const paimon_table *table, paimon_strings **out);

/**
 * Makes a branch with the schemas of the table's own branch. It starts at the snapshot of
 * `from_tag`, or empty if that is NULL. The name is not blank, all digits or `main`, and holds no
 * `/`, `\` or `$`. ALREADY_EXISTS if it is taken.
 */
paimon_error *paimon_table_create_branch(
    const paimon_table *table,
    const char *name,
    const char *from_tag);

/**
 * Renames a branch, whose writers must have stopped. ALREADY_EXISTS if the new name is taken.
 */
paimon_error *paimon_table_rename_branch(
    const paimon_table *table,
    const char *name,
    const char *new_name);

/**
 * Deletes a branch, unless it is main or `scan.fallback-branch` or `scan.primary-branch` names it.
 * The files that no other branch reaches go with it.
 */
paimon_error *paimon_table_delete_branch(const paimon_table *table, const char *name);

/**
 * Replaces the snapshots, tags and schemas of the table's own branch, from the earliest snapshot
 * of `source` on, by those of `source`. INVALID_STATE if that would discard a commit or a tag,
 * unless `fast-forward.discard-commits` is set. CONFLICT if a commit lands while it runs. If it
 * fails, call it again. Load the table anew to see a changed schema.
 */
paimon_error *paimon_table_fast_forward(const paimon_table *table, const char *source);

/**
 * Names a snapshot, or with 0 the latest, and keeps its files after it has expired. The tag itself
 * expires after `lifetime_millis`; with 0, after `tag.default-time-retained` if that is set.
 * ALREADY_EXISTS if the name is taken.
 */
paimon_error *paimon_table_create_tag(
    const paimon_table *table,
    const char *name,
    int64_t snapshot_id,
    uint64_t lifetime_millis);

/**
 * Like `paimon_table_create_tag`, for a tag that exists. Deletes the files that only it kept.
 */
paimon_error *paimon_table_replace_tag(
    const paimon_table *table,
    const char *name,
    int64_t snapshot_id,
    uint64_t lifetime_millis);

/**
 * Renames a tag. ALREADY_EXISTS if the new name is taken.
 */
paimon_error *paimon_table_rename_tag(
    const paimon_table *table,
    const char *name,
    const char *new_name);

/**
 * Deletes a tag and the files that only it kept. NOT_FOUND if there is none of this name.
 */
paimon_error *paimon_table_delete_tag(const paimon_table *table, const char *name);

/**
 * The names of the branch's tags, sorted.
 */
paimon_error *paimon_table_list_tags(const paimon_table *table, paimon_strings **out);

/**
 * `out` gets the id of a tag's snapshot. NOT_FOUND if there is no such tag.
 */
paimon_error *paimon_table_get_tag(const paimon_table *table, const char *name, int64_t *out);

/**
 * Deletes the tags whose lifetime is over. `out` gets their names.
 */
paimon_error *paimon_table_expire_tags(const paimon_table *table, paimon_strings **out);

/**
 * Makes a context that compacts whatever the table's options find due, even if it is
 * `write-only`. `commit_user` names the job in its snapshots; NULL picks a random name.
 */
paimon_error *paimon_compact_context_new(
    const paimon_table *table,
    const char *commit_user,
    paimon_compact_context **out);

/**
 * With true, compacts as far as possible: a primary-key bucket becomes one sorted run, small
 * files of an append table are merged, and deleted rows go. The default is false.
 */
paimon_error *paimon_compact_context_set_full(paimon_compact_context *context, bool full);

/**
 * Chooses what the job does, by a `PAIMON_COMPACT_*` constant. Goals with arguments have setters
 * of their own: `_set_clustering`, `_set_rescaling`, `_set_adoption` and `_set_global_index`. A
 * job has one goal, so the last of these calls counts.
 */
paimon_error *paimon_compact_context_set_goal(paimon_compact_context *context, int32_t goal);

/**
 * Makes the job sort all rows of each partition of an append table, so that filters on these
 * columns skip most files. With no columns it takes the option `clustering.columns`. `strategy` is
 * `order`, `zorder`, `hilbert` or `auto`, or NULL for the option `clustering.strategy`. Rows that
 * do not fit in memory go through the local disk. Rows that others append during the job are kept,
 * unsorted.
 */
paimon_error *paimon_compact_context_set_clustering(
    paimon_compact_context *context,
    const char *const *columns,
    size_t column_count,
    const char *strategy);

/**
 * Makes the job move the rows of each partition into this many buckets, unless it has that many.
 * For a table with fixed buckets, first alter its option `bucket` and load it again; then give
 * that number, or 0 to mean it. With `bucket=-2`, give any positive number. If another commit
 * changes one of the partitions meanwhile, the job's commit is CONFLICT and nothing is lost.
 */
paimon_error *paimon_compact_context_set_rescaling(
    paimon_compact_context *context,
    int32_t buckets);

/**
 * Makes the job add the rows of existing Parquet or ORC files to an append table without buckets.
 * The table gets copies of the files, and the originals are only read. Each path is a file, or a
 * directory with files at any depth. Partition values come from directories named `key=value`,
 * from `partition`, which may be empty, or else from the file's own columns. A file that does not
 * fit the table makes the job INVALID_ARGUMENT. Running the job twice adds the rows twice.
 */
paimon_error *paimon_compact_context_set_adoption(
    paimon_compact_context *context,
    const char *const *paths,
    size_t path_count,
    const paimon_option *partition,
    size_t partition_count);

/**
 * Makes the job do the work of `paimon_table_build_global_index`, so that it can report progress
 * or run as tasks on other machines. Each task takes a range of rows. The index's options are
 * those of the table and of this context.
 */
paimon_error *paimon_compact_context_set_global_index(
    paimon_compact_context *context,
    const char *column,
    const char *index_type);

/**
 * Compacts only the partitions that match. The filter may only test partition columns. NULL
 * removes it.
 */
paimon_error *paimon_compact_context_set_partition_filter(
    paimon_compact_context *context,
    const paimon_predicate *filter);

/**
 * Sets an option that only tunes this job. One that differs from the table's, or would change
 * its layout, storage or snapshot, is refused when the context is used.
 */
paimon_error *paimon_compact_context_set_option(
    paimon_compact_context *context,
    const char *key,
    const char *value);

/**
 * Chooses the branch of a table that was loaded without naming one. Otherwise any name but the
 * table's is refused when the context is used. NULL or a blank name chooses nothing.
 */
paimon_error *paimon_compact_context_set_branch(
    paimon_compact_context *context,
    const char *branch);

/**
 * Frees a context. What was made from it lives on.
 */
void paimon_compact_context_destroy(paimon_compact_context *context);

/**
 * Plans on the latest snapshot, runs the tasks on the runtime's threads, and commits. `out` gets
 * the id of the newest snapshot made, or 0 if there was nothing to do. `progress` may be NULL, and
 * is not called after this returns. `user_data` is only passed on to it, and may be NULL. A bucket
 * whose files another job compacted first is left out. If that leaves none, the call is CONFLICT,
 * and the table is unharmed.
 */
paimon_error *paimon_compact_apply(
    const paimon_compact_context *context,
    paimon_compact_progress progress,
    void *user_data,
    int64_t *out);

/**
 * Plans on the latest snapshot, and writes nothing.
 */
paimon_error *paimon_compact_plan_new(
    const paimon_compact_context *context,
    paimon_compact_plan **out);

/**
 * The number of tasks, which is 0 if nothing needs compacting.
 */
size_t paimon_compact_plan_task_count(const paimon_compact_plan *plan);

/**
 * A task that lives as long as the plan, or NULL past the end.
 */
const paimon_compact_task *paimon_compact_plan_task(const paimon_compact_plan *plan, size_t index);

/**
 * Frees a plan and the tasks that it lent out.
 */
void paimon_compact_plan_destroy(paimon_compact_plan *plan);

/**
 * The size of the task's data files, for scheduling. It may not have to read them all.
 */
uint64_t paimon_compact_task_byte_size(const paimon_compact_task *task);

/**
 * Makes a copy that you own, and that outlives the plan.
 */
paimon_error *paimon_compact_task_clone(const paimon_compact_task *task, paimon_compact_task **out);

/**
 * Turns a task into bytes for another process. The format is this library's own. `version` is 1 or
 * 2, or 0 for the newest. Version 1 holds only tasks that merge files, and is UNSUPPORTED for
 * others.
 */
paimon_error *paimon_compact_task_serialize(
    const paimon_compact_task *task,
    int32_t version,
    paimon_buffer **out);

/**
 * Reads what `paimon_compact_task_serialize` wrote. Damaged bytes are CORRUPT.
 */
paimon_error *paimon_compact_task_deserialize(
    const uint8_t *data,
    size_t size,
    paimon_compact_task **out);

/**
 * Writes the task's new files, with the options and under the scope of `table`, which must be
 * the table and branch that was planned. Nothing changes for readers until the messages are given
 * to `paimon_commit_apply`, alone or with those of other tasks. A failure leaves no file behind.
 */
paimon_error *paimon_compact_task_run(
    const paimon_compact_task *task,
    const paimon_table *table,
    paimon_commit_messages **out);

/**
 * Frees a task that you own. Never pass one that a plan lent you.
 */
void paimon_compact_task_destroy(paimon_compact_task *task);

/**
 * Expires the snapshots that the table's `snapshot.*` options no longer keep, even if it is
 * `write-only`; `paimon_table_copy` sets others for one call. `out` gets their number, which is
 * at most `snapshot.expire.limit`. No file goes that a snapshot, tag or changelog of any branch
 * reaches, and none at all if one of those is unreadable. That holds for all that deletes files.
 */
paimon_error *paimon_table_expire_snapshots(const paimon_table *table, uint64_t *out);

/**
 * Expires the changelog that has outlived its snapshots, by the `changelog.*` options. `out` gets
 * the number of snapshots whose changelog went.
 */
paimon_error *paimon_table_expire_changelog(const paimon_table *table, uint64_t *out);

/**
 * Drops the partitions that are older than `partition.expiration-time`, which must be set. `out`
 * gets their names, such as `dt=2024-01-01/hour=3`. Their files go when the snapshots expire.
 */
paimon_error *paimon_table_expire_partitions(const paimon_table *table, paimon_strings **out);

/**
 * Makes a snapshot the latest, and deletes the later snapshots, their tags and their files. An
 * expired snapshot will do if a tag holds it. Writes that were prepared on a deleted snapshot
 * conflict. It is CONFLICT itself, and changes nothing, if a commit lands while it runs. If it
 * fails, call it again.
 */
paimon_error *paimon_table_rollback_to_snapshot(const paimon_table *table, int64_t snapshot_id);

/**
 * Like `paimon_table_rollback_to_snapshot`, for a tag's snapshot.
 */
paimon_error *paimon_table_rollback_to_tag(const paimon_table *table, const char *name);

/**
 * Deletes the files that no branch reaches and that were last changed before `older_than_millis`,
 * counted from 1970. With 0 that is one day ago. It must precede the start of every write that
 * may yet be committed. `out` gets the paths. A dry run only lists them.
 */
paimon_error *paimon_table_remove_orphan_files(
    const paimon_table *table,
    int64_t older_than_millis,
    bool dry_run,
    paimon_strings **out);

/**
 * The ids of the streaming readers that have recorded their progress, sorted.
 */
paimon_error *paimon_table_list_consumers(const paimon_table *table, paimon_strings **out);

/**
 * `out` gets the snapshot that a consumer reads next. NOT_FOUND if there is no such consumer.
 */
paimon_error *paimon_table_get_consumer(const paimon_table *table, const char *id, int64_t *out);

/**
 * Creates or moves a consumer. That snapshot and later ones do not expire until it moves on.
 */
paimon_error *paimon_table_reset_consumer(
    const paimon_table *table,
    const char *id,
    int64_t next_snapshot_id);

/**
 * Forgets a consumer. NOT_FOUND if there is none of this id.
 */
paimon_error *paimon_table_delete_consumer(const paimon_table *table, const char *id);

/**
 * Forgets the consumers that have not moved for `consumer.expiration-time`. `out` gets their ids.
 */
paimon_error *paimon_table_expire_consumers(const paimon_table *table, paimon_strings **out);

/**
 * Plans only these rows of a table with data evolution; reading its splits gives no others.
 * `bounds` holds `range_count` pairs of a first and a last row id, both included, in any order.
 * With no range the plan is empty. Unless the context has a read view, the plan has none.
 */
paimon_error *paimon_scan_context_set_row_ranges(
    paimon_scan_context *context,
    const int64_t *bounds,
    size_t range_count);

/**
 * Writes only these columns of a table with data evolution. A writer's must include the partition
 * columns, and an update's must not. A writer of a partial-update table can take them too: the other
 * columns of its keys stay as they are.
 */
paimon_error *paimon_write_context_set_columns(
    paimon_write_context *context,
    const char *const *names,
    size_t name_count);

/**
 * Makes the writer replace its columns in the field group that starts at this row id. Give it
 * every row of the group in order, deleted ones too, and prepare one commit. That commit is
 * CONFLICT unless the rows are exactly a group's. -1, the default, appends new rows.
 */
paimon_error *paimon_write_context_set_first_row_id(
    paimon_write_context *context,
    int64_t first_row_id);

/**
 * Names the snapshot that an update's row ids and values were read from. Its commit is CONFLICT
 * if a later one, other than a compaction, wrote one of its columns in the same field group. With
 * 0, the default, a `paimon_update` takes the latest snapshot, and a writer is not checked.
 */
paimon_error *paimon_write_context_set_read_snapshot(
    paimon_write_context *context,
    int64_t snapshot_id);

/**
 * Starts an update of a table with data evolution, and lists the snapshot's files. A context that
 * overwrites or has a first row id is INVALID_ARGUMENT.
 */
paimon_error *paimon_update_new(const paimon_write_context *context, paimon_update **out);

/**
 * Takes a struct array of `_ROW_ID` and the new values of some columns: those of the context, or
 * else of the first batch. Rows may come in any order. `array` is moved.
 *
 * An unknown or repeated row id, or a batch that does not fit, is INVALID_ARGUMENT, and the
 * update stays usable. After any other failure it only fails.
 */
paimon_error *paimon_update_batch(
    paimon_update *update,
    const struct ArrowSchema *schema,
    struct ArrowArray *array);

/**
 * Deletes rows, which needs `deletion-vectors.enabled`. An unknown row id is INVALID_ARGUMENT,
 * and then none of them is deleted.
 */
paimon_error *paimon_update_delete_rows(
    paimon_update *update,
    const int64_t *row_ids,
    size_t row_id_count);

/**
 * Finishes the files and hands them over, for `paimon_commit_apply`. This ends the update.
 */
paimon_error *paimon_update_prepare_commit(paimon_update *update, paimon_commit_messages **out);

/**
 * Frees an update and deletes the files that it has not handed over. It never commits.
 */
void paimon_update_destroy(paimon_update *update);

/**
 * Indexes the rows of a column that its index does not cover yet, or no longer describes, and commits.
 * `index_type` is `btree` or `bitmap` for filters; `ivf-flat`, `ivf-pq`, `ivf-sq`, `ivf-rq` or `diskann`
 * for vector search; or `full-text`. The index's options are those of the table handle.
 * The table needs `data-evolution.enabled`. `partitions` may be NULL, or test partition columns.
 * `out` gets the snapshot's id, or 0 if there was nothing to do. CONFLICT if another commit removed
 * the rows or updated the column meanwhile.
 *
 * A scan also reads the rows that the index does not cover, unless `scalar-index.search-mode` is
 * `fast`.
 */
paimon_error *paimon_table_build_global_index(
    const paimon_table *table,
    const char *column,
    const char *index_type,
    const paimon_predicate *partitions,
    int64_t *out);

/**
 * Commits a snapshot without the index's files for the matching partitions, or for all if
 * `partitions` is NULL. `out` gets its id, or 0 if there was no such file. Expiry deletes the
 * files later.
 */
paimon_error *paimon_table_drop_global_index(
    const paimon_table *table,
    const char *column,
    const char *index_type,
    const paimon_predicate *partitions,
    int64_t *out);

/**
 * Makes a batch scan give, for each query vector, the `rows` rows whose `column` is nearest to it.
 * `vectors` holds `vector_count` vectors of `dimension` finite values, one after another. The
 * table needs `data-evolution.enabled`, and the column is an ARRAY or VECTOR of FLOAT. The scan's
 * filter applies before the search. An index makes the result approximate, and rows that no index
 * covers are searched exactly. The call replaces any earlier search of this context.
 *
 * A read of the plan may project two more columns: `__paimon_search_score` (FLOAT, higher is
 * better) and `__paimon_search_query` (INT, the vector's place, from 0). A row comes once for each
 * query that found it. Rows are not ordered by score.
 */
paimon_error *paimon_scan_context_set_vector_search(
    paimon_scan_context *context,
    const char *column,
    const float *vectors,
    size_t vector_count,
    size_t dimension,
    uint64_t rows);

/**
 * Like `paimon_scan_context_set_vector_search`, for the `rows` rows whose text in `column` best
 * matches `query`, by BM25. A query that starts with `{` is Paimon's JSON, such as
 * `{"match_phrase":{"query":"lake format"}}`. Any other is a list of words, of which a row must
 * have at least one. In a build without the feature `full-text`, the search is UNSUPPORTED.
 */
paimon_error *paimon_scan_context_set_text_search(
    paimon_scan_context *context,
    const char *column,
    const char *query,
    uint64_t rows);

/**
 * Chooses who searches. With false, the default, `paimon_scan_next_plan` does, and its splits hold
 * just the result. With true the reads do, which may run on other machines. The plan then has a
 * split for each piece of the table, and reading one gives that piece's best `rows` rows. Give the
 * read the scan's filter. Scores compare between splits, so you must keep the `rows` highest for
 * each query.
 */
paimon_error *paimon_scan_context_set_deferred_search(paimon_scan_context *context, bool deferred);

/**
 * Makes the descriptor of `length` bytes of a file, from `offset` on. A length of -1 reaches to
 * the file's end. With `blob-as-descriptor`, a writer that is given it copies those bytes.
 */
paimon_error *paimon_blob_descriptor_encode(
    const char *uri,
    int64_t offset,
    int64_t length,
    paimon_buffer **out);

/**
 * Takes a descriptor apart, into `offset`, `length` and its URI, which `out` gets. Bytes that are
 * no descriptor are INVALID_ARGUMENT.
 */
paimon_error *paimon_blob_descriptor_decode(
    const uint8_t *descriptor,
    size_t size,
    int64_t *offset,
    int64_t *length,
    paimon_buffer **out);

/**
 * Opens the BLOB of a descriptor, such as a read with `blob-as-descriptor` returns, with the
 * table's file system and scope. A file that is too short for it is CORRUPT.
 */
paimon_error *paimon_blob_open(
    const paimon_table *table,
    const uint8_t *descriptor,
    size_t size,
    paimon_blob **out);

/**
 * The BLOB's length in bytes.
 */
uint64_t paimon_blob_size(const paimon_blob *blob);

/**
 * Copies the BLOB's bytes from `offset` on into `buffer`. `out` gets their number, which is less
 * than `capacity` only at the BLOB's end. On remote storage each call is one request.
 * The call that ends a pass from start to end also verifies the checksum, and may be CORRUPT.
 */
paimon_error *paimon_blob_read_at(
    const paimon_blob *blob,
    uint64_t offset,
    uint8_t *buffer,
    size_t capacity,
    size_t *out);

/**
 * Frees the handle, and closes its file.
 */
void paimon_blob_destroy(paimon_blob *blob);

/**
 * Deletes the BLOB packs that no snapshot, tag or changelog of any branch points into, and that
 * were last changed before `older_than_millis`, counted from 1970. With 0 that is one day ago. It
 * must precede the start of every write that may yet be committed. `out` gets the paths, and
 * `bytes`, which may be NULL, their size in all. A dry run only lists them.
 */
paimon_error *paimon_table_collect_blob_packs(
    const paimon_table *table,
    int64_t older_than_millis,
    bool dry_run,
    uint64_t *bytes,
    paimon_strings **out);

/**
 * Makes an empty context, for the write, scan and read contexts of this table and branch. The
 * table needs `realtime.enabled` and a fixed number of buckets. A primary-key table must
 * deduplicate or update partially, without `sequence.field` and `changelog-producer`.
 */
paimon_error *paimon_realtime_context_new(const paimon_table *table, paimon_realtime_context **out);

/**
 * Frees the rows that a snapshot covers; 0 is the latest. Splits keep the rows that they need.
 */
paimon_error *paimon_realtime_context_refresh(
    const paimon_realtime_context *realtime,
    int64_t snapshot_id);

/**
 * Frees the handle. The rows live as long as anything that was given it.
 */
void paimon_realtime_context_destroy(paimon_realtime_context *realtime);

/**
 * Makes real-time writers, or with NULL ordinary ones. Their batches start with an int64 column
 * `_REALTIME_OFFSET`, which is not stored and must rise within each partition and bucket. The
 * messages of `paimon_write_prepare_commit` carry the offsets, and `paimon_commit_apply` stores
 * them with the rows. Commit them in the order of preparation. These writers never compact.
 */
paimon_error *paimon_write_context_set_realtime(
    paimon_write_context *context,
    const paimon_realtime_context *realtime);

/**
 * Adds the uncommitted rows to batch scans of the latest snapshot; NULL does not. A split that has
 * such rows can be read once, in this process, within `realtime.read-view-ttl`.
 */
paimon_error *paimon_scan_context_set_realtime(
    paimon_scan_context *context,
    const paimon_realtime_context *realtime);

/**
 * Lets reads take the splits of scans with the same real-time context; NULL does not.
 */
paimon_error *paimon_read_context_set_realtime(
    paimon_read_context *context,
    const paimon_realtime_context *realtime);

/**
 * Freezes a real-time writer's rows so far into large batches. With `realtime.spill-enabled` they
 * move to the local disk. They stay visible, and the writer can go on.
 */
paimon_error *paimon_write_seal(paimon_write *writer);

/**
 * The half-open ranges of real-time offsets that the messages cover, as a JSON array such as
 * `[{"partition":{"dt":"a"},"bucket":0,"start":10,"end":16}]`.
 */
paimon_error *paimon_commit_messages_export_offset_ranges(
    const paimon_commit_messages *messages,
    paimon_buffer **out);

/**
 * `out` gets the offset at which to replay a bucket's input: one past the last that is committed,
 * or -1 if none is recorded. `partition` gives each partition column's value.
 */
paimon_error *paimon_table_get_realtime_offset(
    const paimon_table *table,
    const paimon_option *partition,
    size_t partition_count,
    int32_t bucket,
    int64_t *out);

/**
 * All committed offsets, as the JSON that is stored:
 * `{"version":1,"offsets":[{"partition":{"dt":"a"},"bucket":0,"offset":16}]}`.
 */
paimon_error *paimon_table_export_realtime_offsets(const paimon_table *table, paimon_buffer **out);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* PAIMON_PAIMON_H */

/* Release 1.1.0, less the comments. Written by `make freeze-abi`; do not edit. */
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
#endif
#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE
struct ArrowArrayStream {
  int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
  int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
  const char *(*get_last_error)(struct ArrowArrayStream *);
  void (*release)(struct ArrowArrayStream *);
  void *private_data;
};
#endif
#define PAIMON_ABI_VERSION 2
#define PAIMON_OK 0
#define PAIMON_INVALID_ARGUMENT 1
#define PAIMON_INVALID_STATE 2
#define PAIMON_NOT_FOUND 3
#define PAIMON_ALREADY_EXISTS 4
#define PAIMON_UNSUPPORTED 5
#define PAIMON_CORRUPT 6
#define PAIMON_IO 7
#define PAIMON_UNAVAILABLE 8
#define PAIMON_PERMISSION_DENIED 9
#define PAIMON_CONFLICT 10
#define PAIMON_COMMIT_UNKNOWN 11
#define PAIMON_SNAPSHOT_EXPIRED 12
#define PAIMON_MEMORY_LIMIT 13
#define PAIMON_CANCELLED 14
#define PAIMON_DEADLINE_EXCEEDED 15
#define PAIMON_INTERNAL 16
#define PAIMON_LOG_DEBUG 1
#define PAIMON_LOG_INFO 2
#define PAIMON_LOG_WARN 3
#define PAIMON_TABLE_APPEND 1
#define PAIMON_TABLE_PRIMARY_KEY 2
#define PAIMON_TABLE_FORMAT 3
#define PAIMON_TABLE_SYSTEM 4
#define PAIMON_OP_EQUAL 1
#define PAIMON_OP_NOT_EQUAL 2
#define PAIMON_OP_LESS 3
#define PAIMON_OP_LESS_OR_EQUAL 4
#define PAIMON_OP_GREATER 5
#define PAIMON_OP_GREATER_OR_EQUAL 6
#define PAIMON_OP_IN 7
#define PAIMON_OP_NOT_IN 8
#define PAIMON_OP_IS_NULL 9
#define PAIMON_OP_IS_NOT_NULL 10
#define PAIMON_OP_STARTS_WITH 11
#define PAIMON_OP_ENDS_WITH 12
#define PAIMON_OP_CONTAINS 13
#define PAIMON_OP_LIKE 14
#define PAIMON_OP_AND 101
#define PAIMON_OP_OR 102
#define PAIMON_OP_NOT 103
#define PAIMON_BATCH_COMMIT 9223372036854775807
#define PAIMON_ENCODING_DICTIONARY 1
#define PAIMON_ENCODING_STRING_VIEW 2
#define PAIMON_ENCODING_RUN_END 4
#define PAIMON_ENCODING_NARROW_DECIMAL 8
#define PAIMON_VARIANT_TRY_CAST 0
#define PAIMON_VARIANT_CAST 1
#define PAIMON_VARIANT_MATCHING 2
#define PAIMON_VARIANT_OTHERS 3
#define PAIMON_POSITION_DEFAULT 0
#define PAIMON_POSITION_FIRST 1
#define PAIMON_POSITION_LAST 2
#define PAIMON_POSITION_BEFORE 3
#define PAIMON_POSITION_AFTER 4
#define PAIMON_COMPACT_FILES 0
#define PAIMON_COMPACT_DELETIONS 1
#define PAIMON_COMPACT_MANIFESTS 2
typedef struct paimon_blob paimon_blob;
typedef struct paimon_buffer paimon_buffer;
typedef struct paimon_catalog paimon_catalog;
typedef struct paimon_commit paimon_commit;
typedef struct paimon_commit_context paimon_commit_context;
typedef struct paimon_commit_messages paimon_commit_messages;
typedef struct paimon_compact_context paimon_compact_context;
typedef struct paimon_compact_plan paimon_compact_plan;
typedef struct paimon_compact_task paimon_compact_task;
typedef struct paimon_edit paimon_edit;
typedef struct paimon_error paimon_error;
typedef struct paimon_file_system paimon_file_system;
typedef struct paimon_listing paimon_listing;
typedef struct paimon_literals paimon_literals;
typedef struct paimon_lookup paimon_lookup;
typedef struct paimon_plan paimon_plan;
typedef struct paimon_predicate paimon_predicate;
typedef struct paimon_prefetch paimon_prefetch;
typedef struct paimon_read paimon_read;
typedef struct paimon_read_context paimon_read_context;
typedef struct paimon_realtime_context paimon_realtime_context;
typedef struct paimon_runtime paimon_runtime;
typedef struct paimon_runtime_context paimon_runtime_context;
typedef struct paimon_scan paimon_scan;
typedef struct paimon_scan_context paimon_scan_context;
typedef struct paimon_schema_changes paimon_schema_changes;
typedef struct paimon_scope paimon_scope;
typedef struct paimon_scope_context paimon_scope_context;
typedef struct paimon_snapshot_read_view paimon_snapshot_read_view;
typedef struct paimon_split paimon_split;
typedef struct paimon_strings paimon_strings;
typedef struct paimon_table paimon_table;
typedef struct paimon_table_definition paimon_table_definition;
typedef struct paimon_update paimon_update;
typedef struct paimon_write paimon_write;
typedef struct paimon_write_context paimon_write_context;
typedef struct paimon_logger {
  size_t struct_size;
  void *user_data;
  void (*destroy)(void *user_data);
  void (*log)(void *user_data, int32_t level, const char *target, const char *message);
} paimon_logger;
typedef struct paimon_option {
  const char *key;
  const char *value;
} paimon_option;
typedef struct paimon_identifier {
  const char *database;
  const char *table;
  const char *branch;
} paimon_identifier;
typedef struct paimon_memory_account {
  size_t struct_size;
  void *user_data;
  void (*destroy)(void *user_data);
  bool (*reserve)(void *user_data, size_t bytes);
  void (*release)(void *user_data, size_t bytes);
} paimon_memory_account;
typedef struct paimon_file_system_callbacks {
  size_t struct_size;
  void *user_data;
  void (*destroy)(void *user_data);
  bool (*is_remote)(void *user_data, const char *path);
  paimon_error *(*open)(
      void *user_data,
      const paimon_scope *scope,
      const char *path,
      int64_t *size,
      void **file);
  paimon_error *(*read)(
      void *user_data,
      const paimon_scope *scope,
      void *file,
      uint64_t offset,
      uint8_t *buffer,
      size_t length,
      size_t *count);
  void (*close)(void *user_data, void *file);
  paimon_error *(*create)(
      void *user_data,
      const paimon_scope *scope,
      const char *path,
      void **file);
  paimon_error *(*write)(
      void *user_data,
      const paimon_scope *scope,
      void *file,
      const uint8_t *bytes,
      size_t length);
  paimon_error *(*finish)(void *user_data, const paimon_scope *scope, void *file);
  void (*discard)(void *user_data, void *file);
  paimon_error *(*put)(
      void *user_data,
      const paimon_scope *scope,
      const char *path,
      const uint8_t *bytes,
      size_t length,
      bool only_if_absent);
  paimon_error *(*stat)(
      void *user_data,
      const paimon_scope *scope,
      const char *path,
      uint64_t *size,
      bool *is_directory,
      int64_t *modified_millis);
  paimon_error *(*list)(
      void *user_data,
      const paimon_scope *scope,
      const char *path,
      paimon_listing *listing);
  paimon_error *(*make_directory)(void *user_data, const paimon_scope *scope, const char *path);
  paimon_error *(*remove)(
      void *user_data,
      const paimon_scope *scope,
      const char *path,
      bool recursive);
  paimon_error *(*rename)(
      void *user_data,
      const paimon_scope *scope,
      const char *from,
      const char *to);
  const char *(*principal)(void *user_data);
} paimon_file_system_callbacks;
typedef struct paimon_credentials_provider {
  size_t struct_size;
  void *user_data;
  void (*destroy)(void *user_data);
  paimon_error *(*fetch)(
      void *user_data,
      const paimon_scope *scope,
      const paimon_option **options,
      size_t *option_count,
      int64_t *expiry_millis);
} paimon_credentials_provider;
typedef struct paimon_lock {
  size_t struct_size;
  void *user_data;
  void (*destroy)(void *user_data);
  paimon_error *(*acquire)(
      void *user_data,
      const paimon_scope *scope,
      const char *database,
      const char *table,
      void **lease);
  void (*unlock)(void *user_data, void *lease);
  paimon_error *(*confirm)(void *user_data, const paimon_scope *scope, void *lease);
} paimon_lock;
typedef struct paimon_column_test {
  size_t struct_size;
  void *user_data;
  void (*destroy)(void *user_data);
  paimon_error *(*test)(
      void *user_data,
      const struct ArrowSchema *schema,
      const struct ArrowArray *values,
      uint8_t *passing);
} paimon_column_test;
typedef void (*paimon_run_task)(void *task);
typedef struct paimon_executor {
  size_t struct_size;
  void *user_data;
  void (*destroy)(void *user_data);
  void (*submit)(void *user_data, paimon_run_task run, void *task);
} paimon_executor;
typedef struct paimon_waker {
  size_t struct_size;
  void *user_data;
  void (*destroy)(void *user_data);
  void (*wake)(void *user_data);
} paimon_waker;
typedef paimon_error *(*paimon_compact_progress)(
    void *user_data,
    uint64_t tasks_done,
    uint64_t tasks_total,
    uint64_t bytes_done,
    uint64_t bytes_total);
#ifdef __cplusplus
extern "C" {
#endif
int32_t paimon_loaded_abi_version(void);
const char *paimon_release_version(void);
paimon_error *paimon_error_new(int32_t code, const char *message);
int32_t paimon_error_code(const paimon_error *error);
const char *paimon_error_message(const paimon_error *error);
const char *paimon_error_code_name(int32_t code);
int32_t paimon_error_code_from_text(const char *text);
void paimon_error_destroy(paimon_error *error);
const uint8_t *paimon_buffer_data(const paimon_buffer *buffer);
size_t paimon_buffer_size(const paimon_buffer *buffer);
void paimon_buffer_destroy(paimon_buffer *buffer);
size_t paimon_strings_count(const paimon_strings *strings);
const char *paimon_strings_get(const paimon_strings *strings, size_t index);
void paimon_strings_destroy(paimon_strings *strings);
paimon_error *paimon_runtime_context_new(paimon_runtime_context **out);
paimon_error *paimon_runtime_context_set_option(
    paimon_runtime_context *context,
    const char *key,
    const char *value);
paimon_error *paimon_runtime_context_set_logger(
    paimon_runtime_context *context,
    const paimon_logger *logger,
    int32_t least_level);
void paimon_runtime_context_destroy(paimon_runtime_context *context);
paimon_error *paimon_runtime_new(const paimon_runtime_context *context, paimon_runtime **out);
paimon_error *paimon_runtime_remove_logger(const paimon_runtime *runtime);
void paimon_runtime_destroy(paimon_runtime *runtime);
paimon_error *paimon_catalog_open(
    const paimon_runtime *runtime,
    const paimon_option *options,
    size_t option_count,
    paimon_catalog **out);
paimon_error *paimon_catalog_list_database_names(
    const paimon_catalog *catalog,
    paimon_strings **out);
paimon_error *paimon_catalog_add_database(
    const paimon_catalog *catalog,
    const char *name,
    const paimon_option *properties,
    size_t property_count,
    bool ignore_if_exists);
paimon_error *paimon_catalog_list_database_properties(
    const paimon_catalog *catalog,
    const char *name,
    paimon_strings **out);
paimon_error *paimon_catalog_alter_database(
    const paimon_catalog *catalog,
    const char *name,
    const paimon_option *updates,
    size_t update_count,
    const char *const *removals,
    size_t removal_count);
paimon_error *paimon_catalog_remove_database(
    const paimon_catalog *catalog,
    const char *name,
    bool ignore_if_missing,
    bool cascade);
paimon_error *paimon_catalog_list_table_names(
    const paimon_catalog *catalog,
    const char *database,
    paimon_strings **out);
paimon_error *paimon_catalog_add_table(
    const paimon_catalog *catalog,
    const paimon_identifier *identifier,
    const paimon_table_definition *definition,
    bool ignore_if_exists);
paimon_error *paimon_catalog_load_table(
    const paimon_catalog *catalog,
    const paimon_identifier *identifier,
    const paimon_option *options,
    size_t option_count,
    paimon_table **out);
paimon_error *paimon_catalog_rename_table(
    const paimon_catalog *catalog,
    const paimon_identifier *from,
    const paimon_identifier *to);
paimon_error *paimon_catalog_remove_table(
    const paimon_catalog *catalog,
    const paimon_identifier *identifier,
    bool ignore_if_missing);
paimon_error *paimon_catalog_list_partitions(
    const paimon_catalog *catalog,
    const paimon_identifier *identifier,
    struct ArrowArrayStream *out);
void paimon_catalog_destroy(paimon_catalog *catalog);
paimon_error *paimon_table_definition_new(
    const struct ArrowSchema *schema,
    paimon_table_definition **out);
paimon_error *paimon_table_definition_new_from_json(
    const char *json,
    paimon_table_definition **out);
paimon_error *paimon_table_definition_set_primary_keys(
    paimon_table_definition *definition,
    const char *const *names,
    size_t name_count);
paimon_error *paimon_table_definition_set_partition_keys(
    paimon_table_definition *definition,
    const char *const *names,
    size_t name_count);
paimon_error *paimon_table_definition_set_option(
    paimon_table_definition *definition,
    const char *key,
    const char *value);
paimon_error *paimon_table_definition_set_comment(
    paimon_table_definition *definition,
    const char *comment);
void paimon_table_definition_destroy(paimon_table_definition *definition);
paimon_error *paimon_table_open(
    const paimon_runtime *runtime,
    const char *path,
    const char *schema_json,
    const paimon_option *options,
    size_t option_count,
    paimon_table **out);
paimon_error *paimon_table_copy(
    const paimon_table *table,
    const paimon_option *options,
    size_t option_count,
    paimon_table **out);
paimon_error *paimon_table_switch_to_branch(
    const paimon_table *table,
    const char *branch,
    paimon_table **out);
int32_t paimon_table_kind(const paimon_table *table);
const char *paimon_table_name(const paimon_table *table);
const char *paimon_table_full_name(const paimon_table *table);
const char *paimon_table_location(const paimon_table *table);
const char *paimon_table_branch(const paimon_table *table);
paimon_error *paimon_table_export_schema(const paimon_table *table, struct ArrowSchema *out);
paimon_error *paimon_table_export_schema_json(const paimon_table *table, paimon_buffer **out);
paimon_error *paimon_table_list_primary_keys(const paimon_table *table, paimon_strings **out);
paimon_error *paimon_table_list_partition_keys(const paimon_table *table, paimon_strings **out);
paimon_error *paimon_table_list_options(const paimon_table *table, paimon_strings **out);
void paimon_table_destroy(paimon_table *table);
paimon_error *paimon_literals_new(paimon_literals **out);
paimon_error *paimon_literals_append_null(paimon_literals *literals);
paimon_error *paimon_literals_append_bool(paimon_literals *literals, bool value);
paimon_error *paimon_literals_append_int64(paimon_literals *literals, int64_t value);
paimon_error *paimon_literals_append_double(paimon_literals *literals, double value);
paimon_error *paimon_literals_append_decimal(
    paimon_literals *literals,
    int64_t high,
    uint64_t low,
    int32_t scale);
paimon_error *paimon_literals_append_string(
    paimon_literals *literals,
    const char *data,
    size_t size);
paimon_error *paimon_literals_append_binary(
    paimon_literals *literals,
    const uint8_t *data,
    size_t size);
paimon_error *paimon_literals_append_date(paimon_literals *literals, int32_t days);
paimon_error *paimon_literals_append_time(paimon_literals *literals, int64_t nanos);
paimon_error *paimon_literals_append_timestamp(
    paimon_literals *literals,
    int64_t seconds,
    int64_t nanos);
paimon_error *paimon_literals_append_arrow(
    paimon_literals *literals,
    const struct ArrowSchema *schema,
    struct ArrowArray *array);
void paimon_literals_destroy(paimon_literals *literals);
paimon_error *paimon_predicate_new_leaf(
    int32_t op,
    const char *const *path,
    size_t path_length,
    const paimon_literals *literals,
    paimon_predicate **out);
paimon_error *paimon_predicate_new_compound(
    int32_t op,
    const paimon_predicate *const *children,
    size_t child_count,
    paimon_predicate **out);
void paimon_predicate_destroy(paimon_predicate *predicate);
paimon_error *paimon_scan_context_new(const paimon_table *table, paimon_scan_context **out);
paimon_error *paimon_scan_context_set_filter(
    paimon_scan_context *context,
    const paimon_predicate *filter);
paimon_error *paimon_scan_context_set_case_sensitive(
    paimon_scan_context *context,
    bool case_sensitive);
paimon_error *paimon_scan_context_set_limit(paimon_scan_context *context, uint64_t rows);
paimon_error *paimon_scan_context_set_splits_per_plan(paimon_scan_context *context, size_t splits);
paimon_error *paimon_scan_context_set_option(
    paimon_scan_context *context,
    const char *key,
    const char *value);
paimon_error *paimon_scan_context_set_branch(paimon_scan_context *context, const char *branch);
void paimon_scan_context_destroy(paimon_scan_context *context);
paimon_error *paimon_scan_new(const paimon_scan_context *context, paimon_scan **out);
paimon_error *paimon_scan_next_plan(paimon_scan *scan, paimon_plan **out);
void paimon_scan_destroy(paimon_scan *scan);
int64_t paimon_plan_snapshot_id(const paimon_plan *plan);
bool paimon_plan_schema_id(const paimon_plan *plan, int64_t *out);
size_t paimon_plan_split_count(const paimon_plan *plan);
const paimon_split *paimon_plan_split(const paimon_plan *plan, size_t index);
uint64_t paimon_plan_row_count(const paimon_plan *plan);
void paimon_plan_destroy(paimon_plan *plan);
uint64_t paimon_split_row_count(const paimon_split *split);
uint64_t paimon_split_byte_size(const paimon_split *split);
int32_t paimon_split_bucket(const paimon_split *split);
paimon_error *paimon_split_clone(const paimon_split *split, paimon_split **out);
void paimon_split_destroy(paimon_split *split);
paimon_error *paimon_read_context_new(const paimon_table *table, paimon_read_context **out);
paimon_error *paimon_read_context_set_projection(
    paimon_read_context *context,
    const char *const *names,
    size_t name_count);
paimon_error *paimon_read_context_add_projected_field(
    paimon_read_context *context,
    const char *const *path,
    size_t path_length);
paimon_error *paimon_read_context_set_filter(
    paimon_read_context *context,
    const paimon_predicate *filter);
paimon_error *paimon_read_context_set_exact_filter(paimon_read_context *context, bool exact);
paimon_error *paimon_read_context_set_case_sensitive(
    paimon_read_context *context,
    bool case_sensitive);
paimon_error *paimon_read_context_set_row_kinds(paimon_read_context *context, bool row_kinds);
paimon_error *paimon_read_context_set_ordered(paimon_read_context *context, bool ordered);
paimon_error *paimon_read_context_set_batch_size(paimon_read_context *context, size_t rows);
paimon_error *paimon_read_context_set_limit(paimon_read_context *context, uint64_t rows);
paimon_error *paimon_read_context_set_option(
    paimon_read_context *context,
    const char *key,
    const char *value);
paimon_error *paimon_read_context_set_branch(paimon_read_context *context, const char *branch);
void paimon_read_context_destroy(paimon_read_context *context);
paimon_error *paimon_read_new(const paimon_read_context *context, paimon_read **out);
paimon_error *paimon_read_export_schema(const paimon_read *read, struct ArrowSchema *out);
paimon_error *paimon_read_split(
    const paimon_read *read,
    const paimon_split *split,
    struct ArrowArrayStream *out);
paimon_error *paimon_read_splits(
    const paimon_read *read,
    const paimon_split *const *splits,
    size_t split_count,
    struct ArrowArrayStream *out);
paimon_error *paimon_read_plan(
    const paimon_read *read,
    const paimon_plan *plan,
    struct ArrowArrayStream *out);
paimon_error *paimon_read_divide(
    const paimon_read *read,
    const paimon_split *split,
    uint64_t rows,
    paimon_plan **out);
paimon_error *paimon_read_fetch(
    const paimon_read *read,
    const paimon_split *const *splits,
    size_t split_count,
    const struct ArrowSchema *schema,
    struct ArrowArray *array,
    struct ArrowArrayStream *out);
void paimon_read_destroy(paimon_read *read);
paimon_error *paimon_write_context_new(
    const paimon_table *table,
    const char *commit_user,
    paimon_write_context **out);
paimon_error *paimon_write_context_set_validate_input(paimon_write_context *context, bool validate);
paimon_error *paimon_write_context_set_overwrite(paimon_write_context *context, bool overwrite);
paimon_error *paimon_write_context_set_slot(
    paimon_write_context *context,
    int32_t index,
    int32_t count);
paimon_error *paimon_write_context_set_option(
    paimon_write_context *context,
    const char *key,
    const char *value);
paimon_error *paimon_write_context_set_branch(paimon_write_context *context, const char *branch);
void paimon_write_context_destroy(paimon_write_context *context);
paimon_error *paimon_write_new(const paimon_write_context *context, paimon_write **out);
paimon_error *paimon_write_batch(
    paimon_write *writer,
    const struct ArrowSchema *schema,
    struct ArrowArray *array);
paimon_error *paimon_write_prepare_commit(
    paimon_write *writer,
    int64_t identifier,
    paimon_commit_messages **out);
void paimon_write_destroy(paimon_write *writer);
paimon_error *paimon_commit_context_new(
    const paimon_table *table,
    const char *commit_user,
    paimon_commit_context **out);
paimon_error *paimon_commit_context_set_option(
    paimon_commit_context *context,
    const char *key,
    const char *value);
paimon_error *paimon_commit_context_set_branch(paimon_commit_context *context, const char *branch);
paimon_error *paimon_commit_context_set_overwrite(
    paimon_commit_context *context,
    const paimon_option *partition,
    size_t partition_count);
paimon_error *paimon_commit_context_set_read_snapshot(
    paimon_commit_context *context,
    int64_t snapshot_id,
    const paimon_predicate *filter);
void paimon_commit_context_destroy(paimon_commit_context *context);
paimon_error *paimon_commit_new(const paimon_commit_context *context, paimon_commit **out);
paimon_error *paimon_commit_apply(
    paimon_commit *commit,
    const paimon_commit_messages *messages,
    int64_t identifier,
    int64_t *out);
paimon_error *paimon_commit_filter_and_apply(
    paimon_commit *commit,
    const paimon_commit_messages *messages,
    int64_t identifier,
    int64_t *out);
paimon_error *paimon_commit_abort(paimon_commit *commit, const paimon_commit_messages *messages);
paimon_error *paimon_commit_truncate(paimon_commit *commit, int64_t *out);
paimon_error *paimon_commit_drop_partitions(
    paimon_commit *commit,
    const paimon_option *pairs,
    const size_t *pair_counts,
    size_t spec_count,
    int64_t *out);
void paimon_commit_destroy(paimon_commit *commit);
paimon_error *paimon_commit_messages_new(paimon_commit_messages **out);
size_t paimon_commit_messages_message_count(const paimon_commit_messages *messages);
paimon_error *paimon_commit_messages_append(
    paimon_commit_messages *messages,
    const paimon_commit_messages *other);
paimon_error *paimon_commit_messages_set_watermark(
    paimon_commit_messages *messages,
    int64_t watermark);
paimon_error *paimon_commit_messages_set_property(
    paimon_commit_messages *messages,
    const char *key,
    const char *value);
paimon_error *paimon_commit_messages_serialize_list(
    const paimon_commit_messages *messages,
    int32_t version,
    paimon_buffer **out);
paimon_error *paimon_commit_messages_deserialize_list(
    const uint8_t *data,
    size_t size,
    int32_t version,
    paimon_commit_messages **out);
paimon_error *paimon_commit_messages_serialize_one(
    const paimon_commit_messages *messages,
    size_t index,
    int32_t version,
    paimon_buffer **out);
paimon_error *paimon_commit_messages_deserialize_one(
    const uint8_t *data,
    size_t size,
    int32_t version,
    paimon_commit_messages **out);
paimon_error *paimon_commit_messages_serialize_committable(
    const paimon_commit_messages *messages,
    int64_t identifier,
    int32_t message_version,
    paimon_buffer **out);
paimon_error *paimon_commit_messages_deserialize_committable(
    const uint8_t *data,
    size_t size,
    int32_t version,
    int64_t *identifier,
    paimon_commit_messages **out);
void paimon_commit_messages_destroy(paimon_commit_messages *messages);
paimon_error *paimon_table_list_address_columns(const paimon_table *table, paimon_strings **out);
paimon_error *paimon_edit_new(
    const paimon_write_context *context,
    int64_t snapshot_id,
    paimon_edit **out);
paimon_error *paimon_edit_delete(
    const paimon_edit *edit,
    const struct ArrowSchema *schema,
    struct ArrowArray *array,
    uint64_t *out);
paimon_error *paimon_edit_update(
    const paimon_edit *edit,
    const struct ArrowSchema *address_schema,
    struct ArrowArray *addresses,
    const struct ArrowSchema *schema,
    struct ArrowArray *array,
    uint64_t *out);
paimon_error *paimon_edit_insert(
    const paimon_edit *edit,
    const struct ArrowSchema *schema,
    struct ArrowArray *array);
paimon_error *paimon_edit_prepare_commit(paimon_edit *edit, paimon_commit_messages **out);
void paimon_edit_destroy(paimon_edit *edit);
paimon_error *paimon_write_context_prepare_delete(
    const paimon_write_context *context,
    int64_t snapshot_id,
    const paimon_predicate *filter,
    uint64_t *row_count,
    paimon_commit_messages **out);
paimon_error *paimon_scope_context_new(paimon_scope_context **out);
paimon_error *paimon_scope_context_set_timeout(
    paimon_scope_context *context,
    uint64_t timeout_millis);
paimon_error *paimon_scope_context_set_memory_limit(paimon_scope_context *context, uint64_t bytes);
paimon_error *paimon_scope_context_set_memory_account(
    paimon_scope_context *context,
    const paimon_memory_account *account);
void paimon_scope_context_destroy(paimon_scope_context *context);
paimon_error *paimon_scope_new(const paimon_scope_context *context, paimon_scope **out);
paimon_error *paimon_scope_clone(const paimon_scope *scope, paimon_scope **out);
void paimon_scope_cancel(const paimon_scope *scope);
paimon_error *paimon_scope_check(const paimon_scope *scope);
uint64_t paimon_scope_id(const paimon_scope *scope);
const char *paimon_metric_name(size_t index);
paimon_error *paimon_scope_get_metric(const paimon_scope *scope, const char *name, int64_t *out);
void paimon_scope_destroy(paimon_scope *scope);
paimon_error *paimon_listing_add(
    paimon_listing *listing,
    const char *name,
    uint64_t size,
    bool is_directory,
    int64_t modified_millis);
paimon_error *paimon_file_system_new(
    const paimon_file_system_callbacks *callbacks,
    paimon_file_system **out);
paimon_error *paimon_file_system_new_built_in(
    const paimon_option *options,
    size_t option_count,
    paimon_file_system **out);
paimon_error *paimon_file_system_new_with_credentials(
    const paimon_option *options,
    size_t option_count,
    const paimon_credentials_provider *provider,
    paimon_file_system **out);
paimon_error *paimon_file_system_renew_credentials(
    const paimon_file_system *file_system,
    const paimon_option *options,
    size_t option_count);
void paimon_file_system_destroy(paimon_file_system *file_system);
paimon_error *paimon_runtime_with_lock(
    const paimon_runtime *runtime,
    const paimon_lock *lock,
    paimon_runtime **out);
paimon_error *paimon_runtime_context_set_file_system(
    paimon_runtime_context *context,
    const char *scheme,
    const paimon_file_system *file_system);
paimon_error *paimon_runtime_with_scope(
    const paimon_runtime *runtime,
    const paimon_scope *scope,
    paimon_runtime **out);
paimon_error *paimon_runtime_with_file_system(
    const paimon_runtime *runtime,
    const paimon_file_system *file_system,
    paimon_runtime **out);
paimon_error *paimon_catalog_with_scope(
    const paimon_catalog *catalog,
    const paimon_scope *scope,
    paimon_catalog **out);
paimon_error *paimon_catalog_with_file_system(
    const paimon_catalog *catalog,
    const paimon_file_system *file_system,
    paimon_catalog **out);
paimon_error *paimon_table_with_scope(
    const paimon_table *table,
    const paimon_scope *scope,
    paimon_table **out);
paimon_error *paimon_table_with_file_system(
    const paimon_table *table,
    const paimon_file_system *file_system,
    paimon_table **out);
paimon_error *paimon_scan_context_set_file_system(
    paimon_scan_context *context,
    const paimon_file_system *file_system);
paimon_error *paimon_read_context_set_file_system(
    paimon_read_context *context,
    const paimon_file_system *file_system);
paimon_error *paimon_read_with_scope(
    const paimon_read *read,
    const paimon_scope *scope,
    paimon_read **out);
bool paimon_plan_exact_row_count(const paimon_plan *plan, uint64_t *out);
bool paimon_split_exact_row_count(const paimon_split *split, uint64_t *out);
int64_t paimon_split_snapshot_id(const paimon_split *split);
paimon_error *paimon_split_partition_values(
    const paimon_split *split,
    const paimon_table *table,
    struct ArrowArrayStream *out);
paimon_error *paimon_split_partition_spec(
    const paimon_split *split,
    const paimon_table *table,
    paimon_strings **out);
paimon_error *paimon_split_branch(
    const paimon_split *split,
    const paimon_table *table,
    paimon_buffer **out);
paimon_error *paimon_split_serialize(
    const paimon_split *split,
    int32_t version,
    bool framed,
    paimon_buffer **out);
paimon_error *paimon_split_deserialize(const uint8_t *data, size_t size, paimon_split **out);
bool paimon_split_is_raw(const paimon_split *split);
paimon_error *paimon_split_raw_files(const paimon_split *split, struct ArrowArrayStream *out);
paimon_error *paimon_split_deleted_positions(
    const paimon_split *split,
    const paimon_table *table,
    size_t file,
    struct ArrowArray *out);
paimon_error *paimon_table_export_schema_by_id(
    const paimon_table *table,
    int64_t schema_id,
    struct ArrowSchema *out);
paimon_error *paimon_table_export_schema_json_by_id(
    const paimon_table *table,
    int64_t schema_id,
    paimon_buffer **out);
paimon_error *paimon_scan_context_set_streaming(paimon_scan_context *context, bool streaming);
paimon_error *paimon_scan_checkpoint(paimon_scan *scan, int64_t *out);
paimon_error *paimon_scan_restore(paimon_scan *scan, int64_t checkpoint);
paimon_error *paimon_scan_serialize_checkpoint(paimon_scan *scan, paimon_buffer **out);
paimon_error *paimon_scan_restore_serialized(paimon_scan *scan, const uint8_t *data, size_t size);
paimon_error *paimon_scan_notify_checkpoint_complete(paimon_scan *scan, int64_t checkpoint);
bool paimon_plan_watermark(const paimon_plan *plan, int64_t *out);
const paimon_snapshot_read_view *paimon_plan_read_view(const paimon_plan *plan);
paimon_error *paimon_snapshot_read_view_clone(
    const paimon_snapshot_read_view *view,
    paimon_snapshot_read_view **out);
const char *paimon_snapshot_read_view_location(const paimon_snapshot_read_view *view);
const char *paimon_snapshot_read_view_branch(const paimon_snapshot_read_view *view);
int64_t paimon_snapshot_read_view_snapshot_id(const paimon_snapshot_read_view *view);
paimon_error *paimon_snapshot_read_view_export_schema(
    const paimon_snapshot_read_view *view,
    struct ArrowSchema *out);
paimon_error *paimon_snapshot_read_view_export_schema_json(
    const paimon_snapshot_read_view *view,
    paimon_buffer **out);
void paimon_snapshot_read_view_destroy(paimon_snapshot_read_view *view);
paimon_error *paimon_scan_context_set_read_view(
    paimon_scan_context *context,
    const paimon_snapshot_read_view *view);
paimon_error *paimon_read_context_set_read_view(
    paimon_read_context *context,
    const paimon_snapshot_read_view *view);
paimon_error *paimon_read_context_set_encodings(paimon_read_context *context, uint32_t flags);
paimon_error *paimon_read_set_late_filter(const paimon_read *read, const paimon_predicate *filter);
paimon_error *paimon_read_add_late_test(
    const paimon_read *read,
    const char *column,
    uint32_t encodings,
    const paimon_column_test *test);
paimon_error *paimon_read_context_add_projected_path(
    paimon_read_context *context,
    const char *name,
    const char *column,
    const char *path,
    const char *data_type,
    int32_t conversion);
paimon_error *paimon_predicate_new_path_leaf(
    int32_t op,
    const char *column,
    const char *path,
    const char *data_type,
    int32_t conversion,
    const paimon_literals *literals,
    paimon_predicate **out);
paimon_error *paimon_runtime_context_set_executor(
    paimon_runtime_context *context,
    const paimon_executor *executor);
paimon_error *paimon_prefetch_new(
    const paimon_read *read,
    const paimon_split *split,
    const paimon_waker *waker,
    paimon_prefetch **out);
paimon_error *paimon_prefetch_poll(
    paimon_prefetch *prefetch,
    bool *out_ready,
    struct ArrowArray *out);
void paimon_prefetch_destroy(paimon_prefetch *prefetch);
paimon_error *paimon_read_get_statistics(
    const paimon_read *read,
    const paimon_split *const *splits,
    size_t split_count,
    struct ArrowArrayStream *out);
paimon_error *paimon_read_list_sort_columns(
    const paimon_read *read,
    const paimon_split *split,
    paimon_strings **out);
bool paimon_split_bucket_count(const paimon_split *split, int32_t *out);
paimon_error *paimon_scan_context_set_top_n(
    paimon_scan_context *context,
    const char *column,
    bool descending,
    bool nulls_first,
    uint64_t rows);
paimon_error *paimon_table_analyze(
    const paimon_table *table,
    const char *const *names,
    size_t name_count,
    int64_t *out);
paimon_error *paimon_lookup_new(
    const paimon_table *table,
    const paimon_snapshot_read_view *view,
    const char *const *names,
    size_t name_count,
    paimon_lookup **out);
paimon_error *paimon_lookup_export_schema(const paimon_lookup *lookup, struct ArrowSchema *out);
paimon_error *paimon_lookup_get(
    const paimon_lookup *lookup,
    const paimon_scope *scope,
    const struct ArrowSchema *schema,
    struct ArrowArray *array,
    struct ArrowArray *out);
void paimon_lookup_destroy(paimon_lookup *lookup);
paimon_error *paimon_table_route(
    const paimon_table *table,
    const struct ArrowSchema *schema,
    struct ArrowArray *array,
    int32_t writer_count,
    struct ArrowSchema *out_schema,
    struct ArrowArray *out_array);
paimon_error *paimon_schema_changes_new(paimon_schema_changes **out);
paimon_error *paimon_schema_changes_set_option(
    paimon_schema_changes *changes,
    const char *key,
    const char *value);
paimon_error *paimon_schema_changes_remove_option(paimon_schema_changes *changes, const char *key);
paimon_error *paimon_schema_changes_set_comment(
    paimon_schema_changes *changes,
    const char *comment);
paimon_error *paimon_schema_changes_drop_primary_key(paimon_schema_changes *changes);
paimon_error *paimon_schema_changes_add_column(
    paimon_schema_changes *changes,
    const char *const *path,
    size_t path_length,
    const char *data_type,
    const char *comment,
    int32_t position,
    const char *neighbour);
paimon_error *paimon_schema_changes_move_column(
    paimon_schema_changes *changes,
    const char *name,
    int32_t position,
    const char *neighbour);
paimon_error *paimon_schema_changes_drop_column(
    paimon_schema_changes *changes,
    const char *const *path,
    size_t path_length);
paimon_error *paimon_schema_changes_rename_column(
    paimon_schema_changes *changes,
    const char *const *path,
    size_t path_length,
    const char *new_name);
paimon_error *paimon_schema_changes_set_column_type(
    paimon_schema_changes *changes,
    const char *const *path,
    size_t path_length,
    const char *data_type,
    bool keep_nullability);
paimon_error *paimon_schema_changes_set_column_nullable(
    paimon_schema_changes *changes,
    const char *const *path,
    size_t path_length,
    bool nullable);
paimon_error *paimon_schema_changes_set_column_comment(
    paimon_schema_changes *changes,
    const char *const *path,
    size_t path_length,
    const char *comment);
paimon_error *paimon_schema_changes_set_column_default(
    paimon_schema_changes *changes,
    const char *const *path,
    size_t path_length,
    const char *value);
void paimon_schema_changes_destroy(paimon_schema_changes *changes);
paimon_error *paimon_catalog_alter_table(
    const paimon_catalog *catalog,
    const paimon_identifier *identifier,
    const paimon_schema_changes *changes);
paimon_error *paimon_table_list_branches(const paimon_table *table, paimon_strings **out);
paimon_error *paimon_table_create_branch(
    const paimon_table *table,
    const char *name,
    const char *from_tag);
paimon_error *paimon_table_rename_branch(
    const paimon_table *table,
    const char *name,
    const char *new_name);
paimon_error *paimon_table_delete_branch(const paimon_table *table, const char *name);
paimon_error *paimon_table_fast_forward(const paimon_table *table, const char *source);
paimon_error *paimon_table_create_tag(
    const paimon_table *table,
    const char *name,
    int64_t snapshot_id,
    uint64_t lifetime_millis);
paimon_error *paimon_table_replace_tag(
    const paimon_table *table,
    const char *name,
    int64_t snapshot_id,
    uint64_t lifetime_millis);
paimon_error *paimon_table_rename_tag(
    const paimon_table *table,
    const char *name,
    const char *new_name);
paimon_error *paimon_table_delete_tag(const paimon_table *table, const char *name);
paimon_error *paimon_table_list_tags(const paimon_table *table, paimon_strings **out);
paimon_error *paimon_table_get_tag(const paimon_table *table, const char *name, int64_t *out);
paimon_error *paimon_table_expire_tags(const paimon_table *table, paimon_strings **out);
paimon_error *paimon_compact_context_new(
    const paimon_table *table,
    const char *commit_user,
    paimon_compact_context **out);
paimon_error *paimon_compact_context_set_full(paimon_compact_context *context, bool full);
paimon_error *paimon_compact_context_set_goal(paimon_compact_context *context, int32_t goal);
paimon_error *paimon_compact_context_set_clustering(
    paimon_compact_context *context,
    const char *const *columns,
    size_t column_count,
    const char *strategy);
paimon_error *paimon_compact_context_set_rescaling(
    paimon_compact_context *context,
    int32_t buckets);
paimon_error *paimon_compact_context_set_adoption(
    paimon_compact_context *context,
    const char *const *paths,
    size_t path_count,
    const paimon_option *partition,
    size_t partition_count);
paimon_error *paimon_compact_context_set_global_index(
    paimon_compact_context *context,
    const char *column,
    const char *index_type);
paimon_error *paimon_compact_context_set_partition_filter(
    paimon_compact_context *context,
    const paimon_predicate *filter);
paimon_error *paimon_compact_context_set_option(
    paimon_compact_context *context,
    const char *key,
    const char *value);
paimon_error *paimon_compact_context_set_branch(
    paimon_compact_context *context,
    const char *branch);
void paimon_compact_context_destroy(paimon_compact_context *context);
paimon_error *paimon_compact_apply(
    const paimon_compact_context *context,
    paimon_compact_progress progress,
    void *user_data,
    int64_t *out);
paimon_error *paimon_compact_plan_new(
    const paimon_compact_context *context,
    paimon_compact_plan **out);
size_t paimon_compact_plan_task_count(const paimon_compact_plan *plan);
const paimon_compact_task *paimon_compact_plan_task(const paimon_compact_plan *plan, size_t index);
void paimon_compact_plan_destroy(paimon_compact_plan *plan);
uint64_t paimon_compact_task_byte_size(const paimon_compact_task *task);
paimon_error *paimon_compact_task_clone(const paimon_compact_task *task, paimon_compact_task **out);
paimon_error *paimon_compact_task_serialize(
    const paimon_compact_task *task,
    int32_t version,
    paimon_buffer **out);
paimon_error *paimon_compact_task_deserialize(
    const uint8_t *data,
    size_t size,
    paimon_compact_task **out);
paimon_error *paimon_compact_task_run(
    const paimon_compact_task *task,
    const paimon_table *table,
    paimon_commit_messages **out);
void paimon_compact_task_destroy(paimon_compact_task *task);
paimon_error *paimon_table_expire_snapshots(const paimon_table *table, uint64_t *out);
paimon_error *paimon_table_expire_changelog(const paimon_table *table, uint64_t *out);
paimon_error *paimon_table_expire_partitions(const paimon_table *table, paimon_strings **out);
paimon_error *paimon_table_rollback_to_snapshot(const paimon_table *table, int64_t snapshot_id);
paimon_error *paimon_table_rollback_to_tag(const paimon_table *table, const char *name);
paimon_error *paimon_table_remove_orphan_files(
    const paimon_table *table,
    int64_t older_than_millis,
    bool dry_run,
    paimon_strings **out);
paimon_error *paimon_table_list_consumers(const paimon_table *table, paimon_strings **out);
paimon_error *paimon_table_get_consumer(const paimon_table *table, const char *id, int64_t *out);
paimon_error *paimon_table_reset_consumer(
    const paimon_table *table,
    const char *id,
    int64_t next_snapshot_id);
paimon_error *paimon_table_delete_consumer(const paimon_table *table, const char *id);
paimon_error *paimon_table_expire_consumers(const paimon_table *table, paimon_strings **out);
paimon_error *paimon_scan_context_set_row_ranges(
    paimon_scan_context *context,
    const int64_t *bounds,
    size_t range_count);
paimon_error *paimon_write_context_set_columns(
    paimon_write_context *context,
    const char *const *names,
    size_t name_count);
paimon_error *paimon_write_context_set_first_row_id(
    paimon_write_context *context,
    int64_t first_row_id);
paimon_error *paimon_write_context_set_read_snapshot(
    paimon_write_context *context,
    int64_t snapshot_id);
paimon_error *paimon_update_new(const paimon_write_context *context, paimon_update **out);
paimon_error *paimon_update_batch(
    paimon_update *update,
    const struct ArrowSchema *schema,
    struct ArrowArray *array);
paimon_error *paimon_update_delete_rows(
    paimon_update *update,
    const int64_t *row_ids,
    size_t row_id_count);
paimon_error *paimon_update_prepare_commit(paimon_update *update, paimon_commit_messages **out);
void paimon_update_destroy(paimon_update *update);
paimon_error *paimon_table_build_global_index(
    const paimon_table *table,
    const char *column,
    const char *index_type,
    const paimon_predicate *partitions,
    int64_t *out);
paimon_error *paimon_table_drop_global_index(
    const paimon_table *table,
    const char *column,
    const char *index_type,
    const paimon_predicate *partitions,
    int64_t *out);
paimon_error *paimon_scan_context_set_vector_search(
    paimon_scan_context *context,
    const char *column,
    const float *vectors,
    size_t vector_count,
    size_t dimension,
    uint64_t rows);
paimon_error *paimon_scan_context_set_text_search(
    paimon_scan_context *context,
    const char *column,
    const char *query,
    uint64_t rows);
paimon_error *paimon_scan_context_set_deferred_search(paimon_scan_context *context, bool deferred);
paimon_error *paimon_blob_descriptor_encode(
    const char *uri,
    int64_t offset,
    int64_t length,
    paimon_buffer **out);
paimon_error *paimon_blob_descriptor_decode(
    const uint8_t *descriptor,
    size_t size,
    int64_t *offset,
    int64_t *length,
    paimon_buffer **out);
paimon_error *paimon_blob_open(
    const paimon_table *table,
    const uint8_t *descriptor,
    size_t size,
    paimon_blob **out);
uint64_t paimon_blob_size(const paimon_blob *blob);
paimon_error *paimon_blob_read_at(
    const paimon_blob *blob,
    uint64_t offset,
    uint8_t *buffer,
    size_t capacity,
    size_t *out);
void paimon_blob_destroy(paimon_blob *blob);
paimon_error *paimon_table_collect_blob_packs(
    const paimon_table *table,
    int64_t older_than_millis,
    bool dry_run,
    uint64_t *bytes,
    paimon_strings **out);
paimon_error *paimon_realtime_context_new(const paimon_table *table, paimon_realtime_context **out);
paimon_error *paimon_realtime_context_refresh(
    const paimon_realtime_context *realtime,
    int64_t snapshot_id);
void paimon_realtime_context_destroy(paimon_realtime_context *realtime);
paimon_error *paimon_write_context_set_realtime(
    paimon_write_context *context,
    const paimon_realtime_context *realtime);
paimon_error *paimon_scan_context_set_realtime(
    paimon_scan_context *context,
    const paimon_realtime_context *realtime);
paimon_error *paimon_read_context_set_realtime(
    paimon_read_context *context,
    const paimon_realtime_context *realtime);
paimon_error *paimon_write_seal(paimon_write *writer);
paimon_error *paimon_commit_messages_export_offset_ranges(
    const paimon_commit_messages *messages,
    paimon_buffer **out);
paimon_error *paimon_table_get_realtime_offset(
    const paimon_table *table,
    const paimon_option *partition,
    size_t partition_count,
    int32_t bucket,
    int64_t *out);
paimon_error *paimon_table_export_realtime_offsets(const paimon_table *table, paimon_buffer **out);
#ifdef __cplusplus
}
#endif
#endif

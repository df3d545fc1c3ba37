/* The whole flow from plain C11, and the errors that a host is likely to meet. */
#define _POSIX_C_SOURCE 200809L
#include <errno.h>
#include <glob.h>
#include <paimon/paimon.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void expect(paimon_error* error, int32_t code, const char* text, int line) {
  if (paimon_error_code(error) != code || (error && !strstr(paimon_error_message(error), text))) {
    fprintf(stderr, "flow.c:%d: expected %s '%s', got %s '%s'\n", line,
            paimon_error_code_name(code), text, paimon_error_code_name(paimon_error_code(error)),
            error ? paimon_error_message(error) : "");
    exit(1);
  }
  paimon_error_destroy(error);
}

#define OK(call) expect((call), PAIMON_OK, "", __LINE__)
#define REFUSED(call, code, text) expect((call), PAIMON_##code, text, __LINE__)
#define CHECK(condition) OK((condition) ? NULL : paimon_error_new(PAIMON_INTERNAL, #condition))

/* Up to four rows of (id INT, name STRING, _VALUE_KIND TINYINT), with one letter as the name. */
typedef struct {
  int32_t ids[4], offsets[5];
  char names[4];
  int8_t kinds[4];
  const void* buffers[4][3];
  struct ArrowArray columns[3], *column_pointers[3];
} rows;

static int live_batches;

static void release_column(struct ArrowArray* array) { array->release = NULL; }
static void release_schema(struct ArrowSchema* schema) { schema->release = NULL; }
static void release_batch(struct ArrowArray* array) {
  free(array->private_data);
  array->release = NULL;
  live_batches--;
}

static struct ArrowSchema fields[] = {
    {.format = "i", .name = "id", .release = release_schema},
    {.format = "u", .name = "name", .flags = ARROW_FLAG_NULLABLE, .release = release_schema},
    {.format = "c", .name = "_VALUE_KIND", .release = release_schema}};
static struct ArrowSchema* field_pointers[] = {&fields[0], &fields[1], &fields[2]};
static const struct ArrowSchema schema = {
    .format = "+s", .n_children = 3, .children = field_pointers, .release = release_schema};

/* "+1a-2b" inserts (1, "a") and deletes (2, "b"). */
static struct ArrowArray make_batch(const char* changes) {
  rows* data = calloc(1, sizeof *data);
  const int count = (int)strlen(changes) / 3;
  for (int row = 0; row < count; row++, changes += 3) {
    data->kinds[row] = changes[0] == '-' ? 3 : 0;
    data->ids[row] = changes[1] - '0';
    data->names[row] = changes[2];
    data->offsets[row + 1] = row + 1;
  }
  data->buffers[0][1] = data->ids;
  data->buffers[1][1] = data->offsets;
  data->buffers[1][2] = data->names;
  data->buffers[2][1] = data->kinds;
  for (int column = 0; column < 3; column++) {
    data->columns[column] = (struct ArrowArray){.length = count,
                                                .n_buffers = column == 1 ? 3 : 2,
                                                .buffers = data->buffers[column],
                                                .release = release_column};
    data->column_pointers[column] = &data->columns[column];
  }
  live_batches++;
  return (struct ArrowArray){.length = count,
                             .n_buffers = 1,
                             .buffers = data->buffers[3],
                             .n_children = 3,
                             .children = data->column_pointers,
                             .release = release_batch,
                             .private_data = data};
}

static paimon_write* new_writer(const paimon_table* table) {
  paimon_write_context* context;
  paimon_write* writer;
  OK(paimon_write_context_new(table, "job", &context));
  OK(paimon_write_new(context, &writer));
  paimon_write_context_destroy(context);
  return writer;
}

/* Destroys the writer, and gives the id of the snapshot. */
static int64_t write_and_commit(const paimon_table* table, paimon_write* writer,
                                const char* changes) {
  struct ArrowArray batch = make_batch(changes);
  paimon_commit_messages* messages;
  paimon_commit_context* context;
  paimon_commit* commit;
  int64_t snapshot;
  OK(paimon_write_batch(writer, &schema, &batch));
  OK(paimon_write_prepare_commit(writer, PAIMON_BATCH_COMMIT, &messages));
  paimon_write_destroy(writer);
  OK(paimon_commit_context_new(table, "job", &context));
  OK(paimon_commit_new(context, &commit));
  OK(paimon_commit_apply(commit, messages, PAIMON_BATCH_COMMIT, &snapshot));
  paimon_commit_messages_destroy(messages);
  paimon_commit_context_destroy(context);
  paimon_commit_destroy(commit);
  return snapshot;
}

/* The table has one bucket, and so one split. The stream outlives every handle made here. */
static struct ArrowArrayStream open_stream(const paimon_table* table,
                                           const paimon_predicate* filter) {
  paimon_scan_context* scan_context;
  paimon_read_context* read_context;
  paimon_scan* scan;
  paimon_plan* plan;
  paimon_read* read;
  struct ArrowArrayStream stream;
  OK(paimon_scan_context_new(table, &scan_context));
  OK(paimon_scan_context_set_filter(scan_context, filter));
  OK(paimon_scan_new(scan_context, &scan));
  OK(paimon_scan_next_plan(scan, &plan));
  CHECK(paimon_plan_split_count(plan) == 1 && !paimon_plan_split(plan, 1));
  OK(paimon_read_context_new(table, &read_context));
  OK(paimon_read_context_set_filter(read_context, filter));
  OK(paimon_read_new(read_context, &read));
  OK(paimon_read_split(read, paimon_plan_split(plan, 0), &stream));
  paimon_scan_context_destroy(scan_context);
  paimon_read_context_destroy(read_context);
  paimon_scan_destroy(scan);
  paimon_plan_destroy(plan);
  paimon_read_destroy(read);
  return stream;
}

/* `expected` is like "1a2b". */
static bool has_rows(const paimon_table* table, const paimon_predicate* filter,
                     const char* expected) {
  struct ArrowArrayStream stream = open_stream(table, filter);
  struct ArrowArray batch;
  char found[32] = "", *end = found;
  int status;
  while ((status = stream.get_next(&stream, &batch)) == 0 && batch.release) {
    const struct ArrowArray *ids = batch.children[0], *names = batch.children[1];
    for (int64_t row = 0; row < batch.length; row++) {
      const int32_t start = ((const int32_t*)names->buffers[1])[names->offset + row];
      *end++ = (char)('0' + ((const int32_t*)ids->buffers[1])[ids->offset + row]);
      *end++ = ((const char*)names->buffers[2])[start];
    }
    batch.release(&batch);
  }
  stream.release(&stream);
  return status == 0 && strcmp(found, expected) == 0;
}

static void filter_applies_to_merged_rows(const paimon_table* table) {
  const char* column[] = {"name"};
  paimon_literals* literals;
  paimon_predicate* filter;
  OK(paimon_literals_new(&literals));
  OK(paimon_literals_append_string(literals, "b", 1));
  OK(paimon_literals_append_string(literals, "d", 1));
  OK(paimon_predicate_new_leaf(PAIMON_OP_IN, column, 1, literals, &filter));
  paimon_literals_destroy(literals);
  CHECK(has_rows(table, filter, "4d"));
  paimon_predicate_destroy(filter);
}

static void the_key_is_listed(const paimon_table* table) {
  paimon_strings* names;
  OK(paimon_table_list_primary_keys(table, &names));
  CHECK(paimon_strings_count(names) == 1 && strcmp(paimon_strings_get(names, 0), "id") == 0);
  paimon_strings_destroy(names);
}

/* Outputs other than the last are zero after a failure, too. */
static void no_output_keeps_its_old_value(void) {
  int64_t offset = 7, length = 7;
  uint64_t rows = 7;
  paimon_buffer* uri;
  REFUSED(paimon_blob_descriptor_decode((const uint8_t*)"x", 1, &offset, &length, &uri),
          INVALID_ARGUMENT, "descriptor");
  CHECK(offset == 0 && length == 0 && !uri);
  CHECK(!paimon_plan_exact_row_count(NULL, &rows) && rows == 0);
}

static void bad_arguments_are_refused(const paimon_catalog* catalog) {
  const paimon_identifier missing = {"shop", "nothing", NULL};
  const paimon_option not_utf8 = {"key", "\xff"};
  paimon_table* table = (paimon_table*)&table;
  struct ArrowArrayStream stream;
  struct ArrowArray batch = make_batch("+1a");
  REFUSED(paimon_catalog_load_table(catalog, &missing, NULL, 0, &table), NOT_FOUND, "shop.nothing");
  CHECK(table == NULL && strcmp(paimon_error_code_name(PAIMON_NOT_FOUND), "NOT_FOUND") == 0);
  REFUSED(paimon_catalog_load_table(NULL, &missing, NULL, 0, &table), INVALID_ARGUMENT,
          "'catalog' is NULL");
  REFUSED(paimon_catalog_load_table(catalog, &missing, NULL, 0, NULL), INVALID_ARGUMENT,
          "'out' is NULL");
  REFUSED(paimon_catalog_load_table(catalog, &missing, NULL, 1, &table), INVALID_ARGUMENT,
          "'options' is NULL");
  REFUSED(paimon_catalog_load_table(catalog, &missing, &not_utf8, 1, &table), INVALID_ARGUMENT,
          "not UTF-8");
  REFUSED(paimon_read_split(NULL, NULL, &stream), INVALID_ARGUMENT, "'read' is NULL");
  REFUSED(paimon_write_batch(NULL, &schema, &batch), INVALID_ARGUMENT, "'writer' is NULL");
  CHECK(!stream.release && !batch.release && live_batches == 0);

  /* The zero byte in the key must not cut the message short. */
  paimon_table_definition* definition;
  REFUSED(paimon_table_definition_new_from_json("{\"a\\u0000b\": 1}", &definition),
          INVALID_ARGUMENT, "'a\\0b'");
}

static void bad_batches_leave_the_writer_usable(const paimon_table* table) {
  paimon_write* writer = new_writer(table);
  struct ArrowArray batch = make_batch("+7x");
  fields[0].format = "f";
  REFUSED(paimon_write_batch(writer, &schema, &batch), INVALID_ARGUMENT, "column 'id'");
  fields[0].format = "?";
  batch = make_batch("+7x");
  REFUSED(paimon_write_batch(writer, &schema, &batch), INVALID_ARGUMENT, "invalid Arrow schema");
  fields[0].format = "i";
  REFUSED(paimon_write_batch(writer, &schema, &batch), INVALID_ARGUMENT, "released");

  batch = make_batch("+7\xff");
  REFUSED(paimon_write_batch(writer, &schema, &batch), INVALID_ARGUMENT, "not UTF-8");
  batch = make_batch("+7x+8y");
  ((rows*)batch.private_data)->offsets[1] = 9;
  REFUSED(paimon_write_batch(writer, &schema, &batch), INVALID_ARGUMENT, "offsets");
  batch = make_batch("+7x");
  batch.length = 3;
  REFUSED(paimon_write_batch(writer, &schema, &batch), INVALID_ARGUMENT, "invalid Arrow array");
  batch = make_batch("+7x");
  batch.n_children = 2;
  REFUSED(paimon_write_batch(writer, &schema, &batch), INVALID_ARGUMENT, "children");
  CHECK(write_and_commit(table, writer, "+5e") == 3);

  writer = new_writer(table);
  batch = make_batch("+9z");
  OK(paimon_write_batch(writer, &schema, &batch));
  paimon_write_destroy(writer);
  CHECK(live_batches == 0 && has_rows(table, NULL, "1a2B4d5e"));
}

static void a_truncated_file_is_corrupt(const paimon_table* table) {
  static char content[1 << 16];
  char pattern[4096];
  glob_t files;
  snprintf(pattern, sizeof pattern, "%s/bucket-0/*", paimon_table_location(table));
  CHECK(glob(pattern, 0, NULL, &files) == 0 && files.gl_pathc == 3);
  const char* path = files.gl_pathv[0];
  FILE* file = fopen(path, "r+b");
  const size_t size = fread(content, 1, sizeof content, file);
  CHECK(truncate(path, (off_t)size / 2) == 0);

  struct ArrowArrayStream stream = open_stream(table, NULL);
  struct ArrowArray batch;
  while (stream.get_next(&stream, &batch) == 0 && batch.release) batch.release(&batch);
  CHECK(stream.get_next(&stream, &batch) == EBADMSG && !batch.release);
  const char* text = stream.get_last_error(&stream);
  CHECK(paimon_error_code_from_text(text) == PAIMON_CORRUPT && strstr(text, path));
  stream.release(&stream);

  rewind(file);
  CHECK(fwrite(content, 1, size, file) == size && fclose(file) == 0);
  CHECK(has_rows(table, NULL, "1a2B4d5e"));
  globfree(&files);
}

int main(int argc, char** argv) {
  unsigned major, minor, patch;
  CHECK(argc == 2 && paimon_loaded_abi_version() == PAIMON_ABI_VERSION);
  CHECK(sscanf(paimon_release_version(), "%u.%u.%u", &major, &minor, &patch) == 3);
  const paimon_option options[] = {{"warehouse", argv[1]}};
  const paimon_identifier orders = {"shop", "orders", NULL};
  const char* key[] = {"id"};
  struct ArrowSchema columns = schema;
  columns.n_children = 2;

  paimon_runtime* runtime;
  paimon_catalog* catalog;
  paimon_table_definition* definition;
  paimon_table* table;
  OK(paimon_runtime_new(NULL, &runtime));
  OK(paimon_catalog_open(runtime, options, 1, &catalog));
  paimon_runtime_destroy(runtime);
  OK(paimon_catalog_add_database(catalog, "shop", NULL, 0, false));
  OK(paimon_table_definition_new(&columns, &definition));
  OK(paimon_table_definition_set_primary_keys(definition, key, 1));
  OK(paimon_table_definition_set_option(definition, "bucket", "1"));
  OK(paimon_catalog_add_table(catalog, &orders, definition, false));
  paimon_table_definition_destroy(definition);
  OK(paimon_catalog_load_table(catalog, &orders, NULL, 0, &table));
  the_key_is_listed(table);
  no_output_keeps_its_old_value();
  bad_arguments_are_refused(catalog);
  paimon_catalog_destroy(catalog);

  CHECK(write_and_commit(table, new_writer(table), "+3c+1a+2b") == 1);
  CHECK(write_and_commit(table, new_writer(table), "+2B-3c+4d") == 2);
  CHECK(has_rows(table, NULL, "1a2B4d"));
  filter_applies_to_merged_rows(table);
  bad_batches_leave_the_writer_usable(table);
  a_truncated_file_is_corrupt(table);
  paimon_table_destroy(table);
  return 0;
}

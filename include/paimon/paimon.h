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
 * fail, and answer 0 or NULL for a NULL handle. The library never prints, and never unwinds into
 * its caller.
 *
 * Ownership. Handle arguments are borrowed; strings, arrays and bytes are copied. What arrives in
 * an `out` parameter is yours, and is NULL or 0 after a failure. A returned `const` pointer lives
 * as long as the handle it came from. Handles keep alive what they were made from, so they can be
 * destroyed in any order. `_destroy(NULL)` does nothing.
 *
 * Threads. Calls block. A handle passed as `const` may be used by many threads at once; any other
 * by one thread at a time. No handle is tied to a thread.
 *
 * Arrow. Input arrays are moved, also when the call fails, and may be released later on any
 * thread. Input schemas are borrowed. Outputs fill your struct, have `release == NULL` after a
 * failure, and stay valid when every handle is gone. A stream that has failed keeps failing;
 * `paimon_error_code_from_text` maps the text of its `get_last_error` to a code.
 *
 * Callbacks. A table of callbacks starts with `struct_size`, which you set to its sizeof. It is
 * copied, and its `destroy` is called exactly once, also when the call fails. Callbacks may run
 * on any thread, also at the same time, and must not throw.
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
#define PAIMON_ABI_VERSION 1

/**
 * What `paimon_error_code` gives for NULL.
 */
#define PAIMON_OK 0

/**
 * An argument, option or batch is wrong. Nothing was changed.
 */
#define PAIMON_INVALID_ARGUMENT 1

/**
 * The handle cannot do this any more: it failed earlier, or was inherited through `fork`.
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
 * Bytes that you own. Shared between threads.
 */
typedef struct paimon_buffer paimon_buffer;

/**
 * Why a call failed. Shared between threads.
 */
typedef struct paimon_error paimon_error;

/**
 * Threads, caches and hooks, for any number of tables. Shared between threads.
 */
typedef struct paimon_runtime paimon_runtime;

/**
 * The settings of a runtime. One thread at a time.
 */
typedef struct paimon_runtime_context paimon_runtime_context;

/**
 * A list of strings that you own. Shared between threads.
 */
typedef struct paimon_strings paimon_strings;

/**
 * The host's log. The strings last until `log` returns.
 */
typedef struct paimon_logger {
  size_t struct_size;
  void *user_data;
  void (*destroy)(void *user_data);
  void (*log)(void *user_data, int32_t level, const char *target, const char *message);
} paimon_logger;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * The `PAIMON_ABI_VERSION` that the loaded library was built with. It serves programs built
 * against that version or an earlier one.
 */
int32_t paimon_abi_version(void);

/**
 * The release of the loaded library, as "major.minor.patch". Never freed.
 */
const char *paimon_release_version(void);

/**
 * Makes an error for a callback to return, or for you to destroy. An unknown code becomes
 * INTERNAL. Never returns NULL.
 */
paimon_error *paimon_error_new(int32_t code, const char *message);

/**
 * One of the codes above; `PAIMON_OK` for NULL.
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
 * - `metadata-cache.size`: memory for parsed metadata, by default `128 mb`.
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
 * Gives up this reference. The threads are joined once everything made from the runtime is gone.
 */
void paimon_runtime_destroy(paimon_runtime *runtime);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* PAIMON_PAIMON_H */

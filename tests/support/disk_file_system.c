/* The example file system as a shared object. The test binary exports no symbols, so it hands over
 * the two functions that the example calls. */
#define _GNU_SOURCE
#include "disk_file_system.h"

static __typeof__(paimon_error_new)* error_new;
static __typeof__(paimon_listing_add)* listing_add;

paimon_error* paimon_error_new(int32_t code, const char* message) {
  return error_new(code, message);
}

paimon_error* paimon_listing_add(paimon_listing* listing, const char* name, uint64_t size,
                                 bool is_directory, int64_t modified) {
  return listing_add(listing, name, size, is_directory, modified);
}

const paimon_file_system_callbacks* link_callbacks(__typeof__(error_new) new_error,
                                                   __typeof__(listing_add) add) {
  error_new = new_error;
  listing_add = add;
  return &disk_callbacks;
}

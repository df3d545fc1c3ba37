/* A host file system in plain C, to start your own from. It serves the local disk, and reads
 * `disk:///a/b` as `/a/b`. Define _GNU_SOURCE before any include. */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <paimon/paimon.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct disk_file {
  int descriptor;
  char* path;
} disk_file;

static const char* disk_path(const char* path) {
  return strncmp(path, "disk://", 7) == 0 ? path + 7 : path;
}

/* NULL if the system call succeeded. */
static paimon_error* disk_outcome(bool succeeded) {
  if (succeeded) return NULL;
  const int32_t code = errno == ENOENT || errno == ENOTDIR ? PAIMON_NOT_FOUND
                       : errno == EEXIST                   ? PAIMON_ALREADY_EXISTS
                       : errno == EACCES                   ? PAIMON_PERMISSION_DENIED
                                                           : PAIMON_IO;
  return paimon_error_new(code, strerror(errno));
}

/* Failures show when the path is used. */
static void disk_make_parents(const char* path) {
  char* copy = strdup(path);
  for (char* slash = strchr(copy + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(copy, 0777);
    *slash = '/';
  }
  free(copy);
}

static bool disk_sync_parent(const char* path) {
  char* parent = strndup(path, (size_t)(strrchr(path, '/') + 1 - path));
  const int descriptor = open(parent, O_RDONLY | O_CLOEXEC);
  const bool synced = descriptor >= 0 && fsync(descriptor) == 0;
  if (descriptor >= 0) close(descriptor);
  free(parent);
  return synced;
}

static paimon_error* disk_wrap(int descriptor, const char* path, void** out) {
  if (descriptor < 0) return disk_outcome(false);
  disk_file* file = (disk_file*)malloc(sizeof(disk_file));
  file->descriptor = descriptor;
  file->path = strdup(path);
  *out = file;
  return NULL;
}

static void disk_close(void* self, void* file) {
  (void)self;
  close(((disk_file*)file)->descriptor);
  free(((disk_file*)file)->path);
  free(file);
}

static paimon_error* disk_open(void* self, const paimon_scope* scope, const char* path,
                               int64_t* size, void** file) {
  (void)self, (void)scope;
  const int descriptor = open(disk_path(path), O_RDONLY | O_CLOEXEC);
  if (descriptor >= 0) *size = lseek(descriptor, 0, SEEK_END);
  return disk_wrap(descriptor, path, file);
}

static paimon_error* disk_read(void* self, const paimon_scope* scope, void* file, uint64_t offset,
                               uint8_t* buffer, size_t length, size_t* count) {
  (void)self, (void)scope;
  const ssize_t read = pread(((disk_file*)file)->descriptor, buffer, length, (off_t)offset);
  *count = (size_t)read;
  return disk_outcome(read >= 0);
}

static paimon_error* disk_create(void* self, const paimon_scope* scope, const char* path,
                                 void** file) {
  (void)self, (void)scope;
  path = disk_path(path);
  disk_make_parents(path);
  return disk_wrap(open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666), path, file);
}

static bool disk_write_all(int descriptor, const uint8_t* bytes, size_t length) {
  while (length > 0) {
    const ssize_t written = write(descriptor, bytes, length);
    if (written < 0) return false;
    bytes += written;
    length -= (size_t)written;
  }
  return true;
}

static paimon_error* disk_write(void* self, const paimon_scope* scope, void* file,
                                const uint8_t* bytes, size_t length) {
  (void)self, (void)scope;
  return disk_outcome(disk_write_all(((disk_file*)file)->descriptor, bytes, length));
}

static paimon_error* disk_finish(void* self, const paimon_scope* scope, void* file) {
  (void)scope;
  const disk_file* written = (disk_file*)file;
  paimon_error* error =
      disk_outcome(fsync(written->descriptor) == 0 && disk_sync_parent(written->path));
  if (!error) disk_close(self, file);
  return error;
}

static void disk_discard(void* self, void* file) {
  unlink(((disk_file*)file)->path);
  disk_close(self, file);
}

/* `link` fails if the name is taken. Checking first and then renaming would lose commits. */
static paimon_error* disk_put(void* self, const paimon_scope* scope, const char* path,
                              const uint8_t* bytes, size_t length, bool only_if_absent) {
  (void)self, (void)scope;
  path = disk_path(path);
  disk_make_parents(path);
  char* staged = NULL;
  if (asprintf(&staged, "%.*s/.XXXXXX", (int)(strrchr(path, '/') - path), path) < 0) {
    return disk_outcome(false);
  }
  const int descriptor = mkostemp(staged, O_CLOEXEC);
  paimon_error* error = disk_outcome(
      descriptor >= 0 && fchmod(descriptor, 0644) == 0 &&
      disk_write_all(descriptor, bytes, length) && fsync(descriptor) == 0 &&
      (only_if_absent ? link(staged, path) : rename(staged, path)) == 0 && disk_sync_parent(path));
  if (descriptor >= 0) {
    close(descriptor);
    if (error || only_if_absent) unlink(staged);
  }
  free(staged);
  return error;
}

static paimon_error* disk_stat(void* self, const paimon_scope* scope, const char* path,
                               uint64_t* size, bool* is_directory, int64_t* modified) {
  (void)self, (void)scope;
  struct stat found;
  if (stat(disk_path(path), &found) != 0) return disk_outcome(false);
  *size = (uint64_t)found.st_size;
  *is_directory = S_ISDIR(found.st_mode);
  *modified = (int64_t)found.st_mtime * 1000;
  return NULL;
}

static paimon_error* disk_list(void* self, const paimon_scope* scope, const char* path,
                               paimon_listing* listing) {
  (void)self, (void)scope;
  DIR* directory = opendir(disk_path(path));
  if (!directory) return disk_outcome(false);
  paimon_error* error = NULL;
  for (const struct dirent* child; !error && (child = readdir(directory));) {
    struct stat found;
    if (strcmp(child->d_name, ".") != 0 && strcmp(child->d_name, "..") != 0 &&
        fstatat(dirfd(directory), child->d_name, &found, 0) == 0) {
      error = paimon_listing_add(listing, child->d_name, (uint64_t)found.st_size,
                                 S_ISDIR(found.st_mode), (int64_t)found.st_mtime * 1000);
    }
  }
  closedir(directory);
  return error;
}

static paimon_error* disk_make_directory(void* self, const paimon_scope* scope, const char* path) {
  (void)self, (void)scope;
  disk_make_parents(disk_path(path));
  return disk_outcome(mkdir(disk_path(path), 0777) == 0 || errno == EEXIST);
}

static int disk_remove_one(const char* path, const struct stat* found, int kind, struct FTW* at) {
  (void)found, (void)kind, (void)at;
  return remove(path);
}

static paimon_error* disk_remove(void* self, const paimon_scope* scope, const char* path,
                                 bool recursive) {
  (void)self, (void)scope;
  path = disk_path(path);
  return disk_outcome(
      (recursive ? nftw(path, disk_remove_one, 16, FTW_DEPTH | FTW_PHYS) : remove(path)) == 0);
}

static paimon_error* disk_rename(void* self, const paimon_scope* scope, const char* from,
                                 const char* to) {
  (void)self, (void)scope;
  disk_make_parents(disk_path(to));
  return disk_outcome(
      renameat2(AT_FDCWD, disk_path(from), AT_FDCWD, disk_path(to), RENAME_NOREPLACE) == 0);
}

/* Give these to `paimon_file_system_new`. */
static const paimon_file_system_callbacks disk_callbacks = {
    .struct_size = sizeof(paimon_file_system_callbacks),
    .open = disk_open,
    .read = disk_read,
    .close = disk_close,
    .create = disk_create,
    .write = disk_write,
    .finish = disk_finish,
    .discard = disk_discard,
    .put = disk_put,
    .stat = disk_stat,
    .list = disk_list,
    .make_directory = disk_make_directory,
    .remove = disk_remove,
    .rename = disk_rename,
};

// Times RocksDB on as many keys and bytes as ../lookups.cpp. Its work is easier: the rows are in one
// sorted file, and come back as raw bytes.
// Usage: lookups KEYS EMPTY_DIRECTORY
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/sst_file_writer.h>
#include <rocksdb/table.h>

#include <array>
#include <cstdlib>
#include <memory>

#include "../lookup_timing.hpp"

using Key = std::array<char, 8>;

// The share of keys that five runs of 40% hold, and the bytes of their other columns.
constexpr uint64_t kPresentPercent = 92;
constexpr size_t kRowBytes = 48;

static void Must(const rocksdb::Status& status) {
  if (!status.ok() && !status.IsNotFound()) {
    std::fprintf(stderr, "%s\n", status.ToString().c_str());
    std::exit(1);
  }
}

static Key BigEndian(int64_t number) {
  Key key;
  for (size_t at = 0; at < key.size(); at++) key[at] = static_cast<char>(number >> (56 - 8 * at));
  return key;
}

static rocksdb::Slice SliceOf(const Key& key) { return {key.data(), key.size()}; }

static std::unique_ptr<rocksdb::DB> Fill(const std::string& path, int64_t keys, size_t cache_bytes) {
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = rocksdb::NewLRUCache(cache_bytes);
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  rocksdb::Options options;
  options.create_if_missing = options.error_if_exists = true;
  options.compression = rocksdb::kNoCompression;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));

  rocksdb::SstFileWriter writer(rocksdb::EnvOptions(), options);
  Must(writer.Open(path + ".sst"));
  std::mt19937_64 random(1);
  for (int64_t key = 0; key < keys; key++) {
    const std::string row(kRowBytes, static_cast<char>(key));
    if (random() % 100 < kPresentPercent) Must(writer.Put(SliceOf(BigEndian(key)), row));
  }
  Must(writer.Finish());

  rocksdb::DB* opened = nullptr;
  Must(rocksdb::DB::Open(options, path, &opened));
  std::unique_ptr<rocksdb::DB> db(opened);
  rocksdb::IngestExternalFileOptions ingestion;
  ingestion.move_files = true;
  Must(db->IngestExternalFile({path + ".sst"}, ingestion));
  return db;
}

static auto CallsOf(rocksdb::DB& db) {
  return [&db](const timing::Keys& numbers) {
    std::vector<Key> keys(numbers.size());
    std::transform(numbers.begin(), numbers.end(), keys.begin(), BigEndian);
    return [&db, keys] {
      if (keys.size() == 1) {
        rocksdb::PinnableSlice row;
        return Must(db.Get({}, db.DefaultColumnFamily(), SliceOf(keys[0]), &row));
      }
      std::vector<rocksdb::Slice> slices(keys.size());
      std::transform(keys.begin(), keys.end(), slices.begin(), SliceOf);
      std::vector<rocksdb::PinnableSlice> rows(keys.size());
      std::vector<rocksdb::Status> statuses(keys.size());
      db.MultiGet({}, db.DefaultColumnFamily(), keys.size(), slices.data(), rows.data(),
                  statuses.data());
      std::for_each(statuses.begin(), statuses.end(), Must);
    };
  };
}

int main(int argc, char** argv) {
  if (argc != 3) return std::fprintf(stderr, "usage: %s KEYS EMPTY_DIRECTORY\n", argv[0]), 2;
  const timing::Sizes sizes{std::stoll(argv[1])};
  const std::string directory = argv[2];
  timing::ReportWarm(sizes, CallsOf(*Fill(directory + "/small", sizes.few_keys, 512 << 20)));
  const size_t tenth = sizes.many_keys() * (kRowBytes + sizeof(Key)) / 10;
  timing::ReportBeyondCache(sizes, CallsOf(*Fill(directory + "/large", sizes.many_keys(), tenth)));
}

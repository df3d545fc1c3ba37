// BLOBs: copying one by descriptor, reading it by range, and collecting packs.
#include <chrono>
#include <fstream>
#include <thread>

#include "support.hpp"

static Column OneBlob(const std::string& value) {
  const std::vector<int64_t> offsets{0, static_cast<int64_t>(value.size())};
  return {"v", "Z", 1, {"", BytesOf(offsets), value}};
}

static std::string OnlyValue(const Table& table) {
  const Read read = Must(ReadContextBuilder(table).SetProjection({"v"}).Finish());
  BatchStream stream = Must(read.ReadPlan(PlanOf(table)));
  UniqueArray batch = Must(stream.Next());
  const ArrowArray& column = *batch->children[0];
  CHECK(column.length == 1);
  const int64_t* offsets = static_cast<const int64_t*>(column.buffers[1]) + column.offset;
  const char* bytes = static_cast<const char*>(column.buffers[2]);
  return std::string(bytes + offsets[0], bytes + offsets[1]);
}

static Table Media(const Warehouse& warehouse, Options options) {
  options.insert({{"primary-key", "k"}, {"bucket", "1"}});
  return warehouse.Create("t", {{"k", "INT"}, {"v", "BLOB"}}, options);
}

TEST(a_file_is_copied_by_descriptor_and_read_by_range) {
  const Table table = Media(warehouse, {{"blob-as-descriptor", "true"}});
  const std::string file = warehouse.path + "/outside";
  std::ofstream(file) << "--0123456789";
  Insert(table, {Int32s("k", {1}), OneBlob(Must(BlobDescriptor{file, 2}.Encode()))});
  CHECK(std::remove(file.c_str()) == 0);

  const std::string stored = OnlyValue(table);
  BlobDescriptor parts = Must(BlobDescriptor::Decode(stored));
  CHECK(parts.uri.find(".managed.blob") != std::string::npos);
  CHECK(parts.offset == 4 && parts.length == 10);
  const Blob blob = Must(Blob::Open(table, stored));
  char buffer[4];
  CHECK(blob.size() == 10);
  CHECK(Must(blob.ReadAt(3, buffer, 4)) == 4 && std::string(buffer, 4) == "3456");
  CHECK(Must(blob.ReadAt(8, buffer, 4)) == 2 && std::string(buffer, 2) == "89");
  CHECK(Must(blob.ReadAt(UINT64_MAX, buffer, 4)) == 0);

  Refused(blob.ReadAt(0, nullptr, 4), PAIMON_INVALID_ARGUMENT, "buffer");
  Refused(Blob::Open(table, "raw bytes"), PAIMON_INVALID_ARGUMENT, "no BLOB descriptor");
  Refused(BlobDescriptor::Decode(""), PAIMON_INVALID_ARGUMENT, "no BLOB descriptor");
  Refused(BlobDescriptor{file, -1}.Encode(), PAIMON_INVALID_ARGUMENT, "offset");
  parts.length = INT64_MAX;
  Refused(Blob::Open(table, Must(parts.Encode())), PAIMON_CORRUPT, ".managed.blob");
}

TEST(the_pack_of_an_abandoned_write_is_collected) {
  using namespace std::chrono;
  const Table table = Media(warehouse, {});
  Insert(table, {Int32s("k", {1}), OneBlob("kept")});
  Prepare(table, {Int32s("k", {1}), OneBlob("lost")});
  std::this_thread::sleep_for(milliseconds(2));
  const int64_t now = duration_cast<milliseconds>(system_clock::now().time_since_epoch()).count();

  CHECK(Must(CollectBlobPacks(table)).paths.empty());
  const CollectedPacks listed = Must(CollectBlobPacks(table, now, /*dry_run=*/true));
  CHECK(listed.paths.size() == 1 && listed.bytes == 26);
  CHECK(Must(CollectBlobPacks(table, now)).paths == listed.paths);
  CHECK(Must(CollectBlobPacks(table, now)).bytes == 0);
  CHECK(OnlyValue(table) == "kept");
}

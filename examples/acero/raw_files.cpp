// libpaimon plans, and the engine's own Parquet reader, here Arrow's, reads every split that it
// can. The rows go to standard output as an Arrow IPC stream.
//   raw_files PATH
#include <arrow/array.h>
#include <arrow/c/bridge.h>
#include <arrow/compute/cast.h>
#include <arrow/io/file.h>
#include <arrow/io/stdio.h>
#include <arrow/ipc/writer.h>
#include <arrow/table.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>

#include <iostream>
#include <optional>

#include "bridge.hpp"

using Rows = std::shared_ptr<arrow::Table>;
using Schema = std::shared_ptr<arrow::Schema>;

struct RawFile {
  std::string path;
  std::vector<std::string> names;  // For each of the table's columns; "" if the file lacks it.
};

static arrow::Result<Rows> Collect(paimon::Result<paimon::BatchStream> result) {
  ARROW_ASSIGN_OR_RAISE(auto stream, ToArrow(std::move(result)));
  ARROW_ASSIGN_OR_RAISE(const auto reader, arrow::ImportRecordBatchReader(stream.get()));
  return reader->ToTable();
}

static arrow::Result<Schema> Import(paimon::Result<paimon::UniqueSchema> result) {
  ARROW_ASSIGN_OR_RAISE(auto schema, ToArrow(std::move(result)));
  return arrow::ImportSchema(schema.get());
}

static std::string FieldId(const arrow::Field& field) {
  return field.metadata()->Get("PARQUET:field_id").ValueOr("");
}

// Nothing if a column needs more than this small reader does: a cast, or matching inside it.
static std::optional<std::vector<std::string>> NamesIn(const arrow::Schema& stored,
                                                       const arrow::Schema& wanted) {
  std::vector<std::string> names;
  for (const auto& column : wanted.fields()) {
    names.emplace_back();
    for (const auto& old : stored.fields()) {
      if (FieldId(*old) != FieldId(*column)) continue;
      if (old->type()->num_fields() > 0 || !old->type()->Equals(column->type())) return {};
      names.back() = old->name();
    }
  }
  return names;
}

// The files of a split, or none if it has to be left to the library.
static arrow::Result<std::vector<RawFile>> ListRawFiles(const paimon::Table& table,
                                                        paimon::SplitView split,
                                                        const arrow::Schema& wanted) {
  std::vector<RawFile> files;
  if (!split.is_raw()) return files;
  ARROW_ASSIGN_OR_RAISE(const Rows listing, Collect(split.GetRawFiles()));
  for (int64_t row = 0; row < listing->num_rows(); row++) {
    ARROW_ASSIGN_OR_RAISE(auto path, listing->GetColumnByName("path")->GetScalar(row));
    ARROW_ASSIGN_OR_RAISE(auto format, listing->GetColumnByName("format")->GetScalar(row));
    ARROW_ASSIGN_OR_RAISE(auto id, listing->GetColumnByName("schema_id")->GetScalar(row));
    ARROW_ASSIGN_OR_RAISE(const Schema stored, Import(table.GetSchema(std::stoll(id->ToString()))));
    const auto names = NamesIn(*stored, wanted);
    if (!names || format->ToString() != "parquet") return std::vector<RawFile>();
    files.push_back({path->ToString(), *names});
  }
  return files;
}

static arrow::Result<Rows> ReadParquet(const RawFile& file, const Schema& wanted) {
  ARROW_ASSIGN_OR_RAISE(const auto input, arrow::io::ReadableFile::Open(file.path));
  ARROW_ASSIGN_OR_RAISE(auto reader, parquet::arrow::OpenFile(input, arrow::default_memory_pool()));
  Rows stored;
  ARROW_RETURN_NOT_OK(reader->ReadTable(&stored));

  arrow::ChunkedArrayVector columns;
  for (int i = 0; i < wanted->num_fields(); i++) {
    const auto& type = wanted->field(i)->type();
    if (file.names[i].empty()) {
      ARROW_ASSIGN_OR_RAISE(const auto nulls, arrow::MakeArrayOfNull(type, stored->num_rows()));
      columns.push_back(std::make_shared<arrow::ChunkedArray>(nulls));
    } else if (const auto column = stored->GetColumnByName(file.names[i])) {
      // Parquet may store a timestamp in another unit, or without its zone.
      ARROW_ASSIGN_OR_RAISE(const auto converted, arrow::compute::Cast(column, type));
      columns.push_back(converted.chunked_array());
    } else {
      return arrow::Status::IOError(file.path, " lacks the column ", file.names[i]);
    }
  }
  return arrow::Table::Make(wanted, columns, stored->num_rows());
}

// Writes the runs of rows between the deleted ones.
static arrow::Status WriteLiveRows(const paimon::Table& table, paimon::SplitView split, size_t file,
                                   const arrow::Table& rows, arrow::ipc::RecordBatchWriter& out) {
  ARROW_ASSIGN_OR_RAISE(auto exported, ToArrow(split.GetDeletedPositions(table, file)));
  ARROW_ASSIGN_OR_RAISE(const auto deleted, arrow::ImportArray(exported.get(), arrow::int64()));
  int64_t start = 0;
  for (const auto position : static_cast<const arrow::Int64Array&>(*deleted)) {
    ARROW_RETURN_NOT_OK(out.WriteTable(*rows.Slice(start, *position - start)));
    start = *position + 1;
  }
  return out.WriteTable(*rows.Slice(start));
}

static arrow::Status Run(const char* path) {
  ARROW_ASSIGN_OR_RAISE(const auto runtime, ToArrow(paimon::Runtime::Create()));
  ARROW_ASSIGN_OR_RAISE(const auto table, ToArrow(paimon::Table::Open(runtime, path)));
  ARROW_ASSIGN_OR_RAISE(auto scan, ToArrow(paimon::ScanContextBuilder(table).Finish()));
  ARROW_ASSIGN_OR_RAISE(const auto plan, ToArrow(scan.NextPlan()));
  ARROW_ASSIGN_OR_RAISE(const auto read, ToArrow(paimon::ReadContextBuilder(table).Finish()));
  ARROW_ASSIGN_OR_RAISE(const Schema schema, Import(read.GetSchema()));
  arrow::io::StdoutStream standard_output;
  ARROW_ASSIGN_OR_RAISE(const auto out, arrow::ipc::MakeStreamWriter(&standard_output, schema));

  for (const paimon::SplitView split : plan.splits()) {
    ARROW_ASSIGN_OR_RAISE(const auto files, ListRawFiles(table, split, *schema));
    std::cerr << "Bucket " << split.bucket() << ": " << (files.empty() ? "libpaimon\n" : "raw\n");
    if (files.empty()) {
      ARROW_ASSIGN_OR_RAISE(const Rows rows, Collect(read.ReadSplit(split)));
      ARROW_RETURN_NOT_OK(out->WriteTable(*rows));
    }
    for (size_t file = 0; file < files.size(); file++) {
      ARROW_ASSIGN_OR_RAISE(const Rows rows, ReadParquet(files[file], schema));
      ARROW_RETURN_NOT_OK(WriteLiveRows(table, split, file, *rows, *out));
    }
  }
  return out->Close();
}

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: " << argv[0] << " PATH\n";
    return 2;
  }
  const arrow::Status status = Run(argv[1]);
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}

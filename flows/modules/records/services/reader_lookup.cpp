#include <algorithm>

#include <sluice/flows/modules/records/services/service_selector.hpp>
#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/threads.hpp>

namespace sluice::records_module {
namespace {

using namespace records;
using records::Record;  // and not sluice::Record

/// Gives the schema and the records that another reader finds.
class DelegatingParser final : public RecordParser {
 public:
  DelegatingParser(const RecordReader& reader, FlowFile flowfile) : reader_(reader), flowfile_(std::move(flowfile)) {}

  void allow_ragged_rows() override { mode_ = RecordReadMode::raw; }
  SchemaPtr own_schema() override { return source().schema(); }
  std::vector<std::string> known_names() override { return source().columns(); }

  bool next(Record& record) override {
    try {
      if (!source().next(record)) return false;
    } catch (const Error& error) {
      throw Error(record_failure_reason(error, source_.get()));
    }
    if (mode_ == RecordReadMode::raw && record.cell_count_error.empty()) apply_formats(record);
    return true;
  }

  std::uint64_t progress() const override { return source_ ? source_->progress() : 0; }

  std::string location() const override {
    // The record's number comes first, and the caller adds its own.
    const std::string whole = source_ ? source_->location() : "";
    const std::size_t comma = whole.find(", ");
    return comma == std::string::npos ? "" : whole.substr(comma + 2);
  }

 private:
  RecordSource& source() {
    if (source_) return *source_;
    source_ = reader_.open(flowfile_, mode_);
    while (!source_->prepare()) check_interruption();
    return *source_;
  }

  /// A caller that converts the values itself does not know the reader's patterns for dates and numbers.
  void apply_formats(Record& record) const {
    const bool is_textual = reader_.typing() == Typing::textual;
    const ValueFormats& formats = reader_.formats();
    record.fields = source_->with_inferred_kinds(record);
    if (!formats.date && !formats.time && !formats.timestamp && formats.numbers.is_default()) return;
    record.fields = Coercion{formats, record.arena, true, is_textual}.to(*source_->schema(), record.fields);
  }

  const RecordReader& reader_;
  FlowFile flowfile_;
  RecordReadMode mode_ = RecordReadMode::conformed;
  std::unique_ptr<RecordSource> source_;
};

Typing typing_of_readers(const Setup& setup) {
  const auto is_textual = [&](const std::string& name) {
    return setup.service<RecordReader>(name)->typing() == Typing::textual;
  };
  return std::ranges::any_of(setup.dynamic_names(), is_textual) ? Typing::textual : Typing::typed;
}

class ReaderLookup final : public RecordReader {
 public:
  explicit ReaderLookup(Setup& setup) : RecordReader(setup, typing_of_readers(setup)), readers_(setup) {}

 private:
  std::unique_ptr<RecordParser> parser(const FlowFile& flowfile, const SchemaPtr& /*schema*/) const override {
    return std::make_unique<DelegatingParser>(readers_.select(flowfile), flowfile);
  }

  ServiceSelector<RecordReader> readers_;
};

}  // namespace

Spec reader_lookup_spec() {
  return ServiceSelector<RecordReader>::complete(
      {.type = "ReaderLookup",
       .summary = "Reads each flowfile with the record reader that its attributes name.",
       .details = "A flowfile that names none of the readers fails. A large flowfile is read on one thread. If any of "
                  "the readers is for a format without types, such as CSV, ValidateRecord accepts `\"7\"` as a number "
                  "from all of them.",
       .example = R"({"Service to Use": "${mime.type}", "application/json": "reader"})",
       .create_service = construct_service<ReaderLookup>},
      "${recordreader.name}");
}

}  // namespace sluice::records_module

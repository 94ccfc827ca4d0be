#include <algorithm>

#include <sluice/flows/modules/records/services/service_selector.hpp>
#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/records/reader_selector.hpp>
#include <sluice/flows/sdk/threads.hpp>

namespace sluice::records_module {
namespace {

using namespace records;
using records::Record;  // and not sluice::Record

/// Gives the schema and the records that another reader finds. It serves those who make a RecordSource themselves, as
/// RecordReader::open() goes straight to the other reader.
class DelegatingParser final : public RecordParser {
 public:
  DelegatingParser(const RecordReader& reader, FlowFile flowfile) : reader_(reader), flowfile_(std::move(flowfile)) {}

  SchemaPtr own_schema() override { return source().schema(); }
  std::vector<std::string> known_names() override { return source().columns(); }

  bool next(Record& record) override {
    try {
      return source().next(record);
    } catch (const Error& error) {
      throw Error(record_failure_reason(error, source_.get()));
    }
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
    source_ = reader_.open(flowfile_);
    while (!source_->prepare()) check_interruption();
    return *source_;
  }

  const RecordReader& reader_;
  FlowFile flowfile_;
  std::unique_ptr<RecordSource> source_;
};

Typing typing_of_readers(const Setup& setup) {
  const auto is_textual = [&](const std::string& name) {
    return setup.service<RecordReader>(name)->typing() == Typing::textual;
  };
  return std::ranges::any_of(setup.dynamic_names(), is_textual) ? Typing::textual : Typing::typed;
}

bool any_reader_has_formats(const Setup& setup) {
  return std::ranges::any_of(setup.dynamic_names(), [&](const std::string& name) {
    const RecordReader& reader = *setup.service<RecordReader>(name);
    if (const ReaderSelector* const selector = as_selector(reader)) return selector->has_formats();
    const ValueFormats& formats = reader.formats();
    return formats.date || formats.time || formats.timestamp || !formats.numbers.is_default();
  });
}

class ReaderLookup final : public RecordReader, public ReaderSelector {
 public:
  explicit ReaderLookup(Setup& setup)
      : RecordReader(setup, typing_of_readers(setup)), readers_(setup), has_formats_(any_reader_has_formats(setup)) {}

  const RecordReader& reader_of(const FlowFile& flowfile) const override { return readers_.select(flowfile); }
  bool has_formats() const override { return has_formats_; }

 private:
  std::unique_ptr<RecordParser> parser(const FlowFile& flowfile, const SchemaPtr& /*schema*/) const override {
    return std::make_unique<DelegatingParser>(readers_.select(flowfile), flowfile);
  }

  ServiceSelector<RecordReader> readers_;
  bool has_formats_;
};

}  // namespace

Spec reader_lookup_spec() {
  return ServiceSelector<RecordReader>::complete(
      {.type = "ReaderLookup",
       .summary = "Reads each flowfile with the record reader that its attributes name.",
       .details = "A flowfile that names none of the readers fails. PutDatabaseRecord refuses a lookup if one of the "
                  "readers has its own format for dates, times or numbers.",
       .example = R"({"Service to Use": "${mime.type}", "application/json": "reader"})",
       .create_service = construct_service<ReaderLookup>},
      "${recordreader.name}");
}

}  // namespace sluice::records_module

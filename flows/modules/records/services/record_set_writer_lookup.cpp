#include <sluice/flows/modules/records/services/service_selector.hpp>
#include <sluice/flows/sdk/records/record_writer.hpp>

namespace sluice::records_module {
namespace {

using namespace records;
using records::Record;  // and not sluice::Record

/// Prints for a DelegatingPrinter on another thread.
class ForkedPrinter final : public RecordPrinter {
 public:
  explicit ForkedPrinter(std::unique_ptr<RecordSink> fork) : fork_(std::move(fork)) {}

  void print(const Record& record, std::string& out) override { fork_->print(record, out); }
  std::string mime_type() const override { return {}; }

 private:
  std::unique_ptr<RecordSink> fork_;
};

/// Passes on the bytes that another writer makes of the records.
class DelegatingPrinter final : public RecordPrinter {
 public:
  DelegatingPrinter(const RecordWriter& writer, FlowFile flowfile, SchemaPtr schema)
      : writer_(writer),
        flowfile_(std::move(flowfile)),
        schema_(std::move(schema)),
        sink_(writer.open(flowfile_, schema_)) {}

  void expect_single_record() override { sink_->expect_single_record(); }
  void keep_own_fields() override { sink_ = writer_.open(flowfile_, schema_, RecordWriteMode::raw); }

  void print(const Record& record, std::string& out) override {
    sink_->write(record);
    take_bytes(out);
  }

  void end(std::string& out) override {
    sink_->finish();
    take_bytes(out);
  }

  bool restart() override { return sink_->restart(); }

  std::unique_ptr<RecordPrinter> fork() const override {
    std::unique_ptr<RecordSink> fork = sink_->fork();
    return fork ? std::make_unique<ForkedPrinter>(std::move(fork)) : nullptr;
  }

  void append(std::string_view printed, std::string& out) override {
    sink_->append(printed, 1);  // the caller's sink has the true count
    take_bytes(out);
  }

  std::string mime_type() const override {
    FlowFile marked = flowfile_;
    sink_->set_attributes(marked);
    return marked.get("mime.type").text();
  }

 private:
  void take_bytes(std::string& out) {
    out += sink_->bytes();
    sink_->bytes().clear();
  }

  const RecordWriter& writer_;
  FlowFile flowfile_;
  SchemaPtr schema_;
  std::unique_ptr<RecordSink> sink_;
};

class RecordSetWriterLookup final : public RecordWriter {
 public:
  explicit RecordSetWriterLookup(Setup& setup) : RecordWriter(setup), writers_(setup) {
    for (const std::string& name : setup.dynamic_names()) {
      const RecordWriter& writer = *setup.service<RecordWriter>(name);
      const std::string& strategy = (writer.*&RecordSetWriterLookup::write_strategy)();
      if (strategy == "schema-name" || strategy == "full-schema-attribute" || strategy == "schema-reference-writer") {
        setup.refuse(name, fmt::format("that writer's Schema Write Strategy is {}, which a lookup cannot pass on: use "
                                       "no-schema, or route to a processor for each writer",
                                       strategy));
      }
    }
  }

 private:
  std::unique_ptr<RecordPrinter> printer(const FlowFile& flowfile, const SchemaPtr& schema) const override {
    return std::make_unique<DelegatingPrinter>(writers_.select(flowfile), flowfile, schema);
  }

  ServiceSelector<RecordWriter> writers_;
};

}  // namespace

Spec record_set_writer_lookup_spec() {
  return ServiceSelector<RecordWriter>::complete(
      {.type = "RecordSetWriterLookup",
       .summary = "Writes each flowfile with the record writer that its attributes name.",
       .details = "A flowfile that names none of the writers fails. Their `Schema Write Strategy` must be `no-schema`, "
                  "or one that embeds the schema in the content.",
       .example = R"({"Service to Use": "${output.format}", "json": "writer"})",
       .create_service = construct_service<RecordSetWriterLookup>},
      "${recordsetwriter.name}");
}

}  // namespace sluice::records_module

#include <sluice/flows/sdk/nifi_conversion.hpp>
#include <sluice/flows/sdk/records/record_processor.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::records_module {
namespace {

constexpr auto include_empty = "Include Zero Record FlowFiles";

class ConvertPiece final : public records::PieceConsumer {
 public:
  explicit ConvertPiece(records::PieceOutput output) : output_(std::move(output)) {}

  void take(records::Record& record) override { output_.write(record); }
  std::size_t held_bytes() const override { return output_.held_bytes(); }

  bool commit() override {
    output_.commit();
    return true;
  }

 private:
  records::PieceOutput output_;
};

class ConvertTask final : public records::RecordTask {
 public:
  ConvertTask(records::RecordOutput& output, Relationship success, Relationship empty)
      : output_(output), success_(success), empty_(empty) {}

  void take(records::Record& record) override { output_.write(record); }

  std::unique_ptr<records::PieceConsumer> piece_consumer() override {
    records::PieceOutput output(output_);
    return output ? std::make_unique<ConvertPiece>(std::move(output)) : nullptr;
  }

  Relationship finish(FlowFile& flowfile, Step& /*step*/) override {
    output_.finish_into(flowfile);
    return output_.count() > 0 ? success_ : empty_;
  }

 private:
  records::RecordOutput& output_;
  Relationship success_;
  Relationship empty_;
};

class ConvertRecord final : public records::RecordProcessor {
 public:
  explicit ConvertRecord(Setup& setup)
      : records::RecordProcessor(setup),
        success_(setup.relationship("success")),
        empty_(setup.boolean(include_empty) ? success_ : setup.relationship("empty")) {}

 private:
  std::unique_ptr<records::RecordTask> task(records::RecordContext& context) const override {
    return std::make_unique<ConvertTask>(context.open_output(context.source().schema()), success_, empty_);
  }

  bool allows_guessed_schema() const override { return true; }

  Relationship success_;
  Relationship empty_;
};

/// NiFi's ConvertAvroToJSON needs a reader and a writer here.
void convert_avro_to_json(NifiConversion& old) {
  const std::string schema = old.take("Avro schema");
  const bool in_array = old.take("JSON container options", "array") == "array";
  const bool wraps_one = equals_ignoring_case(old.take("Wrap Single Record"), "true");
  NifiConversion::Properties reading;
  if (!schema.empty()) reading = {{"Schema Access Strategy", "schema-text-property"}, {"Schema Text", schema}};
  old.set("Record Reader", old.add_service("reader", "AvroReader", reading));
  old.set("Record Writer", old.add_service("writer", "JsonRecordSetWriter",
                                           {{"Output Grouping", in_array ? "output-array" : "output-oneline"}}));
  if (!in_array || wraps_one) return;
  // It wrote a single record without the array's brackets.
  const std::string bracket = "${record.count:equals(1):ifElse(1, 0)} B";
  old.insert_after("success", "unwrap", "ModifyBytes", {{"Start Offset", bracket}, {"End Offset", bracket}});
}

}  // namespace

Spec convert_record_spec() {
  return {
      .type = "ConvertRecord",
      .summary = "Reads records in one format or schema, and writes them in another.",
      .details = "It streams, so the content may be of any size. See [Records](guides/records.md).",
      .properties = {records::record_reader_property(),
                     records::record_writer_property(),
                     {.name = include_empty,
                      .summary = "Whether a flowfile with no records goes to `success`, and not to `empty`.",
                      .type = PropertyType::boolean,
                      .default_value = "true"}},
      .relationships = {{"success", "The flowfile, with its new content."},
                        {"failure", "The unchanged flowfile, if a record cannot be read or written."},
                        {"empty", "A flowfile with no records, if those are not included.", true}},
      .writes = {{"record.count", "How many records it has."},
                 {"mime.type", "The media type of the writer's format."},
                 {"record.error.message", "On a failure: the reason, with the record, line and field."}},
      .example = R"({"Record Reader": "reader", "Record Writer": "writer"})",
      .create = construct<ConvertRecord>,
      .nifi = {.terminated = {"empty"},
               .predecessors = {{.type = "ConvertAvroToJSON", .convert = convert_avro_to_json}}},
  };
}

}  // namespace sluice::records_module

#include <sluice/flows/modules/records/kite_predecessors.hpp>
#include <sluice/flows/sdk/records/record_processor.hpp>

namespace sluice::records_module {
namespace {

constexpr auto cache_size = "Schema Cache Size";
constexpr auto default_cache_size = "10";

class SchemaTask final : public records::RecordTask {
 public:
  SchemaTask(std::string schema, Relationship success) : schema_(std::move(schema)), success_(success) {}

  bool advance(records::RecordContext& /*context*/) override { return false; }

  Relationship finish(FlowFile& flowfile, Step& /*step*/) override {
    flowfile.set("avro.schema", schema_);
    return success_;
  }

 private:
  std::string schema_;
  Relationship success_;
};

class ExtractRecordSchema final : public records::RecordProcessor {
 public:
  explicit ExtractRecordSchema(Setup& setup) : RecordProcessor(setup), success_(setup.relationship("success")) {
    if (setup.text(cache_size) != default_cache_size)
      setup.warn(cache_size, "it has no effect, as schemas need no cache");
  }

 private:
  std::unique_ptr<records::RecordTask> task(records::RecordContext& context) const override {
    return std::make_unique<SchemaTask>(records::to_avro_text(*context.source().schema()), success_);
  }

  Relationship success_;
};

}  // namespace

Spec extract_record_schema_spec() {
  return {
      .type = "ExtractRecordSchema",
      .summary = "Puts the schema of a flowfile's records into the attribute `avro.schema`.",
      .details =
          "A later reader or writer with the strategy `schema-text-property` uses that attribute by default. The "
          "records are read only if the reader has to infer the schema.",
      .properties = {records::record_reader_property(),
                     {.name = cache_size,
                      .summary = "Accepted for flows from NiFi. It has no effect.",
                      .type = PropertyType::integer,
                      .default_value = default_cache_size,
                      .minimum = 1}},
      .relationships = {{"success", "The flowfile, with its content unchanged."},
                        {"failure", "A flowfile whose schema cannot be found."}},
      .writes = {{"avro.schema", "The schema, in Avro's JSON."}, {"record.error.message", "On a failure: the reason."}},
      .example = R"({"Record Reader": "reader"})",
      .create = construct<ExtractRecordSchema>,
      .nifi = {.old_keys = {{"cache-size", cache_size}}, .predecessors = {infer_avro_schema_predecessor()}},
  };
}

}  // namespace sluice::records_module

#include <sluice/flows/modules/records/kite_predecessors.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/nifi_conversion.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::records_module {
namespace {

using Properties = NifiConversion::Properties;

Properties take_schema(NifiConversion& old) {
  constexpr auto key = "Record schema";
  const std::string schema = old.take(key);
  const std::string resolved = old.resolve(schema);
  if (resolved.find('{') == std::string::npos) old.refuse(key, "give the reader the schema's text, not its address");
  return {{"Schema Access Strategy", "schema-text-property"}, {"Schema Text", schema}};
}

/// `invalid_writer` writes the records that do not fit.
void convert_to_avro(NifiConversion& old, Properties schema, const std::string& reader,
                     const std::string& invalid_writer) {
  old.take("Hadoop configuration files");
  old.set("Record Reader", reader);
  schema.push_back({"Compression Format", old.take("kite-compression-type", "SNAPPY")});
  old.set("Record Writer", old.add_service("writer", "AvroRecordSetWriter", schema));
  old.set("Record Writer for Invalid Records", invalid_writer);
  old.set("Strict Type Checking", "false");
  old.set("Validation Details Attribute Name", "errors");
}

void convert_json(NifiConversion& old) {
  const Properties schema = take_schema(old);
  const std::string reader = old.add_service("reader", "JsonTreeReader", schema);
  convert_to_avro(
      old, schema, reader,
      old.add_service("incompatible writer", "JsonRecordSetWriter", {{"Output Grouping", "output-oneline"}}));
}

void convert_csv(NifiConversion& old) {
  const std::string has_header = old.take("Use CSV header line", "false");
  Properties writing{{"Character Set", old.take("CSV charset", "UTF-8")},
                     {"Value Separator", old.take("CSV delimiter", ",")},
                     {"Quote Character", old.take("CSV quote character", "\"")},
                     {"Escape Character", old.take("CSV escape character", "\\")}};
  const Properties schema = take_schema(old);
  Properties reading = schema;
  reading.insert(reading.end(), writing.begin(), writing.end());
  reading.push_back({"Treat First Line as Header", has_header});
  reading.push_back({"Skip Top Rows", old.take("Lines to skip", "0")});
  writing.push_back({"Include Header Line", has_header});
  const std::string reader = old.add_service("reader", "CSVReader", reading);
  convert_to_avro(old, schema, reader, old.add_service("incompatible writer", "CSVRecordSetWriter", writing));
}

std::string add_inferring_reader(NifiConversion& old) {
  constexpr auto content_type = "Input Content Type";
  constexpr auto header = "CSV Header Definition";
  const Properties csv{{"Schema Access Strategy", "infer-schema"},
                       {"Character Set", old.take("Charset", "UTF-8")},
                       {"Value Separator", old.take("CSV delimiter", ",")},
                       {"Quote Character", old.take("CSV Quote String", "'")},
                       {"Escape Character", old.take("CSV Escape String", "\\")},
                       {"Skip Top Rows", old.take("CSV Header Line Skip Count", "0")}};
  const bool has_header = !equals_ignoring_case(old.take("Get CSV Header Definition From Data"), "false");
  old.take(header);
  const std::string format = old.resolve(old.take(content_type));
  if (format == "json") return old.add_service("reader", "JsonTreeReader", {});
  if (format != "csv") {
    old.refuse(content_type, "the reader is for one format: set it to json or csv, or route by mime.type first");
  } else if (!has_header) {
    old.refuse(header, "a schema is inferred only for CSV with a header; give the reader a schema");
  }
  return old.add_service("reader", "CSVReader", csv);
}

void convert_inference(NifiConversion& old) {
  old.set("Record Reader", add_inferring_reader(old));
  for (const char* key : {"Hadoop configuration files", "Pretty Avro Output", "Number Of Records To Analyze"}) {
    old.take(key);
  }
  std::string schema = "${avro.schema}";
  if (const std::string name = old.take("Avro Record Name"); !name.empty()) {
    schema = fmt::format("${{avro.schema:replaceFirst('nifiRecord', {})}}",
                         name.starts_with("${") && name.ends_with('}') ? name : "'" + name + "'");
  }
  Properties attributes{{"inferred.avro.schema", schema}, {"filename", "${filename}.avro"}};
  if (old.take("Schema Output Destination", "flowfile-content") == "flowfile-content") {
    attributes.push_back({"mime.type", "application/avro-binary"});
    old.insert_after("success", "content", "ReplaceText",
                     {{"Replacement Strategy", "Always Replace"},
                      {"Evaluation Mode", "Entire text"},
                      {"Replacement Value", "${inferred.avro.schema}"}});
  }
  old.insert_after("success", "attributes", "UpdateAttribute", attributes);
  old.rename_relationships({{"original", "success"}, {"unsupported content", "failure"}});
}

}  // namespace

std::vector<NifiPredecessor> avro_converter_predecessors() {
  const std::vector<NifiRename> relationships{{"success", "valid"}, {"incompatible", "invalid"}};
  return {{.type = "ConvertCSVToAvro", .relationships = relationships, .convert = convert_csv},
          {.type = "ConvertJSONToAvro", .relationships = relationships, .convert = convert_json}};
}

NifiPredecessor infer_avro_schema_predecessor() { return {.type = "InferAvroSchema", .convert = convert_inference}; }

}  // namespace sluice::records_module

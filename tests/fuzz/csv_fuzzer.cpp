// The first byte picks a CSVReader's settings, the second how its records are used, and the rest is the content.

#include "tests/fuzz/fuzz_target.hpp"
#include "tests/fuzz/record_services.hpp"

namespace sluice::fuzzing {
namespace {

constexpr auto schema = R"({"type": "record", "name": "row", "fields": [
  {"name": "id", "type": "int"}, {"name": "name", "type": ["null", "string"]},
  {"name": "price", "type": {"type": "bytes", "logicalType": "decimal", "precision": 10, "scale": 2}},
  {"name": "day", "type": ["null", {"type": "int", "logicalType": "date"}]},
  {"name": "at", "type": ["null", {"type": "long", "logicalType": "timestamp-micros"}]},
  {"name": "any", "type": ["null", "boolean", "long", "float", {"type": "array", "items": "int"}]}]})";

const std::vector<std::shared_ptr<records::RecordReader>>& readers() {
  static const auto all = [] {
    std::vector<std::shared_ptr<records::RecordReader>> made;
    for (const Setup::Values& properties : std::vector<Setup::Values>{
             {},
             {{"Escape Character", "\\"}, {"Comment Marker", "#"}, {"Null String", "NULL"}, {"Trim Fields", "false"}},
             {{"Value Separator", "§"}, {"Quote Character", "«"}, {"Record Separator", "||"}},
             {{"Value Separator", ";"}, {"Decimal Separator", ","}, {"Thousands Separator", "."}},
             {{"Date Format", "yyyy-MM-dd"}, {"Timestamp Format", "yyyy-MM-dd HH:mm:ss"}, {"Skip Top Rows", "1"}},
             {{"CSV Format", "rfc-4180"}, {"Trim double quote", "true"}},
             {{"CSV Format", "mysql"}, {"Schema Access Strategy", "csv-header-derived"}},
             {{"Character Set", "UTF-16"}},
             {{"Character Set", "Shift_JIS"}},
             with_schema(schema),
             with_schema(schema, {{"Treat First Line as Header", "true"}})}) {
      made.push_back(make_service<records::RecordReader>("CSVReader", properties));
    }
    return made;
  }();
  return all;
}

}  // namespace

std::vector<std::string> seeds() {
  std::vector<std::string> all;
  for (std::size_t reader = 0; reader < readers().size(); ++reader) {
    for (const char* text :
         {"id,name,price,day,at,any\r\n1,\"a, \"\"b\"\"\",2.50,2024-02-29,2024-02-29T10:00:00Z,true\n",
          "1,é,-0.5,19000,1700000000000,1e3\n#note\n2,NULL,+5,,,\"[1]\"\n",
          "\xEF\xBB\xBF"
          "a;b\n1.234,5;08\n\\;\t\\N\n",
          "a§b||«x§y«§2||"}) {
      all.push_back(with_choice(reader, with_choice(all.size(), text)));
    }
  }
  return all;
}

void run(std::string_view input) {
  static const auto csv = make_service<records::RecordWriter>("CSVRecordSetWriter");
  static const auto avro = make_service<records::RecordWriter>("AvroRecordSetWriter");
  const records::RecordReader& reader = *readers()[take_choice(input, readers().size())];
  const std::size_t use = take_choice(input, 3);
  const auto mode = use == 0 ? records::RecordReadMode::raw : records::RecordReadMode::conformed;
  convert(*open_prepared(reader, input, mode), use == 2 ? *avro : *csv);
}

}  // namespace sluice::fuzzing

// The first byte says whether the rest is a container file, read by its own schema or by another; bare datums; or a
// schema on one line and then a datum, which the target puts in a container, so that a schema can change its length.

#include <sluice/flows/formats/avro/container.hpp>

#include "tests/fuzz/fuzz_target.hpp"
#include "tests/fuzz/record_services.hpp"

namespace sluice::fuzzing {
namespace {

namespace avro = formats::avro;
using namespace std::string_literals;

enum Form : std::uint8_t { own_schema, other_schema, bare_datums, schema_and_datum, form_count };

constexpr auto schema =
    R"({"type":"record","name":"n.row","aliases":["old"],"fields":[{"name":"id","type":"long","default":1},)"
    R"({"name":"text","type":["null","string","float"],"aliases":["t"]},)"
    R"({"name":"price","type":{"type":"bytes","logicalType":"decimal","precision":9,"scale":2},"default":"\u0001"},)"
    R"({"name":"at","type":{"type":"long","logicalType":"timestamp-micros"}},)"
    R"({"name":"day","type":{"type":"int","logicalType":"date"},"default":3},)"
    R"({"name":"kind","type":{"type":"enum","name":"kind","symbols":["A","B"],"default":"A"}},)"
    R"({"name":"hash","type":{"type":"fixed","name":"hash","size":2}},)"
    R"({"name":"list","type":{"type":"array","items":["int","boolean","null"]}},)"
    R"({"name":"map","type":{"type":"map","values":"bytes"}},{"name":"next","type":["null","row"]}]})";

std::string datum() { return "\x02\x02\x04hi\x02\x07\x10\x20\x02xy\x04\x00\x06\x02\x01\x00\x02\x02k\x02v\x00\x00"s; }

std::string container_of(std::string_view schema_text, std::string_view datums, std::string_view codec = "null") {
  const auto container = avro::Container::of(std::string(schema_text), avro::BlockCodec::named(codec));
  std::string bytes;
  container.put_header(bytes);
  container.put_block({1, std::string(datums)}, bytes);
  return bytes;
}

}  // namespace

std::vector<std::string> seeds() {
  std::vector<std::string> all{with_choice(bare_datums, datum() + datum()),
                               with_choice(other_schema, container_of(schema, datum())),
                               with_choice(schema_and_datum, schema + "\n"s + datum())};
  const auto small = [](const std::string& type) {
    return R"({"type":"record","name":"row","fields":[{"name":"id","type":)" + type + "}]}";
  };
  for (const char* codec : {"null", "deflate", "snappy", "bzip2", "xz", "zstandard"}) {
    all.push_back(with_choice(own_schema, container_of(small(R"("string")"), "\x04hi", codec)));
  }
  for (const char* type :
       {R"("double")", R"({"type":"int","logicalType":"time-millis"})",
        R"({"type":"long","logicalType":"time-micros"})", R"({"type":"string","logicalType":"uuid"})",
        R"({"type":"long","logicalType":"local-timestamp-nanos"})", R"({"type":"array","items":"null"})",
        R"({"type":"fixed","name":"f","size":8,"logicalType":"decimal","precision":4,"scale":1})"}) {
    all.push_back(with_choice(schema_and_datum, small(type) + "\n\x02\x00\x00\x00\x00\x00\x00\x00"s));
  }
  return all;
}

void run(std::string_view input) {
  static const auto embedded = make_service<records::RecordReader>("AvroReader");
  static const auto stated = make_service<records::RecordReader>("AvroReader", with_schema(schema));
  static const auto to_avro = make_service<records::RecordWriter>("AvroRecordSetWriter");
  static const auto to_csv = make_service<records::RecordWriter>("CSVRecordSetWriter");
  const std::size_t form = take_choice(input, form_count);
  std::string bytes(input);
  if (form == schema_and_datum) {
    const std::string_view schema_text = take_line(input);
    bytes = container_of(schema_text, input);
  }
  const records::RecordReader& reader = form == other_schema || form == bare_datums ? *stated : *embedded;
  convert(*open_prepared(reader, bytes), *to_avro);
  convert(*open_prepared(reader, bytes), *to_csv);
  if (form == schema_and_datum) convert(*open_prepared(*stated, bytes), *to_avro);
}

}  // namespace sluice::fuzzing

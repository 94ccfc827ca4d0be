// The first line is a RecordPath. The rest, if there is any, is the JSON record to try it on.

#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/json/reader.hpp>
#include <sluice/flows/records/inference.hpp>
#include <sluice/flows/records/json_values.hpp>
#include <sluice/flows/records/path/packing.hpp>
#include <sluice/flows/records/path/record_path.hpp>

namespace {

using namespace sluice::records;

void check_packing(const Value& value, Arena& arena) {
  std::string once;
  std::string twice;
  pack(value, once);
  pack(unpack(once, arena), twice);
  if (once != twice) std::abort();
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const std::size_t line_end = input.find('\n');
  const std::string_view text = line_end < size
                                    ? input.substr(line_end)
                                    : R"({"a":[1,2.5,"x",null,{"b":true,"a":[[]]}],"b":{"c":"é"},"city":"Oslo"})";
  try {
    const RecordPath path(input.substr(0, line_end));
    Arena arena;
    Value fields = from_json(sluice::json::parse(text), arena);
    const Type type = type_of(fields);
    const PathSubject subject(fields, &type, arena);
    for (const Match* match : path.find(subject)) {
      check_packing(match->value, arena);
      subject.assign(*match, Value::string("new"));
    }
    check_packing(fields, arena);
  } catch (const sluice::Error&) {
    return 0;
  }
  return 0;
}

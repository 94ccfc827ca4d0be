// The first line is a Jolt spec, which is tried as that of each operation. The rest, if there is any, is the document.

#include <cstddef>
#include <cstdint>

#include <sluice/flows/json/output.hpp>
#include <sluice/flows/json/reader.hpp>
#include <sluice/flows/modules/json/jolt/jolt.hpp>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace sluice::json;
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const std::size_t line_end = input.find('\n');
  const std::string_view text =
      line_end < size ? input.substr(line_end) : R"({"a":[1,2.5,"x",null,{"b":true,"a":[[]]}],"b":{"c-d":"é"}})";
  for (const char* operation :
       {"chain", "shift", "default", "remove", "cardinality", "modify-overwrite-beta", "modify-define-beta"}) {
    try {
      serialize(sluice::json_module::Jolt(operation, input.substr(0, line_end)).apply(parse(text)));
    } catch (const sluice::Error&) {
      continue;
    }
  }
  return 0;
}

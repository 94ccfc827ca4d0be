// The first line is a JSON path. The rest, if there is any, is the document to try it on.

#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include <sluice/flows/json/output.hpp>
#include <sluice/flows/json/path.hpp>
#include <sluice/flows/json/reader.hpp>
#include <sluice/flows/json/tree_builder.hpp>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace sluice::json;
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const std::size_t line_end = input.find('\n');
  const std::string_view text =
      line_end < size ? input.substr(line_end) : R"({"a":[1,2.5,"x",null,{"b":true,"a":[[]]}],"b":{"c":"é"}})";
  try {
    const Path path(input.substr(0, line_end));
    Value document = parse(text);
    Projection projection;
    projection.keep(path.scope());
    const Value part = Reader(text).read(&projection);
    if (serialize(path.find(document).value()) != serialize(path.find(part).value())) std::abort();
    path.stream_plan();
    path.update(document, [](Value& value) { value = Value(Array{value.is_null() ? Value::integer(1) : Value()}); });
    path.erase(document);
  } catch (const sluice::Error&) {
    return 0;
  }
  return 0;
}

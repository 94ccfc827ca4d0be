#include <cstdint>

#include <fmt/core.h>
#include <unicode/unistr.h>

#include <sluice/flows/base/icu.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/json/output.hpp>

namespace sluice::json {

void write(const Value& value, JsonWriter& writer) {
  if (const Array* elements = value.array()) {
    writer.begin_array();
    for (const Value& element : *elements) write(element, writer);
    writer.end_array();
  } else if (const Object* members = value.object()) {
    writer.begin_object();
    for (const Member& member : *members) {
      writer.key(member.name);
      write(member.value, writer);
    }
    writer.end_object();
  } else if (value.is_string()) {
    writer.string(value.text());
  } else {
    writer.literal(value.text());
  }
}

std::string serialize(const Value& value, JsonLayout layout) {
  JsonWriter writer(layout);
  write(value, writer);
  return writer.take();
}

std::string escape_to_ascii(std::string_view text, bool escapes_slashes) {
  if (is_ascii(text) && !(escapes_slashes && text.find('/') != std::string_view::npos)) return std::string(text);
  const auto units = icu::UnicodeString::fromUTF8(icu_piece(text));
  std::string ascii;
  for (std::int32_t index = 0; index < units.length(); ++index) {
    const char16_t unit = units[index];
    if (unit == '/' && escapes_slashes) ascii += '\\';
    unit < 0x80 ? ascii += static_cast<char>(unit) : ascii += fmt::format("\\u{:04X}", static_cast<int>(unit));
  }
  return ascii;
}

}  // namespace sluice::json

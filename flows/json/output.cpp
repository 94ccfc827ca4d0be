#include <algorithm>
#include <cstdint>

#include <unicode/unistr.h>

#include <sluice/flows/base/icu.hpp>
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
  const auto is_plain = [](char c) { return static_cast<signed char>(c) >= 0; };
  std::string ascii;
  ascii.reserve(text.size() + text.size() / 4);
  while (!text.empty()) {
    const auto plain_end =
        std::ranges::find_if(text, [&](char c) { return !is_plain(c) || (c == '/' && escapes_slashes); });
    ascii.append(text.begin(), plain_end);
    text = {plain_end, text.end()};
    if (text.starts_with('/')) {
      ascii += "\\/";
      text.remove_prefix(1);
      continue;
    }
    const std::string_view wide(text.begin(), std::ranges::find_if(text, is_plain));
    const auto units = icu::UnicodeString::fromUTF8(icu_piece(wide));
    for (std::int32_t index = 0; index < units.length(); ++index) {
      ascii += "\\u";
      for (int shift = 12; shift >= 0; shift -= 4) ascii += "0123456789ABCDEF"[(units[index] >> shift) & 15];
    }
    text.remove_prefix(wide.size());
  }
  return ascii;
}

}  // namespace sluice::json

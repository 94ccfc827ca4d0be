#pragma once

// Writes a value that EvaluateJsonPath or SplitJson has found as content or as an attribute. A container becomes
// compact JSON, and a scalar its text without quotes.
//
// An `Out` has `write(std::string_view)` for new bytes, and `append(const Content&)` for bytes that are already stored.

#include <string_view>

#include <sluice/flows/sdk/json.hpp>

namespace sluice::json_module {

inline std::string_view bare_text(const json::Value& scalar, std::string_view null_text) {
  return scalar.is_null() ? null_text : scalar.text();
}

template <class Out, class Fill>
void write_compactly(Out& out, Fill fill) {
  json::JsonWriter writer(json::JsonLayout::compact, [&](std::string_view text) { out.write(text); });
  fill(writer);
  writer.flush();
}

template <class Out>
void write_extracted(const json::PathResult& found, std::string_view null_text, Out& out) {
  if (found.one() != nullptr && !found.one()->is_container()) return out.write(bare_text(*found.one(), null_text));
  write_compactly(out, [&](json::JsonWriter& writer) { found.write(writer); });
}

/// Takes the reader's next value, of any size. No bytes are copied if `source` has them as they are wanted.
template <class Out>
void extract_next(json::Reader& reader, const Content& source, std::string_view null_text, Out& out) {
  const json::Reader::Extent& extent = reader.extent();
  if (reader.kind() < json::Kind::array) {
    const json::Value scalar = reader.read();
    const std::size_t quotes = scalar.is_string() ? 1 : 0;
    if (scalar.is_null() || reader.is_converted() || scalar.text().size() + 2 * quotes != extent.length) {
      return out.write(bare_text(scalar, null_text));
    }
    return out.append(source.part(extent.offset + quotes, scalar.text().size()));
  }
  // No spelling is shorter than the compact one, so one of the same size is as good.
  const json::Reader::Position start = reader.position();
  if (const std::uint64_t size = reader.measure(); size == extent.length && !reader.is_converted()) {
    return out.append(source.part(extent.offset, size));
  }
  reader.seek(start);
  write_compactly(out, [&](json::JsonWriter& writer) { reader.copy(writer); });
}

}  // namespace sluice::json_module

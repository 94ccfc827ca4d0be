#include <charconv>
#include <optional>

#include <sluice/flows/modules/archive/excel/shared_strings.hpp>

namespace sluice::archive_module::excel {
namespace {

constexpr std::size_t escape_size = 7;

/// The UTF-16 code unit of an escape at the start of the text.
std::optional<std::uint16_t> escaped_unit(std::string_view text) {
  if (text.size() < escape_size || !text.starts_with("_x") || text[escape_size - 1] != '_') return std::nullopt;
  std::uint16_t unit = 0;
  const char* const end = &text[escape_size - 1];
  return std::from_chars(&text[2], end, unit, 16).ptr == end ? std::optional(unit) : std::nullopt;
}

}  // namespace

void limit_row_size(std::size_t bytes) {
  if (bytes > max_row_size.bytes) throw Error("a row of the workbook holds more than {}", to_text(max_row_size));
}

void unescape(std::string& text) {
  if (text.find("_x") == std::string::npos) return;
  std::string plain;
  for (std::string_view rest = text; !rest.empty();) {
    std::string units;
    for (; const auto unit = escaped_unit(rest); rest.remove_prefix(escape_size)) {
      units += {static_cast<char>(*unit >> 8U), static_cast<char>(*unit)};
    }
    if (!units.empty()) plain += decode_text(units, "UTF-16BE");
    const std::string_view literal = rest.substr(0, rest.find('_', 1));
    plain += literal;
    rest.remove_prefix(literal.size());
  }
  text = std::move(plain);
}

bool SharedStrings::find(std::uint64_t index, std::string& text) {
  while (index >= count_) {
    if (!parse_chunk()) return false;
  }
  const auto end_of = [this](std::uint64_t at) {
    std::uint64_t offset = 0;
    ends_.read(at * sizeof offset, reinterpret_cast<char*>(&offset), sizeof offset);
    return offset;
  };
  const std::uint64_t begin = index > 0 ? end_of(index - 1) : 0;
  text.resize(end_of(index) - begin);
  texts_.read(begin, text.data(), text.size());
  return true;
}

void SharedStrings::start(std::string_view name, const XmlAttributes& /*attributes*/) { elements_.start(name); }

void SharedStrings::end(std::string_view name) {
  elements_.end(name);
  if (name != "si") return;
  last_end_ = texts_.size();
  ends_.append({reinterpret_cast<const char*>(&last_end_), sizeof last_end_});
  ++count_;
}

void SharedStrings::characters(std::string_view text) {
  if (!elements_.is_in_value()) return;
  texts_.append(text);
  limit_row_size(texts_.size() - last_end_);
}

}  // namespace sluice::archive_module::excel

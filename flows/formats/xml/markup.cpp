#include <algorithm>

#include <libxml/tree.h>

#include <sluice/flows/base/text.hpp>
#include <sluice/flows/formats/xml/markup.hpp>
#include <sluice/flows/formats/xml/xml_parser.hpp>
#include <sluice/flows/records/coercion.hpp>

namespace sluice::formats::xml {
namespace {

struct Character {
  std::string_view bytes;
  int code = 0;
};

/// Removes the first character of valid UTF-8, and returns it.
Character take_character(std::string_view& text) {
  int size = static_cast<int>(std::min<std::size_t>(text.size(), 4));
  const int code = xmlGetUTF8Char(reinterpret_cast<const unsigned char*>(text.data()), &size);
  const std::string_view bytes = text.substr(0, static_cast<std::size_t>(std::max(size, 1)));
  text.remove_prefix(bytes.size());
  return {bytes, code};
}

bool is_plain(char c) { return c >= ' ' && c <= '~' && c != '<' && c != '>' && c != '&'; }

bool is_plain_name(std::string_view name) {
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; };
  return !name.empty() && is_letter(name.front()) &&
         std::ranges::all_of(name, [&](char c) { return is_letter(c) || (c >= '0' && c <= '9'); });
}

}  // namespace

bool is_name(std::string_view name) {
  if (is_plain_name(name)) return true;
  const std::string text(name);
  return name.find('\0') == std::string_view::npos && xmlValidateName(xml_text(text), 0) == 0;
}

std::string to_name(std::string_view text) {
  std::string name;
  while (!text.empty()) {
    const std::string character(take_character(text).bytes);
    name += is_name("_" + character) ? character : "_";
  }
  return is_name(name) ? name : "_" + name;
}

void append_text(std::string_view text, const codecs::ContentCharset& charset, std::string& out) {
  const bool is_held = can_hold(charset, text);
  while (!text.empty()) {
    const auto plain = static_cast<std::size_t>(std::ranges::find_if_not(text, is_plain) - text.begin());
    out += text.substr(0, plain);
    text.remove_prefix(plain);
    if (text.empty()) return;

    const auto [bytes, code] = take_character(text);
    if ((code < ' ' && code != '\t' && code != '\n' && code != '\r') || code == 0xFFFE || code == 0xFFFF) {
      throw records::CoercionError("", fmt::format("it has the character U+{:04X}, which XML cannot hold", code));
    }
    if (is_held || can_hold(charset, bytes)) {
      // A reader would turn a bare carriage return into a line feed.
      append_escaped(out, bytes, "<>&\r", "<>&");
    } else {
      out += fmt::format("&#x{:x};", code);
    }
  }
}

bool can_hold(const codecs::ContentCharset& charset, std::string_view text) {
  return charset.is_utf8 || is_ascii(text) || decode_text(encode_text(text, charset.name), charset.name) == text;
}

}  // namespace sluice::formats::xml

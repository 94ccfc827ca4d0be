#include <sluice/flows/processors/text/charset.hpp>
#include <sluice/flows/text.hpp>

namespace sluice {

ContentCharset::ContentCharset(std::string_view charset)
    : name(charset),
      is_utf8(names_utf8(charset)),
      mark_bytes(is_utf8 ? 0 : 2 * encode_text("a", charset).size() - encode_text("aa", charset).size()) {
  if (is_utf8) name = "UTF-8";
}

ContentCharset ContentCharset::of(Setup& setup, std::string_view property) {
  try {
    return ContentCharset(setup.text(property));
  } catch (const Error& error) {
    setup.refuse(property, error.what());
    return ContentCharset("UTF-8");
  }
}

PropertySpec ContentCharset::property() {
  return {.name = character_set_property, .summary = "The character set of the content.", .default_value = "UTF-8"};
}

std::string ContentCharset::read_start(const Content& content, std::uint64_t most_bytes) const {
  std::string bytes = content.size() <= most_bytes ? content.text() : content.part(0, most_bytes).text();
  if (!is_utf8 || !is_valid_utf8(bytes)) bytes = decode_text(bytes, name);
  return bytes;
}

std::string ContentCharset::encode_more(std::string_view utf8) const {
  return is_utf8 ? std::string(utf8) : encode_text(utf8, name).erase(0, mark_bytes);
}

}  // namespace sluice

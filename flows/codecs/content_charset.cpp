#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/codecs/content_charset.hpp>

namespace sluice::codecs {

ContentCharset::ContentCharset(std::string_view charset)
    : name(charset),
      is_utf8(names_utf8(charset)),
      bom_bytes(is_utf8 ? 0 : 2 * encode_text("a", charset).size() - encode_text("aa", charset).size()) {
  if (is_utf8) name = "UTF-8";
}

std::string ContentCharset::read_for_search(const Content& content, std::optional<ByteSize> stated_limit,
                                            std::string_view property) const {
  if (!stated_limit && content.size() > max_searched_size.bytes) {
    throw Error("the content is larger than {}: split it first, or set {} to how much of it is to be searched",
                to_text(max_searched_size), property);
  }
  const bool is_cut = stated_limit && content.size() > stated_limit->bytes;
  std::string bytes = is_cut ? content.part(0, stated_limit->bytes).text() : content.text();
  if (!is_utf8 || !is_valid_utf8(bytes)) bytes = decode_text(bytes, name);
  return bytes;
}

std::string ContentCharset::read_for_editing(const Content& content) const {
  if (is_utf8) return content.text();
  std::string text;
  Transcoder(name, "UTF-8", Transcoder::Malformed::error).convert(content.text(), true, text);
  return text;
}

std::string ContentCharset::encode_more(std::string_view utf8) const {
  return is_utf8 ? std::string(utf8) : encode_text(utf8, name).erase(0, bom_bytes);
}

}  // namespace sluice::codecs

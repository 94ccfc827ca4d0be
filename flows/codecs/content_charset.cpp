#include <sluice/flows/base/text.hpp>
#include <sluice/flows/codecs/content_charset.hpp>

namespace sluice::codecs {

ContentCharset::ContentCharset(std::string_view charset)
    : name(charset),
      is_utf8(names_utf8(charset)),
      keeps_ascii(is_utf8 || extends_ascii(charset)),
      bom_bytes(is_utf8 ? 0 : 2 * encode_text("a", charset).size() - encode_text("aa", charset).size()) {
  if (is_utf8) name = "UTF-8";
}

ValidText ContentCharset::decode_for_search(std::string_view bytes, std::string& buffer) const {
  if (keeps_ascii) {
    const Utf8Form form = check_utf8(bytes);
    if (form == Utf8Form::ascii || (is_utf8 && form == Utf8Form::valid)) return {bytes, form};
  }
  buffer.clear();
  Transcoder(name, "UTF-8").convert(bytes, true, buffer);
  return {buffer, is_ascii(buffer) ? Utf8Form::ascii : Utf8Form::valid};
}

std::string_view ContentCharset::decode_for_editing(std::string_view bytes, std::string& buffer) const {
  if (is_utf8 || (keeps_ascii && is_ascii(bytes))) return bytes;
  buffer.clear();
  Transcoder(name, "UTF-8", Transcoder::Malformed::error).convert(bytes, true, buffer);
  return buffer;
}

std::string ContentCharset::encode_more(std::string_view utf8) const {
  return is_utf8 ? std::string(utf8) : encode_text(utf8, name).erase(0, bom_bytes);
}

}  // namespace sluice::codecs

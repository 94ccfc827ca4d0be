#include <cstdint>

#include <sluice/flows/modules/files/tail/line_encoding.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::files_module {

LineEncoding LineEncoding::of(File& file) {
  using namespace std::string_view_literals;
  std::string head(4, '\0');
  head.resize(file.read(0, head));
  if (head == "\xff\xfe\0\0"sv) return {4, false};
  if (head == "\0\0\xfe\xff"sv) return {4, true};
  if (head.starts_with("\xff\xfe")) return {2, false};
  if (head.starts_with("\xfe\xff")) return {2, true};

  for (char& byte : head) byte = byte == '\0' ? '0' : 'x';
  if (head == "x0x0" || head == "x0") return {2, false};
  return head == "0x0x" ? LineEncoding{2, true} : LineEncoding{};
}

std::string LineEncoding::narrow(std::string_view bytes) const {
  std::string units(bytes.size() / unit_bytes, '\0');
  for (std::size_t i = 0; i < units.size(); ++i) {
    std::uint32_t unit = 0;
    for (std::size_t byte = 0; byte < unit_bytes; ++byte) {
      const std::size_t place = is_big_endian ? byte : unit_bytes - 1 - byte;
      unit = (unit << 8U) | static_cast<unsigned char>(bytes[i * unit_bytes + place]);
    }
    units[i] = unit < 0x80 ? static_cast<char>(unit) : '\xff';
  }
  return units;
}

std::string LineEncoding::decode(std::string_view bytes) const {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  std::string text = unit_bytes == 1
                         ? std::string(bytes)
                         : decode_text(bytes, fmt::format("UTF-{}{}", unit_bytes * 8, is_big_endian ? "BE" : "LE"));
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  return text;
}

}  // namespace sluice::files_module

#include <fmt/core.h>

#include <sluice/flows/modules/sockets/protocol.hpp>

namespace sluice::sockets_module {

std::uint16_t read_port(Setup& setup, std::string_view property, std::uint16_t lowest) {
  const std::int64_t port = setup.integer(property);
  if (port < lowest || port > UINT16_MAX)
    setup.refuse(property, fmt::format("a port is a number from {} to 65535", lowest));
  return static_cast<std::uint16_t>(port);
}

std::string unescape_delimiter(std::string_view text) {
  constexpr std::string_view letters = "nrt";
  constexpr std::string_view meanings = "\n\r\t";
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::size_t letter = text[at] == '\\' && at + 1 < text.size() ? letters.find(text[at + 1]) : letters.npos;
    plain += letter == letters.npos ? text[at] : meanings[letter];
    if (letter != letters.npos) ++at;
  }
  return plain;
}

}  // namespace sluice::sockets_module

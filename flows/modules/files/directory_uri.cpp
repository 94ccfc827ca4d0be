#include <fmt/format.h>

#include <sluice/flows/modules/files/directory_uri.hpp>

namespace sluice::files_module {

std::string directory_uri(std::string_view directory) {
  constexpr std::string_view punctuation = "/-._~!$&'()*+,;=:@";
  std::string uri = "file://";
  for (const char c : directory) {
    const bool is_alphanumeric = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
    if (is_alphanumeric || punctuation.find(c) != std::string_view::npos) {
      uri += c;
    } else {
      uri += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  if (!directory.ends_with('/')) uri += '/';
  return uri;
}

}  // namespace sluice::files_module

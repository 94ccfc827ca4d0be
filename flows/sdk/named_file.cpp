#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/base/units.hpp>
#include <sluice/flows/os/whole_file.hpp>
#include <sluice/flows/sdk/named_file.hpp>

namespace sluice {

std::string named_path(std::string_view value) {
  value = trim(value);
  for (const std::string_view scheme : {"file://", "file:"}) {
    if (value.starts_with(scheme)) return std::string(value.substr(scheme.size()));
  }
  if (value.find("://") != std::string_view::npos)
    throw Error("a URL is not fetched: save the file, and give its path");
  return std::string(value);
}

std::string read_named_file(FileSystem& files, const std::string& path) {
  constexpr ByteSize max_size = mebibytes(16);
  std::string bytes = os::read_file(files, path, max_size.bytes + 1);
  if (bytes.size() > max_size.bytes) throw Error("{} is larger than {}", quote(path), to_text(max_size));
  return bytes;
}

}  // namespace sluice

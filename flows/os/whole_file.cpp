#include <algorithm>
#include <memory>

#include <sluice/flows/os/whole_file.hpp>

namespace sluice::os {

std::string read_file(FileSystem& files, const std::string& path, std::uint64_t max_bytes) {
  const std::unique_ptr<File> file = files.open(path, OpenMode::read);
  std::string bytes(std::min(file->status().size, max_bytes), '\0');
  bytes.resize(file->read(0, bytes));
  return bytes;
}

}  // namespace sluice::os

#include <fmt/core.h>

#include <sluice/flows/os/atomic_write.hpp>
#include <sluice/flows/os/whole_file.hpp>
#include <sluice/storage/metadata/small_files.hpp>

namespace sluice::metadata {

std::string read_small_file(FileSystem& files, const std::string& path) {
  return os::read_file(files, path, mebibytes(1).bytes);
}

void write_small_file(FileSystem& files, const std::string& directory, std::string_view name, std::string_view text) {
  const std::string path = fmt::format("{}/{}", directory, name);
  os::write_atomically(files, path, text, {.temporary_path = path + ".new"});
}

}  // namespace sluice::metadata

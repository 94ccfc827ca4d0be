#include <algorithm>
#include <memory>

#include <fmt/core.h>

#include <sluice/flows/os/atomic_write.hpp>
#include <sluice/storage/metadata/small_files.hpp>

namespace sluice::metadata {

std::string read_small_file(FileSystem& files, const std::string& path) {
  const std::unique_ptr<File> file = files.open(path, OpenMode::read);
  std::string text(std::min(file->status().size, mebibytes(1).bytes), '\0');
  text.resize(file->read(0, text));
  return text;
}

void write_small_file(FileSystem& files, const std::string& directory, std::string_view name, std::string_view text) {
  const std::string path = fmt::format("{}/{}", directory, name);
  os::write_atomically(files, path, text, {.temporary_path = path + ".new"});
}

}  // namespace sluice::metadata

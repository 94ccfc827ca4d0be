#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <memory>

#include <sluice/flows/base/text.hpp>
#include <sluice/flows/os/environment.hpp>
#include <sluice/storage/metadata/small_files.hpp>
#include <sluice/storage/store/format_marker.hpp>

namespace sluice::store {
namespace {

std::size_t end_of_first_line(std::string_view marker) { return std::min(marker.find('\n'), marker.size()); }

std::int64_t format_in(std::string_view marker) {
  return parse_integer(trim(marker.substr(0, end_of_first_line(marker)))).value_or(0);
}

}  // namespace

std::string marker_in(const std::string& directory) { return std::filesystem::path(directory) / marker_name; }

std::string new_marker() { return fmt::format("{}\n{}\n", current_format, SystemEnvironment().random_uuid().text()); }

std::string identity_in(std::string_view marker) {
  // A cluster's member list knows each directory by the text that its marker has in format 1.
  return fmt::format("1{}", marker.substr(end_of_first_line(marker)));
}

std::optional<std::string> data_directory_identity(FileSystem& files, const std::string& path) {
  if (!files.status(marker_in(path))) return std::nullopt;
  return identity_in(metadata::read_small_file(files, marker_in(path)));
}

std::string read_marker(FileSystem& files, const std::string& directory) {
  std::string marker = metadata::read_small_file(files, marker_in(directory));
  const std::int64_t format = format_in(marker);
  if (format < 1) {
    throw Error("{} is truncated or damaged: it should hold the format's number. Restore it from a backup",
                marker_in(directory));
  }
  if (format > current_format) {
    throw Error("the data directory {} is from a newer version of Sluice (format {}; this one reads up to {}): upgrade",
                directory, format, current_format);
  }
  return marker;
}

// The one digit is overwritten in place: no crash can tear that, it needs no space, and the file keeps its owner.
void mark_as_current_format(FileSystem& files, const std::string& directory) {
  static_assert(current_format < 10);
  const std::string marker = read_marker(files, directory);
  const bool is_old = format_in(marker) < current_format;
  const std::unique_ptr<File> file = files.open(marker_in(directory), is_old ? OpenMode::update : OpenMode::read);
  if (is_old) {
    // The names of adopted content files hold this time: see ContentDirectory::marker_time.
    const TimePoint modified = file->status().modified;
    file->write(marker.find_first_of("123456789"), std::to_string(current_format));
    try {
      file->set_modified(modified);
    } catch (const FileError& error) {
      // Only the owner may set it. For anyone else, the directory is then as if it had been copied.
      if (error.code() != EPERM) throw;
    }
  }
  // Even if it is not old: the process that wrote the digit may have been killed before it got here.
  file->sync();
}

}  // namespace sluice::store

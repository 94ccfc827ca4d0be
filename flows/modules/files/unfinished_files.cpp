#include <algorithm>
#include <cerrno>

#include <sluice/flows/modules/files/unfinished_files.hpp>
#include <sluice/flows/sdk/files.hpp>

namespace sluice::files_module {
namespace {

/// It fits the processor's cache.
constexpr std::uint64_t piece_bytes = kibibytes(256).bytes;

constexpr std::uint64_t write_behind_bytes = 8 * piece_bytes;

/// Calls `visit(offset, bytes)` for each piece until it returns false. Returns whether it never did.
template <class Visit>
bool each_piece(const Content& content, const std::stop_token& stop, Visit visit) {
  ByteBuffer buffer;
  const std::size_t size = std::min(content.size(), piece_bytes);
  char* const bytes = buffer.extend(size);
  for (std::uint64_t offset = 0; offset < content.size(); offset += piece_bytes) {
    if (stop.stop_requested()) throw Stopped();
    if (!visit(offset, std::string_view(bytes, content.read(offset, {bytes, size})))) return false;
  }
  return true;
}

void copy_content(const Content& content, File& file, const std::stop_token& stop) {
  each_piece(content, stop, [&](std::uint64_t offset, std::string_view bytes) {
    file.write(offset, bytes);
    const std::uint64_t end = offset + bytes.size();
    if (end % write_behind_bytes == 0) file.write_behind(end - write_behind_bytes, write_behind_bytes);
    return true;
  });
}

std::unique_ptr<File> create_anew(FileSystem& files, const std::string& path, OpenMode mode) {
  try {
    return files.open(path, mode);
  } catch (const FileError& error) {
    if (error.code() != EEXIST) throw;
  }
  files.remove(path);  // left by a crash
  return files.open(path, mode);
}

}  // namespace

std::unique_ptr<File> write_new_file(const std::string& path, const Content& content, const FileSettings& settings,
                                     Step& step) {
  // Until its final permissions are set, only the owner may open the file.
  auto file =
      create_anew(step.environment().files(), path, settings.permissions ? OpenMode::create_private : OpenMode::create);
  if (content.size() < piece_bytes || !clone_content(content, *file)) copy_content(content, *file, step.stop_token());
  settings.apply(*file, path);
  return file;
}

bool holds(const std::string& path, const Content& content, Step& step) {
  FileSystem& files = step.environment().files();
  const auto status = files.link_status(path);
  if (!status || status->kind != FileKind::regular || status->size != content.size()) return false;
  const auto file = files.open(path, OpenMode::read);
  std::string theirs;
  const bool same = each_piece(content, step.stop_token(), [&](std::uint64_t offset, std::string_view ours) {
    theirs.resize(ours.size());
    return file->read(offset, theirs) == ours.size() && theirs == ours;
  });
  if (same) file->sync();
  return same;
}

}  // namespace sluice::files_module

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include <fcntl.h>
#include <unistd.h>

#include <sluice/actors/admin/disk_use.hpp>
#include <sluice/actors/admin/flowfile_scanner.hpp>
#include <sluice/storage/store/directory_lock.hpp>
#include <sluice/storage/store/repositories.hpp>

namespace sluice::admin {
namespace {

namespace fs = std::filesystem;

std::uint64_t bytes_under(const std::string& directory, FileSystem& files) {
  std::uint64_t bytes = 0;
  for (const DirectoryEntry& entry : files.entries(directory)) {
    const std::string path = directory + '/' + entry.name;
    if (entry.kind == FileKind::regular) bytes += files.link_status(path).value_or(FileStatus{}).size;
    if (entry.kind != FileKind::directory) continue;
    try {
      bytes += bytes_under(path, files);
    } catch (const FileError& error) {
      if (error.code() != ENOENT && error.code() != EACCES) throw;  // just removed, or a `lost+found`
    }
  }
  return bytes;
}

/// False if the file cannot be opened.
bool holds_for(const std::string& path, const std::function<bool(int descriptor)>& test) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  const bool holds = test(descriptor);
  close(descriptor);
  return holds;
}

}  // namespace

std::vector<RepositoryUse> read_repositories(const std::string& data_directory, FileSystem& files) {
  const store::Repositories repositories = store::Repositories::recorded_in(store::full_path(data_directory), files);
  std::vector<RepositoryUse> uses;
  const auto add = [&](const char* kind, const std::string& repository) {
    const std::string path = fs::path(data_directory) / repository;
    if (files.status(path)) uses.push_back({kind, path, bytes_under(path, files), files.space(path).free});
  };
  add("metadata", repositories.metadata);
  for (const std::string& repository : repositories.content) add("content", repository);
  for (const std::string& repository : repositories.provenance) add("provenance", repository);
  return uses;
}

std::vector<ContentFileUse> read_largest_content(const StoredFlow& flow, const content::ContentStore& content,
                                                 std::uint64_t limit) {
  std::map<std::uint64_t, ContentFileUse> files;
  FlowFileScanner(flow).everywhere([&](const QueueName* queue, const Siblings& flowfiles) {
    std::map<std::uint64_t, std::uint64_t> bytes;
    for (const Slice& slice : flowfiles.traits->head.slices())
      bytes[slice.file->id()] += slice.length * flowfiles.count;
    std::uint64_t own = 0;
    for (const Row& row : flowfiles.rows()) own += row.length;
    if (own > 0) bytes[flowfiles.traits->file->id()] += own;
    for (const auto& [id, sum] : bytes) {
      files[id].holders[queue != nullptr ? label(*queue) : "dead letters"] += {flowfiles.count, sum};
    }
  });

  std::vector<ContentFileUse> largest;
  largest.reserve(files.size());
  for (auto& [id, use] : files) {
    use.path = content.locate(id).path();
    use.bytes = content.files().status(use.path).value_or(FileStatus{}).size;
    largest.push_back(std::move(use));
  }
  std::ranges::sort(
      largest, [](const auto& a, const auto& b) { return a.bytes != b.bytes ? a.bytes > b.bytes : a.path < b.path; });
  if (largest.size() > limit) largest.resize(limit);
  return largest;
}

bool is_in_use(const std::string& data_directory, FileSystem& files) {
  // The only way to test the directory's lock is to take it, which could turn away an engine that is just starting.
  // The database's own lock can be asked about, and no one has that one unless an engine or another reader is there.
  const std::string metadata = store::Repositories::recorded_in(store::full_path(data_directory), files).metadata;
  const bool is_open = holds_for(fs::path(data_directory) / metadata / "lock.mdb", [](int descriptor) {
    struct flock lock{};
    lock.l_type = F_WRLCK;
    return fcntl(descriptor, F_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
  });
  return is_open && store::DirectoryLock::is_held(data_directory, files);
}

}  // namespace sluice::admin

#include <algorithm>
#include <cerrno>
#include <optional>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/storage/metadata/content_references.hpp>
#include <sluice/storage/metadata/small_files.hpp>
#include <sluice/storage/recovery/salvage.hpp>

namespace sluice::recovery {
namespace {

constexpr std::uint64_t bytes_per_commit = mebibytes(16).bytes;
constexpr std::string_view report_suffix = ".txt";

std::string quarantine_in(const std::string& directory) { return directory + "/quarantine"; }

void keep(FileSystem& files, const std::string& path, const std::string& directory, const std::string& name) {
  files.make_directories(directory);
  const std::string kept = fmt::format("{}/{}", directory, name);
  if (!files.status(kept) && !files.link(path, kept)) throw FileError("set aside the damaged", path, EOPNOTSUPP);
  files.sync_directory(directory);
}

class Salvage {
 public:
  Salvage(const std::string& directory, FileSystem& files, std::uint64_t bytes)
      : files_(files), fresh_(directory, files, metadata::Database::Mode::create, bytes) {}

  void take(std::string_view key, std::string_view value) {
    if (key.starts_with(content::ContentFileRecord::prefix)) {
      file_records_[content::ContentFileRecord::id_in(key)] = content::ContentFileRecord::decode(value);
      return;
    }
    if (!metadata::is_internal_key(key)) metadata::add_references(uses_, value, 1);
    put(key, value);
  }

  /// Quarantines each content file whose reference count no longer matches. Returns how many.
  std::size_t keep_doubtful_content(const std::vector<content::ContentDirectory>& content) {
    std::size_t kept = 0;
    for (const content::ContentDirectory& directory : content) {
      for (const content::ContentLocation& location : content::list_content(files_, directory)) {
        const auto file_record = file_records_.find(location.name.id);
        const auto use = uses_.find(location.name.id);
        if (file_record != file_records_.end() && use != uses_.end() && file_record->second.references == use->second)
          continue;
        keep(files_, location.path(), quarantine_in(directory.path), location.name.text());
        ++kept;
      }
    }
    return kept;
  }

  void finish() {
    for (const auto& [id, use] : uses_)
      put(content::ContentFileRecord::key(id), content::ContentFileRecord{use, file_records_[id].checkpoint}.encode());
    put(metadata::recount_key, {});
    if (writing_) writing_->commit();
  }

 private:
  void put(std::string_view key, std::string_view value) {
    if (!writing_) writing_.emplace(fresh_);
    writing_->put(key, value);
    uncommitted_ += key.size() + value.size();
    if (uncommitted_ < bytes_per_commit) return;
    writing_->commit();
    writing_.reset();
    uncommitted_ = 0;
  }

  FileSystem& files_;
  const metadata::Database fresh_;
  std::optional<metadata::Database::WriteTransaction> writing_;
  std::uint64_t uncommitted_ = 0;
  std::map<std::uint64_t, content::ContentFileRecord> file_records_;
  content::ReferenceCounts uses_;
};

}  // namespace

void salvage(std::unique_ptr<metadata::Database> damaged, const std::string& directory,
             const std::vector<content::ContentDirectory>& content, FileSystem& files) {
  const std::string quarantine = quarantine_in(directory);
  const FileStatus old = files.open(damaged->path(), OpenMode::read)->status();
  std::string name;
  for (int number = 1; name.empty(); ++number) {
    const std::string free = fmt::format("{}.mdb", number);
    if (files.status(fmt::format("{}/{}", quarantine, free)).value_or(old).is_same_file(old)) name = free;
  }
  keep(files, damaged->path(), quarantine, name);

  const std::string rebuild_directory = quarantine + "/rebuilding";
  files.make_directories(rebuild_directory);
  for (const std::string& leftover : files.list(rebuild_directory))
    files.remove(fmt::format("{}/{}", rebuild_directory, leftover));
  {
    Salvage salvage(rebuild_directory, files, old.size);
    const metadata::DatabaseDamage damage =
        damaged->scan_intact([&](auto key, auto value) { salvage.take(key, value); });
    const std::size_t kept = salvage.keep_doubtful_content(content);
    salvage.finish();
    metadata::write_small_file(
        files, quarantine, name + std::string(report_suffix),
        fmt::format("{} had {}, and the flowfiles, signals or state in them are lost. All intact records "
                    "were kept. The old file is {}/{}, and {} content files that may be affected are in "
                    "`quarantine` in their directories. Remove the quarantines when you no longer need them\n",
                    damaged->path(), damage.text(), quarantine, name, kept));
  }
  damaged.reset();
  metadata::Database::replace(directory, rebuild_directory, files);
}

std::vector<std::string> quarantine_reports(const std::string& directory, FileSystem& files) {
  const std::string quarantine = quarantine_in(directory);
  std::vector<std::string> reports;
  if (!files.status(quarantine)) return reports;
  for (const std::string& name : files.list(quarantine)) {
    if (!name.ends_with(report_suffix)) continue;
    reports.emplace_back(trim(metadata::read_small_file(files, fmt::format("{}/{}", quarantine, name))));
  }
  std::ranges::sort(reports);
  return reports;
}

}  // namespace sluice::recovery

#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include <sluice/flows/model/table.hpp>
#include <sluice/storage/metadata/content_references.hpp>
#include <sluice/storage/recovery/verification.hpp>
#include <sluice/storage/space/reclaimer.hpp>
#include <sluice/storage/store/content_appender.hpp>
#include <sluice/storage/store/data_directory.hpp>

namespace sluice::store {

/// Records to write, or with no value to erase.
using Changes = std::map<std::string, std::optional<StoredValue>, std::less<>>;

/// All that is durable: records, and the content that their flowfiles refer to. Thread-safe, with one commit at a time.
class Store {
 public:
  using Access = DataDirectory::Access;

  /// For running a flow. See DataDirectory.
  Store(const std::string& path, FileSystem& files, const Settings& settings = {});

  /// For a data directory that exists, with no flow at hand. One process must not have a directory open twice.
  Store(const std::string& path, FileSystem& files, Access access);

  /// They exist, unless it was opened with an Access. Each may hold a file `sluice.format` and a `lost+found`, which
  /// are not provenance's.
  std::vector<std::string> provenance_directories() const { return directory_.provenance_paths(); }

  /// A message for each time that damaged records were set aside, until their quarantine is removed.
  std::vector<std::string> quarantine_messages() const;

  /// Whether records have been lost since the last call of recounted(), so that totals kept in others may be wrong.
  bool needs_recount() const;
  void recounted();

  /// Reading a damaged record throws Error. The next Store that is opened for writing sets it aside.
  std::optional<StoredValue> get(std::string_view key) const;

  /// These visit the keys from `from` on that start with `prefix`, in order, while `visit` returns true.
  void scan(std::string_view prefix, std::string_view from,
            const std::function<bool(std::string_view key, StoredValue record)>& visit) const;
  void scan_keys(std::string_view prefix, std::string_view from,
                 const std::function<bool(std::string_view key)>& visit) const;

  /// Syncs the content that the records refer to, then commits them all at once. Blocks. If it throws, the changes
  /// may or may not be there, and the store must be opened anew.
  void commit(const Changes& changes);

  /// Sets that content on its way to the disk, for a caller with something else to sync first. Throws as commit() does.
  void start_writing(const Changes& changes);

  /// For one task, and only while the store lives.
  std::unique_ptr<ContentAppender> content_writer();

  /// A content file for looking back at, whether flowfiles still need it or it is only retained. It keeps nothing on
  /// the disk and must not be committed. It costs nothing until it is read, which throws Error ("... is no longer
  /// retained") if those bytes have gone. An id that was given out before a commit is never given out again.
  std::shared_ptr<const ContentFile> historical_content(std::uint64_t id) const;

  /// Content that may be committed, with the bytes of content from past_content(). Blocks, and throws as reading does.
  Content restore_content(const Content& past);

  /// Reads every record and all live content. Changes nothing, and works while an engine runs. Blocks.
  recovery::Verification verify() const;

  content::ContentStore& content() { return *content_; }
  const space::DiskBudget& budget() const { return budget_; }

  /// For all that is written in the repositories.
  FileSystem& files() const { return *directory_.files(); }

  /// For flowfiles that are handed out of the engine: nothing is trimmed from their files while they live.
  void pin(const Batch& batch) const;

  /// Frees content that no flowfile needs, or retains it for provenance, and trims files that are mostly unneeded.
  /// Returns when it should be called again if ContentStore::on_garbage() does not ask first. Blocks. Throws Error for
  /// a file that it had to leave, having done the rest.
  std::optional<TimePoint> reclaim(TimePoint now, const std::stop_token& stop) { return reclaimer_.reclaim(now, stop); }

  /// The same, by the system's clock.
  void sweep(const std::stop_token& stop) { reclaim(std::chrono::system_clock::now(), stop); }

  /// Why this must not be written, if so, after freeing all that can be freed. Blocks only if room is short.
  std::optional<std::string> shortage(const SpaceRequest& intake, const std::stop_token& stop) {
    return reclaimer_.shortage(intake, stop);
  }

  /// Whether shortage() would block.
  bool is_low_on_space(const SpaceRequest& intake) const;

 private:
  void load();
  void write(const Changes& changes);
  std::map<std::uint64_t, content::ContentFileRecord> write_records(const Changes& changes,
                                                                    metadata::Database::WriteTransaction& writing);
  StoredValue decode(std::string_view stored) const;

  DataDirectory directory_;
  std::shared_ptr<content::ContentStore> content_;
  content::RetainedContent retained_;
  space::DiskBudget budget_;
  space::Reclaimer reclaimer_{directory_.database(), *content_, retained_, budget_};
  std::uint64_t stored_next_id_ = 0;
};

}  // namespace sluice::store

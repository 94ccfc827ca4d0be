#pragma once

// The entry point to storage/. Start reading here.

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
#include <sluice/storage/store/prepared_commit.hpp>
#include <sluice/storage/store/redo_log.hpp>

namespace sluice::store {

class MigrationOverlay;

/// Everything that is durable: records, and the content that their flowfiles refer to. Thread-safe, with one commit at
/// a time.
class Store {
 public:
  using Access = DataDirectory::Access;

  /// For running a flow. See DataDirectory.
  Store(const std::string& path, FileSystem& files, const Settings& settings = {});

  /// Opens an existing data directory without a flow, as the inspecting commands do. One process must not have a
  /// directory open twice.
  Store(const std::string& path, FileSystem& files, Access access);

  /// These directories exist, unless the store was opened with an Access. Each may hold a `sluice.format` and a
  /// `lost+found`, which are not provenance files.
  std::vector<std::string> provenance_directories() const { return directory_.provenance_paths(); }

  /// A message for each time that damaged records were quarantined, until that quarantine is removed.
  std::vector<std::string> quarantine_messages() const;

  /// Whether records have been lost since the last call of recounted(), so that totals kept in others may be wrong.
  bool needs_recount() const;
  void recounted();

  /// Reading a damaged record throws Error. The next Store that is opened for writing quarantines it.
  std::optional<StoredValue> get(std::string_view key) const;

  /// These visit the keys from `from` on that start with `prefix`, in order, while `visit` returns true.
  void scan(std::string_view prefix, std::string_view from,
            const std::function<bool(std::string_view key, StoredValue record)>& visit) const;
  void scan_keys(std::string_view prefix, std::string_view from,
                 const std::function<bool(std::string_view key)>& visit) const;

  /// Syncs the content that the records refer to, then commits them all at once. Blocks. If it throws, the changes
  /// may or may not be there, and the store must be reopened.
  void commit(const Changes& changes);
  void commit(PreparedCommit& prepared);

  /// The first step of commit(), for a caller with a file of its own to make durable. It syncs that and the content at
  /// the same time, on several threads, or else returns false and leaves all of them to the RedoLog. Only records
  /// without content may be added afterwards. Throws as commit() does.
  bool secure_files(PreparedCommit& prepared, std::optional<UnsyncedFile> other = std::nullopt);

  /// For one task, and only while the store lives.
  std::unique_ptr<ContentAppender> content_writer();

  /// A content file for provenance to read, whether it is live or only retained. It keeps nothing on the disk and must
  /// not be committed. It costs nothing until it is read, which throws Error ("... is no longer retained") if those
  /// bytes have been deleted. An id that was assigned before a commit is never assigned again.
  std::shared_ptr<const ContentFile> historical_content(std::uint64_t id) const;

  /// Copies content from historical_content() into new content that may be committed. Blocks, and throws as reading
  /// does.
  Content restore_content(const Content& past);

  /// Reads every record and all live content. Changes nothing, and works while an engine runs. Blocks.
  recovery::Verification verify() const;

  content::ContentStore& content() { return *content_; }
  const space::DiskBudget& budget() const { return budget_; }

  /// Use this for every write in the repositories.
  FileSystem& files() const { return *directory_.files(); }

  /// For flowfiles that are handed out of the engine: nothing is trimmed from their files while they live.
  void pin(const Batch& batch) const;

  /// Deletes or retains the content that no flowfile needs, and trims files that are mostly unneeded. Returns when to
  /// call it again, unless ContentStore::on_garbage() asks first. Blocks. If it cannot delete a file, it does the rest
  /// and then throws Error.
  std::optional<TimePoint> reclaim(TimePoint now, const std::stop_token& stop) { return reclaimer_.reclaim(now, stop); }

  /// The same, by the system's clock.
  void sweep(const std::stop_token& stop) { reclaim(std::chrono::system_clock::now(), stop); }

  /// Frees all that can be freed, and returns why the request still does not fit, if so. Blocks only if space is short.
  std::optional<std::string> shortage(const SpaceRequest& request, const std::stop_token& stop) {
    return reclaimer_.shortage(request, stop);
  }

  /// Whether shortage() would block.
  bool is_low_on_space(const SpaceRequest& request) const;

 private:
  void load();
  void list_unsynced_content(PreparedCommit& prepared, std::vector<UnsyncedFile>& files) const;
  void migrate();
  void write(const PreparedCommit& prepared);
  StoredValue decode(std::string_view stored) const;

  DataDirectory directory_;
  std::shared_ptr<content::ContentStore> content_;
  content::RetainedContent retained_;
  space::DiskBudget budget_;
  space::Reclaimer reclaimer_{directory_.database(), *content_, retained_, budget_};
  RedoLog redo_log_{directory_};
  bool has_budget_for_redo_ = false;
  std::uint64_t stored_next_id_ = 0;
  bool has_old_records_ = true;                ///< when it was opened
  std::shared_ptr<MigrationOverlay> overlay_;  ///< only if it is read-only, and has records of an older format
};

}  // namespace sluice::store

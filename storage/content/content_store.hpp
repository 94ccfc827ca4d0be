#pragma once

// Tracks which content files exist, what refers to them, and when they may be deleted or trimmed.
//
// A file is needed while a handle to it exists in memory or a committed record refers to it. Everything on its way to a
// commit holds a handle, so once there is no handle the reference count can only fall.
//
// Trimming keeps only the ranges that committed records refer to. That is safe once the file has *settled*, which means
// that every processor run that wrote to it is committed. Flowfiles in memory then refer only to parts of what
// committed flowfiles refer to, because they were made from those.
//
// A task's runs commit in order. So a file has settled when a commit refers to a later file of the same writer, or to
// this file if it holds a single piece of content, or when its last handle has gone. A job that writes in one run and
// sends in a later one postpones settling with hold().

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <semaphore>
#include <set>
#include <unordered_map>
#include <vector>

#include <sluice/flows/model/content.hpp>
#include <sluice/storage/content/content_file_record.hpp>
#include <sluice/storage/content/content_reader.hpp>

namespace sluice::content {

class StoredFile;

/// A content file, and the bytes that it takes.
struct SizedContent {
  ContentLocation location;
  std::uint64_t bytes = 0;
};

/// Thread-safe. Each handle to a file shares the ownership of the store.
class ContentStore : public std::enable_shared_from_this<ContentStore> {
 public:
  struct Garbage {
    SizedContent file;
    bool is_retainable = true;  ///< false for the remains of an unfinished write
  };

  /// Treats every file that it finds as garbage, unless committed() reports a reference before the first sweep.
  ContentStore(std::vector<ContentDirectory> directories, std::shared_ptr<FileSystem> files);

  FileSystem& files() const { return *files_; }
  const std::vector<ContentDirectory>& directories() const { return directories_; }

  /// Whether the owner of the data directory could read this file after a hard link, which keeps its owner and
  /// permissions.
  bool may_adopt(const FileStatus& file) const { return !reader_ || file.owner == *reader_; }

  /// Whether so many files are being written that one should be closed between runs.
  bool has_too_many_writers() const;

  /// A writer that has found the disk full holds this lock until it has released its unfinished output. A second such
  /// writer waits here, and may then use that space. Null if the wait timed out.
  std::shared_ptr<const void> lock_full_disk();

  std::uint64_t next_id() const;
  void skip_ids_before(std::uint64_t id);

  /// A handle for a file that does not exist yet, named with a new id. The caller makes it, and then calls finished().
  /// `writer` is the id of the first file of a series that one task writes one after another, or 0 to begin one.
  std::shared_ptr<StoredFile> reserve(SizedContent file, std::uint64_t writer);
  /// What a finished file holds: the content of several flowfiles, of exactly one, or of none.
  enum class FileContents { pieces, one_piece, nothing };
  void finished(StoredFile& file, FileContents contents);

  /// The one handle to this file, which keeps it on the disk.
  std::shared_ptr<const ContentFile> handle(std::uint64_t id);

  /// Prevents trimming of the file for as long as its present handle lives.
  void pin(std::uint64_t id);

  /// While the result lives, no commit settles any file of this writer.
  std::shared_ptr<const void> hold(std::uint64_t writer);

  /// Where the file is, or would be if it were not missing.
  ContentLocation locate(std::uint64_t id) const;
  ContentCheckpoint checkpoint_of(std::uint64_t id) const;

  /// Searches the directories again if the file is not where it was, as another process may have created or trimmed it.
  std::shared_ptr<const ContentReader> open(std::uint64_t id);

  /// Reports a file's new reference count. Call it while the commit still holds its handles.
  void committed(std::uint64_t id, const ContentFileRecord& file_record);

  /// Stops all deleting and trimming. After a failed commit the reference counts in memory may be wrong.
  void freeze();
  bool is_frozen() const;

  /// The size of the files that are needed, or are on their way to a commit.
  std::uint64_t live_bytes() const;

  /// `notice` is called, from any thread, when there is new work for a sweep. A sweep is one call of
  /// Reclaimer::reclaim().
  void on_garbage(std::function<void()> notice);

  /// Asks for a sweep that postpones no trimming, and waits for it. Returns false if `timeout` passes first.
  bool await_swept(Duration timeout);

  /// A sweep runs between these two calls. The first returns whether await_swept() is waiting for it.
  bool begin_sweep();
  void end_sweep();

  /// Removes one unneeded file from the store's tables, for the caller to delete or retain. Do not call it while
  /// trimming.
  std::optional<Garbage> take_garbage();

  /// The settled files that are mostly unneeded, except those given to skip_trimming() since they last changed.
  std::set<std::uint64_t> sparse_files() const;
  void skip_trimming(std::uint64_t id);

  /// Replaces a file by its trimmed form, and returns the original. Returns nothing if it has been pinned meanwhile.
  std::optional<SizedContent> replace(const SizedContent& trimmed);

  /// For StoredFile. The first closes the file that was opened longest ago if too many are open.
  void opened(std::weak_ptr<const StoredFile> file);
  void released(std::uint64_t id);

 private:
  struct Entry {
    std::optional<SizedContent> file;
    ContentFileRecord file_record;
    std::weak_ptr<StoredFile> handle;
    std::uint64_t writer = 0;                                     ///< 0 once the file has settled
    std::optional<FileContents> contents = FileContents::pieces;  ///< nothing while it is being written
    bool is_fresh = false;                                        ///< on its way to its first commit
    bool is_pinned = false;
    std::uint64_t counted_bytes = 0;  ///< its share of `live_bytes_`
  };

  struct Hold {
    std::size_t count = 0;
    std::uint64_t last_committed = 0;  ///< the highest file id committed during the hold
  };

  void release_hold(std::uint64_t writer);
  void settle_up_to(std::uint64_t id, std::uint64_t writer);
  void discover(const ContentLocation& location);
  void settle(std::uint64_t id, Entry& entry);
  void review(std::uint64_t id, Entry& entry);
  void ask_for_sweep();

  const std::vector<ContentDirectory> directories_;
  const std::shared_ptr<FileSystem> files_;
  const std::size_t max_open_files_;     ///< for reading, and as many for writing
  std::optional<std::uint32_t> reader_;  ///< the user who must be able to read all, if root writes for another

  std::binary_semaphore full_disk_lock_{1};

  mutable std::mutex mutex_;
  std::uint64_t next_id_ = 1;
  std::unordered_map<std::uint64_t, Entry> entries_;
  std::set<std::pair<std::uint64_t, std::uint64_t>> unsettled_;  ///< writer and id
  std::map<std::uint64_t, Hold> holds_;                          ///< by writer
  std::deque<std::weak_ptr<const StoredFile>> open_;
  std::uint64_t live_bytes_ = 0;
  std::size_t files_being_written_ = 0;

  std::set<std::uint64_t> garbage_;
  std::vector<Garbage> leftovers_;  ///< of an interrupted trimming
  std::set<std::uint64_t> sparse_;
  bool is_frozen_ = false;

  std::condition_variable swept_;
  std::function<void()> notice_;
  bool wants_sweep_ = true;
  bool is_awaited_ = false;
  bool is_sweeping_ = false;
};

}  // namespace sluice::content

#pragma once

// Which content files there are, who needs them, and when they may go or shrink.
//
// A file is needed while a handle to it lives in memory or a committed record refers to it. Whatever is on its way to
// a commit holds a handle, so once there is no handle the committed references can only fall.
//
// A part of a file is needed while a committed record refers to it, once the file has settled. Flowfiles in memory
// then hold only parts of what committed ones hold, for they were made from those. A file has settled when every run
// that wrote to it is committed. A task's runs commit in order, so that is known once a commit refers to a later file
// of the same writer, or to this one if it is a single piece. It is also known once there has been no handle.
// A job that writes in one run and sends in a later one puts that off, with hold().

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

/// Thread-safe. Handles keep it alive.
class ContentStore : public std::enable_shared_from_this<ContentStore> {
 public:
  struct Garbage {
    SizedContent file;
    bool is_retainable = true;  ///< and not the litter of something unfinished
  };

  /// Takes every file that it finds as garbage, unless committed() says otherwise before the first sweep.
  ContentStore(std::vector<ContentDirectory> directories, std::shared_ptr<FileSystem> files);

  FileSystem& files() const { return *files_; }
  const std::vector<ContentDirectory>& directories() const { return directories_; }

  /// Whether the owner of the data directory could read this file, which a link leaves with its owner and permissions.
  bool may_adopt(const FileStatus& file) const { return !reader_ || file.owner == *reader_; }

  /// Whether so many files are being written that one should be closed between runs.
  bool has_too_many_writers() const;

  /// A writer that has found the disk full holds this until it has let go of its unfinished output. Another that finds
  /// the same waits here, and may then have that room. Null if the wait was too long.
  std::shared_ptr<const void> lock_full_disk();

  std::uint64_t next_id() const;
  void skip_ids_before(std::uint64_t id);

  /// A handle for a file that does not exist yet, named with a new id. The caller makes it, and then calls finished().
  /// `writer` is the id of the first file of a series that one task writes one after another, or 0 to begin one.
  std::shared_ptr<StoredFile> reserve(SizedContent file, std::uint64_t writer);
  enum class FileContents { pieces, one_piece, nothing };
  void finished(StoredFile& file, FileContents holding);

  std::shared_ptr<const ContentFile> handle(std::uint64_t id);

  /// Keeps the whole file, for as long as its present handle lives.
  void pin(std::uint64_t id);

  /// No commit settles a file of the writer's series while the result lives.
  std::shared_ptr<const void> hold(std::uint64_t writer);

  /// Where the file is, or would be if it were not missing.
  ContentLocation locate(std::uint64_t id) const;
  ContentCheckpoint checkpoint_of(std::uint64_t id) const;

  /// Looks for the file anew if it is not where it was, as another process may have made or trimmed it.
  std::shared_ptr<const ContentReader> open(std::uint64_t id);

  /// Makes the files' bytes and names durable, and returns their seals.
  std::map<std::uint64_t, ContentCheckpoint> sync(const std::vector<std::shared_ptr<const ContentFile>>& files);

  /// Call it while the handles of the commit still live.
  void committed(std::uint64_t id, const ContentFileRecord& account);

  /// After a failed commit no one knows what is needed, so nothing more is offered for removal.
  void freeze();
  bool is_frozen() const;

  /// What the files take that are needed, or are about to be.
  std::uint64_t live_bytes() const;

  /// `notice` is called, from any thread, when there is new work for a sweep.
  void on_garbage(std::function<void()> notice);

  /// Asks for a sweep that puts nothing off, and returns false if `timeout` passes before it is done.
  bool await_swept(Duration timeout);

  /// A sweep goes between these two. The first returns whether someone waits for it.
  bool begin_sweep();
  void end_sweep();

  /// Forgets a file that is not needed. Not to be called during a trimming.
  std::optional<Garbage> take_garbage();

  /// The settled files that are mostly unneeded, and have not been passed over since they last changed.
  std::set<std::uint64_t> sparse_files() const;
  void skip_trimming(std::uint64_t id);

  /// Puts a trimmed file in the place of its original, and returns that, unless it has been pinned meanwhile.
  std::optional<SizedContent> replace(const SizedContent& trimmed);

  /// For StoredFile. The first closes the file that was opened longest ago if too many are open.
  void opened(std::weak_ptr<const StoredFile> file);
  void released(std::uint64_t id);

 private:
  struct Entry {
    std::optional<SizedContent> file;
    ContentFileRecord account;
    std::weak_ptr<StoredFile> handle;
    std::uint64_t writer = 0;                                    ///< until it has settled
    std::optional<FileContents> holding = FileContents::pieces;  ///< nothing while it is being written
    bool is_fresh = false;                                       ///< on its way to its first commit
    bool is_pinned = false;
    std::uint64_t counted_bytes = 0;  ///< its share of `live_bytes_`
  };

  struct Hold {
    std::size_t count = 0;
    std::uint64_t last_committed = 0;  ///< the highest id meanwhile
  };

  void let_go(std::uint64_t writer);
  void settle_up_to(std::uint64_t id, std::uint64_t writer);
  void discover(const ContentLocation& location);
  void settle(std::uint64_t id, Entry& entry);
  void review(std::uint64_t id, Entry& entry);
  void ask_for_sweep();

  const std::vector<ContentDirectory> directories_;
  const std::shared_ptr<FileSystem> files_;
  const std::size_t max_open_files_;     ///< for reading, and as many for writing
  std::optional<std::uint32_t> reader_;  ///< the user who must be able to read all, if root writes for another

  std::binary_semaphore full_disk_turn_{1};

  mutable std::mutex mutex_;
  std::uint64_t next_id_ = 1;
  std::unordered_map<std::uint64_t, Entry> entries_;
  std::set<std::pair<std::uint64_t, std::uint64_t>> unsettled_;  ///< writer and id
  std::map<std::uint64_t, Hold> holds_;                          ///< by writer
  std::deque<std::weak_ptr<const StoredFile>> open_;
  std::uint64_t live_bytes_ = 0;
  std::size_t files_being_written_ = 0;

  std::set<std::uint64_t> garbage_;
  std::vector<Garbage> leftovers_;  ///< of a trimming that was cut short
  std::set<std::uint64_t> sparse_;
  bool is_frozen_ = false;

  std::condition_variable swept_;
  std::function<void()> notice_;
  bool wants_sweep_ = true;
  bool is_awaited_ = false;
  bool is_sweeping_ = false;
};

}  // namespace sluice::content

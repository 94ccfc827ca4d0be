#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include <sluice/flows/model/clonable_file.hpp>
#include <sluice/flows/model/content.hpp>
#include <sluice/storage/content/content_reader.hpp>

namespace sluice::content {

class ContentStore;

/// The one handle to a content file. One task may append to it while any thread reads what is there.
class StoredFile final : public ContentFile, public ClonableFile, public std::enable_shared_from_this<StoredFile> {
 public:
  /// What has to be synced to make the checkpoint durable.
  struct Unsynced {
    ContentCheckpoint checkpoint;
    bool has_new_bytes = false;  ///< the file
    bool has_new_name = false;   ///< its directory

    /// Null unless the file is still being written. The checkpoint needs only these bytes of it to be made durable.
    std::shared_ptr<File> appended_to;
    ByteRange appended{};
  };

  StoredFile(std::shared_ptr<ContentStore> store, std::uint64_t id, ContentCheckpoint checkpoint, bool is_new);
  ~StoredFile() override;

  std::uint64_t id() const override { return id_; }
  void read(std::uint64_t offset, std::span<char> buffer) const override;
  bool clone_to(File& target, std::uint64_t length) const override;

  /// Creates the file, and keeps it open for append() until finish().
  void create();

  /// Both throw FileError, after which the buffered bytes are lost and only finish() may follow.
  void append(std::string_view bytes);
  void flush();

  /// Ends writing. Returns the checkpoint of what was flushed.
  ContentCheckpoint finish();

  /// Covers all that is flushed. From now on that counts as synced, so the caller must see to it.
  Unsynced take_unsynced() const;
  void sync() const;

  /// Closes the file descriptor until it is next needed.
  void close() const;

 private:
  std::shared_ptr<const ContentReader> reader() const;
  void update_checkpoint();

  const std::shared_ptr<ContentStore> store_;
  const std::uint64_t id_;
  const std::uint64_t handle_number_;  ///< no other handle in this process has it

  mutable std::mutex mutex_;
  mutable std::shared_ptr<const ContentReader> reader_;
  std::optional<BlockWriter> writer_;
  ContentCheckpoint checkpoint_;
  mutable std::uint64_t synced_length_ = 0;  ///< of the content that this handle has written
  mutable bool is_dirty_;
  mutable bool is_new_;
};

}  // namespace sluice::content

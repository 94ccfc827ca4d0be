#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include <sluice/flows/model/content.hpp>
#include <sluice/storage/content/content_reader.hpp>

namespace sluice::content {

class ContentStore;

/// The one handle to a content file. One task may append to it while any thread reads what is there.
class StoredFile final : public ContentFile, public std::enable_shared_from_this<StoredFile> {
 public:
  struct Synced {
    ContentCheckpoint checkpoint;
    bool has_new_name = false;  ///< its directory has yet to be synced
  };

  StoredFile(std::shared_ptr<ContentStore> store, std::uint64_t id, ContentCheckpoint checkpoint, bool is_new);
  ~StoredFile() override;

  std::uint64_t id() const override { return id_; }
  void read(std::uint64_t offset, std::span<char> buffer) const override;

  /// Creates the file, and keeps it open for append() until finish().
  void create();

  /// Both throw FileError, after which the buffered bytes are lost and only finish() may follow.
  void append(std::string_view bytes);
  void flush();

  /// Ends writing. Returns the checkpoint of what was flushed.
  ContentCheckpoint finish();

  /// Starts write-back without waiting for it, which shortens the next sync().
  void start_writing() const;

  /// Makes all that is flushed durable.
  Synced sync() const;

  /// Closes the file descriptor until it is next needed.
  void close() const;

 private:
  std::shared_ptr<const ContentReader> reader() const;
  void update_checkpoint();

  const std::shared_ptr<ContentStore> store_;
  const std::uint64_t id_;

  mutable std::mutex mutex_;
  mutable std::shared_ptr<const ContentReader> reader_;
  std::optional<BlockWriter> writer_;
  ContentCheckpoint checkpoint_;
  mutable bool is_dirty_;
  mutable bool is_new_;
};

}  // namespace sluice::content

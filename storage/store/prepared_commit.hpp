#pragma once

// The changes of one commit, encoded. Encoding needs no store and no disk, so one thread can prepare the next commit
// while another writes the last.

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/base/byte_buffer.hpp>
#include <sluice/storage/metadata/content_references.hpp>
#include <sluice/storage/metadata/database.hpp>

namespace sluice::store {

/// Records to write, or with no value to erase.
using Changes = std::map<std::string, std::optional<StoredValue>, std::less<>>;

/// For Store::commit(). It keeps the content of its records on the disk, and no flowfiles in memory. Not thread-safe.
class PreparedCommit {
 public:
  PreparedCommit() = default;
  explicit PreparedCommit(const Changes& changes) { add(changes); }

  /// A later change of a key replaces an earlier one. Throws Error for a key that is the store's own.
  void add(const Changes& changes);

  /// Says that someone waits for this commit, so that its delay matters more than the bytes that it writes.
  void set_awaited() { is_awaited_ = true; }

 private:
  friend class Store;

  /// In `bytes_`, each key is followed by its value, and that by the next key.
  struct Record {
    std::size_t key_bytes = 0;
    std::size_t value_bytes = 0;  ///< zero to erase it; no encoded value is empty
  };

  /// Writes the records, and the reference counts that they change. Returns the content files' records that changed.
  std::map<std::uint64_t, content::ContentFileRecord> write(metadata::Database::WriteTransaction& writing) const;

  std::vector<Record> records_;
  ByteBuffer bytes_;
  content::ReferenceCounts added_references_;
  std::map<std::uint64_t, std::shared_ptr<const ContentFile>> files_;  ///< by id
  metadata::ContentFiles unsynced_;
  bool is_awaited_ = false;
  bool is_secured_ = false;                                          ///< see Store::secure_files()
  std::map<std::uint64_t, content::ContentCheckpoint> checkpoints_;  ///< of the files that are synced
};

}  // namespace sluice::store

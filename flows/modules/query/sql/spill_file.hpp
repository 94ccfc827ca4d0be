#pragma once

// Where a query keeps its sorted runs, its temporary tables and the rows of its joins.

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/query/sql/budget.hpp>

namespace sluice::query_module::sql {

/// A file whose start is in memory, as far as the budget allows, and whose rest is on the disk. Failures throw Outage.
/// Not thread-safe.
class SpillFile {
 public:
  explicit SpillFile(Budget& budget) : budget_(budget) {}
  SpillFile(const SpillFile&) = delete;
  SpillFile& operator=(const SpillFile&) = delete;
  ~SpillFile();

  std::uint64_t size() const { return size_; }

  void write(std::uint64_t offset, std::string_view bytes);
  void append(std::string_view bytes) { write(size_, bytes); }

  /// The range must lie within size().
  void read(std::uint64_t offset, std::span<char> buffer);

  /// The same, but copies to `buffer` only if it has to. The view lasts until either is changed.
  std::string_view view(std::uint64_t offset, std::size_t size, std::string& buffer);

 private:
  static constexpr std::size_t chunk_bytes = kibibytes(128).bytes;

  std::uint64_t memory_bytes() const { return chunks_.size() * chunk_bytes; }
  void grow(std::uint64_t size);
  void flush();

  Budget& budget_;
  std::uint64_t size_ = 0;
  std::vector<std::unique_ptr<char[]>> chunks_;
  std::unique_ptr<File> file_;
  std::uint64_t disk_bytes_ = 0;
  std::string pending_;  ///< consecutive writes that have not reached the file
  std::uint64_t pending_offset_ = 0;
};

}  // namespace sluice::query_module::sql

#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/model/batch.hpp>

namespace sluice::provenance {

/// Compresses the rows of all the events of a block. Rows that passed unchanged through several processors are stored
/// once. Each row is stored as its difference from the one before, and a difference that repeats is stored once with a
/// count.
class RowTable {
 public:
  struct Serials {
    std::uint64_t first;
    std::uint64_t last;

    /// Extends this range by the other, if that begins inside it or just after it.
    bool absorb(const Serials& other);
  };

  struct Entry {
    std::uint64_t position = 0;    ///< of the first row in the table
    std::vector<Serials> serials;  ///< cover those of the rows, and perhaps a few between them
  };

  /// The rows must outlive the table. The result is valid until the next call.
  const Entry& add(std::span<const Row> rows);

  std::string take();

  /// Throws Error if the bytes are damaged, or stand for more than `max_rows`.
  static std::vector<Row> decode(std::string_view bytes, std::uint64_t max_rows);

 private:
  void append(std::span<const Row> rows, Entry& entry);
  void end_repeats();

  Encoder out_;
  std::uint64_t count_ = 0;
  Row last_;
  Row step_;
  Row written_step_;
  std::uint64_t repeats_ = 0;

  std::map<std::pair<const Row*, std::size_t>, Entry> known_;
  Entry unshared_;
};

}  // namespace sluice::provenance

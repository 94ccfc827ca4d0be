#pragma once

// Lists of flowfiles, in the compact form in which they are queued, stored and passed between actors. All are values
// whose copies share immutable data, so each thread may use its own copy.

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include <sluice/flows/model/flowfile.hpp>

namespace sluice {

/// Flowfiles by number and content size: what thresholds, credit and statistics count.
struct Load {
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;

  Load& operator+=(const Load& other) { return *this = {count + other.count, bytes + other.bytes}; }
  Load& operator-=(const Load& other) { return *this = {count - other.count, bytes - other.bytes}; }
  bool operator==(const Load&) const = default;
};

/// Flowfiles that use less than one in this many of the rows or cells that they keep alive get copies of their own.
inline constexpr std::size_t max_unused_share = 8;

/// Flowfiles with the same traits. Copies and parts share their rows.
struct Siblings {
  std::shared_ptr<const Traits> traits;
  std::shared_ptr<const std::vector<Row>> storage;
  std::size_t first = 0;
  std::size_t count = 0;

  static Siblings of(const FlowFile& flowfile);

  std::span<const Row> rows() const { return {storage->data() + first, count}; }
  Siblings part(std::size_t skip, std::size_t take) const { return {traits, storage, first + skip, take}; }
  FlowFile operator[](std::size_t index) const { return {traits, rows()[index]}; }
  Load load() const;
};

/// Flowfiles in order: the unit of messaging and of storage.
class Batch {
 public:
  Batch() = default;
  explicit Batch(Siblings siblings) { append(std::move(siblings)); }

  void append(Siblings siblings);
  void append(const Batch& other);

  const std::vector<Siblings>& groups() const { return groups_; }
  bool empty() const { return groups_.empty(); }
  std::size_t size() const { return load_.count; }
  const Load& load() const { return load_; }

  /// An estimate of the memory that the batch keeps alive.
  std::size_t memory_bytes() const;

  Batch part(std::size_t skip, std::size_t take) const;

  /// The same flowfiles with rows and cells of their own, so that a few do not keep thousands alive.
  Batch compacted() const;

  /// Whether it keeps far more rows or cells alive than it uses, so that compacted() pays: see `max_unused_share`.
  bool is_sparse() const;

  /// Each flowfile as a value of its own. This is convenient, but slow.
  std::vector<FlowFile> flowfiles() const;

 private:
  std::vector<Siblings> groups_;
  Load load_;
};

}  // namespace sluice

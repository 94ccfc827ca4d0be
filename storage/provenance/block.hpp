#pragma once

// A block is the stored form of the provenance events of one or more transactions. docs/internals/disk-format.md
// describes it.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/storage/metadata/value_codec.hpp>
#include <sluice/storage/provenance/column_set.hpp>
#include <sluice/storage/provenance/event.hpp>
#include <sluice/storage/provenance/row_table.hpp>

namespace sluice::provenance {

/// The ids and times of the events in a block or a segment.
struct EventRange {
  std::uint64_t first_id = 0;
  std::uint64_t count = 0;
  TimePoint earliest = TimePoint::max();
  TimePoint latest = TimePoint::min();

  static EventRange of(const std::vector<EventGroup>& groups, std::uint64_t first_id);

  /// Extends the range by events that come after these.
  void extend(const EventRange& later);

  void encode(Encoder& out) const;
  static EventRange decode(Decoder& in);
};

/// What a search reads of a block to tell whether it needs the rest.
struct BlockIndex {
  struct SiblingRange {
    Uuid seed;
    RowTable::Serials serials;
  };

  EventRange range;
  std::uint64_t kinds = 0;                   ///< a bit for each EventKind
  std::vector<SiblingRange> sibling_ranges;  ///< cover every flowfile that has an event, and the originals of clones
  std::vector<Uuid> relatives;               ///< the parents and merged flowfiles that events name
  std::vector<std::uint64_t> column_sets;    ///< the offsets in the segment of those that the body refers to by number

  /// Reuses this object's memory.
  void decode(std::string_view bytes);
};

/// The start of a block. The index follows it, and then the body. A column set is stored as a body without an index.
struct BlockHeader {
  static constexpr std::size_t size = 32;

  std::uint64_t index_size = 0;
  std::uint64_t body_size = 0;
  std::uint64_t index_checksum = 0;  ///< also of `body_size`
  std::uint64_t body_checksum = 0;

  static BlockHeader of(std::string_view index, std::string_view body);
  static BlockHeader decode(std::string_view bytes);
  std::string encode() const;

  bool is_column_set() const { return index_size == 0; }
  bool matches_index(std::string_view index) const;
  bool matches_body(std::string_view body) const;
};

/// A block that lacks only what depends on its place in the log: the ids of its events, and where its columns are.
struct EncodedBlock {
  struct Columns {
    ColumnSet set;
    std::string packed;  ///< empty if an earlier block had the set, so that the segment probably has it
  };

  EventRange range;     ///< without `first_id`
  std::string summary;  ///< the part of the index between the range and the column sets
  std::string body;
  std::vector<Columns> columns;
  std::string failure;  ///< why the events could not be encoded, if so

  std::string index(std::uint64_t first_id, std::span<const std::uint64_t> column_offsets) const;
};

/// Does the work of storing events that needs no file, so another thread than the log's can do it. Not thread-safe.
class BlockEncoder {
 public:
  /// It reports a failure in the result.
  EncodedBlock encode(const std::vector<EventGroup>& groups);

 private:
  ColumnCatalog packed_;
};

/// `event_count` is that of the block's index. Throws Error if the bytes are damaged.
std::vector<EventGroup> decode_block_body(std::string_view body, std::uint64_t event_count,
                                          const metadata::FileLookup& lookup,
                                          const metadata::ColumnLookup& columns = {});

}  // namespace sluice::provenance

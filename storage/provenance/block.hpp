#pragma once

// A block is the stored form of the provenance events of one or more transactions. docs/internals/disk-format.md
// describes it.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/storage/metadata/value_codec.hpp>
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

  /// Reuses this object's memory.
  void decode(std::string_view bytes);
};

/// The start of a block. The index follows it, and then the body.
struct BlockHeader {
  static constexpr std::size_t size = 32;

  std::uint64_t index_size = 0;
  std::uint64_t body_size = 0;
  std::uint64_t index_checksum = 0;  ///< also of `body_size`
  std::uint64_t body_checksum = 0;

  static BlockHeader decode(std::string_view bytes);
  bool matches_index(std::string_view index) const;
  bool matches_body(std::string_view body) const;
};

std::string encode_block(const std::vector<EventGroup>& groups, const EventRange& range);

/// `event_count` is that of the block's index. Throws Error if the bytes are damaged.
std::vector<EventGroup> decode_block_body(std::string_view body, std::uint64_t event_count,
                                          const metadata::FileLookup& lookup);

}  // namespace sluice::provenance

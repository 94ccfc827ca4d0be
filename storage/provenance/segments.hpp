#pragma once

// Events are stored in segment files, and the metadata records how much of each file is committed. So a transaction and
// its events commit in one step, and whatever a crash leaves beyond that size is never read.

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/storage/provenance/block.hpp>
#include <sluice/storage/store/store.hpp>

namespace sluice::provenance {

/// One file of blocks. Its events' ids have no gaps.
struct Segment {
  std::uint64_t number = 0;
  std::uint64_t size = 0;
  EventRange range;

  std::string file_name() const;

  /// Nothing if it is not a segment's name.
  static std::optional<std::uint64_t> number_in(std::string_view file_name);

  /// Nothing if it is in none of the store's directories.
  std::optional<std::string> find(const store::Store& store, FileSystem& files) const;

  void write(store::Changes& changes) const;
  void erase(store::Changes& changes) const;
};

/// Oldest first.
std::deque<Segment> read_segments(const store::Store& store);

/// What an EventLog keeps in the metadata between runs.
struct EventLogState {
  Settings::Provenance settings;  ///< of the last run; those about content are not kept here
  std::uint64_t next_id = 1;
  std::uint64_t next_segment = 1;
  EventRange lost;  ///< events that could not be written: how many, and between which times

  static EventLogState read(const store::Store& store);
  std::string encode() const;
  void write(store::Changes& changes) const;
};

}  // namespace sluice::provenance

#pragma once

// The interface for reading the entries of a tar archive, a zip archive or a FlowFile package, one by one.

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/model/attributes.hpp>
#include <sluice/flows/model/content.hpp>

namespace sluice::formats::archives {

inline void limit_entries(std::uint64_t count) {
  constexpr std::uint64_t max_entries = 10'000'000;
  if (count > max_entries) throw Error("it has more than {} entries; pack them into several archives", max_entries);
}

struct ArchiveEntry {
  std::string name;        ///< in UTF-8; empty for a packaged flowfile
  std::uint64_t size = 0;  ///< unpacked, as the archive declares it
  bool is_directory = false;
  std::uint64_t header_bytes = 0;  ///< what was parsed to learn this
};

struct OpenEntry {
  AttributeMap attributes;
  std::optional<Content> stored;  ///< its bytes, if they lie in the archive as they are
  bool has_checksum = false;      ///< whether read() would find damage in `stored`
};

/// Goes through the entries of one kind of archive, from the start or from an offset(). Each call does a bounded amount
/// of work, and throws Error if the archive is at fault.
class EntryReader {
 public:
  virtual ~EntryReader() = default;

  /// Moves on to the next entry, if there is one.
  virtual std::optional<ArchiveEntry> next() = 0;

  /// For an entry that is wanted: reads one more header, if it needs others to learn the entry's size and content.
  /// Call it until it returns true.
  virtual bool prepare(ArchiveEntry& /*entry*/) { return true; }

  virtual OpenEntry open() = 0;

  /// After open(), for an entry that is not stored or has a checksum: gives its next bytes, and none once all have
  /// been given and found sound. It never gives more than the declared size.
  virtual std::size_t read(std::span<char> buffer) = 0;

  /// Once the entry is dealt with: where another reader finds the next one. Never zero.
  virtual std::uint64_t offset() const = 0;
};

}  // namespace sluice::formats::archives

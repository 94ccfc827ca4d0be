#pragma once

// Finding flowfiles by uuid among stored events.

#include <cstdint>
#include <optional>
#include <set>
#include <string_view>
#include <utility>

#include <sluice/storage/provenance/block.hpp>

namespace sluice::provenance {

/// Reads the 36 characters in any letter case, or the 32 digits alone. Throws Error.
Uuid parse_uuid(std::string_view text);

/// The flowfiles that a search is looking for. Not thread-safe.
///
/// Stored events identify a flowfile by seed and serial, not by uuid. To find a flowfile that is known only by its
/// uuid, the set derives the uuid of every flowfile that it is asked about. After the first match it knows the seed and
/// serial, and a lookup is cheap.
class LineageSet {
 public:
  void add(const Uuid& uuid);
  void add(const Uuid& seed, std::uint64_t serial);
  void remove(const Uuid& seed, std::uint64_t serial);

  bool empty() const { return uuids_.empty(); }
  bool has(const Uuid& uuid) const;
  bool has(const Uuid& seed, std::uint64_t serial);

  /// False if it has no flowfile with this seed.
  bool may_have(const Uuid& seed) const;

  /// False if no event of the block is about any of these flowfiles, or names one as a relative.
  bool may_be_in(const BlockIndex& index);

 private:
  void identify(const BlockIndex::SiblingRange& span);

  std::set<Uuid> uuids_;
  std::set<Uuid> unidentified_;
  std::set<std::pair<Uuid, std::uint64_t>> identified_;
};

}  // namespace sluice::provenance

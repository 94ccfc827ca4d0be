#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string_view>
#include <utility>

#include <sluice/storage/provenance/block.hpp>

namespace sluice::provenance {

/// Reads the 36 characters in any letter case, or the 32 digits alone. Throws Error.
Uuid parse_uuid(std::string_view text);

/// The flowfiles that a search is looking for.
///
/// Events name a flowfile by seed and serial, and no uuid is stored for it. So one that is known only by its uuid is
/// found by deriving the uuid of each flowfile that goes by, and from then on costs next to nothing.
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

  /// False if no event of the block is about any of them, or names one.
  bool may_be_in(const BlockIndex& index);

 private:
  void identify(const BlockIndex::SiblingRange& family);

  std::set<Uuid> uuids_;
  std::set<Uuid> unidentified_;
  std::set<std::pair<Uuid, std::uint64_t>> identified_;
};

}  // namespace sluice::provenance

#include <algorithm>
#include <charconv>
#include <iterator>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/storage/provenance/lineage_set.hpp>

namespace sluice::provenance {
namespace {

/// Without the bits that Uuid::text() overwrites with the version and the variant.
Uuid as_shown(const Uuid& uuid) { return {uuid.high & ~std::uint64_t{0xf000}, uuid.low & ~(std::uint64_t{3} << 62U)}; }

}  // namespace

Uuid parse_uuid(std::string_view text) {
  std::string digits;
  std::ranges::remove_copy(trim(text), std::back_inserter(digits), '-');
  const auto read = [&](std::size_t start, std::uint64_t& half) {
    const char* end = digits.data() + start + 16;
    return std::from_chars(digits.data() + start, end, half, 16).ptr == end;
  };
  Uuid uuid;
  if (digits.size() != 32 || !read(0, uuid.high) || !read(16, uuid.low)) {
    throw Error("{} is not a uuid: it should look like 0b9f6c1e-52d7-4a83-9e14-7c20d5a8f3b6", quote(text));
  }
  return uuid;
}

void LineageSet::add(const Uuid& uuid) {
  if (uuids_.insert(as_shown(uuid)).second) unidentified_.insert(as_shown(uuid));
}

void LineageSet::add(const Uuid& seed, std::uint64_t serial) {
  const Uuid uuid = as_shown(seed.derive(serial));
  uuids_.insert(uuid);
  unidentified_.erase(uuid);
  identified_.emplace(seed, serial);
}

void LineageSet::remove(const Uuid& seed, std::uint64_t serial) {
  uuids_.erase(as_shown(seed.derive(serial)));
  identified_.erase({seed, serial});
}

bool LineageSet::has(const Uuid& uuid) const { return uuids_.contains(as_shown(uuid)); }

bool LineageSet::has(const Uuid& seed, std::uint64_t serial) {
  if (!unidentified_.empty() && unidentified_.contains(as_shown(seed.derive(serial)))) add(seed, serial);
  return identified_.contains({seed, serial});
}

bool LineageSet::may_have(const Uuid& seed) const {
  const auto next = identified_.lower_bound({seed, 0});
  return !unidentified_.empty() || (next != identified_.end() && next->first == seed);
}

void LineageSet::identify(const BlockIndex::SiblingRange& span) {
  for (std::uint64_t serial = span.serials.first; serial <= span.serials.last && !unidentified_.empty(); ++serial) {
    if (unidentified_.contains(as_shown(span.seed.derive(serial)))) add(span.seed, serial);
  }
}

bool LineageSet::may_be_in(const BlockIndex& index) {
  for (const BlockIndex::SiblingRange& span : index.sibling_ranges) {
    identify(span);
    const auto next = identified_.lower_bound({span.seed, span.serials.first});
    if (next != identified_.end() && *next <= std::pair(span.seed, span.serials.last)) return true;
  }
  return std::ranges::any_of(index.relatives, [&](const Uuid& relative) { return has(relative); });
}

}  // namespace sluice::provenance

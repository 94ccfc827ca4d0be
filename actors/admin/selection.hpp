#pragma once

// The `--uuid`, `--attr` and `--limit` options of the inspecting commands, applied to flowfiles.

#include <cstdint>
#include <limits>
#include <set>
#include <string>

#include <sluice/flows/model/batch.hpp>

namespace sluice::admin {

inline constexpr std::uint64_t unlimited = std::numeric_limits<std::uint64_t>::max();

/// Selects the flowfiles that meet every condition, up to `left` more.
struct Selection {
  std::set<std::string> uuids;  ///< any of them, in lower case
  AttributeMap attributes;
  std::uint64_t left = unlimited;

  template <class Flowfiles>
  struct Division {
    Flowfiles picked;
    Flowfiles rest;
  };

  bool picks_all() const { return uuids.empty() && attributes.empty() && left == unlimited; }
  bool is_exhausted() const { return left == 0; }

  /// Both parts keep their order.
  Division<Siblings> divide(const Siblings& flowfiles);
  Division<Batch> divide(const Batch& batch);
};

/// The uuid in lower case. Throws Error if the text is not a uuid.
std::string parse_uuid(std::string_view text);

}  // namespace sluice::admin

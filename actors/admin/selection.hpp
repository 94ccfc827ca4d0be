#pragma once

#include <cstdint>
#include <limits>
#include <set>
#include <string>

#include <sluice/flows/model/batch.hpp>

namespace sluice::admin {

inline constexpr std::uint64_t unlimited = std::numeric_limits<std::uint64_t>::max();

/// Picks flowfiles: those that meet every condition, until it has picked `left` more.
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

/// The uuid in lower case. Throws Error if the text is none.
std::string parse_uuid(std::string_view text);

}  // namespace sluice::admin

#pragma once

// Finds the value in a record that a RecordPath's match stands for, so that it can be changed without a copy.

#include <sluice/flows/sdk/records.hpp>

namespace sluice::records_module {

/// The member or element, or null if the record lacks it or the match is neither. No member may have been added to the
/// record, or taken out of it, since the path was evaluated.
inline records::Value* place_of(const records::Match& match) {
  using Position = records::Match::Position;
  if (match.position == Position::element) return &match.parent->value.elements()[match.index];
  if (match.position != Position::member) return nullptr;
  const std::span<records::Member> members = match.parent->value.members();
  return match.index < members.size() ? &members[match.index].value : nullptr;
}

}  // namespace sluice::records_module

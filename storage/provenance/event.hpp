#pragma once

// Provenance events in memory. They are written in groups, one for many flowfiles, and read back one at a time.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/model/batch.hpp>
#include <sluice/flows/model/queue_name.hpp>

namespace sluice::provenance {

/// The numbers are stored on disk.
enum class EventKind : std::uint8_t {
  create = 0,
  receive = 1,
  fetch = 2,
  send = 3,
  fork = 4,
  clone = 5,
  join = 6,
  content_modified = 7,
  attributes_modified = 8,
  route = 9,
  drop = 10,
  expire = 11,
  replay = 12,
  dead_letter = 13,
};

inline constexpr std::array<std::string_view, 14> event_kind_names{
    "CREATE", "RECEIVE", "FETCH",  "SEND",   "FORK",       "CLONE", "JOIN", "CONTENT_MODIFIED", "ATTRIBUTES_MODIFIED",
    "ROUTE",  "DROP",    "EXPIRE", "REPLAY", "DEAD_LETTER"};

inline std::string_view name_of(EventKind kind) { return event_kind_names.at(static_cast<std::size_t>(kind)); }

/// The other flowfile that an event is about.
struct Relative {
  /// The numbers are stored on disk.
  enum class Kind : std::uint8_t {
    none = 0,
    parent = 1,    ///< `id` is its uuid
    original = 2,  ///< a parent with the same serial; `id` is its seed
    bundle = 3,    ///< `id` is the uuid of the flowfile that this one went into
  };

  Kind kind = Kind::none;
  Uuid id;

  bool operator==(const Relative&) const = default;
};

/// Everything about an event except the flowfile.
struct EventHeader {
  EventKind kind = EventKind::create;
  TimePoint time;
  std::string processor;
  std::string processor_type;
  std::string relationship;
  std::string details;
  Relative relative;
  /// Where a replay goes. For an event that creates a flowfile, it is the queue that the flowfile entered. For other
  /// events it is the processor's inbox.
  std::optional<QueueName> replay_into;

  bool operator==(const EventHeader&) const = default;
};

/// Siblings before and after a processor, row for row. New flowfiles have no `before.traits`.
struct Transition {
  Siblings before;
  Siblings after;
};

/// Events that share a header: one event for each flowfile.
struct EventGroup {
  EventHeader header;
  std::vector<Transition> transitions;
};

/// One thing that happened to one flowfile.
struct Event {
  std::uint64_t id = 0;  ///< counts up from 1, in the order of the commits
  EventHeader header;
  std::optional<FlowFile> before;  ///< as it came to the processor, unless it began there
  FlowFile after;

  std::optional<Uuid> parent() const {
    if (header.relative.kind == Relative::Kind::original) return header.relative.id.derive(after.row().serial);
    return header.relative.kind == Relative::Kind::parent ? std::optional(header.relative.id) : std::nullopt;
  }
  std::optional<Uuid> bundle() const {
    return header.relative.kind == Relative::Kind::bundle ? std::optional(header.relative.id) : std::nullopt;
  }
};

}  // namespace sluice::provenance

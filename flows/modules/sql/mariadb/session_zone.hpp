#pragma once

// The server prints and parses a TIMESTAMP, which is an instant, in the session's zone. A DATETIME has no zone, and is
// taken to be in the host's, or in the one that the URL names. If the session is set to that zone too, then both types
// can be treated alike, and a parameter means the same whichever it is compared with.

#include <cstdint>
#include <optional>

#include <sluice/flows/modules/sql/mariadb/session.hpp>

namespace sluice::sql_module::mariadb {

struct SessionZone {
  /// Sets the session's zone, unless it is right already or the URL forbids it.
  static SessionZone agree(Session& session);

  /// Whether daylight saving time has begun or ended since `fixed_offset` was chosen, so that NOW() is wrong.
  bool is_outdated() const;

  time::TimeZone datetimes;

  /// The session's offset from UTC, if the zone has daylight saving time and the server lacks its rules. A TIMESTAMP
  /// column is then a `timestamp_with_zone`, so that its values are converted by this offset.
  std::optional<std::int32_t> fixed_offset;
  std::int32_t offset_at_start = 0;  ///< of `datetimes`, when `fixed_offset` was chosen
};

}  // namespace sluice::sql_module::mariadb

#pragma once

// A trouble is anything that keeps work from moving at present. `sluice status`, `/health` and the metrics list them.

#include <string>
#include <vector>

namespace sluice {

struct Statistics;

struct Trouble {
  std::string processor;  ///< empty for the engine's own
  std::string summary;    ///< quotes nothing of any flowfile or property
  std::string cause;      ///< may quote both; empty if the summary says all
  bool is_outage = false;
  std::string public_part;  ///< what the reporter says that anyone may know of the cause; may be empty

  /// The summary and the cause.
  std::string text() const;

  /// For callers who may not see data: the summary and the public part. Without a public part, the name of a system
  /// error that the cause mentions takes its place.
  std::string public_text() const;
};

/// The troubles that the statistics show. A processor that is stopped has none.
std::vector<Trouble> troubles_in(const Statistics& statistics);

}  // namespace sluice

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

  /// The summary and the cause.
  std::string text() const;

  /// For those who may not see data: the summary, and of the cause only a system error's name or an HTTP status.
  std::string public_text() const;
};

/// The troubles that the statistics show. A processor that is stopped has none.
std::vector<Trouble> troubles_in(const Statistics& statistics);

}  // namespace sluice

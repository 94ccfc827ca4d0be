#pragma once

// Lookup services that take *coordinates*, as NiFi's do: any number of named values, each of its own type. LookupRecord
// gives such a service one coordinate for each of its dynamic properties.

#include <memory>
#include <optional>
#include <string_view>

#include <sluice/flows/sdk/records/lookup_service.hpp>

namespace sluice::records {

/// The lookups for one flowfile. One thread uses it at a time, and it must not outlive its service.
class CoordinateLookups {
 public:
  /// The name of a lone coordinate that stands for the one key which the service requires, whatever that is called.
  static constexpr auto only_key = "";

  virtual ~CoordinateLookups() = default;

  /// `coordinates` is an object. The result points into `arena`. It may wait. Throwing Error fails the flowfile.
  virtual std::optional<Value> find(const Value& coordinates, Step& step, Arena& arena) = 0;
};

class CoordinateLookupService : public LookupService {
 public:
  virtual std::unique_ptr<CoordinateLookups> open_coordinates(const FlowFile& flowfile) const = 0;

  /// For a processor that has one text as its key. The table is for one thread, and valid as long as `step`.
  std::shared_ptr<const LookupTable> open(const FlowFile& flowfile, Step& step) const final;

  /// Throws Error, since there is no table apart from a flowfile.
  std::shared_ptr<const LookupTable> table(Environment& environment) const final;

  bool blocks() const final { return true; }
};

}  // namespace sluice::records

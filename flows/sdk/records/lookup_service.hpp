#pragma once

// Lookup services, which LookupRecord and other processors ask for a value by its key.
//
// To use one, add lookup_service_property() to the spec, keep `setup.service<LookupService>("Lookup Service")`, and
// call open() once for each flowfile. If the service blocks(), say so in InputProcessor::outside_access().
//
// To provide one, derive from LookupService, and set Spec::provides to LookupService::kind. Fill a MemoryLookupTable
// or, to compute the values, derive from LookupTable too.

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include <sluice/flows/records/value.hpp>
#include <sluice/flows/sdk/service.hpp>
#include <sluice/flows/sdk/spec.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::records {

/// One version of a service's data. Several threads call it at once, and must get the same answers: a processor may
/// read a flowfile twice. It must not wait for the network, unless LookupService::blocks().
class LookupTable {
 public:
  virtual ~LookupTable() = default;

  /// Returns nothing if the key has no value. The value may point into the table, or into `arena`, which is that of the
  /// current record. Do not change it in place. Throwing Error fails the flowfile.
  virtual std::optional<Value> find(std::string_view key, Arena& arena) const = 0;
};

/// A hash table of at most `max_record_size`. Fill it before you share it.
class MemoryLookupTable final : public LookupTable {
 public:
  /// Copies the key and the value. Returns false if this replaced an earlier value. Throws Error if the table is full.
  bool put(std::string_view key, const Value& value) {
    return values_.insert_or_assign(arena_.keep(key), arena_.keep(value)).second;
  }

  std::optional<Value> find(std::string_view key, Arena& /*arena*/) const override {
    const auto found = values_.find(key);
    return found != values_.end() ? std::optional(found->second) : std::nullopt;
  }

 private:
  Arena arena_;
  std::unordered_map<std::string_view, Value> values_;
};

class LookupService : public Service {
 public:
  static constexpr auto kind = "lookup service";

  /// The current version of the data, which stays valid while the caller holds it. Called from several threads at once.
  /// Throws Outage if the data is unavailable; flowfiles then wait in their queue.
  virtual std::shared_ptr<const LookupTable> table(Environment& environment) const = 0;

  /// The table for one flowfile's lookups. This is what a processor calls.
  virtual std::shared_ptr<const LookupTable> open(const FlowFile& /*flowfile*/, Step& step) const {
    return table(step.environment());
  }

  /// Whether its lookups wait for a server.
  virtual bool blocks() const { return false; }
};

/// A required property that names a lookup service.
inline PropertySpec lookup_service_property(std::string name = "Lookup Service") {
  return {.name = std::move(name),
          .summary = "The service in which keys are looked up.",
          .type = PropertyType::service,
          .required = true,
          .service = LookupService::kind};
}

}  // namespace sluice::records

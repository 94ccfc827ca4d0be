#pragma once

// A lookup service that the JVM worker runs, for the engine's own processors.

#include <memory>
#include <mutex>
#include <vector>

#include <sluice/flows/modules/script/host/component.hpp>
#include <sluice/flows/sdk/records/coordinate_lookup_service.hpp>

namespace sluice::script_module {

/// Each lookup is one `call` request. Callers that ask at the same time have a channel each, and share the instance.
class WorkerLookupService final : public records::CoordinateLookupService, public WorkerService {
 public:
  explicit WorkerLookupService(Component component);
  ~WorkerLookupService() override;

  void check(Environment& /*environment*/) const override { component().require_worker(); }
  void stop() override;

  std::unique_ptr<records::CoordinateLookups> open_coordinates(const FlowFile& flowfile) const override;

 private:
  class Caller;
  class Lookups;

  /// Null if none is idle.
  std::unique_ptr<Caller> take_idle() const;
  void keep_idle(std::unique_ptr<Caller> caller) const;

  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Caller>> idle_;
};

}  // namespace sluice::script_module

#pragma once

// The engine's services as a worker sees them: the handler of the `service` call. See "Services and records" in
// docs/internals/worker-protocol.md.

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/modules/script/host/component.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::script_module {

/// The fields of a `service` frame.
struct ServiceCall {
  std::string_view request;  ///< the `json`
  std::optional<FlowFile> flowfile;
  /// It must stay readable until NativeServices::end_run().
  Content content;
  std::string_view payload;
};

/// The fields of its `answer`.
struct ServiceAnswer {
  std::string body;          ///< the `json`
  std::string_view payload;  ///< valid until the next call of any method
};

/// One for each channel. Not thread-safe.
class NativeServices {
 public:
  /// The component must outlive it.
  explicit NativeServices(const Component& component);
  NativeServices(const NativeServices&) = delete;
  NativeServices& operator=(const NativeServices&) = delete;
  ~NativeServices();

  /// `step` is null outside a run. Answer an Error or an Outage with a `refusal`, and go on. Also throws Stopped.
  ServiceAnswer call(ServiceCall call, Step* step);

  /// Closes the readers and writers that cannot be kept. Call it at the end of each run or request, also one that
  /// failed. It costs nothing if there are none.
  void end_run();

 private:
  class Calls;

  std::unique_ptr<Calls> calls_;
};

}  // namespace sluice::script_module

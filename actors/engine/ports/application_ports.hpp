#pragma once

// Connects the application to the ports of a flow that EngineOptions names. Each such input becomes a listener and each
// such output a sink, so the rest of the engine treats them like any other processor.

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include <sluice/actors/engine/input_port.hpp>

namespace sluice::engine {

/// Thread-safe.
class ApplicationPorts {
 public:
  /// The options must outlive it. Throws Error if what they say of ports is not valid.
  ApplicationPorts(Engine& engine, const EngineOptions& options);

  /// Returns the flow with those listeners and sinks in place, and sizes the inputs' buffers to its queues. Names do
  /// not change, so the queues on disk are the same with or without an application. Throws Error if the flow lacks one
  /// of the ports.
  Flow bind(Flow flow);

  InputPort& input(std::string_view name);

  /// See InputBuffer for these.
  void stop_accepting(Duration grace);
  std::size_t close();

 private:
  struct BufferedPort {
    std::shared_ptr<InputBuffer> buffer;
    InputPort port{buffer};
  };

  Engine& engine_;
  const EngineOptions& options_;
  std::map<std::string, BufferedPort, std::less<>> inputs_;
};

}  // namespace sluice::engine

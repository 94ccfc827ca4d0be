#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include <sluice/actors/engine/input_port.hpp>

namespace sluice::engine {

/// The ports of a flow that the application has taken over. Thread-safe.
class ApplicationPorts {
 public:
  /// The options must outlive it. Throws Error if what they say of ports is not valid.
  ApplicationPorts(Engine& engine, const EngineOptions& options);

  /// The flow with a listener for each such input and a sink for each such output. Names stay as they are, and so the
  /// queues on disk are the same with or without an application. Throws Error if the flow lacks one of the ports.
  /// It sizes the inputs' buffers to the flow's queues.
  Flow bind(Flow flow);

  InputPort& input(std::string_view name);

  /// See InputBuffer for these.
  void stop_accepting(Duration grace);
  std::size_t close();

 private:
  struct Fed {
    std::shared_ptr<InputBuffer> feed;
    InputPort port{feed};
  };

  Engine& engine_;
  const EngineOptions& options_;
  std::map<std::string, Fed, std::less<>> inputs_;
};

}  // namespace sluice::engine

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sluice/tools/command/exit_code.hpp>
#include <sluice/tools/command/flow_arguments.hpp>
#include <sluice/tools/inspect/output.hpp>

namespace sluice {
class Engine;
struct Flow;
}  // namespace sluice

namespace sluice::inspect {

/// The arguments of an inspecting command, as typed on the command line or sent to the API. Each command reads the
/// fields that it has options for.
struct Request {
  template <class... Arguments>
  void print(fmt::format_string<Arguments...> format, Arguments&&... arguments) const {
    output->write(fmt::format(format, std::forward<Arguments>(arguments)...));
  }

  Output* output = &Output::standard();
  Engine* engine = nullptr;             ///< if it is this process that runs the flow
  std::shared_ptr<const Flow> running;  ///< that flow

  std::optional<std::string> data_directory;
  std::optional<std::string> typed_directory;  ///< the client's path for it, for use in suggested commands
  bool json = false;
  std::optional<std::uint64_t> limit;

  std::string subject;  ///< a queue, uuid, signal or directory
  std::string to;
  std::vector<std::string> uuids;
  Parameters attributes;
  bool content = false;
  bool all = false;
  bool disk = false;

  std::optional<std::string> processor;
  std::optional<std::string> reason;
  std::optional<std::string> newer_than;
  std::optional<std::string> older_than;

  std::optional<std::string> service;
  std::optional<std::string> counter;
  std::string value;

  std::optional<std::string> filename;
  std::vector<std::string> kinds;
  std::optional<std::string> since;
  std::optional<std::string> until;
  std::optional<std::uint64_t> below;
  std::optional<std::uint64_t> event;
  bool before = false;  ///< the content as it came to the processor

  command::FlowArguments flow;
  std::string format = "dot";
};

/// Performs an inspecting command. One that cannot start throws Error.
using Handler = command::ExitCode (*)(const Request&);

}  // namespace sluice::inspect

#pragma once

// Loading the flow file that a command line names, and reporting what is wrong with it.

#include <string>

#include <sluice/config/load/flow_file.hpp>

namespace sluice::command {

/// A flow file, and what the command line overrides in it.
struct FlowArguments {
  std::string path;  ///< empty for a node that takes its flow from the cluster
  Parameters parameters;
  std::string parameters_file;
  std::string settings_file;
};

/// Loads and validates the flow against command_catalog(). Throws Error for a bad file of parameters.
CheckedFlow check_flow(const FlowArguments& arguments, LoadOptions options = {});

Json problems_json(const Problems& problems);

/// Prints them on stderr.
void print_problems(const Problems& problems);

}  // namespace sluice::command

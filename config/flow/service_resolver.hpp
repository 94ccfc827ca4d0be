#pragma once

// Creates a flow's controller services, and finds the one that a property names. Not thread-safe.

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/config/flow/config_reader.hpp>
#include <sluice/config/flow/flattened_flow.hpp>
#include <sluice/flows/sdk/catalog.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::config {

/// Each service is created when it is first asked for, so services may refer to each other in any order.
class ServiceResolver {
 public:
  ServiceResolver(ConfigReader& reader, const std::vector<FlattenedFlow::Component>& services, const Catalog& catalog,
                  const Flow* running, SetupContext context);

  /// See SetupContext::find_service. It looks in the group that the reader is in, then in those around it.
  std::shared_ptr<Service> find(std::string_view name, std::string_view kind);

  /// Checks the services that nothing has asked for, and returns those that are in use.
  std::map<std::string, FlowService> finish();

 private:
  struct Entry {
    const FlattenedFlow::Component* part;
    enum class State { unread, being_read, read } state = State::unread;
    std::vector<std::string> kinds;  ///< empty if its type is not known
    FlowService service;
  };

  void read(Entry& entry);

  ConfigReader& reader_;
  const Catalog& catalog_;
  const Flow* running_;   ///< see LoadOptions
  SetupContext context_;  ///< what all services share
  std::map<std::string, Entry, std::less<>> entries_;
  std::size_t depth_ = 0;
};

}  // namespace sluice::config

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>

#include <sluice/flows/sdk/sql_service.hpp>
#include <sluice/flows/session/processor_profile.hpp>
#include <sluice/tools/flowtest/test_names.hpp>

namespace sluice::flowtest {
namespace {

// Each of these returns what is wrong, or the empty text.

std::string lacking(std::string_view what, std::string_view name, const Names& known) {
  return fmt::format("{} {}, which the flow lacks; {}", what, quote(name), suggest(name, known));
}

session::ProcessorProfile profile_of(const Node& node) {
  const std::unique_ptr<Processor> processor = Setup(node.setup).create();
  return processor ? session::profile_of(*processor) : session::ProcessorProfile{};
}

std::string check_input(const FlowTest::Delivery& delivery, const Flow& flow) {
  return flow.find(delivery.to) ? "" : lacking("an input goes to", delivery.to, names_of(flow.nodes));
}

std::string check_input(const FlowTest::Trigger& trigger, const Flow& flow) {
  const std::optional<std::size_t> node = flow.find(trigger.source);
  if (!node) return lacking("\"trigger\" names", trigger.source, names_of(flow.nodes));
  const session::ProcessorProfile profile = profile_of(flow.nodes[*node]);
  if (profile.is_source && !profile.is_listener) return {};
  return fmt::format(R"("trigger" names {}, which {} with "to")", quote(trigger.source),
                     profile.is_listener
                         ? "listens, and has no scheduled runs; send its flowfiles to the next processor"
                         : "is not a source; send it a flowfile");
}

std::string check_input(const FlowTest::Statements& statements, const Flow& flow) {
  const auto service = flow.services.find(statements.service);
  if (service == flow.services.end()) {
    return fmt::format("\"service\" names {}, but no processor uses a service of that name{}",
                       quote(statements.service),
                       flow.services.empty() ? "" : "; " + suggest(statements.service, keys_of(flow.services)));
  }
  if (std::dynamic_pointer_cast<SqlService>(service->second.instance)) return {};
  return fmt::format("\"service\" names {}, which cannot run SQL; name a connection pool", quote(statements.service));
}

std::string check_live(const std::string& name, const FlowTest& test, const Flow& flow) {
  if (flow.services.contains(name)) return {};
  const std::optional<std::size_t> node = flow.find(name);
  if (!node) {
    Names known = names_of(flow.nodes);
    for (const auto& entry : flow.services) known.emplace_back(entry.first);
    return lacking("\"live\" names", name, known);
  }
  if (test.triggers(name) || !profile_of(flow.nodes[*node]).is_source) return {};
  return fmt::format(R"("live" names {}, but sources do not run in tests unless "inputs" has a "trigger" for them)",
                     quote(name));
}

}  // namespace

std::vector<std::string> wrong_names(const FlowTest& test, const Flow& flow) {
  std::vector<std::string> lines;
  const auto add = [&](std::string line) {
    if (!line.empty() && std::ranges::find(lines, line) == lines.end()) lines.push_back(std::move(line));
  };
  std::set<std::string> routes;
  for (const Node& node : flow.nodes) {
    routes.insert({node.name + ".failure", node.name + ".wait"});
    for (const Route& route : node.routes) routes.insert(node.name + "." + route.relationship);
  }
  for (const auto& [route, expected] : test.expect) {
    if (!routes.contains(route)) add(lacking("\"expect\" names", route, {routes.begin(), routes.end()}));
  }
  for (const FlowTest::Action& input : test.inputs) {
    add(std::visit([&](const auto& action) { return check_input(action, flow); }, input));
  }
  for (const std::string& name : test.live) add(check_live(name, test, flow));
  return lines;
}

}  // namespace sluice::flowtest

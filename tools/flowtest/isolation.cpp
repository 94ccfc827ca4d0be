#include <algorithm>
#include <set>
#include <utility>

#include <fmt/ranges.h>

#include <sluice/flows/session/processor_profile.hpp>
#include <sluice/flows/session/service_uses.hpp>
#include <sluice/tools/flowtest/isolation.hpp>
#include <sluice/tools/flowtest/stubs.hpp>

namespace sluice::flowtest {
namespace {

using Lines = std::vector<std::string>;

class Isolator {
 public:
  Isolator(Flow& flow, const FlowTest& test, const TestDirectory& directory)
      : flow_(flow), test_(test), directory_(directory) {}

  void isolate_services(const std::function<Flow()>& load_again) {
    const std::set<std::string> live = live_services();
    Lines stand_ins;
    for (const auto& [name, service] : flow_.services) {
      if (!live.contains(name) && service.instance->confine_to(directory_)) stand_ins.push_back(quote(name));
    }
    add_note("these services were replaced by stand-ins, as \"live\" does not list them", stand_ins);
    if (live.empty()) return;

    // Only confine_to() tells whether a service reaches outside, and that cannot be undone, so a copy is asked.
    const Flow copy = load_again();
    for (const std::string& name : live) {
      if (copy.services.at(name).instance->confine_to(directory_)) real_services_.insert(name);
    }
  }

  void isolate_processors() {
    for (Node& node : flow_.nodes) {
      if (!is_listed(node.name)) isolate_processor(node);
    }
    add_note("these sinks changed nothing outside #{test.directory}, as \"live\" does not list them", sinks_);
  }

  Isolation take_result() { return std::move(result_); }

 private:
  bool is_listed(const std::string& name) const { return std::ranges::find(test_.live, name) != test_.live.end(); }

  /// Those that the test lists, and those that anything listed uses.
  std::set<std::string> live_services() const {
    std::set<std::string> live;
    const auto add_used_by = [&](const std::string& definition) {
      for (std::string& name : session::services_used_by(definition, flow_)) live.insert(std::move(name));
    };
    for (const Node& node : flow_.nodes) {
      if (is_listed(node.name)) add_used_by(node.definition);
    }
    for (const auto& [name, service] : flow_.services) {
      if (!is_listed(name)) continue;
      live.insert(name);
      add_used_by(service.definition);
    }
    return live;
  }

  std::optional<std::string> real_service_of(const Node& node) const {
    for (const std::string& name : session::services_used_by(node.definition, flow_)) {
      if (real_services_.contains(name)) return name;
    }
    return std::nullopt;
  }

  void isolate_processor(Node& node) {
    const std::unique_ptr<Processor> processor = Setup(node.setup).create();
    if (!processor) return;
    const session::ProcessorProfile profile = session::profile_of(*processor);
    const bool is_confined = processor->confine_to(directory_);
    const std::optional<std::string> real_service = real_service_of(node);
    if (is_confined) confine_each_instance(node, directory_);

    if (profile.is_source && test_.triggers(node.name)) {
      if (!is_confined && !profile.generates) {
        refuse_trigger(node, "which would act outside #{test.directory}");
      } else if (real_service) {
        refuse_trigger(node, fmt::format("which would act through the live service {}", quote(*real_service)));
      }
    }
    // A Triggered processor runs the user's own code, which is what a test is for and which no stub can stand in for.
    if (profile.outside_access != OutsideAccess::writes || profile.is_triggered) return;
    sinks_.push_back(quote(node.name));
    if (is_confined && !real_service) return;
    replace_by_stub(node, directory_);
    if (!real_service) return;
    result_.notes.push_back(
        fmt::format("note: {} was replaced by a stub, as it would write through the live service {}; list it in "
                    "\"live\" to run it for real",
                    quote(node.name), quote(*real_service)));
  }

  void refuse_trigger(const Node& node, std::string_view reason) {
    result_.refusals.push_back(
        fmt::format(R"("trigger" names {}, {}; list it in "live" to run it for real, or send its flowfiles with "to")",
                    quote(node.name), reason));
  }

  void add_note(std::string_view text, const Lines& names) {
    if (!names.empty()) result_.notes.push_back(fmt::format("note: {}: {}", text, fmt::join(names, ", ")));
  }

  Flow& flow_;
  const FlowTest& test_;
  const TestDirectory& directory_;
  std::set<std::string> real_services_;  ///< live, and reaching outside the directory
  Lines sinks_;
  Isolation result_;
};

}  // namespace

Isolation isolate(Flow& flow, const FlowTest& test, const TestDirectory& directory,
                  const std::function<Flow()>& load_again) {
  // These may hold the data of the flow in production.
  flow.settings.metadata_directory.clear();
  flow.settings.content_directories.clear();
  flow.settings.provenance_directories.clear();
  if (test.all_live) return {};

  Isolator isolator(flow, test, directory);
  isolator.isolate_services(load_again);
  isolator.isolate_processors();
  return isolator.take_result();
}

}  // namespace sluice::flowtest

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>
#include <variant>

#include <sluice/actors/processors/drivers/sink_driver.hpp>
#include <sluice/tools/flowtest/stubs.hpp>

namespace sluice::flowtest {
namespace {

/// Passes on to a real sink the calls that every test makes of it.
class SinkWrapper : public Sink {
 public:
  explicit SinkWrapper(std::unique_ptr<Processor> sink)
      : owner_(std::move(sink)), sink_(*std::get<Sink*>(owner_->as_form())) {}

  void finish(Step& step) const final { sink_.finish(step); }
  bool keeps_state() const final { return sink_.keeps_state(); }
  bool needs_tending() const final { return sink_.needs_tending(); }
  std::optional<TimePoint> tend(Step& step) const final { return sink_.tend(step); }

 protected:
  const Sink& sink() const { return sink_; }

 private:
  std::unique_ptr<Processor> owner_;
  const Sink& sink_;
};

/// Runs a sink by its own rules for tests.
class DelegatingStub final : public SinkWrapper {
 public:
  DelegatingStub(std::unique_ptr<Processor> sink, TestDirectory directory)
      : SinkWrapper(std::move(sink)), directory_(std::move(directory)) {}

  Relationship process(FlowFile& flowfile, Step& step) const override {
    return sink().as_stubbable()->process_as_stub(flowfile, step, directory_);
  }

 private:
  TestDirectory directory_;
};

/// Runs a sink as it is, except that it does not wait for its server.
class LiveSink final : public SinkWrapper {
 public:
  using SinkWrapper::SinkWrapper;

  Relationship process(FlowFile& flowfile, Step& step) const override {
    return processors::process_or_fail_if_unreachable(sink(), flowfile, step);
  }
  void check(Environment& environment) const override { sink().check(environment); }
  bool picks_by_room() const override { return sink().picks_by_room(); }
  bool uses_signals() const override { return sink().uses_signals(); }
  std::size_t flowfiles_per_turn() const override { return sink().flowfiles_per_turn(); }
  std::optional<std::string> changed_checkpoint() const override { return sink().changed_checkpoint(); }
  void restore_checkpoint(std::string_view checkpoint) const override { sink().restore_checkpoint(checkpoint); }
};

/// Takes the place of a sink that has no such rules.
class PassingStub final : public Sink {
 public:
  explicit PassingStub(Setup& setup) {
    const auto& names = setup.relationships();
    if (std::ranges::find(names, "success") != names.end()) success_ = setup.relationship("success");
  }

  Relationship process(FlowFile& /*flowfile*/, Step& /*step*/) const override { return success_; }

 private:
  Relationship success_{0};
};

/// Keeps the node's type and relationships.
void replace_processor(Node& node, std::function<std::unique_ptr<Processor>(Setup&)> create) {
  Spec spec{.type = node.setup.spec().type, .create = std::move(create)};
  for (const std::string& name : node.setup.relationships()) {
    RelationshipSpec& relationship = spec.relationships.emplace_back(node.spec_of({name}));
    relationship.name = name;
    relationship.conditional = false;
  }
  node.setup = Setup(std::make_shared<const Spec>(std::move(spec)), {}, {});
}

/// Null if the node is no sink.
std::unique_ptr<Processor> create_sink(const Node& node) {
  std::unique_ptr<Processor> processor = Setup(node.setup).create();
  if (!processor || !std::holds_alternative<Sink*>(processor->as_form())) return nullptr;
  return processor;
}

}  // namespace

bool replace_by_stub(Node& node, const TestDirectory& directory) {
  const std::unique_ptr<Processor> sink = create_sink(node);
  if (!sink) return false;
  if (std::get<Sink*>(sink->as_form())->as_stubbable() == nullptr) {
    replace_processor(node, construct<PassingStub>);
  } else {
    replace_processor(node, [real = node.setup, directory](Setup& /*stub*/) {
      return std::make_unique<DelegatingStub>(Setup(real).create(), directory);
    });
  }
  return true;
}

void fail_if_unreachable(Node& node) {
  if (!create_sink(node)) return;
  replace_processor(node,
                    [real = node.setup](Setup& /*stub*/) { return std::make_unique<LiveSink>(Setup(real).create()); });
}

}  // namespace sluice::flowtest

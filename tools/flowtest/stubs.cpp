#include <algorithm>
#include <memory>
#include <optional>
#include <utility>
#include <variant>

#include <sluice/tools/flowtest/stubs.hpp>

namespace sluice::flowtest {
namespace {

/// Runs a sink by its own rules for tests.
class DelegatingStub final : public Sink {
 public:
  DelegatingStub(std::unique_ptr<Processor> sink, TestDirectory directory)
      : owner_(std::move(sink)),
        sink_(*std::get<Sink*>(owner_->as_form())->as_stubbable()),
        directory_(std::move(directory)) {}

  Relationship process(FlowFile& flowfile, Step& step) const override {
    return sink_.process_as_stub(flowfile, step, directory_);
  }
  void finish(Step& step) const override { sink_.finish(step); }
  bool keeps_state() const override { return sink_.keeps_state(); }
  bool needs_tending() const override { return sink_.needs_tending(); }
  std::optional<TimePoint> tend(Step& step) const override { return sink_.tend(step); }

 private:
  std::unique_ptr<Processor> owner_;
  const StubbableSink& sink_;
  TestDirectory directory_;
};

/// Takes the place of a processor that has no such rules.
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

/// Gives the node a type with the same name and relationships, whose processors `create` makes.
void replace_type(Node& node, decltype(Spec::create) create) {
  const Spec& real = node.setup.spec();
  Spec spec{.type = real.type, .create = std::move(create), .sends_signals = real.sends_signals};
  for (const std::string& name : node.setup.relationships()) {
    RelationshipSpec& relationship = spec.relationships.emplace_back(node.spec_of({name}));
    relationship.name = name;
    relationship.conditional = false;
  }
  node.setup = Setup(std::make_shared<const Spec>(std::move(spec)), {}, {});
}

bool is_stubbable(const Node& node) {
  const std::unique_ptr<Processor> processor = Setup(node.setup).create();
  const ProcessorForm form = processor->as_form();
  return std::holds_alternative<Sink*>(form) && std::get<Sink*>(form)->as_stubbable() != nullptr;
}

}  // namespace

void confine_each_instance(Node& node, const TestDirectory& directory) {
  replace_type(node, [real = node.setup, directory](Setup& /*confined*/) {
    std::unique_ptr<Processor> processor = Setup(real).create();
    if (processor && !processor->confine_to(directory)) processor.reset();
    return processor;
  });
}

void replace_by_stub(Node& node, const TestDirectory& directory) {
  if (!is_stubbable(node)) return replace_type(node, construct<PassingStub>);
  replace_type(node, [real = node.setup, directory](Setup& /*stub*/) {
    return std::make_unique<DelegatingStub>(Setup(real).create(), directory);
  });
}

}  // namespace sluice::flowtest

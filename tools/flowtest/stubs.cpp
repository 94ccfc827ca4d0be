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

}  // namespace

bool replace_by_stub(Node& node, const TestDirectory& directory) {
  const std::unique_ptr<Processor> processor = Setup(node.setup).create();
  if (!processor || !std::holds_alternative<Sink*>(processor->as_form())) return false;

  Spec spec{.type = node.setup.spec().type, .create = construct<PassingStub>};
  for (const std::string& name : node.setup.relationships()) {
    RelationshipSpec& relationship = spec.relationships.emplace_back(node.spec_of({name}));
    relationship.name = name;
    relationship.conditional = false;
  }
  if (std::get<Sink*>(processor->as_form())->as_stubbable() != nullptr) {
    spec.create = [real = node.setup, directory](Setup& /*stub*/) {
      return std::make_unique<DelegatingStub>(Setup(real).create(), directory);
    };
  }
  node.setup = Setup(std::make_shared<const Spec>(std::move(spec)), {}, {});
  return true;
}

}  // namespace sluice::flowtest

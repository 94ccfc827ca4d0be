#include <utility>

#include <sluice/flows/modules/script/session/worker_processor.hpp>
#include <sluice/flows/modules/script/session/worker_source.hpp>
#include <sluice/flows/modules/script/session/worker_task.hpp>

namespace sluice::script_module {
namespace {

class WorkerProcessor final : public Triggered {
 public:
  WorkerProcessor(WorkerCode code, bool triggers_when_empty)
      : code_(std::move(code)), triggers_when_empty_(triggers_when_empty) {}

  void check(Environment& /*environment*/) const override { code_.component.require_worker(); }
  bool keeps_state() const override { return code_.has_state; }
  bool triggers_when_empty() const override { return triggers_when_empty_; }

  std::unique_ptr<Task> make_task(std::size_t number) const override {
    return std::make_unique<WorkerTask>(code_, number);
  }

 private:
  const WorkerCode code_;
  const bool triggers_when_empty_;
};

}  // namespace

std::unique_ptr<Processor> make_worker_processor(Setup& setup, Component component, const ProcessorFacts& facts) {
  WorkerCode code{.component = std::move(component),
                  .relationships = setup.relationships(),
                  .has_state = setup.tasks() == 1 || facts.is_stateful || facts.is_serial};
  if (facts.forbids_input || (!setup.has_input() && !facts.needs_input)) return make_worker_source(std::move(code));
  return std::make_unique<WorkerProcessor>(std::move(code), facts.triggers_when_empty);
}

}  // namespace sluice::script_module

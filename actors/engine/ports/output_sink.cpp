#include <map>
#include <mutex>

#include <sluice/actors/engine/ports/handover_reply.hpp>
#include <sluice/actors/engine/ports/output_sink.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::engine {
namespace {

class OutputSink final : public Sink {
 public:
  OutputSink(Setup& setup, Engine& engine, std::shared_ptr<const OutputPort> port)
      : engine_(engine), port_(std::move(port)), success_(setup.relationship("success")) {}

  Relationship process(FlowFile& flowfile, Step& step) const override {
    const std::lock_guard lock(mutex_);
    std::vector<FlowFile>& gathered = gathered_[&step];
    if (gathered.size() == port_->max_flowfiles) return step.pause_until(step.environment().now());
    // A plain copy would point into the step.
    gathered.emplace_back(flowfile.traits(), flowfile.row());
    return success_;
  }

  void finish(Step& step) const override {
    std::unique_lock lock(mutex_);
    auto gathered = gathered_.extract(&step);
    lock.unlock();
    if (!gathered) return;
    if (step.stop_token().stop_requested()) throw Stopped();

    const auto reply = std::make_shared<HandoverReply>();
    {
      const Handover handover(std::make_shared<Handover::Shared>(engine_, std::move(gathered.mapped()), reply));
      try {
        port_->take(handover);
      } catch (const std::exception& error) {
        handover.refuse(error.what());
      } catch (...) {
        handover.refuse("it threw something that is not an exception");
      }
    }
    reply->await(step.stop_token());
  }

 private:
  Engine& engine_;
  std::shared_ptr<const OutputPort> port_;
  Relationship success_;
  mutable std::mutex mutex_;
  mutable std::map<const Step*, std::vector<FlowFile>> gathered_;  ///< by the runs under way
};

}  // namespace

Spec output_sink_spec(Engine& engine, OutputPort port) {
  return {
      .type = "OutputPort",
      .summary = "Hands flowfiles to the application that runs the flow.",
      .relationships = {{"success", "Every flowfile that the application has acknowledged."}},
      .create = [&engine, shared = std::make_shared<const OutputPort>(std::move(port))](
                    Setup& setup) { return std::make_unique<OutputSink>(setup, engine, shared); },
  };
}

}  // namespace sluice::engine

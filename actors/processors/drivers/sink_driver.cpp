#include <algorithm>
#include <utility>

#include <sluice/actors/processors/drivers/sink_driver.hpp>
#include <sluice/flows/sdk/unreachable.hpp>

namespace sluice::processors {
namespace {

/// Sends a flowfile to `failure` if the sink cannot reach its destination, which is otherwise an outage.
class FailingIfUnreachable final : public Plain {
 public:
  explicit FailingIfUnreachable(const Sink& sink) : sink_(sink) {}

  Relationship process(FlowFile& flowfile, Step& step) const override {
    try {
      return sink_.process(flowfile, step);
    } catch (const Unreachable& error) {
      return step.fail(error.what());
    }
  }

 private:
  const Sink& sink_;
};

}  // namespace

SinkDriver::SinkDriver(const Sink& sink, std::function<void()> request_tending)
    : PlainDriver(sink),
      sink_(sink),
      needs_tending_(sink.keeps_state() && sink.needs_tending()),
      request_tending_(std::move(request_tending)) {
  if (needs_tending_) tend_at_ = TimePoint{};
}

void SinkDriver::begin(DriverRun& run, bool has_input) const {
  if (has_input || !needs_tending_) return;
  run.result.tend_at = TimePoint{};  // in case it throws
  run.session.run([&] { run.result.tend_at = sink_.tend(run.session); });
}

std::size_t SinkDriver::prepare(DriverRun& run, const UpcomingInput& upcoming) const {
  UpcomingInput input = upcoming;
  input.left = std::min({input.left, sink_.lookahead(), run.session.room()});
  if (input.left < 2) return 0;
  Batch shown;
  for (Siblings next = input.next(); next.count > 0; next = input.next()) shown.append(std::move(next));
  return sink_.prepare(shown, run.session);
}

void SinkDriver::process(DriverRun& run, const Siblings& input, std::string& position, std::size_t& done) const {
  if (run.fails_if_unreachable) return run.session.run(FailingIfUnreachable(sink_), input, done);
  PlainDriver::process(run, input, position, done);
}

void SinkDriver::note_result(RunResult& result, const Environment& /*environment*/) {
  if (!needs_tending_) return;
  if (const auto asked = result.tend_at) tend_at_ = std::min(*asked, tend_at_.value_or(*asked));
  auto& actions = result.transaction.outcome.after_commit;
  if (!actions.empty()) actions.push_back(request_tending_);
}

}  // namespace sluice::processors

#include <algorithm>
#include <array>
#include <condition_variable>
#include <mutex>
#include <random>

#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::standard_module {
namespace {

constexpr auto write_iterations = "Write Iterations";
constexpr auto content_size = "Content Size";
constexpr auto pause_time = "OnTrigger Pause Time";

enum class Response : std::uint8_t { success, failure, rollback, yield, penalty, exception };

struct Phase {
  Response response;
  const char* property;
  const char* summary;
};

constexpr auto phases = std::to_array<Phase>({
    {Response::success, "FlowFile Success Iterations", "How many calls send their flowfile to `success`."},
    {Response::failure, "FlowFile Failure Iterations", "How many then send it to `failure`."},
    {Response::rollback, "FlowFile Rollback Iterations", "How many then leave it at the head of its queue."},
    {Response::yield, "FlowFile Rollback Yield Iterations", "How many then do so, and pause for a second."},
    {Response::penalty, "FlowFile Rollback Penalty Iterations",
     "How many then leave it in its queue for 30 seconds, while those behind it go on."},
    {Response::exception, "FlowFile Exception Iterations",
     "How many then throw an error. The third error for one flowfile makes it a dead letter."},
});

class DebugFlow final : public Plain {
 public:
  explicit DebugFlow(Setup& setup)
      : writes_(setup.integer(write_iterations)),
        size_(setup.size(content_size)),
        pause_(setup.duration(pause_time)),
        success_(setup.relationship("success")) {
    for (const Phase& phase : phases) {
      if (const std::int64_t calls = setup.integer(phase.property); calls > 0)
        cycle_.emplace_back(phase.response, calls);
    }
    if (cycle_.empty()) throw Error("at least one of the FlowFile ... Iterations must be more than 0");
  }

  /// Only so that it has one task. The cycle is in memory, since a rollback would undo a change of the state.
  bool keeps_state() const override { return true; }

  OutsideAccess outside_access() const override {
    return pause_ > Duration() ? OutsideAccess::reads : OutsideAccess::none;
  }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    announce_ordered_effect();
    Environment& environment = step.environment();  // so that the call does not stand for the flowfile's siblings
    if (pause_ > Duration()) pause(step.stop_token());
    for (std::int64_t write = 0; write < writes_; ++write) flowfile.set_content(random_content(step));
    switch (next_response()) {
      case Response::success:
        break;
      case Response::failure:
        return step.fail("DebugFlow was set up to fail it");
      case Response::rollback:
        return step.pause_until(environment.now() + std::chrono::milliseconds(1));
      case Response::yield:
        return step.pause_until(environment.now() + std::chrono::seconds(1));
      case Response::penalty:
        return step.postpone(environment.now() + std::chrono::seconds(30));
      case Response::exception:
        throw Error("DebugFlow was set up to throw this error");
    }
    return success_;
  }

 private:
  Response next_response() const {
    const auto [response, calls] = cycle_[phase_];
    if (++calls_ == calls) {
      calls_ = 0;
      phase_ = (phase_ + 1) % cycle_.size();
    }
    return response;
  }

  void pause(const std::stop_token& stop) const {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, stop, pause_, [] { return false; });
    if (stop.stop_requested()) throw Stopped();
  }

  Content random_content(Step& step) const {
    std::mt19937_64 random(step.environment().random_uuid().low);
    std::array<std::uint64_t, 128> block{};
    for (std::uint64_t written = 0; written < size_.bytes; written += sizeof block) {
      if (written > 0 && step.stop_token().stop_requested()) throw Stopped();
      std::ranges::generate(block, std::ref(random));
      step.content().write(
          {reinterpret_cast<const char*>(block.data()), std::min<std::size_t>(sizeof block, size_.bytes - written)});
    }
    return step.content().finish();
  }

  std::vector<std::pair<Response, std::int64_t>> cycle_;
  std::int64_t writes_;
  ByteSize size_;
  Duration pause_;
  Relationship success_;
  mutable std::size_t phase_ = 0;
  mutable std::int64_t calls_ = 0;  ///< so far in that phase
};

}  // namespace

Spec debug_flow_spec() {
  Spec spec{
      .type = "DebugFlow",
      .summary = "Succeeds, fails, rolls back and throws in a fixed cycle, to try out how a flow copes.",
      .details =
          "The cycle starts again when the processor does.\n\nNiFi's other properties are refused, and the importer "
          "leaves them out if they have their defaults. They need what Sluice lacks: calls with no flowfile, Java's "
          "exception classes, life cycle methods, and state that can be viewed.",
      .relationships = {{"success", "Flowfiles whose call is to succeed."},
                        {"failure", "Those whose call is to fail."}},
      .example = R"({"FlowFile Success Iterations": 9, "FlowFile Failure Iterations": 1})",
      .create = construct<DebugFlow>,
      .nifi = {.dropped_keys = {{"FlowFile Exception Class", "*"},
                                {"No FlowFile Skip Iterations", "*"},
                                {"No FlowFile Exception Iterations", "0"},
                                {"No FlowFile Yield Iterations", "0"},
                                {"No FlowFile Exception Class", "*"},
                                {"CustomValidate Pause Time", "0 sec"},
                                {"Ignore Interrupts When Paused", "false"},
                                {"Generate State Entries", "0"},
                                {"State Scope", "*"}}},
  };
  for (const char* method : {"@OnScheduled", "@OnUnscheduled", "@OnStopped"}) {
    spec.nifi.dropped_keys.push_back({fmt::format("{} Pause Time", method), "0 sec"});
    spec.nifi.dropped_keys.push_back({fmt::format("Fail When {} called", method), "false"});
    spec.nifi.dropped_keys.push_back({fmt::format("Fail When {} Called", method), "false"});
  }
  const auto add_count = [&](const char* name, const char* summary, const char* value) {
    spec.properties.push_back(
        {.name = name, .summary = summary, .type = PropertyType::integer, .default_value = value, .minimum = 0});
  };
  for (const Phase& phase : phases)
    add_count(phase.property, phase.summary, phase.response == Response::success ? "1" : "0");
  add_count(write_iterations, "How often each call replaces the content by random bytes.", "0");
  spec.properties.push_back({content_size, "How many random bytes those are.", PropertyType::size, "1 KB"});
  spec.properties.push_back({pause_time, "How long each call sleeps.", PropertyType::duration, "0 sec"});
  return spec;
}

}  // namespace sluice::standard_module

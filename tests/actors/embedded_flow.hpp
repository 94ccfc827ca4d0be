#pragma once

#include <mutex>

#include <gmock/gmock.h>
#include <tests/support/process.hpp>

#include <sluice/actors/engine/handover.hpp>
#include <sluice/actors/engine/input_port.hpp>
#include <sluice/config/load/flow_builder.hpp>

namespace sluice::testing {

/// From the input `in` to the output `out`, through one queue.
inline Flow pipe_of(std::uint64_t max_count = 10'000) {
  return FlowBuilder().input("in").output("out").connect("in", "out", {{"max_count", max_count}}).build();
}

/// Their contents are the numbers from `first`.
inline std::vector<Input> numbered(std::size_t count, std::size_t first = 0) {
  std::vector<Input> inputs(count);
  for (Input& input : inputs) input.content = std::to_string(first++);
  return inputs;
}

inline std::vector<std::string> numerals(std::size_t count) {
  std::vector<std::string> texts;
  for (const Input& input : numbered(count)) texts.push_back(input.content);
  return texts;
}

/// An application at the output `out`. It must outlive the engine.
class Taker {
 public:
  explicit Taker(bool acknowledges = true) : acknowledges_(acknowledges) {}

  OutputPort port(std::size_t max_flowfiles = 4096, std::size_t max_handovers = 1) {
    return {"out", [this](const Handover& handover) { take(handover); }, max_flowfiles, max_handovers};
  }

  /// Acknowledges what it holds and, from now on, all that comes.
  void catch_up() {
    const std::lock_guard lock(mutex_);
    acknowledges_ = true;
    for (const Handover& handover : std::exchange(held_, {})) handover.acknowledge();
  }

  std::vector<Handover> held() const { return copy(held_); }
  std::vector<std::string> contents() const { return copy(contents_); }
  std::vector<Uuid> uuids() const { return copy(uuids_); }
  bool gets(std::size_t count) const {
    return eventually([&] { return uuids().size() >= count; }, std::chrono::seconds(30));
  }

 private:
  template <class Value>
  Value copy(const Value& value) const {
    const std::lock_guard lock(mutex_);
    return value;
  }

  void take(const Handover& handover) {
    const std::lock_guard lock(mutex_);
    for (const FlowFile& flowfile : handover.flowfiles()) {
      contents_.push_back(flowfile.content().text());
      uuids_.push_back(flowfile.uuid());
    }
    acknowledges_ ? handover.acknowledge() : held_.push_back(handover);
  }

  mutable std::mutex mutex_;
  bool acknowledges_;
  std::vector<Handover> held_;
  std::vector<std::string> contents_;
  std::vector<Uuid> uuids_;
};

}  // namespace sluice::testing

#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <sluice/actors/engine/handover.hpp>

namespace sluice {

/// What the application says to a handover. Thread-safe.
class HandoverReply {
 public:
  /// Only the first call counts. No refusal is an acknowledgement.
  void give(std::optional<std::string> refusal);

  /// Returns if it is an acknowledgement. Throws Outage for a refusal, and Stopped if asked to stop before either.
  void await(const std::stop_token& stop);

 private:
  std::mutex mutex_;
  std::condition_variable_any given_;
  bool is_given_ = false;
  std::optional<std::string> refusal_;
};

/// What the copies of a Handover share. The engine keeps only the answer, so that it learns when the last copy goes.
struct Handover::Shared {
  Shared(Engine& offering, std::vector<FlowFile> offered, std::shared_ptr<HandoverReply> awaited)
      : engine(offering), flowfiles(std::move(offered)), answer(std::move(awaited)) {}
  Shared(const Shared&) = delete;
  Shared& operator=(const Shared&) = delete;
  ~Shared() { answer->give("the application let go of flowfiles without acknowledging them"); }

  Engine& engine;
  const std::vector<FlowFile> flowfiles;
  const std::shared_ptr<HandoverReply> answer;
};

}  // namespace sluice

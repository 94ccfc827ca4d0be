#pragma once

// Carries the application's acknowledgement or refusal of a Handover to the sink that waits for it.

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <sluice/actors/engine/handover.hpp>

namespace sluice {

/// Thread-safe.
class HandoverReply {
 public:
  /// An empty `refusal` is an acknowledgement. Only the first call counts.
  void give(std::optional<std::string> refusal);

  /// Returns if it is an acknowledgement. Throws Outage for a refusal, and Stopped if asked to stop before either.
  void await(const std::stop_token& stop);

 private:
  std::mutex mutex_;
  std::condition_variable_any given_;
  bool is_given_ = false;
  std::optional<std::string> refusal_;
};

/// What the copies of a Handover share. The engine keeps only the reply, so that it learns when the last copy is
/// destroyed.
struct Handover::Shared {
  Shared(Engine& offering, std::vector<FlowFile> offered, std::shared_ptr<HandoverReply> awaited)
      : engine(offering), flowfiles(std::move(offered)), reply(std::move(awaited)) {}
  Shared(const Shared&) = delete;
  Shared& operator=(const Shared&) = delete;
  ~Shared() { reply->give("the application let go of flowfiles without acknowledging them"); }

  Engine& engine;
  const std::vector<FlowFile> flowfiles;
  const std::shared_ptr<HandoverReply> reply;
};

}  // namespace sluice

#include <utility>

#include <sluice/actors/engine/ports/handover_reply.hpp>
#include <sluice/flows/base/error.hpp>

namespace sluice {

void HandoverReply::give(std::optional<std::string> refusal) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(is_given_, true)) return;
  refusal_ = std::move(refusal);
  given_.notify_all();
}

void HandoverReply::await(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!given_.wait(lock, stop, [&] { return is_given_; })) throw Stopped();
  if (refusal_) throw Outage(*refusal_);
}

const std::vector<FlowFile>& Handover::flowfiles() const {
  static const std::vector<FlowFile> none;
  return shared_ ? shared_->flowfiles : none;
}

Engine& Handover::engine() const {
  if (!shared_) throw Error("an empty handover has no engine");
  return shared_->engine;
}

void Handover::acknowledge() const {
  if (shared_) shared_->reply->give(std::nullopt);
}

void Handover::refuse(const std::string& reason) const {
  if (shared_) shared_->reply->give("the application refused flowfiles: " + reason);
}

}  // namespace sluice

#include <algorithm>

#include <sluice/actors/commit/committer.hpp>
#include <sluice/actors/engine/idle_detector.hpp>
#include <sluice/actors/queues/queue_actor.hpp>
#include <sluice/actors/signals/signal_store.hpp>

namespace sluice::engine {

IdleDetector::IdleDetector(runtime::Runtime& runtime, std::function<void(std::uint64_t)> on_settled,
                           std::function<void()> on_paused)
    : runtime_(runtime), on_settled_(std::move(on_settled)), on_paused_(std::move(on_paused)) {
  runtime.report_health = [self = self_](std::size_t node, bool is_down) { self.send(Health{node, is_down}); };
  runtime.actors.on_idle([self = self_] { self.send_uncounted(Idle{}); });
}

void IdleDetector::forget_processors() {
  processors_.clear();
  is_down_.clear();
  flushed_at_.clear();
}

void IdleDetector::add(const processors::ProcessorActor& processor) {
  processors_.push_back(&processor);
  is_down_.push_back(false);
}

void IdleDetector::on(host::Start) {
  stalled_at_.reset();
  runtime_.signal_store.send(host::Start{});
  for (const auto& [name, queue] : runtime_.queues.all()) {
    if (queue.actor && queue.count > 0) queue.actor.send(host::Start{});
  }
  for (const processors::ProcessorActor* processor : processors_) processor->address().send(host::Start{});
}

void IdleDetector::on(host::Stop) {
  for (const processors::ProcessorActor* processor : processors_) processor->address().send(host::Stop{});
  for (const auto& [name, queue] : runtime_.queues.all()) {
    if (queue.actor) queue.actor.send(host::Stop{});
  }
}

void IdleDetector::on(Settle request) {
  if (request_) request = {std::max(request_->ticket, request.ticket), request_->flush || request.flush};
  request_ = request;
}

void IdleDetector::on(Health health) {
  is_down_[health.node] = health.is_down;
  std::vector<bool> is_clear = runtime_.shape.leading_to(is_down_);
  is_clear.flip();
  const auto has_open_path = std::make_shared<const std::vector<bool>>(runtime_.shape.leading_to(is_clear));
  for (const processors::ProcessorActor* processor : processors_)
    processor->address().send(processors::ProcessorActor::OpenPaths{has_open_path});
}

bool IdleDetector::flush_most_upstream() {
  std::optional<std::size_t> first;
  for (std::size_t node = 0; node < processors_.size(); ++node) {
    const store::Topology::ProcessorInfo& info = runtime_.topology.processors[node];
    if (!processors_[node]->profile().gathers || info.disabled) continue;
    if (runtime_.queues.at(QueueName::Kind::parked, info.name).count == 0) continue;
    const auto flushed = flushed_at_.find(node);
    if (flushed != flushed_at_.end() && flushed->second == runtime_.metrics.taken_by(node)) continue;
    if (!first || runtime_.shape.rank(node) < runtime_.shape.rank(*first)) first = node;
  }
  if (!first) return false;

  flushed_at_[*first] = runtime_.metrics.taken_by(*first);
  transactions::Transaction transaction;
  transaction.deliver(runtime_.queues.at(QueueName::Kind::inbox, runtime_.flow.nodes[*first].name), {},
                      {.notice = {{Gathering::Notice::Kind::flush}}});
  runtime_.submit(std::move(transaction));
  return true;
}

template <class Message>
bool IdleDetector::tell_waiting(Message message) const {
  bool has_told = false;
  for (const processors::ProcessorActor* processor : processors_) {
    if (!processor->wants_stalls()) continue;
    processor->address().send(message);
    has_told = true;
  }
  return has_told;
}

void IdleDetector::on(Idle) {
  if (!runtime_.actors.activity().is_idle()) return;  // another Idle follows
  const std::uint64_t transactions = runtime_.metrics.transactions();
  if (std::exchange(stalled_at_, transactions) != transactions) {
    runtime_.committer.send(host::Stalled{});
    runtime_.signal_store.send(host::Stalled{});
    tell_waiting(host::Stalled{});
    has_told_blocked_ = false;
  } else if (runtime_.is_paused) {
    on_paused_();
  } else if (!std::exchange(has_told_blocked_, true) && tell_waiting(processors::ProcessorActor::Blocked{})) {
    return;  // another Idle follows
  } else if (request_ && (!request_->flush || runtime_.stop.stop_requested() || !flush_most_upstream())) {
    on_settled_(std::exchange(request_, std::nullopt)->ticket);
  }
}

}  // namespace sluice::engine

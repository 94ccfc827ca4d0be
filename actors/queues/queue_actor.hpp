#pragma once

// The actor of one queue. It gets entries from the committer, leases them to the consumer on demand, and gives credit
// back to the producer as they are used up. Entries that are penalized or to be retried wait in a lane of their own,
// and go first once they are due. It also drops the entries that expire.

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <sluice/actors/host/messages.hpp>
#include <sluice/actors/host/wakeup_timer.hpp>
#include <sluice/actors/queues/spilling_queue.hpp>
#include <sluice/actors/runtime/runtime.hpp>

namespace sluice::queues {

class QueueActor final : public transactions::QueueProtocol {
 public:
  struct Endpoints {
    std::function<void(Load)> give_credit;                     ///< to its producer; none for an inbox
    std::function<void(std::deque<store::QueueEntry>)> lease;  ///< to its consumer
    std::size_t consumer_tasks = 1;
    bool committed_only = false;
  };

  QueueActor(runtime::Runtime& runtime, transactions::QueueState& state, Endpoints endpoints);
  ~QueueActor() override { state_.actor = {}; }

  /// Call it after a pause in which the flow or the store may have changed, if the consumer is still the same.
  void reconfigure(Endpoints endpoints);

  void on(host::Start) override;
  void on(host::Stop) override { awaited_ = {}; }
  void on(Update update) override;
  void on(Demand demand) override;
  void on(Refund refund) override;
  void on(ConsumerRunning consumer) override;
  void on(host::Committed);
  void on(host::Accepted);
  void on(host::WakeupTimer::Fired fired);

 private:
  SpillingQueue& lane_of(const std::string& key) {
    return key.starts_with(store::QueueEntry::delayed_lane) ? delayed_ : ready_;
  }
  SpillingQueue* next_lane();
  void await_commit(bool is_urgent);
  void serve();
  void schedule_expiry(const store::QueueEntry& entry);
  void expire();
  void work();

  runtime::Runtime& runtime_;
  transactions::QueueState& state_;
  host::Mailbox mailbox_{runtime_.actors, host::Thread::pooled};
  host::Address<QueueActor> self_{*this, mailbox_};
  Endpoints endpoints_;
  SpillingQueue ready_;
  SpillingQueue delayed_;

  std::size_t wanted_leases_ = 0;
  std::uint64_t lease_flowfiles_ = 0;
  bool is_consumer_running_ = false;
  std::optional<bool> awaits_commit_;  ///< and whether it has asked urgently
  host::WakeupTimer timer_;
  host::ActivityCounter::Token awaited_;

  // The search for entries that have expired.
  std::optional<Duration> expire_after_;
  std::optional<TimePoint> next_search_;
  TimePoint last_search_;
  std::optional<std::string> ready_from_;
  std::optional<std::string> delayed_from_;
  bool awaits_accepted_ = false;
};

}  // namespace sluice::queues

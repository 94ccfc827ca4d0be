#pragma once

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

/// A queue: parcels in, leases out to its consumer on demand, and credit back to its producer. Parcels that are
/// penalized or to be retried wait in a lane of their own, and go first once they are due.
class QueueActor final : public transactions::QueueProtocol {
 public:
  struct Endpoints {
    std::function<void(Load)> give_credit;                     ///< to its producer; none for an inbox
    std::function<void(std::deque<store::QueueEntry>)> lease;  ///< to its consumer
    std::size_t consumer_tasks = 1;
    bool committed_only = false;
  };

  QueueActor(runtime::Runtime& runtime, transactions::QueueState& place, Endpoints ends);
  ~QueueActor() override { place_.actor = {}; }

  /// After a pause in which the flow or the store may have changed, but not its consumer.
  void reconfigure(Endpoints ends);

  void on(host::Start) override;
  void on(host::Stop) override { awaited_ = {}; }
  void on(Update update) override;
  void on(Demand demand) override;
  void on(Refund refund) override;
  void on(ConsumerRunning attended) override;
  void on(host::Committed);
  void on(host::Accepted);
  void on(host::WakeupTimer::Fired rang);

 private:
  SpillingQueue& shelf_of(const std::string& key) {
    return key.starts_with(store::QueueEntry::delayed_lane) ? delayed_ : ready_;
  }
  SpillingQueue* next_shelf();
  void await_commit(bool hurry);
  void serve();
  void note_entered(const store::QueueEntry& parcel);
  void expire();
  void work();

  runtime::Runtime& runtime_;
  transactions::QueueState& place_;
  host::Mailbox mailbox_{runtime_.actors, host::Thread::pooled};
  host::Address<QueueActor> self_{*this, mailbox_};
  Endpoints ends_;
  SpillingQueue ready_;
  SpillingQueue delayed_;

  std::size_t wanted_ = 0;
  std::uint64_t lease_flowfiles_ = 0;
  bool is_attended_ = false;
  std::optional<bool> awaits_commit_;  ///< and whether it has asked to hurry
  host::WakeupTimer alarm_;
  host::ActivityCounter::Token awaited_;

  // The search for parcels that have expired.
  std::optional<Duration> expire_after_;
  std::optional<TimePoint> next_search_;
  TimePoint last_search_;
  std::optional<std::string> ready_from_;
  std::optional<std::string> delayed_from_;
  bool awaits_accepted_ = false;
};

}  // namespace sluice::queues

#pragma once

// The messages that other actors send to the actor of a queue. They reach it through QueueState::actor, so the
// committer can hand out a transaction's entries without depending on queues::QueueActor, which implements this.

#include <cstdint>
#include <string>
#include <vector>

#include <sluice/actors/host/messages.hpp>
#include <sluice/storage/store/schema.hpp>

namespace sluice::transactions {

class QueueProtocol {
 public:
  /// From the committer: what one transaction did to this queue.
  struct Update {
    std::uint64_t sequence;                  ///< of the transaction
    std::vector<store::QueueEntry> entries;  ///< new ones, and leased ones that come back
    std::vector<std::string> finished;       ///< the keys of leased entries that are used up
    Load credit;                             ///< to pass on to the producer
  };

  /// From the consumer: it wants this many more leases, each of about `flowfiles` at most.
  struct Demand {
    std::size_t leases;
    std::uint64_t flowfiles;
  };

  /// From the consumer: credit that it had withheld, to pass on to the producer.
  struct Refund {
    Load credit;
  };

  /// From the consumer. A delayed entry keeps the flow from being idle only while the consumer is running.
  struct ConsumerRunning {
    bool is_running;
  };

  virtual ~QueueProtocol() = default;

  virtual void on(host::Start) = 0;
  virtual void on(host::Stop) = 0;
  virtual void on(Update update) = 0;
  virtual void on(Demand demand) = 0;
  virtual void on(Refund refund) = 0;
  virtual void on(ConsumerRunning consumer) = 0;
};

}  // namespace sluice::transactions

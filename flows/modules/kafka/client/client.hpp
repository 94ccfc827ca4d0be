#pragma once

// One librdkafka consumer or producer. Call the C API on get(); this class adds what that lacks:
//
// - Nothing goes to stderr, and errors say why the brokers cannot be reached: outage(), fail() and check().
// - Calls that block obey a stop: call().
// - Destruction does not wait for a silent broker.
//
//     Client client(service.config(ClientKind::producer), {.on_delivery = ...});
//     client.check("begin a transaction", ErrorHandle(rd_kafka_begin_transaction(client.get())));

#include <chrono>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

#include <librdkafka/rdkafka.h>

#include <sluice/flows/modules/kafka/client/client_config.hpp>
#include <sluice/flows/modules/kafka/client/errors.hpp>
#include <sluice/flows/modules/kafka/client/partition_list.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/threads.hpp>

namespace sluice::kafka_module {

/// Owners for librdkafka's other objects. All must be destroyed before their Client.
template <auto Destroy>
struct Destroyer {
  void operator()(auto* object) const { Destroy(object); }
};
using MessageHandle = std::unique_ptr<rd_kafka_message_t, Destroyer<rd_kafka_message_destroy>>;
using QueueHandle = std::unique_ptr<rd_kafka_queue_t, Destroyer<rd_kafka_queue_destroy>>;
using TopicHandle = std::unique_ptr<rd_kafka_topic_t, Destroyer<rd_kafka_topic_destroy>>;
using MetadataHandle = std::unique_ptr<const rd_kafka_metadata_t, Destroyer<rd_kafka_metadata_destroy>>;

/// A time limit as the C API takes it: rounded up, and never negative, which would mean no limit.
int timeout_ms(Duration duration);

/// One thread uses it at a time, except for outage() and last_problem().
class Client {
 public:
  /// They run within a poll, on the thread that polls, and never once the Client's destructor has begun. Each may be
  /// null. What one throws is kept for rethrow().
  struct Callbacks {
    /// Must call rd_kafka_assign() or its incremental kin, as librdkafka's `rebalance_cb` must.
    std::function<void(rd_kafka_resp_err_t, rd_kafka_topic_partition_list_t*)> on_rebalance;
    std::function<void(rd_kafka_resp_err_t, rd_kafka_topic_partition_list_t*)> on_offset_commit;
    std::function<void(const rd_kafka_message_t&)> on_delivery;
  };

  /// Starts librdkafka's threads, which connect in the background. A consumer's main queue is forwarded to its
  /// consumer queue, so one poll serves both. Throws Outage if librdkafka refuses the settings.
  explicit Client(const ClientConfig& config, Callbacks callbacks = {});
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  /// Drops what is unsent, and does not leave the group: see close_consumer(). Waits for librdkafka's threads for at
  /// most half a second, and then leaves them to end. So produce with RD_KAFKA_MSG_F_COPY or _F_FREE.
  ~Client();

  rd_kafka_t* get() const { return handle_.get(); }

  // Health.

  /// Why no broker can be reached, such as a refused connection, a wrong password or a bad certificate. Empty while any
  /// broker answers, and for the first two seconds after a failure, in which another connection may succeed.
  std::string outage() const;

  /// Why the connection that failed last did so, unless it has answered since. Other brokers may be reachable.
  std::string last_problem() const;

  /// Gives librdkafka's other warnings since the last call to the step's log. Only the last few are kept.
  void forward_log(Step& step);

  // Errors. `action` completes "cannot ...", as in "commit the offsets".

  /// Throws Refusal or ClientOutage by severity_of(), with last_problem() if that may be the cause. `detail` replaces
  /// librdkafka's words for the code.
  [[noreturn]] void fail(std::string_view action, rd_kafka_resp_err_t code, std::string_view detail = {}) const;

  /// Call fail() unless it is a success.
  void check(std::string_view action, rd_kafka_resp_err_t code) const;
  void check(std::string_view action, const ErrorHandle& error) const;

  /// Whether the client has had a fatal error, and must be replaced.
  bool is_broken() const;

  /// Throws what a callback has thrown, once, or ClientOutage if is_broken(). Call it after each poll.
  void rethrow();

  // Calls that block.

  /// For one such as rd_kafka_committed() or rd_kafka_metadata(). Runs `work(rd_kafka_t*)` on a new thread and
  /// returns its result. At a stop it throws Stopped and leaves the thread to finish, so `work` must own all that it
  /// uses, and must give librdkafka a time limit.
  template <class Work>
  auto call(const std::stop_token& stop, Work work) const {
    // The work is destroyed before the handle, since it may own objects of this client.
    struct Call {
      std::shared_ptr<rd_kafka_t> handle;
      Work work;
      auto operator()() { return work(handle.get()); }
    };
    return run_abandonable(Call{handle_, std::move(work)}, stop);
  }

  /// Leaves the group, so that the other members take over at once. It polls, so `on_rebalance` is called for the
  /// revoked partitions. Returns false if that took longer than `limit`, and at once in an outage().
  bool close_consumer(Duration limit);

 private:
  class State;

  std::shared_ptr<State> state_;
  std::shared_ptr<rd_kafka_t> handle_;
};

}  // namespace sluice::kafka_module

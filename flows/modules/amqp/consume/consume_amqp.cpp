#include <algorithm>
#include <limits>

#include <sluice/flows/modules/amqp/consume/queue_depth_monitor.hpp>
#include <sluice/flows/modules/amqp/consume/subscription.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::amqp_module {
namespace {

constexpr auto queue_name = "Queue";
constexpr auto auto_acknowledge = "Auto-Acknowledge Messages";
constexpr auto batch_size = "Batch Size";
constexpr auto prefetch_count = "Prefetch Count";
constexpr auto max_body_size = "Max Inbound Message Body Size";

/// Enough for the broker to go on sending while earlier messages are synced.
constexpr std::uint64_t usual_prefetch = 2000;
constexpr std::uint64_t cautious_prefetch = 16;

/// While messages flow, polls are this far apart, so that each finds many. Acknowledgements go out meanwhile.
constexpr Duration gathering_time = std::chrono::milliseconds(5);
constexpr Duration idle_wait = std::chrono::milliseconds(250);
constexpr Duration read_ahead_interval = std::chrono::seconds(1);

/// Ends a single pass that gets none of the queue's messages, as when another consumer is the only active one.
constexpr Duration longest_wait_in_single_pass = std::chrono::seconds(30);

/// Whether `read_ahead_interval` has passed since `last`, which it then moves on.
bool is_due(Clock::time_point& last) {
  const Clock::time_point now = Clock::now();
  if (now - last < read_ahead_interval) return false;
  last = now;
  return true;
}

class ConsumeAmqp final : public Source {
 public:
  explicit ConsumeAmqp(Setup& setup)
      : broker_(setup),
        queue_(short_string(setup, queue_name)),
        acknowledges_at_once_(setup.boolean(auto_acknowledge)),
        batch_size_(static_cast<std::uint64_t>(setup.integer(batch_size))),
        prefetch_(static_cast<std::uint64_t>(setup.integer(prefetch_count))),
        output_{MessageAttributes(setup), std::nullopt, setup.relationship("success"), setup.relationship("failure")} {
    if (prefetch_ > UINT16_MAX) setup.refuse(prefetch_count, "AMQP allows at most 65535");
    if (setup.has(max_body_size)) output_.largest_body = setup.size(max_body_size);
  }

  bool survives_errors() const override { return true; }
  bool runs_in_parallel() const override { return true; }
  bool keeps_state() const override { return false; }

  Next poll(Step& step) override {
    // Only one task can count off the messages that are there now.
    if (step.single_pass() && step.task() > 0) return {Next::When::drained};
    check_subscription(step);
    if (subscription_ && subscription_->is_ending()) {
      // The old one gives its messages back first, so that they keep their order.
      if (subscription_->awaits_commit()) return {Next::When::continuing, gathering_time};
      subscription_.reset();
    }
    if (!subscription_ && !subscribe(step)) return {Next::When::drained};

    step.on_abort([this] { subscription_->end(); });
    const std::uint64_t most = step.single_pass() ? left_in_pass_
                               : step.is_paced()  ? batch_size_ - taken_in_turn_
                                                  : std::numeric_limits<std::uint64_t>::max();
    const Taken taken = take(most, step);
    if (taken.count > 0) note_taken(taken.count, step);

    if (step.single_pass()) return continue_pass(taken);
    if (step.is_paced()) return continue_turn(taken);
    if (!taken.has_run_dry) return {Next::When::continuing};
    return taken.count > 0 || subscription_->awaits_commit() ? Next{Next::When::continuing, gathering_time}
                                                             : Next{Next::When::drained};
  }

  std::optional<Duration> pause() override {
    if (!subscription_ || subscription_->is_ending()) return std::nullopt;
    if (is_due(read_ahead_at_)) subscription_->connection().read_ahead();
    return read_ahead_interval;
  }

  void stop() override {
    depth_monitor_ = {};
    if (subscription_) std::exchange(subscription_, nullptr)->end();
  }

 private:
  struct Taken {
    std::uint64_t count = 0;
    bool has_run_dry = false;
  };

  /// The broker may have ended the subscription since the last poll.
  void check_subscription(Step& step) {
    if (!subscription_ || subscription_->is_ending()) return;
    if (subscription_->is_cancelled()) {
      subscription_->end();
      throw Outage("the broker has cancelled the consumer, because the queue {} was deleted or its node is down",
                   quote(queue_));
    }
    if (!is_due(checked_at_) || !subscription_->connection().holds_stale_messages()) return;
    step.log(LogLevel::info, "the broker has closed the connection, and will deliver the prefetched messages again");
    subscription_->end();
    // A queue may drop a message that is given back often, so those of that prefetch are now taken a few at a time.
    if (prefetch_ == 0 && !step.is_paced()) left_to_take_cautiously_ = usual_prefetch;
  }

  /// Returns false if a single pass has nothing to take.
  bool subscribe(Step& step) {
    const std::stop_token& stop = step.stop_token();
    std::unique_ptr<Connection> connection = Connection::open(broker_, step.name(), step.environment().network(), stop);
    std::uint64_t prefetch = prefetch_ > 0                            ? prefetch_
                             : left_to_take_cautiously_ > 0           ? cautious_prefetch
                             : step.is_paced() && !step.single_pass() ? std::min<std::uint64_t>(batch_size_, UINT16_MAX)
                                                                      : usual_prefetch;
    if (step.single_pass()) {
      left_in_pass_ = depth_of(queue_, *connection, stop);
      if (left_in_pass_ == 0) return false;
      prefetch = std::min(prefetch, left_in_pass_);
    }
    transit_uri_ = connection->uri() + '/' + queue_;
    subscription_ =
        std::make_shared<Subscription>(std::move(connection), queue_, static_cast<std::uint16_t>(prefetch), stop);
    taken_at_ = Clock::now();
    if (step.task() == 0 && !step.single_pass()) {
      depth_monitor_ = {};
      depth_monitor_ = monitor_queue_depth(broker_, queue_, step);
    }
    return true;
  }

  Taken take(std::uint64_t most, Step& step) {
    step.set_transit_uri(transit_uri_);
    // An acknowledgement could not go out during a wait.
    bool may_wait = !subscription_->awaits_commit();
    Taken taken;
    while (taken.count < most && step.room() > 0 && (taken.count == 0 || !step.is_overdue())) {
      if (subscription_->take(output_, step)) {
        ++taken.count;
      } else if (taken.count == 0 && !subscription_->is_cancelled() && std::exchange(may_wait, false)) {
        subscription_->connection().await(idle_wait, step.stop_token());
      } else {
        taken.has_run_dry = true;
        break;
      }
    }
    return taken;
  }

  void note_taken(std::uint64_t count, Step& step) {
    acknowledges_at_once_ ? subscription_->acknowledge_now() : subscription_->acknowledge_after_commit(step);
    taken_at_ = Clock::now();
    if (left_to_take_cautiously_ == 0) return;
    left_to_take_cautiously_ -= std::min(count, left_to_take_cautiously_);
    if (left_to_take_cautiously_ == 0) subscription_->end();
  }

  Next continue_pass(const Taken& taken) {
    left_in_pass_ -= taken.count;
    if (left_in_pass_ == 0) return {Next::When::drained};
    if (!taken.has_run_dry) return {Next::When::continuing};
    // Other consumers may have taken some of those that were counted, and some may have expired.
    const bool is_over = taken.count == 0 && !subscription_->awaits_commit() &&
                         (subscription_->is_queue_empty() || Clock::now() - taken_at_ > longest_wait_in_single_pass);
    return is_over ? Next{Next::When::drained} : Next{Next::When::continuing, gathering_time};
  }

  Next continue_turn(const Taken& taken) {
    taken_in_turn_ += taken.count;
    const bool is_full = taken_in_turn_ == batch_size_;
    if (!is_full && (taken.count > 0 || subscription_->awaits_commit()))
      return {Next::When::continuing, gathering_time};
    taken_in_turn_ = 0;
    return {is_full ? Next::When::next_turn : Next::When::drained};
  }

  const BrokerSettings broker_;
  const std::string queue_;
  const bool acknowledges_at_once_;
  const std::uint64_t batch_size_;
  const std::uint64_t prefetch_;
  DeliveryOutput output_;

  std::shared_ptr<Subscription> subscription_;
  std::string transit_uri_;
  Clock::time_point checked_at_;
  Clock::time_point read_ahead_at_;
  Clock::time_point taken_at_;
  std::uint64_t left_in_pass_ = 0;
  std::uint64_t taken_in_turn_ = 0;
  std::uint64_t left_to_take_cautiously_ = 0;
  std::jthread depth_monitor_;
};

}  // namespace

Spec consume_amqp_spec() {
  Spec spec{
      .type = "ConsumeAMQP",
      .summary = "Makes a flowfile of each message in a queue of an AMQP 0-9-1 broker, such as RabbitMQ.",
      .details =
          "A message is acknowledged only once its flowfile is synced to the disk, so none is lost. After a crash or a "
          "cut connection, up to a prefetch of messages for each task may come again, with `amqp$redelivered`. One "
          "task keeps the queue's order. A body of any size goes to the disk piece by piece.\n\n"
          "The queue must exist. If it is missing or is deleted, that is an outage until it is back. The lag is the "
          "number of messages that the broker has not yet handed to any consumer, and is read every 2 seconds over "
          "one more connection. A run with `--once` takes as many messages as the queue has at its start, with one "
          "task.\n\n"
          "Under back pressure the prefetched messages wait, of which at most 4 MB are in memory. RabbitMQ takes them "
          "back after its `consumer_timeout`, or if it cannot send for 30 seconds, and the processor then subscribes "
          "again. That and each stop count as a delivery towards the `delivery-limit` of a quorum queue.\n\n"
          "Unlike NiFi, it writes the message's type to `amqp$type`, and not over `amqp$contentType`.",
      .properties = {{.name = queue_name, .summary = "The queue to read.", .required = true},
                     {auto_acknowledge,
                      "Whether to acknowledge messages as soon as they are read, before they are on the disk. A crash "
                      "can then lose some.",
                      PropertyType::boolean, "false"},
                     {.name = batch_size,
                      .summary = "How many messages each scheduled run takes, if the processor has a schedule. Without "
                                 "one, it takes all that have come.",
                      .type = PropertyType::integer,
                      .default_value = "10",
                      .minimum = 1},
                     {.name = prefetch_count,
                      .summary = "How many messages the broker may send to a task ahead of its acknowledgements, up to "
                                 "65535. With 0, which in NiFi is no limit, that is 2,000, or with a schedule the "
                                 "`Batch Size`.",
                      .type = PropertyType::integer,
                      .default_value = "0",
                      .minimum = 0},
                     {.name = max_body_size,
                      .summary = "If set, a larger message goes to `failure`.",
                      .type = PropertyType::size,
                      .expressions = Expressions::environment,
                      .minimum = 1}},
      .relationships = {{"success", "A flowfile for each message."},
                        {"failure", "A message whose properties cannot be read, or that is too large, with its body."}},
      .example = R"({"Host Name": "rabbit", "User Name": "sluice", "Password": "secret", "Queue": "orders"})",
      .create = construct<ConsumeAmqp>,
      .nifi = {.old_keys = {{"auto.acknowledge", auto_acknowledge}},
               .default_limits = {{max_body_size, "64 MB"}},
               .added_relationships = {{.relationship = "failure"}}},
  };
  MessageAttributes::describe(spec);
  return with_broker_settings(std::move(spec));
}

}  // namespace sluice::amqp_module

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <utility>

#include <sluice/flows/modules/kafka/consume/consumer.hpp>
#include <sluice/flows/modules/kafka/import/predecessors.hpp>

namespace sluice::kafka_module {
namespace {

ConsumerSettings read_settings(Setup& setup) {
  ConsumerSettings settings{.connection = setup.service<ConnectionService>(ConnectionService::property_name),
                            .group = setup.text("Group ID"),
                            .commits_offsets = setup.boolean("Commit Offsets"),
                            .max_uncommitted_time = setup.duration("Max Uncommitted Time"),
                            .max_uncommitted_bytes = std::numeric_limits<std::uint64_t>::max()};
  if (setup.has("Max Uncommitted Size"))
    settings.max_uncommitted_bytes = std::max<std::uint64_t>(setup.size("Max Uncommitted Size").bytes, 1);
  const std::string reset = setup.text("Auto Offset Reset");
  if (reset != "latest") settings.offset_reset = reset == "earliest" ? OffsetReset::earliest : OffsetReset::none;
  try {
    const std::string topics = setup.text("Topics");
    settings.subscription =
        setup.text("Topic Format") == "pattern" ? Subscription::to_pattern(topics) : Subscription::to_names(topics);
  } catch (const Error& error) {
    setup.refuse("Topics", error.what());
  }
  if (trim(settings.group).empty()) setup.refuse("Group ID", "it must not be blank");
  if (!settings.commits_offsets) {
    setup.warn("Commit Offsets",
               "the offsets stay on this node, and PublishKafka does not commit them either, so another member of the "
               "group would read the same messages again. Leave it true for exactly once");
  }
  return settings;
}

class ConsumeKafka final : public Source {
 public:
  explicit ConsumeKafka(Setup& setup)
      : settings_(read_settings(setup)),
        output_(make_message_output(setup, settings_.connection, settings_.commits_offsets)) {}

  bool survives_errors() const override { return true; }
  bool runs_in_parallel() const override { return true; }

  void start(Step& step) override { step.input_metrics()->count_dropped(0); }

  Next poll(Step& step) override {
    if (!consumer_) {
      consumer_ = std::make_shared<Consumer>(settings_, *output_, step);
      step.on_abort([this] { consumer_.reset(); });
      return {Next::When::continuing};
    }
    if (const GroupMember::Status membership = consumer_->membership(); membership.is_broken) {
      consumer_.reset();
      if (!membership.is_fenced) throw Outage(membership.outage);
      step.log(LogLevel::warn,
               "another process has taken this task's place in the group, as one with a copy of the data directory "
               "does. It joins as a new member");
      MemberRecord::make(step).put(step);
      return {Next::When::continuing};
    }
    const Next next = consumer_->poll(step);
    troubles_.update(consumer_->troubles(step), step);
    return next;
  }

  void stop() override {
    if (const std::shared_ptr<Consumer> consumer = std::exchange(consumer_, nullptr)) consumer->leave();
  }

 private:
  const ConsumerSettings settings_;
  const std::unique_ptr<MessageOutput> output_;
  std::shared_ptr<Consumer> consumer_;
  TroubleReporter troubles_;
};

constexpr const char* details =
    R"(**Each message becomes a flowfile exactly once**, through crashes and outages. A partition's offset is synced to the disk
together with the flowfiles, and goes to the group within about a tenth of a second. After a crash the node goes on from
its own offset. If an operator has reset the group's offsets, or another member has read further, the group's offset wins.
Deleting the group does not make the node read again: reset its offsets instead.

**Tasks, nodes and separate processes share the partitions** through the group, and so can Java's consumers, such as NiFi's,
if they offer the `range` assignor, as they do by default, or `roundrobin`.
A member that joins or stops repeats nothing. After a crash, a task takes its own place again at once, if it is back within
the session timeout, which is 45 seconds, and its queues have room. Otherwise, or if the group has rebalanced meanwhile,
its partitions may move, and their new owner repeats what the dead node had
synced but not yet committed to the group. A member that is cut off from the group for that long can repeat more: all that it
took while it was cut off.

**Under back pressure the partitions pause**, with up to 8 MB of values or 20,000 messages fetched ahead for each task,
and one more answer from each broker, unpacked. Keys and headers do not count against the 8 MB, so 10 KB of them in each
message make the buffer 200 MB: for such topics, lower `queued.min.messages` and `Max Poll Records`. The
task stays in its group however long that lasts, and its lag stays current. The lag is the number of offsets up to the end of
the partition, or for `read_committed` up to the first open transaction. It is zero when every message is taken.

With `--once`, or in each run of a schedule, a task reads its partitions up to where they end when it begins.

| If a partition | With `earliest` or `latest` | With `none` |
|---|---|---|
| Has no offset yet | `earliest` starts at its oldest message. `latest` starts where it ended when this node first saw these `Topics`, so a topic or partition that appears later is read whole | It is not read |
| Has lost unread messages to its retention | It goes on with the oldest that is left | It stops |
| Belongs to a topic that was deleted and made again | It starts at its oldest message | It stops |
| Ends before the group's offset | It goes to its oldest message, or to its end | It stops |

A partition that is not read, and a named topic that does not exist, show in `/health`. So do lost messages, for ten minutes,
and those count as dropped. NiFi's `latest` skips to the end in all four cases.

A pattern finds new topics within 30 seconds. The service's dynamic properties can change that and other defaults:
`topic.metadata.refresh.interval.ms`, `session.timeout.ms`, `partition.assignment.strategy` (`roundrobin,range`),
`queued.max.messages.kbytes`, `queued.min.messages` and `fetch.max.bytes` (1 MB).)";

}  // namespace

Spec consume_kafka_spec() {
  Spec spec{
      .type = "ConsumeKafka",
      .summary = "Reads messages from Kafka topics as a member of a consumer group, each exactly once.",
      .details = details,
      .properties = {ConnectionService::property(),
                     {.name = "Group ID",
                      .summary = "The consumer group, whose members share the partitions and the offsets.",
                      .required = true,
                      .expressions = Expressions::environment},
                     {.name = "Topic Format",
                      .summary = "Whether `Topics` is a list of names or a regular expression.",
                      .type = PropertyType::choice,
                      .default_value = "names",
                      .choices = {{"names"}, {"pattern"}}},
                     {.name = "Topics",
                      .summary = "Names with commas between them, or a regular expression that matches whole names.",
                      .required = true,
                      .expressions = Expressions::environment},
                     {.name = "Auto Offset Reset",
                      .summary = "Where to start in a partition for which the group has no offset.",
                      .type = PropertyType::choice,
                      .default_value = "latest",
                      .choices = {{"earliest"}, {"latest"}, {"none"}}},
                     {.name = "Commit Offsets",
                      .summary = "With `false` the group is never told the offsets. The node goes on from its own, or "
                                 "from the group's if that is further.",
                      .type = PropertyType::boolean,
                      .default_value = "true"},
                     {.name = "Max Uncommitted Time",
                      .summary = "The longest that messages are gathered for one commit, and so for one flowfile that "
                                 "holds several. Gathering also ends when no message has come for 10 ms.",
                      .type = PropertyType::duration,
                      .default_value = "1 sec"},
                     {.name = "Max Uncommitted Size",
                      .summary = "Gathering ends when the keys and values take this much. It always ends at 16 MB, and "
                                 "at the service's `Max Poll Records`.",
                      .type = PropertyType::size}},
      .example =
          R"({"Kafka Connection Service": "kafka", "Group ID": "billing", "Topics": "orders", "Auto Offset Reset": "earliest"})",
      .create = construct<ConsumeKafka>,
      .nifi = {.old_keys = {{"auto.offset.reset", "Auto Offset Reset"}}}};
  add_message_output(spec);
  spec.nifi.predecessors = importing::consumer_predecessors();
  return spec;
}

}  // namespace sluice::kafka_module

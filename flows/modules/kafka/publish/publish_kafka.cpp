#include <exception>
#include <memory>

#include <sluice/flows/modules/kafka/publish/batch_writer.hpp>

namespace sluice::kafka_module {
namespace {

class PublishKafka final : public BatchSink {
 public:
  explicit PublishKafka(Setup& setup) : settings_(setup), success_(setup.relationship("success")) {}

  /// A transaction costs some 30 ms whatever its size, most of it until the broker takes the next one.
  Policy policy() const override {
    if (!settings_.is_transactional) return {};
    return {.count = 250'000, .bytes = mebibytes(256), .outgrows_queues = true, .needs_fencing = true};
  }

  std::size_t flowfiles_per_turn() const override { return 500; }

  std::unique_ptr<Writer> make_writer(std::string_view task_id, Step& /*step*/) const override {
    return std::make_unique<publishing::BatchWriter>(settings_, delivered_, task_id, success_);
  }

  Relationship refuse(FlowFile& flowfile, const std::exception& cause, Step& step) const override {
    if (settings_.keeps_failed) throw Outage("a flowfile stays queued by the Failure Strategy: {}", cause.what());
    return BatchSink::refuse(flowfile, cause, step);
  }

 private:
  publishing::PublishSettings settings_;
  Relationship success_;
  mutable publishing::DeliveryMemory delivered_;
};

}  // namespace

Spec publish_kafka_spec() {
  return {
      .type = "PublishKafka",
      .summary = "Publishes each flowfile, its pieces or its records to Apache Kafka, exactly once.",
      .details =
          R"(A flowfile is one message, unless there is a `Message Demarcator` or a `Record Reader`. With one task, the
messages of a partition are in the order of the queue.

A flowfile whose `kafka.tombstone` is `true` is a tombstone if it is empty, or if the `Record Reader` finds no record in
it. Its key is `Kafka Key` or the attribute `kafka.key`, even where other messages take theirs from a record.

**Exactly once.** Flowfiles that are waiting together share one transaction. A reader with
`isolation.level=read_committed` gets all of a flowfile's messages once, through crashes and cut connections. Any other
reader also gets those of aborted transactions. If Sluice loses the answer to a commit, it reads one message of the
transaction back. Where it cannot, because the user lacks Read on the topic or retention or compaction has removed the
message, it publishes those flowfiles again and logs a warning. The user also needs Write on the topic, and Write and
Describe on the transactional ids.

A transaction that a crash leaves open holds up readers until Sluice runs again, or for 60 seconds. A flowfile that needs
longer gets 15 minutes, and fails if that is too short. The service's `transaction.timeout.ms` replaces both times.

Without transactions each flowfile is published at least once. One that fails may have been published in part, and
messages that the broker refused together with its own may be overtaken by later ones.

**Failures.** A flowfile fails alone if it cannot be read, if a message is too large or is refused, or if its topic is
invalid, forbidden or missing. A missing topic is first given the service's `Max Metadata Wait Time` for the broker to
create it. While the brokers are down or refuse to sign in, the queue waits.

**Under load** a transaction grows to 250,000 flowfiles, 256 MB or one second. The incoming queue may then pass its
limits by two such transactions, unless those limits are below 5,000 flowfiles or 1 GB. Each task buffers 32 MB.

Unlike in NiFi 2.3, an outage or another flowfile's fault sends nothing to `failure`. `Kafka Key` is the key and not an
attribute's name, the pieces between demarcators have the key too, and a `hex` key is decoded.)",
      .properties = publishing::PublishSettings::properties(),
      .relationships = {{"success", "The flowfile, once Kafka has all its messages."},
                        {"failure", "A flowfile that cannot be read, or that Kafka does not take."}},
      .writes = {{publishing::message_count_attribute, "On `success`: how many messages it became."}},
      .example = R"({"Kafka Connection Service": "kafka", "Topic Name": "orders", "Kafka Key": "${customer}"})",
      .create = construct<PublishKafka>,
      .nifi = publishing::PublishSettings::nifi_mapping(),
  };
}

}  // namespace sluice::kafka_module

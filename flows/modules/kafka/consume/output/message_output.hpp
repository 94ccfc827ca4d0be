#pragma once

// How ConsumeKafka turns messages into flowfiles, by its `Processing Strategy`.

#include <memory>
#include <span>

#include <librdkafka/rdkafka.h>

#include <sluice/flows/modules/kafka/client/connection_service.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::kafka_module {

/// Each task has its own. Not thread-safe.
class MessageOutput {
 public:
  /// None has an error. Those of one partition are in the order of their offsets, and partitions may be interleaved.
  using Messages = std::span<rd_kafka_message_t* const>;

  virtual ~MessageOutput() = default;

  /// Sends every message on, to `success` or to `parse failure`, in at most as many flowfiles as there are messages.
  /// The flowfiles of one partition keep its order, or with `Separate By Key` that of each key. It sets the transit
  /// URI, does not look at Step::room(), and keeps nothing of the messages.
  ///
  /// It throws only what is no message's fault, such as Outage while a schema registry is down. The caller must then
  /// let the poll fail, and read the same messages again.
  virtual void send(Messages messages, Step& step) = 0;

  /// Whether it puts many messages into one flowfile. No flowfile spans two calls of send(), so the caller should then
  /// collect messages for `Max Uncommitted Time` first. If not, it may call send() with any number, as they come.
  virtual bool bundles() const = 0;
};

/// Appends the properties from `Processing Strategy` on, both relationships, the attributes, their rows of Spec::nifi,
/// and sections of `details`.
void add_message_output(Spec& spec);

/// For ConsumeKafka's constructor. `commits_offsets` is the value of `kafka.consumer.offsets.committed`.
std::unique_ptr<MessageOutput> make_message_output(Setup& setup, std::shared_ptr<const ConnectionService> connection,
                                                   bool commits_offsets);

}  // namespace sluice::kafka_module

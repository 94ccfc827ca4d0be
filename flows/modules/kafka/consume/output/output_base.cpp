#include <unordered_map>
#include <utility>
#include <vector>

#include <sluice/flows/modules/kafka/consume/output/output_base.hpp>
#include <sluice/flows/sdk/errors.hpp>

namespace sluice::kafka_module {
namespace {

/// The messages whose order must be kept: those of a partition, or of one key in it.
struct Sequence {
  std::string_view topic;
  std::int32_t partition = 0;
  std::optional<std::string_view> key;

  bool operator==(const Sequence&) const = default;
};

struct SequenceHash {
  std::size_t operator()(const Sequence& sequence) const {
    const std::hash<std::string_view> hash;
    return (hash(sequence.topic) + static_cast<std::size_t>(sequence.partition)) * 31 + hash(sequence.key.value_or(""));
  }
};

/// The sequences come in the order of their first messages.
std::vector<std::vector<rd_kafka_message_t*>> by_sequence(MessageOutput::Messages messages, bool separates_keys) {
  std::vector<std::vector<rd_kafka_message_t*>> sequences;
  std::unordered_map<Sequence, std::size_t, SequenceHash> indexes;
  auto last = indexes.end();
  for (rd_kafka_message_t* const message : messages) {
    const Sequence sequence{rd_kafka_topic_name(message->rkt), message->partition,
                            separates_keys ? key_of(*message) : std::nullopt};
    if (last == indexes.end() || last->first != sequence) last = indexes.try_emplace(sequence, sequences.size()).first;
    if (last->second == sequences.size()) sequences.emplace_back();
    sequences[last->second].push_back(message);
  }
  return sequences;
}

}  // namespace

OutputBase::OutputBase(const OutputSetup& output)
    : connection_(output.connection),
      attributes_(output.setup, output.commits_offsets),
      success_(output.setup.relationship("success")),
      parse_failure_(output.setup.relationship(parse_failure_relationship)) {}

void OutputBase::name_topic(const rd_kafka_message_t& message, Step& step) const {
  step.set_transit_uri(connection_->transit_uri(rd_kafka_topic_name(message.rkt)));
}

void OutputBase::fail(const rd_kafka_message_t& message, std::string_view reason, Step& step) {
  FlowFile flowfile = step.create();
  try {
    attributes_.set_all(message, flowfile);
  } catch (const Error&) {
    flowfile.move_to(Row(flowfile.row()));
    attributes_.set_place(message, flowfile);
  }
  if (message.len > 0) flowfile.set_content(step.store(value_of(message)));
  step.send_failed(flowfile, parse_failure_,
                   fmt::format("cannot read the message at offset {} of partition {} of topic {}: {}", message.offset,
                               message.partition, rd_kafka_topic_name(message.rkt), reason));
}

BundlingOutput::BundlingOutput(const OutputSetup& output)
    : OutputBase(output), separates_keys_(output.setup.boolean(separate_by_key_property)) {}

void BundlingOutput::send(Messages messages, Step& step) {
  const rd_kafka_topic_t* topic = nullptr;
  for (const std::vector<rd_kafka_message_t*>& sequence : by_sequence(messages, separates_keys_)) {
    if (std::exchange(topic, sequence.front()->rkt) != sequence.front()->rkt) name_topic(*sequence.front(), step);
    send_sequence(sequence, step);
  }
}

void BundlingOutput::send_sequence(Messages messages, Step& step) {
  std::size_t first = 0;
  const auto send_before = [&](std::size_t end) {
    if (end > first) send_alike(messages.subspan(first, end - first), step);
    first = end;
  };
  std::string bundle_signature;
  std::string signature;
  for (std::size_t index = 0; index < messages.size(); ++index) {
    try {
      attributes().header_signature(*messages[index], signature);
    } catch (const Error& error) {
      send_before(index);
      fail(*messages[index], error.what(), step);
      ++first;
      continue;
    }
    if (signature == bundle_signature) continue;
    send_before(index);
    bundle_signature.swap(signature);
  }
  send_before(messages.size());
}

void BundlingOutput::send_bundle(FlowFile& bundle, Messages messages, std::uint64_t count, Step& step) {
  attributes().set_for_bundle(messages, count, separates_keys_, bundle);
  step.send(bundle, success());
}

}  // namespace sluice::kafka_module

#include <utility>

#include <sluice/flows/modules/kafka/consume/output/record_output.hpp>
#include <sluice/flows/sdk/errors.hpp>

namespace sluice::kafka_module {
namespace {

constexpr auto strategy_property = "Processing Strategy";
constexpr auto demarcator_property = "Message Demarcator";

/// FLOW_FILE: a flowfile for each message.
class SingleOutput final : public OutputBase {
 public:
  explicit SingleOutput(const OutputSetup& output) : OutputBase(output) {}

  bool bundles() const override { return false; }

  void send(Messages messages, Step& step) override {
    if (messages.empty()) return;
    const rd_kafka_topic_t* topic = nullptr;
    // What one call creates are siblings, so one FlowFile with its buffers serves for all.
    FlowFile flowfile = step.create();
    for (std::size_t index = 0; index < messages.size(); ++index) {
      const rd_kafka_message_t& message = *messages[index];
      if (std::exchange(topic, message.rkt) != message.rkt) name_topic(message, step);
      if (index > 0) flowfile.move_to(step.create().row());
      try {
        attributes().set_all(message, flowfile);
      } catch (const Error& error) {
        fail(message, error.what(), step);
        continue;
      }
      if (message.len > 0) flowfile.set_content(step.store(value_of(message)));
      step.send(flowfile, success());
    }
  }
};

/// DEMARCATOR: the values of many messages, with a text between them.
class DemarcatedOutput final : public BundlingOutput {
 public:
  explicit DemarcatedOutput(const OutputSetup& output)
      : BundlingOutput(output), demarcator_(output.setup.text(demarcator_property)) {
    if (!output.setup.has(demarcator_property))
      output.setup.refuse(demarcator_property, "the Processing Strategy DEMARCATOR needs it");
  }

 private:
  void send_alike(Messages messages, Step& step) override {
    ContentWriter& content = step.content();
    content.write(value_of(*messages.front()));
    for (const rd_kafka_message_t* message : messages.subspan(1)) {
      content.write(demarcator_);
      content.write(value_of(*message));
    }
    FlowFile bundle = step.create();
    bundle.set_content(content.finish());
    if (messages.size() == 1 && is_tombstone(*messages.front())) bundle.set("kafka.tombstone", "true");
    send_bundle(bundle, messages, messages.size(), step);
  }

  std::string demarcator_;
};

/// Warns of a property that the flow has changed, although the strategy does not use it.
void warn_if_changed(Setup& setup, const PropertySpec& property, std::string_view strategies) {
  if (setup.given(property.name) && setup.text(property.name) != property.default_value)
    setup.warn(property.name, fmt::format("it has no effect unless the {} is {}", strategy_property, strategies));
}

constexpr auto details = R"(| `Processing Strategy` | A flowfile is |
|---|---|
| `FLOW_FILE` | One message |
| `DEMARCATOR` | A bundle: the values of consecutive messages, with the `Message Demarcator` between them |
| `RECORD` | A bundle of the records of consecutive messages |

A bundle's messages are of one partition, and have the same values for the headers that `Header Name Pattern` selects.
It ends where those change, or a schema that the messages state, so a partition's flowfiles keep its order. NiFi goes on
filling the earlier bundle. With `Separate By Key` there is a bundle for each key, and order holds within each key.

| `Output Strategy` | A record is |
|---|---|
| `USE_VALUE` | As the reader gives it |
| `USE_WRAPPER` | `metadata` (`topic`, `partition`, `offset`, `timestamp`), `headers`, `key`, and the record as `value` |
| `INJECT_METADATA` | The record, with a field `kafkaMetadata` of `topic`, `partition`, `offset`, `timestamp`, `key` and `headers` |
| `INJECT_OFFSET` | The record, with a field `kafkaOffset` |

A tombstone, which is a message with no value, becomes an empty flowfile with `kafka.tombstone`. Unlike in NiFi, an empty
value is not a tombstone. With `DEMARCATOR` a tombstone is an empty piece of its bundle. With `USE_WRAPPER` it is a record
whose `value` is null, and with the other output strategies a flowfile of its own, with its key and no records. That is
empty if the writer needs a schema that a tombstone lacks, as it does to write the schema's id. With those strategies, any
other message that has no records gives no flowfile: an empty value, `[]`, or CSV that has only its header line.

A header never replaces `uuid`, a `kafka.*` attribute of the table below or what the record writer sets. Of headers with
one name the last counts. A message goes to `parse failure`, under any strategy, if more than 1,000 of its headers are
selected, or if they and its key take more than 16 MB.)";

}  // namespace

void add_message_output(Spec& spec) {
  PropertySpec strategy{.name = strategy_property,
                        .summary = "Whether a flowfile is one message, or many as text or as records.",
                        .type = PropertyType::choice,
                        .default_value = "FLOW_FILE",
                        .choices = {{"FLOW_FILE"}, {"DEMARCATOR"}, {"RECORD"}},
                        .dependents = {{demarcator_property, "DEMARCATOR", true}}};
  const std::vector<PropertySpec> for_records = record_output_properties();
  for (const PropertySpec& property : for_records) strategy.dependents.push_back({property.name, "RECORD", true});

  const auto append = [](auto& list, const auto& more) { list.insert(list.end(), more.begin(), more.end()); };
  spec.properties.push_back(std::move(strategy));
  append(spec.properties, MessageAttributes::properties());
  spec.properties.push_back({.name = demarcator_property,
                             .summary = "With `DEMARCATOR`: the text between two messages.",
                             .expressions = Expressions::environment,
                             .may_be_empty = true});
  spec.properties.push_back({.name = separate_by_key_property,
                             .summary = "Whether only messages with the same key may share a flowfile.",
                             .type = PropertyType::boolean,
                             .default_value = "false"});
  append(spec.properties, for_records);

  spec.relationships.push_back({"success", "The messages."});
  spec.relationships.push_back({.name = parse_failure_relationship,
                                .summary = "A message that cannot be parsed or written, alone and with its own bytes.",
                                .is_failure = true});
  append(spec.writes, MessageAttributes::written());
  spec.writes.push_back({"record.count", "With `RECORD`: how many records it has."});
  spec.writes.push_back({"mime.type", "With `RECORD`: the writer's."});
  spec.details += (spec.details.empty() ? "" : "\n\n") + std::string(details);
}

std::unique_ptr<MessageOutput> make_message_output(Setup& setup, std::shared_ptr<const ConnectionService> connection,
                                                   bool commits_offsets) {
  const OutputSetup output{setup, std::move(connection), commits_offsets};
  const std::string strategy = setup.text(strategy_property);
  if (strategy != "DEMARCATOR") warn_if_changed(setup, {.name = demarcator_property}, "DEMARCATOR");
  if (strategy == "RECORD") return make_record_output(output);
  for (const PropertySpec& property : record_output_properties()) warn_if_changed(setup, property, "RECORD");
  if (strategy == "DEMARCATOR") return std::make_unique<DemarcatedOutput>(output);
  return std::make_unique<SingleOutput>(output);
}

}  // namespace sluice::kafka_module

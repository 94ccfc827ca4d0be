#include <algorithm>
#include <optional>
#include <utility>

#include <sluice/flows/modules/kafka/consume/output/record_output.hpp>
#include <sluice/flows/modules/kafka/consume/output/record_wrapper.hpp>
#include <sluice/flows/sdk/messages/incoming_records.hpp>

namespace sluice::kafka_module {
namespace {

constexpr auto reader_property = "Record Reader";
constexpr auto writer_property = "Record Writer";
constexpr auto strategy_property = "Output Strategy";
constexpr auto key_format_property = "Key Format";
constexpr auto key_reader_property = "Key Record Reader";

constexpr std::string_view offset_field = "kafkaOffset";

enum class Strategy { use_value, use_wrapper, inject_metadata, inject_offset };

Strategy read_strategy(const Setup& setup) {
  const std::string name = setup.text(strategy_property);
  if (name == "USE_WRAPPER") return Strategy::use_wrapper;
  if (name == "INJECT_METADATA") return Strategy::inject_metadata;
  return name == "INJECT_OFFSET" ? Strategy::inject_offset : Strategy::use_value;
}

class RecordOutput final : public BundlingOutput {
 public:
  explicit RecordOutput(const OutputSetup& output) : BundlingOutput(output), strategy_(read_strategy(output.setup)) {
    Setup& setup = output.setup;
    options_.reader = setup.service<records::RecordReader>(reader_property);
    options_.writer = setup.service<records::RecordWriter>(writer_property);
    for (const char* name : {reader_property, writer_property}) {
      if (!setup.has(name)) setup.refuse(name, "the Processing Strategy RECORD needs it");
    }
    options_.wraps_empty_messages = strategy_ == Strategy::use_wrapper;
    if (strategy_ == Strategy::inject_offset)
      options_.added_fields = {{.name = std::string(offset_field), .type = {.kind = records::TypeKind::int64}}};

    const bool has_key_field = strategy_ == Strategy::use_wrapper || strategy_ == Strategy::inject_metadata;
    const std::string key_format = setup.text(key_format_property);
    key_format_ = key_format == "record"   ? KeyFormat::record
                  : key_format == "string" ? KeyFormat::string
                                           : KeyFormat::bytes;
    if (has_key_field && key_format_ == KeyFormat::record) {
      key_reader_ = setup.service<records::RecordReader>(key_reader_property);
      if (!key_reader_) setup.refuse(key_reader_property, "the Key Format record needs it");
    } else if (setup.has(key_reader_property)) {
      setup.warn(key_reader_property,
                 "it has no effect unless the Key Format is record, and the Output Strategy has the key");
    }
  }

 private:
  /// Shows messages to IncomingRecords, and sends what that makes of them.
  class Batch final : public messages::IncomingBatch {
   public:
    Batch(RecordOutput& output, Messages messages) : output_(output), messages_(messages) {}

    std::size_t size() const override { return messages_.size(); }
    std::string_view bytes(std::size_t index) override { return value_of(*messages_[index]); }

    void set_attributes(std::size_t index, FlowFile& flowfile) override {
      output_.attributes().set_all(*messages_[index], flowfile);
    }

    void begin_bundle() override {
      if (output_.strategy_ == Strategy::use_wrapper || output_.strategy_ == Strategy::inject_metadata)
        wrapper_.emplace(output_.key_format_, output_.attributes());
    }

    records::SchemaPtr reshape(std::size_t index, records::Value& fields, const records::SchemaPtr& schema,
                               records::Arena& arena) override {
      const rd_kafka_message_t& message = *messages_[index];
      if (output_.strategy_ == Strategy::inject_offset) arena.set(fields, offset_field, arena.integer(message.offset));
      if (!wrapper_) return schema;
      if (index != std::exchange(last_index_, index) && wrapper_->is_full()) return nullptr;
      RecordWrapper::Part key;
      if (const auto bytes = key_of(message); output_.keys_ && bytes && !bytes->empty()) {
        try {
          auto [key_fields, key_schema] = output_.keys_->read(*bytes, *this, index, arena);
          key = {key_fields, std::move(key_schema)};
        } catch (const Error& error) {
          throw Error("its key is not a record: {}", error.what());
        }
      }
      return output_.strategy_ == Strategy::use_wrapper ? wrapper_->wrap(message, key, fields, schema, arena)
                                                        : wrapper_->inject(message, key, fields, schema, arena);
    }

    void send(FlowFile& bundle, std::span<const std::size_t> indexes, std::uint64_t record_count, Step& step) override {
      std::vector<rd_kafka_message_t*> members;
      members.reserve(indexes.size());
      for (const std::size_t index : indexes) members.push_back(messages_[index]);
      output_.send_bundle(bundle, members, record_count, step);
    }

    void fail(std::size_t index, std::string reason, Step& step) override {
      output_.fail(*messages_[index], reason, step);
    }

   private:
    RecordOutput& output_;
    Messages messages_;
    std::optional<RecordWrapper> wrapper_;
    std::size_t last_index_ = 0;
  };

  void send_alike(Messages messages, Step& step) override {
    if (!converter_) converter_.emplace(options_);
    if (key_reader_ && !keys_) keys_.emplace(key_reader_);
    const auto is_alone = [&](const rd_kafka_message_t* message) {
      return !options_.wraps_empty_messages && is_tombstone(*message);
    };
    while (!messages.empty()) {
      const auto count = static_cast<std::size_t>(std::ranges::find_if(messages, is_alone) - messages.begin());
      if (count == 0) {
        send_tombstone(messages.first(1), step);
      } else {
        Batch batch(*this, messages.first(count));
        converter_->convert(batch, step);
      }
      messages = messages.subspan(std::max<std::size_t>(count, 1));
    }
  }

  /// A tombstone has no record, but says that its key is deleted. So it becomes a flowfile with no records.
  void send_tombstone(Messages tombstone, Step& step) {
    static const auto no_fields = std::make_shared<const records::Schema>(std::vector<records::Field>());
    FlowFile flowfile = step.create();
    try {
      attributes().set_all(*tombstone.front(), flowfile);
    } catch (const Error& error) {
      fail(*tombstone.front(), error.what(), step);
      return;
    }
    try {
      const auto sink = options_.writer->open(flowfile, no_fields);
      sink->finish();
      sink->set_attributes(flowfile);
      if (!sink->bytes().empty()) flowfile.set_content(step.store(sink->bytes()));
    } catch (const Error&) {
      // A tombstone names no schema, which a writer may need even for no records. Its flowfile then stays empty.
      flowfile.set("record.count", "0");
    }
    send_bundle(flowfile, tombstone, 0, step);
  }

  Strategy strategy_;
  KeyFormat key_format_ = KeyFormat::bytes;
  messages::IncomingRecords::Options options_;
  std::shared_ptr<const records::RecordReader> key_reader_;
  /// Made on first use, since the constructor may find that the flow names no reader or writer.
  std::optional<messages::IncomingRecords> converter_;
  std::optional<messages::SingleRecordReader> keys_;
};

PropertySpec optional_service(PropertySpec property, std::string summary) {
  property.required = false;
  property.summary = std::move(summary);
  return property;
}

}  // namespace

std::vector<PropertySpec> record_output_properties() {
  return {
      optional_service(records::record_reader_property(), "With `RECORD`: parses each message."),
      optional_service(records::record_writer_property(), "With `RECORD`: writes the bundles."),
      {.name = strategy_property,
       .summary = "With `RECORD`: what each record has besides the message's own fields.",
       .type = PropertyType::choice,
       .default_value = "USE_VALUE",
       .choices = {{"USE_VALUE", "Use Content as Value"},
                   {"USE_WRAPPER", "Use Wrapper"},
                   {"INJECT_METADATA", "Inject Metadata"},
                   {"INJECT_OFFSET", "Inject Offset"}}},
      {.name = key_format_property,
       .summary = "With `USE_WRAPPER` or `INJECT_METADATA`: the type of the field `key`.",
       .type = PropertyType::choice,
       .default_value = "byte-array",
       .choices = {{"string", "String"}, {"byte-array", "Byte Array"}, {"record", "Record"}},
       .dependents = {{key_reader_property, "record", true}}},
      optional_service(records::record_reader_property(key_reader_property),
                       "With the `Key Format` `record`: parses each key."),
  };
}

std::unique_ptr<MessageOutput> make_record_output(const OutputSetup& output) {
  return std::make_unique<RecordOutput>(output);
}

}  // namespace sluice::kafka_module

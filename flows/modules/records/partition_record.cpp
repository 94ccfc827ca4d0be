#include <unordered_map>

#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/records/record_path_property.hpp>
#include <sluice/flows/sdk/records/record_processor.hpp>

namespace sluice::records_module {
namespace {

using namespace records;
using records::Record;  // and not sluice::Record

struct PartitionSettings {
  std::vector<RecordPathProperty> keys;
  Relationship success;
  Relationship original;
};

class PartitionTask final : public RecordTask {
 public:
  PartitionTask(RecordContext& context, const PartitionSettings& settings, const ValueFormats& formats)
      : context_(context),
        settings_(settings),
        formats_(formats),
        paths_(record_paths_of(settings.keys, context.flowfile())),
        type_(record_type(context.source().schema())) {}

  void take(Record& record) override {
    const PathSubject subject(record.fields, &type_, record.arena);
    const std::span<Value> values = record.arena.make<Value>(paths_.size());
    for (std::size_t index = 0; index < paths_.size(); ++index) {
      const Matches matches = paths_[index].find(subject);
      const std::span<Value> found = record.arena.make<Value>(matches.size());
      for (std::size_t at = 0; at < found.size(); ++at) found[at] = with_plain_boolean(matches[at]->value);
      if (!found.empty()) values[index] = found.size() == 1 ? found.front() : Value::array(found);
    }
    key_.clear();
    pack(Value::array(values), key_);
    const auto [entry, is_new] = outputs_.try_emplace(key_, nullptr);
    if (is_new) {
      key_bytes_ += key_.size();
      if (key_bytes_ > max_record_size.bytes) {
        throw Error("the values that name its partitions take more than {}", to_text(max_record_size));
      }
      entry->second = &context_.open_output(context_.source().schema());
      order_.push_back(&*entry);
    }
    entry->second->write(record);
  }

  Relationship finish(FlowFile& flowfile, Step& step) override {
    if (order_.empty()) return settings_.original;
    std::vector<Content> contents;
    contents.reserve(order_.size());
    for (const auto* entry : order_) contents.push_back(entry->second->finish());

    const Fragments fragments = step.split(flowfile, step.environment().random_uuid(), order_.size(), 0);
    for (std::size_t index = 0; index < order_.size(); ++index) {
      FlowFile model = fragments.model;
      order_[index]->second->sink().set_attributes(model);
      name(order_[index]->first, model);
      const Row row{.serial = index};
      step.send_fragments(model, contents[index], nullptr, {&row, 1}, settings_.success);
    }
    return settings_.original;
  }

 private:
  void name(std::string_view key, FlowFile& partition) {
    arena_.clear();
    const std::span<const Value> values = unpack(key, arena_).elements();
    for (std::size_t index = 0; index < values.size(); ++index) {
      if (values[index].is_null() || values[index].is_container()) continue;
      std::string buffer;
      partition.set(settings_.keys[index].name(), records::to_text(values[index], formats_, buffer));
    }
  }

  RecordContext& context_;
  const PartitionSettings& settings_;
  const ValueFormats& formats_;
  std::vector<RecordPath> paths_;
  Type type_;
  std::unordered_map<std::string, RecordOutput*> outputs_;
  std::vector<const std::pair<const std::string, RecordOutput*>*> order_;
  std::string key_;
  std::size_t key_bytes_ = 0;
  Arena arena_;
};

class PartitionRecord final : public RecordProcessor {
 public:
  explicit PartitionRecord(Setup& setup)
      : RecordProcessor(setup),
        settings_{RecordPathProperty::dynamic(setup), setup.relationship("success"), setup.relationship("original")} {}

 private:
  std::unique_ptr<RecordTask> task(RecordContext& context) const override {
    return std::make_unique<PartitionTask>(context, settings_, reader().formats());
  }

  PartitionSettings settings_;
};

}  // namespace

Spec partition_record_spec() {
  return {
      .type = "PartitionRecord",
      .summary = "Makes a flowfile for each group of records that have the same values at some RecordPaths.",
      .details = fmt::format("Partitions leave in the order of their first records, once all are written. A flowfile "
                             "may make {} of them. See [RecordPath](reference/record-path.md).",
                             RecordOutputs::max_outputs),
      .properties = {record_reader_property(), record_writer_property()},
      .dynamic_properties = PropertySpec{.name = "an attribute",
                                         .summary = "A RecordPath. The attribute gets the partition's value there, "
                                                    "unless that is null, a container or more than one.",
                                         .expressions = Expressions::flowfile},
      .relationships = {{"success", "The partitions."},
                        {"original", "The flowfile, as it came."},
                        {"failure", "A flowfile with a record that cannot be read or written."}},
      .writes = {{"record.count", "How many records the partition has."},
                 {"mime.type", "The media type of the writer's format."},
                 {"fragment.identifier", "The same for all partitions of a flowfile."},
                 {"fragment.index", "From 0."},
                 {"fragment.count", "How many partitions there are."},
                 {"segment.original.filename", "The flowfile's `filename`."},
                 {"record.error.message", "On a failure: the reason."}},
      .example = R"({"Record Reader": "reader", "Record Writer": "writer", "country": "/address/country"})",
      .create = construct<PartitionRecord>,
  };
}

}  // namespace sluice::records_module

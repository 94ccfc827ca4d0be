#include <algorithm>
#include <deque>
#include <unordered_map>

#include <sluice/flows/modules/records/partition_outputs.hpp>
#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/records/reader_selector.hpp>
#include <sluice/flows/sdk/records/record_path_property.hpp>
#include <sluice/flows/sdk/splitting/split_progress.hpp>

namespace sluice::records_module {
namespace {

using namespace records;
using records::Record;  // and not sluice::Record

struct PartitionSettings {
  std::vector<RecordPathProperty> keys;
  Relationship success;
  Relationship original;
};

/// The flowfiles of one turn are all in memory until they are committed.
constexpr std::uint64_t partitions_per_turn = 2000;

/// Numbers the different keys, from 0 and in the order in which they come. A key is the packed values of a partition.
class KeyIndex {
 public:
  std::size_t size() const { return keys_.size(); }
  std::size_t key_bytes() const { return key_bytes_; }
  std::string_view key(std::size_t number) const { return keys_[number]; }
  bool contains(std::string_view key) const { return numbers_.contains(key); }

  std::size_t number_of(std::string_view key) {
    if (const auto found = numbers_.find(key); found != numbers_.end()) return found->second;
    key_bytes_ += key.size();
    if (key_bytes_ > max_key_size.bytes) {
      throw Error("the values that name its partitions take more than {}", to_text(max_key_size));
    }
    const std::size_t number = keys_.size();
    numbers_.emplace(keys_.emplace_back(key), number);
    return number;
  }

  static constexpr ByteSize max_key_size = max_record_size;

 private:
  std::deque<std::string> keys_;
  std::unordered_map<std::string_view, std::size_t> numbers_;
  std::size_t key_bytes_ = 0;
};

class PartitionTask final : public RecordTask {
 public:
  PartitionTask(RecordContext& context, const PartitionSettings& settings, const ValueFormats& formats)
      : settings_(settings),
        formats_(formats),
        paths_(record_paths_of(settings.keys, context.flowfile())),
        type_(record_type(context.source().schema())),
        outputs_(context) {}

  void take(Record& record) override { outputs_.write(partition_of(key_of(record, key_)), record); }

  std::unique_ptr<PieceConsumer> piece_consumer() override {
    std::unique_ptr<RecordSink> fork = outputs_.fork();
    return fork ? std::make_unique<Piece>(*this, std::move(fork)) : nullptr;
  }

  bool send_some(FlowFile& flowfile, Step& step, std::string& position) override {
    if (outputs_.size() == 0) return false;
    contents_.reserve(outputs_.size());
    while (contents_.size() < outputs_.size()) contents_.push_back(outputs_.finish(contents_.size()));

    SplitProgress progress = SplitProgress::decode(position, "PartitionRecord");
    if (position.empty()) {
      progress.id = step.environment().random_uuid();
      progress.count = outputs_.size();
    } else if (progress.count != outputs_.size()) {
      throw Error("it has {} partitions, but had {} when the first were sent", outputs_.size(), progress.count);
    }
    const Fragments fragments = step.split(flowfile, progress.id, progress.count, 0);
    for (const std::uint64_t end = std::min(progress.count, progress.sent + partitions_per_turn); progress.sent < end;
         ++progress.sent) {
      FlowFile model = fragments.model;
      outputs_.set_attributes(progress.sent, model);
      name(keys_.key(progress.sent), model);
      const Row row{.serial = progress.sent};
      step.send_fragments(model, std::exchange(contents_[progress.sent], {}), nullptr, {&row, 1}, settings_.success);
    }
    position = progress.encode();
    return progress.sent < progress.count;
  }

  Relationship finish(FlowFile& /*flowfile*/, Step& /*step*/) override { return settings_.original; }

 private:
  /// Prints the records of a piece one after another, and sorts them by partition when it commits.
  class Piece final : public PieceConsumer {
   public:
    Piece(PartitionTask& task, std::unique_ptr<RecordSink> fork) : task_(task), fork_(std::move(fork)) {}

    void take(Record& record) override {
      const std::size_t key = keys_.number_of(task_.key_of(record, key_));
      fork_->print(record, printed_);
      records_.push_back({key, printed_.size()});
    }

    std::size_t held_bytes() const override {
      return printed_.size() + records_.size() * sizeof(Printed) + keys_.size() * 100 + keys_.key_bytes();
    }

    bool commit() override {
      // The record that passes a limit is named in the error, so the task must meet that one itself.
      std::size_t count = task_.keys_.size();
      std::size_t key_bytes = task_.keys_.key_bytes();
      for (std::size_t key = 0; key < keys_.size(); ++key) {
        if (task_.keys_.contains(keys_.key(key))) continue;
        key_bytes += keys_.key(key).size();
        if (++count > RecordOutputs::max_outputs || key_bytes > KeyIndex::max_key_size.bytes) return false;
      }
      std::vector<std::size_t> partitions(keys_.size());
      for (std::size_t key = 0; key < keys_.size(); ++key) partitions[key] = task_.partition_of(keys_.key(key));
      std::size_t start = 0;
      for (const auto& [key, end] : records_) {
        task_.outputs_.append(partitions[key], std::string_view(printed_).substr(start, end - start), 1);
        start = end;
      }
      return true;
    }

   private:
    struct Printed {
      std::size_t key;
      std::size_t end;
    };

    PartitionTask& task_;
    std::unique_ptr<RecordSink> fork_;
    KeyIndex keys_;
    std::string key_;
    std::string printed_;
    std::vector<Printed> records_;
  };

  /// The result is in `key`.
  std::string_view key_of(Record& record, std::string& key) const {
    const PathSubject subject(record.fields, &type_, record.arena);
    const std::span<Value> values = record.arena.make<Value>(paths_.size());
    for (std::size_t index = 0; index < paths_.size(); ++index) {
      const Matches matches = paths_[index].find(subject);
      const std::span<Value> found = record.arena.make<Value>(matches.size());
      for (std::size_t at = 0; at < found.size(); ++at) found[at] = with_plain_boolean(matches[at]->value);
      if (!found.empty()) values[index] = found.size() == 1 ? found.front() : Value::array(found);
    }
    key.clear();
    pack(values.size() == 1 ? values.front() : Value::array(values), key);
    return key;
  }

  std::size_t partition_of(std::string_view key) {
    const std::size_t number = keys_.number_of(key);
    if (number == outputs_.size()) outputs_.add();
    return number;
  }

  void name(std::string_view key, FlowFile& partition) {
    arena_.clear();
    Value all = unpack(key, arena_);
    const std::span<const Value> values = paths_.size() == 1 ? std::span(&all, 1) : all.elements();
    for (std::size_t index = 0; index < values.size(); ++index) {
      if (values[index].is_null() || values[index].is_container()) continue;
      std::string buffer;
      partition.set(settings_.keys[index].name(), records::to_text(values[index], formats_, buffer));
    }
  }

  const PartitionSettings& settings_;
  const ValueFormats& formats_;
  std::vector<RecordPath> paths_;
  Type type_;
  KeyIndex keys_;
  PartitionOutputs outputs_;
  std::vector<Content> contents_;
  std::string key_;
  Arena arena_;
};

class PartitionRecord final : public RecordProcessor {
 public:
  explicit PartitionRecord(Setup& setup)
      : RecordProcessor(setup),
        settings_{RecordPathProperty::dynamic(setup), setup.relationship("success"), setup.relationship("original")} {}

 private:
  std::unique_ptr<RecordTask> task(RecordContext& context) const override {
    return std::make_unique<PartitionTask>(context, settings_, reader_for(reader(), context.flowfile()).formats());
  }

  bool allows_guessed_schema() const override { return true; }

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

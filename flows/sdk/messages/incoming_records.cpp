// A printer cannot take back what it has printed. So if a message cannot be written, the others are only tried, to find
// all that fail, and the bundle is then begun again without those. If a bundle fails as a whole, it is halved.

#include <algorithm>
#include <map>
#include <set>

#include <sluice/flows/sdk/messages/incoming_records.hpp>
#include <sluice/flows/sdk/messages/parsed_messages.hpp>

namespace sluice::messages {
namespace {

using records::SchemaPtr;
using Indexes = std::vector<std::size_t>;

constexpr std::size_t max_buffered_bytes = kibibytes(512).bytes;

/// In the order of their first messages.
std::vector<Indexes> sequences_of(IncomingBatch& batch) {
  std::vector<Indexes> sequences;
  std::map<std::string, std::size_t, std::less<>> places;
  auto last = places.end();
  for (std::size_t index = 0, size = batch.size(); index < size; ++index) {
    const std::string_view name = batch.sequence(index);
    if (last == places.end() || last->first != name) last = places.find(name);
    if (last == places.end()) {
      last = places.emplace(name, sequences.size()).first;
      sequences.emplace_back();
    }
    sequences[last->second].push_back(index);
  }
  return sequences;
}

SchemaPtr with_fields(const records::Schema& schema, const std::vector<records::Field>& added) {
  std::vector<records::Field> fields = schema.fields();
  std::erase_if(fields, [&](const records::Field& field) {
    return std::ranges::find(added, field.name, &records::Field::name) != added.end();
  });
  fields.insert(fields.end(), added.begin(), added.end());
  records::Schema::Label label = schema.label();
  label.avro_text.clear();
  return std::make_shared<records::Schema>(std::move(fields), std::move(label));
}

}  // namespace

class IncomingRecords::State {
 public:
  explicit State(Options options) : options_(std::move(options)) {}

  void convert(IncomingBatch& batch, Step& step) {
    batch_ = &batch;
    step_ = &step;
    for (const Indexes& sequence : sequences_of(batch)) convert_sequence(sequence);
    parsed_.clear();
    schemas_.clear();
  }

 private:
  void convert_sequence(std::span<const std::size_t> indexes) {
    while (!indexes.empty()) {
      indexes = indexes.subspan(parsed_.parse(*batch_, indexes, *step_));
      if (!parsed_.messages().empty()) send_parsed();
    }
  }

  void send_parsed() {
    Indexes indexes;
    indexes.reserve(parsed_.messages().size());
    for (const ParsedMessages::Message& message : parsed_.messages()) indexes.push_back(message.index);
    failures_.clear();
    if (const std::unique_ptr<records::RecordSink> sink = try_to_write()) {
      FlowFile bundle = step_->create();
      bundle.set_content(step_->content().finish());
      sink->set_attributes(bundle);
      return batch_->send(bundle, indexes, sink->count(), *step_);
    }

    step_->content().discard();
    if (failures_.empty()) {
      convert_sequence(std::span(indexes).first(indexes.size() / 2));
      return convert_sequence(std::span(indexes).subspan(indexes.size() / 2));
    }
    std::erase_if(indexes, [&](std::size_t index) { return failures_.contains(index); });
    for (auto& [index, reason] : failures_) batch_->fail(index, std::move(reason), *step_);
    convert_sequence(indexes);
  }

  /// Returns the finished sink, whose bytes are the open piece of Step::content(). Otherwise `failures_` has the
  /// messages that are at fault, if that is known.
  std::unique_ptr<records::RecordSink> try_to_write() {
    try {
      parsed_.complete_schemas();
      const SchemaPtr schema = reshape();
      if (!failures_.empty()) return nullptr;
      std::unique_ptr<records::RecordSink> sink = print(schema);
      if (!failures_.empty()) return nullptr;
      sink->finish();
      step_->content().write(sink->bytes());
      return sink;
    } catch (const Error& error) {
      if (parsed_.messages().size() == 1) failures_.emplace(parsed_.messages().front().index, error.what());
      return nullptr;
    }
  }

  /// Lets the batch change the records, and returns the schema to write them with.
  SchemaPtr reshape() {
    schemas_.clear();
    batch_->begin_bundle();
    SchemaPtr merged = parsed_.writer_schema();
    for (const ParsedMessages::Message& message : parsed_.messages()) {
      for (ParsedMessages::ParsedRecord& record : parsed_.records_of(message)) {
        SchemaPtr own;
        try {
          own = batch_->reshape(message.index, record.fields, message.schema, parsed_.arena());
        } catch (const Error& error) {
          failures_.emplace(message.index, error.what());
          break;
        }
        if (!own) throw Error("the messages have too little in common to share a schema");
        if (parsed_.writer_schema() || !schemas_.insert(own).second) continue;
        merged = merged ? records::merge(merged, own) : own;
      }
    }
    if (!merged || options_.added_fields.empty()) return merged;
    schemas_.insert(merged);
    return with_fields(*merged, options_.added_fields);
  }

  std::unique_ptr<records::RecordSink> open_sink(const SchemaPtr& schema) {
    const auto mode = parsed_.writer_schema() ? records::RecordWriteMode::given : records::RecordWriteMode::conformed;
    return options_.writer->open(first_message_.of(*batch_, parsed_.messages().front().index), schema, mode);
  }

  std::unique_ptr<records::RecordSink> print(const SchemaPtr& schema) {
    std::unique_ptr<records::RecordSink> sink = open_sink(schema);
    for (const ParsedMessages::Message& message : parsed_.messages()) {
      if (step_->stop_token().stop_requested()) throw Stopped();
      std::uint64_t number = 0;
      try {
        for (const ParsedMessages::ParsedRecord& record : parsed_.records_of(message)) {
          ++number;
          print_record(record, *sink);
        }
      } catch (const Error& error) {
        failures_.emplace(message.index, fmt::format("record {}: {}", number, error.what()));
        sink = open_sink(schema);
      }
    }
    return sink;
  }

  void print_record(const ParsedMessages::ParsedRecord& parsed, records::RecordSink& sink) {
    record_.fields = parsed.fields;
    record_.number = sink.count() + 1;
    record_.is_verbatim = parsed.is_verbatim && !parsed_.writer_schema();
    sink.write(record_);
    if (sink.bytes().size() < max_buffered_bytes) return;
    if (failures_.empty()) step_->content().write(sink.bytes());
    sink.bytes().clear();
  }

  Options options_;
  ParsedMessages parsed_{options_};
  MessageFlowFile first_message_{options_.writer->reads_attributes()};
  IncomingBatch* batch_ = nullptr;
  Step* step_ = nullptr;

  std::set<SchemaPtr> schemas_;  ///< of the bundle's records, which its own schema may point into
  std::map<std::size_t, std::string> failures_;
  records::Record record_;
};

IncomingRecords::IncomingRecords(Options options) : state_(std::make_unique<State>(std::move(options))) {}

IncomingRecords::~IncomingRecords() = default;

void IncomingRecords::convert(IncomingBatch& batch, Step& step) { state_->convert(batch, step); }

}  // namespace sluice::messages

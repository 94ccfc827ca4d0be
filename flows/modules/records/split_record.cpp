// The first pass reads and prints every record, and keeps nothing. So each fragment can have `fragment.count`, and a
// bad file fails before any fragment is sent. The second pass makes the fragments under back pressure. After a restart
// it skips those that were sent.

#include <sluice/flows/sdk/nifi_conversion.hpp>
#include <sluice/flows/sdk/records/record_processor.hpp>
#include <sluice/flows/sdk/splitting/split_progress.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::records_module {
namespace {

constexpr auto type_name = "SplitRecord";
constexpr auto records_per_split = "Records Per Split";

struct SplitSettings {
  std::shared_ptr<records::RecordReader> reader;
  std::shared_ptr<records::RecordWriter> writer;
  Expression size;
  Relationship splits;
  Relationship original;
};

class SplitJob final : public Resumable::Job {
 public:
  SplitJob(const SplitSettings& settings, std::string_view position)
      : settings_(settings), is_counted_(!position.empty()), progress_(SplitProgress::decode(position, type_name)) {
    if (is_counted_) size_ = Decoder(progress_.plan).number();
  }

  std::optional<Relationship> resume(FlowFile& flowfile, Step& step) override {
    outputs_.begin_turn(step.content());
    spent_bytes_ = 0;
    try {
      if (!source_) open(flowfile, step);
      turn_start_ = source_->progress();
      while (!source_->prepare()) {
        if (is_turn_over()) return std::nullopt;
      }
      if (!is_counted_ && !count(flowfile, step)) return std::nullopt;
    } catch (const Error& error) {
      return records::fail_records(flowfile, step, records::record_failure_reason(error, source_.get()));
    }

    Fragments fragments = step.split(flowfile, progress_.id, progress_.count, 0);
    send_some(flowfile, fragments.model, step);
    if (progress_.sent < progress_.count) return std::nullopt;
    Step::mark_original(flowfile, fragments);
    return settings_.original;
  }

  std::string position() const override { return is_counted_ ? progress_.encode() : std::string(); }

 private:
  void open(const FlowFile& flowfile, Step& step) {
    if (!is_counted_) {
      const std::string text = settings_.size.text(flowfile);
      const std::optional<std::int64_t> size = parse_integer(trim(text));
      if (!size || *size < 1) throw Error("{} is {}, and must be 1 or more", records_per_split, quote(text));
      size_ = *size;
    }
    source_ = settings_.reader->open(flowfile, records::RecordReadMode::conformed, step.executor());
  }

  bool is_turn_over() {
    spent_bytes_ += records::record_cost_bytes;
    return source_->progress() - turn_start_ + outputs_.turn_bytes() + spent_bytes_ >= records::record_turn_bytes;
  }

  std::unique_ptr<records::RecordSink> open_sink(const FlowFile& flowfile) const {
    std::unique_ptr<records::RecordSink> sink = settings_.writer->open(flowfile, source_->schema());
    if (size_ == 1) sink->expect_single_record();
    return sink;
  }

  /// Returns whether it is done.
  bool count(const FlowFile& flowfile, Step& step) {
    while (source_->next(record_)) {
      if (progress_.count * size_ < record_.number) {
        if (trial_) trial_->finish();
        trial_ = open_sink(flowfile);
        ++progress_.count;
      }
      trial_->write(record_);
      spent_bytes_ += trial_->bytes().size();
      trial_->bytes().clear();
      if (is_turn_over()) return false;
    }
    if (trial_) std::exchange(trial_, nullptr)->finish();
    progress_.id = step.environment().random_uuid();
    progress_.plan = Encoder().number(size_).take();
    is_counted_ = true;
    source_ = source_->reopen();
    turn_start_ = source_->progress();
    return true;
  }

  void send_some(const FlowFile& flowfile, FlowFile& model, Step& step) {
    bool is_labelled = false;
    while (progress_.sent < progress_.count && step.room() > 0) {
      const bool has_record = source_->next(record_);
      if (!has_record && output_ == nullptr) throw progress_.ended_early();
      if (has_record && record_.number > progress_.sent * size_) {
        if (output_ == nullptr) output_ = &outputs_.open(open_sink(flowfile));
        output_->write(record_);
      }
      if (output_ != nullptr && (!has_record || output_->count() == size_)) {
        if (!std::exchange(is_labelled, true)) {
          output_->sink().set_attributes(model);
          Step::measure_as(model, "record.count");
        }
        send(model, step);
      }
      if (is_turn_over()) return;
    }
  }

  void send(const FlowFile& model, Step& step) {
    const Content content = output_->finish();
    const Slice last = content.size() > 0 ? content.slices().back() : Slice();
    const Row row{
        .serial = progress_.sent++, .measure = output_->count(), .offset = last.offset, .length = last.length};
    step.send_fragments(model, content.part(0, content.size() - last.length), last.file, {&row, 1}, settings_.splits);
    output_ = nullptr;
    outputs_.clear();
  }

  const SplitSettings& settings_;
  bool is_counted_;
  SplitProgress progress_;
  std::uint64_t size_ = 1;

  std::unique_ptr<records::RecordSource> source_;
  records::Record record_;
  std::unique_ptr<records::RecordSink> trial_;
  records::RecordOutputs outputs_;
  records::RecordOutput* output_ = nullptr;
  std::uint64_t turn_start_ = 0;
  std::uint64_t spent_bytes_ = 0;
};

class SplitRecord final : public Resumable {
 public:
  explicit SplitRecord(Setup& setup)
      : settings_{setup.service<records::RecordReader>(records::record_reader_property().name),
                  setup.service<records::RecordWriter>(records::record_writer_property().name),
                  setup.expression(records_per_split), setup.relationship("splits"), setup.relationship("original")} {}

  std::unique_ptr<Job> begin(const FlowFile& /*flowfile*/, std::string_view position, Step& /*step*/) const override {
    return std::make_unique<SplitJob>(settings_, position);
  }

 private:
  SplitSettings settings_;
};

/// NiFi's SplitAvro needs a reader and a writer here.
void convert_split_avro(NifiConversion& old) {
  old.take("Split Strategy");
  old.take("Transfer Metadata");
  const bool is_bare = old.take("Output Strategy") == "Bare Record";
  old.set("Record Reader", old.add_service("reader", "AvroReader", {}));
  old.set("Record Writer", old.add_service("writer", "AvroRecordSetWriter",
                                           {{"Schema Write Strategy", is_bare ? "no-schema" : "avro-embedded"}}));
}

}  // namespace

Spec split_record_spec() {
  return {
      .type = type_name,
      .summary = "Splits a flowfile of records into flowfiles with a given number of records each.",
      .details =
          "All records are checked before any fragment is sent. With one record in each, JSON has no array "
          "around it. See [Records](guides/records.md).",
      .properties = {records::record_reader_property(),
                     records::record_writer_property(),
                     {.name = records_per_split,
                      .summary = "How many records each fragment has, but for the last.",
                      .type = PropertyType::integer,
                      .required = true,
                      .expressions = Expressions::flowfile,
                      .minimum = 1}},
      .relationships = {{"splits", "The fragments."},
                        {"original", "The flowfile, after its last fragment."},
                        {"failure", "A flowfile with a record that cannot be read or written."}},
      .writes = {{"record.count", "How many records the fragment has."},
                 {"mime.type", "The media type of the writer's format."},
                 {"fragment.identifier", "The same for all fragments of a flowfile, and its original."},
                 {"fragment.index", "From 0."},
                 {"fragment.count", "How many fragments there are; on the original too."},
                 {"segment.original.filename", "The flowfile's `filename`."},
                 {"record.error.message", "On a failure: the reason, with the record, line and field."}},
      .example = R"({"Record Reader": "reader", "Record Writer": "writer", "Records Per Split": 1000})",
      .create = construct<SplitRecord>,
      .nifi = {.predecessors = {{.type = "SplitAvro",
                                 .keys = {{"Output Size", "Records Per Split"}},
                                 .defaults = {{"Records Per Split", "1"}},
                                 .relationships = {{"split", "splits"}},
                                 .convert = convert_split_avro}}},
  };
}

}  // namespace sluice::records_module

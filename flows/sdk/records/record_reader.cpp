#include <sluice/flows/base/error.hpp>
#include <sluice/flows/records/coercion.hpp>
#include <sluice/flows/sdk/records/piece_reader.hpp>
#include <sluice/flows/sdk/records/read_ahead.hpp>
#include <sluice/flows/sdk/records/reader_selector.hpp>
#include <sluice/flows/sdk/records/record_reader.hpp>

namespace sluice::records {
namespace {

/// The work of one call of prepare().
constexpr std::uint64_t sample_bytes = kibibytes(256).bytes;
constexpr std::size_t sample_records = 4096;

/// Reading ahead would gain nothing for a small flowfile, or for a pass that ends early.
constexpr std::uint64_t bytes_before_running_ahead = mebibytes(1).bytes;

/// The records of a flowfile this small are kept from the pass that infers their schema.
constexpr std::uint64_t max_kept_bytes = kibibytes(16).bytes;

void require_values(const Schema& schema, const Value& object) {
  const std::span<const Member> members = object.members();
  std::size_t at = 0;
  for (const Field& field : schema.fields()) {
    const bool is_there = at < members.size() && members[at].name.data() == field.name.data();
    if (!field.type.is_nullable && (!is_there || members[at].value.is_null())) {
      throw CoercionError("/" + field.name, "it has no value, and its type does not allow null");
    }
    at += is_there ? 1 : 0;
  }
}

/// Each piece has a copy of what the guess was made from.
constexpr std::size_t max_guessed_fields = 5000;

/// Each revision of a guess is a whole schema.
constexpr std::size_t max_revisions = 16;

void add_sample(SchemaInference& inference, const Record& record) {
  if (record.cell_count_error.empty()) inference.add(record.fields);
}

void require_same_schema(const SchemaInference& inference) {
  if (inference.has_changed()) throw Error("the schema of the first records does not fit all");
}

class InferringConsumer final : public PieceConsumer {
 public:
  InferringConsumer(SchemaInference& whole, Typing typing, const ValueFormats& formats)
      : whole_(whole), own_(typing, formats) {}

  void take(Record& record) override { add_sample(own_, record); }
  std::size_t held_bytes() const override { return own_.field_count() * 256; }

  bool commit() override {
    whole_.add(own_);
    return true;
  }

 private:
  SchemaInference& whole_;
  SchemaInference own_;
};

class IgnoringConsumer final : public PieceConsumer {
 public:
  void take(Record& /*record*/) override {}
  std::size_t held_bytes() const override { return 0; }
  bool commit() override { return true; }
};

}  // namespace

/// Does to the records of a piece what next() does to its own, and passes them on.
class RecordSource::ConvertingConsumer final : public PieceConsumer {
 public:
  ConvertingConsumer(RecordSource& source, std::unique_ptr<PieceConsumer> next)
      : source_(source), next_(std::move(next)) {}

  void take(Record& record) override {
    if (source_.is_guessed_ && !inference_) inference_ = source_.guess_->watched_copy();
    if (inference_) {
      add_sample(*inference_, record);
      require_same_schema(*inference_);
    }
    source_.give_inferred_kinds(record);
    source_.conform(record);
    next_->take(record);
  }

  std::size_t held_bytes() const override { return next_->held_bytes(); }

  bool commit() override {
    if (inference_) {
      source_.inference_->add(*inference_);
      require_same_schema(*source_.inference_);
    }
    return next_->commit();
  }

 private:
  RecordSource& source_;
  std::unique_ptr<PieceConsumer> next_;
  std::unique_ptr<SchemaInference> inference_;
};

std::string line_location(std::uint64_t line) { return fmt::format("line {}", line); }

std::unique_ptr<RecordSource> RecordReader::open(const FlowFile& flowfile, RecordReadMode read_mode,
                                                 Executor* executor) const {
  return std::make_unique<RecordSource>(reader_for(*this, flowfile), flowfile, read_mode, executor);
}

RecordSource::RecordSource(const RecordReader& reader, FlowFile flowfile, RecordReadMode read_mode, Executor* executor)
    : reader_(reader),
      flowfile_(std::move(flowfile)),
      read_mode_(read_mode),
      executor_(executor),
      given_(reader.access_.find(flowfile_)),
      inferred_formats_(reader.inference_formats()) {
  if (given_) given_ = reader.select(given_);
  if (const std::uint64_t header_bytes = reader.access_.header_bytes(); header_bytes > 0) {
    flowfile_.set_content(flowfile_.content().part(header_bytes, flowfile_.size()));
  }
}

RecordSource::RecordSource(const RecordSource& earlier, Reopened /*tag*/)
    : reader_(earlier.reader_),
      flowfile_(earlier.flowfile_),
      read_mode_(earlier.read_mode_),
      executor_(earlier.executor_),
      given_(earlier.given_),
      schema_(earlier.schema_),
      revisions_(earlier.revisions_),
      inferred_formats_(earlier.inferred_formats_),
      is_inferred_(earlier.is_inferred_) {
  start_pass();
}

RecordSource::~RecordSource() = default;

void RecordSource::start_pass() {
  earlier_bytes_ = progress();
  pieces_.reset();
  parser_ = reader_.parser(flowfile_, given_);
  if (read_mode_ == RecordReadMode::raw) parser_->allow_ragged_rows();
  may_run_ahead_ = executor_ != nullptr && dynamic_cast<ReadAheadCapableParser*>(parser_.get()) != nullptr;
  runs_ahead_ = false;
  may_cut_ = executor_ != nullptr && flowfile_.size() >= PieceReader::min_content_bytes &&
             dynamic_cast<CuttableParser*>(parser_.get()) != nullptr;
  count_ = 0;
}

/// Revises the guess if that alters no earlier record, and else throws Error. No piece is being read meanwhile.
void RecordSource::check_record(const Record& record, SchemaInference* guess) {
  if (guess == nullptr) return;
  add_sample(*guess, record);
  if (!guess->has_changed()) return;
  // Raw records get their kinds in with_inferred_kinds(), while this may run ahead on another thread.
  if (!requires_comparison_types_ && read_mode_ != RecordReadMode::raw && revisions_.size() < max_revisions &&
      guess->accept_new_comparisons()) {
    guess_ = guess->watched_copy();
    revisions_.push_back(guess->schema());
  }
  require_same_schema(*guess);
}

void RecordSource::give_inferred_kinds(Record& record) const {
  if (!is_inferred_ || read_mode_ == RecordReadMode::raw) return;
  const Schema& schema = revisions_.empty() ? *schema_ : *revisions_.back();
  apply_inferred(schema, reader_.typing(), inferred_formats_, record.fields, record.arena);
}

bool RecordSource::parse(Record& record) {
  SchemaInference* const guess = is_guessed_ ? inference_.get() : nullptr;
  if (may_run_ahead_ && !pieces_ && parser_->progress() >= bytes_before_running_ahead) {
    parser_ = read_ahead(std::move(parser_), *executor_, [this, guess](Record& parsed) {
      check_record(parsed, guess);
      give_inferred_kinds(parsed);
    });
    runs_ahead_ = true;
    may_run_ahead_ = may_cut_ = false;
  }
  record.arena.clear();
  if (!parser_->next(record)) {
    is_guessed_ = may_cut_ = false;
    return false;
  }
  if (runs_ahead_) return true;
  check_record(record, guess);
  give_inferred_kinds(record);
  return true;
}

bool RecordSource::read_round(const PieceConsumerFactory& make_consumer) {
  if (!pieces_) {
    pieces_ = std::make_unique<PieceReader>(dynamic_cast<CuttableParser&>(*parser_), flowfile_.size(), *executor_);
  }
  if (!pieces_->is_ready()) return false;
  has_record_ = false;
  const std::optional<std::uint64_t> count = pieces_->read(make_consumer);
  if (!count) {
    pieces_.reset();
    may_cut_ = false;
  }
  count_ += count.value_or(0);
  return count > 0U;
}

bool RecordSource::cut_and_read(const PieceConsumerFactory& make_consumer) {
  // The first record shows the parser how the content is laid out, and lets the caller open its outputs.
  return count_ > 0 && read_round([&]() -> std::unique_ptr<PieceConsumer> {
           std::unique_ptr<PieceConsumer> consumer = make_consumer();
           return consumer ? std::make_unique<ConvertingConsumer>(*this, std::move(consumer)) : nullptr;
         });
}

void RecordSource::select_fields(const std::vector<std::string>& names) {
  // Under a stated schema, a value that does not fit is an error in any field.
  if (is_inferred_ && read_mode_ != RecordReadMode::raw) parser_->select_fields(names);
}

void RecordSource::check_guess() {
  if (!read_pieces([] { return std::make_unique<IgnoringConsumer>(); })) next(sample_);
}

void RecordSource::end_inference() {
  schema_ = std::exchange(inference_, nullptr)->schema();
  is_inferred_ = true;
}

void RecordSource::prepare_without_inference() {
  start_pass();
  columns_ = parser_->known_names();
  schema_ = given_ ? given_ : parser_->own_schema();
}

bool RecordSource::prepare() {
  if (schema_) return true;
  if (!parser_) {
    prepare_without_inference();
    if (schema_) return true;

    inference_ = std::make_unique<SchemaInference>(reader_.typing(), inferred_formats_);
    std::vector<Member> nulls;
    nulls.reserve(columns_.size());
    for (const std::string& name : columns_) nulls.push_back({name, {}});
    inference_->add(Value::object(nulls));
    if (flowfile_.size() <= max_kept_bytes && dynamic_cast<ReadAheadCapableParser*>(parser_.get()) != nullptr) {
      parser_ = read_all(std::move(parser_), [this](const Record& record) { add_sample(*inference_, record); });
      may_run_ahead_ = false;
      end_inference();
      return true;
    }
  }

  if (infer_some()) return std::exchange(may_guess_, false) && guess();
  end_inference();
  start_pass();
  return true;
}

/// Returns false at the end of the content.
bool RecordSource::infer_some() {
  const PieceConsumerFactory make_consumer = [this] {
    return std::make_unique<InferringConsumer>(*inference_, reader_.typing(), inferred_formats_);
  };
  const std::uint64_t until = parser_->progress() + sample_bytes;
  for (std::size_t count = 0; count < sample_records && parser_->progress() < until; ++count) {
    if (may_cut_ && !may_guess_ && count > 0 && read_round(make_consumer)) break;
    if (!parse(sample_)) return false;
    add_sample(*inference_, sample_);
  }
  return true;
}

/// Takes the schema of the records so far, unless samples from the rest of the content speak against it.
bool RecordSource::guess() {
  if (inference_->field_count() > max_guessed_fields) return false;
  const auto* const cuttable = dynamic_cast<const CuttableParser*>(parser_.get());
  if (const std::unique_ptr<ContentCutter> cutter = cuttable != nullptr ? cuttable->cutter() : nullptr) {
    const std::unique_ptr<SchemaInference> trial = inference_->watched_copy();
    const std::uint64_t size = flowfile_.size();
    for (const std::uint64_t from : {size / 2, size - std::min(size / 4, kibibytes(16).bytes)}) {
      sample_piece(*cutter, from, size, [&](const Record& record) { add_sample(*trial, record); });
    }
    if (trial->has_changed()) return false;
  }
  guess_ = std::move(inference_);
  inference_ = guess_->watched_copy();
  schema_ = guess_->schema();
  is_inferred_ = is_guessed_ = true;
  start_pass();
  return true;
}

bool RecordSource::next(Record& record) {
  has_record_ = false;
  record.is_verbatim = false;
  if (!parse(record)) return false;
  has_record_ = true;
  record.number = ++count_;
  conform(record);
  return true;
}

void RecordSource::conform(Record& record) const {
  if (!given_ || read_mode_ == RecordReadMode::raw) return;
  const Coercion coercion{reader_.formats(), record.arena, false, reader_.typing() == Typing::textual};
  record.fields = coercion.to(*schema_, record.fields);
  if (reader_.requires_values()) require_values(*schema_, record.fields);
}

Value RecordSource::with_inferred_kinds(Record& record) const {
  if (!is_inferred_ || !inference_changes_kinds(reader_.typing(), inferred_formats_)) return record.fields;
  Value fields = record.arena.keep(record.fields);
  apply_inferred(*schema_, reader_.typing(), inferred_formats_, fields, record.arena);
  return fields;
}

std::unique_ptr<RecordSource> RecordSource::reopen() const {
  if (!schema_) throw Error("a record source can be reopened only after prepare() has returned true");
  if (is_guessed_) throw Error("a record source cannot be reopened while its schema is a guess");
  return std::unique_ptr<RecordSource>(new RecordSource(*this, Reopened{}));
}

std::uint64_t RecordSource::progress() const { return earlier_bytes_ + (parser_ ? parser_->progress() : 0); }

std::string RecordSource::location() const {
  if (!has_record_) return {};
  const std::string line = parser_->location();
  return fmt::format("record {}{}{}", count_, line.empty() ? "" : ", ", line);
}

PropertySpec record_reader_property(std::string name) {
  return {.name = std::move(name),
          .summary = "Reads the records.",
          .type = PropertyType::service,
          .required = true,
          .service = RecordReader::kind};
}

}  // namespace sluice::records

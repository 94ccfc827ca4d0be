#include <sluice/flows/base/error.hpp>
#include <sluice/flows/records/coercion.hpp>
#include <sluice/flows/sdk/records/read_ahead.hpp>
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

}  // namespace

std::string line_location(std::uint64_t line) { return fmt::format("line {}", line); }

std::unique_ptr<RecordSource> RecordReader::open(const FlowFile& flowfile, RecordReadMode read_mode,
                                                 Executor* executor) const {
  return std::make_unique<RecordSource>(*this, flowfile, read_mode, executor);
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
      inferred_formats_(earlier.inferred_formats_),
      is_inferred_(earlier.is_inferred_) {
  start_pass();
}

RecordSource::~RecordSource() = default;

void RecordSource::start_pass() {
  earlier_bytes_ = progress();
  parser_ = reader_.parser(flowfile_, given_);
  if (read_mode_ == RecordReadMode::raw) parser_->allow_ragged_rows();
  may_run_ahead_ = executor_ != nullptr && dynamic_cast<ReadAheadCapableParser*>(parser_.get()) != nullptr;
  runs_ahead_ = false;
}

bool RecordSource::parse(Record& record) {
  const auto give_inferred_kinds = [this](Record& parsed) {
    if (!is_inferred_ || read_mode_ == RecordReadMode::raw) return;
    apply_inferred(*schema_, reader_.typing(), inferred_formats_, parsed.fields, parsed.arena);
  };
  if (may_run_ahead_ && !runs_ahead_ && parser_->progress() >= bytes_before_running_ahead) {
    parser_ = read_ahead(std::move(parser_), *executor_, give_inferred_kinds);
    runs_ahead_ = true;
  }
  record.arena.clear();
  if (!parser_->next(record)) return false;
  if (!runs_ahead_) give_inferred_kinds(record);
  return true;
}

void RecordSource::add_sample(const Record& record) {
  if (record.cell_count_error.empty()) inference_->add(record.fields);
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
      parser_ = read_all(std::move(parser_), [this](const Record& record) { add_sample(record); });
      may_run_ahead_ = false;
      end_inference();
      return true;
    }
  }

  const std::uint64_t until = parser_->progress() + sample_bytes;
  for (std::size_t count = 0; count < sample_records && parser_->progress() < until; ++count) {
    if (!parse(sample_)) {
      end_inference();
      start_pass();
      return true;
    }
    add_sample(sample_);
  }
  return false;
}

bool RecordSource::next(Record& record) {
  has_record_ = false;
  record.is_verbatim = false;
  if (!parse(record)) return false;
  has_record_ = true;
  record.number = ++count_;
  if (given_ && read_mode_ != RecordReadMode::raw) conform(record);
  return true;
}

void RecordSource::conform(Record& record) const {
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

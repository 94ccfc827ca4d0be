#include <sluice/flows/records/coercion.hpp>
#include <sluice/flows/records/parsing_ahead.hpp>
#include <sluice/flows/records/reader.hpp>

namespace sluice::records {
namespace {

/// The work of one call of prepare().
constexpr std::uint64_t sample_bytes = kibibytes(256).bytes;
constexpr std::size_t sample_records = 4096;

/// Less is parsed before another thread could help.
constexpr std::uint64_t least_bytes_ahead = mebibytes(1).bytes;

void require_values(const Schema& schema, const Value& object) {
  const std::span<const Member> members = object.members();
  std::size_t at = 0;
  for (const Field& field : schema.fields()) {
    const bool is_there = at < members.size() && members[at].name.data() == field.name.data();
    if (!field.type.is_nullable && (!is_there || members[at].value.is_null())) {
      throw Misfit("/" + field.name, "it has no value, and its type does not allow null");
    }
    at += is_there ? 1 : 0;
  }
}

}  // namespace

std::string LastingParser::place() const { return fmt::format("line {}", line()); }

std::unique_ptr<RecordSource> RecordReader::open(const FlowFile& flowfile, Reading reading, Crew* crew) const {
  return std::make_unique<RecordSource>(*this, flowfile, reading, crew);
}

RecordSource::RecordSource(const RecordReader& reader, FlowFile flowfile, Reading reading, Crew* crew)
    : reader_(reader),
      flowfile_(std::move(flowfile)),
      reading_(reading),
      crew_(crew),
      given_(reader.access_.find(flowfile_)) {
  if (given_) given_ = reader.select(given_);
  if (reader.infers_moments()) inferred_formats_ = reader.formats();
}

RecordSource::~RecordSource() = default;

void RecordSource::start_pass() {
  earlier_bytes_ = progress();
  parser_ = reader_.parser(flowfile_, given_);
  if (given_ && reading_ != Reading::conformed) parser_->tolerate_surplus();
  runs_ahead_ = false;
}

void RecordSource::run_ahead() {
  runs_ahead_ = crew_ != nullptr && flowfile_.content().size() >= least_bytes_ahead &&
                dynamic_cast<LastingParser*>(parser_.get()) != nullptr;
  if (!runs_ahead_) return;
  std::function<void(Record&)> refine;
  if (is_inferred_) refine = [this](Record& record) { give_inferred_kinds(record); };
  parser_ = parse_ahead(std::move(parser_), *crew_, std::move(refine));
}

void RecordSource::give_inferred_kinds(Record& record) const {
  apply_inferred(*schema_, reader_.typing(), inferred_formats_, record.fields, record.arena);
}

bool RecordSource::prepare() {
  if (schema_) return true;
  if (!parser_) {
    start_pass();
    schema_ = given_ ? given_ : parser_->own_schema();
    const std::vector<std::string> names = schema_ ? std::vector<std::string>() : parser_->known_names();
    run_ahead();
    if (schema_) return true;

    inference_ = std::make_unique<Inference>(reader_.typing(), inferred_formats_);
    std::vector<Member> nulls;
    nulls.reserve(names.size());
    for (const std::string& name : names) nulls.push_back({name, {}});
    inference_->add(Value::object(nulls));
  }

  const std::uint64_t until = parser_->progress() + sample_bytes;
  for (std::size_t count = 0; count < sample_records && parser_->progress() < until; ++count) {
    sample_.arena.clear();
    if (!parser_->next(sample_)) {
      schema_ = std::exchange(inference_, nullptr)->schema();
      is_inferred_ = true;
      start_pass();
      run_ahead();
      return true;
    }
    inference_->add(sample_.fields);
  }
  return false;
}

bool RecordSource::next(Record& record) {
  has_record_ = false;
  record.arena.clear();
  record.is_verbatim = false;
  if (!parser_->next(record)) return false;
  has_record_ = true;
  record.number = ++count_;
  if (is_inferred_) {
    if (!runs_ahead_) give_inferred_kinds(record);
  } else if (given_ && reading_ != Reading::raw) {
    conform(record);
  }
  return true;
}

void RecordSource::conform(Record& record) const {
  const bool is_lenient = reading_ == Reading::lenient;
  const Coercion coercion{reader_.formats(), record.arena, is_lenient, reader_.typing() == Typing::textual};
  record.fields = coercion.to(*schema_, record.fields);
  if (!is_lenient && reader_.requires_values()) require_values(*schema_, record.fields);
}

std::unique_ptr<RecordSource> RecordSource::again() const {
  auto source = std::make_unique<RecordSource>(reader_, flowfile_, reading_, crew_);
  source->given_ = given_;
  source->schema_ = schema_;
  source->is_inferred_ = is_inferred_;
  source->start_pass();
  source->run_ahead();
  return source;
}

std::uint64_t RecordSource::progress() const { return earlier_bytes_ + (parser_ ? parser_->progress() : 0); }

std::string RecordSource::place() const {
  if (!has_record_) return {};
  const std::string line = parser_->place();
  return fmt::format("record {}{}{}", count_, line.empty() ? "" : ", ", line);
}

PropertySpec reader_property(std::string name) {
  return {.name = std::move(name),
          .summary = "Reads the records.",
          .type = PropertyType::service,
          .required = true,
          .service = RecordReader::kind};
}

}  // namespace sluice::records

#include <utility>

#include <sluice/flows/modules/script/services/block_writer.hpp>
#include <sluice/flows/modules/script/services/record_blocks.hpp>
#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/records/schema_widening.hpp>

namespace sluice::script_module {
namespace {

/// How much of the kept blocks one call of finish() prints.
constexpr ByteSize finish_size = mebibytes(1);

records::SchemaPtr first_schema(const BlockWriterOptions& options) {
  if (options.schema) return options.schema;
  if (!options.like) return records::empty_schema();
  records::Schema::Label label = options.like->label();
  label.avro_text.clear();
  return std::make_shared<records::Schema>(std::vector<records::Field>(), std::move(label));
}

}  // namespace

BlockWriter::BlockWriter(const records::RecordWriter& writer, FlowFile flowfile, BlockWriterOptions options,
                         SpillingList& spool)
    : writer_(writer),
      flowfile_(std::move(flowfile)),
      options_(std::move(options)),
      spool_(spool),
      has_own_schema_(writer.own_schema(flowfile_) != nullptr),
      schema_(first_schema(options_)) {
  if (!uses_spool()) sink_ = open_sink();
  if (options_.coerces) {
    // A format of plain text has no kinds of values, so a conversion could only lose the zeros of "007".
    FlowFile described = flowfile_;
    set_attributes(described);
    options_.coerces = !described.attributes()["mime.type"].starts_with("text/");
  }
  may_need_coercion_ = sink_ && options_.coerces && !has_own_schema_;
}

std::unique_ptr<records::RecordSink> BlockWriter::open_sink() const {
  const bool has_no_effect = options_.mode == records::RecordWriteMode::given && !has_own_schema_;
  // With no record to go by, a format with a header still gets the fields of the input.
  const records::SchemaPtr& schema =
      schema_->fields().empty() && options_.like && count_ == 0 ? options_.like : schema_;
  std::unique_ptr<records::RecordSink> sink =
      writer_.open(flowfile_, schema, has_no_effect ? records::RecordWriteMode::conformed : options_.mode);
  if (options_.is_single_record) sink->expect_single_record();
  return sink;
}

void BlockWriter::write(std::string_view block) {
  if (!sink_) return keep(block);
  print(block);
  count_ = sink_->count();
}

/// Returns whether the schema did not hold the current record.
bool BlockWriter::coerce_if_needed(const records::Schema& schema) {
  if (records::covers(schema, record_.fields)) return false;
  if (options_.coerces) {
    const records::Coercion coercion{writer_.formats(), record_.arena, true};
    record_.fields = coercion.to(schema, record_.fields);
    may_need_coercion_ = true;
  }
  return true;
}

void BlockWriter::keep(std::string_view block) {
  BlockParser parser(block);
  for (; parser.next(record_); ++count_) {
    if (coerce_if_needed(*schema_)) schema_ = records::widened(schema_, record_.fields, {.like = options_.like.get()});
  }
  kept_blocks_.push_back(spool_.size_bytes());
  spool_.append(block);
}

void BlockWriter::print(std::string_view block) {
  BlockParser parser(block, (options_.like ? options_.like : options_.schema).get());
  // If some records have gained a field, the unchanged ones get a null for it.
  const bool has_grown = options_.schema && schema_ != options_.schema;
  while (parser.next(record_)) {
    record_.number = sink_->count() + 1;
    record_.is_verbatim = options_.is_verbatim || (record_.is_verbatim && !has_grown);
    if (may_need_coercion_ && !record_.is_verbatim) coerce_if_needed(*schema_);
    try {
      sink_->write(record_);
    } catch (const Error& error) {
      throw Error("record {} cannot be written: {}", record_.number, error.what());
    }
  }
}

bool BlockWriter::finish() {
  if (!sink_) sink_ = open_sink();
  for (std::uint64_t done = 0; printed_blocks_ < kept_blocks_.size();) {
    if (done >= finish_size.bytes || sink_->bytes().size() >= finish_size.bytes) return false;
    const std::string_view block = spool_.at(kept_blocks_[printed_blocks_++]);
    print(block);
    done += block.size();
  }
  sink_->finish();
  return true;
}

void BlockWriter::set_attributes(FlowFile& flowfile) const {
  if (sink_) return sink_->set_attributes(flowfile);
  open_sink()->set_attributes(flowfile);
}

}  // namespace sluice::script_module

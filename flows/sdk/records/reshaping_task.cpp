#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/sdk/records/reshaping_task.hpp>
#include <sluice/flows/sdk/records/schema_widening.hpp>

namespace sluice::records {

bool ReshapingTask::advance(RecordContext& context) {
  RecordSource& source = this->source();
  const std::uint64_t before = source.progress();
  try {
    if (source.next(current_)) {
      reshape(current_);
      if (second_pass_) context.count_work(source.progress() - before);
      return true;
    }
  } catch (const Error& error) {
    throw Error(record_failure_reason(error, second_pass_.get()));
  }
  if (!std::exchange(has_schema_grown_, false)) return false;
  second_pass_ = source.reopen();
  for (Destination& destination : destinations_) destination.output = nullptr;
  return true;
}

void ReshapingTask::write(std::size_t index, const Record& record) {
  Destination& destination = destinations_[index];
  const bool needs_schema =
      record.cell_count_error.empty() || destination.writer == nullptr || !destination.writer->prints_ragged_rows();
  if (SchemaPtr wider =
          needs_schema ? widened(destination.schema, record.fields, {destination.keeps_types}) : destination.schema;
      wider != destination.schema) {
    destination.schema = std::move(wider);
    has_schema_grown_ = has_schema_grown_ || destination.output != nullptr;
  }
  if (has_schema_grown_) return;
  if (destination.output == nullptr)
    destination.output = &context_.open_output(destination.schema, destination.writer, destination.write_mode);
  destination.output->write(record);
}

Relationship ReshapingTask::finish(FlowFile& flowfile, Step& step) {
  SLUICE_ASSERT(!destinations_.empty() && !has_schema_grown_);
  std::vector<std::size_t> used;
  for (std::size_t index = 0; index < destinations_.size(); ++index) {
    if (destinations_[index].output != nullptr) used.push_back(index);
  }
  if (used.empty()) {
    Destination& destination = destinations_[used.emplace_back(0)];
    destination.output = &context_.open_output(
        destination.schema->fields().empty() ? context_.source().schema() : destination.schema, destination.writer);
  }
  std::vector<FlowFile> others;
  for (const std::size_t index : used) {
    FlowFile& target = index == used.back() ? flowfile : others.emplace_back(step.clone(flowfile));
    destinations_[index].output->finish_into(target);
    set_attributes(index, target);
  }
  for (std::size_t at = 0; at < others.size(); ++at) step.send(others[at], destinations_[used[at]].relationship);
  return destinations_[used.back()].relationship;
}

SchemaPtr empty_schema() { return std::make_shared<Schema>(std::vector<Field>(), Schema::Label{.is_inferred = true}); }

}  // namespace sluice::records

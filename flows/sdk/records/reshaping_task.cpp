#include <algorithm>
#include <optional>

#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/sdk/records/reshaping_task.hpp>
#include <sluice/flows/sdk/records/schema_widening.hpp>

namespace sluice::records {

/// Runs a fork. It gives up at a record that needs a wider schema or a new output, and so leaves both to the task.
class ReshapingTask::Piece final : public PieceConsumer {
 public:
  Piece(const ReshapingTask& task, std::unique_ptr<ReshapingTask> fork) : task_(task), fork_(std::move(fork)) {
    fork_->piece_ = this;
    outputs_.reserve(task.destinations_.size());
    for (const Destination& destination : task.destinations_) {
      std::optional<PieceOutput>& output = outputs_.emplace_back();
      if (destination.output != nullptr && !task.has_schema_grown_) output.emplace(*destination.output);
    }
  }

  bool can_print() const {
    return std::ranges::all_of(outputs_, [](const std::optional<PieceOutput>& output) { return !output || *output; });
  }

  void take(Record& record) override { fork_->reshape(record); }

  void write(std::size_t index, const Record& record) {
    const Destination& destination = task_.destinations_[index];
    std::optional<PieceOutput>& output = outputs_[index];
    const bool fits = covers(*destination.schema, record.fields) ||
                      widened(destination.schema, record.fields, {destination.keeps_types}) == destination.schema;
    if (!fits || (!output && !task_.has_schema_grown_)) throw Error("the record needs another output");
    if (output) output->write(record);
  }

  std::size_t held_bytes() const override {
    std::size_t bytes = 0;
    for (const std::optional<PieceOutput>& output : outputs_) bytes += output ? output->held_bytes() : 0;
    return bytes;
  }

  bool commit() override {
    for (std::optional<PieceOutput>& output : outputs_) {
      if (output) output->commit();
    }
    return true;
  }

 private:
  const ReshapingTask& task_;
  std::unique_ptr<ReshapingTask> fork_;
  std::vector<std::optional<PieceOutput>> outputs_;
};

std::unique_ptr<PieceConsumer> ReshapingTask::piece_consumer() {
  std::unique_ptr<ReshapingTask> forked = fork();
  if (!forked) return nullptr;
  auto piece = std::make_unique<Piece>(*this, std::move(forked));
  return piece->can_print() ? std::move(piece) : nullptr;
}

bool ReshapingTask::advance(RecordContext& context) {
  RecordSource& source = this->source();
  const std::uint64_t before = source.progress();
  try {
    const bool has_read_pieces = source.read_pieces([this] { return piece_consumer(); });
    if (has_read_pieces || source.next(current_)) {
      if (!has_read_pieces) reshape(current_);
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
  if (piece_ != nullptr) return piece_->write(index, record);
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

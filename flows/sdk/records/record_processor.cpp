#include <sluice/flows/base/error.hpp>
#include <sluice/flows/sdk/records/record_processor.hpp>

namespace sluice::records {

std::string record_failure_reason(const Error& error, const RecordSource* source) {
  const std::string location = source != nullptr ? source->location() : "";
  return location.empty() ? error.what() : fmt::format("{}: {}", location, error.what());
}

Relationship fail_records(FlowFile& flowfile, Step& step, std::string reason) {
  step.content().discard();
  flowfile.set("record.error.message", reason);
  return step.fail(std::move(reason));
}

class RecordProcessor::RecordJob final : public Job, private RecordContext {
 public:
  RecordJob(const RecordProcessor& processor, FlowFile flowfile, std::string_view position)
      : processor_(processor), flowfile_(std::move(flowfile)), position_(position) {}

  std::optional<Relationship> resume(FlowFile& flowfile, Step& step) override {
    step_ = &step;
    outputs_.begin_turn(step.content());
    try {
      if (!work() || task_->send_some(flowfile, step, position_)) return std::nullopt;
      return task_->finish(flowfile, step);
    } catch (const Error& error) {
      std::string reason = record_failure_reason(error, source_.get());
      flowfile = flowfile_;
      processor_.mark_failure(flowfile);
      return fail_records(flowfile, step, std::move(reason));
    }
  }

  std::string position() const override { return position_; }

 private:
  /// Returns whether the task is ready to finish.
  bool work() {
    try {
      return advance();
    } catch (const Error&) {
      if (!source_ || !source_->is_guessed()) throw;
    }
    // The guess was wrong, or may be the cause of the error.
    task_.reset();
    outputs_.clear();
    source_.reset();
    may_guess_ = is_task_done_ = false;
    return false;
  }

  bool advance() {
    if (!source_) {
      source_ = processor_.reader_->open(flowfile_, processor_.read_mode_, step_->executor());
      if (may_guess_) source_->allow_guess();
    }
    work_bytes_ = 0;
    const std::uint64_t until = source_->progress() + record_turn_bytes;
    while (source_->progress() + outputs_.turn_bytes() + work_bytes_ < until) {
      work_bytes_ += record_cost_bytes;
      if (is_task_done_) {
        if (source_->is_guessed()) source_->check_guess();
      } else if (task_) {
        is_task_done_ = !task_->advance(*this);
      } else if (source_->prepare()) {
        task_ = processor_.task(*this);
      }
      if (is_task_done_ && !source_->is_guessed()) return true;
    }
    return false;
  }

  const FlowFile& flowfile() const override { return flowfile_; }
  Step& step() override { return *step_; }
  RecordSource& source() override { return *source_; }
  void count_work(std::uint64_t bytes) override { work_bytes_ += bytes; }

  RecordOutput& open_output(const SchemaPtr& schema, const RecordWriter* writer, RecordWriteMode write_mode) override {
    if (writer == nullptr && processor_.writer_ == nullptr) {
      throw Error("a processor that has no record writer of its own must pass one to open_output()");
    }
    return outputs_.open((writer != nullptr ? *writer : *processor_.writer_).open(flowfile_, schema, write_mode));
  }

  const RecordProcessor& processor_;
  const FlowFile flowfile_;
  std::string position_;
  Step* step_ = nullptr;
  std::uint64_t work_bytes_ = 0;
  bool may_guess_ = processor_.allows_guessed_schema();
  bool is_task_done_ = false;
  std::unique_ptr<RecordSource> source_;
  RecordOutputs outputs_;
  std::unique_ptr<RecordTask> task_;
};

RecordProcessor::RecordProcessor(Setup& setup, RecordReadMode read_mode)
    : reader_(setup.service<RecordReader>(record_reader_property().name)),
      writer_(setup.service<RecordWriter>(record_writer_property().name)),
      read_mode_(read_mode) {}

std::unique_ptr<Resumable::Job> RecordProcessor::begin(const FlowFile& flowfile, std::string_view position,
                                                       Step& /*step*/) const {
  return std::make_unique<RecordJob>(*this, flowfile, position);
}

}  // namespace sluice::records

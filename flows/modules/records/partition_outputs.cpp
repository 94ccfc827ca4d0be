#include <sluice/flows/modules/records/partition_outputs.hpp>

namespace sluice::records_module {
namespace {

bool can_restart(records::RecordSink& sink) {
  sink.finish();
  return sink.restart();
}

}  // namespace

void PartitionOutputs::add() {
  records::RecordOutput& output =
      shares_sink_ ? *partitions_.front().output : context_.open_output(context_.source().schema());
  if (partitions_.empty()) {
    fork_ = output.sink().fork();
    shares_sink_ = fork_ && can_restart(*fork_->fork());
  }
  partitions_.push_back({&output, shares_sink_ ? &output.owner().open_raw() : nullptr});
}

void PartitionOutputs::write(std::size_t index, const records::Record& record) {
  if (!shares_sink_) {
    ++partitions_[index].count;
    return partitions_[index].output->write(record);
  }
  printed_.clear();
  fork_->print(record, printed_);
  append(index, printed_, 1);
}

void PartitionOutputs::append(std::size_t index, std::string_view printed, std::uint64_t count) {
  Partition& partition = partitions_[index];
  partition.count += count;
  if (!shares_sink_) return partition.output->append(printed, count);
  std::string opening;
  if (partition.count == count) {
    records::RecordSink& sink = partition.output->sink();
    sink.append(printed, count);
    printed = opening = std::exchange(sink.bytes(), {});
    sink.finish();
    trailer_ = sink.bytes();
    sink.restart();
  }
  partition.output->owner().append(*partition.raw, printed);
}

Content PartitionOutputs::finish(std::size_t index) {
  const Partition& partition = partitions_[index];
  if (!shares_sink_) return partition.output->finish();
  partition.output->owner().append(*partition.raw, trailer_);
  return partition.output->owner().finish(*partition.raw);
}

void PartitionOutputs::set_attributes(std::size_t index, FlowFile& flowfile) const {
  partitions_[index].output->sink().set_attributes(flowfile);
  flowfile.set("record.count", std::to_string(partitions_[index].count));
}

}  // namespace sluice::records_module

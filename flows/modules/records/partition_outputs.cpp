#include <sluice/flows/modules/records/partition_outputs.hpp>

namespace sluice::records_module {

void PartitionOutputs::add() {
  records::RecordOutput& output =
      fork_ ? *partitions_.front().output : context_.open_output(context_.source().schema());
  if (partitions_.empty()) fork_ = output.sink().fork();
  partitions_.push_back({&output, fork_ ? &output.owner().open_raw() : nullptr});
}

void PartitionOutputs::write(std::size_t index, const records::Record& record) {
  if (!fork_) {
    ++partitions_[index].count;
    return partitions_[index].output->write(record);
  }
  printed_.clear();
  fork_->print(record, printed_);
  append(index, printed_, 1);
}

void PartitionOutputs::append(std::size_t index, std::string_view printed, std::uint64_t count) {
  Partition& partition = partitions_[index];
  std::string opening;
  if (partition.count == 0) {
    records::RecordSink& sink = partition.output->sink();
    sink.append(printed, count);
    printed = opening = std::exchange(sink.bytes(), {});
    sink.finish();
    trailer_ = sink.bytes();
    sink.restart();
  }
  partition.count += count;
  partition.output->owner().append(*partition.raw, printed);
}

Content PartitionOutputs::finish(std::size_t index) {
  const Partition& partition = partitions_[index];
  if (!fork_) return partition.output->finish();
  partition.output->owner().append(*partition.raw, trailer_);
  return partition.output->owner().finish(*partition.raw);
}

void PartitionOutputs::set_attributes(std::size_t index, FlowFile& flowfile) const {
  partitions_[index].output->sink().set_attributes(flowfile);
  flowfile.set("record.count", std::to_string(partitions_[index].count));
}

}  // namespace sluice::records_module

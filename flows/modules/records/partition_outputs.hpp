#pragma once

// The contents of one flowfile's partitions, while records are written to them. Not thread-safe.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/sdk/records/record_processor.hpp>

namespace sluice::records_module {

/// If the writer's printer allows it, all partitions share one sink, and each is little more than its bytes.
/// Otherwise each has a sink of its own. Partitions are numbered from 0.
class PartitionOutputs {
 public:
  explicit PartitionOutputs(records::RecordContext& context) : context_(context) {}

  std::size_t size() const { return partitions_.size(); }

  /// Adds a partition. Throws Error past RecordOutputs::max_outputs.
  void add();

  /// Throws CoercionError.
  void write(std::size_t index, const records::Record& record);

  /// Null if there is no partition yet, or the format does not allow it. See RecordSink::fork().
  std::unique_ptr<records::RecordSink> fork() const { return fork_ ? fork_->fork() : nullptr; }
  void append(std::size_t index, std::string_view printed, std::uint64_t count);

  /// Call it once for each partition.
  Content finish(std::size_t index);

  /// Sets `record.count`, `mime.type` and the schema's attribute.
  void set_attributes(std::size_t index, FlowFile& flowfile) const;

 private:
  struct Partition {
    records::RecordOutput* output;  ///< its own, or else the shared one
    records::RawOutput* raw = nullptr;
    std::uint64_t count = 0;
  };

  records::RecordContext& context_;
  std::vector<Partition> partitions_;
  std::unique_ptr<records::RecordSink> fork_;
  bool shares_sink_ = false;
  std::string printed_;
  std::string trailer_;  ///< what follows the last record
};

}  // namespace sluice::records_module

#pragma once

// A message as the flowfile that a record reader or writer expects. It is never sent, and its bytes are not copied.

#include <cstddef>
#include <memory>
#include <string_view>

#include <sluice/flows/sdk/memory_content.hpp>
#include <sluice/flows/sdk/messages/incoming_records.hpp>

namespace sluice::messages {

/// Not thread-safe.
class MessageFlowFile {
 public:
  /// Attributes take time to set, so say whether anything reads them.
  explicit MessageFlowFile(bool has_attributes) : has_attributes_(has_attributes) {}

  /// The result has the attributes of the batch's message `index`. It is valid until the next call.
  const FlowFile& of(IncomingBatch& batch, std::size_t index, std::string_view bytes = {}) {
    if (has_attributes_) {
      flowfile_.move_to({});
      batch.set_attributes(index, flowfile_);
    }
    flowfile_.set_content(memory_.view(bytes));
    return flowfile_;
  }

 private:
  bool has_attributes_;
  MemoryContent memory_;
  FlowFile flowfile_{std::make_shared<Traits>(), {}};
};

}  // namespace sluice::messages

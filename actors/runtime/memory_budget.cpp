#include <algorithm>

#include <sluice/actors/runtime/memory_budget.hpp>

namespace sluice::runtime {

MemoryBudget::MemoryBudget(const Flow& flow) {
  const std::size_t memory = flow.settings.memory.bytes;
  std::size_t tasks = 1;
  for (const Node& node : flow.nodes) tasks += node.tasks;

  queue_bytes = memory / 2 / (flow.connections.size() + 1);
  batch_bytes = std::clamp<std::size_t>(memory / 8 / tasks, kibibytes(4).bytes, mebibytes(1).bytes);
  pending_bytes = memory / 8;
}

}  // namespace sluice::runtime

#include <algorithm>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/session/prioritizers.hpp>

namespace sluice::session {
namespace {

/// Priorities that agree this far are equal. A stored key cannot be much longer.
constexpr std::size_t priority_bytes = 256;

void add_priority(Encoder& key, const AttributeValue& value) {
  AttributeValue::Buffer buffer;
  const std::string_view text = value.text(buffer);
  if (!value) {
    key.number(3);
  } else if (const auto number = trim(text).starts_with('+') ? std::nullopt : parse_integer(trim(text))) {
    key.number(1).ordered(static_cast<std::uint64_t>(*number) ^ (std::uint64_t{1} << 63U));
  } else {
    std::string start(text.substr(0, priority_bytes));
    std::ranges::replace(start, '\0', '\1');
    key.number(2).raw(start).number(0);
  }
}

std::string key_of(const std::vector<Prioritizer>& prioritizers, const FlowFile& flowfile) {
  Encoder key;
  for (const Prioritizer prioritizer : prioritizers) {
    if (prioritizer == Prioritizer::priority) add_priority(key, flowfile.get("priority"));
    if (prioritizer == Prioritizer::oldest) key.ordered_time(flowfile.lineage_moment());
    if (prioritizer == Prioritizer::newest)
      key.ordered(~static_cast<std::uint64_t>(flowfile.lineage_moment().time_since_epoch().count()));
  }
  return key.take();
}

/// Whether its siblings are sure to have the same key.
bool has_shared_key(const std::vector<Prioritizer>& prioritizers, const FlowFile& flowfile) {
  return std::ranges::all_of(prioritizers, [&](Prioritizer prioritizer) {
    return prioritizer == Prioritizer::priority ? !flowfile.get("priority").is_own : flowfile.fragment_of() != nullptr;
  });
}

}  // namespace

std::vector<Prioritizer> effective_prioritizers(const std::vector<Prioritizer>& prioritizers) {
  std::vector<Prioritizer> kept;
  for (const Prioritizer prioritizer : prioritizers) {
    if (prioritizer == Prioritizer::fifo) break;
    if (std::ranges::find(kept, prioritizer) == kept.end()) kept.push_back(prioritizer);
  }
  return kept;
}

std::map<std::string, Batch> sort_by(const std::vector<Prioritizer>& prioritizers, const Batch& batch) {
  if (prioritizers.empty()) return {{"", batch}};
  std::map<std::string, Batch> sorted;
  for (const Siblings& group : batch.groups()) {
    const std::size_t alike = has_shared_key(prioritizers, group[0]) ? group.count : 1;
    for (std::size_t row = 0; row < group.count; row += alike)
      sorted[key_of(prioritizers, group[row])].append(group.part(row, alike));
  }
  for (auto& [key, alike] : sorted) {
    if (sorted.size() > 1) alike = alike.compacted();
  }
  return sorted;
}

}  // namespace sluice::session

#include <utility>

#include <sluice/flows/session/fragment_attributes.hpp>

namespace sluice::session {

std::shared_ptr<const AttributeLayer> FragmentAttributes::inherit(const FlowFile& parent, AttributeChanges& own) {
  std::shared_ptr<const AttributeLayer> parents = parent.traits()->attributes;
  const bool is_known = parents == last_parents_;
  AttributeChanges shared;
  parent.list_attributes(keys_);
  for (const AttributeKey& key : keys_) {
    const AttributeValue value = parent.get(key);
    AttributeValue::Buffer buffer;
    if (value.is_own || !is_known)
      (value.is_own ? own : shared).put(key, AttributeChanges::Source::text, value.text(buffer));
  }
  if (!is_known) {
    shared_ = shared.empty() ? nullptr : AttributeLayer::stack(nullptr, std::move(shared));
    last_parents_ = std::move(parents);
  }
  return shared_;
}

}  // namespace sluice::session

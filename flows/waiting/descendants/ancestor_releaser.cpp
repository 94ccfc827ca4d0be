#include <algorithm>
#include <utility>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/model/attribute_columns.hpp>
#include <sluice/flows/waiting/descendants/ancestor_releaser.hpp>

namespace sluice::waiting {
namespace {

void describe(const Descendants& descendants, FlowFile& flowfile) {
  for (const std::string& name : flowfile.attribute_names()) {
    if (name.starts_with("descendants.")) flowfile.remove(name);
  }
  for (const auto& [label, count] : descendants.ended) {
    flowfile.set("descendants." + label, std::to_string(count));
    if (const auto records = descendants.records.find(label); records != descendants.records.end()) {
      flowfile.set("descendants." + label + ".record.count", std::to_string(records->second));
    }
  }
  if (const FailureCause* first = descendants.first_failure()) {
    flowfile.set("descendants.failure.processor", first->processor);
    flowfile.set("descendants.failure.relationship", first->relationship);
    flowfile.set("descendants.failure.reason", first->reason);
  }
  if (!descendants.live.empty()) flowfile.set("descendants.stragglers", descendants.describe_live());
}

/// Whether the siblings may differ in the attributes that describe() removes.
bool has_own_counts(const Traits& traits) {
  const auto is_count = [](const AttributeColumn& column) { return column.name().name().starts_with("descendants."); };
  for (const AttributeLayer* layer = traits.attributes.get(); layer != nullptr; layer = layer->below.get()) {
    if (layer->columns && std::ranges::any_of(layer->columns->columns(), is_count)) return true;
  }
  return false;
}

bool is_uneventful(const Descendants& descendants) { return descendants.live.empty() && descendants.failures.empty(); }

}  // namespace

void AncestorReleaser::release(const Uuid& id, Descendants descendants) {
  if (!page_ || !page_->find(id)) {
    page_ = AncestorPage::load_for(table_, id);
    last_traits_.reset();
  }
  std::optional<Siblings> parked = page_ ? page_->find(id) : std::nullopt;
  if (!parked) return;
  append(unparked_, descendants.processor, *parked);

  const char* relationship = !descendants.live.empty() ? "expired" : descendants.failed > 0 ? "failure" : "success";
  if (last_traits_ && is_uneventful(descendants) && descendants.ended == last_counts_.ended &&
      descendants.records == last_counts_.records) {
    parked->traits = last_traits_;
    return releases_.push_back({descendants.processor, relationship, *std::move(parked)});
  }
  last_traits_.reset();
  try {
    FlowFile flowfile = (*parked)[0];
    describe(descendants, flowfile);
    const bool may_share = is_uneventful(descendants) && !has_own_counts(*parked->traits);
    parked->traits = flowfile.traits();
    if (may_share) last_traits_ = parked->traits;
  } catch (const Error&) {
    relationship = "failure";  // its attributes have no room for the counts
  }
  releases_.push_back({descendants.processor, relationship, *std::move(parked)});
  last_counts_ = std::move(descendants);
}

}  // namespace sluice::waiting

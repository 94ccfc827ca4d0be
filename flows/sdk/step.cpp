#include <utility>

#include <sluice/flows/sdk/step.hpp>

namespace sluice {

void Step::measure_as(FlowFile& model, AttributeKey key) { model.changes_.put(key, AttributeChanges::Source::measure); }

void Step::mark_original(FlowFile& parent, const Fragments& fragments) {
  auto traits = std::make_shared<Traits>(*parent.traits_);
  traits->split = fragments.split;
  traits->is_fragment = false;
  parent.traits_ = std::move(traits);
  parent.set("fragment.identifier", fragments.split->id.text());
  parent.set("fragment.count", std::to_string(fragments.split->count));
}

Content Step::store(std::string_view bytes) {
  ContentWriter& writer = content();
  writer.write(bytes);
  return writer.finish();
}

}  // namespace sluice

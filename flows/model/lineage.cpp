#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/model/lineage.hpp>

namespace sluice {

std::shared_ptr<Traits> reseed(const Traits& traits, const Uuid& seed) {
  AttributeChanges changes;
  changes.put("uuid", AttributeChanges::Source::uuid, Encoder().uuid(seed).take());
  auto reseeded = std::make_shared<Traits>(traits);
  reseeded->seed = seed;
  reseeded->attributes = AttributeLayer::stack(traits.attributes, std::move(changes));
  return reseeded;
}

std::shared_ptr<const Traits> Cloner::clone(const std::shared_ptr<const Traits>& traits,
                                            std::vector<LineageOrigin>& origins) {
  if (traits != last_original_) {
    last_clone_ = reseed(*traits, {traits->seed.high ^ random_.high, traits->seed.low ^ random_.low});
    last_original_ = traits;
  }
  const LineageOrigin origin{LineageOrigin::Kind::cloned, last_clone_->seed, traits->seed};
  if (origins.empty() || origins.back() != origin) origins.push_back(origin);
  return last_clone_;
}

}  // namespace sluice

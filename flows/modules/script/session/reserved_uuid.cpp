#include <memory>
#include <utility>

#include <sluice/flows/modules/script/session/reserved_uuid.hpp>
#include <sluice/flows/sdk/encoding.hpp>

namespace sluice::script_module {

ReservedUuid ReservedUuid::reserve(TriggerRun& run, std::span<const InputId> parents) {
  const FlowFile& unsent = run.create(parents, {.kind = Destination::Kind::removed});
  const ReservedUuid reserved{unsent.traits()->seed, unsent.row().serial};
  run.roll_back();
  return reserved;
}

ReservedUuid ReservedUuid::read(FrameReader& fields) { return {{fields.u64(), fields.u64()}, fields.u64()}; }

void ReservedUuid::write(FrameWriter& out) const { out.u64(seed.high).u64(seed.low).u64(serial); }

void ReservedUuid::give_to(FlowFile& flowfile) const {
  // The serial of a fragment is its index. They differ only if it has gained or lost parents since.
  if (flowfile.fragment_of() && flowfile.row().serial != serial) return;
  std::shared_ptr<const Traits> traits = flowfile.traits();
  if (traits->seed != seed) {
    AttributeChanges changes;
    changes.put("uuid", AttributeChanges::Source::uuid, Encoder().uuid(seed).take());
    Traits reseeded = *traits;
    reseeded.seed = seed;
    reseeded.attributes = AttributeLayer::stack(traits->attributes, std::move(changes));
    traits = std::make_shared<Traits>(std::move(reseeded));
  }
  flowfile = FlowFile(std::move(traits), {.serial = serial});
}

}  // namespace sluice::script_module

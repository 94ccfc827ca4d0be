#include <utility>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/session/child_maker.hpp>

namespace sluice::session {
namespace {

/// One level of a flowfile's fragment stack. Without a split, the stack is empty.
struct FragmentLevel {
  std::shared_ptr<const Split> split;
  std::uint64_t index = 0;

  static FragmentLevel top_of(const FlowFile& flowfile) { return {flowfile.fragment_of(), flowfile.fragment_index()}; }
  FragmentLevel outer() const { return {split->outer, split->outer_index}; }

  bool includes(const FlowFile& flowfile) const {
    for (FragmentLevel level = top_of(flowfile); level.split; level = level.outer()) {
      if (level.split->id == split->id) return level.index == index;
    }
    return false;
  }
};

FragmentLevel innermost_common_level(std::span<const FlowFile> flowfiles) {
  FragmentLevel level = FragmentLevel::top_of(flowfiles.front());
  for (const FlowFile& other : flowfiles.subspan(1)) {
    while (level.split && !level.includes(other)) level = level.outer();
  }
  return level.split ? level : FragmentLevel{};
}

}  // namespace

FlowFile ChildMaker::child_of(std::span<const FlowFile> parents) {
  const FlowFile& parent = parents.front();
  const bool is_only_parent = parents.size() == 1;
  if (is_only_parent && last_children_ && parent.uuid() == last_parent_)
    return {last_children_, {.serial = next_serial_++}};

  const Uuid seed = environment_.random_uuid();
  AttributeChanges changes;
  std::shared_ptr<const AttributeLayer> shared = attributes_.inherit(parent, changes);
  changes.put("uuid", AttributeChanges::Source::uuid, Encoder().uuid(seed).take());

  const std::shared_ptr<const Traits> inherited = parent.traits();
  const FragmentLevel level = innermost_common_level(parents);
  const auto traits =
      std::make_shared<Traits>(Traits{.attributes = AttributeLayer::stack(std::move(shared), std::move(changes)),
                                      .seed = seed,
                                      .split = level.split,
                                      .is_fragment = level.split != nullptr,
                                      .entered = environment_.now(),
                                      .lineage_started = parent.lineage_moment(),
                                      .awaited_by = inherited->awaited_by,
                                      .term = inherited->term,
                                      .failures = inherited->failures,
                                      .is_replayed = inherited->is_replayed});
  // The serial of a fragment is its index, so it cannot tell several children apart.
  last_children_ = is_only_parent && !level.split ? traits : nullptr;
  last_parent_ = parent.uuid();
  next_serial_ = 1;
  return {traits, {.serial = level.index}};
}

}  // namespace sluice::session

#include <variant>

#include <sluice/flows/sdk/batch_sink.hpp>
#include <sluice/flows/sdk/cache_reader.hpp>
#include <sluice/flows/sdk/triggered.hpp>
#include <sluice/flows/session/processor_profile.hpp>

namespace sluice::session {
namespace {

ProcessorProfile describe_input(const InputProcessor& processor) {
  ProcessorProfile profile{.outside_access = processor.outside_access(),
                           .keeps_state = processor.keeps_state(),
                           .uses_signals = processor.uses_signals(),
                           .picks_by_room = processor.picks_by_room(),
                           .flowfiles_per_turn = processor.flowfiles_per_turn()};
  if (const auto* reader = dynamic_cast<const CacheReader*>(&processor); reader != nullptr && reader->reads_cache())
    profile.keeps_state = profile.shares_state = profile.uses_cache = true;
  return profile;
}

ProcessorProfile describe(const Plain& plain) {
  ProcessorProfile profile = describe_input(plain);
  profile.shares_state = profile.shares_state || plain.shares_state();
  profile.uses_cache = profile.uses_cache || plain.uses_cache();
  profile.awaits_descendants = plain.awaits_descendants();
  profile.node_attribute = plain.node_attribute();
  profile.ignored_failures = plain.ignored_failures();
  return profile;
}

ProcessorProfile describe(const Resumable& resumable) { return describe_input(resumable); }

ProcessorProfile describe(const Parking& parking) {
  ProcessorProfile profile = describe(static_cast<const Plain&>(parking));
  profile.signal_claim = parking.claim();
  return profile;
}

ProcessorProfile describe(const Gathering& gathering) {
  ProcessorProfile profile = describe_input(gathering);
  profile.gathers = true;
  profile.reassembles = gathering.reassembles();
  return profile;
}

ProcessorProfile describe(const Triggered& triggered) {
  ProcessorProfile profile = describe_input(triggered);
  profile.is_triggered = true;
  return profile;
}

ProcessorProfile describe(const Sink& sink) {
  ProcessorProfile profile = describe(static_cast<const Plain&>(sink));
  profile.is_sink = true;
  return profile;
}

ProcessorProfile describe(const BatchSink& sink) {
  ProcessorProfile profile = describe_input(sink);
  profile.is_sink = true;
  profile.gathers = sink.has_groups();
  return profile;
}

ProcessorProfile describe(const Source& source) {
  return {.is_source = true,
          .runs_in_parallel = source.runs_in_parallel(),
          .keeps_state = !source.runs_in_parallel() || source.keeps_state(),
          .consumes = source.consumes(),
          .generates = source.generates()};
}

ProcessorProfile describe(const Listener& listener) {
  ProcessorProfile profile = describe(static_cast<const Source&>(listener));
  profile.is_listener = true;
  return profile;
}

}  // namespace

ProcessorProfile profile_of(Processor& processor) {
  return std::visit([](const auto* form) { return describe(*form); }, processor.as_form());
}

}  // namespace sluice::session

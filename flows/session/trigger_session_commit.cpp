// The part of TriggerSession that commits a session. All that can throw comes first, inside one call of the
// ProcessSession, which undoes it then. Only after that are the inputs settled.

#include <algorithm>
#include <functional>
#include <set>

#include <sluice/flows/session/process_session.hpp>
#include <sluice/flows/session/trigger_session.hpp>

namespace sluice::session {

void TriggerSession::commit() {
  if (!options_.retried.empty()) mark_retried();
  const auto send_all = [&] {
    for_each_output([&](Output& output) {
      if (!output.is_retried) send(output);
    });
  };
  try {
    step_.run(std::cref(send_all));
  } catch (...) {
    drop_session();
    throw;
  }
  for_each_output([&](const Output& output) { settle(output); });
  output_count_ = 0;
  ids_.clear();
}

std::optional<Relationship> TriggerSession::target_of(const Output& output) const {
  if (output.kind == Kind::relationship) return output.relationship;
  return output.kind == Kind::failed ? failure_ : std::nullopt;
}

void TriggerSession::mark_retried() {
  std::set<InputId> retried;
  for_each_output([&](const Output& output) {
    const std::optional<Relationship> target = target_of(output);
    if (!target || target->index >= options_.retried.size() || options_.retried[target->index] == 0) return;
    for (const InputId id : ids_of(output)) {
      const TriggerInputs::Place input = inputs_.find(id);
      if (input.state != InputState::taken || input.tries.retries >= options_.max_retries) continue;
      retried.insert(id);
      if (input.tries.retries > 0) result_.retried_again = step_.name_of(*target);
    }
  });
  if (retried.empty()) return;

  // A child that is dropped may have the data of other parents too, so those must be tried again as well.
  for (std::size_t known = 0; std::exchange(known, retried.size()) < retried.size();) {
    for_each_output([&](Output& output) {
      const std::span<const InputId> ids = ids_of(output);
      if (output.is_retried || std::ranges::none_of(ids, [&](InputId id) { return retried.contains(id); })) return;
      output.is_retried = true;
      for (const InputId id : ids) {
        if (inputs_.find(id).state == InputState::taken) retried.insert(id);
      }
    });
  }

  // If the whole session is to be repeated, it will make its flowfiles without parents again too.
  bool is_all_retried = true;
  for_each_output([&](const Output& output) { is_all_retried &= output.is_new || output.is_retried; });
  for_each_output([&](Output& output) { output.is_retried |= is_all_retried && output.id_count == 0; });
}

void TriggerSession::add_lineage(Output& output) {
  if (output.id_count > 1) {
    Batch members;
    for (const InputId id : ids_of(output)) members.append(inputs_.find(id).alone());
    for (const Siblings& group : members.groups()) step_.join(output.flowfile, group);
  } else if (output.id_count == 0) {
    // What is made while a flowfile is handled descends from it, as with Step::create().
    const Traits* last = nullptr;
    for (const InputId id : ids_) {
      const Traits& input = *inputs_.find(id).group.traits;
      if (std::exchange(last, &input) == &input) continue;
      ProcessSession::inherit(output.flowfile, {.lineage_started = TimePoint::max(),
                                                .awaited_by = input.awaited_by,
                                                .term = input.term,
                                                .failures = input.failures});
    }
  }
}

void TriggerSession::send(Output& output) {
  if (output.kind == Kind::removed || output.kind == Kind::rolled_back) return;
  if (output.is_new) add_lineage(output);
  FlowFile& flowfile = output.flowfile;
  if (output.kind == Kind::relationship) {
    step_.send(flowfile, output.relationship);
    if (output.is_penalized) output.position = step_.count_sent_to(output.relationship) - 1;
  } else if (output.kind == Kind::requeued) {
    flowfile = FlowFile(flowfile.traits(), flowfile.row());  // applies the changes here, since that can throw
  } else if (failure_) {
    step_.send_failed(flowfile, *failure_, output.reason);
  } else {
    step_.reject(Siblings::of(flowfile), output.reason);
  }
}

void TriggerSession::settle_input(const Output& output) {
  using Cause = Return::Cause;
  const TriggerInputs::Place input = inputs_.find(ids_[output.first_id]);
  if (output.kind == Kind::requeued) {
    return put_back(input, Siblings::of(output.flowfile), output.is_penalized ? Cause::penalty : Cause::requeue);
  }
  if (output.kind == Kind::rolled_back) {
    input.state = InputState::waiting;
    if (output.is_penalized || input.is_held)
      put_back(input, input.alone(), output.is_penalized ? Cause::penalty : Cause::release);
    return;
  }
  result_.has_progressed = true;
  if (output.is_retried) return put_back(input, input.alone(), Cause::retry);
  if (output.kind == Kind::removed) removed_.append(input.alone());
  if (input.tries.retries > 0) result_.has_ended_retry = true;
  input.state = InputState::gone;
}

void TriggerSession::settle(const Output& output) {
  if (!output.is_new) settle_input(output);
  if (output.is_retried || output.kind == Kind::removed) return;

  if (output.is_new && output.id_count == 1) {
    const TriggerInputs::Place parent = inputs_.find(ids_[output.first_id]);
    const LineageOrigin origin{LineageOrigin::Kind::split, ProcessSession::seed_of(output.flowfile),
                               parent.group[parent.index].uuid()};
    if (origins_.empty() || origins_.back() != origin) origins_.push_back(origin);
  }

  const std::optional<Relationship> target = output.is_penalized ? target_of(output) : std::nullopt;
  if (!target) return;
  result_.penalized.resize(std::max<std::size_t>(result_.penalized.size(), target->index + 1));
  std::vector<bool>& marks = result_.penalized[target->index];
  // Failed flowfiles have no position. A list that is not empty penalizes them all.
  const bool has_position = output.kind == Kind::relationship;
  marks.resize(std::max<std::size_t>(marks.size(), has_position ? output.position + 1 : 1));
  if (has_position) marks[output.position] = true;
}

}  // namespace sluice::session

// The part of TriggerSession that shows the inputs, builds a session, and ends the run.

#include <algorithm>
#include <utility>

#include <sluice/flows/sdk/dropped.hpp>
#include <sluice/flows/session/process_session.hpp>
#include <sluice/flows/session/trigger_session.hpp>

namespace sluice::session {
namespace {

/// Keeps the flowfile's buffers if it was a sibling of the input.
void point_at(FlowFile& flowfile, const TriggerInputs::Place& input) {
  const Row& row = input.group.rows()[input.index];
  flowfile.move_to(row);
  if (flowfile.traits() != input.group.traits) flowfile = FlowFile(input.group.traits, row);
}

bool leads_back(const Destination& destination) {
  return destination.kind == Destination::Kind::requeued || destination.kind == Destination::Kind::rolled_back;
}

}  // namespace

TriggerSession::TriggerSession(ProcessSession& step, TriggerInputs& inputs, Options options)
    : step_(step),
      inputs_(inputs),
      options_(options),
      failure_(step.find_relationship("failure")),
      children_(step.environment()) {}

const FlowFile& TriggerSession::input(InputId id) {
  point_at(shown_, inputs_.find(id));
  return shown_;
}

std::string_view TriggerSession::read(InputId id) {
  const TriggerInputs::Place input = inputs_.find(id);
  return window_.read(*input.group.traits, input.group.rows().subspan(input.index));
}

TriggerSession::Output& TriggerSession::add_output(std::span<const InputId> ids, const Destination& destination,
                                                   bool is_new) {
  Output& output = output_count_ < outputs_.size() ? outputs_[output_count_] : outputs_.emplace_back();
  ++output_count_;
  output.kind = destination.kind;
  output.relationship = destination.relationship;
  output.is_penalized = destination.is_penalized;
  if (destination.kind == Kind::failed) output.reason = destination.reason;
  output.is_new = is_new;
  output.first_id = ids_.size();
  output.id_count = ids.size();
  output.is_retried = false;
  for (const InputId id : ids) ids_.push_back(id);
  return output;
}

FlowFile& TriggerSession::take(InputId id, const Destination& destination) {
  const TriggerInputs::Place input = inputs_.find_unsettled(id);
  if (input.state != InputState::waiting) throw Error("the processor took a flowfile twice in one session");
  FlowFile& flowfile = add_output({&id, 1}, destination, false).flowfile;
  input.state = leads_back(destination) ? InputState::returning : InputState::taken;
  point_at(flowfile, input);
  return flowfile;
}

FlowFile& TriggerSession::create(std::span<const InputId> parents, const Destination& destination) {
  if (leads_back(destination)) throw Error("a new flowfile cannot go back to a queue: send it to a relationship");
  parents_.clear();
  for (const InputId id : parents) {
    const TriggerInputs::Place parent = inputs_.find_unsettled(id);
    parents_.push_back(parent.group[parent.index]);
  }
  FlowFile made = parents.empty() ? step_.create() : children_.child_of(parents_);
  return add_output(parents, destination, true).flowfile = std::move(made);
}

void TriggerSession::drop_session() {
  for_each_output([&](const Output& output) {
    if (!output.is_new) inputs_.find(ids_[output.first_id]).state = InputState::waiting;
  });
  output_count_ = 0;
  ids_.clear();
}

void TriggerSession::put_back(const TriggerInputs::Place& input, Siblings flowfile, Return::Cause cause) {
  const bool goes_to_inbox = input.is_held || flowfile.load() != input.alone().load();
  input.state = goes_to_inbox ? InputState::gone : InputState::put_back;
  result_.returns.push_back({std::move(flowfile), cause, input.tries, goes_to_inbox});
}

void TriggerSession::fault(std::span<const InputId> inputs, std::string reason) {
  drop_session();
  for (const InputId id : inputs) inputs_.find_unsettled(id);
  if (inputs.empty()) {
    result_.outage = reason.empty() ? "the processor failed, and gave no reason" : std::move(reason);
    return;
  }
  result_.has_progressed = true;
  for (const InputId id : inputs) {
    const TriggerInputs::Place input = inputs_.find(id);
    if (input.state != InputState::waiting) continue;  // it is listed twice
    if (input.tries.faults + 1 < options_.max_faults) {
      put_back(input, input.alone(), Return::Cause::fault);
    } else {
      step_.reject(input.alone(), reason);
      input.state = InputState::gone;
    }
  }
}

void TriggerSession::add_to_counter(std::string_view name, std::int64_t amount) {
  add_to_sum(result_.counters, name, amount);
}

void TriggerSession::hold(std::span<const InputId> inputs, bool has_content) {
  if (!inputs.empty() && !options_.may_hold) {
    throw Error(
        "the processor keeps flowfiles from one run to the next, which needs a single task: set its \"tasks\" "
        "to 1");
  }
  for (const InputId id : inputs) inputs_.find_unsettled(id);
  std::ranges::sort(to_hold_.emplace(inputs.begin(), inputs.end()));
  result_.holds_content = has_content;
}

TriggerSession::Result TriggerSession::finish(Outcome& outcome) {
  drop_session();
  if (to_hold_) {
    for (const auto& [id, held] : inputs_.held()) {
      if (held.state == InputState::waiting && !std::ranges::binary_search(*to_hold_, id))
        put_back(inputs_.find(id), held.flowfile, Return::Cause::release);
    }
  }
  result_.held = inputs_.hold_only(to_hold_ ? std::span<const InputId>(*to_hold_) : std::span<const InputId>());
  if (!result_.held.added.empty()) result_.has_progressed = true;

  outcome = step_.finish();
  outcome.added_to_state.append(result_.held.added);
  outcome.removed_from_state.append(result_.held.removed);
  outcome.origins.insert(outcome.origins.end(), origins_.begin(), origins_.end());
  for (const Siblings& group : removed_.groups()) outcome.failures.push_back({group, {}, dropped});
  for (std::uint32_t index = 0; index < result_.penalized.size(); ++index) {
    if (!result_.penalized[index].empty()) outcome.penalties.push_back({Relationship{index}});
  }
  return std::move(result_);
}

}  // namespace sluice::session

// The part of ProcessSession that keeps or undoes what a call of the processor did.

#include <algorithm>

#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/base/exception_message.hpp>
#include <sluice/flows/model/redactor.hpp>
#include <sluice/flows/session/process_session.hpp>

namespace sluice::session {
namespace {

/// What the records of one flowfile that awaits its descendants take until they are committed.
constexpr std::size_t memory_per_descendant_wait = 1024;

}  // namespace

ProcessSession::ProcessSession(StepContext context)
    : Step(context.stop),
      context_(std::move(context)),
      deadline_(context_.environment.now() + context_.time_slice),
      outputs_(context_.relationships.size(), OutputBuffer(context_.environment)),
      unrouted_(context_.environment) {
  if (context_.state != nullptr) state_.emplace(*context_.state);
}

void ProcessSession::add_output(const FlowFile& flowfile, Relationship relationship, const Siblings* alike) {
  OutputBuffer& output = outputs_[relationship.index];
  if (std::ranges::none_of(call_.output_marks, [&](const auto& mark) { return mark.first == relationship; })) {
    call_.output_marks.emplace_back(relationship, output.mark());
  }
  const std::size_t memory_before = output.memory_bytes();
  alike != nullptr ? output.add(flowfile, *alike) : output.add(flowfile);
  count_growth(output, memory_before);
}

std::size_t ProcessSession::room() const {
  const Load& used = fullest_;
  const std::size_t memory_bytes = memory_bytes_ + (state_ ? state_->memory_bytes() : 0);
  const bool full =
      used.count >= context_.room.count || used.bytes >= context_.room.bytes || memory_bytes >= context_.memory_bytes;
  return full ? 0 : context_.room.count - used.count;
}

std::uint64_t ProcessSession::room_in(Relationship relationship) {
  call_.singled_out = true;
  const std::uint64_t room = context_.room_by_relationship.at(relationship.index);
  return room - std::min(room, outputs_[relationship.index].load().count);
}

std::size_t ProcessSession::count_that_fits(std::uint64_t head_size, std::span<const Row> rows) const {
  const std::size_t most = std::min(rows.size(), std::max<std::size_t>(room(), 1));
  std::uint64_t bytes = fullest_.bytes;
  std::size_t count = 0;
  while (count < most && (count == 0 || bytes < context_.room.bytes)) bytes += head_size + rows[count++].length;
  return count;
}

void ProcessSession::undo() {
  for (const auto& [relationship, mark] : call_.output_marks) outputs_[relationship.index].undo(mark);
  if (state_) state_->undo(call_.state_mark);
  outcome_.origins.resize(call_.origins_mark);
  outcome_.joins.resize(call_.joins_mark);
  outcome_.failures.resize(call_.failures_mark);
  outcome_.penalties.resize(call_.penalties_mark);
  outcome_.after_commit.resize(call_.actions_mark);
  outcome_.transit_uris.resize(call_.transit_uris_mark);
  context_.content.discard();
  run_abort_actions(call_.abort_actions_mark);
}

void ProcessSession::run_abort_actions(std::size_t first) {
  for (; abort_actions_.size() > first; abort_actions_.pop_back()) {
    try {
      abort_actions_.back()();
    } catch (...) {
      log(LogLevel::warn, message_in_flight());
    }
  }
}

bool ProcessSession::is_retried(Relationship relationship) const {
  if (retried_relationships_.empty()) return false;
  if (relationship == failed) relationship = find_relationship("failure").value_or(relationship);
  return relationship.index < retried_relationships_.size() && retried_relationships_[relationship.index] != 0;
}

void ProcessSession::retry(std::span<const char> relationships, std::uint64_t earlier_tries) {
  retried_relationships_ = relationships;
  earlier_tries_ = earlier_tries;
}

bool ProcessSession::is_dead_end(Relationship relationship) const {
  const std::vector<bool>* dead_ends = context_.dead_ends.get();
  return dead_ends != nullptr && relationship.index < dead_ends->size() && (*dead_ends)[relationship.index];
}

std::string ProcessSession::take_reason(const FlowFile& flowfile) {
  std::string reason = redactor().message(std::exchange(call_.reason, {}), &flowfile);
  if (earlier_tries_ > 0) reason += fmt::format(" (tried {} times)", earlier_tries_ + 1);
  return reason;
}

void ProcessSession::apply_result(const FlowFile& flowfile, Relationship relationship, const Siblings& input,
                                  bool for_all) {
  if (is_retried(relationship)) {
    for (const Penalty& penalty : std::span(outcome_.penalties).subspan(call_.penalties_mark)) {
      retried_.penalty = std::max(retried_.penalty, penalty.duration.value_or(Duration{}));
    }
    if (!call_.reason.empty()) {
      retried_.reason = redactor().message(call_.reason, &flowfile);
      retried_.public_part = call_.public_part;
    }
    undo();
    return retried_.batch.append(input);
  }
  bool is_routed = relationship.index < outputs_.size();
  if (!call_.reason.empty()) {
    for (Penalty& penalty : std::span(outcome_.penalties).subspan(call_.penalties_mark)) {
      penalty.reason = redactor().message(call_.reason, &flowfile);
      penalty.public_part = call_.public_part;
    }
    if (is_dead_end(relationship)) is_routed = false;
  }
  const Siblings* alike = for_all ? &input : nullptr;
  for (const auto& [extra, target] : call_.pending) add_output(extra, target, alike);

  if (is_routed) {
    add_output(flowfile, relationship, alike);
  } else {
    const std::size_t memory_before = unrouted_.memory_bytes();
    Siblings unrouted = input;
    const bool has_new_row = flowfile.content_ || flowfile.row_.serial != input.rows().front().serial;
    if (!for_all && has_new_row) unrouted = {nullptr, std::make_shared<std::vector<Row>>(1, flowfile.row_), 0, 1};
    unrouted.traits = unrouted_.traits_for(flowfile);
    unrouted_.count(unrouted);
    count_growth(unrouted_, memory_before);
    if (relationship == parked) {
      memory_bytes_ += sizeof(Arrival) + call_.waiter.signal.id.size();
      outcome_.arrivals.push_back({std::move(call_.waiter), std::move(unrouted)});
    } else if (relationship == awaiting) {
      memory_bytes_ += memory_per_descendant_wait;
      outcome_.descendant_waits.push_back(
          {call_.descendant_wait.id, std::move(unrouted), call_.descendant_wait.timeout});
    } else {
      outcome_.failures.push_back({std::move(unrouted), take_reason(flowfile),
                                   relationship == failed ? find_relationship("failure") : relationship});
    }
  }
  for (Notification& notification : call_.notifications) signal_sums_.add(std::move(notification), input);
}

std::size_t ProcessSession::send_all(const Siblings& flowfiles, Relationship relationship) {
  const Siblings part = flowfiles.part(0, count_that_fits(flowfiles.traits->head.size(), flowfiles.rows()));
  if (part.count > 0) add_output(part[0], relationship, &part);
  return part.count;
}

void ProcessSession::fail_all(const Siblings& flowfiles, std::string reason) {
  const std::size_t memory_before = unrouted_.memory_bytes();
  unrouted_.count(flowfiles);
  count_growth(unrouted_, memory_before);
  const FlowFile first = flowfiles[0];
  reason = redactor().message(reason, &first);
  outcome_.failures.push_back({flowfiles, std::move(reason), find_relationship("failure")});
}

void ProcessSession::send_failed(const FlowFile& flowfile, Relationship relationship, std::string reason) {
  if (relationship.index >= outputs_.size())
    throw Error("Step::send_failed() takes one of the processor's relationships");
  call_.singled_out = true;
  const std::size_t memory_before = unrouted_.memory_bytes();
  Siblings failed_one{unrouted_.traits_for(flowfile), std::make_shared<std::vector<Row>>(1, flowfile.row_), 0, 1};
  unrouted_.count(failed_one);
  count_growth(unrouted_, memory_before);
  reason = redactor().message(reason, &flowfile);
  memory_bytes_ += sizeof(Failure) + reason.size();
  outcome_.failures.push_back({std::move(failed_one), std::move(reason), relationship});
}

std::optional<Relationship> ProcessSession::find_relationship(std::string_view name) const {
  auto found = std::ranges::find(context_.relationships, name);
  if (found == context_.relationships.end() && name == "failure")
    found = std::ranges::find(context_.relationships, "Failure");
  if (found == context_.relationships.end()) return std::nullopt;
  return Relationship{static_cast<std::uint32_t>(found - context_.relationships.begin())};
}

std::size_t ProcessSession::forward(const Siblings& input, std::string_view relationship) {
  const std::optional<Relationship> target = find_relationship(relationship);
  if (!target) {
    reject(input, fmt::format("it was bound for '{}', which the processor no longer has", relationship));
    return 1;
  }
  return send_all(input, *target);
}

void ProcessSession::reject(const Siblings& input, std::string reason) {
  const FlowFile first = input[0];
  reason = redactor().message(reason, &first);
  memory_bytes_ += sizeof(Failure) + reason.size();
  outcome_.failures.push_back({Siblings::of(first), std::move(reason), std::nullopt});
}

bool ProcessSession::is_overdue() const {
  return context_.stop.stop_requested() || context_.environment.now() > deadline_;
}

Outcome ProcessSession::finish() {
  SLUICE_ASSERT(outcome_.sent.empty());  // a session is finished once
  for (OutputBuffer& output : outputs_) outcome_.sent.push_back(output.take());
  if (state_) state_->compare(outcome_.removed_from_state, outcome_.added_to_state);
  outcome_.signal_updates = signal_sums_.take();
  for (SignalUpdate& update : outcome_.signal_updates) update.notifier = context_.processor;
  return std::move(outcome_);
}

void ProcessSession::abandon() {
  if (state_) state_->undo(0);
  run_abort_actions(0);
}

}  // namespace sluice::session

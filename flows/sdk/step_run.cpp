// The engine's side of a Step: calling the processor, and keeping or undoing what it did.

#include <algorithm>

#include <sluice/flows/base/interruption.hpp>
#include <sluice/flows/model/redactor.hpp>
#include <sluice/flows/sdk/step_work.hpp>

namespace sluice {
namespace {

/// What the records of one parked flowfile take until they are committed.
constexpr std::size_t memory_per_parking = 4096;

/// Points at a flowfile for as long as it lives.
class ScopedFlowFile {
 public:
  ScopedFlowFile(const FlowFile*& pointer, const FlowFile& flowfile) : pointer_(pointer) { pointer = &flowfile; }
  ScopedFlowFile(const ScopedFlowFile&) = delete;
  ScopedFlowFile& operator=(const ScopedFlowFile&) = delete;
  ~ScopedFlowFile() { pointer_ = nullptr; }

 private:
  const FlowFile*& pointer_;
};

}  // namespace

void Step::place(const FlowFile& flowfile, Relationship relationship, const Siblings* alike) {
  session::OutputBuffer& outlet = work_->outlets[relationship.index];
  if (std::ranges::none_of(work_->marks, [&](const auto& mark) { return mark.first == relationship; })) {
    work_->marks.emplace_back(relationship, outlet.mark());
  }
  const std::size_t memory_before = outlet.memory_bytes();
  const auto& traits = outlet.traits_for(flowfile.traits_, flowfile.changes_);
  if (alike != nullptr) {
    outlet.add({traits, alike->storage, alike->first, alike->count});
  } else {
    outlet.add(traits, flowfile.row_);
  }
  work_->note(outlet, memory_before);
}

std::size_t Step::room() const {
  const Load& used = work_->fullest;
  const bool full = used.count >= context_.room.count || used.bytes >= context_.room.bytes ||
                    work_->memory_bytes >= context_.memory_bytes;
  return full ? 0 : context_.room.count - used.count;
}

std::uint64_t Step::room_in(Relationship relationship) {
  work_->singled_out = true;
  const std::uint64_t room = context_.room_by_relationship.at(relationship.index);
  return room - std::min(room, work_->outlets[relationship.index].load().count);
}

std::size_t Step::fitting(std::uint64_t head_size, std::span<const Row> rows) const {
  const std::size_t most = std::min(rows.size(), std::max<std::size_t>(room(), 1));
  std::uint64_t bytes = work_->fullest.bytes;
  std::size_t count = 0;
  while (count < most && (count == 0 || bytes < context_.room.bytes)) bytes += head_size + rows[count++].length;
  return count;
}

void Step::undo() {
  Work& work = *work_;
  for (const auto& [relationship, mark] : work.marks) work.outlets[relationship.index].undo(mark);
  if (work.state) work.state->undo(work.state_mark);
  work.outcome.origins.resize(work.births_mark);
  work.outcome.joins.resize(work.joins_mark);
  work.outcome.failures.resize(work.failures_mark);
  work.outcome.penalties.resize(work.penalties_mark);
  work.outcome.after_commit.resize(work.actions_mark);
  context_.content.discard();
}

template <class Call>
auto Step::attempt(Call call) {
  Work& work = *work_;
  work.marks.clear();
  work.extras.clear();
  work.notifications.clear();
  work.reason.clear();
  work.state_mark = work.state ? work.state->mark() : 0;
  work.births_mark = work.outcome.origins.size();
  work.joins_mark = work.outcome.joins.size();
  work.failures_mark = work.outcome.failures.size();
  work.penalties_mark = work.outcome.penalties.size();
  work.actions_mark = work.outcome.after_commit.size();
  try {
    return call();
  } catch (const Interrupted&) {
    undo();
    throw Stopped();
  } catch (...) {
    undo();
    throw;
  }
}

bool Step::is_retried(Relationship relationship) const {
  if (work_->retries.empty()) return false;
  if (relationship == Work::failed) relationship = find_relationship("failure").value_or(relationship);
  return relationship.index < work_->retries.size() && work_->retries[relationship.index] != 0;
}

void Step::retry(std::span<const char> relationships, std::uint64_t earlier_tries) {
  work_->retries = relationships;
  work_->earlier_tries = earlier_tries;
}
Step::Retried Step::take_retried() {
  return {std::exchange(work_->retried, {}), std::exchange(work_->retry_after, {}),
          std::exchange(work_->retry_reason, {})};
}
std::optional<Step::Delay> Step::take_delay() { return std::exchange(work_->delay, std::nullopt); }

std::string Step::take_reason(const FlowFile& flowfile) {
  std::string reason = redactor().message(std::exchange(work_->reason, {}), &flowfile);
  if (work_->earlier_tries > 0) reason += fmt::format(" (tried {} times)", work_->earlier_tries + 1);
  return reason;
}

void Step::keep(const FlowFile& flowfile, Relationship relationship, const Siblings& input, bool for_all) {
  Work& work = *work_;
  if (is_retried(relationship)) {
    for (const session::Penalty& penalty : std::span(work.outcome.penalties).subspan(work.penalties_mark)) {
      work.retry_after = std::max(work.retry_after, penalty.duration.value_or(Duration{}));
    }
    if (!work.reason.empty()) work.retry_reason = redactor().message(work.reason, &flowfile);
    undo();
    return work.retried.append(input);
  }
  bool is_routed = relationship.index < work.outlets.size();
  if (!work.reason.empty()) {
    for (session::Penalty& penalty : std::span(work.outcome.penalties).subspan(work.penalties_mark)) {
      penalty.reason = redactor().message(work.reason, &flowfile);
    }
    if (relationship.index < context_.dead_ends.size() && context_.dead_ends[relationship.index]) is_routed = false;
  }
  const Siblings* alike = for_all ? &input : nullptr;
  for (const auto& [extra, way] : work.extras) place(extra, way, alike);

  if (is_routed) {
    place(flowfile, relationship, alike);
  } else {
    const std::size_t memory_before = work.aside.memory_bytes();
    Siblings set_aside =
        for_all ? input : Siblings{nullptr, std::make_shared<std::vector<Row>>(1, flowfile.row_), 0, 1};
    set_aside.traits = work.aside.traits_for(flowfile.traits_, flowfile.changes_);
    work.aside.add(set_aside);
    work.note(work.aside, memory_before);
    if (relationship == Work::parked || relationship == Work::awaiting) work.memory_bytes += memory_per_parking;
    if (relationship == Work::parked) {
      work.outcome.arrivals.push_back({std::move(work.waiter), std::move(set_aside)});
    } else if (relationship == Work::awaiting) {
      work.outcome.descendant_waits.push_back({work.vigil.id, std::move(set_aside), work.vigil.timeout});
    } else {
      work.outcome.failures.push_back({std::move(set_aside), take_reason(flowfile),
                                       relationship == Work::failed ? find_relationship("failure") : relationship});
    }
  }
  for (const Notification& notification : work.notifications) work.sums.add(notification, input);
}

void Step::run(const Plain& processor, const Siblings& input, std::size_t& done) {
  Work& work = *work_;
  const std::span<const Row> rows = input.rows();
  Siblings at_hand = input;
  FlowFile flowfile(input.traits, {});
  flowfile.singled_out_ = &work.singled_out;
  work.at_hand = input.traits.get();
  // A sink that was interrupted after its effect would repeat it.
  std::optional<InterruptionScope> interruption;
  if (!context_.one_by_one) interruption.emplace(context_.stop);
  const ScopedFlowFile quotable(work.flowfile, flowfile);

  for (done = 0; done < rows.size() && room() > 0; done += at_hand.count) {
    if (flowfile.traits_ != input.traits) flowfile.traits_ = input.traits;
    flowfile.row_ = rows[done];
    flowfile.changes_.clear();
    work.singled_out = false;
    work.clones = 0;
    attempt([&] {
      const Relationship relationship = processor.process(flowfile, *this);
      if (relationship == Work::delayed) return undo();
      const bool for_all = !work.singled_out && !context_.one_by_one;
      at_hand.first = input.first + done;
      at_hand.count = for_all ? fitting(input.traits->head.size(), rows.subspan(done)) : 1;
      keep(flowfile, relationship, at_hand, for_all);
    });
    if (work.delay) return;
    if (context_.one_by_one || context_.stop.stop_requested() || (done % 64 == 63 && is_overdue())) {
      done += at_hand.count;
      return;
    }
  }
}

bool Step::run(Resumable::Job& job, const Siblings& input) {
  work_->singled_out = true;
  work_->at_hand = input.traits.get();
  FlowFile flowfile = input[0];
  const InterruptionScope interruption(context_.stop);
  const ScopedFlowFile quotable(work_->flowfile, flowfile);
  return attempt([&] {
    const std::optional<Relationship> relationship = job.resume(flowfile, *this);
    if (relationship) keep(flowfile, *relationship, input.part(0, 1), false);
    return relationship.has_value();
  });
}

Source::Next Step::run(Source& source) {
  work_->singled_out = true;
  return attempt([&] { return source.poll(*this); });
}

void Step::run(const std::function<void()>& call) {
  work_->singled_out = true;
  work_->at_hand = nullptr;
  work_->cloners.clear();
  work_->clones = 0;
  attempt(std::cref(call));
}

std::size_t Step::send_all(const Siblings& flowfiles, Relationship relationship) {
  const Siblings part = flowfiles.part(0, fitting(flowfiles.traits->head.size(), flowfiles.rows()));
  if (part.count > 0) place(part[0], relationship, &part);
  return part.count;
}

void Step::fail_all(const Siblings& flowfiles, std::string reason) {
  const std::size_t memory_before = work_->aside.memory_bytes();
  work_->aside.add(flowfiles);
  work_->note(work_->aside, memory_before);
  const FlowFile first(flowfiles.traits, {});
  reason = redactor().message(reason, &first);
  work_->outcome.failures.push_back({flowfiles, std::move(reason), find_relationship("failure")});
}

std::optional<Relationship> Step::find_relationship(std::string_view name) const {
  auto found = std::ranges::find(context_.relationships, name);
  if (found == context_.relationships.end() && name == "failure")
    found = std::ranges::find(context_.relationships, "Failure");
  if (found == context_.relationships.end()) return std::nullopt;
  return Relationship{static_cast<std::uint32_t>(found - context_.relationships.begin())};
}

std::size_t Step::forward(const Siblings& input, std::string_view relationship) {
  const std::optional<Relationship> way = find_relationship(relationship);
  if (!way) {
    reject(input, fmt::format("it was bound for '{}', which the processor no longer has", relationship));
    return 1;
  }
  return send_all(input, *way);
}

void Step::reject(const Siblings& input, std::string reason) {
  const FlowFile first = input[0];
  reason = redactor().message(reason, &first);
  work_->memory_bytes += sizeof(session::Failure) + reason.size();
  work_->outcome.failures.push_back({Siblings::of(first), std::move(reason), std::nullopt});
}

bool Step::is_overdue() const { return context_.stop.stop_requested() || context_.environment.now() > work_->deadline; }

session::Outcome Step::finish() {
  for (session::OutputBuffer& outlet : work_->outlets) work_->outcome.sent.push_back(outlet.take());
  if (work_->state) work_->state->compare(work_->outcome.removed_from_state, work_->outcome.added_to_state);
  work_->outcome.signal_updates = work_->sums.take();
  for (SignalUpdate& update : work_->outcome.signal_updates) update.notifier = context_.processor;
  return std::move(work_->outcome);
}

void Step::abandon() {
  if (work_->state) work_->state->undo(0);
}

}  // namespace sluice

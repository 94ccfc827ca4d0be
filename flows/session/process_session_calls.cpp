// The part of ProcessSession that calls the processor.

#include <sluice/flows/base/interruption.hpp>
#include <sluice/flows/session/process_session.hpp>

namespace sluice::session {
namespace {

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

template <class Function>
auto ProcessSession::attempt(Function function) {
  call_.output_marks.clear();
  call_.pending.clear();
  call_.notifications.clear();
  call_.reason.clear();
  call_.public_part.clear();
  call_.state_mark = state_ ? state_->mark() : 0;
  call_.origins_mark = outcome_.origins.size();
  call_.joins_mark = outcome_.joins.size();
  call_.failures_mark = outcome_.failures.size();
  call_.penalties_mark = outcome_.penalties.size();
  call_.actions_mark = outcome_.after_commit.size();
  call_.abort_actions_mark = abort_actions_.size();
  call_.transit_uris_mark = outcome_.transit_uris.size();
  try {
    return function();
  } catch (const Interrupted&) {
    undo();
    throw Stopped();
  } catch (...) {
    undo();
    throw;
  }
}

void ProcessSession::run(const Plain& processor, const Siblings& input, std::size_t& done) {
  const std::span<const Row> rows = input.rows();
  Siblings current = input;
  FlowFile flowfile(input.traits, {});
  flowfile.singled_out_ = &call_.singled_out;
  call_.input = input.traits.get();
  // A sink that was interrupted after its effect would repeat it.
  std::optional<InterruptionScope> interruption;
  if (!context_.one_by_one) interruption.emplace(context_.stop);
  const ScopedFlowFile quotable(call_.flowfile, flowfile);

  for (done = 0; done < rows.size() && room() > 0; done += current.count) {
    if (flowfile.traits_ != input.traits) flowfile.traits_ = input.traits;
    flowfile.move_to(rows[done]);
    call_.rows = rows.subspan(done);
    call_.singled_out = false;
    call_.clones = 0;
    attempt([&] {
      const Relationship relationship = processor.process(flowfile, *this);
      if (relationship == delayed) return undo();
      const bool for_all = !call_.singled_out && !context_.one_by_one;
      current.first = input.first + done;
      current.count = for_all ? count_that_fits(input.traits->head.size(), rows.subspan(done)) : 1;
      apply_result(flowfile, relationship, current, for_all);
    });
    if (delay_) return;
    const bool checks_time = ((done + 1) & (calls_per_time_check_ - 1)) == 0;
    if (context_.one_by_one || context_.stop.stop_requested() || (checks_time && is_overdue())) {
      done += current.count;
      return;
    }
  }
}

bool ProcessSession::run(Resumable::Job& job, const Siblings& input) {
  call_.singled_out = true;
  call_.input = input.traits.get();
  call_.rows = input.rows();
  call_.clones = 0;  // a session resumes each job once, so the clones of siblings can be siblings too
  FlowFile flowfile = input[0];
  const InterruptionScope interruption(context_.stop);
  const ScopedFlowFile quotable(call_.flowfile, flowfile);
  return attempt([&] {
    const std::optional<Relationship> relationship = job.resume(flowfile, *this);
    if (relationship) apply_result(flowfile, *relationship, input.part(0, 1), false);
    return relationship.has_value();
  });
}

Source::Next ProcessSession::run(Source& source) {
  call_.singled_out = true;
  return attempt([&] { return source.poll(*this); });
}

void ProcessSession::run(const std::function<void()>& call) {
  call_.singled_out = true;
  call_.input = nullptr;
  call_.rows = {};
  cloners_.clear();
  call_.clones = 0;
  attempt(std::cref(call));
}

bool ProcessSession::for_each(const Siblings& input, const std::function<bool(const FlowFile&)>& visit) {
  FlowFile flowfile(input.traits, {});
  const ScopedFlowFile quotable(call_.flowfile, flowfile);
  call_.input = input.traits.get();
  for (call_.rows = input.rows(); !call_.rows.empty(); call_.rows = call_.rows.subspan(1)) {
    flowfile.move_to(call_.rows.front());
    if (!visit(flowfile)) break;
  }
  call_.input = nullptr;
  return std::exchange(call_.rows, {}).empty();
}

void ProcessSession::route_each(const Siblings& input, std::size_t& done, bool heeds_room,
                                const std::function<Relationship(FlowFile&)>& route) {
  const std::span<const Row> rows = input.rows();
  Siblings current = input.part(0, 1);
  FlowFile flowfile(input.traits, {});
  const ScopedFlowFile quotable(call_.flowfile, flowfile);
  call_.singled_out = true;
  call_.input = input.traits.get();
  for (; done < rows.size() && (!heeds_room || room() > 0); ++done) {
    if (flowfile.traits_ != input.traits) flowfile.traits_ = input.traits;
    flowfile.move_to(rows[done]);
    current.first = input.first + done;
    call_.rows = rows.subspan(done);
    call_.clones = 0;
    attempt([&] {
      const Relationship relationship = route(flowfile);
      if (take_delay()) throw Error("only a Plain processor may call Step::postpone() or Step::pause_until()");
      apply_result(flowfile, relationship, current, false);
    });
  }
}

}  // namespace sluice::session

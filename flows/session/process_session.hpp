#pragma once

// The engine's side of a Step. A ProcessSession calls a processor, collects what it does in memory, undoes a call that
// throws, and ends in an Outcome for the engine to commit. process_session.cpp and process_session_calls.cpp have
// the engine's side, and process_session_step.cpp the processor's.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sluice/flows/model/content_window.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/session/fragment_attributes.hpp>
#include <sluice/flows/session/outcome.hpp>
#include <sluice/flows/session/output_buffer.hpp>
#include <sluice/flows/session/signal_sums.hpp>
#include <sluice/flows/session/step_context.hpp>
#include <sluice/flows/session/undo_table.hpp>

namespace sluice::session {

/// One run of a processor, which may be many calls of it. Not thread-safe.
class ProcessSession final : public Step {
 public:
  explicit ProcessSession(StepContext context);

  // For the engine. When the processor throws, what it did in that call is undone, and the exception passes on.

  /// Runs the processor on the siblings while there is room, and counts in `done` those that it has dealt with.
  /// When it throws, the next one is at fault.
  ///
  /// A call that did not single its flowfile out (by reading its content, uuid or index, or by touching the state, the
  /// clock or the log) would go the same way for each sibling. Its result is then applied to all of them at once.
  void run(const Plain& processor, const Siblings& input, std::size_t& done);

  /// Resumes the job on the first of the siblings, and returns whether it is finished.
  bool run(Resumable::Job& job, const Siblings& input);

  Source::Next run(Source& source);

  /// For a call of the processor that has no current flowfile, such as Gathering::tend().
  void run(const std::function<void()>& call);

  /// For a processor whose every call may take long.
  void check_time_after_each_call() { calls_per_time_check_ = 1; }

  /// Within run(call): shows `visit` each of the siblings as the current flowfile, until it returns false. Returns
  /// whether it never did.
  bool for_each(const Siblings& input, const std::function<bool(const FlowFile&)>& visit);

  /// Sends each of the siblings where `route` says, and counts them in `done`. When that throws, the next one is at
  /// fault. Neither time nor a stop ends it, and lack of room does so only with `heeds_room`.
  void route_each(const Siblings& input, std::size_t& done, bool heeds_room,
                  const std::function<Relationship(FlowFile&)>& route);

  /// The last that the processor has set in this run, or the empty text.
  std::string transit_uri() const { return outcome_.transit_uris.empty() ? "" : outcome_.transit_uris.back().uri; }

  /// From now on, a call that sends its flowfile to one of these relationships, by index, is undone, and the flowfile
  /// is kept for take_retried(). Such flowfiles have been tried `earlier_tries` times before.
  void retry(std::span<const char> relationships, std::uint64_t earlier_tries = 0);

  struct Retried {
    Batch batch;
    Duration penalty{};       ///< the longest that the processor named for them
    std::string reason;       ///< the last that it gave, if any
    std::string public_part;  ///< of `reason`
  };
  Retried take_retried() { return std::exchange(retried_, {}); }

  /// Set if the last run() ended with Step::postpone() or Step::pause_until(). That flowfile is not among those done.
  struct Delay {
    TimePoint until;
    bool holds_up_the_rest;
  };
  std::optional<Delay> take_delay() { return std::exchange(delay_, std::nullopt); }

  /// Sends on as many flowfiles as there is room for, unchanged, and returns their number.
  std::size_t forward(const Siblings& input, std::string_view relationship);

  /// Makes a dead letter of the first of the siblings.
  void reject(const Siblings& input, std::string reason);

  /// `failure` also finds `Failure`.
  std::optional<Relationship> find_relationship(std::string_view name) const;
  std::string_view name_of(Relationship relationship) const { return context_.relationships[relationship.index]; }

  /// How many flowfiles Outcome::sent has for it so far.
  std::uint64_t count_sent_to(Relationship relationship) const { return outputs_[relationship.index].load().count; }

  /// Gives a new flowfile the waits, failure marks, term and start of lineage that it owes to an ancestor.
  static void inherit(FlowFile& flowfile, const Traits& ancestor);

  static const Uuid& seed_of(const FlowFile& flowfile) { return flowfile.traits_->seed; }

  /// How much of StepContext::room and of StepContext::memory_bytes the run has used.
  const Load& fullest() const { return fullest_; }
  std::size_t memory_bytes() const { return memory_bytes_; }

  /// Ends the run.
  Outcome finish();

  /// For a run that will not be committed: takes back its changes to the state, and calls its Step::on_abort() actions.
  void abandon();

  // For the processor. See Step.

  FlowFile create() override;
  FlowFile clone(const FlowFile& flowfile) override;
  void send(const FlowFile& flowfile, Relationship relationship) override;
  void send_failed(const FlowFile& flowfile, Relationship relationship, std::string reason) override;
  std::size_t room() const override;
  std::uint64_t room_bytes() const override { return context_.room.bytes; }
  std::uint64_t room_in(Relationship relationship) override;
  bool is_overdue() const override;
  Fragments split(const FlowFile& parent, Uuid id, std::uint64_t count, std::uint64_t first_index) override;
  std::size_t send_fragments(const FlowFile& model, const Content& head, const std::shared_ptr<const ContentFile>& file,
                             std::span<const Row> rows, Relationship relationship) override;
  std::size_t send_all(const Siblings& flowfiles, Relationship relationship) override;
  void fail_all(const Siblings& flowfiles, std::string reason) override;
  void join(FlowFile& bundle, const Siblings& members) override;
  FlowFile create_whole(const Split& split) override;
  Relationship fail(std::string reason) override;
  Relationship explain(Relationship relationship, std::string reason, std::string public_part = {}) override;
  Relationship penalize(Relationship relationship, std::optional<Duration> duration) override;
  Relationship postpone(TimePoint time) override;
  Relationship pause_until(TimePoint time) override;
  Relationship park(Waiter waiter) override;
  Relationship await(FlowFile copy, Relationship relationship, Duration timeout) override;
  void notify(Notification notification) override;
  void after_commit(std::function<void()> action) override;
  void on_abort(std::function<void()> action) override;
  void set_transit_uri(std::string_view uri) override;
  std::string_view read(const FlowFile& flowfile) override;
  ContentWriter& content() override;
  Table& state() override;
  Environment& environment() override;
  const Redactor& redactor() const override;
  bool logs(LogLevel level) const override;
  void log(LogLevel level, std::string_view message) override;
  void report_trouble(std::string subject, std::string cause, std::string public_part = {}) override;
  void clear_trouble(std::string_view subject) override;
  std::shared_ptr<InputMetrics> input_metrics() override;
  std::size_t task() const override { return context_.task; }
  std::string_view name() const override { return context_.processor; }
  MemberId member() const override { return context_.member; }
  Executor* executor() const override { return context_.executor; }
  bool single_pass() const override { return context_.single_pass; }
  bool is_paced() const override { return context_.is_paced; }
  bool only_finishes() const override { return context_.only_finishes; }

 private:
  // What fail(), park(), await() and the delays return. No processor has this many relationships.
  static constexpr Relationship failed{std::numeric_limits<std::uint32_t>::max()};
  static constexpr Relationship parked{failed.index - 1};
  static constexpr Relationship awaiting{failed.index - 2};
  static constexpr Relationship delayed{failed.index - 3};

  /// The call of the processor that is in progress.
  struct Call {
    bool singled_out = false;  ///< it has done something that may differ between siblings
    const Traits* input = nullptr;
    const FlowFile* flowfile = nullptr;  ///< whose attributes a message may quote
    std::span<const Row> rows;           ///< of `input`: the current flowfile's and those after it, if they are known
    std::size_t clones = 0;

    // The sizes to go back to if it is undone.
    std::size_t state_mark = 0;
    std::size_t origins_mark = 0;
    std::size_t joins_mark = 0;
    std::size_t failures_mark = 0;
    std::size_t penalties_mark = 0;
    std::size_t actions_mark = 0;
    std::size_t abort_actions_mark = 0;
    std::size_t transit_uris_mark = 0;
    std::vector<std::pair<Relationship, OutputBuffer::Mark>> output_marks;

    /// Sent while the call may still stand for all siblings, and so not in the outputs yet.
    std::vector<std::pair<FlowFile, Relationship>> pending;
    std::vector<Notification> notifications;
    std::string reason;
    std::string public_part;  ///< of `reason`
    Waiter waiter;
    DescendantWait descendant_wait;
  };

  template <class Function>
  auto attempt(Function function);
  void undo();
  void run_abort_actions(std::size_t first);
  bool is_retried(Relationship relationship) const;
  bool is_dead_end(Relationship relationship) const;
  std::string take_reason(const FlowFile& flowfile);
  std::size_t count_that_fits(std::uint64_t head_size, std::span<const Row> rows) const;
  void add_output(const FlowFile& flowfile, Relationship relationship, const Siblings* alike);
  void apply_result(const FlowFile& flowfile, Relationship relationship, const Siblings& input, bool for_all);

  void count_growth(const OutputBuffer& output, std::size_t memory_before) {
    fullest_ = {std::max(fullest_.count, output.load().count), std::max(fullest_.bytes, output.load().bytes)};
    memory_bytes_ += output.memory_bytes() - memory_before;
  }

  StepContext context_;
  TimePoint deadline_;
  std::size_t calls_per_time_check_ = 64;  ///< a power of two
  Call call_;

  std::vector<OutputBuffer> outputs_;  ///< by relationship
  OutputBuffer unrouted_;              ///< derives the traits of failed and parked flowfiles, and counts them
  Load fullest_;                       ///< the most that any of those holds
  std::size_t memory_bytes_ = 0;
  ContentWindow window_;
  std::optional<UndoTable> state_;
  SignalSums signal_sums_;
  Outcome outcome_;
  std::vector<std::function<void()>> abort_actions_;

  std::shared_ptr<const Traits> created_;  ///< shared by all that create() makes
  std::uint64_t next_serial_ = 0;
  std::vector<Cloner> cloners_;
  FragmentAttributes fragment_attributes_;

  std::span<const char> retried_relationships_;
  std::uint64_t earlier_tries_ = 0;
  Retried retried_;
  std::optional<Delay> delay_;
};

}  // namespace sluice::session

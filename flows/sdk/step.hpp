#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/model/table.hpp>
#include <sluice/flows/os/environment.hpp>
#include <sluice/flows/sdk/processor.hpp>
#include <sluice/flows/session/outcome.hpp>

namespace spdlog {
class logger;
}

namespace sluice::session {
class TroubleList;
}

namespace sluice {

class Executor;
class Redactor;

enum class LogLevel { trace, debug, info, warn, error };

/// What the engine lends to one run of a processor.
struct StepContext {
  std::string_view processor;
  std::span<const std::string> relationships;
  Environment& environment;
  ContentWriter& content;
  Table* state;  ///< null if the processor keeps none
  spdlog::logger& logger;
  std::stop_token stop;
  Load room{4096, mebibytes(16).bytes};           ///< a run ends when any relationship has been sent this much
  std::size_t memory_bytes = mebibytes(1).bytes;  ///< or when its output takes this much memory
  Duration time_slice = std::chrono::hours(1);    ///< or after this long
  bool single_pass = false;
  bool follows_splits = false;                      ///< a merge downstream reassembles what it splits
  bool one_by_one = false;                          ///< for sinks, whose every call has an effect outside
  std::vector<std::uint64_t> room_by_relationship;  ///< for Processor::picks_by_room()
  Term term;                                        ///< for the lineages that begin here
  MemberId member = 0;                              ///< this node, in a cluster
  bool only_finishes = false;                       ///< see Step::only_finishes()
  Executor* crew = nullptr;                         ///< the pool's other threads, if it has any
  session::TroubleList* troubles = nullptr;         ///< for Step::report_trouble()
  std::shared_ptr<const Redactor> redactor;         ///< the flow's, or null
  std::vector<bool> dead_ends;                      ///< by relationship, for Step::explain(); may be empty
};

/// The fragments of one split, as Step::split() prepares them.
struct Fragments {
  std::shared_ptr<const Split> split;
  /// The parent's attributes, with `fragment.*` and `segment.original.filename`, and no content.
  /// Set on it what the next fragments share.
  FlowFile model;
};

/// One run of a processor, as the processor sees it. Not thread-safe.
class Step {
 public:
  explicit Step(StepContext context);
  ~Step();

  // Flowfiles besides the one at hand.

  /// A new flowfile with no content, `path` `./`, and its uuid as `filename`.
  FlowFile create();

  /// A copy with a uuid of its own.
  FlowFile clone(const FlowFile& flowfile);

  /// Sends a flowfile that create() or clone() made.
  void send(const FlowFile& flowfile, Relationship relationship);

  /// How many more flowfiles this run should send. A source or a job returns when it is zero.
  std::size_t room() const;

  /// The most content that one run should send. It is small when the disk is nearly full.
  std::uint64_t room_bytes() const { return context_.room.bytes; }

  /// How many more the queues of one relationship can take. Needs Processor::picks_by_room().
  std::uint64_t room_in(Relationship relationship);

  // Splitting.

  /// Pushes a level on the fragment stack. `id` is a random uuid, which a job keeps in its position.
  Fragments split(const FlowFile& parent, Uuid id, std::uint64_t count, std::uint64_t first_index);

  /// Sends fragments that look like `model`. Each is `head` and then a range of `file`; Row::serial is its index and
  /// Row::measure what measure_as() stands for. Returns how many there was room for, at least one.
  std::size_t send_fragments(const FlowFile& model, const Content& head, const std::shared_ptr<const ContentFile>& file,
                             std::span<const Row> rows, Relationship relationship);

  /// Makes an attribute of the model stand for each fragment's Row::measure.
  static void measure_as(FlowFile& model, AttributeKey key);

  /// Marks the parent as the original of a split, with `fragment.identifier` and `fragment.count`.
  static void mark_original(FlowFile& parent, const Fragments& fragments);

  // Gathering.

  /// Sends as many as there is room for, at least one, and returns their number.
  std::size_t send_all(const Siblings& flowfiles, Relationship relationship);

  /// Sends them all to `failure`, as fail() does.
  void fail_all(const Siblings& flowfiles, std::string reason);

  /// Makes the members parents of a flowfile that create() made, perhaps in an earlier run. Call it for all members
  /// before the bundle is sent, and send the bundle no later than the last of them leaves the state.
  void join(FlowFile& bundle, const Siblings& members);

  /// A flowfile like create()'s that takes the place of the one that `split` cut: it is on the outer level of the
  /// fragment stack, if there is one. Split::covered has the attributes to restore.
  FlowFile create_whole(const Split& split);

  // Values for process() and resume() to return.

  /// Sends the flowfile to `failure`. The reason is logged, and stored with it if it becomes a dead letter.
  Relationship fail(std::string reason);

  /// Sends the flowfile to `relationship`, and says why. The reason is kept if the flowfile becomes a dead letter
  /// there, or is penalized. `relationship` may be what penalize() returned.
  Relationship explain(Relationship relationship, std::string reason);

  /// Sends the flowfile to `relationship`, where it rests for `duration` or else for the processor's `penalty`.
  Relationship penalize(Relationship relationship, std::optional<Duration> duration = std::nullopt);

  /// For the plain form. These undo the call and leave the flowfile in its queue until `time`. With postpone() those
  /// behind it go on, and with pause_until() they wait too.
  Relationship postpone(TimePoint time);
  Relationship pause_until(TimePoint time);

  /// For the parking form.
  Relationship park(Waiter waiter);

  /// Parks the flowfile at hand until `copy`, a clone that this sends, and all its descendants have ended.
  Relationship await(FlowFile copy, Relationship relationship, Duration patience);

  // All else that a processor may touch.

  /// Adds to a signal on behalf of the flowfile at hand.
  void notify(Notification notification);

  /// For sources and sinks: calls `action` once this run is synced, on a thread that may block. A crash in between
  /// skips it. What it throws is logged.
  void after_commit(std::function<void()> action);

  ContentWriter& content();

  /// Writes a whole piece of content.
  Content store(std::string_view bytes);

  /// The processor's own durable records.
  Table& state();

  Environment& environment();

  /// The processor's name in the flow.
  std::string_view name() const { return context_.processor; }

  /// The number of this node in its cluster, or zero.
  MemberId member() const { return context_.member; }

  /// Masks the flow's secrets. The step applies it to messages and reasons by itself.
  const Redactor& redactor() const;

  bool logs(LogLevel level) const;
  void log(LogLevel level, std::string_view message);

  /// Says what keeps some of the processor's work from moving while the rest goes on, such as one file that cannot be
  /// read. `cause` is a whole message, and is logged when it is new. Until clear_trouble() is called for the same
  /// `subject`, or the processor is made anew, it shows in `status`, `/health` and the metrics, and `--once` exits
  /// with 1. Neither call is undone if the processor then throws.
  void report_trouble(std::string subject, std::string cause);
  void clear_trouble(std::string_view subject);

  /// The engine's idle threads, or null if it has no others. What they are given must not use the step. The crew
  /// outlasts every run of the processor.
  Executor* crew() const { return context_.crew; }

  /// Long work checks this, and throws Stopped.
  const std::stop_token& stop_token() const { return context_.stop; }

  /// Whether sources are to take what is there now and no more.
  bool single_pass() const { return context_.single_pass; }

  /// Whether a source that consumes is to take only what its state says that it has claimed, as on a node that drains.
  bool only_finishes() const { return context_.only_finishes; }

  // For the engine. When the processor throws, what it did in that call is undone.

  /// Runs the processor on the siblings while there is room, and counts in `done` those that it has dealt with.
  /// When it throws, the next one is at fault.
  ///
  /// A call that did not single its flowfile out (by reading its content, uuid or index, or by touching the state, the
  /// clock or the log) would go the same way for each sibling. Its result is then applied to all of them at once.
  void run(const Plain& processor, const Siblings& input, std::size_t& done);

  /// Returns whether the job is finished.
  bool run(Resumable::Job& job, const Siblings& input);

  Source::Next run(Source& source);

  /// Calls `call`, which works for a Gathering processor.
  void run(const std::function<void()>& call);

  /// From now on, flowfiles that take one of these relationships, by index, are left as they were. They have
  /// been tried `earlier_tries` times before.
  void retry(std::span<const char> relationships, std::uint64_t earlier_tries = 0);

  /// Those that were, since the last call.
  struct Retried {
    Batch batch;
    Duration penalty;    ///< the longest that the processor named for them
    std::string reason;  ///< the last that it gave, if any
  };
  Retried take_retried();

  /// If the last run() ended at a flowfile that the processor has no use for yet: until when, and whether the rest may
  /// go on. That flowfile is not among those done.
  struct Delay {
    TimePoint until;
    bool holds_up_the_rest;
  };
  std::optional<Delay> take_delay();

  /// Sends on as many flowfiles as there is room for, as they are, and returns their number.
  std::size_t forward(const Siblings& input, std::string_view relationship);

  /// Makes a dead letter of the first of the siblings.
  void reject(const Siblings& input, std::string reason);

  /// Whether the run has had its time, or the engine is stopping.
  bool is_overdue() const;

  /// Ends the run.
  session::Outcome finish();

  /// Takes back the run's changes to the state, for a run that will not be committed.
  void abandon();

 private:
  struct Work;

  template <class Call>
  auto attempt(Call call);
  void undo();
  bool is_retried(Relationship relationship) const;
  std::string take_reason(const FlowFile& flowfile);
  std::size_t fitting(std::uint64_t head_size, std::span<const Row> rows) const;
  std::optional<Relationship> find_relationship(std::string_view name) const;
  void place(const FlowFile& flowfile, Relationship relationship, const Siblings* alike);
  void keep(const FlowFile& flowfile, Relationship relationship, const Siblings& input, bool for_all);

  StepContext context_;
  std::unique_ptr<Work> work_;
};

}  // namespace sluice

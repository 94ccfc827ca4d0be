#pragma once

// Step is all that a processor can do besides reading and changing its flowfile: create and send other flowfiles, write
// content, keep state, log. It is what NiFi's ProcessSession is to a processor there, without commit and rollback. The
// engine implements it, and commits all that a run did as one transaction.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/ordered_effects.hpp>
#include <sluice/flows/model/signal.hpp>
#include <sluice/flows/model/table.hpp>
#include <sluice/flows/os/environment.hpp>
#include <sluice/flows/sdk/processor.hpp>

namespace sluice {

class Executor;
class InputMetrics;
class Redactor;

enum class LogLevel { trace, debug, info, warn, error };

/// The fragments of one split, as Step::split() prepares them.
struct Fragments {
  std::shared_ptr<const Split> split;
  /// The parent's attributes, with `fragment.*` and `segment.original.filename`, and no content.
  /// Set on it what the next fragments share.
  FlowFile model;
};

/// One run of a processor, as the processor sees it. It is valid only during the call that it was passed to, and is not
/// thread-safe. The "current flowfile" is the one that was passed along with it.
class Step {
 public:
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;

  // Flowfiles other than the current one.

  /// A new flowfile with no content, `path` `./`, and its uuid as `filename`.
  virtual FlowFile create() = 0;

  /// A copy with a uuid of its own.
  virtual FlowFile clone(const FlowFile& flowfile) = 0;

  /// Sends a flowfile that create() or clone() made.
  virtual void send(const FlowFile& flowfile, Relationship relationship) = 0;

  /// The same for one that has failed, such as a message that cannot be parsed. The reason is logged, and stored with
  /// it if it becomes a dead letter.
  virtual void send_failed(const FlowFile& flowfile, Relationship relationship, std::string reason) = 0;

  // Back pressure.

  /// How many more flowfiles this run should send. A source or a job returns when it is zero.
  virtual std::size_t room() const = 0;

  /// The most content that one run should send. It is small when the disk is nearly full.
  virtual std::uint64_t room_bytes() const = 0;

  /// How many more flowfiles the queues of one relationship can take. Needs InputProcessor::picks_by_room().
  virtual std::uint64_t room_in(Relationship relationship) = 0;

  /// Whether the run has used up its time, or the engine is stopping. A processor that can continue later returns then.
  virtual bool is_overdue() const = 0;

  // Splitting.

  /// Starts a split of `parent` into `count` fragments. `id` is a random uuid, which a job keeps in its position.
  virtual Fragments split(const FlowFile& parent, Uuid id, std::uint64_t count, std::uint64_t first_index) = 0;

  /// Sends fragments with the attributes of `model`. The content of each is `head` and then a range of `file`.
  /// Row::serial is its index, and Row::measure is the value for measure_as(). Returns how many there was room for, at
  /// least one.
  virtual std::size_t send_fragments(const FlowFile& model, const Content& head,
                                     const std::shared_ptr<const ContentFile>& file, std::span<const Row> rows,
                                     Relationship relationship) = 0;

  /// Gives the model an attribute whose value is each fragment's own Row::measure.
  static void measure_as(FlowFile& model, AttributeKey key);

  /// Marks the parent as the original of a split, with `fragment.identifier` and `fragment.count`.
  static void mark_original(FlowFile& parent, const Fragments& fragments);

  // Merging.

  /// Sends as many of the flowfiles as there is room for, at least one, and returns their number.
  virtual std::size_t send_all(const Siblings& flowfiles, Relationship relationship) = 0;

  /// Sends them all to `failure`, as fail() does.
  virtual void fail_all(const Siblings& flowfiles, std::string reason) = 0;

  /// Makes the members parents of a flowfile that create() made, perhaps in an earlier run. Call it for all members
  /// before the bundle is sent, and send the bundle no later than the last of them leaves the state.
  virtual void join(FlowFile& bundle, const Siblings& members) = 0;

  /// A new flowfile that replaces the one that `split` cut up. If that was itself a fragment, so is this one.
  /// Split::covered has the attributes to restore.
  virtual FlowFile create_whole(const Split& split) = 0;

  // Values for process() and resume() to return.

  /// Sends the flowfile to `failure`. The reason is logged, and stored with it if it becomes a dead letter.
  virtual Relationship fail(std::string reason) = 0;

  /// Sends the flowfile to `relationship`, and says why. The reason is kept if the flowfile becomes a dead letter
  /// there, or is penalized. `relationship` may be what penalize() returned. If flowfiles keep coming back, the
  /// reason becomes a trouble, with this `public_part`: see report_trouble().
  virtual Relationship explain(Relationship relationship, std::string reason, std::string public_part = {}) = 0;

  /// Sends the flowfile to `relationship`. It stays in the next queue for `duration`, or else for the processor's
  /// `penalty`.
  virtual Relationship penalize(Relationship relationship, std::optional<Duration> duration = std::nullopt) = 0;

  /// For a Plain processor. Both undo the call and leave the flowfile in its queue until `time`. After postpone() the
  /// flowfiles behind it are processed meanwhile. After pause_until() they wait too.
  virtual Relationship postpone(TimePoint time) = 0;
  virtual Relationship pause_until(TimePoint time) = 0;

  /// For a Parking processor: takes the flowfile out of its queue until the waiter's signal comes.
  virtual Relationship park(Waiter waiter) = 0;

  /// Sends `copy`, a clone, and parks the current flowfile until that and all its descendants have left the flow, or
  /// `timeout` has passed. Needs Plain::awaits_descendants().
  virtual Relationship await(FlowFile copy, Relationship relationship, Duration timeout) = 0;

  // Content, state and other effects.

  /// Adds to a signal on behalf of the current flowfile. Needs InputProcessor::uses_signals().
  virtual void notify(Notification notification) = 0;

  /// For sources, and processors with an OutsideAccess: calls `action` once this run is synced to the disk, on a thread
  /// that may block. A crash in between skips it. What it throws is logged.
  virtual void after_commit(std::function<void()> action) = 0;

  /// Calls `action`, on this thread, if the engine undoes what this call did, as when it throws. Later actions come
  /// first. What they throw is logged.
  virtual void on_abort(std::function<void()> action) = 0;

  /// Names the other side in the provenance of the flowfiles that this run sends from now on, as in
  /// `jdbc:postgresql://db:5432/shop`. It must hold no credentials.
  virtual void set_transit_uri(std::string_view uri) = 0;

  /// A flowfile's whole content, in memory, so check its size first. For the current flowfile this is much faster than
  /// Content::text(), since its siblings are read together and nothing is copied. The view is valid until the next
  /// read(), and ContentWindow::padding bytes after its end may be read too. Throws as ContentFile::read() does.
  virtual std::string_view read(const FlowFile& flowfile) = 0;

  /// Writes new content in pieces.
  virtual ContentWriter& content() = 0;

  /// Writes new content in one piece.
  Content store(std::string_view bytes);

  /// The processor's own durable key-value table, which commits with its flowfiles. Needs keeps_state(), except in a
  /// source.
  virtual Table& state() = 0;

  /// The clock, random numbers and the file system.
  virtual Environment& environment() = 0;

  // Logging and health.

  /// Masks the flow's secrets. The step applies it to messages and reasons by itself.
  virtual const Redactor& redactor() const = 0;

  virtual bool logs(LogLevel level) const = 0;
  virtual void log(LogLevel level, std::string_view message) = 0;

  /// Reports that some of the processor's work is stuck while the rest continues, such as one file that cannot be read.
  /// `cause` is a whole message, and is logged when it is new. It shows in `status`, `/health` and the metrics, and
  /// `--once` exits with 1, until clear_trouble() is called for the same `subject` or the processor is restarted.
  /// Neither call is undone if the processor then throws.
  ///
  /// Callers who may not see data get `public_part` in place of the cause, such as "the server answered 503". It must
  /// quote nothing of any flowfile or property.
  virtual void report_trouble(std::string subject, std::string cause, std::string public_part = {}) = 0;
  virtual void clear_trouble(std::string_view subject) = 0;

  /// Where a source reports its lag and the messages that it dropped. It may keep this, and call it from any thread.
  virtual std::shared_ptr<InputMetrics> input_metrics() = 0;

  // Facts about the run.

  /// The processor's name in the flow.
  virtual std::string_view name() const = 0;

  /// Which of a source's tasks this is, from zero.
  virtual std::size_t task() const = 0;

  /// The number of this node in its cluster, or zero.
  virtual MemberId member() const = 0;

  /// The engine's idle threads, or null if it has only one thread. Work that is given to them must not use the step.
  /// The executor outlasts every run of the processor.
  virtual Executor* executor() const = 0;

  /// Another name for executor().
  Executor* crew() const { return executor(); }

  /// Long work checks this, and throws Stopped when a stop is requested.
  const std::stop_token& stop_token() const { return stop_; }

  /// Whether the flow runs with `--once`. A source then takes what is there now, and no more.
  virtual bool single_pass() const = 0;

  /// Whether a source has to wait between its turns, for a schedule or because it was asked to run once. If not, it may
  /// do the work of several turns at once.
  virtual bool is_paced() const = 0;

  /// Whether a source that consumes its input may only finish the work that its state lists, and take nothing new. That
  /// is so on a cluster node that is being drained.
  virtual bool only_finishes() const = 0;

 protected:
  explicit Step(std::stop_token stop) : stop_(std::move(stop)) {}
  ~Step() = default;

 private:
  std::stop_token stop_;
};

}  // namespace sluice

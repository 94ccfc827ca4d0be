#pragma once

// One task of a source: a processor, the thread on which all its calls are made, and where it stands in its life cycle.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <sluice/actors/host/worker.hpp>
#include <sluice/actors/processors/drivers/source_driver.hpp>
#include <sluice/actors/runtime/runtime.hpp>

namespace sluice::processors {

/// It has at most one call under way. Meanwhile `driver`, `content` and `state` belong to the worker. All else is its
/// actor's.
struct SourceTask {
  enum class Call { start, poll, pause, resume, drain, stop };

  /// What it waits for before its next poll.
  enum class Phase {
    waiting,          ///< room, and its schedule
    listening,        ///< Listener::EngineCallbacks::wake
    awaiting_commit,  ///< the sync of its last poll
    done,             ///< a single pass polls it no more
  };

  /// A call has returned or thrown.
  struct Result {
    std::size_t task;
    Call call;
    transactions::Transaction transaction;  ///< of start(), poll() or drain()
    Source::Next next{};                    ///< from poll()
    std::optional<Duration> repeat_after;   ///< from pause()
    bool has_thrown = false;
    std::string outage;  ///< what it threw, unless that was Stopped
    std::optional<NoRoom> refusal;
  };

  SourceTask(runtime::Runtime& runtime, std::size_t task_index);

  /// Makes the call, on the worker's thread. start(), poll() and drain() need a context.
  Result run(Call call, const std::optional<session::StepContext>& context);

  bool is_started() const { return driver && driver->is_started(); }

  const std::size_t index;
  std::optional<SourceDriver> driver;  ///< nothing before the first start, and after a failed processor is destroyed
  std::unique_ptr<store::ContentAppender> content;
  /// The processor's committed state, with this task's changes that are not yet synced.
  std::unique_ptr<store::StagedTable> state;
  host::Worker worker;

  Phase phase = Phase::waiting;
  std::optional<TimePoint> calling_since;
  std::uint64_t reserved = 0;  ///< of the room in the queues, by the poll that is under way

  bool must_be_replaced = false;   ///< a call has thrown, so the next is stop(), which also destroys the processor
  bool is_draining = false;        ///< the last call was drain()
  bool is_recovering = false;      ///< a call has thrown, and what came before it is not yet synced
  std::size_t unsynced_polls = 0;  ///< of those that wait for their commit, or have Step::after_commit() actions
  std::uint64_t pauses = 0;        ///< the calls of pause() so far, which tells a stale timer from the latest
  bool must_repeat_pause = false;

  bool has_sent = false;  ///< in this scheduled run
  bool has_more = true;   ///< input is known to be waiting, so the flow is not idle between polls
  /// Its last poll found nothing and asked for no delay. So the next waits for input, and the flow is idle meanwhile.
  bool awaits_input = false;
  std::atomic<bool> is_woken = false;

  /// A failed poll is undone whole, so a batch that does not fit the disk would never get in. After one, batches start
  /// at one flowfile and double.
  std::uint64_t batch_limit = runtime::max_batch.count;
};

}  // namespace sluice::processors

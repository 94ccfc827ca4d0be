#pragma once

// The actor of a source or a listener. It polls on a thread of its own, when the source has asked for that and there is
// room in its queues and on the disk.

#include <memory>
#include <optional>
#include <string>

#include <sluice/actors/host/worker.hpp>
#include <sluice/actors/processors/disk_gate.hpp>
#include <sluice/actors/processors/drivers/source_driver.hpp>
#include <sluice/actors/processors/processor_actor.hpp>

namespace sluice::processors {

class SourceActor final : public ProcessorActor {
 public:
  /// A poll has returned or thrown.
  struct Polled {
    transactions::Transaction transaction;
    std::optional<Source::Next> next;  ///< nothing if the poll threw
    std::string outage;
    std::optional<NoRoom> refusal;
  };

  /// All that a failed source had done is committed.
  struct Recovered {};

  /// A listener has input.
  struct Woken {};

  SourceActor(runtime::Runtime& runtime, std::size_t node, std::unique_ptr<Processor> processor);
  ~SourceActor() override;

  bool has_stored_claims() const override;
  void rebind(std::size_t node) override;
  bool wants_stalls() const override { return gate_.is_closed(); }
  void note_freed() const override { gate_.note_freed(); }

  using ProcessorActor::on;
  void on(host::Stalled) override { gate_.on(host::Stalled{}); }
  void on(Blocked) override { gate_.note_blocked(); }
  void on(Polled polled);
  void on(host::Committed);
  void on(Recovered);
  void on(Woken);

 private:
  enum class Phase { waiting, listening, polling, awaiting_commit, done };

  void work() override;
  void poll();
  void report_shortage(const std::string& reason);
  void restart_processor(const Polled& failed);
  Listener::EngineCallbacks listener_callbacks();
  Polled run(const session::StepContext& context);

  host::Address<SourceActor> self_;
  std::unique_ptr<store::ContentAppender> content_;
  host::Worker worker_;
  Phase phase_;
  bool has_sent_ = false;  ///< in this scheduled run
  bool has_more_ = true;   ///< input is known to be waiting, so the flow is not idle between polls

  DiskGate gate_;
  std::string shortage_;  ///< as last reported
  TimePoint quiet_until_;
  bool is_pause_logged_ = false;

  /// A failed poll is undone whole, so a batch that does not fit the disk would never get in. After one, batches start
  /// at one flowfile and double.
  std::uint64_t batch_limit_ = runtime::max_batch.count;

  bool has_acknowledged_ = false;

  std::unique_ptr<SourceDriver> driver_;
  std::atomic<bool> is_open_ = false;
  std::atomic<bool> is_woken_ = false;
};

}  // namespace sluice::processors

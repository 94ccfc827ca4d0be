#pragma once

// The engine's side of a TriggerRun. It keeps the flowfiles of the open session aside, and at commit() passes them to
// the run's ProcessSession. trigger_session.cpp builds a session, and trigger_session_commit.cpp ends it.

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <sluice/flows/model/content_window.hpp>
#include <sluice/flows/model/lineage.hpp>
#include <sluice/flows/sdk/counters.hpp>
#include <sluice/flows/session/child_maker.hpp>
#include <sluice/flows/session/outcome.hpp>
#include <sluice/flows/session/trigger_inputs.hpp>

namespace sluice::session {

class ProcessSession;

/// All that it is given must outlive it. Not thread-safe.
class TriggerSession final : public TriggerRun {
 public:
  /// The facts of one run. See TriggerRun for the first four.
  struct Options {
    bool is_drained = false;
    std::uint32_t max_triggers = 0;
    bool triggers_without_input = false;
    bool follows_sync = false;

    bool may_hold = false;
    std::span<const char> retried;  ///< by relationship; may be empty
    std::uint64_t max_retries = 0;
    std::uint64_t max_faults = 1;
  };

  /// An input that is to be offered again, from a new queue entry.
  struct Return {
    enum class Cause { retry, fault, penalty, requeue, release };

    Siblings flowfile;
    Cause cause;
    Tries tries;  ///< before this one
    /// It goes to the processor's inbox, since the queue that it came from no longer counts it, or not with this size.
    bool goes_to_inbox;
  };

  /// What the run has done, besides its Outcome.
  struct Result {
    std::vector<Return> returns;
    TriggerInputs::HeldChanges held;
    CounterSums counters;
    std::vector<std::vector<bool>> penalized;  ///< by relationship and position in Outcome::sent; false past the end
    std::optional<bool> holds_content;         ///< if the processor has said
    std::string outage;                        ///< from a fault without inputs
    /// It has dealt with an input other than by requeuing it or rolling it back.
    bool has_progressed = false;
    std::string retried_again;     ///< a relationship that an input has taken for at least the second time, if any
    bool has_ended_retry = false;  ///< an input that had been retried has left
    bool awaits_sync = false;
    bool has_yielded = false;
  };

  TriggerSession(ProcessSession& step, TriggerInputs& inputs, Options options);

  /// Ends the run, and with it the ProcessSession.
  Result finish(Outcome& outcome);

  // For the processor. See TriggerRun.

  const Batch& offered() const override { return inputs_.offered(); }
  InputId first_input() const override { return inputs_.first(); }
  const FlowFile& input(InputId id) override;
  std::string_view read(InputId id) override;
  bool is_drained() const override { return options_.is_drained; }
  std::uint32_t max_triggers() const override { return options_.max_triggers; }
  bool triggers_without_input() const override { return options_.triggers_without_input; }
  bool follows_sync() const override { return options_.follows_sync; }
  FlowFile& take(InputId id, const Destination& destination) override;
  FlowFile& create(std::span<const InputId> parents, const Destination& destination) override;
  void commit() override;
  void roll_back() override { drop_session(); }
  void add_to_counter(std::string_view name, std::int64_t amount) override;
  void fault(std::span<const InputId> inputs, std::string reason) override;
  void hold(std::span<const InputId> inputs, bool has_content) override;
  void await_sync() override { result_.awaits_sync = true; }
  void yield() override { result_.has_yielded = true; }

 private:
  using Kind = Destination::Kind;

  /// A flowfile of the open session.
  struct Output {
    FlowFile flowfile{nullptr, {}};
    Kind kind = Kind::relationship;
    Relationship relationship;
    bool is_penalized = false;
    std::string reason;
    bool is_new = false;
    std::size_t first_id = 0;  ///< in `ids_`, which has the input itself, or the parents of a new flowfile
    std::size_t id_count = 0;
    bool is_retried = false;     ///< an input goes back to its queue, and a new flowfile is dropped
    std::uint64_t position = 0;  ///< among all that the run has sent to its relationship
  };

  template <class Visit>
  void for_each_output(const Visit& visit) {
    auto output = outputs_.begin();
    for (std::size_t left = output_count_; left > 0; --left) visit(*output++);
  }
  std::span<const InputId> ids_of(const Output& output) const {
    return std::span(ids_).subspan(output.first_id, output.id_count);
  }

  // In trigger_session.cpp.
  Output& add_output(std::span<const InputId> ids, const Destination& destination, bool is_new);
  void drop_session();
  void put_back(const TriggerInputs::Place& input, Siblings flowfile, Return::Cause cause);

  // In trigger_session_commit.cpp.
  std::optional<Relationship> target_of(const Output& output) const;
  void mark_retried();
  void add_lineage(Output& output);
  void send(Output& output);
  void settle_input(const Output& output);
  void settle(const Output& output);

  ProcessSession& step_;
  TriggerInputs& inputs_;
  const Options options_;
  const std::optional<Relationship> failure_;
  FlowFile shown_{nullptr, {}};  ///< what input() last returned
  ContentWindow window_;
  ChildMaker children_;

  /// The first `output_count_` are the open session. The rest are kept for their buffers.
  std::deque<Output> outputs_;
  std::size_t output_count_ = 0;
  std::vector<InputId> ids_;
  std::vector<FlowFile> parents_;

  Batch removed_;
  std::vector<LineageOrigin> origins_;
  std::optional<std::vector<InputId>> to_hold_;  ///< sorted
  Result result_;
};

}  // namespace sluice::session

#pragma once

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/session/output_buffer.hpp>
#include <sluice/flows/session/signal_sums.hpp>
#include <sluice/flows/session/undo_table.hpp>

namespace sluice {

/// What a Step has gathered so far. Private to its source files.
struct Step::Work {
  static constexpr Relationship failed{std::numeric_limits<std::uint32_t>::max()};
  static constexpr Relationship parked{failed.index - 1};
  static constexpr Relationship awaiting{failed.index - 2};
  static constexpr Relationship delayed{failed.index - 3};

  explicit Work(const StepContext& context)
      : outlets(context.relationships.size()), deadline(context.environment.now() + context.time_slice) {
    if (context.state != nullptr) state.emplace(*context.state);
  }

  void note(const session::OutputBuffer& outlet, std::size_t memory_before) {
    fullest = {std::max(fullest.count, outlet.load().count), std::max(fullest.bytes, outlet.load().bytes)};
    memory_bytes += outlet.memory_bytes() - memory_before;
  }

  std::vector<session::OutputBuffer> outlets;
  session::OutputBuffer aside;  ///< derives the traits of failed and parked flowfiles, and counts them
  Load fullest;
  std::size_t memory_bytes = 0;
  TimePoint deadline;
  std::optional<session::UndoTable> state;
  session::SignalSums sums;
  session::Outcome outcome;

  std::shared_ptr<const Traits> created;
  std::uint64_t next_serial = 0;
  std::vector<Cloner> cloners;
  std::span<const char> retries;
  Batch retried;
  Duration retry_after{};
  std::string retry_reason;
  std::uint64_t earlier_tries = 0;
  std::optional<Delay> delay;

  // The call in progress.
  bool singled_out = false;
  const Traits* at_hand = nullptr;
  const FlowFile* flowfile = nullptr;  ///< whose attributes a message may quote
  std::size_t clones = 0;
  std::size_t state_mark = 0;
  std::size_t births_mark = 0;
  std::size_t joins_mark = 0;
  std::size_t failures_mark = 0;
  std::size_t penalties_mark = 0;
  std::size_t actions_mark = 0;
  std::vector<std::pair<Relationship, session::OutputBuffer::Mark>> marks;
  std::vector<std::pair<FlowFile, Relationship>> extras;
  std::vector<Notification> notifications;
  std::string reason;
  Waiter waiter;
  session::DescendantWait vigil;
};

}  // namespace sluice

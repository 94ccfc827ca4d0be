#include <unordered_map>

#include <sluice/actors/admin/removal.hpp>
#include <sluice/actors/admin/signal_reader.hpp>

namespace sluice::admin {
namespace {

using Kind = QueueName::Kind;

/// Where Notify counts unless it is told otherwise.
constexpr const char* default_counter = "default";

Batch as_replayed(const Batch& batch) {
  Batch replayed;
  std::unordered_map<const Traits*, std::shared_ptr<Traits>> marked;
  for (Siblings group : batch.groups()) {
    std::shared_ptr<Traits>& traits = marked[group.traits.get()];
    if (!traits) {
      traits = std::make_shared<Traits>(*group.traits);
      traits->is_replayed = true;
    }
    group.traits = traits;
    replayed.append(std::move(group));
  }
  return replayed;
}

}  // namespace

RepairResult Repairs::move(const transactions::QueueState& from, const transactions::QueueState& to,
                           Selection selection) {
  return Removal(flow_, editor_, own(from), &own(to), std::move(selection)).run();
}

RepairResult Repairs::purge(const transactions::QueueState& from, Selection selection) {
  return Removal(flow_, editor_, own(from), nullptr, std::move(selection)).run();
}

RepairResult Repairs::replay_dead_letters(const DeadLetterFilter& filter, Selection selection,
                                          const transactions::QueueState* to) {
  return take_dead_letters(filter, selection, true, to);
}

RepairResult Repairs::purge_dead_letters(const DeadLetterFilter& filter, Selection selection) {
  return take_dead_letters(filter, selection, false, nullptr);
}

RepairResult Repairs::take_dead_letters(const DeadLetterFilter& filter, Selection& selection, bool is_replay,
                                        const transactions::QueueState* to) {
  RepairResult repaired;
  transactions::Transaction transaction;
  std::size_t bytes = 0;
  FlowFileScanner(flow_).dead_letters(filter, [&](std::uint64_t sequence, const store::DeadLetters& letters) {
    auto [picked, rest] = selection.divide(*letters.batch);
    if (picked.empty()) return true;
    if (is_replay) {
      const auto inbox = flow_.queues().all().find({Kind::inbox, letters.processor});
      if (to == nullptr && (inbox == flow_.queues().all().end() || flow_.is_gone(inbox->second))) {
        repaired.left[letters.processor] += picked.size();
        if (selection.left != unlimited) selection.left += picked.size();
        return true;
      }
      // If they are sent further upstream, they may pass a Notify that has already counted them.
      transaction.deliver(own(to != nullptr ? *to : inbox->second), to != nullptr ? as_replayed(picked) : picked);
    }
    repaired.load += picked.load();
    bytes += letters.batch->memory_bytes();
    store::DeadLetters taken = letters;
    taken.batch = std::make_shared<Batch>(std::move(picked));
    transaction.dead_letter_removals.push_back(
        {sequence, std::move(taken), rest.empty() ? nullptr : std::make_shared<Batch>(std::move(rest)), is_replay});
    if (bytes >= Removal::bytes_per_commit) {
      editor_.commit(std::exchange(transaction, {}));
      bytes = 0;
    }
    return !selection.is_exhausted();
  });
  if (!transaction.dead_letter_removals.empty()) editor_.commit(std::move(transaction));
  return repaired;
}

Load Repairs::parked_load() {
  Load load;
  for (const auto& [name, queue] : editor_.queues().all()) {
    if (name.kind == Kind::parked) load += queue.load();
  }
  return load;
}

Term Repairs::term_of_signals() {
  const signals::SignalRouter* exchange = editor_.wait_coordinator().exchange();
  if (exchange == nullptr) return {};
  const store::MembershipRecord& membership = exchange->membership();
  if (membership.term.primary != membership.self)
    throw Error("a cluster's signals are kept by its primary: change them there");
  return membership.term;
}

RepairResult Repairs::set_signal(const SignalName& signal, const std::string& counter, std::int64_t value) {
  const Term term = term_of_signals();
  if (counter.empty()) {
    for (const auto& [name, count] : SignalReader(flow_).counters_in_total(signal)) {
      if (name != default_counter) value -= count;
    }
  }
  RepairResult repaired{parked_load()};

  // A reset also removes what fragments have counted, which each waiter would see differently.
  const std::string name = counter.empty() ? default_counter : counter;
  transactions::Transaction change;
  change.outcome.signal_updates.push_back({{signal, name, 0}, {}, {}, term});
  if (value != 0) change.outcome.signal_updates.push_back({{signal, name, value}, {}, {}, term});
  editor_.commit(std::move(change));

  for (waiting::SignalTable& signal_table = editor_.wait_coordinator().signals(); signal_table.has_backlog();) {
    waiting::SignalTable::Effects effects;
    signal_table.release_backlog(flow_.now(), effects);
    transactions::Transaction transaction;
    editor_.wait_coordinator().add_effects(effects, transaction);
    editor_.commit(std::move(transaction));
  }
  repaired.load -= parked_load();
  return repaired;
}

void Repairs::clear_signal(const SignalName& signal) {
  term_of_signals();
  editor_.wait_coordinator().signals().clear(signal, flow_.now());
  editor_.commit({});
}

}  // namespace sluice::admin

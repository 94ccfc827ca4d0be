#include <sluice/actors/admin/removal.hpp>
#include <sluice/actors/admin/signal_reader.hpp>

namespace sluice::inspection {
namespace {

using Kind = PlaceName::Kind;

/// Where Notify counts unless it is told otherwise.
constexpr const char* default_counter = "default";

Batch as_replayed(const Batch& batch) {
  Batch replayed;
  for (Siblings group : batch.groups()) {
    const auto traits = std::make_shared<Traits>(*group.traits);
    traits->is_replayed = true;
    group.traits = traits;
    replayed.append(std::move(group));
  }
  return replayed;
}

}  // namespace

Repaired Repairs::move(const Place& from, const Place& to, Selection selection) {
  return Removal(flow_, editor_, own(from), &own(to), std::move(selection)).run();
}

Repaired Repairs::purge(const Place& from, Selection selection) {
  return Removal(flow_, editor_, own(from), nullptr, std::move(selection)).run();
}

Repaired Repairs::replay_dead_letters(const LetterFilter& filter, Selection selection, const Place* to) {
  return exhume(filter, selection, true, to);
}

Repaired Repairs::purge_dead_letters(const LetterFilter& filter, Selection selection) {
  return exhume(filter, selection, false, nullptr);
}

Repaired Repairs::exhume(const LetterFilter& filter, Selection& selection, bool is_replay, const Place* to) {
  Repaired repaired;
  Transaction transaction;
  std::size_t bytes = 0;
  Holdings(flow_).dead_letters(filter, [&](std::uint64_t sequence, const DeadLetters& letters) {
    auto [picked, rest] = selection.divide(*letters.batch);
    if (picked.empty()) return true;
    if (is_replay) {
      const auto inbox = flow_.places().all().find({Kind::inbox, letters.processor});
      if (to == nullptr && (inbox == flow_.places().all().end() || flow_.is_gone(inbox->second))) {
        repaired.left[letters.processor] += picked.size();
        if (selection.left != unlimited) selection.left += picked.size();
        return true;
      }
      // Sent to an earlier place, they may pass a Notify that has counted them.
      transaction.deliver(own(to != nullptr ? *to : inbox->second), to != nullptr ? as_replayed(picked) : picked);
    }
    repaired.load += picked.load();
    bytes += letters.batch->memory_bytes();
    DeadLetters taken = letters;
    taken.batch = std::make_shared<Batch>(std::move(picked));
    transaction.exhumations.push_back(
        {sequence, std::move(taken), rest.empty() ? nullptr : std::make_shared<Batch>(std::move(rest)), is_replay});
    if (bytes >= Removal::bytes_per_commit) {
      editor_.commit(std::exchange(transaction, {}));
      bytes = 0;
    }
    return !selection.is_spent();
  });
  if (!transaction.exhumations.empty()) editor_.commit(std::move(transaction));
  return repaired;
}

Load Repairs::parked_load() {
  Load load;
  for (const auto& [name, place] : editor_.places().all()) {
    if (name.kind == Kind::parked) load += place.load();
  }
  return load;
}

Term Repairs::term_of_signals() {
  const Exchange* exchange = editor_.waiting().exchange();
  if (exchange == nullptr) return {};
  const Standing& standing = exchange->standing();
  if (standing.term.primary != standing.self)
    throw Error("a cluster's signals are kept by its primary: change them there");
  return standing.term;
}

Repaired Repairs::set_signal(const SignalName& signal, const std::string& counter, std::int64_t value) {
  const Term term = term_of_signals();
  if (counter.empty()) {
    for (const auto& [name, count] : SignalReader(flow_).counters_in_total(signal)) {
      if (name != default_counter) value -= count;
    }
  }
  Repaired repaired{parked_load()};

  // A reset takes the counts of fragments too, which each waiter would see differently.
  const std::string name = counter.empty() ? default_counter : counter;
  Transaction change;
  change.outcome.signal_updates.push_back({{signal, name, 0}, {}, {}, term});
  if (value != 0) change.outcome.signal_updates.push_back({{signal, name, value}, {}, {}, term});
  editor_.commit(std::move(change));

  for (SignalBook& book = editor_.waiting().signals(); book.has_backlog();) {
    SignalBook::Effects effects;
    book.release_backlog(flow_.now(), effects);
    Transaction transaction;
    editor_.waiting().book(effects, transaction);
    editor_.commit(std::move(transaction));
  }
  repaired.load -= parked_load();
  return repaired;
}

void Repairs::clear_signal(const SignalName& signal) {
  term_of_signals();
  editor_.waiting().signals().clear(signal, flow_.now());
  editor_.commit({});
}

}  // namespace sluice::inspection

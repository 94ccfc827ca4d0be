#include <sluice/actors/admin/stored_flow.hpp>
#include <sluice/actors/cluster/store_drain.hpp>
#include <sluice/flows/sdk/counters.hpp>
#include <sluice/flows/sdk/merging/bin_store.hpp>

namespace sluice {
namespace {

using Kind = PlaceName::Kind;

constexpr std::size_t bytes_per_commit = mebibytes(4).bytes;
constexpr std::size_t bytes_per_note = 512;

class Evacuation {
 public:
  Evacuation(Editor& editor, MemberId heir)
      : editor_(editor), flow_(editor.store(), {}, std::set<std::string>()), heir_(heir) {}

  /// Counts go ahead of the flowfiles that they count, and the cache ahead of those that will ask it.
  void run(bool has_cache) {
    send_census();
    if (has_cache) send_cache();
    send_holds();
    for (auto& [name, place] : editor_.places().all()) {
      if (name.kind == Kind::parked) send_bins(place);
    }
    for (auto& [name, place] : editor_.places().all()) {
      if (name.kind != Kind::parked && name.kind != Kind::transit) send_queue(place);
    }
    send_dead_letters();
  }

 private:
  void ship(Note note, Batch cargo = {}, Place* parking = nullptr) {
    bytes_ += bytes_per_note + cargo.memory_bytes();
    if (parking != nullptr) transaction_.unparked.emplace_back(parking, cargo);
    transaction_.shipments.push_back({heir_, std::move(note), std::move(cargo)});
  }

  bool is_full() const { return bytes_ >= bytes_per_commit; }

  /// Returns false if there was nothing.
  bool commit() {
    if (transaction_.shipments.empty()) return false;
    editor_.commit(std::exchange(transaction_, {}));
    bytes_ = 0;
    return true;
  }

  Place* parking_of(const std::string& processor) { return &editor_.places().at(Kind::parked, processor); }

  void send_census() {
    Census& census = editor_.waiting().census();
    for (std::string tally; !(tally = census.take_splits()).empty(); commit()) ship(note::Moves{std::move(tally)});
    do {
      for (std::string position; !is_full();) {
        auto taken = census.take_ancestor(position);
        if (!taken) break;
        auto& [ancestor, descendants] = *taken;
        ship(note::Ancestor{ancestor.id, std::move(descendants)}, Batch(ancestor.flowfile),
             parking_of(ancestor.descendants.processor));
      }
    } while (commit());
  }

  void send_cache() {
    do {
      note::Cache cache;
      Changes erased;
      editor_.store().scan(shared_state_prefix, {}, [&](std::string_view key, Record record) {
        const std::string_view own_key = key.substr(std::string_view(shared_state_prefix).size());
        if (own_key.starts_with(counter_prefix)) return true;
        bytes_ += key.size() + record.bytes.size() + bytes_per_note;
        cache.records.emplace(own_key, std::move(record.bytes));
        erased.emplace(key, std::nullopt);
        return !is_full();
      });
      if (erased.empty()) return;
      transaction_.tables.push_back({std::move(erased)});
      ship(std::move(cache));
    } while (commit());
  }

  void send_holds() {
    Table& table = editor_.waiting().exchange()->table();
    for (std::string key; const std::optional<Hold> hold = Hold::next(table, key);) {
      if (hold->awaits_state()) continue;
      table.erase(key);
      ship(note::Held{key, hold->record().bytes}, *hold->batch, parking_of(hold->processor));
      if (is_full()) commit();
    }
    commit();
  }

  /// The members of open bins are gathered anew.
  void send_bins(Place& parking) {
    const std::string& merge = parking.name.name;
    for (const std::string& prefix : flow_.bin_states(merge)) {
      StagedTable state(editor_.store(), prefix);
      BinShelf shelf(state);
      const auto save = [&] {
        shelf.save();
        transaction_.tables.push_back(state.take_changes());
        if (!commit()) transaction_ = {};
      };
      for (std::optional<Bin> bin; !shelf.front() && (bin = shelf.oldest());) {
        shelf.close(*bin);
        BinMembers members = shelf.members(*bin);
        Batch batch;
        for (std::uint64_t from = 0; const std::optional<MemberRun> run = members.first(from);) {
          members.remove(*run, run->flowfiles.count);
          from = run->places.front() + 1;
          batch.append(run->flowfiles);
        }
        members.erase_marks();
        shelf.pop_front();
        for (std::size_t first = 0; first < batch.size(); first += max_members) {
          ship(note::Flowfiles{{Kind::inbox, merge}, merge}, batch.part(first, max_members), &parking);
        }
        if (is_full()) save();
      }
      save();
    }
  }

  void send_queue(Place& queue) {
    const std::string consumer = flow_.processor_of(queue);
    editor_.for_each_parcel(queue, [&](const Parcel& parcel, Transaction& transaction) {
      // A notice to a merge comes again when its bins have been filled anew.
      Batch rest = Editor::take_unbegun(parcel, queue, transaction);
      if (rest.empty()) return;
      // The heir shares out again what was balanced.
      const PlaceName place{queue.name.kind == Kind::inbox ? Kind::inbox : Kind::outbound, queue.name.name};
      transaction.crossings.push_back({true, consumer, "to the heir of this node", rest});
      transaction.shipments.push_back(
          {heir_,
           note::Flowfiles{place, consumer, {}, parcel.relationship, parcel.retries, parcel.faults, parcel.due()},
           std::move(rest)});
    });
  }

  void send_dead_letters() {
    do {
      Changes erased;
      read_dead_letters(editor_.store(), 0, [&](std::uint64_t sequence, const DeadLetters& letters) {
        erased[dead_letters_key(sequence)];
        ship(note::Letters{letters}, *letters.batch);
        return !is_full();
      });
      transaction_.tables.push_back({std::move(erased)});
    } while (commit());
  }

  static constexpr std::size_t max_members = 5000;

  Editor& editor_;
  const inspection::StoredFlow flow_;
  const MemberId heir_;
  Transaction transaction_;
  std::size_t bytes_ = 0;
};

}  // namespace

void evacuate(Editor& editor, MemberId heir, bool has_cache) { Evacuation(editor, heir).run(has_cache); }

}  // namespace sluice

#include <sluice/actors/signals/signal_router.hpp>
#include <sluice/flows/base/encoding.hpp>

namespace sluice::signals {
namespace {

using Kind = QueueName::Kind;

constexpr std::string_view last_ticket_key = "n";
constexpr std::size_t notes_per_commit = 1024;
constexpr const char* no_processor = "it came from another node for a processor that the flow no longer has";

std::string holds_prefix(const Uuid& ticket) { return Encoder(store::HeldBatch::prefix).uuid(ticket).take(); }
std::string hold_key(const Uuid& ticket, std::uint64_t number) {
  return Encoder(holds_prefix(ticket)).ordered(number).take();
}

Siblings without_content(const Siblings& flowfiles) {
  const auto traits = std::make_shared<Traits>(*flowfiles.traits);
  traits->head = {};
  traits->file = nullptr;
  const auto rows = std::make_shared<std::vector<Row>>();
  for (const Row& row : flowfiles.rows()) rows->push_back({row.serial, row.measure});
  return {traits, rows, 0, flowfiles.count};
}

QueueName way_between(MemberId from, MemberId to) { return {Kind::transit, fmt::format("{} to {}", from, to)}; }

}  // namespace

/// Acts on one consignment.
class SignalRouter::Opening {
 public:
  Opening(SignalRouter& exchange, const transactions::InboundMessage& consignment,
          transactions::Transaction& transaction, TimePoint now, waiting::SignalTable::Effects& effects)
      : exchange_(exchange), consignment_(consignment), transaction_(transaction), now_(now), effects_(effects) {}

  void operator()(const transactions::note::Flowfiles& note) {
    if (!consignment_.damage.empty()) return bury(note.consumer, consignment_.damage);
    transactions::QueueState* place = place_for(note);
    if (place == nullptr) return bury(note.consumer, no_processor);
    transaction_.relay(*place, consignment_.payload,
                       {.relationship = note.relationship, .retries = note.retries, .faults = note.faults}, note.due);
  }

  void operator()(const transactions::note::Counts& note) {
    if (goes_to_keeper(note)) return;
    exchange_.book_.notify(note.updates, now_, effects_);
    if (note.ticket) exchange_.reply(*note.ticket, transactions::note::Answer{*note.ticket}, transaction_);
  }

  void operator()(const transactions::note::ProxyWaiter& note) {
    if (!goes_to_keeper(note)) exchange_.book_.arrive(note.parked, now_, effects_);
  }

  void operator()(const transactions::note::Withdrawal& note) {
    if (!goes_to_keeper(note)) exchange_.book_.withdraw_proxies(note.ticket, note.count, now_);
  }

  void operator()(const transactions::note::Signal& note) {
    if (!goes_to_keeper(note)) exchange_.book_.add_counts(note.counts, now_, effects_);
  }

  void operator()(const transactions::note::Answer& note) {
    if (!goes_to_heir()) exchange_.release(note, transaction_);
  }

  void operator()(const transactions::note::Released& note) {
    if (!goes_to_heir()) exchange_.release(note, transaction_);
  }

  void operator()(const transactions::note::Moves& note) {
    if (!goes_to_heir()) exchange_.census_.add_remote_changes(note.changes);
  }

  /// It is for no member.
  void operator()(const transactions::note::State& /*note*/) {}

  void operator()(transactions::note::DrainedDeadLetters note) {
    note.letters.batch = std::make_shared<Batch>(consignment_.payload);
    transaction_.cluster.inherited_dead_letters.push_back(std::move(note.letters));
  }

  void operator()(const transactions::note::Held& note) {
    const StoredValue record{note.fields, std::make_shared<Batch>(consignment_.payload)};
    if (park(store::HeldBatch::from(record).processor)) exchange_.table_.put(note.key, record);
  }

  void operator()(const transactions::note::Ancestor& note) {
    if (!park(waiting::Descendants::decode(note.descendants).processor)) return;
    exchange_.census_.adopt(note.id, note.descendants, consignment_.payload.groups().front());
  }

  /// If it is for this member, the receiver has put it into the cache.
  void operator()(const transactions::note::Cache& /*note*/) { goes_to_heir(); }

 private:
  transactions::QueueState* place_for(const transactions::note::Flowfiles& note) const {
    transactions::QueueStates& places = exchange_.places_;
    transactions::QueueState* queue =
        places.find(note.place.kind == Kind::inbox ? note.place : QueueName{Kind::connection, note.place.name});
    if (queue == nullptr || !queue->actor) queue = places.find({Kind::inbox, note.consumer});
    if (queue == nullptr || !queue->actor) return nullptr;
    if (queue->connection == nullptr) return queue;

    const store::MembershipRecord& standing = exchange_.standing_;
    const bool is_for_another =
        note.place.kind == Kind::outbound || consignment_.departure ||
        (exchange_.topology_.processors[*queue->processor].primary_only && standing.term.primary != standing.self);
    transactions::QueueState& outbound = places.at(Kind::outbound, queue->name.name);
    return is_for_another && outbound.actor ? &outbound : queue;
  }

  void bury(const std::string& processor, std::string reason) {
    transaction_.dead_letters.push_back(
        {processor, "failure", std::move(reason), now_, std::make_shared<Batch>(consignment_.payload)});
  }

  bool park(const std::string& processor) {
    transactions::QueueState* parking = exchange_.places_.find({Kind::parked, processor});
    if (parking == nullptr) bury(processor, no_processor);
    if (parking != nullptr) transaction_.parked.emplace_back(parking, consignment_.payload);
    return parking != nullptr;
  }

  template <class ForKeeper>
  bool goes_to_keeper(const ForKeeper& note) {
    Term keeper = note.term;
    if (const std::optional<transactions::Departure>& departure = consignment_.departure) {
      keeper = store::successor_of(keeper, transactions::DrainRecord::decode(departure->drain_record).successors)
                   .value_or(departure->term);
    }
    keeper = exchange_.standing_.signal_owner_term(keeper);
    if (keeper.primary == exchange_.standing_.self) return false;
    ForKeeper passed = note;
    passed.term = keeper;
    transaction_.cluster.outbound.push_back({keeper.primary, std::move(passed)});
    return true;
  }

  bool goes_to_heir() {
    const store::MembershipRecord& standing = exchange_.standing_;
    MemberId heir = consignment_.departure ? consignment_.departure->drain_target : standing.self;
    // What comes back to a member that drains may be about something that it has handed over.
    if (heir == standing.self && consignment_.departure && standing.drain_target != 0) heir = standing.drain_target;
    if (heir != standing.self) transaction_.cluster.outbound.push_back({heir, consignment_.message});
    return heir != standing.self;
  }

  SignalRouter& exchange_;
  const transactions::InboundMessage& consignment_;
  transactions::Transaction& transaction_;
  TimePoint now_;
  waiting::SignalTable::Effects& effects_;
};

SignalRouter::SignalRouter(store::MembershipRecord standing, Table& table, const store::Topology& topology,
                           transactions::QueueStates& places, waiting::SignalTable& book,
                           waiting::DescendantTracker& census)
    : standing_(std::move(standing)),
      table_(table),
      topology_(topology),
      places_(places),
      book_(book),
      census_(census) {}

void SignalRouter::apply(transactions::Transaction& transaction, TimePoint now,
                         waiting::SignalTable::Effects& effects) {
  send_counts(transaction, now, effects);
  for (const Arrival& arrival : transaction.outcome.arrivals) {
    waiting::ParkedWaiter parked{topology_.processors[*transaction.node].name, arrival.waiter, arrival.flowfiles, now};
    if (const Term keeper = standing_.signal_owner_term(arrival.flowfiles.traits->term);
        keeper.primary == standing_.self) {
      book_.arrive(std::move(parked), now, effects);
    } else {
      effects.parked.push_back({parked.processor, parked.flowfiles});
      send_waiter(std::move(parked), keeper, transaction);
    }
  }
  if (transaction.cluster.primary_state) send_state(transaction);
  for (const transactions::InboundMessage& consignment : transaction.cluster.inbound) {
    std::visit(Opening(*this, consignment, transaction, now, effects), consignment.message);
  }
}

Uuid SignalRouter::new_ticket() {
  const std::optional<StoredValue> last = table_.get(last_ticket_key);
  const std::uint64_t number = last ? Decoder(last->bytes).number() + 1 : 0;
  table_.put(last_ticket_key, {Encoder().number(number).take()});
  return {standing_.self, number};
}

void SignalRouter::hold(const Uuid& ticket, std::uint64_t number, const store::HeldBatch& hold) {
  table_.put(hold_key(ticket, number), hold.record());
}

void SignalRouter::send_counts(transactions::Transaction& transaction, TimePoint now,
                               waiting::SignalTable::Effects& effects) {
  std::vector<SignalUpdate> own;
  std::map<Term, transactions::note::Counts> notes;
  for (const SignalUpdate& update : transaction.outcome.signal_updates) {
    const Term keeper = standing_.signal_owner_term(update.term);
    (keeper.primary == standing_.self ? own : notes[keeper].updates).push_back(update);
  }
  if (!own.empty()) book_.notify(own, now, effects);

  for (std::size_t way = 0; way < transaction.cluster.withheld.size(); ++way) {
    const store::Topology::ProcessorInfo& station = topology_.processors[*transaction.node];
    std::map<Term, Batch> parts;
    for (const Siblings& group : transaction.cluster.withheld[way].groups()) {
      parts[standing_.signal_owner_term(group.traits->term)].append(group);
    }
    for (auto& [keeper, part] : parts) {
      std::optional<Uuid>& ticket = notes[keeper].ticket;
      if (!ticket) ticket = new_ticket();
      transaction.parked.emplace_back(&parking_of(station.name), part);
      hold(*ticket, way,
           {station.name,
            {Kind::inbox, station.name},
            station.relationships[way],
            {},
            std::make_shared<Batch>(std::move(part))});
    }
  }
  for (auto& [keeper, note] : notes) {
    note.term = keeper;
    transaction.cluster.outbound.push_back({keeper.primary, std::move(note)});
  }
}

void SignalRouter::send_waiter(waiting::ParkedWaiter parked, Term keeper, transactions::Transaction& transaction) {
  if (!parked.ticket) {
    parked.ticket = new_ticket();
    hold(*parked.ticket, 0,
         {parked.processor,
          {Kind::inbox, parked.processor},
          {},
          parked.waiter.signal.id,
          std::make_shared<Batch>(parked.flowfiles)});
    parked.flowfiles = without_content(parked.flowfiles);
  }
  transaction.cluster.outbound.push_back({keeper.primary, transactions::note::ProxyWaiter{keeper, std::move(parked)}});
}

void SignalRouter::send_state(transactions::Transaction& transaction) {
  transactions::note::State& state = *transaction.cluster.primary_state;
  const store::Topology::ProcessorInfo& station = topology_.processors[*transaction.node];
  if (station.is_source && !transaction.deliveries.empty()) {
    state.ticket = new_ticket();
    for (std::uint64_t number = 0; const transactions::Delivery& delivery : std::exchange(transaction.deliveries, {})) {
      transaction.parked.emplace_back(&parking_of(station.name), *delivery.entry.batch);
      hold(*state.ticket, number++, {station.name, delivery.queue->name, {}, {}, delivery.entry.batch});
    }
  }
  transaction.cluster.outbound.push_back({0, std::move(state)});
}

bool SignalRouter::transfer_signals(transactions::Transaction& transaction, TimePoint now) {
  const Term keeper = standing_.successors.back();
  std::size_t bytes = 0;
  for (std::string position; transaction.cluster.outbound.size() < notes_per_commit && bytes < mebibytes(4).bytes;) {
    if (std::optional<waiting::SignalRecords> counts = book_.take_counts(now)) {
      for (const auto& [key, record] : counts->records) bytes += record.size();
      transaction.cluster.outbound.push_back({keeper.primary, transactions::note::Signal{keeper, *std::move(counts)}});
    } else if (std::optional<waiting::ParkedWaiter> parked = book_.take_waiter(position, now)) {
      bytes += Batch(parked->flowfiles).memory_bytes();
      send_waiter(*std::move(parked), keeper, transaction);
    } else {
      break;
    }
  }
  return !transaction.cluster.outbound.empty();
}

transactions::InboundMessage SignalRouter::withdrawal(const std::string& hold_key, const Batch& taken) const {
  const Uuid ticket = Decoder(std::string_view(hold_key).substr(store::HeldBatch::prefix.size())).uuid();
  return {standing_.self, standing_.self,
          transactions::note::Withdrawal{taken.groups().front().traits->term, ticket, taken.size()}};
}

void SignalRouter::reply(const Uuid& ticket, transactions::ClusterMessage note,
                         transactions::Transaction& transaction) {
  auto member = static_cast<MemberId>(ticket.high);
  if (member == standing_.self && standing_.drain_target != 0 && !table_.first(holds_prefix(ticket)))
    member = standing_.drain_target;
  if (member != standing_.self) return transaction.cluster.outbound.push_back({member, std::move(note)});
  if (const auto* all = std::get_if<transactions::note::Answer>(&note)) return release(*all, transaction);
  release(std::get<transactions::note::Released>(note), transaction);
}

void SignalRouter::answer(const waiting::Release& release, transactions::Transaction& transaction) {
  reply(*release.ticket, transactions::note::Released{*release.ticket, release.relationship, release.flowfiles},
        transaction);
}

void SignalRouter::release(const transactions::note::Answer& answer, transactions::Transaction& transaction) {
  const std::string prefix = holds_prefix(answer.ticket);
  for (auto key = table_.first(prefix); key; key = table_.next(prefix, *key)) {
    const store::HeldBatch hold = store::HeldBatch::from(table_.get(*key).value());
    table_.erase(*key);
    transaction.unparked.emplace_back(&parking_of(hold.processor), *hold.batch);
    if (!answer.is_accepted) {
      transaction.drops.push_back(
          {transactions::Drop::Kind::terminated, hold.processor, "left to the next primary", *hold.batch});
      continue;
    }
    // The flow may have changed meanwhile.
    transactions::QueueState* place = places_.find(hold.destination);
    if (place != nullptr && place->name.kind == Kind::outbound && !place->actor && place->processor)
      place = &places_.at(Kind::connection, place->name.name);
    if (place != nullptr) {
      transaction.relay(*place, *hold.batch, {.relationship = hold.relationship});
    } else {
      transaction.dead_letters.push_back({hold.processor, "failure",
                                          "its connection went from the flow while it was held",
                                          hold.batch->groups().front().traits->entered, hold.batch});
    }
  }
}

void SignalRouter::release(const transactions::note::Released& released, transactions::Transaction& transaction) {
  const std::string key = hold_key(released.ticket, 0);
  const std::optional<StoredValue> record = table_.get(key);
  if (!record) return;  // they were taken out by hand
  store::HeldBatch hold = store::HeldBatch::from(*record);
  const Siblings all = hold.batch->groups().front();
  Siblings leaving = all.part(0, std::min(all.count, released.proxies.count));
  transaction.unparked.emplace_back(&parking_of(hold.processor), Batch(leaving));
  hold.batch = std::make_shared<Batch>(all.part(leaving.count, all.count - leaving.count));
  hold.batch->empty() ? table_.erase(key) : table_.put(key, hold.record());

  const auto traits = std::make_shared<Traits>(*leaving.traits);
  traits->attributes = released.proxies.traits->attributes;
  leaving.traits = traits;
  transaction.deliver(places_.at(Kind::inbox, hold.processor), Batch(leaving), {.relationship = released.relationship});
}

void SignalRouter::count_payloads(transactions::Transaction& transaction) {
  transaction.cluster.transit = places_.find(store::transit_place());
  const auto lives = [](const auto& it) {
    return !it.payload.empty() && !std::holds_alternative<transactions::note::DrainedDeadLetters>(it.message);
  };
  for (const transactions::OutboundMessage& shipment : transaction.cluster.outbound) {
    if (lives(shipment)) census_.move(way_between(standing_.self, shipment.to), shipment.payload, 1);
  }
  for (const transactions::InboundMessage& consignment : transaction.cluster.inbound) {
    if (lives(consignment)) census_.move(way_between(consignment.from, consignment.to), consignment.payload, -1);
  }
}

}  // namespace sluice::signals

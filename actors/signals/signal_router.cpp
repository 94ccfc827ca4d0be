#include <sluice/actors/signals/signal_router.hpp>
#include <sluice/flows/base/encoding.hpp>

namespace sluice {
namespace {

using Kind = PlaceName::Kind;

constexpr std::string_view last_ticket_key = "n";
constexpr std::size_t notes_per_commit = 1024;
constexpr const char* no_processor = "it came from another node for a processor that the flow no longer has";

std::string holds_prefix(const Uuid& ticket) { return Encoder(Hold::prefix).uuid(ticket).take(); }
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

PlaceName way_between(MemberId from, MemberId to) { return {Kind::transit, fmt::format("{} to {}", from, to)}; }

}  // namespace

/// Acts on one consignment.
class Exchange::Opening {
 public:
  Opening(Exchange& exchange, const Consignment& consignment, Transaction& transaction, TimePoint now,
          SignalBook::Effects& effects)
      : exchange_(exchange), consignment_(consignment), transaction_(transaction), now_(now), effects_(effects) {}

  void operator()(const note::Flowfiles& note) {
    if (!consignment_.damage.empty()) return bury(note.consumer, consignment_.damage);
    Place* place = place_for(note);
    if (place == nullptr) return bury(note.consumer, no_processor);
    transaction_.relay(*place, consignment_.cargo,
                       {.relationship = note.relationship, .retries = note.retries, .faults = note.faults}, note.due);
  }

  void operator()(const note::Counts& note) {
    if (goes_to_keeper(note)) return;
    exchange_.book_.notify(note.updates, now_, effects_);
    if (note.ticket) exchange_.reply(*note.ticket, note::Answer{*note.ticket}, transaction_);
  }

  void operator()(const note::StandIn& note) {
    if (!goes_to_keeper(note)) exchange_.book_.arrive(note.parked, now_, effects_);
  }

  void operator()(const note::Withdrawal& note) {
    if (!goes_to_keeper(note)) exchange_.book_.withdraw_stand_ins(note.ticket, note.count, now_);
  }

  void operator()(const note::Signal& note) {
    if (!goes_to_keeper(note)) exchange_.book_.add_counts(note.counts, now_, effects_);
  }

  void operator()(const note::Answer& note) {
    if (!goes_to_heir()) exchange_.release(note, transaction_);
  }

  void operator()(const note::Released& note) {
    if (!goes_to_heir()) exchange_.release(note, transaction_);
  }

  void operator()(const note::Moves& note) {
    if (!goes_to_heir()) exchange_.census_.add_tally(note.tally);
  }

  /// It is for no member.
  void operator()(const note::State& /*note*/) {}

  void operator()(note::Letters note) {
    note.letters.batch = std::make_shared<Batch>(consignment_.cargo);
    transaction_.inherited_letters.push_back(std::move(note.letters));
  }

  void operator()(const note::Held& note) {
    const Record record{note.fields, std::make_shared<Batch>(consignment_.cargo)};
    if (park(Hold::from(record).processor)) exchange_.table_.put(note.key, record);
  }

  void operator()(const note::Ancestor& note) {
    if (!park(Descendants::decode(note.descendants).processor)) return;
    exchange_.census_.adopt(note.id, note.descendants, consignment_.cargo.groups().front());
  }

  /// If it is for this member, the receiver has put it into the cache.
  void operator()(const note::Cache& /*note*/) { goes_to_heir(); }

 private:
  Place* place_for(const note::Flowfiles& note) const {
    Places& places = exchange_.places_;
    Place* queue =
        places.find(note.place.kind == Kind::inbox ? note.place : PlaceName{Kind::connection, note.place.name});
    if (queue == nullptr || !queue->queue) queue = places.find({Kind::inbox, note.consumer});
    if (queue == nullptr || !queue->queue) return nullptr;
    if (queue->connection == nullptr) return queue;

    const Standing& standing = exchange_.standing_;
    const bool is_for_another =
        note.place.kind == Kind::outbound || consignment_.departure ||
        (exchange_.topology_.stations[*queue->station].primary_only && standing.term.primary != standing.self);
    Place& outbound = places.at(Kind::outbound, queue->name.name);
    return is_for_another && outbound.queue ? &outbound : queue;
  }

  void bury(const std::string& processor, std::string reason) {
    transaction_.dead_letters.push_back(
        {processor, "failure", std::move(reason), now_, std::make_shared<Batch>(consignment_.cargo)});
  }

  bool park(const std::string& processor) {
    Place* parking = exchange_.places_.find({Kind::parked, processor});
    if (parking == nullptr) bury(processor, no_processor);
    if (parking != nullptr) transaction_.parked.emplace_back(parking, consignment_.cargo);
    return parking != nullptr;
  }

  template <class ForKeeper>
  bool goes_to_keeper(const ForKeeper& note) {
    Term keeper = note.term;
    if (const std::optional<Departure>& departure = consignment_.departure) {
      keeper = successor_of(keeper, Testament::decode(departure->testament).successors).value_or(departure->term);
    }
    keeper = exchange_.standing_.keeper_of(keeper);
    if (keeper.primary == exchange_.standing_.self) return false;
    ForKeeper passed = note;
    passed.term = keeper;
    transaction_.shipments.push_back({keeper.primary, std::move(passed)});
    return true;
  }

  bool goes_to_heir() {
    const Standing& standing = exchange_.standing_;
    MemberId heir = consignment_.departure ? consignment_.departure->heir : standing.self;
    // What comes back to a member that drains may be about something that it has handed over.
    if (heir == standing.self && consignment_.departure && standing.heir != 0) heir = standing.heir;
    if (heir != standing.self) transaction_.shipments.push_back({heir, consignment_.note});
    return heir != standing.self;
  }

  Exchange& exchange_;
  const Consignment& consignment_;
  Transaction& transaction_;
  TimePoint now_;
  SignalBook::Effects& effects_;
};

Exchange::Exchange(Standing standing, Table& table, const Topology& topology, Places& places, SignalBook& book,
                   Census& census)
    : standing_(std::move(standing)),
      table_(table),
      topology_(topology),
      places_(places),
      book_(book),
      census_(census) {}

void Exchange::apply(Transaction& transaction, TimePoint now, SignalBook::Effects& effects) {
  send_counts(transaction, now, effects);
  for (const Arrival& arrival : transaction.outcome.arrivals) {
    Parked parked{topology_.stations[*transaction.node].name, arrival.waiter, arrival.flowfiles, now};
    if (const Term keeper = standing_.keeper_of(arrival.flowfiles.traits->term); keeper.primary == standing_.self) {
      book_.arrive(std::move(parked), now, effects);
    } else {
      effects.parked.push_back({parked.processor, parked.flowfiles});
      send_waiter(std::move(parked), keeper, transaction);
    }
  }
  if (transaction.cluster_state) send_state(transaction);
  for (const Consignment& consignment : transaction.consignments) {
    std::visit(Opening(*this, consignment, transaction, now, effects), consignment.note);
  }
}

Uuid Exchange::new_ticket() {
  const std::optional<Record> last = table_.get(last_ticket_key);
  const std::uint64_t number = last ? Decoder(last->bytes).number() + 1 : 0;
  table_.put(last_ticket_key, {Encoder().number(number).take()});
  return {standing_.self, number};
}

void Exchange::hold(const Uuid& ticket, std::uint64_t number, const Hold& hold) {
  table_.put(hold_key(ticket, number), hold.record());
}

void Exchange::send_counts(Transaction& transaction, TimePoint now, SignalBook::Effects& effects) {
  std::vector<SignalUpdate> own;
  std::map<Term, note::Counts> notes;
  for (const SignalUpdate& update : transaction.outcome.signal_updates) {
    const Term keeper = standing_.keeper_of(update.term);
    (keeper.primary == standing_.self ? own : notes[keeper].updates).push_back(update);
  }
  if (!own.empty()) book_.notify(own, now, effects);

  for (std::size_t way = 0; way < transaction.withheld.size(); ++way) {
    const Topology::Station& station = topology_.stations[*transaction.node];
    std::map<Term, Batch> parts;
    for (const Siblings& group : transaction.withheld[way].groups()) {
      parts[standing_.keeper_of(group.traits->term)].append(group);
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
    transaction.shipments.push_back({keeper.primary, std::move(note)});
  }
}

void Exchange::send_waiter(Parked parked, Term keeper, Transaction& transaction) {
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
  transaction.shipments.push_back({keeper.primary, note::StandIn{keeper, std::move(parked)}});
}

void Exchange::send_state(Transaction& transaction) {
  note::State& state = *transaction.cluster_state;
  const Topology::Station& station = topology_.stations[*transaction.node];
  if (station.is_source && !transaction.deliveries.empty()) {
    state.ticket = new_ticket();
    for (std::uint64_t number = 0; const Delivery& delivery : std::exchange(transaction.deliveries, {})) {
      transaction.parked.emplace_back(&parking_of(station.name), *delivery.parcel.batch);
      hold(*state.ticket, number++, {station.name, delivery.queue->name, {}, {}, delivery.parcel.batch});
    }
  }
  transaction.shipments.push_back({0, std::move(state)});
}

bool Exchange::pass_signals(Transaction& transaction, TimePoint now) {
  const Term keeper = standing_.successors.back();
  std::size_t bytes = 0;
  for (std::string position; transaction.shipments.size() < notes_per_commit && bytes < mebibytes(4).bytes;) {
    if (std::optional<SignalRecords> counts = book_.take_counts(now)) {
      for (const auto& [key, record] : counts->records) bytes += record.size();
      transaction.shipments.push_back({keeper.primary, note::Signal{keeper, *std::move(counts)}});
    } else if (std::optional<Parked> parked = book_.take_waiter(position, now)) {
      bytes += Batch(parked->flowfiles).memory_bytes();
      send_waiter(*std::move(parked), keeper, transaction);
    } else {
      break;
    }
  }
  return !transaction.shipments.empty();
}

Consignment Exchange::withdrawal(const std::string& hold_key, const Batch& taken) const {
  const Uuid ticket = Decoder(std::string_view(hold_key).substr(Hold::prefix.size())).uuid();
  return {standing_.self, standing_.self, note::Withdrawal{taken.groups().front().traits->term, ticket, taken.size()}};
}

void Exchange::reply(const Uuid& ticket, Note note, Transaction& transaction) {
  auto member = static_cast<MemberId>(ticket.high);
  if (member == standing_.self && standing_.heir != 0 && !table_.first(holds_prefix(ticket))) member = standing_.heir;
  if (member != standing_.self) return transaction.shipments.push_back({member, std::move(note)});
  if (const auto* all = std::get_if<note::Answer>(&note)) return release(*all, transaction);
  release(std::get<note::Released>(note), transaction);
}

void Exchange::answer(const Release& release, Transaction& transaction) {
  reply(*release.ticket, note::Released{*release.ticket, release.relationship, release.flowfiles}, transaction);
}

void Exchange::release(const note::Answer& answer, Transaction& transaction) {
  const std::string prefix = holds_prefix(answer.ticket);
  for (auto key = table_.first(prefix); key; key = table_.next(prefix, *key)) {
    const Hold hold = Hold::from(table_.get(*key).value());
    table_.erase(*key);
    transaction.unparked.emplace_back(&parking_of(hold.processor), *hold.batch);
    if (!answer.goes_on) {
      transaction.endings.push_back(
          {Ending::Kind::terminated, hold.processor, "left to the next primary", *hold.batch});
      continue;
    }
    // The flow may have changed meanwhile.
    Place* place = places_.find(hold.destination);
    if (place != nullptr && place->name.kind == Kind::outbound && !place->queue && place->station)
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

void Exchange::release(const note::Released& released, Transaction& transaction) {
  const std::string key = hold_key(released.ticket, 0);
  const std::optional<Record> record = table_.get(key);
  if (!record) return;  // they were taken out by hand
  Hold hold = Hold::from(*record);
  const Siblings all = hold.batch->groups().front();
  Siblings leaving = all.part(0, std::min(all.count, released.stand_ins.count));
  transaction.unparked.emplace_back(&parking_of(hold.processor), Batch(leaving));
  hold.batch = std::make_shared<Batch>(all.part(leaving.count, all.count - leaving.count));
  hold.batch->empty() ? table_.erase(key) : table_.put(key, hold.record());

  const auto traits = std::make_shared<Traits>(*leaving.traits);
  traits->attributes = released.stand_ins.traits->attributes;
  leaving.traits = traits;
  transaction.deliver(places_.at(Kind::inbox, hold.processor), Batch(leaving), {.relationship = released.relationship});
}

void Exchange::count_cargo(Transaction& transaction) {
  transaction.transit = places_.find(transit_place());
  const auto lives = [](const auto& it) {
    return !it.cargo.empty() && !std::holds_alternative<note::Letters>(it.note);
  };
  for (const Shipment& shipment : transaction.shipments) {
    if (lives(shipment)) census_.move(way_between(standing_.self, shipment.to), shipment.cargo, 1);
  }
  for (const Consignment& consignment : transaction.consignments) {
    if (lives(consignment)) census_.move(way_between(consignment.from, consignment.to), consignment.cargo, -1);
  }
}

}  // namespace sluice

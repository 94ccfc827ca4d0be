#include <algorithm>
#include <set>

#include <sluice/actors/signals/signal_router.hpp>
#include <sluice/flows/base/encoding.hpp>

namespace sluice::signals {
namespace {

using Kind = QueueName::Kind;

constexpr std::string_view last_ticket_key = "n";
constexpr std::size_t messages_per_commit = 1024;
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

/// Held flowfiles and their proxies stand for one another in any order, unless each has attributes of its own.
bool are_interchangeable(const Siblings& flowfiles) {
  return !flowfiles.traits->attributes || flowfiles.traits->attributes->column_rows == 0;
}

std::vector<std::uint64_t> serials_of(const Siblings& flowfiles) {
  std::vector<std::uint64_t> serials;
  serials.reserve(flowfiles.count);
  for (const Row& row : flowfiles.rows()) serials.push_back(row.serial);
  return serials;
}

/// Those that have one of the serials, and the others.
std::pair<Siblings, Siblings> divide(const Siblings& all, const std::vector<std::uint64_t>& serials) {
  const std::set<std::uint64_t> picked(serials.begin(), serials.end());
  const auto rows = std::make_shared<std::vector<Row>>(all.rows().begin(), all.rows().end());
  const std::size_t others =
      std::ranges::stable_partition(*rows, [&](const Row& row) { return picked.contains(row.serial); }).size();
  return {{all.traits, rows, 0, all.count - others}, {all.traits, rows, all.count - others, others}};
}

QueueName transit_queue(MemberId from, MemberId to) { return {Kind::transit, fmt::format("{} to {}", from, to)}; }

}  // namespace

/// Acts on one inbound message.
class SignalRouter::InboundHandler {
 public:
  InboundHandler(SignalRouter& router, const transactions::InboundMessage& inbound,
                 transactions::Transaction& transaction, TimePoint now, waiting::SignalTable::Effects& effects)
      : router_(router), inbound_(inbound), transaction_(transaction), now_(now), effects_(effects) {}

  void operator()(const transactions::message::Flowfiles& message) {
    if (!inbound_.damage.empty()) return dead_letter(message.consumer, inbound_.damage);
    transactions::QueueState* queue = queue_for(message);
    if (queue == nullptr) return dead_letter(message.consumer, no_processor);
    transaction_.relay(*queue, inbound_.payload,
                       {.relationship = message.relationship, .retries = message.retries, .faults = message.faults},
                       message.due);
  }

  void operator()(const transactions::message::Counts& message) {
    if (forward_to_signal_owner(message)) return;
    router_.signals_.notify(message.updates, now_, effects_);
    if (message.ticket) router_.reply(*message.ticket, transactions::message::Answer{*message.ticket}, transaction_);
  }

  void operator()(const transactions::message::ProxyWaiter& message) {
    if (forward_to_signal_owner(message)) return;
    const waiting::ParkedWaiter& parked = message.parked;
    const Arrival arrival{parked.waiter, parked.flowfiles};
    router_.signals_.arrive({parked.processor, parked.since, parked.ticket}, {&arrival, 1}, now_, effects_);
  }

  void operator()(const transactions::message::Withdrawal& message) {
    if (!forward_to_signal_owner(message)) router_.withdraw_proxies(message, now_);
  }

  void operator()(const transactions::message::Signal& message) {
    if (!forward_to_signal_owner(message)) router_.signals_.add_counts(message.counts, now_, effects_);
  }

  void operator()(const transactions::message::Answer& message) {
    if (!forward_to_drain_target()) router_.release(message, transaction_);
  }

  void operator()(const transactions::message::Released& message) {
    if (!forward_to_drain_target()) router_.release(message, transaction_);
  }

  void operator()(const transactions::message::Moves& message) {
    if (!forward_to_drain_target()) router_.descendants_.add_remote_changes(message.changes);
  }

  /// It is for no member.
  void operator()(const transactions::message::State& /*message*/) {}

  void operator()(transactions::message::DrainedDeadLetters message) {
    message.letters.batch = std::make_shared<Batch>(inbound_.payload);
    transaction_.cluster.inherited_dead_letters.push_back(std::move(message.letters));
  }

  void operator()(const transactions::message::Held& message) {
    const StoredValue record{message.fields, std::make_shared<Batch>(inbound_.payload)};
    if (park(store::HeldBatch::from(record).processor)) router_.table_.put(message.key, record);
  }

  void operator()(const transactions::message::Ancestor& message) {
    if (!park(waiting::Descendants::decode(message.descendants).processor)) return;
    router_.descendants_.adopt(message.id, message.descendants, inbound_.payload.groups().front());
  }

  /// If it is for this member, the receiver has put it into the cache.
  void operator()(const transactions::message::Cache& /*message*/) { forward_to_drain_target(); }

 private:
  transactions::QueueState* queue_for(const transactions::message::Flowfiles& message) const {
    transactions::QueueStates& queues = router_.queues_;
    transactions::QueueState* queue = queues.find(
        message.queue.kind == Kind::inbox ? message.queue : QueueName{Kind::connection, message.queue.name});
    if (queue == nullptr || !queue->actor) queue = queues.find({Kind::inbox, message.consumer});
    if (queue == nullptr || !queue->actor) return nullptr;
    if (queue->connection == nullptr) return queue;

    const store::MembershipRecord& membership = router_.membership_;
    const bool is_for_another =
        message.queue.kind == Kind::outbound || inbound_.departure ||
        (router_.topology_.processors[*queue->processor].primary_only && membership.term.primary != membership.self);
    transactions::QueueState& outbound = queues.at(Kind::outbound, queue->name.name);
    return is_for_another && outbound.actor ? &outbound : queue;
  }

  void dead_letter(const std::string& processor, std::string reason) {
    transaction_.dead_letters.push_back(
        {processor, "failure", std::move(reason), now_, std::make_shared<Batch>(inbound_.payload)});
  }

  bool park(const std::string& processor) {
    transactions::QueueState* parking = router_.queues_.find({Kind::parked, processor});
    if (parking == nullptr) dead_letter(processor, no_processor);
    if (parking != nullptr) transaction_.parked.emplace_back(parking, inbound_.payload);
    return parking != nullptr;
  }

  template <class ForOwner>
  bool forward_to_signal_owner(const ForOwner& message) {
    Term owner = message.term;
    if (const std::optional<transactions::Departure>& departure = inbound_.departure) {
      owner = store::successor_of(owner, transactions::DrainRecord::decode(departure->drain_record).successors)
                  .value_or(departure->term);
    }
    owner = router_.membership_.signal_owner_term(owner);
    if (owner.primary == router_.membership_.self) return false;
    ForOwner passed = message;
    passed.term = owner;
    transaction_.cluster.outbound.push_back({owner.primary, std::move(passed)});
    return true;
  }

  bool forward_to_drain_target() {
    const store::MembershipRecord& membership = router_.membership_;
    MemberId drain_target = inbound_.departure ? inbound_.departure->drain_target : membership.self;
    // What comes back to a member that drains may be about something that it has moved to its drain target.
    if (drain_target == membership.self && inbound_.departure && membership.drain_target != 0)
      drain_target = membership.drain_target;
    if (drain_target != membership.self) transaction_.cluster.outbound.push_back({drain_target, inbound_.message});
    return drain_target != membership.self;
  }

  SignalRouter& router_;
  const transactions::InboundMessage& inbound_;
  transactions::Transaction& transaction_;
  TimePoint now_;
  waiting::SignalTable::Effects& effects_;
};

SignalRouter::SignalRouter(store::MembershipRecord membership, Table& table, const store::Topology& topology,
                           transactions::QueueStates& queues, waiting::SignalTable& signals,
                           waiting::DescendantTracker& tracker)
    : membership_(std::move(membership)),
      table_(table),
      topology_(topology),
      queues_(queues),
      signals_(signals),
      descendants_(tracker) {}

void SignalRouter::apply(transactions::Transaction& transaction, TimePoint now,
                         waiting::SignalTable::Effects& effects) {
  send_counts(transaction, now, effects);
  const std::vector<Arrival>& arrivals = transaction.outcome.arrivals;
  const auto owner_of = [&](const Arrival& it) { return membership_.signal_owner_term(it.flowfiles.traits->term); };
  const auto is_own = [&](const Arrival& it) { return owner_of(it).primary == membership_.self; };
  for (auto arrival = arrivals.begin(); arrival != arrivals.end();) {
    const std::string& processor = topology_.processors[*transaction.node].name;
    if (const auto end = std::find_if_not(arrival, arrivals.end(), is_own); end != arrival) {
      signals_.arrive({processor, now}, {std::exchange(arrival, end), end}, now, effects);
      continue;
    }
    append(effects.parked, processor, arrival->flowfiles);
    send_waiter({processor, arrival->waiter, arrival->flowfiles, now}, owner_of(*arrival), transaction);
    ++arrival;
  }
  if (transaction.cluster.primary_state) send_state(transaction);
  for (const transactions::InboundMessage& inbound : transaction.cluster.inbound) {
    std::visit(InboundHandler(*this, inbound, transaction, now, effects), inbound.message);
  }
}

Uuid SignalRouter::new_ticket() {
  const std::optional<StoredValue> last = table_.get(last_ticket_key);
  const std::uint64_t number = last ? Decoder(last->bytes).number() + 1 : 0;
  table_.put(last_ticket_key, {Encoder().number(number).take()});
  return {membership_.self, number};
}

void SignalRouter::hold(const Uuid& ticket, std::uint64_t number, const store::HeldBatch& hold) {
  table_.put(hold_key(ticket, number), hold.record());
}

void SignalRouter::send_counts(transactions::Transaction& transaction, TimePoint now,
                               waiting::SignalTable::Effects& effects) {
  std::vector<SignalUpdate> own;
  std::map<Term, transactions::message::Counts> messages;
  for (const SignalUpdate& update : transaction.outcome.signal_updates) {
    const Term owner = membership_.signal_owner_term(update.term);
    (owner.primary == membership_.self ? own : messages[owner].updates).push_back(update);
  }
  if (!own.empty()) signals_.notify(own, now, effects);

  for (std::size_t relationship = 0; relationship < transaction.cluster.withheld.size(); ++relationship) {
    const store::Topology::ProcessorInfo& processor = topology_.processors[*transaction.node];
    std::map<Term, Batch> parts;
    for (const Siblings& group : transaction.cluster.withheld[relationship].groups()) {
      parts[membership_.signal_owner_term(group.traits->term)].append(group);
    }
    for (auto& [owner, part] : parts) {
      std::optional<Uuid>& ticket = messages[owner].ticket;
      if (!ticket) ticket = new_ticket();
      transaction.parked.emplace_back(&parking_of(processor.name), part);
      hold(*ticket, relationship,
           {processor.name,
            {Kind::inbox, processor.name},
            processor.relationships[relationship],
            {},
            std::make_shared<Batch>(std::move(part))});
    }
  }
  for (auto& [owner, message] : messages) {
    message.term = owner;
    transaction.cluster.outbound.push_back({owner.primary, std::move(message)});
  }
}

void SignalRouter::send_waiter(waiting::ParkedWaiter parked, Term owner, transactions::Transaction& transaction) {
  parked.flowfiles = Batch(parked.flowfiles).compacted().groups().front();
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
  transaction.cluster.outbound.push_back({owner.primary, transactions::message::ProxyWaiter{owner, std::move(parked)}});
}

void SignalRouter::send_state(transactions::Transaction& transaction) {
  transactions::message::State& state = *transaction.cluster.primary_state;
  const store::Topology::ProcessorInfo& processor = topology_.processors[*transaction.node];
  if (processor.is_source && !transaction.deliveries.empty()) {
    state.ticket = new_ticket();
    for (std::uint64_t number = 0; const transactions::Delivery& delivery : std::exchange(transaction.deliveries, {})) {
      transaction.parked.emplace_back(&parking_of(processor.name), *delivery.entry.batch);
      hold(*state.ticket, number++, {processor.name, delivery.queue->name, {}, {}, delivery.entry.batch});
    }
  }
  transaction.cluster.outbound.push_back({0, std::move(state)});
}

bool SignalRouter::transfer_signals(transactions::Transaction& transaction, TimePoint now) {
  const Term owner = membership_.successors.back();
  std::size_t bytes = 0;
  while (transaction.cluster.outbound.size() < messages_per_commit && bytes < mebibytes(4).bytes) {
    if (std::optional<waiting::SignalRecords> counts = signals_.take_counts(now)) {
      for (const auto& [key, record] : counts->records) bytes += record.size();
      transaction.cluster.outbound.push_back({owner.primary, transactions::message::Signal{owner, *std::move(counts)}});
    } else if (std::vector<waiting::ParkedWaiter> waiters = signals_.take_waiters(now); !waiters.empty()) {
      for (waiting::ParkedWaiter& parked : waiters) {
        bytes += waiting::WaiterEntry::of(parked.waiter, parked.flowfiles, {}).flowfile_bytes * parked.flowfiles.count;
        send_waiter(std::move(parked), owner, transaction);
      }
    } else {
      break;
    }
  }
  return !transaction.cluster.outbound.empty();
}

transactions::InboundMessage SignalRouter::withdrawal(const std::string& hold_key, const Batch& taken) const {
  const Uuid ticket = Decoder(std::string_view(hold_key).substr(store::HeldBatch::prefix.size())).uuid();
  const Siblings& flowfiles = taken.groups().front();
  transactions::message::Withdrawal message{flowfiles.traits->term, ticket, taken.size()};
  for (const Siblings& group : taken.groups()) {
    if (!are_interchangeable(group)) std::ranges::copy(serials_of(group), std::back_inserter(message.serials));
  }
  return {membership_.self, membership_.self, std::move(message)};
}

void SignalRouter::withdraw_proxies(const transactions::message::Withdrawal& withdrawal, TimePoint now) {
  const std::optional<waiting::ParkedWaiter> parked = signals_.proxies_with(withdrawal.ticket);
  if (!parked) return;
  const Siblings& all = parked->flowfiles;
  signals_.withdraw(*parked,
                    withdrawal.serials.empty() ? all.part(0, all.count - std::min(all.count, withdrawal.count))
                                               : divide(all, withdrawal.serials).second,
                    now);
}

void SignalRouter::reply(const Uuid& ticket, transactions::ClusterMessage message,
                         transactions::Transaction& transaction) {
  auto member = static_cast<MemberId>(ticket.high);
  if (member == membership_.self && membership_.drain_target != 0 && !table_.first(holds_prefix(ticket)))
    member = membership_.drain_target;
  if (member != membership_.self) return transaction.cluster.outbound.push_back({member, std::move(message)});
  if (const auto* all = std::get_if<transactions::message::Answer>(&message)) return release(*all, transaction);
  release(std::get<transactions::message::Released>(message), transaction);
}

void SignalRouter::answer(const waiting::Release& release, transactions::Transaction& transaction) {
  reply(*release.ticket, transactions::message::Released{*release.ticket, release.relationship, release.flowfiles},
        transaction);
}

void SignalRouter::release(const transactions::message::Answer& answer, transactions::Transaction& transaction) {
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
    transactions::QueueState* queue = queues_.find(hold.destination);
    if (queue != nullptr && queue->name.kind == Kind::outbound && !queue->actor && queue->processor)
      queue = &queues_.at(Kind::connection, queue->name.name);
    if (queue != nullptr) {
      transaction.relay(*queue, *hold.batch, {.relationship = hold.relationship});
    } else {
      transaction.dead_letters.push_back({hold.processor, "failure",
                                          "its connection went from the flow while it was held",
                                          hold.batch->groups().front().traits->entered, hold.batch});
    }
  }
}

void SignalRouter::release(const transactions::message::Released& released, transactions::Transaction& transaction) {
  const std::string key = hold_key(released.ticket, 0);
  const std::optional<StoredValue> record = table_.get(key);
  if (!record) return;  // they were taken out by hand
  store::HeldBatch hold = store::HeldBatch::from(*record);
  const Siblings all = hold.batch->groups().front();
  const std::size_t count = std::min(all.count, released.proxies.count);
  auto [leaving, rest] = are_interchangeable(all) ? std::pair(all.part(0, count), all.part(count, all.count - count))
                                                  : divide(all, serials_of(released.proxies));
  if (leaving.count == 0) return;
  transaction.unparked.emplace_back(&parking_of(hold.processor), Batch(leaving));
  hold.batch = std::make_shared<Batch>(rest);
  hold.batch->empty() ? table_.erase(key) : table_.put(key, hold.record());

  const auto traits = std::make_shared<Traits>(*leaving.traits);
  traits->attributes = released.proxies.traits->attributes;
  leaving.traits = traits;
  transaction.deliver(queues_.at(Kind::inbox, hold.processor), Batch(leaving), {.relationship = released.relationship});
}

void SignalRouter::count_payloads(transactions::Transaction& transaction) {
  transaction.cluster.transit = queues_.find(store::transit_queue());
  const auto has_live_flowfiles = [](const auto& it) {
    return !it.payload.empty() && !std::holds_alternative<transactions::message::DrainedDeadLetters>(it.message);
  };
  for (const transactions::OutboundMessage& message : transaction.cluster.outbound) {
    if (has_live_flowfiles(message)) descendants_.move(transit_queue(membership_.self, message.to), message.payload, 1);
  }
  for (const transactions::InboundMessage& inbound : transaction.cluster.inbound) {
    if (has_live_flowfiles(inbound)) descendants_.move(transit_queue(inbound.from, inbound.to), inbound.payload, -1);
  }
}

}  // namespace sluice::signals

#include <algorithm>

#include <sluice/actors/cluster/membership.hpp>
#include <sluice/actors/cluster/primary_state.hpp>
#include <sluice/actors/cluster/store_drain.hpp>
#include <sluice/actors/cluster/transfer/load_balancer.hpp>
#include <sluice/actors/cluster/transfer/message_receiver.hpp>
#include <sluice/actors/cluster/transfer/message_sender.hpp>
#include <sluice/flows/base/spelling.hpp>

namespace sluice::cluster {
namespace {

std::set<MemberId> members_with_unconfirmed(const store::Store& store) {
  std::set<MemberId> members;
  store::read_outbox_keys(store, [&](MemberId to, std::uint64_t) { return members.insert(to), true; });
  return members;
}

store::Changes erasing_cluster_records(const store::Store& store) {
  store::Changes changes;
  store.scan_keys(store::cluster_prefix, {},
                  [&](std::string_view key) { return changes.emplace(key, std::nullopt), true; });
  return changes;
}

void commit(store::Store& store, const store::MembershipRecord& membership, store::Changes changes = {}) {
  membership.write(changes);
  store.commit(changes);
}

bool is_primary_only(const Node& node) { return node.primary_only; }

}  // namespace

void clear_former_membership(store::Store& store) {
  const std::optional<store::MembershipRecord> membership = store::MembershipRecord::read(store);
  if (!membership) return;
  if (!membership->has_left) {
    throw Error(
        "the data directory belongs to a node of a cluster: run it with --cluster and --node, or drain that node "
        "first");
  }
  store.commit(erasing_cluster_records(store));
}

void Membership::join(store::Store& store, const std::string& directory_identity) {
  if (self_ != 0) return;
  ClusterLink::JoinResult joined = link_.join(directory_identity);
  std::optional<store::MembershipRecord> membership = store::MembershipRecord::read(store);
  if (!membership || membership->cluster != joined.cluster || membership->self != joined.self) {
    if (membership && !(store::read_totals(store).empty() && members_with_unconfirmed(store).empty())) {
      throw Error(
          "the data directory holds the unfinished work of a node that this cluster does not know, or has forgotten. "
          "Look at it with `sluice status`, and start the node on a new directory");
    }
    membership = store::MembershipRecord{joined.cluster, joined.self};
    commit(store, *membership, erasing_cluster_records(store));
  }
  self_ = joined.self;
  is_leaving_ = membership->drain_target != 0;
  set_view(std::move(joined.view));
}

void Membership::reconcile(runtime::Runtime& runtime, const std::function<bool(const std::string&)>& is_running) {
  store::Store& store = runtime.store;
  const std::shared_ptr<const ClusterView> now = view();
  const auto pass_signals = [&](store::MembershipRecord& membership) {
    if (!membership.is_transferring_signals) return;
    admin::StoreEditor editor(store, runtime.topology, runtime.environment, runtime.logger);
    for (transactions::Transaction part;
         editor.wait_coordinator().exchange()->transfer_signals(part, runtime.environment.now());) {
      editor.commit(std::exchange(part, {}));
    }
    membership.is_transferring_signals = false;
    commit(store, membership);
  };

  store::MembershipRecord membership = store::MembershipRecord::read(store).value();
  pass_signals(membership);
  if (now->term > membership.term) {
    membership.term = now->term;
    membership.is_transferring_signals = membership.term.primary != self_;
    if (membership.is_transferring_signals) membership.successors.push_back(membership.term);
    commit(store, membership);
    pass_signals(membership);
  }
  reconciled_term_ = membership.term.number;

  const bool drains = std::exchange(is_drain_requested_, false);
  if (drains && membership.drain_target == 0) {
    membership.drain_target = now->members.at(self_).drains_to.value();
    commit(store, membership);
  }
  admin::StoreEditor editor(store, runtime.topology, runtime.environment, runtime.logger);
  for (const store::Topology::ProcessorInfo& processor : runtime.topology.processors) {
    if (!processor.primary_only || is_running(processor.name)) continue;
    if (const Term led = led_; led.number != 0 && processor.has_cluster_state)
      adopt_cluster_state(editor, processor, led, state_);
    if (membership.term.primary != self_) send_input_to_primary(editor, runtime.topology, processor);
  }
  if (!drains) return;
  // Others go on sending here what needs the cache, until it is known who has it.
  drain_store(editor, membership.drain_target,
              current_owner(now->cache_owner, *now) == self_ ? &runtime.shared_state : nullptr);
  if (!store::read_totals(store).empty() || !members_with_unconfirmed(store).empty()) return;
  membership.has_left = true;
  commit(store, membership);
  drain_record_ =
      transactions::DrainRecord{store::read_watermarks(store, store::Watermark::received), membership.successors}
          .encode();
}

void Membership::attach(const TransferAddresses& actors) {
  const std::lock_guard lock(mutex_);
  actors_ = &actors;
}

void Membership::detach(const TransferAddresses& actors) {
  const std::lock_guard lock(mutex_);
  if (actors_ == &actors) actors_ = nullptr;
}

void Membership::receive(MemberId from, std::string message) {
  const std::lock_guard lock(mutex_);
  if (actors_ == nullptr) return;
  // Nothing more is accepted from a member that has left: its drain record is final, or it was forgotten.
  if (const auto sender = view_->members.find(from); sender != view_->members.end() && sender->second.departure) return;
  if (is_receipt(message)) return actors_->sender.send(MessageSender::ReceiptArrived{from, std::move(message)});
  actors_->receiver.send(MessageReceiver::PacketArrived{from, std::move(message)});
}

void Membership::on_state_stored(std::uint64_t number, bool is_stored) {
  const std::lock_guard lock(mutex_);
  if (actors_ != nullptr) actors_->sender.send(MessageSender::StateStored{number, is_stored});
}

void Membership::set_view(ClusterView view) {
  const std::lock_guard lock(mutex_);
  term_ = view.term;
  view_ = std::make_shared<const ClusterView>(std::move(view));
  if (actors_ == nullptr) return;
  actors_->sender.send(MessageSender::ViewChanged{});
  actors_->balancer.send(LoadBalancer::ViewChanged{});
}

std::shared_ptr<const ClusterView> Membership::view() const {
  const std::lock_guard lock(mutex_);
  return view_;
}

std::string Membership::name_of(MemberId member) const {
  if (member == 0) return "ZooKeeper";
  const std::lock_guard lock(mutex_);
  const auto found = view_->members.find(member);
  return found != view_->members.end() ? "node " + found->second.name : fmt::format("member {}", member);
}

void Membership::lead(const StateRecords& state) {
  const Term term = term_;
  if (term.primary != self_) throw Outage("another node is the primary by now");
  if (led_.load() == term) return;
  engine_.restart_processors(is_primary_only, [&] {
    state_ = state;
    led_ = term;
    must_stop_leading_ = true;
  });
}

void Membership::follow() {
  led_ = Term{};
  if (!must_stop_leading_ && reconciled_term_ == term_.load().number) return;
  engine_.restart_processors(is_primary_only, [&] {
    state_.clear();
    must_stop_leading_ = false;
  });
}

/// Work that the next round of a drain would have to interrupt, or could not move.
std::string Membership::unfinished_work() {
  for (const ProcessorStatistics& processor : engine_.statistics().processors) {
    if (processor.tasks_at_work > 0) return fmt::format("a task of {}", quote(processor.name));
  }
  const std::shared_ptr<const store::Store> open_store = engine_.store_to_read();
  const store::Store& store = *open_store;
  if (const auto source = engine_.wake_claiming_sources())
    return fmt::format("{} to take what it has claimed", quote(*source));
  const std::map<QueueName, store::QueueTotal> totals = store::read_totals(store);
  const std::set<MemberId> unconfirmed = members_with_unconfirmed(store);
  if (unconfirmed.empty() || totals.size() > totals.count(store::transit_queue())) return {};
  return fmt::format("{} to confirm what it was sent", name_of(*unconfirmed.begin()));
}

ClusterNode::DrainProgress Membership::continue_drain() {
  const std::shared_ptr<const ClusterView> now = view();
  if (!now->members.at(self_).drains_to || now->term.primary == self_) return {.waits_for = "another primary"};
  if (!is_leaving_) {
    // From here on this node accepts no messages. That would hold up the others for as long as it waits for a
    // disconnected node.
    for (const MemberId unconfirmed : members_with_unconfirmed(*engine_.store_to_read())) {
      const auto found = now->members.find(unconfirmed);
      if (found != now->members.end() && !found->second.is_connected && !found->second.departure)
        return {.waits_for = fmt::format("{} to come back", name_of(unconfirmed))};
    }
  }
  is_leaving_ = true;
  led_ = Term{};
  if (std::string work = unfinished_work(); !work.empty()) return {.waits_for = std::move(work)};

  engine_.restart_processors([](const Node&) { return true; }, [&] { is_drain_requested_ = true; });
  if (drain_record_) return {drain_record_};
  for (const auto& [queue, total] : store::read_totals(*engine_.store_to_read())) {
    if (queue != store::transit_queue())
      return {.waits_for = fmt::format("{} flowfiles {}", total.load.count, queue.where())};
  }
  return {.waits_for = "the others to confirm what they were sent"};
}

std::map<MemberId, PeerTraffic> Membership::traffic() const {
  const std::lock_guard lock(mutex_);
  std::map<MemberId, PeerTraffic> traffic = traffic_;
  traffic.erase(0);
  return traffic;
}

void Membership::count_sent(MemberId to, std::uint64_t flowfiles) {
  const std::lock_guard lock(mutex_);
  traffic_[to].flowfiles_sent += flowfiles;
}

void Membership::count_received(MemberId from, std::uint64_t flowfiles) {
  const std::lock_guard lock(mutex_);
  traffic_[from].flowfiles_received += flowfiles;
}

void Membership::set_unconfirmed(MemberId to, std::uint64_t messages) {
  const std::lock_guard lock(mutex_);
  traffic_[to].unconfirmed = messages;
}

void Membership::set_trouble(MemberId with, std::string trouble) {
  const std::lock_guard lock(mutex_);
  traffic_[with].trouble = std::move(trouble);
}

}  // namespace sluice::cluster

#include <algorithm>

#include <sluice/actors/cluster/membership.hpp>
#include <sluice/actors/cluster/transfer/load_balancer.hpp>
#include <sluice/actors/cluster/transfer/message_receiver.hpp>
#include <sluice/actors/cluster/transfer/message_sender.hpp>

namespace sluice::cluster {
namespace {

/// Flowfiles on the way pass two commits and the link. To keep all three busy, this many times a queue's threshold may
/// be there or on the way to it.
constexpr std::uint64_t stages = 3;

/// What is on the way to a node that dies waits for it, so the amount is limited.
constexpr Load most_on_the_way{100'000, mebibytes(48).bytes};

/// A member reports when a queue has room again, but not when its disk has, and a report may be lost. So a report of
/// this age is requested again.
constexpr Duration time_to_stale = std::chrono::milliseconds(500);

}  // namespace

LoadBalancer::LoadBalancer(runtime::Runtime& runtime, Membership& membership, const TransferAddresses& transfer)
    : runtime_(runtime),
      membership_(membership),
      transfer_(transfer),
      member_(runtime.membership_record->self),
      view_(membership.view()) {}

std::size_t LoadBalancer::add_lane(const Connection& connection, bool in_cycle) {
  lanes_.push_back({&connection, &runtime_.queues.at(QueueName::Kind::outbound, connection.name),
                    &runtime_.queues.at(QueueName::Kind::connection, connection.name), in_cycle,
                    Partitioner(connection, runtime_.topology.processors[connection.to], member_)});
  return lanes_.size() - 1;
}

void LoadBalancer::on(host::Start) {
  for (const Lane& lane : lanes_) lane.outbound->actor.send(queues::QueueActor::ConsumerRunning{true});
  on(ViewChanged{});
}

void LoadBalancer::on(ViewChanged) {
  view_ = membership_.view();
  work();
}

void LoadBalancer::on(Leased leased) {
  Lane& lane = lanes_[leased.lane];
  lane.entries = std::move(leased.entries);
  lane.has_asked = false;
  work();
}

void LoadBalancer::on(Credit credit) {
  for (Lane& lane : lanes_) {
    const auto confirmed = credit.confirmed.find(lane.connection->name);
    if (confirmed != credit.confirmed.end())
      lane.on_the_way[credit.member] = runtime::subtract_credit(lane.on_the_way[credit.member], confirmed->second);
  }
  credit.time = runtime_.environment.now();
  reported_[credit.member] = std::move(credit);
  work();
}

void LoadBalancer::on(QueueShrank) {
  transfer_.receiver.send(MessageReceiver::QueueShrank{});
  work();
}

void LoadBalancer::on(host::Accepted) {
  awaits_accepted_ = false;
  work();
}

void LoadBalancer::work() {
  if (runtime_.is_pausing_or_stopping() || awaits_accepted_ || membership_.is_leaving()) return;
  transactions::Transaction transaction;
  std::set<MemberId> wanted;
  for (Lane& lane : lanes_) {
    serve(lane, transaction, wanted);
    if (!lane.entries.empty() || std::exchange(lane.has_asked, true)) continue;
    lane.outbound->actor.send(queues::QueueActor::Demand{1, runtime::max_batch.count});
  }
  wanted.erase(member_);
  if (wanted != wanted_) transfer_.sender.send(MessageSender::AwaitingRoom{wanted_ = std::move(wanted)});
  if (transaction.progress.empty()) return;
  transaction.on_accepted = [self = self_] { self.send(host::Accepted{}); };
  awaits_accepted_ = true;
  runtime_.submit(std::move(transaction));
}

void LoadBalancer::serve(Lane& lane, transactions::Transaction& transaction, std::set<MemberId>& wanted) {
  Batch batch;
  std::size_t entries = 0;
  for (; entries < lane.entries.size() && batch.load().bytes < runtime::max_batch.bytes; ++entries) {
    batch.append(lane.entries[entries].rest());
  }
  if (entries == 0) return;
  Partitioner::Partitioning result =
      lane.partitioner.partition(batch, *view_, [&](MemberId member) { return destination_of(lane, member); });
  wanted.merge(result.without_room);
  if (result.must_wait) return;
  const TimePoint now = runtime_.environment.now();
  for (const MemberId member : result.skipped) {
    const auto reported = reported_.find(member);
    if (reported == reported_.end() || abs(now - reported->second.time) < time_to_stale) continue;
    reported->second.time = now;
    transfer_.sender.send(MessageSender::RequestReceipt{member});
  }

  for (; entries > 0; --entries, lane.entries.pop_front()) {
    transaction.progress.push_back(transactions::InputProgress::all_of(*lane.outbound, lane.entries.front()));
  }
  for (auto& [member, part] : result.parts) send(lane, member, std::move(part), transaction);
}

Partitioner::Destination LoadBalancer::destination_of(const Lane& lane, MemberId member) const {
  Load queued = member == member_ ? lane.queue->load() : Load{};
  Partitioner::Destination end;
  if (const auto reported = reported_.find(member); reported != reported_.end()) {
    const auto depth = reported->second.depths.find(lane.connection->name);
    if (depth != reported->second.depths.end()) queued = depth->second;
    end.is_low_on_disk = reported->second.is_low_on_disk;
  }
  const auto sent = lane.on_the_way.find(member);
  const Load on_the_way = sent != lane.on_the_way.end() ? sent->second : Load{};
  (end.load = queued) += on_the_way;

  const Connection& connection = *lane.connection;
  const bool is_full =
      fills(queued, connection.max_count, connection.max_size) ||
      fills({end.load.count / stages, end.load.bytes / stages}, connection.max_count, connection.max_size);
  // Movement inside a cycle is never held up by its queues.
  end.has_room = (lane.in_cycle || !is_full) && !fills(on_the_way, most_on_the_way.count, {most_on_the_way.bytes});
  return end;
}

void LoadBalancer::send(Lane& lane, MemberId member, Batch batch, transactions::Transaction& transaction) {
  const Connection& connection = *lane.connection;
  const Node& consumer = runtime_.flow.nodes[connection.to];
  if (member == member_) {
    // What is bound to this node goes by the inbox, which a processor serves on any node.
    const bool is_shut = consumer.primary_only && view_->term.primary != member_;
    transactions::QueueState& queue = is_shut ? runtime_.queues.at(QueueName::Kind::inbox, consumer.name) : *lane.queue;
    const std::size_t share = (batch.size() + consumer.tasks - 1) / consumer.tasks;
    for (std::size_t first = 0; first < batch.size(); first += share)
      transaction.relay(queue, batch.part(first, share));
    return;
  }
  lane.on_the_way[member] += batch.load();
  transaction.cluster.transfers.push_back({true, consumer.name, "to " + membership_.name_of(member), batch});
  transaction.cluster.outbound.push_back(
      {member, transactions::message::Flowfiles{lane.queue->name, consumer.name, connection.balance.compression},
       std::move(batch)});
}

}  // namespace sluice::cluster

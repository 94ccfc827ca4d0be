#include <sluice/actors/cluster/membership.hpp>
#include <sluice/actors/cluster/transfer/load_balancer.hpp>
#include <sluice/actors/cluster/transfer/message_receiver.hpp>
#include <sluice/actors/cluster/transfer/message_sender.hpp>
#include <sluice/actors/cluster/transfer/transfer_actors.hpp>

namespace sluice::cluster {

TransferActors::TransferActors(runtime::Runtime& runtime, Membership& membership)
    : runtime_(runtime), membership_(membership) {}

TransferActors::~TransferActors() = default;

void TransferActors::spawn() {
  runtime_.membership_record = store::MembershipRecord::read(runtime_.store);
  for (std::size_t index = 0; index < runtime_.flow.connections.size(); ++index) {
    const Connection& connection = runtime_.flow.connections[index];
    runtime_.is_balanced[index] = Partitioner::is_needed(connection, runtime_.topology.processors[connection.to]) ||
                                  runtime_.queues.at(QueueName::Kind::outbound, connection.name).count > 0;
  }
  balancer_ = std::make_unique<LoadBalancer>(runtime_, membership_, addresses_);
  sender_ = std::make_unique<MessageSender>(runtime_, membership_, addresses_);
  receiver_ = std::make_unique<MessageReceiver>(runtime_, membership_);
  addresses_ = {balancer_->address(), sender_->address(), receiver_->address()};
}

TransferActors::Lane TransferActors::add_lane(const Connection& connection, bool in_cycle) {
  const host::Address<LoadBalancer> balancer = addresses_.balancer;
  return {[balancer, lane = balancer_->add_lane(connection, in_cycle)](std::deque<store::QueueEntry> entries) {
            balancer.send(LoadBalancer::Leased{lane, std::move(entries)});
          },
          [balancer](Load) { balancer.send(LoadBalancer::QueueShrank{}); }};
}

void TransferActors::destroy() {
  balancer_.reset();
  sender_.reset();
  receiver_.reset();
}

void TransferActors::start() {
  membership_.attach(addresses_);
  addresses_.balancer.send(host::Start{});
  addresses_.sender.send(host::Start{});
  addresses_.receiver.send(host::Start{});
}

void TransferActors::detach() { membership_.detach(addresses_); }

void TransferActors::on_committed(const std::map<MemberId, std::uint64_t>& messages) const {
  addresses_.sender.send(MessageSender::Enqueued{messages});
}

}  // namespace sluice::cluster

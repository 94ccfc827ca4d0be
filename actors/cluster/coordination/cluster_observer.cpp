#include <sluice/actors/cluster/coordination/cluster_observer.hpp>

namespace sluice::coordination {
namespace {

using namespace std::chrono_literals;

constexpr Duration session_timeout = 10s;
constexpr Duration connection_limit = 5s;

}  // namespace

ClusterObserver::ClusterObserver(const ClusterAddress& address, const std::function<bool()>& gives_up) {
  open(address);
  zookeeper_->await_connection(connection_limit, gives_up);
  registry().exists();
}

void ClusterObserver::open(ClusterAddress address) {
  last_contact_ = std::chrono::steady_clock::now();
  zookeeper_ = std::make_unique<ZooKeeper>(std::move(address), session_timeout, [this] { wakeup_.set(); });
}

ClusterRegistry ClusterObserver::registry() {
  const auto now = std::chrono::steady_clock::now();
  if (zookeeper_->is_connected()) last_contact_ = now;
  if (zookeeper_->has_expired() || now - last_contact_ > session_timeout) open(zookeeper_->address());
  return ClusterRegistry(*zookeeper_);
}

}  // namespace sluice::coordination

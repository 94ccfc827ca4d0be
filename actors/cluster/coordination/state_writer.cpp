#include <sluice/actors/cluster/coordination/state_writer.hpp>
#include <sluice/flows/base/error.hpp>

namespace sluice::coordination {
namespace {

constexpr Duration retry_delay = std::chrono::milliseconds(250);

}  // namespace

void StateWriter::start(Answer answer) {
  answer_ = std::move(answer);
  thread_ = std::jthread([this](std::stop_token stop) { work(stop); });
}

void StateWriter::store(const Term& term, std::uint64_t number, cluster::StateChanges changes) {
  const std::lock_guard lock(mutex_);
  pending_[term].emplace(number, std::move(changes));
  wakeup_.set();
}

cluster::StateRecords StateWriter::read() {
  const std::lock_guard working(working_);
  write_pending();
  return state_.read(*sessions_());
}

void StateWriter::work(std::stop_token stop) {
  while (!stop.stop_requested()) {
    std::optional<Duration> pause;
    try {
      const std::lock_guard working(working_);
      write_pending();
    } catch (const Exception&) {
      pause = retry_delay;
    }
    wakeup_.wait(pause, stop);
  }
}

void StateWriter::write_pending() {
  {
    const std::lock_guard lock(mutex_);
    for (auto& [term, changes] : pending_) in_progress_[term].merge(changes);
    pending_.clear();
  }
  while (!in_progress_.empty()) {
    const std::shared_ptr<ZooKeeper> zookeeper = sessions_();
    const Term term = in_progress_.begin()->first;
    const std::map<std::uint64_t, bool> results = state_.store(*zookeeper, term, in_progress_.begin()->second);
    in_progress_.erase(in_progress_.begin());
    for (const auto& [number, is_stored] : results) answer_(number, is_stored);
    state_.compact(*zookeeper, term);
  }
}

}  // namespace sluice::coordination

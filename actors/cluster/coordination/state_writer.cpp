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
  asked_[term].emplace(number, std::move(changes));
  bell_.set();
}

cluster::StateRecords StateWriter::read() {
  const std::lock_guard working(working_);
  settle();
  return state_.read(*sessions_());
}

void StateWriter::work(std::stop_token stop) {
  while (!stop.stop_requested()) {
    std::optional<Duration> pause;
    try {
      const std::lock_guard working(working_);
      settle();
    } catch (const Exception&) {
      pause = retry_delay;
    }
    bell_.wait(pause, stop);
  }
}

void StateWriter::settle() {
  {
    const std::lock_guard lock(mutex_);
    for (auto& [term, changes] : asked_) in_hand_[term].merge(changes);
    asked_.clear();
  }
  while (!in_hand_.empty()) {
    const std::shared_ptr<ZooKeeper> zookeeper = sessions_();
    const Term term = in_hand_.begin()->first;
    const std::map<std::uint64_t, bool> verdicts = state_.store(*zookeeper, term, in_hand_.begin()->second);
    in_hand_.erase(in_hand_.begin());
    for (const auto& [number, is_kept] : verdicts) answer_(number, is_kept);
    state_.compact(*zookeeper, term);
  }
}

}  // namespace sluice::coordination

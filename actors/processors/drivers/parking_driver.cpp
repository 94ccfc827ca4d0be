#include <algorithm>
#include <utility>

#include <sluice/actors/processors/drivers/parking_driver.hpp>
#include <sluice/actors/queues/queue_actor.hpp>
#include <sluice/flows/base/assert.hpp>

namespace sluice::processors {
namespace {

/// Parked flowfiles hold up those behind them for at most their expiration divided by this.
constexpr int throttling_share = 10;

}  // namespace

void ParkingDriver::add_input(transactions::QueueState& queue) {
  const auto known = std::ranges::find(inputs_, &queue, &Input::queue);
  if (known == inputs_.end()) return inputs_.push_back({&queue, {}});
  known->withheld = {};  // after a change of the flow, the producer counts its credit anew
}

void ParkingDriver::note_result(RunResult& result, const Environment& environment) {
  if (!throttles_) return;
  transactions::Transaction& transaction = result.transaction;
  Load released;
  for (transactions::InputProgress& progress : transaction.progress) {
    const auto input = std::ranges::find(inputs_, progress.queue, &Input::queue);
    SLUICE_ASSERT(input != inputs_.end());
    if (progress.is_forwarded) released += progress.taken.load();
    if (progress.queue->connection != nullptr) input->withheld += std::exchange(progress.credit, {});
  }
  if (released.count > 0) refund_at_.reset();
  if (!transaction.outcome.arrivals.empty()) expiration_ = transaction.outcome.arrivals.front().waiter.patience;
  for (Input& input : inputs_) {
    Load due{std::min(released.count, input.withheld.count), std::min(released.bytes, input.withheld.bytes)};
    if (due.count == 0) continue;
    if (due.count == input.withheld.count) due.bytes = input.withheld.bytes;
    input.withheld -= due;
    released -= {due.count, std::min(due.bytes, released.bytes)};
    input.queue->actor.send(queues::QueueActor::Refund{due});
  }
  const bool withholds = std::ranges::any_of(inputs_, [](const Input& input) { return input.withheld.count > 0; });
  if (withholds && !refund_at_) refund_at_ = environment.now() + expiration_ / throttling_share;
}

void ParkingDriver::refund_credit() {
  for (Input& input : inputs_) {
    if (input.withheld.count == 0) continue;
    input.queue->actor.send(queues::QueueActor::Refund{std::exchange(input.withheld, {})});
  }
}

}  // namespace sluice::processors

#pragma once

// The driver of a Parking processor, such as Wait. If the processor throttles, the driver withholds the credit for the
// flowfiles that it parks, so that they still count against their queue and slow down its producer.

#include <vector>

#include <sluice/actors/processors/drivers/plain_driver.hpp>

namespace sluice::processors {

class ParkingDriver final : public PlainDriver {
 public:
  explicit ParkingDriver(const Parking& parking) : PlainDriver(parking), throttles_(parking.throttles()) {}

  void add_input(transactions::QueueState& queue) override;

  /// Withholds the credit for all that the run took, and refunds as much as the run released.
  void note_result(RunResult& result, const Environment& environment) override;

  bool withholds_credit() const override { return throttles_; }
  std::optional<TimePoint> refund_at() const override { return refund_at_; }
  void refund_credit() override;

 private:
  struct Input {
    transactions::QueueState* queue;
    Load withheld;
  };

  const bool throttles_;
  std::vector<Input> inputs_;
  /// Unless it releases a flowfile before then, it stops throttling: the flowfiles that would send the signal may be
  /// queued behind those that wait for it.
  std::optional<TimePoint> refund_at_;
  Duration expiration_{};  ///< of the last flowfile that it parked
};

}  // namespace sluice::processors

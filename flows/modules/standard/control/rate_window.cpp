#include <algorithm>

#include <sluice/flows/modules/standard/control/rate_window.hpp>

namespace sluice::standard_module {
namespace {

/// Shares that end this close together become one, which bounds their number.
constexpr int grains_per_period = 50;

constexpr Duration longest_debt = std::chrono::years(50);

}  // namespace

void RateWindow::read(Decoder& decoder) {
  debt_ = decoder.number();
  for (std::size_t left = decoder.count(); left > 0; --left) {
    shares_.push_back({decoder.time(), decoder.number()});
    total_ += shares_.back().amount;
  }
}

void RateWindow::write(Encoder& encoder) const {
  encoder.number(debt_).number(shares_.size());
  for (const Share& share : shares_) encoder.time(share.until).number(share.amount);
}

TimePoint RateWindow::opens_at(TimePoint now) {
  for (; !shares_.empty() && shares_.front().until <= now; shares_.pop_front()) {
    const Share& share = shares_.front();
    const std::uint64_t repaid = std::min(debt_, share.amount);
    debt_ -= repaid;
    total_ -= share.amount - repaid;
    if (repaid > 0) shares_.push_back({share.until + period_, repaid});
  }
  if (total_ < limit_) return now;

  auto share = shares_.begin();
  for (std::uint64_t rest = debt_ % limit_; rest >= share->amount; ++share) rest -= share->amount;
  return periods_after(share->until, debt_ / limit_);
}

void RateWindow::add(std::uint64_t amount, TimePoint now) {
  const std::uint64_t fitting = std::min(amount, limit_ - total_);
  if (fitting == 0) return;
  debt_ = amount - fitting;
  total_ += fitting;
  const TimePoint until = now + period_;
  if (shares_.size() >= 2 && until - shares_[shares_.size() - 2].until < period_ / grains_per_period) {
    shares_.back() = {until, shares_.back().amount + fitting};
  } else {
    shares_.push_back({until, fitting});
  }
}

TimePoint RateWindow::clear_at() const {
  return shares_.empty() ? TimePoint{} : periods_after(shares_.back().until, debt_ / limit_ + (debt_ > 0 ? 1 : 0));
}

TimePoint RateWindow::periods_after(TimePoint time, std::uint64_t count) const {
  const auto most = static_cast<std::uint64_t>(longest_debt / period_);
  return time + period_ * static_cast<std::int64_t>(std::min(count, most));
}

}  // namespace sluice::standard_module

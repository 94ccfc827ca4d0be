#include <algorithm>

#include <sluice/flows/modules/standard/control/rate_window.hpp>

namespace sluice::standard_module {
namespace {

/// Buckets that expire close together are joined, which bounds their number.
constexpr int buckets_per_period = 50;

constexpr Duration longest_debt = std::chrono::years(50);

}  // namespace

void RateWindow::read(Decoder& decoder) {
  debt_ = decoder.number();
  for (std::size_t left = decoder.count(); left > 0; --left) {
    buckets_.push_back({decoder.time(), decoder.number()});
    total_ += buckets_.back().amount;
  }
}

void RateWindow::write(std::string& bytes) {
  const auto encoded = [](const Bucket& bucket) { return Encoder().time(bucket.until).number(bucket.amount).take(); };
  for (; settled_count_ + 1 < buckets_.size(); ++settled_count_) settled_ += encoded(buckets_[settled_count_]);
  bytes.append(Encoder().number(debt_).number(buckets_.size()).take()).append(settled_);
  if (!buckets_.empty()) bytes += encoded(buckets_.back());
}

TimePoint RateWindow::opens_at(TimePoint now) {
  for (; !buckets_.empty() && buckets_.front().until <= now; buckets_.erase(buckets_.begin())) {
    const Bucket bucket = buckets_.front();
    settled_.clear();
    settled_count_ = 0;
    const std::uint64_t repaid = std::min(debt_, bucket.amount);
    debt_ -= repaid;
    total_ -= bucket.amount - repaid;
    if (repaid > 0) buckets_.push_back({bucket.until + period_, repaid});
  }
  if (total_ < limit_) return now;

  auto bucket = buckets_.begin();
  for (std::uint64_t rest = debt_ % limit_; rest >= bucket->amount; ++bucket) rest -= bucket->amount;
  return periods_after(bucket->until, debt_ / limit_);
}

void RateWindow::add(std::uint64_t amount, TimePoint now) {
  const std::uint64_t fitting = std::min(amount, limit_ - total_);
  if (fitting == 0) return;
  debt_ = amount - fitting;
  total_ += fitting;
  const TimePoint until = now + period_;
  if (buckets_.size() >= 2 && until - buckets_[buckets_.size() - 2].until < period_ / buckets_per_period) {
    buckets_.back() = {until, buckets_.back().amount + fitting};
  } else {
    buckets_.push_back({until, fitting});
  }
}

TimePoint RateWindow::clear_at() const {
  return buckets_.empty() ? TimePoint{} : periods_after(buckets_.back().until, debt_ / limit_ + (debt_ > 0 ? 1 : 0));
}

TimePoint RateWindow::periods_after(TimePoint time, std::uint64_t count) const {
  const auto most = static_cast<std::uint64_t>(longest_debt / period_);
  return time + period_ * static_cast<std::int64_t>(std::min(count, most));
}

}  // namespace sluice::standard_module

#include <algorithm>
#include <bit>

#include <sluice/flows/modules/standard/control/rolling_window.hpp>

namespace sluice::standard_module {
namespace {

constexpr std::string_view window_key = "w";

/// More than one, so that erasing catches up after a pause, and few, so that no flowfile pays for all of it.
constexpr int buckets_erased_per_value = 4;

std::string run_key(unsigned level, std::uint64_t number) { return Encoder("n").number(level).ordered(number).take(); }
std::uint64_t run_length(unsigned level) { return std::uint64_t{1} << level; }

Encoder& encode(Encoder& out, const RollingStatistics& statistics) {
  out.time(statistics.started).number(statistics.count);
  for (const double real : {statistics.sum, statistics.mean, statistics.squares})
    out.ordered(std::bit_cast<std::uint64_t>(real));
  return out;
}

RollingStatistics decode(Decoder& in) {
  const auto real = [&] { return std::bit_cast<double>(in.ordered()); };
  return {in.time(), in.number(), real(), real(), real()};
}

}  // namespace

// The pairwise update of Chan, Golub and LeVeque.
void RollingStatistics::add(const RollingStatistics& later) {
  if (count == 0) {
    *this = later;
    return;
  }
  const double difference = later.mean - mean;
  const double shift = difference * static_cast<double>(later.count) / static_cast<double>(count + later.count);
  squares += later.squares + static_cast<double>(count) * difference * shift;
  mean += shift;
  sum += later.sum;
  count += later.count;
}

RollingWindow::RollingWindow(Table& state) : state_(state) {
  const std::optional<StoredValue> stored = state.get(window_key);
  if (!stored) return;
  Decoder in(stored->bytes);
  for (std::uint64_t* number : {&erased_, &first_, &end_}) *number = in.number();
  closed_ = decode(in);
  open_ = decode(in);
}

RollingStatistics RollingWindow::add(double value, TimePoint now, Duration window_length, Duration bucket_length) {
  if (open_.count > 0 && now - open_.started > std::min(bucket_length, window_length)) close_bucket();
  if (closed_.count > 0 && closed_.started < now - window_length) expire(now - window_length);
  erase_some_expired();
  open_.add({now, 1, value, value});

  Encoder out;
  out.reserve(128);
  out.number(erased_).number(first_).number(end_);
  state_.put(window_key, {encode(encode(out, closed_), open_).take()});
  RollingStatistics all = closed_;
  all.add(open_);
  return all;
}

RollingStatistics RollingWindow::run(unsigned level, std::uint64_t number) const {
  const StoredValue stored = state_.get(run_key(level, number)).value_or(StoredValue());
  Decoder in(stored.bytes);
  return decode(in);
}

void RollingWindow::close_bucket() {
  closed_.add(open_);
  RollingStatistics completed = std::exchange(open_, {});
  ++end_;
  for (unsigned level = 0;; ++level) {
    Encoder out;
    state_.put(run_key(level, end_ - run_length(level)), {encode(out, completed).take()});
    if (end_ % run_length(level + 1) != 0 || end_ - run_length(level + 1) < first_) return;
    RollingStatistics both = run(level, end_ - run_length(level + 1));
    both.add(completed);
    completed = both;
  }
}

void RollingWindow::expire(TimePoint before) {
  for (std::uint64_t kept = end_; first_ < kept;) {
    const std::uint64_t middle = first_ + (kept - first_) / 2;
    if (run(0, middle).started < before) {
      first_ = middle + 1;
    } else {
      kept = middle;
    }
  }
  closed_ = {};
  for (std::uint64_t number = first_; number < end_;) {
    const auto level =
        static_cast<unsigned>(std::min<int>(std::countr_zero(number), 63 - std::countl_zero(end_ - number)));
    closed_.add(run(level, number));
    number += run_length(level);
  }
}

void RollingWindow::erase_some_expired() {
  for (int count = 0; count < buckets_erased_per_value && erased_ < first_; ++count, ++erased_) {
    for (unsigned level = 0; erased_ % run_length(level) == 0 && state_.get(run_key(level, erased_)); ++level)
      state_.erase(run_key(level, erased_));
  }
}

}  // namespace sluice::standard_module

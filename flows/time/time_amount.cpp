#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <system_error>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/time/calendar.hpp>
#include <sluice/flows/time/time_amount.hpp>

namespace sluice::time {
namespace {

using Base = TimeAmount::Base;

constexpr std::int64_t nanos_per_second = 1'000'000'000;
constexpr std::int64_t seconds_per_day = 86'400;

/// On either side of 1970. It keeps an instant's milliseconds, and every sum below, within 64 bits.
constexpr std::int64_t max_days = 100'000'000'000;
constexpr std::int64_t max_seconds = max_days * seconds_per_day;

struct Unit {
  std::string_view name;
  Base base;
  std::int64_t size;
};

constexpr auto units = std::to_array<Unit>({{"nanosecond", Base::nanosecond, 1},
                                            {"second", Base::second, 1},
                                            {"minute", Base::second, 60},
                                            {"hour", Base::second, 3600},
                                            {"day", Base::day, 1},
                                            {"week", Base::day, 7},
                                            {"month", Base::month, 1},
                                            {"year", Base::month, 12}});

std::optional<std::int64_t> add_months(std::int64_t local_seconds, std::int64_t months) {
  const LocalTime time(local_seconds, 0);
  months += time.get(Field::year) * 12 + time.get(Field::month) - 1;
  const std::int64_t month = (months % 12 + 12) % 12;
  Fields fields;
  if (!fields.set(Field::year, (months - month) / 12)) return std::nullopt;
  fields.set(Field::month, month + 1);
  for (const Field kept : {Field::day, Field::nano_of_day}) fields.set(kept, time.get(kept));
  const std::optional<LocalTime> result = fields.resolve();
  return result ? std::optional(result->seconds()) : std::nullopt;
}

}  // namespace

TimeAmount::TimeAmount(std::string_view text) {
  text = trim(text);
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  std::string_view name = trim(text.substr(digits.size()));
  const bool has_space = digits.size() + name.size() < text.size();
  if (name.ends_with('s') || name.ends_with('S')) name.remove_suffix(1);
  const auto* const unit =
      std::ranges::find_if(units, [&](const Unit& one) { return equals_ignoring_case(one.name, name); });
  if (digits.empty() || !has_space || unit == units.end()) {
    throw Error(
        "a duration is a whole number, a space, and one of nanoseconds, seconds, minutes, hours, days, weeks, months "
        "and years");
  }
  base_ = unit->base;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), count_).ec != std::errc{} ||
      __builtin_mul_overflow(count_, unit->size, &count_)) {
    throw Error("the duration is too long");
  }
}

std::optional<Instant> TimeAmount::shift(Instant moment, int sign, const TimeZone& zone) const {
  if (base_ != Base::nanosecond && count_ > (base_ == Base::second ? max_seconds : max_days)) return std::nullopt;
  const std::int64_t count = sign * count_;
  if (base_ == Base::nanosecond) {
    const std::int64_t nanos = moment.nanos + count % nanos_per_second + nanos_per_second;
    moment = {moment.seconds + count / nanos_per_second + nanos / nanos_per_second - 1,
              static_cast<std::int32_t>(nanos % nanos_per_second)};
  } else if (base_ == Base::second) {
    moment.seconds += count;
  } else {
    const std::int32_t offset = zone.offset_at(moment);
    const std::optional<std::int64_t> local = base_ == Base::day ? moment.seconds + offset + count * seconds_per_day
                                                                 : add_months(moment.seconds + offset, count);
    if (!local) return std::nullopt;
    // Of a time that comes twice, Java takes the one with the old offset.
    moment.seconds = zone.offset_at({*local - offset}) == offset ? *local - offset : zone.to_utc(*local);
  }
  return std::abs(moment.seconds) <= max_seconds ? std::optional(moment) : std::nullopt;
}

}  // namespace sluice::time

#include <algorithm>
#include <bitset>
#include <iterator>
#include <sstream>
#include <vector>

#include <unicode/basictz.h>
#include <unicode/tztrans.h>

#include <sluice/flows/base/icu.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/time/cron.hpp>

namespace sluice::time {
namespace {

namespace chrono = std::chrono;

constexpr int first_year = 1970;
constexpr int last_year = 2199;

/// Indexed by a value less its field's `least`.
using Values = std::bitset<last_year - first_year + 1>;

/// The parts between commas, empty ones too.
std::vector<std::string_view> terms_of(std::string_view field) {
  std::vector<std::string_view> terms;
  for (std::size_t start = 0; start <= field.size(); start += terms.back().size() + 1) {
    terms.push_back(field.substr(start, field.find(',', start) - start));
  }
  return terms;
}

struct Field {
  std::string_view name;
  int least;
  int most;
  std::string_view words;  ///< three letters and a space for each value

  int number(std::string_view text) const {
    if (const auto value = parse_integer(text); value >= least && value <= most) return static_cast<int>(*value);
    const std::size_t word = text.size() == 3 ? words.find(text) : std::string_view::npos;
    if (word % 4 != 0) throw Error("the {} must be from {} to {}, not {}", name, least, most, quote(text));
    return least + static_cast<int>(word / 4);
  }

  /// Reads a list of `*`, `a` and `a-b`, each perhaps with `/step`. A range may wrap round.
  Values values(std::string_view text) const {
    const int size = most - least + 1;
    Values values;
    for (const std::string_view term : terms_of(text)) {
      const std::string_view range = term.substr(0, term.find('/'));
      const bool steps = range.size() < term.size();
      const int step = steps ? Field{"step", 1, size}.number(term.substr(range.size() + 1)) : 1;
      const bool is_all = range == "*" || (steps && range.empty());
      const std::size_t dash = range.find('-');
      const int from = is_all ? least : number(range.substr(0, dash));
      const int open_end = is_all || steps ? most : from;
      const int to = dash == std::string_view::npos ? open_end : number(range.substr(dash + 1));
      for (int past = 0; past <= (to - from + size) % size; past += step) values.set((from - least + past) % size);
    }
    return values;
  }
};

constexpr Field day_field{"day of the month", 1, 31};
constexpr Field weekday_field{"day of the week", 1, 7, "SUN MON TUE WED THU FRI SAT"};
constexpr Field month_field{"month", 1, 12, "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC"};

/// Some days of a month, as one term of either field for days names them.
class DayTerm {
 public:
  static DayTerm of_month(std::string_view text) {
    DayTerm term;
    term.on_workday_ = text.ends_with('W');
    if (term.on_workday_) text.remove_suffix(1);
    if (text == "L") {
      term.anchor_ = 0;
    } else if (text.starts_with("L-")) {
      term.anchor_ = -Field{"number after L-", 0, 30}.number(text.substr(2));
    } else if (term.on_workday_) {
      term.anchor_ = day_field.number(text);
    } else {
      term.days_ = day_field.values(text);
    }
    return term;
  }

  static DayTerm of_week(std::string_view text) {
    DayTerm term;
    const std::size_t mark = text.find('#');
    if (text == "L") {
      term.weekdays_ = weekday_field.values("SAT");
    } else if (mark != std::string_view::npos || text.ends_with('L')) {
      term.week_ = mark == std::string_view::npos ? -1 : Field{"number after #", 1, 5}.number(text.substr(mark + 1));
      term.weekdays_.reset().set(weekday_field.number(text.substr(0, std::min(mark, text.size() - 1))) - 1);
    } else {
      term.weekdays_ = weekday_field.values(text);
    }
    return term;
  }

  bool has(chrono::sys_days date) const {
    const chrono::year_month_day calendar(date);
    const auto day = static_cast<int>(unsigned{calendar.day()});
    const auto length = static_cast<int>(unsigned{(calendar.year() / calendar.month() / chrono::last).day()});
    if (!weekdays_[chrono::weekday(date).c_encoding()]) return false;
    if (week_ != 0) return week_ < 0 ? day + 7 > length : (day + 6) / 7 == week_;
    if (!anchor_) return days_[day - 1];

    int target = *anchor_ > 0 ? *anchor_ : length + *anchor_;
    if (target < 1 || target > length) return false;
    if (on_workday_) {
      const chrono::weekday weekday(date + chrono::days(target - day));
      if (weekday == chrono::Saturday) target += target == 1 ? 2 : -1;
      if (weekday == chrono::Sunday) target += target == length ? -2 : 1;
    }
    return day == target;
  }

 private:
  Values days_ = Values().set();
  Values weekdays_ = Values().set();
  int week_ = 0;               ///< the weekday's count in the month; negative is the last, and zero is any
  std::optional<int> anchor_;  ///< one day of the month; zero and less count back from its last
  bool on_workday_ = false;    ///< the anchor moves to the nearest of Monday to Friday in its month
};

/// The days that either field for days allows.
class Days {
 public:
  Days(std::string_view field, DayTerm (*read)(std::string_view)) {
    constexpr std::size_t max_terms = 100;
    const auto terms = terms_of(field == "?" ? "*" : field);
    if (terms.size() > max_terms) throw Error("a field for days takes at most {} terms", max_terms);
    std::ranges::transform(terms, std::back_inserter(terms_), read);
  }

  bool has(chrono::sys_days date) const {
    return std::ranges::any_of(terms_, [&](const DayTerm& term) { return term.has(date); });
  }

 private:
  std::vector<DayTerm> terms_;
};

std::vector<std::string> fields_of(std::string_view text) {
  std::string capitals(text);
  for (char& c : capitals) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  std::istringstream words(capitals);
  std::vector<std::string> fields;
  for (std::string field; fields.size() < 8 && words >> field;) fields.push_back(field);
  if (fields.size() == 6) fields.emplace_back("*");
  if (fields.size() != 7) {
    throw Error(
        "it takes 6 or 7 fields: second, minute, hour, day of the month, month, day of the week and perhaps year, as "
        "in "
        "\"0 30 6 ? * MON-FRI\"");
  }
  return fields;
}

std::unique_ptr<icu::BasicTimeZone> zone_named(std::string_view name) {
  const auto id = icu::UnicodeString::fromUTF8(icu_piece(name));
  std::unique_ptr<icu::BasicTimeZone> zone(static_cast<icu::BasicTimeZone*>(
      name.empty() ? icu::TimeZone::createDefault() : icu::TimeZone::createTimeZone(id)));
  if (!name.empty() && *zone == icu::TimeZone::getUnknown()) {
    throw Error("there is no time zone {}; write one such as \"Europe/Paris\" or \"UTC\"", quote(name));
  }
  return zone;
}

UDate icu_date(chrono::sys_seconds time) { return static_cast<UDate>(time.time_since_epoch().count()) * 1000; }

chrono::sys_seconds time_of(const icu::TimeZoneTransition& change) {
  return chrono::sys_seconds(chrono::seconds(static_cast<std::int64_t>(change.getTime() / 1000)));
}

}  // namespace

struct Cron::Rules {
  Rules(const std::vector<std::string>& fields, std::string_view time_zone)
      : seconds(Field{"second", 0, 59}.values(fields[0])),
        minutes(Field{"minute", 0, 59}.values(fields[1])),
        hours(Field{"hour", 0, 23}.values(fields[2])),
        days_of_month(fields[3], DayTerm::of_month),
        days_of_week(fields[5], DayTerm::of_week),
        months(month_field.values(fields[4])),
        years(Field{"year", first_year, last_year}.values(fields[6])),
        zone(zone_named(time_zone)) {}

  /// The first local time that matches, from `reading` on.
  std::optional<chrono::sys_seconds> first_reading(chrono::sys_seconds reading) const {
    for (reading = std::max(reading, chrono::sys_seconds());;) {
      const auto date = chrono::floor<chrono::days>(reading);
      const chrono::year_month_day calendar(date);
      const chrono::hh_mm_ss clock(reading - date);
      if (int{calendar.year()} > last_year) return std::nullopt;
      if (!years[int{calendar.year()} - first_year] || !months[unsigned{calendar.month()} - 1]) {
        reading = chrono::sys_days((calendar.year() / calendar.month() + chrono::months(1)) / 1);
      } else if (!days_of_month.has(date) || !days_of_week.has(date)) {
        reading = date + chrono::days(1);
      } else if (!hours[clock.hours().count()]) {
        reading = chrono::floor<chrono::hours>(reading) + chrono::hours(1);
      } else if (!minutes[clock.minutes().count()]) {
        reading = chrono::floor<chrono::minutes>(reading) + chrono::minutes(1);
      } else if (!seconds[clock.seconds().count()]) {
        reading += chrono::seconds(1);
      } else {
        return reading;
      }
    }
  }

  chrono::seconds offset_at(chrono::sys_seconds time) const {
    std::int32_t standard = 0;
    std::int32_t saving = 0;
    UErrorCode status = U_ZERO_ERROR;
    zone->getOffset(icu_date(time), 0, standard, saving, status);
    return chrono::seconds((standard + saving) / 1000);
  }

  Values seconds;
  Values minutes;
  Values hours;
  Days days_of_month;
  Days days_of_week;
  Values months;
  Values years;
  std::unique_ptr<const icu::BasicTimeZone> zone;
};

Cron::Cron(std::string_view text, std::string_view time_zone)
    : rules_(std::make_shared<const Rules>(fields_of(text), time_zone)) {
  if (!rules_->first_reading({})) throw Error("no date ever matches it");
}

std::optional<TimePoint> Cron::next_after(TimePoint time) const {
  constexpr chrono::seconds second(1);
  const bool names_hours = rules_->hours.count() < 24;
  // Each round looks at the stretch from `from` to the next change of the clocks.
  for (auto from = chrono::floor<chrono::seconds>(time) + second;;) {
    const chrono::seconds offset = rules_->offset_at(from);
    auto earliest = from + offset;
    icu::TimeZoneTransition change;
    if (names_hours && rules_->zone->getPreviousTransition(icu_date(from), 1, change) != 0) {
      // Continuing from the local time at which the old offset ended includes a skipped hour, and omits a repeated one.
      const auto old_end = time_of(change) + rules_->offset_at(time_of(change) - second);
      earliest = from == time_of(change) ? old_end : std::max(earliest, old_end);
    }
    const auto reading = rules_->first_reading(earliest);
    if (!reading) return std::nullopt;
    const auto turn = std::max(from, *reading - offset);
    if (rules_->zone->getNextTransition(icu_date(from), 0, change) == 0 || turn < time_of(change)) return turn;
    from = time_of(change);
  }
}

}  // namespace sluice::time

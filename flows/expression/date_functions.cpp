#include <chrono>

#include <sluice/flows/base/pooled.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/expression/compiled_argument.hpp>
#include <sluice/flows/expression/date_text.hpp>
#include <sluice/flows/time/date_pattern.hpp>
#include <sluice/flows/time/date_validator.hpp>
#include <sluice/flows/time/time_amount.hpp>

namespace sluice::expression {
namespace {

using enum Type;
using Kind = Value::Kind;

/// The pattern and zone of a call.
struct Layout {
  Layout(const Call& call, InvalidConstant faults)
      : pattern(call, 0, "date pattern", faults), zone(call, 1, "time zone", faults) {}

  CompiledArgument<time::DatePattern> pattern;
  CompiledArgument<time::TimeZone> zone;
};

template <Kind kind>
Prepared prepare(const Call& call) {
  return std::make_shared<Layout>(
      call, kind == Kind::date ? InvalidConstant::fails_validation : InvalidConstant::fails_the_flowfile);
}

/// Calls `use(pattern, zone)`, unless the pattern is null.
template <class Use>
Value with_layout(const Arguments& arguments, const Use& use) {
  const auto& layout = arguments.prepared<Layout>();
  std::optional<time::DatePattern> pattern_room;
  std::optional<time::TimeZone> zone_room;
  const time::DatePattern* pattern = layout.pattern.get(arguments, pattern_room);
  if (pattern == nullptr) return {};
  const time::TimeZone* zone = layout.zone.get(arguments, zone_room);
  // If the flow names a zone, a null one must not fall back to the host's.
  if (zone == nullptr && arguments.size() > 1) arguments.fail_on_null(1);
  return use(*pattern, zone != nullptr ? *zone : time::TimeZone::local());
}

template <Kind kind>
Value moment_of(time::Instant moment) {
  return Value::of(kind, kind == Kind::date ? time::Instant::of_millis(moment.millis()) : moment);
}

Value now(Value /*subject*/, const Arguments& arguments) {
  arguments.evaluation().depend_on_flowfile();
  return moment_of<Kind::date>(time::Instant::of_millis(epoch_millis(std::chrono::system_clock::now())));
}

template <Kind kind>
Value to_moment(Value subject, const Arguments& arguments) {
  if (arguments.size() == 0 || arguments.subject_type() != text) {
    const Value millis = arguments.evaluation().coerce(subject, whole);
    return millis.is_null() ? millis : moment_of<kind>(time::Instant::of_millis(millis.whole()));
  }
  return with_layout(arguments, [&](const time::DatePattern& pattern, const time::TimeZone& zone) {
    const auto moment =
        pattern.parse(convert(subject, text, arguments.scratch()).text(), zone,
                      kind == Kind::date ? time::DatePattern::Reading::lenient : time::DatePattern::Reading::strict);
    if (!moment) arguments.fail("got text that does not fit the pattern, or a date that does not exist");
    return moment_of<kind>(*moment);
  });
}

template <Kind kind>
time::Instant instant_of(Value subject, const Arguments& arguments) {
  if (subject.is_moment()) return subject.moment();
  if (const Value millis = convert(subject, whole, arguments.scratch()); !millis.is_null()) {
    return time::Instant::of_millis(millis.whole());
  }
  const std::string_view spelled = trim(convert(subject, text, arguments.scratch()).text());
  const std::optional<time::Instant> moment = kind == Kind::date ? parse_date(spelled) : parse_instant(spelled);
  if (!moment) arguments.fail("got neither a date nor milliseconds: read the text with toDate(pattern) first");
  return *moment;
}

template <Kind kind>
Value format(Value subject, const Arguments& arguments) {
  const time::Instant moment = instant_of<kind>(subject, arguments);
  return with_layout(arguments, [&](const time::DatePattern& pattern, const time::TimeZone& zone) {
    const Pooled<std::string> result;
    pattern.format(moment, zone, *result);
    return arguments.scratch().join(*result);
  });
}

template <std::int64_t per_second>
Value since_1970(Value subject, const Arguments& arguments) {
  std::int64_t count = 0;
  if (__builtin_mul_overflow(subject.moment().seconds, per_second, &count) ||
      __builtin_add_overflow(count, subject.moment().nanos / (1'000'000'000 / per_second), &count)) {
    arguments.fail("overflows 64 bits: the instant is too far from 1970");
  }
  return Value::of(count);
}

/// A call's first argument, and the zone that may follow it.
template <class Compiled>
struct PatternAndZone {
  PatternAndZone(const Call& call, std::string_view noun)
      : first(call, 0, noun, InvalidConstant::fails_validation),
        zone(call, 1, "time zone", InvalidConstant::fails_validation) {}

  CompiledArgument<Compiled> first;
  CompiledArgument<time::TimeZone> zone;
};

Prepared prepare_shift(const Call& call) {
  return std::make_shared<PatternAndZone<time::TimeAmount>>(call, "duration");
}

template <Kind kind, int sign>
Value shift(Value subject, const Arguments& arguments) {
  const auto& operands = arguments.prepared<PatternAndZone<time::TimeAmount>>();
  std::optional<time::TimeAmount> amount_room;
  std::optional<time::TimeZone> zone_room;
  const time::TimeAmount* amount = operands.first.get(arguments, amount_room);
  if (amount == nullptr) arguments.fail_on_null(0);
  const time::TimeZone* zone = operands.zone.get(arguments, zone_room);
  if (zone == nullptr && arguments.size() > 1) arguments.fail_on_null(1);
  if (zone == nullptr) zone = kind == Kind::date ? &time::TimeZone::local() : &zone_room.emplace();
  const std::optional<time::Instant> moment = amount->shift(instant_of<kind>(subject, arguments), sign, *zone);
  if (!moment) arguments.fail("overflows: the result is too far from 1970");
  return moment_of<kind>(*moment);
}

Prepared prepare_validator(const Call& call) {
  return std::make_shared<PatternAndZone<time::DateValidator>>(call, "date pattern");
}

Value is_valid_date(Value subject, const Arguments& arguments) {
  const auto& operands = arguments.prepared<PatternAndZone<time::DateValidator>>();
  std::optional<time::DateValidator> validator_room;
  std::optional<time::TimeZone> zone_room;
  const time::DateValidator* validator = operands.first.get(arguments, validator_room);
  const time::TimeZone* zone = operands.zone.get(arguments, zone_room);
  return Value::of(validator != nullptr &&
                   validator->accepts(trim(subject.text()), zone != nullptr ? *zone : time::TimeZone()));
}

Value is_valid_instant(Value subject, const Arguments& /*arguments*/) {
  return Value::of(expression::is_valid_instant(trim(subject.text())));
}

constexpr auto functions = std::to_array<Function>({
    {"now", none, {}, date, now},
    {"toDate", any, {text, text}, date, to_moment<Kind::date>, gives_null, 2, false, prepare<Kind::date>},
    {"toInstant", any, {text, text}, instant, to_moment<Kind::instant>, gives_null, 2, false, prepare<Kind::instant>},
    {"format", any, {text, text}, text, format<Kind::date>, gives_null, 1, false, prepare<Kind::date>},
    {"formatInstant", any, {text, text}, text, format<Kind::instant>, gives_null, 0, false, prepare<Kind::instant>},
    {"plusDuration", any, {text, text}, date, shift<Kind::date, 1>, gives_null, 1, false, prepare_shift},
    {"minusDuration", any, {text, text}, date, shift<Kind::date, -1>, gives_null, 1, false, prepare_shift},
    {"plusInstantDuration", any, {text}, instant, shift<Kind::instant, 1>, gives_null, 0, false, prepare_shift},
    {"minusInstantDuration", any, {text}, instant, shift<Kind::instant, -1>, gives_null, 0, false, prepare_shift},
    {"isValidDate", text, {text, text}, boolean, is_valid_date, gives_false, 1, false, prepare_validator},
    {"isValidInstant", text, {}, boolean, is_valid_instant, gives_false},
    {"toMicros", instant, {}, whole, since_1970<1'000'000>, gives_null},
    {"toNanos", instant, {}, whole, since_1970<1'000'000'000>, gives_null},
});

}  // namespace

std::span<const Function> date_functions() { return functions; }

}  // namespace sluice::expression

#include <sluice/flows/expression/date_text.hpp>
#include <sluice/flows/time/date_pattern.hpp>
#include <sluice/flows/time/date_validator.hpp>

namespace sluice::expression {
namespace {

constexpr auto lenient = time::DatePattern::Reading::lenient;
constexpr auto iso_pattern = "uuuu-MM-dd'T'HH:mm[:ss[.SSSSSSSSS]]XXX";
constexpr auto rfc_1123_pattern = "[EEE, ]d MMM yyyy HH:mm[:ss] z";

const time::DatePattern& date_pattern() {
  static const time::DatePattern pattern("EEE MMM dd HH:mm:ss zzz yyyy");
  return pattern;
}

}  // namespace

std::string date_text(Value moment) {
  if (moment.kind() == Value::Kind::date) return date_pattern().format(moment.moment(), time::TimeZone::local());
  static const time::DatePattern iso("uuuu-MM-dd'T'HH:mm:ss.SSSSSSSSS");
  std::string text = iso.format(moment.moment(), time::TimeZone());
  while (text.ends_with("000")) text.resize(text.size() - 3);
  if (text.ends_with('.')) text.pop_back();
  return text + 'Z';
}

std::optional<time::Instant> parse_date(std::string_view text) {
  static const time::DatePattern slashed("yyyy/MM/dd HH:mm:ss[.SSS]");
  const std::optional<time::Instant> moment = slashed.parse(text, time::TimeZone::local());
  return moment ? moment : date_pattern().parse(text, time::TimeZone::local(), lenient);
}

std::optional<time::Instant> parse_instant(std::string_view text) {
  static const time::DatePattern iso(iso_pattern);
  static const time::DatePattern rfc_1123(rfc_1123_pattern);
  const std::optional<time::Instant> moment = iso.parse(text, time::TimeZone(), lenient);
  return moment ? moment : rfc_1123.parse(text, time::TimeZone(), lenient);
}

bool is_valid_instant(std::string_view text) {
  static const time::DateValidator iso(iso_pattern);
  static const time::DateValidator rfc_1123(rfc_1123_pattern);
  return iso.accepts(text, time::TimeZone()) || rfc_1123.accepts(text, time::TimeZone());
}

}  // namespace sluice::expression

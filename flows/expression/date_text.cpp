#include <sluice/flows/expression/date_text.hpp>
#include <sluice/flows/time/date_pattern.hpp>
#include <sluice/flows/time/date_validator.hpp>

namespace sluice::expression {
namespace {

constexpr auto lenient = DatePattern::Reading::lenient;
constexpr auto iso_pattern = "uuuu-MM-dd'T'HH:mm[:ss[.SSSSSSSSS]]XXX";
constexpr auto rfc_1123_pattern = "[EEE, ]d MMM yyyy HH:mm[:ss] z";

const DatePattern& date_pattern() {
  static const DatePattern pattern("EEE MMM dd HH:mm:ss zzz yyyy");
  return pattern;
}

}  // namespace

std::string date_text(Value moment) {
  if (moment.kind() == Value::Kind::date) return date_pattern().format(moment.moment(), TimeZone::local());
  static const DatePattern iso("uuuu-MM-dd'T'HH:mm:ss.SSSSSSSSS");
  std::string text = iso.format(moment.moment(), TimeZone());
  while (text.ends_with("000")) text.resize(text.size() - 3);
  if (text.ends_with('.')) text.pop_back();
  return text + 'Z';
}

std::optional<Instant> parse_date(std::string_view text) {
  static const DatePattern slashed("yyyy/MM/dd HH:mm:ss[.SSS]");
  const std::optional<Instant> moment = slashed.parse(text, TimeZone::local());
  return moment ? moment : date_pattern().parse(text, TimeZone::local(), lenient);
}

std::optional<Instant> parse_instant(std::string_view text) {
  static const DatePattern iso(iso_pattern);
  static const DatePattern rfc_1123(rfc_1123_pattern);
  const std::optional<Instant> moment = iso.parse(text, TimeZone(), lenient);
  return moment ? moment : rfc_1123.parse(text, TimeZone(), lenient);
}

bool is_valid_instant(std::string_view text) {
  static const dates::DateValidator iso(iso_pattern);
  static const dates::DateValidator rfc_1123(rfc_1123_pattern);
  return iso.accepts(text, TimeZone()) || rfc_1123.accepts(text, TimeZone());
}

}  // namespace sluice::expression

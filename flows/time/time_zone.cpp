// The rules come from the system's time zone database, which the distribution keeps current. ICU's copy is as old as
// its release, so it gives only the list of names and their English forms.

#include <map>
#include <utility>

#include <cctz/time_zone.h>
#include <unicode/locid.h>
#include <unicode/strenum.h>
#include <unicode/timezone.h>
#include <unicode/tznames.h>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/time/offset.hpp>
#include <sluice/flows/time/time_zone.hpp>

namespace sluice::time {

struct TimeZone::Rules {
  Rules(std::string id, cctz::time_zone loaded) : name(std::move(id)), zone(loaded) {
    cctz::time_zone::civil_transition transition;
    if (!zone.next_transition(cctz::time_point<cctz::seconds>::min(), &transition)) only_offset = at({}).offset;
  }

  cctz::time_zone::absolute_lookup at(Instant moment) const {
    return zone.lookup(cctz::time_point<cctz::seconds>(cctz::seconds(moment.seconds)));
  }

  std::string name;
  cctz::time_zone zone;
  std::optional<std::int32_t> only_offset;  ///< if it never changes, as on a host that runs in UTC
};

namespace {

std::string utf8_of(const icu::UnicodeString& text) {
  std::string utf8;
  text.toUTF8String(utf8);
  return utf8;
}

/// Each name, and the one that it is an alias of. cctz takes a name for a path, so it must see no others.
const std::map<std::string, std::string, std::less<>>& known_names() {
  static const auto names = [] {
    std::map<std::string, std::string, std::less<>> all;
    UErrorCode status = U_ZERO_ERROR;
    const std::unique_ptr<icu::StringEnumeration> ids(icu::TimeZone::createEnumeration(status));
    icu::UnicodeString canonical;
    while (const icu::UnicodeString* id = ids ? ids->snext(status) : nullptr) {
      all.emplace(utf8_of(*id), utf8_of(icu::TimeZone::getCanonicalID(*id, canonical, status)));
    }
    return all;
  }();
  return names;
}

/// Empty if English has none.
std::string english_name(const std::string& id, UTimeZoneNameType type, Instant moment) {
  UErrorCode status = U_ZERO_ERROR;
  static const std::unique_ptr<icu::TimeZoneNames> names(
      icu::TimeZoneNames::createInstance(icu::Locale::getUS(), status));
  icu::UnicodeString canonical;
  icu::UnicodeString name;
  icu::TimeZone::getCanonicalID(icu::UnicodeString::fromUTF8(id), canonical, status);
  if (names) names->getDisplayName(canonical, type, static_cast<UDate>(moment.seconds) * 1000, name);
  return utf8_of(name);
}

}  // namespace

TimeZone::TimeZone(std::string_view name) {
  const std::optional<TimeZone> found = find(name);
  if (!found) throw Error("there is no time zone {}: use a name such as UTC, Europe/Paris or +05:30", quote(name));
  *this = *found;
}

std::optional<TimeZone> TimeZone::find(std::string_view name) {
  if (name == "Z") return fixed(0);
  for (const std::string_view prefix : {"UTC", "GMT", "UT", ""}) {
    if (name.empty() || !name.starts_with(prefix)) continue;
    std::string_view rest = name.substr(prefix.size());
    TimeZone zone = fixed(take_offset(rest).value_or(0));
    zone.prefix_ = prefix;
    if (rest.empty()) return zone;
  }

  const auto known = known_names().find(name);
  if (known == known_names().end()) return std::nullopt;
  // Texts that name their zone ask for it again and again, and loading it takes a lock.
  thread_local std::map<std::string_view, std::shared_ptr<const Rules>> loaded;
  std::shared_ptr<const Rules>& rules = loaded[known->first];
  if (!rules) {
    cctz::time_zone found;
    // Some systems leave out old names such as US/Eastern. ICU's names of three letters mislead: BST is Dhaka.
    if (!cctz::load_time_zone(known->first, &found) &&
        (name.size() == 3 || !cctz::load_time_zone(known->second, &found))) {
      return std::nullopt;
    }
    rules = std::make_shared<Rules>(known->first, found);
  }
  TimeZone zone;
  zone.rules_ = rules;
  return zone;
}

TimeZone TimeZone::fixed(std::int32_t offset_seconds) {
  TimeZone zone;
  zone.offset_ = offset_seconds;
  zone.prefix_ = "";
  return zone;
}

const TimeZone& TimeZone::local() {
  static const TimeZone zone = [] {
    const std::unique_ptr<icu::TimeZone> host(icu::TimeZone::detectHostTimeZone());
    icu::UnicodeString id;
    TimeZone found;
    found.rules_ = std::make_shared<Rules>(utf8_of(host->getID(id)), cctz::local_time_zone());
    return found;
  }();
  return zone;
}

std::int32_t TimeZone::offset_at(Instant moment) const {
  if (!rules_) return offset_;
  return rules_->only_offset ? *rules_->only_offset : rules_->at(moment).offset;
}

std::int64_t TimeZone::to_utc(std::int64_t local_seconds) const {
  if (!rules_) return local_seconds - offset_;
  if (rules_->only_offset) return local_seconds - *rules_->only_offset;
  return rules_->zone.lookup(cctz::civil_second(1970, 1, 1) + local_seconds).pre.time_since_epoch().count();
}

std::string TimeZone::name(NameStyle style, Instant moment) const {
  using enum NameStyle;
  if (!rules_) {
    if (offset_ == 0 && prefix_.empty()) return "Z";
    std::string id(prefix_);
    if (offset_ != 0) append_offset(offset_, OffsetLayout::colon_seconds, id);
    const std::string full_name = style == full && offset_ == 0 ? english_name(id, UTZNM_LONG_STANDARD, moment) : "";
    return full_name.empty() ? id : full_name;
  }
  if (style == NameStyle::id) return rules_->name;
  const auto now = rules_->at(moment);
  if (style != brief) {
    const UTimeZoneNameType specific = now.is_dst ? UTZNM_LONG_DAYLIGHT : UTZNM_LONG_STANDARD;
    std::string english = english_name(rules_->name,
                                       style == full           ? specific
                                       : style == full_generic ? UTZNM_LONG_GENERIC
                                                               : UTZNM_SHORT_GENERIC,
                                       moment);
    if (english.empty() && style == full_generic) english = english_name(rules_->name, UTZNM_LONG_STANDARD, moment);
    if (!english.empty()) return english;
  }
  if (now.abbr[0] != '+' && now.abbr[0] != '-') return now.abbr;
  std::string numeric = "GMT";
  append_offset(now.offset, OffsetLayout::colon_seconds, numeric);
  return numeric;
}

}  // namespace sluice::time

#include <algorithm>

#include <sluice/flows/base/text.hpp>
#include <sluice/flows/time/date_pattern.hpp>
#include <sluice/flows/time/date_validator.hpp>
#include <sluice/flows/time/pattern_item.hpp>
#include <sluice/flows/time/zone_names.hpp>

namespace sluice::time {
namespace {

using Kind = PatternItem::Kind;

class DateReader {
 public:
  DateReader(std::string_view text, bool is_strict) : text_(text), is_strict_(is_strict) {}

  /// Reads up to the end of the section that `item` is in, and leaves `item` there.
  bool section(const PatternItem*& item, const PatternItem* last) {
    bool fits = true;
    for (; item != last && item->kind != Kind::end; ++item) {
      if (item->kind == Kind::optional) {
        DateReader trial = *this;
        if (trial.section(++item, last)) *this = trial;
      } else {
        fits = fits && read(*item);
      }
    }
    return fits;
  }

  std::optional<Instant> result(const TimeZone& otherwise) const {
    const auto local = text_.empty() && is_in_range_ ? fields_.resolve_as_utc() : std::nullopt;
    if (!local) return std::nullopt;
    return Instant{offset_ ? local->seconds - *offset_ : to_utc(local->seconds, zone_ ? *zone_ : otherwise),
                   local->nanos};
  }

  bool names_real_time(const TimeZone& otherwise) const {
    const std::optional<Instant> moment = result(otherwise);
    const std::optional<LocalTime> time = fields_.resolve();
    if (!moment || !time || !fields_.has_real_day()) return false;
    if (offset_ || !fields_.has_hour()) return true;
    return moment->seconds + (zone_ ? *zone_ : otherwise).offset_at(*moment) == time->seconds();
  }

 private:
  std::int64_t to_utc(std::int64_t local_seconds, const TimeZone& zone) const {
    constexpr std::int64_t seconds_per_day = 86'400;
    const std::int64_t first = zone.to_utc(local_seconds);
    if (!names_standard_time_) return first;
    const std::int32_t later_offset = zone.offset_at({first + seconds_per_day});
    const std::int64_t second = local_seconds - later_offset;
    return zone.offset_at({second}) == later_offset ? second : first;
  }

  bool read(const PatternItem& item) {
    for (std::size_t i = 1; i < item.padding && text_.starts_with(' '); ++i) text_.remove_prefix(1);
    if (item.kind == Kind::literal) return skip(item.text);
    if (item.has_digits()) return number(item);
    if (item.kind == Kind::name) return name(item);
    if (item.kind == Kind::zone) return zone(item);
    if (item.kind == Kind::gmt_offset) {
      if (!skip("GMT")) return false;
      offset_ = take_offset(text_).value_or(0);
      return true;
    }
    return offset(item);
  }

  bool at(std::string_view expected) const {
    constexpr int case_bit = 'a' - 'A';
    if (expected.empty()) return true;
    if (text_.size() < expected.size() || (text_.front() | case_bit) != (expected.front() | case_bit)) return false;
    if (expected.size() == 1 && text_.front() == expected.front()) return true;
    if ((text_[expected.size() - 1] | case_bit) != (expected.back() | case_bit)) return false;
    return is_strict_ ? text_.starts_with(expected) : equals_ignoring_case(text_.substr(0, expected.size()), expected);
  }

  bool skip(std::string_view expected) {
    if (!at(expected)) return false;
    text_.remove_prefix(expected.size());
    return true;
  }

  /// A value out of range fails the whole text, and not just an optional section.
  bool set(Field field, std::int64_t value) {
    is_in_range_ = fields_.set(field, value) && is_in_range_;
    return true;
  }

  bool number(const PatternItem& item) {
    const bool is_fraction = item.kind == Kind::fraction;
    const char sign =
        item.least < item.most && (text_.starts_with('-') || text_.starts_with('+')) ? text_.front() : '\0';
    if (sign != 0) text_.remove_prefix(1);
    const bool is_exact = is_strict_ || (item.abuts && item.kind == Kind::number);
    const std::size_t least = is_exact ? item.least : is_fraction ? 0 : 1;
    const std::size_t most = is_exact                                           ? std::min<std::size_t>(item.most, 18)
                             : item.abuts && !is_fraction && item.reserved == 0 ? item.most
                                                                                : 9;

    std::size_t count = 0;
    while (count < std::min(text_.size(), most + item.reserved) && text_[count] >= '0' && text_[count] <= '9') ++count;
    if (count < least) return false;
    count = std::max(least, count - std::min(count, item.reserved));
    if (is_strict_ && sign != '-' && (sign == '+') != (item.marks_excess && count > item.least)) return false;

    std::int64_t value = 0;
    for (const char digit : text_.substr(0, std::min<std::size_t>(count, 18))) value = value * 10 + (digit - '0');
    text_.remove_prefix(count);
    for (std::size_t i = count; is_fraction && i < 9; ++i) value *= 10;
    if (item.kind == Kind::short_year && count == 2) value += 2000;
    return set(item.field, sign == '-' ? -value : value);
  }

  bool name(const PatternItem& item) {
    for (const NameLength length : {NameLength::full, NameLength::brief, NameLength::narrow}) {
      if (length != item.length && (is_strict_ || length == NameLength::narrow)) continue;
      std::int64_t value = first_value(item.field);
      for (const std::string_view name : value_names(item.field, length)) {
        if (skip(name)) return set(item.field, value);
        ++value;
      }
    }
    return !is_strict_ && item.field == Field::month && number({Kind::number, item.field});
  }

  bool offset(const PatternItem& item) {
    const std::string_view before = text_;
    offset_ = (!item.text.empty() || !is_strict_) && skip("Z") ? 0 : take_offset(text_);
    if (!offset_ || !is_strict_ || text_.size() + 1 == before.size()) return offset_.has_value();
    std::string written;
    append_offset(*offset_, item.layout, written);
    return written.size() == before.size() - text_.size() || item.layout == OffsetLayout::hours;
  }

  bool zone(const PatternItem& item) {
    constexpr std::size_t longest_id = 40;
    constexpr std::string_view id_characters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789/_+-:";
    const auto named = item.style != TimeZone::NameStyle::id ? zone_named_at(text_, !is_strict_) : std::nullopt;
    const std::size_t named_size = named ? named->name_size : 0;
    const std::string_view start = text_.substr(0, longest_id);
    for (std::string_view id = start.substr(0, start.find_first_not_of(id_characters)); id.size() > named_size;
         id.remove_suffix(1)) {
      zone_ = TimeZone::find(id);
      if (zone_) return skip(id);
    }
    if (!named) return false;
    names_standard_time_ = named->is_standard;
    zone_ = TimeZone::find(named->region);
    text_.remove_prefix(named_size);
    return zone_.has_value();
  }

  std::string_view text_;
  bool is_strict_;
  bool is_in_range_ = true;
  Fields fields_;
  std::optional<std::int32_t> offset_;
  bool names_standard_time_ = false;
  std::optional<TimeZone> zone_;
};

}  // namespace

std::optional<Instant> DatePattern::parse(std::string_view text, const TimeZone& zone, Reading reading) const {
  DateReader reader(text, reading == Reading::strict);
  const PatternItem* item = items_->data();
  return reader.section(item, item + items_->size()) ? reader.result(zone) : std::nullopt;
}

bool DateValidator::accepts(std::string_view text, const TimeZone& zone) const {
  DateReader reader(text, false);
  const PatternItem* item = items_->data();
  return reader.section(item, item + items_->size()) && reader.names_real_time(zone);
}

}  // namespace sluice::time

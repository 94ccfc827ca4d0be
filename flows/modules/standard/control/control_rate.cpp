#include <algorithm>

#include <sluice/flows/modules/standard/control/expiring_entry.hpp>
#include <sluice/flows/modules/standard/control/rate_window.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {
namespace {

constexpr auto criteria = "Rate Control Criteria";
constexpr auto by_data = "data rate";
constexpr auto by_count = "flowfile count";
constexpr auto by_attribute = "attribute value";
constexpr auto by_either = "data rate or flowfile count";
constexpr auto max_rate = "Maximum Rate";
constexpr auto max_data = "Maximum Data Rate";
constexpr auto max_count = "Maximum FlowFile Rate";
constexpr auto rate_attribute = "Rate Controlled Attribute";
constexpr auto grouping = "Grouping Attribute";
constexpr auto when_exceeded = "Rate Exceeded Strategy";
constexpr auto hold = "Hold FlowFile";

class ControlRate final : public Plain {
 public:
  explicit ControlRate(Setup& setup)
      : period_(setup.duration("Time Duration")),
        attribute_(setup.text(rate_attribute)),
        success_(setup.relationship("success")) {
    if (setup.has(grouping)) group_.emplace(setup.text(grouping));
    if (setup.text(when_exceeded) != hold) exceeded_ = setup.relationship("rate exceeded");

    const std::string chosen = setup.text(criteria);
    if (chosen == by_either) {
      add_limit(setup, max_data, Unit::bytes);
      add_limit(setup, max_count, Unit::flowfiles);
    } else if (chosen == by_attribute) {
      add_limit(setup, max_rate, Unit::attribute);
      if (!setup.has(rate_attribute)) setup.refuse(rate_attribute, "it is required to count by an attribute");
    } else {
      add_limit(setup, max_rate, chosen == by_data ? Unit::bytes : Unit::flowfiles);
    }
    ungrouped_key_ = key_for(std::nullopt);
  }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    if (limits_.front().unit == Unit::attribute && amount_of(flowfile, Unit::attribute) == 0) {
      return step.fail(fmt::format("the attribute {} is {}, and must be a whole number above 0", attribute_.name(),
                                   quote(flowfile.get(attribute_).text())));
    }

    const TimePoint now = step.environment().now();
    ExpiringEntry entry(step.state(), key_of_group(flowfile), now);
    if (!entry.exists() || entry.value() != encoded_windows_) read_windows(entry);
    TimePoint opens = now;
    for (RateWindow& window : windows_) opens = std::max(opens, window.opens_at(now));
    if (opens > now) {
      if (exceeded_) return *exceeded_;
      return group_ ? step.postpone(opens) : step.pause_until(opens);
    }

    encoded_windows_.clear();
    TimePoint clear = now;
    for (std::size_t index = 0; index < limits_.size(); ++index) {
      windows_[index].add(amount_of(flowfile, limits_[index].unit), now);
      windows_[index].write(encoded_windows_);
      clear = std::max(clear, windows_[index].clear_at());
    }
    entry.write(encoded_windows_, clear);
    return success_;
  }

  bool keeps_state() const override { return true; }

 private:
  enum class Unit { bytes, flowfiles, attribute };

  struct Limit {
    Unit unit;
    std::uint64_t most;
  };

  void add_limit(Setup& setup, const char* property, Unit unit) {
    try {
      if (!setup.has(property)) throw Error("it is required while {} is {}", criteria, quote(setup.text(criteria)));
      const bool is_size = unit == Unit::bytes;
      const std::uint64_t most =
          is_size ? setup.size(property).bytes : std::max<std::int64_t>(setup.integer(property), 0);
      if (most == 0) throw Error("it must be more than zero");
      limits_.push_back({unit, most});
    } catch (const Error& error) {
      setup.refuse(property, error.what());
    }
  }

  std::uint64_t amount_of(const FlowFile& flowfile, Unit unit) const {
    if (unit == Unit::bytes) return flowfile.size();
    if (unit == Unit::flowfiles) return 1;
    AttributeValue::Buffer buffer;
    const std::string_view text = flowfile.get(attribute_).text(buffer);
    return text.starts_with('+') ? 0 : std::max<std::int64_t>(parse_integer(text).value_or(0), 0);
  }

  /// Its name has the limits in it, so that edited ones start afresh.
  ExpiringEntry::Key key_for(std::optional<std::string_view> group) const {
    Encoder name;
    name.integer(period_.count()).number(limits_.size());
    for (const Limit& limit : limits_) name.number(static_cast<std::uint64_t>(limit.unit)).number(limit.most);
    if (group) name.text(*group);
    return ExpiringEntry::key_for(name.take());
  }

  ExpiringEntry::Key key_of_group(const FlowFile& flowfile) const {
    const AttributeValue value = group_ ? flowfile.get(*group_) : AttributeValue{};
    AttributeValue::Buffer buffer;
    return value ? key_for(value.text(buffer)) : ungrouped_key_;
  }

  void read_windows(const ExpiringEntry& entry) const {
    encoded_windows_.clear();
    windows_.clear();
    Decoder decoder(entry.value());
    for (const Limit& limit : limits_) {
      windows_.emplace_back(limit.most, period_);
      if (entry.exists()) windows_.back().read(decoder);
    }
    encoded_windows_ = entry.value();
  }

  Duration period_;
  std::vector<Limit> limits_;
  AttributeName attribute_;
  std::optional<AttributeName> group_;
  ExpiringEntry::Key ungrouped_key_{};
  Relationship success_;
  std::optional<Relationship> exceeded_;

  // The windows that were last read or written, so that the next flowfile need not decode them. It runs as one task.
  mutable std::vector<RateWindow> windows_;
  mutable std::string encoded_windows_;  ///< as they are stored
};

}  // namespace

Spec control_rate_spec() {
  return {
      .type = "ControlRate",
      .summary = "Lets flowfiles pass no faster than a given rate.",
      .details =
          "A flowfile passes while less than the limit has passed within the last `Time Duration`. If it takes the sum "
          "past the limit, the excess counts against the time that follows. The sums are committed with the flowfiles, "
          "so a restart allows no extra burst.",
      .properties = {{.name = criteria,
                      .summary =
                          "What is counted: bytes, flowfiles, the number in an attribute, or both of the first two.",
                      .type = PropertyType::choice,
                      .default_value = by_data,
                      .choices = {{by_data}, {by_count}, {by_attribute}, {by_either}}},
                     {.name = "Time Duration",
                      .summary = "The time that the limits apply to.",
                      .type = PropertyType::duration,
                      .default_value = "1 min",
                      .minimum = Duration(std::chrono::seconds(1)).count()},
                     {max_rate, "The limit for a single criterion: a size for `data rate`, and otherwise a number."},
                     {max_data, "The limit on bytes, for `data rate or flowfile count`.", PropertyType::size},
                     {max_count, "The limit on flowfiles, for `data rate or flowfile count`.", PropertyType::integer},
                     {.name = when_exceeded,
                      .summary = "Whether a flowfile that comes too soon waits in its queue, or is sent another way.",
                      .type = PropertyType::choice,
                      .default_value = hold,
                      .choices = {{hold}, {"Route to 'rate exceeded'"}}},
                     {rate_attribute, "For `attribute value`, the attribute that says how much a flowfile counts."},
                     {grouping,
                      "Each value of this attribute has limits of its own, and does not hold up the others."}},
      .relationships = {{"success", "Flowfiles within the rate."},
                        {"failure", "Flowfiles whose `Rate Controlled Attribute` is not a whole number above 0."},
                        {"rate exceeded", "Flowfiles over the limit, if `Rate Exceeded Strategy` routes them here.",
                         true}},
      .example = R"({"Rate Control Criteria": "flowfile count", "Maximum Rate": 100, "Time Duration": "1 sec"})",
      .create = construct<ControlRate>,
  };
}

}  // namespace sluice::standard_module

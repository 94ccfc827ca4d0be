#include <algorithm>
#include <limits>

#include <sluice/flows/sdk/merging/bin_rules.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice {
namespace {

constexpr auto strategy = "Merge Strategy";
constexpr auto missing_fragments = "Missing Fragments";
constexpr auto correlation_name = "Correlation Attribute Name";
constexpr auto termination_check = "Bin Termination Check";
constexpr auto insertion_strategy = "FlowFile Insertion Strategy";
constexpr auto max_bin_age = "Max Bin Age";

struct LimitNames {
  const char* min_count;
  const char* max_count;
  const char* min_size;
  const char* max_size;
  const char* max_bins;
};

LimitNames limit_names(BinRules::Unit unit) {
  if (unit == BinRules::Unit::records) {
    return {"Minimum Number of Records", "Maximum Number of Records", "Minimum Bin Size", "Maximum Bin Size",
            "Maximum Number of Bins"};
  }
  return {"Minimum Number of Entries", "Maximum Number of Entries", "Minimum Group Size", "Maximum Group Size",
          "Maximum number of Bins"};
}

void adapt_to_records(std::vector<PropertySpec>& properties, const LimitNames& names) {
  const auto property = [&](std::string_view name) { return std::ranges::find(properties, name, &PropertySpec::name); };
  properties.erase(property(termination_check));
  properties.erase(property(insertion_strategy));
  property(names.min_count)->summary =
      "Bin packing: a bin that has this many records and the minimum size closes when input pauses.";
  property(names.max_count)->summary =
      "Bin packing: a bin closes as soon as it has this many records or more. A flowfile's records always stay "
      "together.";
  property(names.max_size)->summary = "Bin packing: a bin closes as soon as its members have this much content.";
  property(names.min_count)->expressions = property(names.max_count)->expressions = Expressions::environment;
  property(names.max_bins)->default_value = "10";
}

}  // namespace

void warn_if_set(Setup& setup, std::initializer_list<std::string_view> properties, std::string_view unless) {
  for (const std::string_view name : properties) {
    if (!setup.given(name)) continue;
    const PropertySpec& spec = *std::ranges::find(setup.spec().properties, name, &PropertySpec::name);
    const bool is_expression = spec.expressions == Expressions::flowfile;
    if ((is_expression ? setup.expression(name).source() : setup.text(name)) != spec.default_value) {
      setup.warn(name, fmt::format("it has no effect unless {}", unless));
    }
  }
}

BinRules::BinRules(Setup& setup, Unit counted)
    : unit(counted),
      defragments(setup.text(strategy) == "Defragment"),
      merges_incomplete(setup.text(missing_fragments) == "merge") {
  const auto [min_entries, max_entries, min_size, max_size, max_bin_count] = limit_names(unit);
  minimum = {static_cast<std::uint64_t>(setup.integer(min_entries)), setup.size(min_size).bytes};
  maximum = {static_cast<std::uint64_t>(setup.integer(max_entries)),
             setup.has(max_size) ? setup.size(max_size).bytes : std::numeric_limits<std::uint64_t>::max()};
  max_bins = setup.integer(max_bin_count);
  if (setup.has(correlation_name)) correlation = setup.expression(correlation_name);
  if (setup.has(termination_check)) termination = setup.expression(termination_check);
  if (setup.text(insertion_strategy) == "First in New Bin") insertion = Insertion::first_in_new_bin;
  if (setup.text(insertion_strategy) == "Isolated") insertion = Insertion::isolated;
  if (setup.has(max_bin_age)) max_age = setup.duration(max_bin_age);

  if (minimum.count > maximum.count) {
    setup.refuse(min_entries, fmt::format("it must not be more than {}, which is {}", max_entries, maximum.count));
  }
  if (minimum.bytes > maximum.bytes) setup.refuse(min_size, fmt::format("it must not be more than {}", max_size));
  if (unit != Unit::records && max_age && *max_age < std::chrono::seconds(1)) {
    setup.refuse(max_bin_age, "it must be at least 1 sec");
  }

  if (defragments) {
    warn_if_set(setup, {min_entries, max_entries, min_size, max_size, termination_check, max_bin_count},
                "Merge Strategy is Bin-Packing Algorithm");
  } else {
    warn_if_set(setup, {missing_fragments}, "Merge Strategy is Defragment");
  }
  if (!termination) warn_if_set(setup, {insertion_strategy}, "there is a Bin Termination Check");
}

BinRules::BinRules(std::string_view attribute, std::uint64_t count, Duration age)
    : correlation(Expression::compile(attribute)),
      minimum{count, 0},
      maximum{count, std::numeric_limits<std::uint64_t>::max()},
      max_age(age),
      max_bins(std::numeric_limits<std::uint64_t>::max()) {}

std::vector<PropertySpec> BinRules::properties(Unit unit) {
  const auto [min_entries, max_entries, min_size, max_size, max_bin_count] = limit_names(unit);
  std::vector<PropertySpec> all{
      {.name = strategy,
       .summary = "Whether to fill bins by count and size, or to put the fragments of one split back together.",
       .type = PropertyType::choice,
       .default_value = "Bin-Packing Algorithm",
       .choices = {{"Bin-Packing Algorithm"}, {"Defragment"}}},
      {.name = missing_fragments,
       .summary = "Defragment: whether a group that can no longer complete, or is too old, goes to `failure` or is "
                  "merged as it is.",
       .type = PropertyType::choice,
       .default_value = "fail",
       .choices = {{"fail"}, {"merge"}}},
      {.name = correlation_name,
       .summary = "Only flowfiles with the same value of this attribute share a bin. Defragment uses it instead of "
                  "`fragment.identifier` for flowfiles that have it.",
       .expressions = Expressions::flowfile},
      {.name = min_entries,
       .summary = "Bin packing: a bin that has this many members and the minimum size closes when input pauses.",
       .type = PropertyType::integer,
       .default_value = "1",
       .minimum = 1},
      {.name = max_entries,
       .summary = "Bin packing: a bin closes as soon as it has this many members.",
       .type = PropertyType::integer,
       .default_value = "1000",
       .minimum = 1},
      {.name = min_size,
       .summary = "Bin packing: how much content a bin needs before a pause in the input closes it.",
       .type = PropertyType::size,
       .default_value = "0 B"},
      {.name = max_size,
       .summary = "Bin packing: the most content in a bin. A flowfile that is larger is merged alone.",
       .type = PropertyType::size},
      {.name = termination_check,
       .summary = "Bin packing: a flowfile for which this is true closes its group's bin, however little that holds.",
       .type = PropertyType::condition,
       .expressions = Expressions::flowfile},
      {.name = insertion_strategy,
       .summary = "Whether that flowfile ends the old bin, starts the next one, or is merged alone.",
       .type = PropertyType::choice,
       .default_value = "Last in Bin",
       .choices = {{"Last in Bin"}, {"First in New Bin"}, {"Isolated"}}},
      {.name = max_bin_age,
       .summary = "A bin closes this long after its first member came, full or not." +
                  std::string(unit == Unit::records ? "" : " At least 1 sec."),
       .type = PropertyType::duration},
      {.name = max_bin_count,
       .summary =
           "Bin packing: when more bins than this are open, the oldest close. Bins take no memory, so it may be large.",
       .type = PropertyType::integer,
       .default_value = "5",
       .minimum = 1},
  };
  if (unit == Unit::records) adapt_to_records(all, limit_names(unit));
  return all;
}

}  // namespace sluice

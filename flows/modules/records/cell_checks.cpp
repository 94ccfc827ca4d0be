#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <optional>

#include <sluice/flows/modules/records/cell_checks.hpp>
#include <sluice/flows/sdk/date_validator.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/regex.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::records_module {
namespace {

/// What one column of Unique may hold in memory.
constexpr std::size_t max_unique_cells = 10'000'000;

template <class Integer>
std::optional<Integer> to_integer(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Integer number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

/// As Java reads it: with spaces around it, a suffix such as `d`, `NaN` and `Infinity`.
std::optional<double> to_double(std::string_view text) {
  text = trim(text);
  const double sign = text.starts_with('-') ? -1 : 1;
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  if (text == "NaN") return std::numeric_limits<double>::quiet_NaN();
  if (text == "Infinity") return sign * std::numeric_limits<double>::infinity();
  if (text.empty() || (text.front() != '.' && (text.front() < '0' || text.front() > '9'))) return std::nullopt;
  if (std::string_view("dDfF").find(text.back()) != std::string_view::npos) text.remove_suffix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc::invalid_argument || end != text.data() + text.size()) return std::nullopt;
  const bool overflows = error == std::errc::result_out_of_range && text.find('-') == std::string_view::npos;
  return sign * (overflows ? std::numeric_limits<double>::infinity() : number);
}

bool is_boolean(std::string_view text) {
  constexpr auto words = std::to_array<std::string_view>({"true", "false", "1", "0", "t", "f", "y", "n"});
  return std::ranges::any_of(words, [&](std::string_view word) { return equals_ignoring_case(word, text); });
}

/// Java's String.hashCode().
std::int32_t hash_code(std::string_view text) {
  const std::string units = encode_text(text, "UTF-16BE");
  std::uint32_t hash = 0;
  for (std::size_t at = 0; at + 1 < units.size(); at += 2) {
    hash = hash * 31 + static_cast<unsigned char>(units[at]) * 256U + static_cast<unsigned char>(units[at + 1]);
  }
  return static_cast<std::int32_t>(hash);
}

bool is_new(std::string cell, SeenCells& seen) {
  if (seen.size() == max_unique_cells) throw Error("a unique column has more than {} values", max_unique_cells);
  return seen.insert(std::move(cell)).second;
}

/// Cuts at the commas that are outside quotes and parentheses. A quote closes only before a comma, a `)` or the end,
/// since a pattern may hold quotes that nothing escapes.
std::vector<std::string_view> split_list(std::string_view text) {
  std::vector<std::string_view> items;
  std::size_t start = 0;
  int depth = 0;
  bool is_quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') {
      const std::string_view rest = trim(text.substr(at + 1));
      is_quoted = !is_quoted || (!rest.empty() && rest.front() != ',' && rest.front() != ')');
    }
    if (is_quoted) continue;
    depth += static_cast<int>(text[at] == '(') - static_cast<int>(text[at] == ')');
    if (depth != 0 || text[at] != ',') continue;
    items.push_back(trim(text.substr(start, at - start)));
    start = at + 1;
  }
  if (depth != 0 || is_quoted) throw Error("a quote or a parenthesis is not closed in {}", quote(text));
  if (const std::string_view last = trim(text.substr(start)); !last.empty()) items.push_back(last);
  return items;
}

std::string_view unquoted(std::string_view text) {
  return text.size() >= 2 && text.starts_with('"') && text.ends_with('"') ? text.substr(1, text.size() - 2) : text;
}

std::string_view quoted_argument(std::string_view arguments) {
  if (unquoted(arguments) == arguments) throw Error("it needs one argument in double quotes");
  return unquoted(arguments);
}

std::vector<std::string> text_arguments(std::string_view arguments) {
  std::vector<std::string> texts;
  for (const std::string_view item : split_list(arguments)) texts.emplace_back(unquoted(item));
  if (texts.empty()) throw Error("it needs an argument");
  return texts;
}

template <class Number>
std::vector<Number> number_arguments(std::string_view arguments, std::optional<Number> (*parse)(std::string_view)) {
  std::vector<Number> numbers;
  for (const std::string& text : text_arguments(arguments)) {
    const std::optional<Number> number = parse(text);
    if (!number) throw Error("{} is not a number of the kind that it takes", quote(text));
    numbers.push_back(*number);
  }
  return numbers;
}

/// For a check that needs only the cell.
template <class Test>
CellCheck check_that(Test test, std::string complaint) {
  return {[test = std::move(test)](std::string_view cell, SeenCells&) { return static_cast<bool>(test(cell)); },
          std::move(complaint)};
}

template <class Number>
CellCheck range_check(std::string_view arguments, std::optional<Number> (*parse)(std::string_view),
                      std::optional<Number> (*measure)(std::string_view), std::string_view complaint) {
  const std::vector<Number> bounds = number_arguments(arguments, parse);
  if (bounds.size() != 2 || bounds[0] > bounds[1]) throw Error("it needs a minimum and then a maximum");
  const auto test = [measure, least = bounds[0], most = bounds[1]](std::string_view cell) {
    const std::optional<Number> number = measure(cell);
    return number && *number >= least && *number <= most;
  };
  return check_that(test, fmt::format("{} from {} to {}", complaint, bounds[0], bounds[1]));
}

std::optional<std::int64_t> length_of(std::string_view cell) { return static_cast<std::int64_t>(utf16_length(cell)); }

template <class Measure>
CellCheck one_of_check(std::string_view arguments, Measure measure, std::string_view what) {
  const auto test = [measure, allowed = number_arguments(arguments, to_integer<std::int64_t>)](std::string_view cell) {
    return std::ranges::find(allowed, measure(cell)) != allowed.end();
  };
  return check_that(test, fmt::format("does not have the {} {}", what, arguments));
}

CellCheck substring_check(std::string_view arguments, bool is_required) {
  const auto test = [is_required, parts = text_arguments(arguments)](std::string_view cell) {
    const auto is_found = [&](const std::string& part) { return find_bytes(cell, part) != std::string_view::npos; };
    return std::ranges::any_of(parts, is_found) == is_required;
  };
  return check_that(test, fmt::format("contains {} of {}", is_required ? "none" : "one", arguments));
}

CellCheck parse_check(std::string_view text);

struct CheckType {
  std::string_view name;
  bool takes_arguments;
  CellCheck (*make)(std::string_view arguments);
};

CellCheck not_empty_check(std::string_view /*arguments*/) {
  return check_that([](std::string_view) { return true; }, "");
}

const auto check_types = std::to_array<CheckType>({
    {"Null", false, [](std::string_view) { return CellCheck(); }},
    {"NotNull", false, not_empty_check},
    {"StrNotNullOrEmpty", false, not_empty_check},
    {"Optional", true,
     [](std::string_view arguments) {
       if (equals_ignoring_case(arguments.substr(0, 8), "Optional")) throw Error("it cannot hold another Optional");
       CellCheck check = parse_check(arguments);
       check.is_optional = true;
       return check;
     }},
    {"ParseInt", false, [](std::string_view) { return check_that(&to_integer<std::int32_t>, "is no 32-bit integer"); }},
    {"ParseLong", false,
     [](std::string_view) { return check_that(&to_integer<std::int64_t>, "is no 64-bit integer"); }},
    {"ParseDouble", false, [](std::string_view) { return check_that(&to_double, "is no number"); }},
    {"ParseBigDecimal", false,
     [](std::string_view) { return check_that(&records::DecimalNumber::parse, "is no decimal number"); }},
    {"ParseBool", false, [](std::string_view) { return check_that(&is_boolean, "is no boolean"); }},
    {"ParseChar", false,
     [](std::string_view) {
       return check_that([](std::string_view cell) { return utf16_length(cell) == 1; }, "is not one character");
     }},
    {"ParseDate", true,
     [](std::string_view arguments) {
       const auto test = [dates = time::DateValidator(quoted_argument(arguments)), utc = time::TimeZone::fixed(0)](
                             std::string_view cell) { return dates.accepts(trim(cell), utc); };
       return check_that(test, fmt::format("is no date of the form {}", arguments));
     }},
    {"StrRegEx", true,
     [](std::string_view arguments) {
       const auto test = [regex = Regex(quoted_argument(arguments))](auto cell) { return regex.matches(cell); };
       return check_that(test, fmt::format("does not match {}", arguments));
     }},
    {"LMinMax", true,
     [](std::string_view arguments) {
       return range_check(arguments, to_integer<std::int64_t>, to_integer<std::int64_t>, "is no integer");
     }},
    {"DMinMax", true,
     [](std::string_view arguments) { return range_check(arguments, to_double, to_double, "is no number"); }},
    {"StrMinMax", true,
     [](std::string_view arguments) {
       return range_check(arguments, to_integer<std::int64_t>, length_of, "does not have a length");
     }},
    {"Strlen", true, [](std::string_view arguments) { return one_of_check(arguments, &length_of, "length"); }},
    {"RequireHashCode", true,
     [](std::string_view arguments) { return one_of_check(arguments, &hash_code, "hash code"); }},
    {"RequireSubStr", true, [](std::string_view arguments) { return substring_check(arguments, true); }},
    {"ForbidSubStr", true, [](std::string_view arguments) { return substring_check(arguments, false); }},
    {"IsIncludedIn", true,
     [](std::string_view arguments) {
       std::vector<std::string> allowed = text_arguments(arguments);
       std::ranges::sort(allowed);
       const auto test = [allowed](std::string_view cell) {
         return std::ranges::binary_search(allowed, cell, std::less());
       };
       return check_that(test, "is not among the allowed values");
     }},
    {"Equals", false,
     [](std::string_view) {
       const auto test = [](std::string_view cell, SeenCells& seen) {
         if (seen.empty()) seen.emplace(cell);
         return *seen.begin() == cell;
       };
       return CellCheck{.accepts = test, .complaint = "differs from the first value", .judges_empty = true};
     }},
    {"Unique", false,
     [](std::string_view) {
       return CellCheck{[](std::string_view cell, SeenCells& seen) { return is_new(std::string(cell), seen); },
                        "is in an earlier row too"};
     }},
    {"UniqueHashCode", false,
     [](std::string_view) {
       return CellCheck{
           [](std::string_view cell, SeenCells& seen) { return is_new(std::to_string(hash_code(cell)), seen); },
           "has the hash code of an earlier value"};
     }},
});

CellCheck parse_check(std::string_view text) {
  const std::size_t open = text.find('(');
  const std::string_view name = trim(text.substr(0, open));
  const auto* const type =
      std::ranges::find_if(check_types, [&](const CheckType& one) { return equals_ignoring_case(one.name, name); });
  if (type == check_types.end()) throw Error("{} is no check; {}", quote(name), suggest(name, names_of(check_types)));
  try {
    const bool has_parentheses = open != std::string_view::npos;
    if (has_parentheses && !text.ends_with(')')) throw Error("text follows its closing parenthesis");
    const std::string_view arguments = has_parentheses ? trim(text.substr(open + 1, text.size() - open - 2)) : "";
    if (arguments.empty() == type->takes_arguments) {
      throw Error(type->takes_arguments ? "it needs an argument" : "it takes no argument");
    }
    return type->make(arguments);
  } catch (const Error& error) {
    throw Error("{}: {}", type->name, error.what());
  }
}

}  // namespace

CellChecks::CellChecks(std::string_view schema) {
  std::vector<CellCheck> columns;
  for (const std::string_view item : split_list(schema)) columns.push_back(parse_check(item));
  if (columns.empty()) throw Error("it has no check");
  columns_ = std::make_shared<const std::vector<CellCheck>>(std::move(columns));
}

}  // namespace sluice::records_module

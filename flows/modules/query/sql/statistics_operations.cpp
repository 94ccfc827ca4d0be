// The last step of the statistics functions, from the sums or the sorted values of a group to the result.

#include <array>
#include <cmath>

#include <sluice/flows/modules/query/sql/cells.hpp>
#include <sluice/flows/modules/query/sql/operations.hpp>

namespace sluice::query_module::sql {
namespace {

using In = const Operands&;

/// The operands are the sums of x times y, of x and of y, the count, and the divisor. The sums are exact, so nothing is
/// lost if the mean is much larger than the deviations. For integers each division drops its fraction, as in NiFi.
template <bool is_integer>
records::Value covariance(In in) {
  const Number count = in.number(3);
  const Number divisor = in.number(4);
  if (divisor.real() <= 0) return {};
  const Number product = in.number(1) * in.number(2);
  const Number result = is_integer ? (in.number(0) + -product.quotient(count)).quotient(divisor)
                                   : (in.number(0) * count + -product) / (count * divisor);
  return result.value(in.arena);
}

/// The operands are the covariance and the two variances.
records::Value correlation(In in) {
  const double spread = std::sqrt(in.number(1).real() * in.number(2).real());
  return spread > 0 ? in.arena.real(std::clamp(in.number(0).real() / spread, -1.0, 1.0)) : records::Value();
}

Number fraction(In in) {
  const Number wanted = in.number(1);
  if (wanted.real() < 0 || wanted.real() > 1) refuse(in[1], "a fraction from 0 to 1");
  return wanted;
}

records::Value percentile_cont(In in) {
  const Operands sorted{in[0].elements(), in.arena, in.formats};
  const Number place = fraction(in) * Number(std::ssize(sorted.values) - 1);
  const Number whole = place.rounded(0, Number::Rounding::floor);
  const auto index = static_cast<std::size_t>(whole.real());
  const Number low = sorted.number(index);
  const Number high = sorted.number(std::min(index + 1, sorted.values.size() - 1));
  return in.arena.real((low + (high + -low) * (place + -whole)).real());
}

records::Value percentile_disc(In in) {
  const std::span<const records::Value> sorted = in[0].elements();
  const double rank = (fraction(in) * Number(std::ssize(sorted))).rounded(0, Number::Rounding::ceiling).real();
  return sorted[std::max<std::size_t>(static_cast<std::size_t>(rank), 1) - 1];
}

/// The lowest of the most frequent values.
records::Value mode(In in) {
  std::array<std::string, 2> buffers;
  std::span<const records::Value> longest;
  for (std::span<const records::Value> rest = in[0].elements(); !rest.empty();) {
    const std::string_view first = to_cell(rest.front(), buffers[0]);
    const auto differs = [&](const records::Value& value) {
      return compare_cells(first, to_cell(value, buffers[1])) != 0;
    };
    const auto count = static_cast<std::size_t>(std::ranges::find_if(rest, differs) - rest.begin());
    if (count > longest.size()) longest = rest.first(count);
    rest = rest.subspan(count);
  }
  return longest.front();
}

/// An array that these get is never empty.
constexpr auto all = std::to_array<Operation>({
    {"covariance", covariance<false>},
    {"integer_covariance", covariance<true>},
    {"deviation", [](In in) { return in.arena.real(std::sqrt(std::max(in.number(0).real(), 0.0))); }},
    {"correlation", correlation},
    {"percentile_cont", percentile_cont},
    {"percentile_disc", percentile_disc},
    {"mode", mode},
});

}  // namespace

std::span<const Operation> statistics_operations() { return all; }

}  // namespace sluice::query_module::sql

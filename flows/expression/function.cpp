#include <sluice/flows/expression/function.hpp>

namespace sluice::expression {
namespace {

constexpr std::array families{logic_functions, regex_functions,      date_functions,   multi_functions,
                              math_functions,  host_functions,       escape_functions, digest_functions,
                              url_functions,   arithmetic_functions, search_functions, string_functions,
                              json_functions,  list_functions};

}  // namespace

std::vector<const Function*> all_functions() {
  std::vector<const Function*> all;
  for (const auto family : families) {
    for (const Function& function : family()) all.push_back(&function);
  }
  return all;
}

const Function* find_function(std::string_view name, bool has_subject) {
  const Function* found = nullptr;
  for (const auto family : families) {
    for (const Function& function : family()) {
      if (function.name != name) continue;
      if (has_subject == (function.subject != Type::none)) return &function;
      found = &function;
    }
  }
  return found;
}

}  // namespace sluice::expression

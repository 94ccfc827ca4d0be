#pragma once

// The `name=value` pairs of queries, forms and cookies.

#include <algorithm>
#include <string>
#include <string_view>

#include <sluice/flows/net/http/message.hpp>

namespace sluice::http {

/// Calls `visit` with the name and the value of each `name=value`.
template <class Visit>
void for_each_pair(std::string_view text, char separator, Visit visit) {
  while (!text.empty()) {
    const std::string_view pair = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(text.size(), pair.size() + 1));
    const std::size_t mark = std::min(pair.find('='), pair.size());
    if (!pair.empty()) visit(pair.substr(0, mark), pair.substr(std::min(mark + 1, pair.size())));
  }
}

/// The bytes that a name or a value of a query or a form stands for.
inline std::string form_bytes(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, '+', ' ');
  return percent_decoded(spaced);
}

}  // namespace sluice::http

#include <algorithm>
#include <cerrno>
#include <string_view>
#include <system_error>

#include <sluice/actors/metrics/statistics.hpp>
#include <sluice/actors/metrics/trouble.hpp>
#include <sluice/flows/base/spelling.hpp>

namespace sluice {
namespace {

/// The longest of the C library's error messages that the text holds.
std::string system_error_in(std::string_view text) {
  std::string longest;
  for (int code = 1; code <= EHWPOISON; ++code) {
    std::string message = std::generic_category().message(code);
    if (message.size() > longest.size() && text.find(message) != std::string_view::npos) longest = std::move(message);
  }
  return longest;
}

std::string http_status_in(std::string_view text) {
  constexpr std::string_view verb = " answered ";
  const std::size_t found = text.find(verb);
  if (found == std::string_view::npos) return {};
  const std::string_view status = text.substr(found + verb.size(), 3);
  if (std::ranges::count_if(status, [](char digit) { return digit >= '0' && digit <= '9'; }) != 3) return {};
  return "the server answered " + std::string(status);
}

std::string joined(const std::string& summary, const std::string& cause) {
  return cause.empty() ? summary : summary + ": " + cause;
}

}  // namespace

std::string Trouble::text() const { return joined(summary, cause); }

std::string Trouble::public_text() const {
  const std::string status = http_status_in(cause);
  return joined(summary, status.empty() ? system_error_in(cause) : status);
}

std::vector<Trouble> troubles_in(const Statistics& statistics) {
  std::vector<Trouble> troubles;
  troubles.reserve(statistics.troubles.size());
  for (const std::string& summary : statistics.troubles) troubles.push_back({.summary = summary});
  if (statistics.stranded > 0) {
    troubles.push_back({.summary = "flowfiles are stored under names that the flow no longer has: see `sluice queue`"});
  }
  for (const ProcessorStatistics& processor : statistics.processors) {
    if (!processor.is_running) continue;
    if (processor.is_down) {
      troubles.push_back({processor.name, quote(processor.name) + " cannot work", processor.outage, true});
    }
    for (const std::string& cause : processor.troubles) {
      troubles.push_back({processor.name, quote(processor.name) + " cannot finish some of its work", cause});
    }
  }
  return troubles;
}

}  // namespace sluice

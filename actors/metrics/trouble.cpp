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

std::string joined(const std::string& summary, const std::string& cause) {
  return cause.empty() ? summary : summary + ": " + cause;
}

}  // namespace

std::string Trouble::text() const { return joined(summary, cause); }

std::string Trouble::public_text() const {
  return joined(summary, public_part.empty() ? system_error_in(cause) : public_part);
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
    for (std::size_t index = 0; index < processor.troubles.size(); ++index) {
      troubles.push_back({.processor = processor.name,
                          .summary = quote(processor.name) + " cannot finish some of its work",
                          .cause = processor.troubles[index],
                          .public_part = processor.public_troubles.at(index)});
    }
  }
  return troubles;
}

}  // namespace sluice

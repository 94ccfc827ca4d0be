#include <utility>

#include <fmt/core.h>
#include <spdlog/logger.h>

#include <sluice/flows/base/text.hpp>
#include <sluice/flows/session/trouble_list.hpp>

namespace sluice::session {
namespace {

constexpr std::size_t most_listed = 10;

}  // namespace

bool TroubleList::report(std::string subject, std::string cause, std::string public_part) {
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = causes_.try_emplace(std::move(subject));
  if (!is_new && entry->second.text == cause) return false;
  entry->second = {std::move(cause), std::move(public_part)};
  return true;
}

bool TroubleList::clear(std::string_view subject) {
  const std::lock_guard lock(mutex_);
  const auto entry = causes_.find(subject);
  if (entry == causes_.end()) return false;
  causes_.erase(entry);
  return true;
}

void TroubleList::clear_all() {
  const std::lock_guard lock(mutex_);
  causes_.clear();
}

std::vector<TroubleCause> TroubleList::list() const {
  const std::lock_guard lock(mutex_);
  std::vector<TroubleCause> causes;
  for (const auto& [subject, cause] : causes_) {
    if (causes.size() == most_listed) {
      causes.push_back({fmt::format("and {} more such troubles, which the log names", causes_.size() - most_listed)});
      break;
    }
    causes.push_back(cause);
  }
  return causes;
}

std::vector<std::string> TroubleList::causes() const {
  std::vector<std::string> texts;
  for (TroubleCause& cause : list()) texts.push_back(std::move(cause.text));
  return texts;
}

void report_and_log(TroubleList* troubles, spdlog::logger& logger, std::string_view processor, std::string subject,
                    const std::string& cause, std::string public_part) {
  if (troubles == nullptr || troubles->report(std::move(subject), cause, std::move(public_part))) {
    logger.warn("{}: {}", processor, printable(cause));
  }
}

}  // namespace sluice::session

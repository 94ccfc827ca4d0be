#include <algorithm>

#include <sluice/tools/api/taps.hpp>
#include <sluice/tools/inspect/formatting.hpp>

namespace sluice::api {
namespace {

constexpr std::size_t samples_per_reading = 50;
constexpr std::uint64_t sampled_bytes = 256;
constexpr Duration idle_timeout = std::chrono::seconds(10);

Json sample_of(const FlowFile& flowfile, const Redactor& redactor) {
  Json json = inspect::flowfile_json(flowfile, redactor);
  try {
    json.add("content", redactor.message(flowfile.content().part(0, sampled_bytes).text(), &flowfile));
  } catch (const Exception&) {
    json.add("content", Json());
  }
  return json;
}

}  // namespace

void Taps::sample(const Passage& passage) {
  const std::lock_guard lock(mutex_);
  std::erase_if(taps_, [now = Clock::now()](const auto& tap) { return now - tap.second.asked > idle_timeout; });
  is_any_open_ = !taps_.empty();
  for (auto& [name, tap] : taps_) {
    if (passage.dead_letter || tap.processor != passage.processor ||
        std::ranges::count(tap.relationships, passage.relationship) == 0) {
      continue;
    }
    std::uint64_t number = std::exchange(tap.passed, tap.passed + passage.batch.size());
    for (const FlowFile& flowfile : passage.batch.part(0, tap.allowance).flowfiles()) {
      if (tap.samples.size() == 2 * samples_per_reading) tap.samples.pop_front();
      tap.samples.emplace_back(++number, sample_of(flowfile, *tap.redactor));
      --tap.allowance;
    }
  }
}

Json Taps::read(const QueueStatistics& connection, std::optional<std::uint64_t> after,
                std::shared_ptr<const Redactor> redactor) {
  const std::lock_guard lock(mutex_);
  Tap& tap = taps_[connection.name];
  tap.processor = connection.from;
  tap.relationships = connection.relationships;
  tap.redactor = std::move(redactor);
  tap.asked = Clock::now();
  tap.allowance = samples_per_reading;
  is_any_open_ = true;

  const std::uint64_t seen = std::min(after.value_or(tap.passed), tap.passed);
  Json flowfiles = Json::array();
  for (const auto& [number, json] : tap.samples) {
    if (number > seen) flowfiles.items.push_back(json);
  }
  return Json::object({{"connection", connection.name},
                       {"last", tap.passed},
                       {"skipped", tap.passed - seen - flowfiles.items.size()},
                       {"flowfiles", flowfiles}});
}

}  // namespace sluice::api

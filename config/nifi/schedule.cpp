#include <algorithm>

#include <sluice/config/nifi/schedule.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/session/flow.hpp>

namespace sluice::nifi {
namespace {

std::optional<Duration> duration_in(std::string_view text) {
  try {
    return parse_duration(text);
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// People write a huge period for a processor that is to run once.
bool is_for_ever(std::string_view text) {
  const std::size_t unit = text.find_first_not_of("0123456789");
  return unit > 0 && unit != std::string_view::npos && !duration_in(text) &&
         duration_in("1" + std::string(text.substr(unit)));
}

}  // namespace

void add_duration(Json& json, std::string_view key, const std::string& text, Duration standard) {
  if (text.empty() || duration_in(text) == standard) return;
  json.add(key, is_for_ever(text) ? "36500 days" : text);
}

void add_count(Json& json, std::string_view key, const std::string& text, std::int64_t standard) {
  const auto number = parse_integer(text);
  if (!text.empty() && number != standard) json.add(key, number ? Json(*number) : Json(text));
}

void add_schedule(Json& json, const Component& processor, const std::string& period, Duration default_every) {
  if (processor.follows_cron) {
    json.add("cron", period);
  } else {
    add_duration(json, "every", period, default_every);
  }
  // An event-driven processor has zero tasks.
  if (processor.tasks != "0") add_count(json, "tasks", processor.tasks, 1);
  add_duration(json, "penalty", processor.penalty, std::chrono::seconds(30));
  if (processor.primary_only) json.add("primary_only", true);
}

void add_retry(Json& json, const Component& processor, Json relationships) {
  const Retry standard;
  const auto first = duration_in(processor.backoff).value_or(standard.backoff);
  const auto longest = duration_in(processor.max_backoff).value_or(standard.max_backoff);
  Json retry = Json::object({{"on", std::move(relationships)}});
  add_count(retry, "attempts", processor.retry_count, static_cast<std::int64_t>(standard.attempts));
  add_duration(retry, "backoff", first > longest ? to_text(longest) : processor.backoff, standard.backoff);
  add_duration(retry, "max_backoff", processor.max_backoff, standard.max_backoff);
  json.add("retry", std::move(retry));
}

}  // namespace sluice::nifi

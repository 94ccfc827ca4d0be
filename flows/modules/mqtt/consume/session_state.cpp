#include <algorithm>

#include <sluice/flows/modules/mqtt/consume/session_state.hpp>
#include <sluice/flows/sdk/encoding.hpp>

namespace sluice::mqtt_module {
namespace {

constexpr std::string_view client_id_key = "client id";
constexpr std::string_view filters_key = "filters";
constexpr std::string_view subscription_key = "subscription";
constexpr std::string_view unreleased_prefix = "unreleased ";

constexpr std::size_t max_filters = 64;

std::string unreleased_key(std::uint16_t id) { return fmt::format("{}{:05}", unreleased_prefix, id); }

/// A broker that has lost part of its own state may give an unreleased message's id to another.
std::string fingerprint(const Message& message) {
  const Uuid payload = digest(message.payload.substr(0, kibibytes(64).bytes));
  return fmt::format("{:x}", digest(message.envelope.topic).high ^ payload.low ^ message.payload_bytes);
}

}  // namespace

std::string SessionState::get(std::string_view key) const { return table_.get(key).value_or(StoredValue()).bytes; }

bool SessionState::set(std::string_view key, std::string_view value) {
  if (get(key) == value) return false;
  table_.put(key, {std::string(value)});
  return true;
}

std::string SessionState::client_id() const { return get(client_id_key); }
bool SessionState::set_client_id(std::string_view id) { return set(client_id_key, id); }

std::string SessionState::subscription() const { return get(subscription_key); }
bool SessionState::set_subscription(std::string_view description) { return set(subscription_key, description); }

/// They are stored as lines, since a filter has no control characters.
std::vector<std::string> SessionState::filters() const {
  const std::string lines = get(filters_key);
  std::vector<std::string> filters;
  for (std::size_t begin = 0; begin < lines.size(); begin += filters.back().size() + 1) {
    filters.push_back(lines.substr(begin, lines.find('\n', begin) - begin));
  }
  return filters;
}

bool SessionState::add_filter(const std::string& filter) {
  std::vector<std::string> all = filters();
  std::erase(all, filter);
  if (all.size() >= max_filters) all.erase(all.begin());
  std::string lines;
  for (const std::string& earlier : all) lines.append(earlier).push_back('\n');
  return set(filters_key, lines + filter);
}

void SessionState::add_unreleased(const Message& message) {
  table_.put(unreleased_key(message.id), {fingerprint(message)});
}

bool SessionState::is_repeat(const Message& message) const {
  return message.is_duplicate && get(unreleased_key(message.id)) == fingerprint(message);
}

void SessionState::release(std::uint16_t id) { table_.erase(unreleased_key(id)); }

void SessionState::release_all() {
  for (auto key = table_.first(unreleased_prefix); key; key = table_.next(unreleased_prefix, *key)) table_.erase(*key);
}

}  // namespace sluice::mqtt_module

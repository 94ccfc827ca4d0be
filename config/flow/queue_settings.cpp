#include <algorithm>
#include <limits>
#include <set>

#include <sluice/config/flow/flow_keys.hpp>
#include <sluice/config/flow/queue_settings.hpp>
#include <sluice/flows/base/text.hpp>

namespace sluice::config {
namespace {

void add_prioritizer(ConfigReader& reader, const Json& order, Connection& connection) {
  const Names known(prioritizer_names.begin(), prioritizer_names.end());
  const auto name = std::ranges::find_if(known, [&](auto each) { return equals_ignoring_case(each, order.text); });
  if (name == known.end()) {
    reader.error(order, fmt::format("unknown prioritizer {}; {}", quote(order.text), suggest(order.text, known)));
    return;
  }
  const auto prioritizer = static_cast<Prioritizer>(name - known.begin());
  if (std::ranges::count(connection.prioritizers, prioritizer) > 0) {
    reader.error(order, fmt::format("\"prioritizers\" names {} twice", quote(*name)));
  }
  connection.prioritizers.push_back(prioritizer);
}

template <class Enum, std::size_t size>
std::optional<Enum> read_choice(ConfigReader& reader, const Json* json, const std::array<std::string_view, size>& names,
                                Enum first) {
  const auto index = reader.choice(json, {names.begin(), names.end()});
  if (!index) return std::nullopt;
  return static_cast<Enum>(static_cast<std::size_t>(first) + *index);
}

void read_balance(ConfigReader& reader, const Json& connection, Balance& balance) {
  const Json* json = connection.find("balance");
  if (json == nullptr || json->kind != Json::Kind::object) {
    balance.strategy =
        read_choice(reader, json, balance_names, Balance::Strategy::round_robin).value_or(balance.strategy);
  } else {
    check_keys(reader, *json, "\"balance\"", balance_keys);
    const auto attribute = reader.text(json->find("attribute"));
    if (attribute == "") reader.error(*json, "\"balance\" names no attribute");
    balance = {Balance::Strategy::attribute, attribute.value_or("")};
  }
  const Json* compress = connection.find("compress");
  balance.compression =
      read_choice(reader, compress, compression_names, Balance::Compression::none).value_or(balance.compression);
}

}  // namespace

void read_queue_settings(ConfigReader& reader, const Json& json, Connection& connection) {
  connection.max_count =
      reader.count(json.find("max_count"), 0, std::numeric_limits<std::int64_t>::max()).value_or(connection.max_count);
  connection.max_size = reader.size(json.find("max_size")).value_or(connection.max_size);
  for (const Json* order : reader.strings(json.find("prioritizers"))) add_prioritizer(reader, *order, connection);
  const auto expiry = reader.duration(json.find("expire_after"));
  if (expiry > Duration::zero()) connection.expire_after = expiry;
  read_balance(reader, json, connection.balance);
}

void remove_limits_before_batch_outputs(Flow& flow) {
  std::set<std::size_t> held;
  for (const ExclusiveGroup& exclusive : flow.exclusive_groups) {
    if (exclusive.releases_together) held.insert(exclusive.outputs.begin(), exclusive.outputs.end());
  }
  for (Connection& connection : flow.connections) {
    if (!held.contains(connection.to)) continue;
    connection.max_count = 0;
    connection.max_size = {};
  }
}

}  // namespace sluice::config

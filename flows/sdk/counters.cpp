#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/sdk/counters.hpp>

namespace sluice {
namespace {

constexpr std::string_view counter_prefix = "n";
constexpr std::string_view own_counter_prefix("\0counter", 8);

std::int64_t wrapped_sum(std::int64_t left, std::int64_t right) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(left) + static_cast<std::uint64_t>(right));
}

std::int64_t stored_sum(const Table& table, std::string_view key) {
  const std::optional<StoredValue> record = table.get(key);
  return record ? Decoder(record->bytes).integer() : 0;
}

void read_sums(const Table& table, std::string_view prefix, CounterSums& sums) {
  for (auto key = table.first(prefix); key; key = table.next(prefix, *key)) {
    const StoredValue record = table.get(*key).value_or(StoredValue{});
    Decoder decoder(record.bytes);
    const std::int64_t value = decoder.integer();
    add_to_sum(sums, decoder.text(), value);
  }
}

}  // namespace

bool is_counter_key(std::string_view key) { return key.starts_with(counter_prefix); }

void add_to_counter(Table& shared_state, std::string_view name, std::int64_t delta) {
  const std::string key = Encoder(counter_prefix).uuid(digest(name)).take();
  std::int64_t sum = 0;
  if (__builtin_add_overflow(stored_sum(shared_state, key), delta, &sum)) {
    throw Error("adding {} would take the counter {} past 64 bits", delta, quote(name));
  }
  shared_state.put(key, {Encoder().integer(sum).text(name).take()});
}

std::map<std::string, std::int64_t> read_counters(const Table& shared_state) {
  CounterSums sums;
  read_sums(shared_state, counter_prefix, sums);
  return {sums.begin(), sums.end()};
}

void add_to_sum(CounterSums& sums, std::string_view name, std::int64_t delta) {
  auto sum = sums.find(name);
  if (sum == sums.end()) sum = sums.emplace(name, 0).first;
  sum->second = wrapped_sum(sum->second, delta);
}

void add_to_own_counter(Table& state, std::string_view name, std::int64_t delta, std::size_t task) {
  const std::string key = Encoder(own_counter_prefix).uuid(digest(name)).number(task).take();
  state.put(key, {Encoder().integer(wrapped_sum(stored_sum(state, key), delta)).text(name).take()});
}

void read_own_counters(const Table& state, CounterSums& sums) { read_sums(state, own_counter_prefix, sums); }

}  // namespace sluice

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/sdk/counters.hpp>

namespace sluice {
namespace {

constexpr std::string_view counter_prefix = "n";

}  // namespace

bool is_counter_key(std::string_view key) { return key.starts_with(counter_prefix); }

void add_to_counter(Table& shared_state, std::string_view name, std::int64_t delta) {
  const std::string key = Encoder(counter_prefix).uuid(digest(name)).take();
  const std::optional<StoredValue> record = shared_state.get(key);
  std::int64_t sum = 0;
  if (__builtin_add_overflow(record ? Decoder(record->bytes).integer() : 0, delta, &sum)) {
    throw Error("adding {} would take the counter {} past 64 bits", delta, quote(name));
  }
  shared_state.put(key, {Encoder().integer(sum).text(name).take()});
}

std::map<std::string, std::int64_t> read_counters(const Table& shared_state) {
  std::map<std::string, std::int64_t> counters;
  for (auto key = shared_state.first(counter_prefix); key; key = shared_state.next(counter_prefix, *key)) {
    const StoredValue record = shared_state.get(*key).value_or(StoredValue{});
    Decoder decoder(record.bytes);
    const std::int64_t value = decoder.integer();
    counters.emplace(decoder.text(), value);
  }
  return counters;
}

}  // namespace sluice

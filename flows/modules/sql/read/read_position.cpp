#include <algorithm>
#include <span>

#include <sluice/flows/modules/sql/read/read_position.hpp>

namespace sluice::sql_module {
namespace {

constexpr std::uint64_t ties_per_chunk = 2048;

void put_fingerprints(std::span<const Fingerprint> fingerprints, Encoder& out) {
  char* at = out.extend(fingerprints.size_bytes());
  for (const Fingerprint fingerprint : fingerprints) at = write_ordered(fingerprint, at);
}

void take_fingerprints(Decoder in, std::vector<Fingerprint>& out) {
  while (!in.at_end()) out.push_back(in.ordered());
}

std::string encoded_names(std::string_view table, std::string_view column) {
  return Encoder().text(table).text(column).take();
}

Decoder after_names(const StoredValue& stored) {
  Decoder in(stored.bytes);
  in.text();
  in.text();
  return in;
}

}  // namespace

PositionChange PositionChange::decode(std::string_view bytes) {
  PositionChange change;
  Decoder in(bytes);
  if (in.flag()) change.value = MaxValue::decode(in);
  change.ties.reserve(in.rest().size() / sizeof(Fingerprint));
  take_fingerprints(in, change.ties);
  return change;
}

std::string PositionChange::encode() const {
  Encoder out;
  out.flag(value.has_value());
  if (value) value->encode(out);
  put_fingerprints(ties, out);
  return out.take();
}

void PositionChange::move_to(MaxValue greater) {
  value = std::move(greater);
  ties.clear();
}

void PositionChange::append(PositionChange later) {
  if (later.value || is_empty()) {
    *this = std::move(later);
  } else {
    ties.insert(ties.end(), later.ties.begin(), later.ties.end());
  }
}

SentTies::SentTies(std::vector<Fingerprint> fingerprints)
    : sorted_(std::move(fingerprints)), is_taken_(sorted_.size()) {
  std::ranges::sort(sorted_);
}

bool SentTies::take(Fingerprint fingerprint) {
  // Of equal ones, those that are taken come first.
  const auto found = std::ranges::partition_point(sorted_, [&](const Fingerprint& one) {
    return one < fingerprint || (one == fingerprint && is_taken_[&one - sorted_.data()]);
  });
  if (found == sorted_.end() || *found != fingerprint) return false;
  is_taken_[found - sorted_.begin()] = true;
  return true;
}

ReadPosition::ReadPosition(const Table& state, std::string_view table, std::string_view column)
    : key_(state_key('p', table, column)), names_(encoded_names(table, column)) {
  const std::optional<StoredValue> stored = state.get(key_);
  if (!stored) return;
  is_stored_ = true;
  Decoder in = after_names(*stored);
  value = MaxValue::decode(in);
  is_closed = in.flag();
  tie_count_ = in.number();
  if (in.flag()) unsent = {in.uuid(), in.number(), in.number()};
}

std::string ReadPosition::chunk_key(std::uint64_t index) const { return Encoder(key_).ordered(index).take(); }

SentTies ReadPosition::load_ties(const Table& state) const {
  std::vector<Fingerprint> all;
  all.reserve(tie_count_);
  for (std::uint64_t index = 0; index * ties_per_chunk < tie_count_; ++index) {
    if (const std::optional<StoredValue> chunk = state.get(chunk_key(index))) {
      take_fingerprints(Decoder(chunk->bytes), all);
    }
  }
  return SentTies(std::move(all));
}

void ReadPosition::store(const PositionChange& change, Table& state) {
  if (change.value) value = *change.value;
  if (change.value || is_closed) {
    for (std::uint64_t index = 0; index * ties_per_chunk < tie_count_; ++index) state.erase(chunk_key(index));
    tie_count_ = 0;
  }
  for (std::span<const Fingerprint> rest = change.ties; !rest.empty() && !is_closed;) {
    const std::string key = chunk_key(tie_count_ / ties_per_chunk);
    const std::size_t count = std::min(rest.size(), ties_per_chunk - tie_count_ % ties_per_chunk);
    Encoder chunk(state.get(key).value_or(StoredValue()).bytes);
    put_fingerprints(rest.first(count), chunk);
    state.put(key, {chunk.take()});
    tie_count_ += count;
    rest = rest.subspan(count);
  }

  Encoder out(names_);
  value.encode(out);
  out.flag(is_closed).number(tie_count_).flag(unsent.has_value());
  if (unsent) out.uuid(unsent->id).number(unsent->next_index).number(unsent->count);
  // An idle poll must cause no commit.
  std::string bytes = out.take();
  if (state.get(key_).value_or(StoredValue()).bytes != bytes) state.put(key_, {std::move(bytes)});
  is_stored_ = true;
}

std::optional<MaxValue> load_max_value(const Table& state, std::string_view table, std::string_view column) {
  const std::optional<StoredValue> stored = state.get(state_key('m', table, column));
  if (!stored) return std::nullopt;
  Decoder in = after_names(*stored);
  return MaxValue::decode(in);
}

void store_max_value(const MaxValue& value, std::string_view table, std::string_view column, Table& state) {
  if (value.is_none() || load_max_value(state, table, column) == value) return;
  Encoder out(encoded_names(table, column));
  value.encode(out);
  state.put(state_key('m', table, column), {out.take()});
}

}  // namespace sluice::sql_module

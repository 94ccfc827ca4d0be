#include <algorithm>
#include <cstddef>

#include <fmt/format.h>

#include <sluice/flows/modules/kafka/consume/broker_queries.hpp>
#include <sluice/flows/modules/kafka/consume/positions.hpp>

namespace sluice::kafka_module {
namespace {

constexpr std::size_t fingerprinted_bytes = 256;

std::string_view start_of(const void* bytes, std::size_t size) {
  if (bytes == nullptr) return {};
  return {static_cast<const char*>(bytes), std::min(size, fingerprinted_bytes)};
}

std::string member_key(const Step& step) { return fmt::format("member/{}", step.task()); }

}  // namespace

std::string make_mark(const Uuid& random) { return std::string(mark_prefix) + random.text(); }

Fingerprint Fingerprint::of(const rd_kafka_message_t& message) {
  Encoder parts;
  parts.integer(rd_kafka_message_timestamp(&message, nullptr));
  parts.text(start_of(message.key, message.key_len)).text(start_of(message.payload, message.len));
  return {message.offset, digest(parts.take()).low};
}

bool is_ahead_of_group(const Position& stored, const GroupOffset* group, bool commits_offsets) {
  if (group == nullptr) return true;
  return stored.offset.next > group->next && (!commits_offsets || stored.offset.mark == group->mark);
}

PositionStore::PositionStore(std::string_view cluster_id, std::string_view group)
    : scope_(digest(Encoder().text(cluster_id).text(group).take()).text()) {}

std::string PositionStore::position_key(const TopicPartition& partition) const {
  return fmt::format("position/{}/{}/{}", scope_, partition.topic, partition.partition);
}

std::string PositionStore::first_ends_key(std::string_view subscription) const {
  return fmt::format("first ends/{}/{}", scope_, digest(subscription).text());
}

std::optional<Position> PositionStore::get(const Table& state, const TopicPartition& partition) const {
  const std::optional<StoredValue> value = state.get(position_key(partition));
  if (!value) return std::nullopt;
  Decoder in(value->bytes);
  Position position{{in.integer(), std::string(in.text())}};
  if (in.flag()) position.last = Fingerprint{in.integer(), in.number()};
  return position;
}

void PositionStore::put(Table& state, const TopicPartition& partition, const Position& position) const {
  Encoder out;
  out.integer(position.offset.next).text(position.offset.mark).flag(position.last.has_value());
  if (position.last) out.integer(position.last->offset).number(position.last->hash);
  state.put(position_key(partition), {out.take()});
}

std::optional<Offsets> PositionStore::get_first_ends(const Table& state, std::string_view subscription) const {
  const std::optional<StoredValue> value = state.get(first_ends_key(subscription));
  if (!value) return std::nullopt;
  Offsets ends;
  for (Decoder in(value->bytes); !in.at_end();) {
    const TopicPartition partition{std::string(in.text()), static_cast<std::int32_t>(in.integer())};
    ends[partition] = in.integer();
  }
  return ends;
}

void PositionStore::put_first_ends(Table& state, std::string_view subscription, const Offsets& ends) const {
  Encoder out;
  for (const auto& [partition, end] : ends) out.text(partition.topic).integer(partition.partition).integer(end);
  state.put(first_ends_key(subscription), {out.take()});
}

MemberRecord MemberRecord::make(Step& step) { return {"sluice-" + step.environment().random_uuid().text()}; }

std::optional<MemberRecord> MemberRecord::get(Step& step) {
  const std::optional<StoredValue> value = step.state().get(member_key(step));
  if (!value) return std::nullopt;
  Decoder in(value->bytes);
  return MemberRecord{std::string(in.text()), in.uuid()};
}

void MemberRecord::put(Step& step) const {
  step.state().put(member_key(step), {Encoder().text(instance_id).uuid(topics_digest).take()});
}

}  // namespace sluice::kafka_module

#include <utility>

#include <sluice/flows/modules/records/remote_lookups.hpp>

namespace sluice::records_module {
namespace {

using records::Kind;
using records::Value;

constexpr ByteSize max_cache_size = mebibytes(32);

/// A server knows nothing of the reader's patterns, so it gets a date or a time as in ISO 8601 and SQL.
std::string_view temporal_key(const Value& key, std::string& buffer) {
  static const records::ValueFormats formats{.date = time::DatePattern("uuuu-MM-dd"),
                                             .time = time::DatePattern("HH:mm:ss.SSSSSSSSS"),
                                             .timestamp = time::DatePattern("uuuu-MM-dd HH:mm:ss.SSSSSSSSS")};
  std::string_view text = records::to_text(key, formats, buffer);
  if (key.kind() != Kind::date) text = text.substr(0, text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.remove_suffix(1);
  return text;
}

}  // namespace

RemoteLookups::RemoteLookups(const records::LookupService& service, records::RecordContext& context,
                             std::uint64_t cache_size)
    : service_(service),
      context_(context),
      map_cache_(dynamic_cast<const records::CacheLookupService*>(&service)),
      cache_(cache_size, max_cache_size) {
  if (const auto* other = dynamic_cast<const records::CoordinateLookupService*>(&service)) {
    by_coordinates_ = other->open_coordinates(context.flowfile());
  } else if (map_cache_ == nullptr) {
    open();
  }
}

void RemoteLookups::open() {
  table_ = service_.open(context_.flowfile(), context_.step());
  table_stop_ = context_.step().stop_token();
}

void RemoteLookups::begin_record(std::uint64_t number) {
  if (number > std::exchange(last_number_, number)) return;
  is_repeating_ = true;
  answers_.rewind();
}

std::optional<Value> RemoteLookups::find(const Value& key, const records::ValueFormats& formats,
                                         records::Arena& arena) {
  if (const auto noted = is_repeating_ ? answers_.next() : std::nullopt) return records::unpack_answer(*noted, arena);
  const std::string answer = ask(key, key_bytes(key, formats));
  if (!is_repeating_) answers_.append(answer);
  return records::unpack_answer(answer, arena);
}

std::string_view RemoteLookups::key_bytes(const Value& key, const records::ValueFormats& formats) {
  if (by_coordinates_) return key_buffer_ = records::pack_answer(key);
  return key.is_temporal() ? temporal_key(key, key_buffer_) : records::to_text(key, formats, key_buffer_);
}

std::optional<Value> RemoteLookups::look_up(const Value& key, std::string_view bytes) {
  answer_arena_.clear();
  if (map_cache_ != nullptr) return map_cache_->find(bytes, context_.step(), answer_arena_);
  if (by_coordinates_) return by_coordinates_->find(key, context_.step(), answer_arena_);
  // After the flow has paused between two turns, the token that the table has says "stop" for ever.
  if (table_stop_ != context_.step().stop_token()) open();
  return table_->find(bytes, answer_arena_);
}

std::string RemoteLookups::ask(const Value& key, std::string_view bytes) {
  if (const auto known = cache_.find(bytes)) return std::string(*known);
  std::string answer = records::pack_answer(look_up(key, bytes));
  cache_.put(bytes, answer);
  if (context_.step().is_overdue()) context_.count_work(records::record_turn_bytes);
  return answer;
}

}  // namespace sluice::records_module

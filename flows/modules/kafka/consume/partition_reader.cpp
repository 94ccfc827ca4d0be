#include <algorithm>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <sluice/flows/modules/kafka/consume/partition_reader.hpp>

namespace sluice::kafka_module {
namespace {

constexpr std::chrono::seconds retry_interval{2};

}  // namespace

PartitionReader::~PartitionReader() {
  for (const auto& [partition, cursor] : cursors_) context_.fetcher.stop(partition);
}

void PartitionReader::start_fetching() {
  const Clock::time_point now = Clock::now();
  for (auto& [partition, cursor] : cursors_) {
    if (cursor.is_fetching || cursor.not_before > now) continue;
    context_.fetcher.start(partition, cursor.now.fetch_start());
    cursor.is_fetching = true;
  }
  has_idle_cursors_ = false;
}

/// The fetch starts again, from the position.
void PartitionReader::interrupt(Entry& entry) {
  context_.fetcher.stop(entry.first);
  entry.second.is_fetching = false;
  has_idle_cursors_ = true;
}

void PartitionReader::suspend(Entry& entry, Clock::time_point until, std::string problem) {
  interrupt(entry);
  entry.second.not_before = until;
  entry.second.problem = std::move(problem);
}

PartitionReader::Entry* PartitionReader::find(const rd_kafka_message_t& message) {
  if (message.rkt == nullptr) return nullptr;
  if (message.rkt != last_topic_ || message.partition != last_found_->first.partition) {
    const auto found = cursors_.find({rd_kafka_topic_name(message.rkt), message.partition});
    if (found == cursors_.end()) return nullptr;
    if (message.err != RD_KAFKA_RESP_ERR_NO_ERROR) return &*found;  // its topic may be an object of its own
    last_found_ = &*found;
    last_topic_ = message.rkt;
  }
  return last_found_;
}

MessageHandle PartitionReader::next(Step& step) {
  while (true) {
    if (has_idle_cursors_) start_fetching();
    MessageHandle message = context_.fetcher.next();
    if (!message) return nullptr;
    Entry* entry = find(*message);
    if (entry == nullptr || !entry->second.is_fetching) continue;
    entry->second.has_answered = true;
    if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
      handle_error(*entry, *message, step);
    } else if (accept(*entry, *message, step)) {
      return message;
    }
  }
}

bool PartitionReader::accept(Entry& entry, const rd_kafka_message_t& message, Step& step) {
  Cursor& cursor = entry.second;
  Position& position = cursor.now.position;
  cursor.problem.clear();
  if (cursor.now.is_unverified) {
    // If the message is gone, by compaction, there is nothing to compare.
    if (position.last && message.offset == position.last->offset && Fingerprint::of(message) != *position.last) {
      handle_new_topic(entry, step);
      return false;
    }
    cursor.now.is_unverified = false;
  }
  if (message.offset < position.offset.next) return false;
  cursor.now.is_saved = false;
  if (is_single_pass_ && message.offset >= cursor.pass_end) {
    position.offset.next = message.offset;
    suspend(entry, Clock::time_point::max(), {});
    return false;
  }
  position.offset.next = message.offset + 1;
  cursor.last_taken = &message;
  return true;
}

void PartitionReader::handle_error(Entry& entry, const rd_kafka_message_t& error, Step& step) {
  Progress& progress = entry.second.now;
  if (error.err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) {
    // Unlike messages, this error stays in the buffer when its fetch is stopped, so it may be about an earlier
    // position. If it is not, a fetch from the position meets it again. One that reports a truncated log has no offset.
    if (error.offset >= 0 && error.offset != progress.fetch_start()) return interrupt(entry);
    return handle_out_of_range(entry, step);
  }
  if (error.err != RD_KAFKA_RESP_ERR__PARTITION_EOF) {
    // librdkafka would go on after messages that it cannot decode.
    return suspend(entry, Clock::now() + retry_interval,
                   fmt::format("cannot read {} at offset {}: {}", entry.first.text(), progress.position.offset.next,
                               rd_kafka_message_errstr(&error)));
  }
  entry.second.problem.clear();
  std::int64_t& next = progress.position.offset.next;
  if (progress.is_unverified && error.offset < next) return handle_new_topic(entry, step);
  progress.is_unverified = false;
  // Only the markers of transactions, and messages that were aborted or compacted, lie in between.
  if (error.offset > next) {
    next = error.offset;
    progress.is_saved = false;
  }
}

void PartitionReader::note_sent() {
  for (auto& [partition, cursor] : cursors_) {
    if (cursor.last_taken != nullptr)
      cursor.now.position.last = Fingerprint::of(*std::exchange(cursor.last_taken, nullptr));
  }
}

GroupOffsets PartitionReader::save(Step& step) {
  GroupOffsets saved;
  for (auto& [partition, cursor] : cursors_) {
    if (cursor.now.is_saved || cursor.now.is_unverified) continue;
    context_.store.put(step.state(), partition, cursor.now.position);
    context_.lags.set_next(partition, cursor.now.position.offset.next);
    saved.emplace_hint(saved.end(), partition, cursor.now.position.offset);
    cursor.now.is_saved = true;
  }
  return saved;
}

void PartitionReader::keep() {
  for (auto& [partition, cursor] : cursors_) {
    cursor.kept = cursor.now;
    if (!cursor.is_fetching) has_idle_cursors_ = true;
  }
}

void PartitionReader::rewind() {
  for (Entry& entry : cursors_) {
    Cursor& cursor = entry.second;
    cursor.now = cursor.kept;
    cursor.last_taken = nullptr;
    if (cursor.problem.empty()) cursor.not_before = {};
    interrupt(entry);
    if (cursor.problem.empty()) context_.lags.set_next(entry.first, cursor.now.position.offset.next);
  }
}

void PartitionReader::begin_pass(Step& step) {
  std::vector<TopicPartition> partitions;
  partitions.reserve(cursors_.size());
  for (const auto& [partition, cursor] : cursors_) partitions.push_back(partition);
  const Offsets ends = queries(step).ends(partitions);
  context_.lags.set_ends(ends);
  for (auto& [partition, cursor] : cursors_) cursor.pass_end = ends.at(partition);
  is_in_pass_ = true;
}

bool PartitionReader::end_pass_if_done() {
  const bool is_fetch_overdue = Clock::now() > assigned_at_ + context_.settings.query_limit();
  is_in_pass_ = !std::ranges::all_of(cursors_, [&](const Entry& entry) {
    const Cursor& cursor = entry.second;
    if (!cursor.problem.empty()) return true;
    const std::int64_t next = cursor.now.position.offset.next;
    // A start beyond the end is out of range, or lies behind an open transaction. Only a fetch tells which.
    if (next > cursor.pass_end && !cursor.has_answered) return is_fetch_overdue;
    return !cursor.now.is_unverified && next >= cursor.pass_end;
  });
  return !is_in_pass_;
}

void PartitionReader::add_troubles(Troubles& troubles) const {
  for (const auto& [partition, cursor] : cursors_) {
    if (!cursor.problem.empty()) troubles[partition.text()] = cursor.problem;
  }
}

}  // namespace sluice::kafka_module

// The part of PartitionReader that decides where a partition starts, and what happens if that offset does not exist.

#include <utility>

#include <fmt/format.h>

#include <sluice/flows/modules/kafka/consume/partition_reader.hpp>

namespace sluice::kafka_module {
namespace {

std::string new_mark(Step& step) { return make_mark(step.environment().random_uuid()); }

}  // namespace

PartitionReader::PartitionReader(Context context, const Assignment& assignment, Step& step)
    : context_(std::move(context)), is_single_pass_(step.single_pass()) {
  std::vector<TopicPartition> without_offset;
  for (const TopicPartition& partition : assignment.partitions) {
    if (!context_.settings.subscription.includes(partition.topic)) continue;
    Cursor& cursor = cursors_[partition];
    const auto found = assignment.offsets.find(partition);
    const GroupOffset* group = found != assignment.offsets.end() ? &found->second : nullptr;
    if (group != nullptr) cursor.group_offset = group->next;
    if (std::optional<Progress> start = known_start(partition, group, step)) {
      cursor.now = *std::move(start);
      context_.lags.set_next(partition, cursor.now.position.offset.next);
    } else {
      without_offset.push_back(partition);
    }
  }
  start_without_offset(without_offset, step);
  keep();
}

BrokerQueries PartitionReader::queries(const Step& step) const {
  return {context_.group_client, context_.settings.query_limit(), step.stop_token()};
}

std::optional<PartitionReader::Progress> PartitionReader::known_start(const TopicPartition& partition,
                                                                      const GroupOffset* group, Step& step) const {
  const bool commits_offsets = context_.settings.commits_offsets;
  std::optional<Position> stored = context_.store.get(step.state(), partition);
  if (stored && is_ahead_of_group(*stored, group, commits_offsets)) {
    if (stored->offset.mark.empty()) stored->offset.mark = new_mark(step);
    if (group == nullptr && commits_offsets) {
      step.log(LogLevel::info, fmt::format("the group has no offset for {}, so it goes on at this node's, {}. To read "
                                           "it again, reset the group's offsets rather than delete them",
                                           partition.text(), stored->offset.next));
    }
    // Kafka deletes a topic's offsets with it, so an equal mark shows that this is the same topic.
    const bool is_unverified = stored->last && (group == nullptr || !commits_offsets);
    return Progress{.position = *std::move(stored), .is_unverified = is_unverified};
  }
  if (group == nullptr) return std::nullopt;
  if (stored && stored->offset == *group) return Progress{.position = *std::move(stored), .is_saved = true};
  return Progress{.position = {*group}};
}

void PartitionReader::start_without_offset(const std::vector<TopicPartition>& partitions, Step& step) {
  if (partitions.empty()) return;
  const ConsumerSettings& settings = context_.settings;
  Offsets starts;
  if (settings.offset_reset == OffsetReset::latest)
    starts = context_.store.get_first_ends(step.state(), settings.subscription.identity).value_or(Offsets());

  // All of a partition that is newer than the subscription has come since, so `latest` too starts at its beginning.
  std::vector<TopicPartition> from_beginning;
  for (const TopicPartition& partition : partitions) {
    if (!starts.contains(partition)) from_beginning.push_back(partition);
  }
  starts.merge(queries(step).beginnings(from_beginning));
  for (const TopicPartition& partition : partitions) {
    Entry& entry = *cursors_.find(partition);
    entry.second.now.is_saved = true;
    if (!stops_for(entry, fmt::format("the group has no offset for {}", partition.text())))
      restart_at(entry, starts.at(partition), step);
  }
}

void PartitionReader::move_to(Entry& entry, GroupOffset offset) {
  entry.second.now = {.position = {std::move(offset)}};
  entry.second.last_taken = nullptr;
  interrupt(entry);
}

/// With a new mark, since the offset may go back.
void PartitionReader::restart_at(Entry& entry, std::int64_t offset, Step& step) {
  move_to(entry, {offset, new_mark(step)});
}

bool PartitionReader::stops_for(Entry& entry, const std::string& reason) {
  if (context_.settings.offset_reset != OffsetReset::none) return false;
  suspend(entry, Clock::time_point::max(),
          reason + ", and 'Auto Offset Reset' is none: change that, or stop the processor and set the group's offset");
  return true;
}

void PartitionReader::handle_new_topic(Entry& entry, Step& step) {
  const TopicPartition& partition = entry.first;
  const std::string reason =
      fmt::format("{} is not the one that was read up to offset {}, as when a topic is deleted and made again",
                  partition.text(), entry.second.now.position.offset.next);
  std::optional<std::int64_t> start = entry.second.now.is_unverified ? entry.second.group_offset : std::nullopt;
  if (!start && stops_for(entry, reason)) return;
  if (!start) start = queries(step).beginnings({partition}).at(partition);
  step.log(LogLevel::warn, fmt::format("{}: it starts at offset {}", reason, *start));
  restart_at(entry, *start, step);
}

void PartitionReader::handle_out_of_range(Entry& entry, Step& step) {
  const TopicPartition& partition = entry.first;
  Progress& progress = entry.second.now;
  const std::int64_t next = progress.position.offset.next;
  const BrokerQueries ask = queries(step);
  const std::int64_t beginning = ask.beginnings({partition}).at(partition);

  if (next < beginning) {
    const std::string reason =
        fmt::format("the offsets {} to {} of {} were deleted before they were read, as by its retention", next,
                    beginning - 1, partition.text());
    if (stops_for(entry, reason)) return;
    step.input_metrics()->count_dropped(static_cast<std::uint64_t>(beginning - next));
    context_.losses.add(partition.text(), reason + ": it goes on with the oldest message that is left");
    // It keeps its mark, so that the position still counts if a crash comes before the next commit to the group.
    return move_to(entry, {beginning, progress.position.offset.mark});
  }
  if (progress.is_unverified && progress.position.last && progress.position.last->offset < beginning) {
    progress.is_unverified = false;
    return interrupt(entry);
  }
  if (progress.is_unverified || !context_.settings.commits_offsets || ask.committed({partition}).empty())
    return handle_new_topic(entry, step);

  const std::string reason =
      fmt::format("{} ends before the group's offset, {}, as when a broker has lost messages", partition.text(), next);
  if (stops_for(entry, reason)) return;
  const std::int64_t start =
      context_.settings.offset_reset == OffsetReset::earliest ? beginning : ask.ends({partition}).at(partition);
  context_.losses.add(partition.text(),
                      fmt::format("{}: it goes on at offset {}, by 'Auto Offset Reset'", reason, start));
  restart_at(entry, start, step);
}

}  // namespace sluice::kafka_module

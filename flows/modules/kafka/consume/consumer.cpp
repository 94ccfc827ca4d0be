#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sluice/flows/modules/kafka/consume/consumer.hpp>

namespace sluice::kafka_module {
namespace {

using std::chrono::milliseconds;
using When = Source::Next::When;

/// How long a poll waits for messages. Step::after_commit() actions wait for it, so it is short while one is due.
constexpr milliseconds idle_wait{250};
constexpr milliseconds busy_wait{10};

/// A bundle ends when no message has come for this long.
constexpr milliseconds longest_gap_in_bundle{10};

/// Messages that become a flowfile each are sent on in parts that stay in the processor's cache.
constexpr Load part_size{256, kibibytes(256).bytes};

constexpr std::chrono::seconds leaving_limit{5};

constexpr const char* topics_interval_name = "topic.metadata.refresh.interval.ms";

MemberRecord own_record(Step& step) {
  std::optional<MemberRecord> record = MemberRecord::get(step);
  if (!record) record.emplace(MemberRecord::make(step)).put(step);
  return *std::move(record);
}

ClientConfig common_config(const ConsumerSettings& settings) {
  ClientConfig config = settings.connection->config(ClientKind::consumer);
  config.set_default(topics_interval_name, "30000");
  return config;
}

ClientConfig member_config(ClientConfig config, const ConsumerSettings& settings, const MemberRecord& record) {
  config.set("group.id", settings.group);
  config.set("group.instance.id", record.instance_id);
  // `roundrobin` is the more even of the two. `range` is the one that Java's consumers have by default.
  config.set_default("partition.assignment.strategy", "roundrobin,range");
  // A member learns of a rebalance by its next heartbeat, and the whole group waits for that.
  if (!config.get("heartbeat.interval.ms")) config.set("heartbeat.interval.ms", "1000");
  return config;
}

Duration topics_interval(const ClientConfig& config) {
  const milliseconds interval(std::stoll(config.get(topics_interval_name).value_or("0")));
  return interval > milliseconds::zero() ? Duration(interval) : std::chrono::hours(24);
}

Uuid digest_of(const TopicList& topics) {
  Encoder all;
  for (const auto& [topic, count] : topics.partition_counts) all.text(topic).integer(count);
  return digest(all.take());
}

}  // namespace

Consumer::Consumer(const ConsumerSettings& settings, MessageOutput& output, Step& step)
    : settings_(settings),
      output_(output),
      record_(own_record(step)),
      config_(common_config(settings)),
      lags_(step.input_metrics()),
      fetcher_(config_, wakeup_),
      member_(member_config(config_, settings, record_),
              {lags_, wakeup_, settings.commits_offsets, step.environment().random_uuid(), settings.query_limit(),
               settings.connection->settings().client_timeout}),
      monitor_({member_.client(), settings.subscription, lags_, wakeup_, settings.query_limit(),
                topics_interval(config_)}) {}

Source::Next Consumer::poll(Step& step) {
  if (!std::exchange(has_more_, false)) wakeup_.wait_for(member_.is_held() ? busy_wait : idle_wait, step.stop_token());
  member_.client().forward_log(step);
  fetcher_.client().forward_log(step);
  const TopicMonitor::Status status = monitor_.status();
  if (status.topics != topics_) return follow_topics(status.topics, step);

  const bool is_pass = step.single_pass() || step.is_paced();
  const std::shared_ptr<const Assignment> assignment = member_.hold();
  if (!assignment) {
    reader_.reset();
    assignment_.reset();
    throw_if_down(status, is_pass);
    const bool has_nothing_to_read = topics_ && topics_->partition_counts.empty();
    return {is_pass && !has_nothing_to_read ? When::continuing : When::drained};
  }

  GroupOffsets saved;
  std::size_t taken = 0;
  try {
    if (assignment != assignment_) adopt(assignment, step);
    reader_->keep();
    if (is_pass && !reader_->is_in_pass()) reader_->begin_pass(step);
    if (!member_.is_rebalancing()) taken = take(*reader_, step);
    saved = reader_->save(step);
  } catch (...) {
    abort_poll();
    throw;
  }
  if (saved.empty()) {
    member_.release({});
    throw_if_down(status, is_pass);
  } else {
    step.on_abort([this] { abort_poll(); });
    step.after_commit([self = weak_from_this(), saved = std::move(saved)] {
      if (const std::shared_ptr<Consumer> consumer = self.lock()) consumer->member_.release(saved);
    });
  }
  if (!is_pass) return {taken > 0 ? When::continuing : When::drained};
  return {!member_.is_rebalancing() && reader_->end_pass_if_done() ? When::drained : When::continuing};
}

void Consumer::abort_poll() {
  if (reader_) reader_->rewind();
  member_.release({});
}

/// It joins only once the task's instance id, and the meaning of `latest`, are synced.
Source::Next Consumer::follow_topics(const std::shared_ptr<const TopicList>& topics, Step& step) {
  fetcher_.prepare(*topics);
  const PositionStore store(topics->cluster_id, settings_.group);
  const std::string& subscription = settings_.subscription.identity;
  if (settings_.offset_reset == OffsetReset::latest && !store.get_first_ends(step.state(), subscription)) {
    const BrokerQueries queries{member_.client(), settings_.query_limit(), step.stop_token()};
    store.put_first_ends(step.state(), subscription, queries.ends(topics->partitions()));
  }
  step.after_commit([self = weak_from_this(), topics] {
    const std::shared_ptr<Consumer> consumer = self.lock();
    if (!consumer) return;
    consumer->topics_ = topics;
    std::vector<std::string> names;
    for (const auto& [topic, count] : topics->partition_counts) names.push_back(topic);
    consumer->member_.subscribe(std::move(names));
    consumer->wakeup_.notify();
  });
  return {When::committed};
}

void Consumer::adopt(const std::shared_ptr<const Assignment>& assignment, Step& step) {
  assignment_.reset();
  reader_.reset();
  reader_ = std::make_unique<PartitionReader>(
      PartitionReader::Context{
          settings_, member_.client(), fetcher_, lags_, losses_, {topics_->cluster_id, settings_.group}},
      *assignment, step);
  assignment_ = assignment;

  // A member that takes its place again gets its old partitions, although the topics may have changed meanwhile.
  const bool may_be_old = !std::exchange(has_had_assignment_, true) && record_.topics_digest != Uuid{};
  const Uuid topics_digest = digest_of(*topics_);
  if (record_.topics_digest == topics_digest) return;
  if (may_be_old) return member_.rejoin();
  record_.topics_digest = topics_digest;
  record_.put(step);
}

std::size_t Consumer::take(PartitionReader& reader, Step& step) {
  const bool bundles = output_.bundles();
  const auto deadline = std::chrono::steady_clock::now() + settings_.max_uncommitted_time;
  const auto has_time = [&] { return std::chrono::steady_clock::now() < deadline && !member_.is_rebalancing(); };
  const Load limit{settings_.connection->settings().max_poll_records,
                   std::min(step.room_bytes(), settings_.max_uncommitted_bytes)};
  Load taken;
  std::vector<MessageHandle> part;
  std::vector<rd_kafka_message_t*> messages;
  do {
    Load part_end = limit;
    if (!bundles) {
      part_end.count = std::min(limit.count, taken.count + std::min<std::uint64_t>(step.room(), part_size.count));
      part_end.bytes = std::min(limit.bytes, taken.bytes + part_size.bytes);
    }
    has_more_ = true;
    while (has_more_ && taken.count < part_end.count && taken.bytes < part_end.bytes) {
      if (MessageHandle message = reader.next(step)) {
        taken += {1, message->len + message->key_len};
        messages.push_back(message.get());
        part.push_back(std::move(message));
      } else {
        has_more_ =
            bundles && !part.empty() && has_time() && wakeup_.wait_for(longest_gap_in_bundle, step.stop_token());
      }
    }
    reader.note_sent();
    if (!messages.empty()) output_.send(messages, step);
    messages.clear();
    part.clear();
  } while (!bundles && has_more_ && taken.count < limit.count && taken.bytes < limit.bytes && step.room() > 0 &&
           !step.is_overdue() && has_time());
  return taken.count;
}

/// Without its leader, a partition would keep a pass from ending.
void Consumer::throw_if_down(const TopicMonitor::Status& status, bool is_pass) {
  for (const std::string& outage : {member_.client().outage(), status.outage, member_.status().outage,
                                    fetcher_.client().outage(), is_pass ? status.leader_problem : ""}) {
    if (!outage.empty()) throw Outage(outage);
  }
}

Troubles Consumer::troubles(const Step& step) const {
  Troubles troubles = losses_.recent();
  const TopicMonitor::Status status = monitor_.status();
  if (status.topics && step.task() == 0)
    troubles.insert(status.topics->unreadable.begin(), status.topics->unreadable.end());
  if (!status.leader_problem.empty() && status.outage.empty()) troubles["leader"] = status.leader_problem;
  if (std::string problem = member_.status().commit_problem; !problem.empty()) troubles["commits"] = std::move(problem);
  if (reader_) reader_->add_troubles(troubles);
  return troubles;
}

void Consumer::leave() { member_.leave(std::min<Duration>(leaving_limit, settings_.query_limit())); }

}  // namespace sluice::kafka_module

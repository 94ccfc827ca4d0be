#include <algorithm>
#include <chrono>
#include <exception>
#include <utility>

#include <fmt/format.h>

#include <sluice/flows/modules/kafka/consume/broker_queries.hpp>
#include <sluice/flows/modules/kafka/consume/group_member.hpp>
#include <sluice/flows/modules/kafka/consume/positions.hpp>

namespace sluice::kafka_module {
namespace {

constexpr std::chrono::milliseconds longest_sleep{500};

/// No event says that the request to leave has been sent.
constexpr std::chrono::milliseconds leaving_sleep{5};

}  // namespace

GroupMember::GroupMember(const ClientConfig& config, Context context)
    : context_(context),
      client_(config,
              {.on_rebalance = [this](rd_kafka_resp_err_t code, auto* partitions) { on_rebalance(code, partitions); },
               .on_offset_commit =
                   [this](rd_kafka_resp_err_t code, auto* partitions) {
                     committer_.on_answer(code, partitions);
                     rd_kafka_yield(client_.get());
                   }}),
      queue_(rd_kafka_queue_get_consumer(client_.get())),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void GroupMember::wake() const { rd_kafka_queue_yield(queue_.get()); }

void GroupMember::subscribe(std::vector<std::string> topics) {
  const std::lock_guard lock(mutex_);
  if (shared_.topics == topics) return;
  shared_.topics = std::move(topics);
  shared_.must_subscribe = true;
  shared_.assignment.reset();
  wake();
}

void GroupMember::rejoin() {
  const std::lock_guard lock(mutex_);
  shared_.must_subscribe = shared_.must_leave_first = true;
  shared_.assignment.reset();
  wake();
}

std::shared_ptr<const Assignment> GroupMember::hold() {
  const std::lock_guard lock(mutex_);
  if (shared_.assignment) ++shared_.holds;
  return shared_.assignment;
}

void GroupMember::release(const GroupOffsets& synced) {
  const std::lock_guard lock(mutex_);
  --shared_.holds;
  if (context_.commits_offsets) {
    for (const auto& [partition, offset] : synced) shared_.synced[partition] = offset;
  }
  if (!shared_.synced.empty() || !shared_.assignment) wake();
}

bool GroupMember::is_held() const {
  const std::lock_guard lock(mutex_);
  return shared_.holds > 0;
}

bool GroupMember::is_rebalancing() const {
  const std::lock_guard lock(mutex_);
  return !shared_.assignment;
}

GroupMember::Status GroupMember::status() const {
  const std::lock_guard lock(mutex_);
  return shared_.status;
}

void GroupMember::run(const std::stop_token& stop) {
  const std::stop_callback on_stop(stop, [this] { wake(); });
  while (!stop.stop_requested() && !client_.is_broken()) {
    try {
      serve_until(Clock::now() + longest_sleep);
      follow_subscription();
      if (needs_assignment_) prepare_assignment(stop);
    } catch (const Stopped&) {
      return;
    } catch (const std::exception& error) {
      problem_ = error.what();
    }
    publish_status();
  }
  publish_status();
}

/// Does what it can without waiting, and then waits for one event.
void GroupMember::serve_until(Clock::time_point latest) {
  std::unique_lock lock(mutex_);
  committer_.add(std::exchange(shared_.synced, {}));
  const bool is_released = shared_.holds == 0;
  const bool is_urgent = !shared_.assignment;
  lock.unlock();

  if (rebalance_ && is_released) answer_rebalance(*rebalance_);
  if (needs_assignment_ && problem_.empty()) latest = Clock::now();
  if (unpublished_ && committer_.is_all_committed()) publish_assignment();
  latest = std::min(latest, committer_.send_if_due(client_.get(), is_urgent).value_or(latest));

  const MessageHandle event(rd_kafka_consumer_poll(client_.get(), timeout_ms(latest - Clock::now())));
  // Topics that cannot be read are the TopicMonitor's to report.
  if (event && joining_since_ && event->err != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
    problem_ = fmt::format("cannot join the group: {}", describe(event->err));
}

void GroupMember::on_rebalance(rd_kafka_resp_err_t code, const rd_kafka_topic_partition_list_t* partitions) {
  Rebalance& rebalance = rebalance_.emplace(Rebalance{code == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS});
  for (const rd_kafka_topic_partition_t& it : entries_of(rebalance.is_assignment ? partitions : nullptr))
    rebalance.partitions.push_back({it.topic, it.partition});
  needs_assignment_ = false;
  unpublished_.reset();
  rd_kafka_yield(client_.get());
  const std::lock_guard lock(mutex_);
  shared_.assignment.reset();
  context_.on_change.notify();
}

void GroupMember::follow_subscription() {
  std::unique_lock lock(mutex_);
  if (!std::exchange(shared_.must_subscribe, false)) return;
  const bool must_leave_first = std::exchange(shared_.must_leave_first, false);
  subscribed_ = shared_.topics;
  lock.unlock();

  needs_assignment_ = false;
  unpublished_.reset();
  joining_since_ = subscribed_.empty() ? std::nullopt : std::optional(Clock::now());
  if (must_leave_first || subscribed_.empty()) client_.check("leave the group", rd_kafka_unsubscribe(client_.get()));
  PartitionList topics;
  for (const std::string& topic : subscribed_) topics.add(topic);
  if (!topics.empty()) client_.check("subscribe to the topics", rd_kafka_subscribe(client_.get(), topics.get()));
}

void GroupMember::answer_rebalance(Rebalance& rebalance) {
  if (!rebalance.commit_deadline) rebalance.commit_deadline = Clock::now() + context_.query_limit;
  if (!committer_.is_all_committed() && Clock::now() < *rebalance.commit_deadline &&
      rd_kafka_assignment_lost(client_.get()) == 0)
    return;
  committer_.forget();
  context_.lags.assign({});

  const bool is_assignment = rebalance.is_assignment;
  owned_ = std::move(rebalance.partitions);
  rebalance_.reset();
  needs_assignment_ = is_assignment;
  joining_since_ = is_assignment || subscribed_.empty() ? std::nullopt : std::optional(Clock::now());
  problem_.clear();

  // This client is to fetch nothing, so it takes none of the partitions.
  const PartitionList none;
  client_.check("follow a rebalance", rd_kafka_assign(client_.get(), is_assignment ? none.get() : nullptr));
}

void GroupMember::prepare_assignment(const std::stop_token& stop) {
  Assignment assignment{owned_};
  assignment.offsets = BrokerQueries{client_, context_.query_limit, stop}.committed(assignment.partitions);
  GroupOffsets marked;
  for (auto& [partition, offset] : assignment.offsets) {
    if (!context_.commits_offsets || !offset.mark.empty()) continue;
    offset.mark = make_mark(context_.seed.derive(++marks_));
    marked.emplace(partition, offset);
  }
  committer_.add(marked);
  unpublished_ = std::move(assignment);
  needs_assignment_ = false;
  problem_.clear();
}

void GroupMember::publish_assignment() {
  if (!unpublished_) return;
  auto assignment = std::make_shared<const Assignment>(std::move(*unpublished_));
  unpublished_.reset();
  context_.lags.assign(assignment->partitions);
  for (const auto& [partition, offset] : assignment->offsets) context_.lags.set_next(partition, offset.next);
  const std::lock_guard lock(mutex_);
  if (shared_.must_subscribe) return;
  shared_.assignment = std::move(assignment);
  context_.on_change.notify();
}

void GroupMember::publish_status() {
  Status status{.outage = problem_, .commit_problem = committer_.problem(), .is_broken = client_.is_broken()};
  if (status.is_broken) {
    const rd_kafka_resp_err_t code = rd_kafka_fatal_error(client_.get(), nullptr, 0);
    status.is_fenced = code == RD_KAFKA_RESP_ERR_FENCED_INSTANCE_ID;
    status.outage = fmt::format("cannot stay in the group: {}", describe(code));
  } else if (unpublished_) {
    status.outage = status.commit_problem;
  } else if (problem_.empty() && joining_since_ && Clock::now() > *joining_since_ + context_.join_limit) {
    status.outage = fmt::format(
        "the group has not assigned its partitions within {}: its coordinator may be down, or waiting for another "
        "member",
        to_text(context_.join_limit));
  }
  const std::lock_guard lock(mutex_);
  if (status.is_broken) shared_.assignment.reset();
  if (std::exchange(shared_.status, status) != status) context_.on_change.notify();
}

bool GroupMember::has_member_id() const {
  char* id = rd_kafka_memberid(client_.get());
  const bool has_id = id != nullptr && *id != '\0';
  if (id != nullptr) rd_kafka_mem_free(client_.get(), id);
  return has_id;
}

// librdkafka lets a static member leave only by unsubscribing, and only once the group has told it its member id.
void GroupMember::leave(Duration limit) {
  thread_.request_stop();
  thread_.join();
  shared_.assignment.reset();
  committer_.add(std::exchange(shared_.synced, {}));
  const Clock::time_point deadline = Clock::now() + limit;
  const auto serve_while = [&](const auto& condition) {
    while (condition()) {
      if (Clock::now() > deadline || client_.is_broken() || !client_.outage().empty()) return false;
      needs_assignment_ = false;
      unpublished_.reset();
      serve_until(Clock::now() + leaving_sleep);
    }
    return true;
  };
  if (!serve_while([this] { return !committer_.is_all_committed(); })) {
    throw Outage(
        "the group has not confirmed the last offsets. This node will go on from where it stopped, but another member "
        "would repeat its last messages");
  }
  if (!serve_while([this] { return joining_since_ && problem_.empty() && !has_member_id(); })) return;
  rd_kafka_unsubscribe(client_.get());
  if (serve_while([this] { return has_member_id(); })) client_.close_consumer(deadline - Clock::now());
}

}  // namespace sluice::kafka_module

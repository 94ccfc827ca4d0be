#include <algorithm>
#include <map>

#include <sluice/actors/metrics/flow_metrics.hpp>

namespace sluice::metrics {

namespace {

template <class Named>
std::map<std::string_view, std::size_t> indexes_of(const std::vector<Named>& all) {
  std::map<std::string_view, std::size_t> indexes;
  for (const Named& each : all) indexes.emplace(each.name, indexes.size());
  return indexes;
}

}  // namespace

void FlowMetrics::attach(const Flow& flow, const transactions::QueueStates& states, TimePoint now) {
  const std::lock_guard lock(mutex_);
  states_ = &states;

  const std::vector<QueueStatistics> old_queues = std::exchange(statistics_.queues, {});
  std::vector<Gauge> old_gauges = std::exchange(queues_, {});
  auto old_indexes = indexes_of(old_queues);
  queue_indexes_.clear();
  for (const Connection& connection : flow.connections) {
    const auto old = old_indexes.find(connection.name);
    const bool is_new = old == old_indexes.end();
    auto& queue = statistics_.queues.emplace_back(is_new ? QueueStatistics{connection.name} : old_queues[old->second]);
    queue.max_count = connection.max_count;
    queue.max_size = connection.max_size;
    queue.from = flow.nodes[connection.from].name;
    queue.to = flow.nodes[connection.to].name;
    queue.relationships.clear();
    Gauge& gauge = queues_.emplace_back(is_new ? Gauge{} : std::move(old_gauges[old->second]));
    gauge.queue = &states.at(QueueName::Kind::connection, connection.name);
    const auto outbound = states.all().find({QueueName::Kind::outbound, connection.name});
    gauge.outbound = outbound != states.all().end() ? &outbound->second : nullptr;
    queue_indexes_[gauge.queue] = queues_.size() - 1;
    record_queue(queues_.size() - 1, now);
  }

  const std::vector<ProcessorStatistics> old_processors = std::exchange(statistics_.processors, {});
  old_gauges = std::exchange(processors_, {});
  old_indexes = indexes_of(old_processors);
  for (const Node& node : flow.nodes) {
    const std::string& type = node.setup.spec().type;
    const auto old = old_indexes.find(node.name);
    const bool is_new = old == old_indexes.end() || old_processors[old->second].type != type;
    auto& processor = statistics_.processors.emplace_back(is_new ? ProcessorStatistics{node.name, type}
                                                                 : old_processors[old->second]);
    processor.sends_signals = node.setup.spec().sends_signals;
    const auto sent = std::exchange(processor.sent, {});
    for (const Route& route : node.routes) {
      const auto same = std::ranges::find(sent, route.relationship, &ProcessorStatistics::Sent::relationship);
      processor.sent.push_back({route.relationship, same != sent.end() ? same->load : Load{}});
      for (const std::size_t index : route.connections)
        statistics_.queues[index].relationships.push_back(route.relationship);
    }
    processor.outage.clear();
    Gauge& gauge = processors_.emplace_back(is_new ? Gauge{} : std::move(old_gauges[old->second]));
    gauge.queue = &states.at(QueueName::Kind::parked, node.name);
    record_processor(processors_.size() - 1, now);
  }
}

void FlowMetrics::detach() {
  const std::lock_guard lock(mutex_);
  read_depths();
  states_ = nullptr;
  statistics_.committing_since.reset();
}

void FlowMetrics::record_queue(std::size_t index, TimePoint now) {
  Gauge& gauge = queues_[index];
  gauge.log.record({.in = statistics_.queues[index].received, .out = gauge.left, .held = gauge.queue->load()}, now);
}

void FlowMetrics::record_processor(std::size_t node, TimePoint now) {
  const ProcessorStatistics& processor = statistics_.processors[node];
  Gauge& gauge = processors_[node];
  gauge.log.record({processor.taken, gauge.left, processor.dead_letters, processor.busy, gauge.queue->load()}, now);
}

void FlowMetrics::count(const transactions::Transaction& transaction, TimePoint now) {
  const std::lock_guard lock(mutex_);
  ++statistics_.transactions;
  const session::Outcome& outcome = transaction.outcome;
  if (!outcome.signal_updates.empty()) ++statistics_.signal_updates;
  for (const transactions::Drop& drop : transaction.drops) {
    if (drop.kind == transactions::Drop::Kind::expired) statistics_.expired += drop.batch.size();
  }
  for (const transactions::Delivery& delivery : transaction.deliveries) {
    if (const auto queue = queue_indexes_.find(delivery.queue); queue != queue_indexes_.end()) {
      statistics_.queues[queue->second].received += delivery.entry.batch->load();
      record_queue(queue->second, now);
    }
  }
  for (const transactions::InputProgress& progress : transaction.progress) {
    if (const auto queue = queue_indexes_.find(progress.queue); queue != queue_indexes_.end()) {
      queues_[queue->second].left += progress.taken.load();
      record_queue(queue->second, now);
    }
  }
  if (transaction.node) count_run(transaction, now);
}

void FlowMetrics::count_run(const transactions::Transaction& transaction, TimePoint now) {
  const session::Outcome& outcome = transaction.outcome;
  ProcessorStatistics& processor = statistics_.processors[*transaction.node];
  const auto count_sent = [&](std::size_t relationship, const Load& load) {
    processor.sent[relationship].load += load;
    processors_[*transaction.node].left += load;
  };
  ++processor.runs;
  processor.busy += transaction.busy;
  for (const transactions::InputProgress& progress : transaction.progress) {
    if (!progress.is_forwarded) processor.taken += progress.taken.load();
  }
  for (const transactions::Delivery& delivery : transaction.deliveries) {
    if (!delivery.is_retry) continue;
    processor.taken -= delivery.entry.batch->load();
    processor.retries += delivery.entry.batch->size();
  }
  for (const transactions::Drop& drop : transaction.drops) {
    if (drop.kind == transactions::Drop::Kind::expired) processor.taken -= drop.batch.load();
  }
  for (std::size_t index = 0; index < outcome.sent.size(); ++index) {
    count_sent(index, outcome.sent[index].load());
    if (!statistics_.first_flowfile && !outcome.sent[index].empty()) statistics_.first_flowfile = now;
  }
  for (const session::Failure& failure : outcome.failures) {
    if (failure.relationship) count_sent(failure.relationship->index, failure.flowfiles.load());
  }
  for (const store::DeadLetters& letters : transaction.dead_letters) {
    processor.dead_letters += letters.batch->size();
    statistics_.dead_letters += letters.batch->size();
  }
  record_processor(*transaction.node, now);
}

void FlowMetrics::count_work(std::size_t node, Duration busy) {
  const std::lock_guard lock(mutex_);
  statistics_.processors[node].busy += busy;
}

void FlowMetrics::begin_commit(TimePoint now) {
  const std::lock_guard lock(mutex_);
  statistics_.committing_since = now;
}

void FlowMetrics::count_commit(TimePoint now) {
  const std::lock_guard lock(mutex_);
  statistics_.committing_since.reset();
  ++statistics_.commits;
  statistics_.last_commit = now;
}

void FlowMetrics::count_restart() {
  const std::lock_guard lock(mutex_);
  ++statistics_.restarts;
  for (ProcessorStatistics& processor : statistics_.processors) processor.outage.clear();
}

void FlowMetrics::set_outage(std::size_t node, std::string reason) {
  const std::lock_guard lock(mutex_);
  statistics_.processors[node].outage = std::move(reason);
}

std::uint64_t FlowMetrics::transactions() const {
  const std::lock_guard lock(mutex_);
  return statistics_.transactions;
}

std::uint64_t FlowMetrics::taken_by(std::size_t node) const {
  const std::lock_guard lock(mutex_);
  return statistics_.processors[node].taken.count;
}

void FlowMetrics::read_depths() {
  if (states_ == nullptr) return;
  for (std::size_t index = 0; index < queues_.size(); ++index) {
    QueueStatistics& queue = statistics_.queues[index];
    queue.queued = queues_[index].queue->load();
    if (const transactions::QueueState* outbound = queues_[index].outbound) queue.queued += outbound->load();
    queue.peak_count = std::max<std::uint64_t>(queue.peak_count, queues_[index].queue->peak_count);
  }
  for (std::size_t node = 0; node < processors_.size(); ++node) {
    statistics_.processors[node].parked = processors_[node].queue->count;
  }
  statistics_.remaining = 0;
  statistics_.stranded = 0;
  for (const auto& [name, queue] : states_->all()) {
    statistics_.remaining += queue.count;
    if (queue.is_stranded()) statistics_.stranded += queue.count;
  }
}

Statistics FlowMetrics::snapshot(TimePoint now) {
  const std::lock_guard lock(mutex_);
  read_depths();
  for (std::size_t index = 0; index < queues_.size(); ++index) {
    statistics_.queues[index].recent = queues_[index].log.recent(now);
  }
  for (std::size_t node = 0; node < processors_.size(); ++node) {
    statistics_.processors[node].recent = processors_[node].log.recent(now);
  }
  return statistics_;
}

Statistics FlowMetrics::health() {
  const std::lock_guard lock(mutex_);
  read_depths();
  Statistics health;
  health.stranded = statistics_.stranded;
  health.committing_since = statistics_.committing_since;
  health.processors.reserve(statistics_.processors.size());
  for (const ProcessorStatistics& processor : statistics_.processors) {
    health.processors.push_back({.name = processor.name, .outage = processor.outage});
  }
  return health;
}

std::optional<TrafficHistory> FlowMetrics::history(std::string_view processor_or_queue, Duration span,
                                                   TimePoint now) const {
  const std::lock_guard lock(mutex_);
  for (std::size_t node = 0; node < processors_.size(); ++node) {
    if (statistics_.processors[node].name == processor_or_queue) return processors_[node].log.history(span, now);
  }
  for (std::size_t index = 0; index < queues_.size(); ++index) {
    if (statistics_.queues[index].name == processor_or_queue) return queues_[index].log.history(span, now);
  }
  return std::nullopt;
}

}  // namespace sluice::metrics

#include <sluice/actors/admin/ages.hpp>
#include <sluice/actors/admin/disk_use.hpp>
#include <sluice/flows/os/environment.hpp>
#include <sluice/tools/api/cluster.hpp>
#include <sluice/tools/api/metrics.hpp>
#include <sluice/tools/api/troubles.hpp>
#include <sluice/tools/command/process_usage.hpp>

namespace sluice::api {
namespace {

/// Of waiters, ancestors and bins, this many of those that expire first are looked at.
constexpr std::uint64_t parked_sample = 1000;

double seconds_of(Duration duration) { return std::chrono::duration<double>(duration).count(); }

void add_processor(PrometheusText& out, const ProcessorStatistics& it, TimePoint now) {
  const Labels labels{{"processor", it.name}, {"type", it.type}};
  out.add("sluice_processor_running", "0 if the processor is stopped or disabled.", labels, it.is_running ? 1 : 0);
  out.add("sluice_processor_outage", "1 while the processor cannot work.", labels, it.outage.empty() ? 0 : 1);
  out.add("sluice_processor_in_flowfiles_total", "Flowfiles that the processor has taken.", labels, it.taken.count);
  out.add("sluice_processor_in_bytes_total", "Content bytes that the processor has taken.", labels, it.taken.bytes);
  out.add("sluice_processor_busy_seconds_total", "Time that the processor has been running.", labels,
          seconds_of(it.busy));
  out.add("sluice_processor_task_age_seconds", "How long the processor's oldest task has been running.", labels,
          seconds_of(now - it.at_work_since.value_or(now)));
  out.add("sluice_processor_retries_total", "Flowfiles that the processor has requeued for a retry.", labels,
          it.retries);
  out.add("sluice_processor_dead_letters_total", "Dead letters that the processor has made.", labels, it.dead_letters);
  out.add("sluice_processor_parked_flowfiles", "Flowfiles that are parked in the processor, or in its bins.", labels,
          it.parked);
  for (const ConsumerLag& lag : it.lags) {
    out.add("sluice_consumer_lag_messages", "Messages that the broker still holds for the processor.",
            {{"processor", it.name},
             {"type", it.type},
             {"topic", lag.topic},
             {"partition", lag.partition ? std::to_string(*lag.partition) : ""}},
            lag.messages);
  }
  if (it.dropped_messages) {
    out.add("sluice_processor_dropped_messages_total", "Messages that were lost before the processor could take them.",
            labels, *it.dropped_messages);
  }
  for (const auto& [relationship, load] : it.sent) {
    const Labels way{{"processor", it.name}, {"type", it.type}, {"relationship", relationship}};
    out.add("sluice_processor_out_flowfiles_total", "Flowfiles that the processor has sent.", way, load.count);
    out.add("sluice_processor_out_bytes_total", "Content bytes that the processor has sent.", way, load.bytes);
  }
}

void add_troubles(PrometheusText& out, const std::vector<Trouble>& troubles) {
  out.add("sluice_healthy", "0 while /health fails.", {}, troubles.empty() ? 1 : 0);
  std::map<std::pair<std::string, std::string>, std::uint64_t> counts;
  for (const Trouble& trouble : troubles) ++counts[{trouble.processor, trouble.public_text()}];
  for (const auto& [names, count] : counts) {
    out.add("sluice_troubles", "The reasons for which /health fails.",
            {{"processor", names.first}, {"reason", names.second}}, count);
  }
}

void add_stored(PrometheusText& out, const store::Store& store, TimePoint now) {
  const admin::StoredFlow flow(store, now);
  const admin::Status status(flow, parked_sample);
  for (const admin::QueueStatus& queue : status.queues) {
    if (queue.queue->name.kind == QueueName::Kind::parked) continue;
    const TimePoint first = queue.load.count > 0 ? admin::oldest_entry_time(flow, *queue.queue).value_or(now) : now;
    out.add("sluice_queue_oldest_flowfile_age_seconds",
            "Time since the oldest flowfile at the queue's front entered the flow.",
            {{"queue", admin::label(queue.queue->name)}}, seconds_of(now - std::min(first, now)));
  }
  std::map<std::string, TimePoint> parked = admin::oldest_parked_times(status);
  for (const store::Topology::ProcessorInfo& info : flow.topology().processors) {
    if (info.wait || info.gathers || info.awaits_descendants) parked.try_emplace(info.name, now);
  }
  for (const auto& [processor, since] : parked) {
    out.add("sluice_oldest_waiter_age_seconds", "How long the oldest parked flowfile of the processor has waited.",
            {{"processor", processor}}, seconds_of(now - std::min(since, now)));
  }
  std::uint64_t dead = 0;
  for (const admin::DeadLetterTotal& total : status.dead_letters) dead += total.load.count;
  out.add("sluice_dead_letters", "Dead letters in the store; of very many, a lower bound.", {}, dead);
}

}  // namespace

std::string metrics_text(const ApiContext& context) {
  PrometheusText out;
  const Statistics statistics = context.engine.statistics();
  const TimePoint now = SystemEnvironment().now();
  add_troubles(out, troubles_of(context));
  out.add("sluice_reload_refused", "1 if the last reload of the flow file was refused.", {},
          context.deployment.refused_reload() ? 1 : 0);
  out.add("sluice_flow_version", "The number of the flow's version.", {}, context.deployment.running()->number);
  out.add("sluice_flowfiles", "Flowfiles that are queued or parked.", {}, statistics.remaining);
  out.add("sluice_expired_flowfiles_total", "Flowfiles that expired in queues.", {}, statistics.expired);
  out.add("sluice_commits_total", "Commits to the disk.", {}, statistics.commits);
  out.add("sluice_engine_restarts_total", "Returns to the last commit after a failure.", {}, statistics.restarts);
  for (const ProcessorStatistics& processor : statistics.processors) add_processor(out, processor, now);
  for (const QueueStatistics& queue : statistics.queues) {
    const Labels labels{{"queue", queue.name}};
    out.add("sluice_queue_flowfiles", "Flowfiles in the queue.", labels, queue.queued.count);
    out.add("sluice_queue_bytes", "Content bytes in the queue.", labels, queue.queued.bytes);
    out.add("sluice_queue_limit_flowfiles", "Where back pressure starts, or 0.", labels, queue.max_count);
    out.add("sluice_queue_full", "1 while the queue applies back pressure.", labels, queue.is_full() ? 1 : 0);
  }
  const command::ProcessUsage use = command::ProcessUsage::read();
  out.add("process_resident_memory_bytes", "Memory in use, with mapped files.", {}, use.resident_bytes);
  out.add("process_cpu_seconds_total", "CPU time of the process.", {}, seconds_of(use.cpu));
  out.add("process_open_fds", "Open files and sockets.", {}, use.open_files);
  out.add("process_start_time_seconds", "When it started, since 1970.", {},
          seconds_of(context.started.time_since_epoch()));
  out.add("sluice_anonymous_memory_bytes", "Memory in use, without mapped files.", {}, use.anonymous_bytes);
  out.add("sluice_threads", "Threads of the process.", {}, use.threads);

  bool is_readable = true;
  try {
    FileSystem files;
    for (const admin::RepositoryUse& it : admin::read_repositories(context.data_directory, files)) {
      const Labels labels{{"kind", it.kind}, {"path", it.path}};
      out.add("sluice_repository_bytes", "The size of the repository's files.", labels, it.bytes);
      out.add("sluice_repository_free_bytes", "Free space on the repository's disk.", labels, it.free_bytes);
    }
    add_stored(out, *context.engine.store_to_read(), now);
  } catch (const Exception&) {
    is_readable = false;
  }
  out.add("sluice_store_readable", "0 if the ages, dead letters or repositories could not be read.", {},
          is_readable ? 1 : 0);
  if (context.peers != nullptr) add_cluster_metrics(out, cluster_json(context, Caller{}));
  return out.text();
}

}  // namespace sluice::api

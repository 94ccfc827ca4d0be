// The process and its disks.

#include <sluice/actors/admin/disk_use.hpp>
#include <sluice/tools/api/metrics.hpp>
#include <sluice/tools/api/operations.hpp>
#include <sluice/tools/api/troubles.hpp>
#include <sluice/tools/command/process_usage.hpp>
#include <sluice/tools/inspect/formatting.hpp>
#include <sluice/version.hpp>

namespace sluice::api {
namespace {

Json diagnostics_json(const ApiContext& context) {
  const Statistics statistics = context.engine.statistics();
  const command::ProcessUsage use = command::ProcessUsage::read();
  FileSystem files;
  return Json::object({{"sluice", SLUICE_VERSION},
                       {"started", utc_text(context.started)},
                       {"resident_bytes", use.resident_bytes},
                       {"anonymous_bytes", use.anonymous_bytes},
                       {"memory_budget_bytes", context.deployment.running()->checked.flow->settings.memory.bytes},
                       {"threads", use.threads},
                       {"open_files", use.open_files},
                       {"cpu_seconds", seconds_json(use.cpu)},
                       {"transactions", statistics.transactions},
                       {"commits", statistics.commits},
                       {"last_commit", inspect::time_json(statistics.last_commit)},
                       {"restarts", statistics.restarts},
                       {"repositories", Json::array_of(admin::read_repositories(context.data_directory, files),
                                                       inspect::repository_json)}});
}

}  // namespace

void add_system_operations(Operations& operations, const ApiContext& context) {
  operations["getHealth"] = {Workload::health, [&](const Call& call) {
                               const std::vector<Trouble> troubles = troubles_of(context);
                               return json_response(Json::object({{"healthy", troubles.empty()},
                                                                  {"reasons", troubles_json(troubles, call.caller)}}),
                                                    troubles.empty() ? 200 : 503);
                             }};
  operations["getMetrics"] = {Workload::disk, [&](const Call&) {
                                return http::Response{200,
                                                      {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}},
                                                      metrics_text(context)};
                              }};
  operations["getDiagnostics"] = {Workload::disk,
                                  [&](const Call&) { return json_response(diagnostics_json(context)); }};
}

}  // namespace sluice::api

#include <spdlog/logger.h>

#include <sluice/actors/admin/disk_use.hpp>
#include <sluice/actors/admin/recount.hpp>
#include <sluice/actors/engine/engine.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/tools/command/console.hpp>
#include <sluice/tools/command/run_arguments.hpp>
#include <sluice/tools/inspect/opened_directory.hpp>

namespace sluice::inspect {
namespace {

bool check_running(const std::string& path, FileSystem& files, store::Store::Access access) {
  if (!files.status(path)) {
    throw Error("there is no data directory {}: name the one that the flow runs on with --data", printable(path));
  }
  const bool is_running = admin::is_in_use(path, files);
  if (is_running && access == store::Store::Access::repair) {
    throw Error(
        "the data directory {} is in use by another Sluice. Its API cannot be reached, so stop it first: "
        "until then, only commands that read will work",
        printable(path));
  }
  return is_running;
}

std::optional<std::set<std::string>> stopped_in(const Engine* engine) {
  if (engine == nullptr) return std::nullopt;
  std::set<std::string> stopped;
  for (const ProcessorStatistics& processor : engine->statistics().processors) {
    if (!processor.is_running) stopped.insert(processor.name);
  }
  return stopped;
}

std::shared_ptr<store::Store> borrow(Engine& engine, store::Store::Access access, std::string_view source) {
  if (access == store::Store::Access::read_only) return engine.store_to_read();
  std::string consumer;
  if (!source.empty()) {
    const std::shared_ptr<const store::Store> store = engine.store_to_read();
    const admin::StoredFlow flow(*store, {});
    consumer = flow.processor_of(flow.queue(source));
  }
  return engine.store_to_repair(consumer);
}

/// Opening for a repair may have set damaged records aside, and a repair relies on the totals.
const store::Store& recounted(store::Store& store, store::Store::Access access) {
  if (access == store::Store::Access::repair && store.needs_recount())
    admin::recount(store, store::Topology::read(store));
  return store;
}

}  // namespace

std::string data_directory_of(const Request& request) {
  return request.data_directory.value_or(command::default_data_directory);
}

OpenedDirectory::OpenedDirectory(const Request& request, store::Store::Access access, std::string_view source)
    : path(data_directory_of(request)),
      is_running(request.engine != nullptr || check_running(path, environment.files(), access)),
      is_borrowed(request.engine != nullptr),
      stopped(stopped_in(request.engine)),
      held(is_borrowed ? borrow(*request.engine, access, source)
                       : std::make_shared<store::Store>(path, environment.files(), access)),
      flow(recounted(store, access), environment.now(), stopped),
      redactor(request.running ? *request.running->redactor : Redactor(flow.topology().secret_attributes)),
      trackers(request.running ? commit::FlowFileTrackers(*request.running) : commit::FlowFileTrackers()) {}

admin::RepairResult OpenedDirectory::repair(const std::function<admin::RepairResult(admin::Repairs&)>& change) {
  const command::Console console("warn");
  for (const std::string& loss : store.quarantine_messages()) console.logger()->warn("{}", printable(loss));
  const std::uint64_t sequence = store::read_last_sequence(store);
  admin::RepairResult repaired;
  try {
    admin::Repairs repairs(store, flow, environment, *console.logger());
    repairs.editor().set_trackers(trackers);
    repaired = change(repairs);
  } catch (const Exception& error) {
    if (store::read_last_sequence(store) == sequence) throw;
    throw std::runtime_error(
        fmt::format("{}. Part of the change is done; repeat the command for the rest", error.what()));
  }
  try {
    if (!is_borrowed) store.sweep({});
  } catch (const Exception& error) {
    console.logger()->warn("unused content stays until the next run: {}", error.what());
  }
  return repaired;
}

admin::Selection selection_of(const Request& request, bool is_limited) {
  admin::Selection selection{.attributes = {request.attributes.begin(), request.attributes.end()}};
  for (const std::string& uuid : request.uuids) selection.uuids.insert(admin::parse_uuid(uuid));
  if (is_limited && request.limit.value_or(0) > 0) selection.left = *request.limit;
  return selection;
}

}  // namespace sluice::inspect

#pragma once

// Opening the data directory that an inspecting command works on.

#include <functional>
#include <string>

#include <sluice/actors/admin/repairs.hpp>
#include <sluice/flows/model/redactor.hpp>
#include <sluice/flows/os/environment.hpp>
#include <sluice/tools/inspect/request.hpp>

namespace sluice::inspect {

std::string data_directory_of(const Request& request);

/// The data directory of a request. If this process runs the flow, the store is borrowed from its engine. Construction
/// throws Error if it cannot be opened.
struct OpenedDirectory {
  /// `source` is the queue that a repair will take flowfiles from, if any.
  OpenedDirectory(const Request& request, store::Store::Access access = store::Store::Access::read_only,
                  std::string_view source = {});

  /// Runs a repair, and frees the content that is no longer needed. A failure after the first commit is thrown as
  /// std::runtime_error, because an Error would mean that nothing was changed.
  admin::RepairResult repair(const std::function<admin::RepairResult(admin::Repairs&)>& change);

  const std::string path;
  SystemEnvironment environment;
  const bool is_running;
  const bool is_borrowed;
  const std::optional<std::set<std::string>> stopped;
  const std::shared_ptr<store::Store> held;
  store::Store& store = *held;
  const admin::StoredFlow flow;
  const Redactor redactor;
  const commit::FlowFileTrackers trackers;
};

/// The request's filters. With `is_limited`, its `--limit` caps the number of flowfiles selected.
admin::Selection selection_of(const Request& request, bool is_limited = true);

}  // namespace sluice::inspect

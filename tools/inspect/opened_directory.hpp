#pragma once

#include <functional>
#include <string>

#include <sluice/actors/admin/repairs.hpp>
#include <sluice/flows/model/redactor.hpp>
#include <sluice/flows/os/environment.hpp>
#include <sluice/tools/inspect/request.hpp>

namespace sluice::inspect {

std::string data_directory_of(const Request& request);

/// The data directory of a request, which is borrowed from its engine if it has one. Throws Error if it cannot be
/// opened.
struct OpenedDirectory {
  /// `source` is the place that a repair is to take flowfiles from, if any.
  OpenedDirectory(const Request& request, store::Store::Access access = store::Store::Access::read_only,
                  std::string_view source = {});

  /// Runs a repair, and frees the content that it has left unneeded. A failure after the first commit is thrown as no
  /// Error, since that would say that nothing was touched.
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

/// The filters of a request, with its limit if that is one on what is picked.
admin::Selection selection_of(const Request& request, bool is_limited = true);

}  // namespace sluice::inspect

#pragma once

// Changing a flow while it runs: reloads, edits through the API, and restores of earlier versions.

#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include <sluice/actors/engine/engine.hpp>
#include <sluice/tools/operate/audit_log.hpp>
#include <sluice/tools/operate/parameter_history.hpp>
#include <sluice/tools/operate/revision.hpp>

namespace sluice::operate {

/// A change was based on a flow that is no longer the one that runs, or the one in the file.
class Conflict : public Error {
 public:
  using Error::Error;
};

/// The flow that all nodes of a cluster share. Calls block, and throw Outage while ZooKeeper cannot be reached.
class SharedFlow {
 public:
  struct Latest {
    std::uint64_t number = 0;
    Version version;
  };

  virtual ~SharedFlow() = default;

  /// Identifies the cluster uniquely.
  virtual std::string identity() const = 0;

  virtual Latest latest() = 0;

  /// Throws Conflict unless `number` is the next, or has these texts already.
  virtual void publish(std::uint64_t number, const Version& version) = 0;

  /// Reports that this node now runs that revision. It does not block.
  virtual void note_running(const Revision& revision) = 0;
};

/// Keeps an engine in sync with its flow file, and records each change. Thread-safe.
///
/// In a cluster the shared flow is authoritative, and a change is published once it has started on this node. A change
/// made on another node does not update this node's files, which are then *stale*. Stale files are neither written nor
/// reloaded until they match the running flow again.
class Deployment {
 public:
  /// The result of a change. If the revision has errors, the old flow keeps running and no file was written.
  struct Outcome {
    std::shared_ptr<const Revision> revision;
    Reloaded reloaded;
    std::string difference;
  };

  /// The engine runs `first`. It, the logger and `shared` must outlive this.
  Deployment(command::FlowArguments arguments, Revision first, Engine& engine, const ControlDirectory& directory,
             spdlog::logger& logger, SharedFlow* shared = nullptr);

  const command::FlowArguments& arguments() const { return arguments_; }
  const Versions& versions() const { return versions_; }
  std::shared_ptr<const Revision> running() const;

  /// Saves the first revision as a version, unless the last version is the same. Any change calls this first.
  void record_start();

  /// Writes to the audit log. It logs a failure instead of throwing, so that a full disk does not keep anyone from
  /// freeing space.
  void audit(const Principal& principal, const AuditLog::Entry& entry) const;

  /// The revision that apply() would run. These three throw Conflict unless `base` is the running version and the files
  /// still match it, and Error for a patch that cannot be applied.
  Revision draft(std::uint64_t base, const Json& patch, Purpose purpose) const;
  Outcome apply(std::uint64_t base, const Json& patch, const Principal& principal);
  /// With `overwrites`, the files may have been edited, and their contents are saved as a version first. In a cluster
  /// it instead overrides a later version that this node could not run.
  Outcome restore(std::uint64_t base, const Version& version, const Principal& principal, bool overwrites);

  /// Whether the files match the running flow. If so, they are no longer stale.
  bool check_files();

  /// Runs what the files contain now. `action` is the reason, for the audit log.
  Outcome reload(const Principal& principal, const std::string& action);

  /// Why the last reload was refused, until a change succeeds.
  std::optional<Trouble> refused_reload() const;

  /// Runs the cluster's version, unless it already runs that or a later one. Throws Error if it cannot run on this
  /// node.
  void adopt(const SharedFlow::Latest& latest);

 private:
  struct ChangeRequest {
    Principal principal;
    std::string action;
    std::optional<FlowTexts> replaced;  ///< the files' present contents, if they are to be rewritten
    bool overrules = false;             ///< replace whatever version the cluster has
  };

  std::shared_ptr<const Revision> running_at(std::uint64_t base) const;
  Revision load(const FlowTexts& instead, Purpose purpose = Purpose::run) const;
  void warn_of_stranded(Revision& next) const;
  FlowTexts on_disk(const Revision& next) const;
  bool writes_files() const;
  Outcome change_to_files(const Principal& principal, const std::string& action);
  Revision unless_stale(Revision from_files) const;
  Outcome change(Revision next, const ChangeRequest& request);
  Reloaded run_in_cluster(Revision& next, const ChangeRequest& request);
  Reloaded write_and_run(const Revision& next, const ChangeRequest& request, const std::function<void()>& publish = {});
  void finish_change(Outcome& outcome, const Principal& principal, const std::string& action);
  std::uint64_t save(const FlowTexts& texts, const Principal& principal, const std::string& action);
  void save(std::uint64_t number, const Version& version) const;
  void forget_refused_reload();
  void set_running(std::shared_ptr<const Revision> revision);

  const command::FlowArguments arguments_;
  Engine& engine_;
  SharedFlow* const shared_;
  const Versions versions_;
  const AuditLog audit_;
  ParameterHistory parameters_;
  spdlog::logger& logger_;

  std::recursive_mutex changing_;
  std::uint64_t last_number_ = 0;
  FlowTexts files_base_;  ///< in a cluster: the files at the start, or when they last matched the running flow
  mutable std::mutex mutex_;
  std::shared_ptr<const Revision> running_;
  std::optional<Trouble> refused_reload_;
};

}  // namespace sluice::operate

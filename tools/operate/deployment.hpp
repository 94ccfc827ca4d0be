#pragma once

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

/// The one flow of a cluster. Calls block, and throw Outage while it is out of reach.
class SharedFlow {
 public:
  struct Latest {
    std::uint64_t number = 0;
    Version version;
  };

  virtual ~SharedFlow() = default;

  /// Tells the cluster from any other.
  virtual std::string identity() const = 0;

  virtual Latest latest() = 0;

  /// Throws Conflict unless `number` is the next, or has these texts already.
  virtual void publish(std::uint64_t number, const Version& version) = 0;

  /// This node has gone on to that revision. It does not block.
  virtual void note_running(const Revision& revision) = 0;
};

/// Keeps an engine in step with its flow file, and records each change. Thread-safe.
///
/// In a cluster it is the shared flow that counts, and a change is published once it has started here. Another node's
/// change leaves this one's files as they are. From then on they are stale: they are not written, and a reload takes
/// nothing from them, until they again have what runs.
class Deployment {
 public:
  /// What became of a change. If the revision has errors, the old flow goes on and no file was written.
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

  /// Makes the first revision a version, unless the last one is the same. A change does so too.
  void record_start();

  /// Logs a failure instead of throwing it: a full disk must not keep anyone from emptying it.
  void audit(const Principal& agent, const AuditLog::Entry& entry) const;

  /// What apply() would make of the patch. These three throw Conflict unless `base` is the running version and the
  /// files are still its, and Error for a patch that does not fit.
  Revision draft(std::uint64_t base, const Json& patch) const;
  Outcome apply(std::uint64_t base, const Json& patch, const Principal& agent);
  /// With `overwrites` the files may have changed, and what they have becomes a version first. In a cluster it
  /// instead goes over a later version that this node has not been able to run.
  Outcome restore(std::uint64_t base, const Version& version, const Principal& agent, bool overwrites);

  /// Whether the files have what runs. If so they are no longer stale.
  bool check_files();

  /// Goes on with what the files have now. `action` says why, for the record.
  Outcome reload(const Principal& agent, const std::string& action);

  /// Why the last reload was refused, until a change succeeds.
  std::optional<Trouble> refused_reload() const;

  /// Goes on with a cluster's version, unless it has it or a later one. Throws Error if that cannot run here.
  void adopt(const SharedFlow::Latest& latest);

 private:
  struct Occasion {
    Principal agent;
    std::string action;
    std::optional<FlowTexts> replaced;  ///< what the files have, if they are to be written
    bool overrules = false;             ///< whatever version the cluster has
  };

  std::shared_ptr<const Revision> running_at(std::uint64_t base) const;
  Revision load(const FlowTexts& instead) const;
  void warn_of_stranded(Revision& next) const;
  FlowTexts on_disk(const Revision& next) const;
  bool writes_files() const;
  Outcome change_to_files(const Principal& agent, const std::string& action);
  Revision unless_stale(Revision from_files) const;
  Outcome change(Revision next, const Occasion& occasion);
  Reloaded run_in_cluster(Revision& next, const Occasion& occasion);
  Reloaded write_and_run(const Revision& next, const Occasion& occasion, const std::function<void()>& publish = {});
  void go_on_with(Outcome& outcome, const Principal& agent, const std::string& action);
  std::uint64_t save(const FlowTexts& texts, const Principal& agent, const std::string& action);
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
  FlowTexts files_base_;  ///< in a cluster: what the files had at the start, or when they last had what ran
  mutable std::mutex mutex_;
  std::shared_ptr<const Revision> running_;
  std::optional<Trouble> refused_reload_;
};

}  // namespace sluice::operate

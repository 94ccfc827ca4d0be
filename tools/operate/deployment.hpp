#pragma once

#include <memory>
#include <mutex>

#include <sluice/actors/engine.hpp>
#include <sluice/tools/operate/audit_log.hpp>
#include <sluice/tools/operate/revision.hpp>

namespace sluice {

/// A change was based on a flow that is no longer the one that runs, or the one in the file.
class Conflict : public Error {
 public:
  using Error::Error;
};

/// Keeps an engine in step with its flow file, and records each change. Thread-safe.
class Deployment {
 public:
  /// What became of a change. If the revision has errors, the old flow goes on and no file was written.
  struct Outcome {
    std::shared_ptr<const Revision> revision;
    Reloaded reloaded;
    std::string difference;
  };

  /// The engine runs `first`. It and the logger must outlive this.
  Deployment(FlowArguments arguments, Revision first, Engine& engine, const ControlDirectory& directory,
             spdlog::logger& logger);

  const FlowArguments& arguments() const { return arguments_; }
  const Versions& versions() const { return versions_; }
  std::shared_ptr<const Revision> running() const;

  /// Makes the first revision a version, unless the last one is the same. A change does so too.
  void record_start();

  /// Logs a failure instead of throwing it: a full disk must not keep anyone from emptying it.
  void audit(const Agent& agent, const AuditLog::Entry& entry) const;

  /// What apply() would make of the patch. These three throw Conflict unless `base` is the running version and the
  /// files are still its, and Error for a patch that does not fit.
  Revision draft(std::uint64_t base, const Json& patch) const;
  Outcome apply(std::uint64_t base, const Json& patch, const Agent& agent);
  /// With `overwrites` the files may have changed, and what they have becomes a version first.
  Outcome restore(std::uint64_t base, const Version& version, const Agent& agent, bool overwrites);

  /// Goes on with what the files have now. `action` says why, for the record.
  Outcome reload(const Agent& agent, const std::string& action);

 private:
  std::shared_ptr<const Revision> running_at(std::uint64_t base) const;
  Revision load(const FlowTexts& instead) const;
  void warn_of_stranded(Revision& next) const;
  FlowTexts on_disk(const Revision& next) const;
  Outcome change(Revision next, const FlowTexts* replaced, const Agent& agent, const std::string& action);
  Reloaded write_and_run(const Revision& next, const FlowTexts& replaced);
  std::uint64_t save(const FlowTexts& texts, const Agent& agent, const std::string& action);
  void set_running(std::shared_ptr<const Revision> revision);

  const FlowArguments arguments_;
  Engine& engine_;
  const Versions versions_;
  const AuditLog audit_;
  spdlog::logger& logger_;

  std::recursive_mutex changing_;
  std::uint64_t last_number_ = 0;
  mutable std::mutex mutex_;
  std::shared_ptr<const Revision> running_;
};

}  // namespace sluice

#include <deque>

#include <fmt/format.h>
#include <spdlog/logger.h>

#include <sluice/config/json_patch.hpp>
#include <sluice/config/masking.hpp>
#include <sluice/flows/text.hpp>
#include <sluice/tools/operate/deployment.hpp>

namespace sluice {
namespace {

constexpr const char* file_has_changed = "the flow file has changed since it was loaded: reload it, and edit again";

std::string summary_of(const Reloaded& reloaded) {
  std::vector<std::string> parts;
  const auto add = [&](std::string_view verb, const std::vector<std::string>& names) {
    if (!names.empty()) parts.push_back(fmt::format("{} {}", verb, fmt::join(names, ", ")));
  };
  add("added", reloaded.added);
  add("removed", reloaded.removed);
  add("restarted", reloaded.restarted);
  return parts.empty() ? "no processor was restarted" : fmt::format("{}", fmt::join(parts, "; "));
}

}  // namespace

Deployment::Deployment(FlowArguments arguments, Revision first, Engine& engine, const ControlDirectory& directory,
                       spdlog::logger& logger)
    : arguments_(std::move(arguments)),
      engine_(engine),
      versions_(directory),
      audit_(directory),
      logger_(logger),
      running_(std::make_shared<Revision>(std::move(first))) {}

std::shared_ptr<const Revision> Deployment::running() const {
  const std::lock_guard lock(mutex_);
  return running_;
}

void Deployment::set_running(std::shared_ptr<const Revision> revision) {
  const std::lock_guard lock(mutex_);
  running_ = std::move(revision);
}

void Deployment::audit(const Agent& agent, const AuditLog::Entry& entry) const {
  try {
    audit_.add(agent, entry);
  } catch (const Error& error) {
    logger_.error("the audit log lacks '{}' by {}: {}", entry.action, printable(agent.user), printable(error.what()));
  }
}

void Deployment::save(const Revision& revision, const Agent& agent, const std::string& action) const {
  try {
    versions_.write(revision.number, {std::chrono::system_clock::now(), agent.user, action, revision.texts});
  } catch (const Error& error) {
    logger_.error("version {} of the flow cannot be kept: {}", revision.number, printable(error.what()));
  }
}

void Deployment::record_start() {
  const std::lock_guard changing(changing_);
  if (running()->number > 0) return;
  const auto first = std::make_shared<Revision>(*running());
  std::optional<Version> last;
  try {
    if (const std::vector<std::uint64_t> numbers = versions_.numbers(); !numbers.empty()) {
      first->number = numbers.front();
      last = versions_.read(first->number);
    }
  } catch (const Error& error) {
    logger_.warn("the last version of the flow cannot be read: {}", printable(error.what()));
  }
  if (!last || last->texts != first->texts) {
    ++first->number;
    save(*first, Agent::local(), "start");
    audit(Agent::local(),
          {"start", arguments_.path, first->number,
           last ? masked_difference(load(last->texts).document(), first->document(), built_in_catalog()) : ""});
  }
  set_running(first);
}

Revision Deployment::load(const FlowTexts& instead) const {
  const std::shared_ptr<const Revision> now = running();
  Revision revision;
  try {
    revision = Revision::load(arguments_, instead, &*now->checked.flow);
  } catch (const Error& error) {
    revision.checked.problems.push_back({true, arguments_.path, 0, error.what()});
  }
  for (Problem& problem : revision.checked.problems) problem.message = without_excerpt(problem.message);
  return revision;
}

std::shared_ptr<const Revision> Deployment::unchanged_since(std::uint64_t base) const {
  std::shared_ptr<const Revision> now = running();
  if (base != now->number)
    throw Conflict("the flow has changed meanwhile: it is at version {}, not {}", now->number, base);
  if (!now->matches_disk(arguments_)) throw Conflict(file_has_changed);
  return now;
}

Revision Deployment::draft(std::uint64_t base, const Json& patch) const {
  const std::shared_ptr<const Revision> now = unchanged_since(base);
  if (now->checked.is_imported) throw Error("the flow file is NiFi's: convert it with `sluice import` to edit it here");
  return load({{"", patched(now->texts.at(""), patch)}});
}

Deployment::Outcome Deployment::apply(std::uint64_t base, const Json& patch, const Agent& agent) {
  const std::lock_guard changing(changing_);
  return change(draft(base, patch), true, agent, "apply");
}

Deployment::Outcome Deployment::restore(std::uint64_t base, const Version& version, const Agent& agent) {
  const std::lock_guard changing(changing_);
  unchanged_since(base);
  return change(load(version.texts), true, agent, "restore");
}

Deployment::Outcome Deployment::reload(const Agent& agent, const std::string& action) {
  const std::lock_guard changing(changing_);
  record_start();
  return change(load({}), false, agent, action);
}

/// The files go in place last, so that they never hold a flow that could not start.
Reloaded Deployment::write_and_run(const Revision& next) {
  const std::shared_ptr<const Revision> old = running();
  std::deque<Replacement> replacements;
  for (const auto& [name, text] : next.texts) {
    const std::string path = Revision::path_of(arguments_, name);
    const std::optional<FileStatus> status = FileSystem().status(path);
    if (!status || status->kind != FileKind::regular) throw Error("{} is not a file that can be rewritten", path);
    if (read_document(path) == text) continue;
    if (!old->texts.contains(name))
      throw Conflict("{} is not as that version had it, and no version keeps what it has now", path);
    replacements.emplace_back(path, text, *status);
  }
  Reloaded reloaded = engine_.reload(*next.checked.flow);
  try {
    if (!old->matches_disk(arguments_)) throw Conflict(file_has_changed);
    for (const Replacement& replacement : replacements) replacement.put_in_place();
  } catch (const Error&) {
    engine_.reload(*old->checked.flow);
    throw;
  }
  return reloaded;
}

Deployment::Outcome Deployment::change(Revision next, bool writes, const Agent& agent, const std::string& action) {
  const std::shared_ptr<const Revision> old = running();
  const auto revision = std::make_shared<Revision>(std::move(next));
  Outcome outcome{revision};
  try {
    if (revision->checked.flow)
      outcome.reloaded = writes ? write_and_run(*revision) : engine_.reload(*revision->checked.flow);
  } catch (const Conflict&) {
    throw;
  } catch (const Error& error) {
    revision->checked.flow.reset();
    revision->checked.problems.push_back({true, arguments_.path, 0, error.what()});
  }
  for (const Problem& problem : revision->checked.problems) {
    logger_.log(problem.is_error ? spdlog::level::err : spdlog::level::warn, "{}", problem.text());
  }
  if (!revision->checked.flow) {
    logger_.error("the flow was not changed, and version {} goes on", old->number);
    audit(agent, {action + " refused", std::ranges::find_if(revision->checked.problems, &Problem::is_error)->text()});
    return outcome;
  }

  const bool is_new = revision->texts != old->texts;
  revision->number = old->number + (is_new ? 1 : 0);
  outcome.difference = masked_difference(old->document(), revision->document(), built_in_catalog());
  set_running(revision);
  if (is_new) save(*revision, agent, action);
  audit(agent, {action, summary_of(outcome.reloaded), revision->number, outcome.difference});
  logger_.info("going on with version {} of the flow: {}", revision->number, printable(summary_of(outcome.reloaded)));
  return outcome;
}

}  // namespace sluice

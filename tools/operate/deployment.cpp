#include <algorithm>
#include <deque>
#include <filesystem>

#include <fmt/format.h>
#include <spdlog/logger.h>
#include <unistd.h>

#include <sluice/actors/renaming.hpp>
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

std::uint64_t Deployment::save(const FlowTexts& texts, const Agent& agent, const std::string& action) {
  try {
    versions_.write(++last_number_, {std::chrono::system_clock::now(), agent.user, action, texts});
  } catch (const Error& error) {
    logger_.error("version {} of the flow cannot be kept: {}", last_number_, printable(error.what()));
  }
  return last_number_;
}

void Deployment::record_start() {
  const std::lock_guard changing(changing_);
  if (running()->number > 0) return;
  const auto first = std::make_shared<Revision>(*running());
  std::optional<Version> last;
  try {
    if (const std::vector<std::uint64_t> numbers = versions_.numbers(); !numbers.empty()) {
      first->number = last_number_ = numbers.front();
      last = versions_.read(first->number);
    }
  } catch (const Error& error) {
    logger_.warn("the last version of the flow cannot be read: {}", printable(error.what()));
  }
  if (!last || last->texts != first->texts) {
    first->number = save(first->texts, Agent::local(), "start");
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
  if (revision.checked.flow) warn_of_stranded(revision);
  return revision;
}

void Deployment::warn_of_stranded(Revision& next) const {
  const Flow& flow = *next.checked.flow;
  const Renamings renamed = renamed_queues(*running()->checked.flow, flow);
  for (const QueueStatistics& queue : engine_.statistics().queues) {
    if (queue.queued.count == 0 || renamed.contains(queue.name) ||
        std::ranges::count(flow.connections, queue.name, &Connection::name) > 0) {
      continue;
    }
    next.checked.problems.push_back(
        {false, arguments_.path, 0,
         fmt::format("the queue {} goes, and its {} flowfiles stay until `sluice queue` moves or purges them",
                     queue.name, queue.queued.count)});
  }
}

std::shared_ptr<const Revision> Deployment::running_at(std::uint64_t base) const {
  std::shared_ptr<const Revision> now = running();
  if (base != now->number)
    throw Conflict("the flow has changed meanwhile: it is at version {}, not {}", now->number, base);
  return now;
}

/// What the files of the running and the next revision have now, if they are there.
FlowTexts Deployment::on_disk(const Revision& next) const {
  FlowTexts texts = running()->texts;
  texts.insert(next.texts.begin(), next.texts.end());
  FlowTexts found;
  for (const auto& [name, text] : texts) {
    const std::string path = Revision::path_of(arguments_, name);
    const std::optional<FileStatus> status = FileSystem().status(path);
    if (status && status->kind != FileKind::regular) throw Error("{} is not a file that can be rewritten", path);
    if (status) found[name] = read_document(path);
  }
  return found;
}

Revision Deployment::draft(std::uint64_t base, const Json& patch) const {
  const std::shared_ptr<const Revision> now = running_at(base);
  if (!now->matches_disk(arguments_)) throw Conflict(file_has_changed);
  if (now->checked.is_imported) throw Error("the flow file is NiFi's: convert it with `sluice import` to edit it here");
  return load({{"", patched(now->texts.at(""), patch)}});
}

Deployment::Outcome Deployment::apply(std::uint64_t base, const Json& patch, const Agent& agent) {
  const std::lock_guard changing(changing_);
  Revision next = draft(base, patch);
  FlowTexts replaced = on_disk(next);
  for (const auto& [name, text] : running()->texts) replaced[name] = text;
  return change(std::move(next), &replaced, agent, "apply");
}

Deployment::Outcome Deployment::restore(std::uint64_t base, const Version& version, const Agent& agent,
                                        bool overwrites) {
  const std::lock_guard changing(changing_);
  const std::shared_ptr<const Revision> now = running_at(base);
  Revision next = load(version.texts);
  const FlowTexts replaced = on_disk(next);
  const auto is_kept = [&](const FlowTexts::value_type& file) {
    return std::ranges::count(now->texts, file) + std::ranges::count(next.texts, file) > 0;
  };
  if (!std::ranges::all_of(replaced, is_kept)) {
    if (!overwrites) throw Conflict("the flow's files have been edited: reload them, or restore with `overwrite`");
    save(replaced, agent, "set aside");
  }
  return change(std::move(next), &replaced, agent, "restore");
}

Deployment::Outcome Deployment::reload(const Agent& agent, const std::string& action) {
  const std::lock_guard changing(changing_);
  record_start();
  return change(load({}), nullptr, agent, action);
}

/// The files go in place last, so that they never hold a flow that could not start.
Reloaded Deployment::write_and_run(const Revision& next, const FlowTexts& replaced) {
  const std::shared_ptr<const Revision> old = running();
  FileSystem files;
  const FileStatus by_default =
      files.status(arguments_.path).value_or(FileStatus{.permissions = 0600, .owner = geteuid(), .group = getegid()});
  std::deque<Replacement> replacements;
  for (const auto& file : next.texts) {
    if (std::ranges::count(replaced, file) > 0) continue;
    const std::string path = Revision::path_of(arguments_, file.first);
    files.make_directories(std::filesystem::absolute(path).parent_path());
    replacements.emplace_back(path, file.second, files.status(path).value_or(by_default));
  }
  Reloaded reloaded = engine_.reload(*next.checked.flow);
  try {
    if (on_disk(next) != replaced) throw Conflict(file_has_changed);
    for (const Replacement& replacement : replacements) replacement.put_in_place();
  } catch (const Error&) {
    engine_.reload(*old->checked.flow);
    throw;
  }
  return reloaded;
}

Deployment::Outcome Deployment::change(Revision next, const FlowTexts* replaced, const Agent& agent,
                                       const std::string& action) {
  const std::shared_ptr<const Revision> old = running();
  const auto revision = std::make_shared<Revision>(std::move(next));
  Outcome outcome{revision};
  try {
    if (revision->checked.flow)
      outcome.reloaded =
          replaced != nullptr ? write_and_run(*revision, *replaced) : engine_.reload(*revision->checked.flow);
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

  revision->number = revision->texts != old->texts ? save(revision->texts, agent, action) : old->number;
  outcome.difference = masked_difference(old->document(), revision->document(), built_in_catalog());
  set_running(revision);
  const std::string summary = summary_of(outcome.reloaded);
  audit(agent, {action, summary, revision->number, outcome.difference});
  logger_.info("going on with version {} of the flow: {}", revision->number, printable(summary));
  return outcome;
}

}  // namespace sluice

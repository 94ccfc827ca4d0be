#include <algorithm>
#include <deque>
#include <filesystem>

#include <fmt/format.h>
#include <spdlog/logger.h>
#include <unistd.h>

#include <sluice/actors/engine/queue_renames.hpp>
#include <sluice/config/flow/masking.hpp>
#include <sluice/config/json/json_patch.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/os/atomic_write.hpp>
#include <sluice/tools/operate/deployment.hpp>

namespace sluice::operate {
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

void refuse(Revision& revision, const command::FlowArguments& arguments, std::string reason) {
  revision.checked.flow.reset();
  revision.checked.problems.push_back({true, arguments.path, 0, std::move(reason)});
}

void prepare_files(const command::FlowArguments& arguments, const FlowTexts& texts, const FlowTexts& replaced,
                   FileSystem& files, std::deque<os::FileReplacement>& replacements) {
  const FileStatus by_default =
      files.status(arguments.path).value_or(FileStatus{.permissions = 0600, .owner = geteuid(), .group = getegid()});
  for (const auto& file : texts) {
    if (std::ranges::count(replaced, file) > 0) continue;
    const std::string path = Revision::path_of(arguments, file.first);
    files.make_directories(std::filesystem::absolute(path).parent_path());
    const FileStatus old = files.status(path).value_or(by_default);
    // A link stays a link: its target is what gets replaced.
    replacements.emplace_back(
        files, std::filesystem::weakly_canonical(std::filesystem::absolute(path)), file.second,
        os::AtomicWriteOptions{.permissions = old.permissions, .owner = {{old.owner, old.group}}});
  }
}

}  // namespace

Deployment::Deployment(command::FlowArguments arguments, Revision first, Engine& engine,
                       const ControlDirectory& directory, spdlog::logger& logger, SharedFlow* shared)
    : arguments_(std::move(arguments)),
      engine_(engine),
      shared_(shared),
      versions_(directory, shared != nullptr ? shared->identity() : ""),
      audit_(directory),
      parameters_(directory),
      logger_(logger),
      running_(std::make_shared<Revision>(std::move(first))) {
  if (shared_ != nullptr)
    files_base_ = running_->matches_disk(arguments_) ? running_->texts : load({}, Purpose::look).texts;
}

std::shared_ptr<const Revision> Deployment::running() const {
  const std::lock_guard lock(mutex_);
  return running_;
}

void Deployment::set_running(std::shared_ptr<const Revision> revision) {
  const std::lock_guard lock(mutex_);
  running_ = std::move(revision);
}

void Deployment::audit(const Principal& principal, const AuditLog::Entry& entry) const {
  try {
    audit_.add(principal, entry);
  } catch (const Exception& error) {
    logger_.error("the audit log lacks '{}' by {}: {}", entry.action, printable(principal.user),
                  printable(error.what()));
  }
}

std::uint64_t Deployment::save(const FlowTexts& texts, const Principal& principal, const std::string& action) {
  save(++last_number_, {std::chrono::system_clock::now(), principal.user, action, texts});
  return last_number_;
}

void Deployment::save(std::uint64_t number, const Version& version) const {
  try {
    versions_.write(number, version);
  } catch (const Exception& error) {
    logger_.error("version {} of the flow cannot be kept: {}", number, printable(error.what()));
  }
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
  } catch (const Exception& error) {
    logger_.warn("the last version of the flow cannot be read: {}", printable(error.what()));
  }
  const std::string changed_parameters = parameters_.update(first->outside_values, logger_);
  const bool is_new = !last || last->texts != first->texts;
  if (is_new) first->number = save(first->texts, Principal::local(), "start");
  if (is_new || !changed_parameters.empty()) {
    const std::string difference = is_new && last
                                       ? config::masked_difference(load(last->texts, Purpose::look).document(),
                                                                   first->document(), first->catalog())
                                       : "";
    audit(Principal::local(), {"start", arguments_.path, first->number, difference + changed_parameters});
  }
  set_running(first);
}

Revision Deployment::load(const FlowTexts& instead, Purpose purpose) const {
  const std::shared_ptr<const Revision> now = running();
  Revision revision;
  try {
    revision = Revision::load(arguments_, instead, &*now->checked.flow, purpose);
  } catch (const Exception& error) {
    refuse(revision, arguments_, error.what());
  }
  for (Problem& problem : revision.checked.problems) problem.message = without_excerpt(problem.message);
  if (revision.checked.flow) warn_of_stranded(revision);
  return revision;
}

void Deployment::warn_of_stranded(Revision& next) const {
  const Flow& flow = *next.checked.flow;
  const engine::QueueRenames renamed = engine::renamed_queues(*running()->checked.flow, flow);
  for (const QueueStatistics& queue : engine_.statistics().queues) {
    if (queue.queued.count == 0 || renamed.contains(queue.name) ||
        std::ranges::count(flow.connections, queue.name, &Connection::name) > 0) {
      continue;
    }
    next.checked.problems.push_back(
        {false, arguments_.path, 0,
         fmt::format(
             "the connection {} is removed, and its {} flowfiles stay until `sluice queue` moves or purges them",
             queue.name, queue.queued.count)});
  }
}

std::shared_ptr<const Revision> Deployment::running_at(std::uint64_t base) const {
  std::shared_ptr<const Revision> now = running();
  if (base != now->number)
    throw Conflict("the flow has changed meanwhile: it is at version {}, not {}", now->number, base);
  return now;
}

/// The present contents of the files of the running and the next revision, where those files exist.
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

bool Deployment::writes_files() const {
  return shared_ == nullptr || (!arguments_.path.empty() && running()->matches_disk(arguments_));
}

Revision Deployment::draft(std::uint64_t base, const Json& patch, Purpose purpose) const {
  const std::shared_ptr<const Revision> now = running_at(base);
  if (shared_ == nullptr && !now->matches_disk(arguments_)) throw Conflict(file_has_changed);
  if (now->checked.is_imported) throw Error("the flow file is NiFi's: convert it with `sluice import` to edit it here");
  return load({{"", config_json::apply_json_patch(now->texts.at(""), patch)}}, purpose);
}

Deployment::Outcome Deployment::apply(std::uint64_t base, const Json& patch, const Principal& principal) {
  const std::lock_guard changing(changing_);
  Revision next = draft(base, patch, Purpose::run);
  if (!writes_files()) return change(std::move(next), {principal, "apply"});
  FlowTexts replaced = on_disk(next);
  for (const auto& [name, text] : running()->texts) replaced[name] = text;
  return change(std::move(next), {principal, "apply", replaced});
}

Deployment::Outcome Deployment::restore(std::uint64_t base, const Version& version, const Principal& principal,
                                        bool overwrites) {
  const std::lock_guard changing(changing_);
  const std::shared_ptr<const Revision> now = running_at(base);
  Revision next = load(version.texts);
  if (!writes_files()) return change(std::move(next), {principal, "restore", std::nullopt, overwrites});
  const FlowTexts replaced = on_disk(next);
  const auto is_kept = [&](const FlowTexts::value_type& file) {
    return std::ranges::count(now->texts, file) + std::ranges::count(next.texts, file) > 0;
  };
  if (!std::ranges::all_of(replaced, is_kept)) {
    if (shared_ != nullptr) return change(std::move(next), {principal, "restore", std::nullopt, overwrites});
    if (!overwrites) throw Conflict("the flow's files have been edited: reload them, or restore with `overwrite`");
    save(replaced, principal, "set aside");
  }
  return change(std::move(next), {principal, "restore", replaced, overwrites});
}

bool Deployment::check_files() {
  const std::lock_guard changing(changing_);
  const std::shared_ptr<const Revision> now = running();
  if (!now->matches_disk(arguments_)) return false;
  if (shared_ != nullptr) files_base_ = now->texts;
  return true;
}

Deployment::Outcome Deployment::reload(const Principal& principal, const std::string& action) {
  const std::lock_guard changing(changing_);
  record_start();
  Outcome outcome = change_to_files(principal, action);
  const Problems& problems = outcome.revision->checked.problems;
  if (const auto error = std::ranges::find_if(problems, &Problem::is_error); error != problems.end()) {
    const std::uint64_t version = running()->number;
    const std::lock_guard lock(mutex_);
    refused_reload_ = {.summary = fmt::format("a reload of the flow was refused, and version {} goes on", version),
                       .cause = error->text()};
  }
  return outcome;
}

std::optional<Trouble> Deployment::refused_reload() const {
  const std::lock_guard lock(mutex_);
  return refused_reload_;
}

void Deployment::forget_refused_reload() {
  const std::lock_guard lock(mutex_);
  refused_reload_.reset();
}

Deployment::Outcome Deployment::change_to_files(const Principal& principal, const std::string& action) {
  if (shared_ == nullptr) return change(load({}), {principal, action});
  Revision next = arguments_.path.empty() ? load(running()->texts) : unless_stale(load({}));
  try {
    return change(next, {principal, action});
  } catch (const Exception& error) {
    // A reload by SIGHUP has no caller that could handle an exception.
    refuse(next, arguments_, error.what());
    return change(std::move(next), {principal, action});
  }
}

/// Stale files would undo what has been changed through other nodes.
Revision Deployment::unless_stale(Revision from_files) const {
  const std::shared_ptr<const Revision> now = running();
  if (from_files.texts == now->texts || files_base_ == now->texts) return from_files;
  const std::string advice =
      "`sluice cluster flow` prints the cluster's, and `sluice cluster publish` puts a file in its place";
  if (from_files.texts != files_base_) {
    refuse(from_files, arguments_,
           fmt::format("the file that was edited did not have version {}, which runs: {}", now->number, advice));
    return from_files;
  }
  Revision same = load(now->texts);
  same.checked.problems.push_back(
      {false, arguments_.path, 0, fmt::format("the file is stale, and version {} stays: {}", now->number, advice)});
  return same;
}

void Deployment::adopt(const SharedFlow::Latest& latest) {
  const std::lock_guard changing(changing_);
  if (latest.number <= running()->number) return;
  const auto next = std::make_shared<Revision>(load(latest.version.texts));
  throw_errors(next->checked.problems);
  next->number_in_cluster(latest.number);
  Outcome outcome{next, engine_.reload(*next->checked.flow)};
  for (const Problem& problem : next->checked.problems) logger_.warn("{}", problem.text());
  save(latest.number, latest.version);
  finish_change(outcome, {latest.version.user}, latest.version.action + " elsewhere");
}

/// The files are replaced last, so that they never hold a flow that could not start.
Reloaded Deployment::write_and_run(const Revision& next, const ChangeRequest& request,
                                   const std::function<void()>& publish) {
  const std::shared_ptr<const Revision> old = running();
  FileSystem files;
  std::deque<os::FileReplacement> replacements;
  if (request.replaced) prepare_files(arguments_, next.texts, *request.replaced, files, replacements);
  Reloaded reloaded = engine_.reload(*next.checked.flow);
  bool is_published = false;
  try {
    if (request.replaced && on_disk(next) != *request.replaced) throw Conflict(file_has_changed);
    if (publish) {
      publish();
      is_published = true;
    }
    for (os::FileReplacement& replacement : replacements) replacement.put_in_place();
  } catch (const Exception& error) {
    if (!is_published) {
      engine_.reload(*old->checked.flow);
      throw;
    }
    logger_.error("the cluster has the change, but this node's files lack it: {}", printable(error.what()));
  }
  return reloaded;
}

Reloaded Deployment::run_in_cluster(Revision& next, const ChangeRequest& request) {
  const std::shared_ptr<const Revision> old = running();
  if (next.texts == old->texts && !request.overrules) {
    next.number_in_cluster(old->number);
    return write_and_run(next, request);
  }
  SharedFlow::Latest latest = shared_->latest();
  std::function<void()> publish;
  if (next.texts != latest.version.texts) {
    if (latest.number != old->number && !request.overrules)
      throw Conflict("the flow has changed meanwhile: the cluster is at version {}, not {}", latest.number,
                     old->number);
    latest = {latest.number + 1,
              {std::chrono::system_clock::now(), request.principal.user, request.action, next.texts}};
    publish = [&] { shared_->publish(latest.number, latest.version); };
  }
  next.number_in_cluster(latest.number);
  Reloaded reloaded = write_and_run(next, request, publish);
  save(latest.number, latest.version);
  return reloaded;
}

Deployment::Outcome Deployment::change(Revision next, const ChangeRequest& request) {
  const std::shared_ptr<const Revision> old = running();
  const auto revision = std::make_shared<Revision>(std::move(next));
  Outcome outcome{revision};
  try {
    if (revision->checked.flow)
      outcome.reloaded = shared_ != nullptr ? run_in_cluster(*revision, request) : write_and_run(*revision, request);
  } catch (const Conflict&) {
    throw;
  } catch (const Exception& error) {
    refuse(*revision, arguments_, error.what());
  }
  for (const Problem& problem : revision->checked.problems) {
    logger_.log(problem.is_error ? spdlog::level::err : spdlog::level::warn, "{}", problem.text());
  }
  if (!revision->checked.flow) {
    logger_.error("the flow was not changed, and version {} goes on", old->number);
    audit(request.principal,
          {request.action + " refused", std::ranges::find_if(revision->checked.problems, &Problem::is_error)->text()});
    return outcome;
  }

  if (shared_ == nullptr)
    revision->number =
        revision->texts != old->texts ? save(revision->texts, request.principal, request.action) : old->number;
  finish_change(outcome, request.principal, request.action);
  return outcome;
}

void Deployment::finish_change(Outcome& outcome, const Principal& principal, const std::string& action) {
  const Revision& revision = *outcome.revision;
  outcome.difference = config::masked_difference(running()->document(), revision.document(), revision.catalog()) +
                       parameters_.update(revision.outside_values, logger_);
  set_running(outcome.revision);
  forget_refused_reload();
  if (shared_ != nullptr) shared_->note_running(revision);
  const std::string summary = summary_of(outcome.reloaded);
  audit(principal, {action, summary, revision.number, outcome.difference});
  if (shared_ != nullptr) check_files();
  logger_.info("going on with version {} of the flow: {}", revision.number, printable(summary));
}

}  // namespace sluice::operate

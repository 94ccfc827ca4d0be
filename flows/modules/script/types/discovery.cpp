// Asks the workers which types the users' files hold, for the Catalog.

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sluice/flows/modules/script/host/channel.hpp>
#include <sluice/flows/modules/script/host/launch.hpp>
#include <sluice/flows/modules/script/host/script_files.hpp>
#include <sluice/flows/modules/script/types/reply_cache.hpp>
#include <sluice/flows/modules/script/types/worker_spec.hpp>
#include <sluice/flows/sdk/loading/worker_types.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::script_module {
namespace {

using Paths = std::vector<std::string>;

/// The flow's timeout is meant for one flowfile, and may be too short to unpack large NARs.
constexpr Duration least_patience = std::chrono::minutes(2);

Paths texts_at(const json::Value& object, std::string_view key) {
  Paths texts;
  if (const json::Value* list = object.find(key))
    list->each([&](const json::Value& each) { texts.emplace_back(each.text()); });
  return texts;
}

WorkerType type_of(const json::Value& description, WorkerKind kind, Paths paths) {
  TypeDescription type = read_description(description);
  WorkerType result{.spec = {.type = type.spec.type},
                    .full_name = kind == WorkerKind::jvm ? type.class_name : "python." + type.spec.type};
  if (const json::Value* problem = description.find("problem")) {
    result.problem = printable(problem->text());
  } else if (type.is_stateful && !type.spec.provides.empty()) {
    result.problem = "it is a service that keeps state, and Sluice stores state only for processors";
  } else {
    result.spec = runnable_spec(std::move(type), kind, std::move(paths));
  }
  return result;
}

json::Value ask_worker(WorkerKind kind, const WorkerSettings& settings, const Paths& paths) {
  const Worker worker(kind, std::make_shared<const WorkerSettings>(settings));
  if (const auto reason = worker.why_unavailable()) throw Error(*reason);
  json::Array list;
  for (const std::string& path : paths) list.push_back(json::Value::string(path));
  json::Object request;
  request["op"] = json::Value::string("describe");
  request["paths"] = json::Value(std::move(list));
  const Duration patience = std::max(settings.timeout, least_patience);
  request["timeout_ms"] = json::Value::integer(patience / std::chrono::milliseconds(1));
  // In a worker of its own, the classes and unpacked files that no flow uses do not stay.
  return Channel(worker, Sharing::alone, {}).request(json::Value(std::move(request)), {}, {}, {}, patience).body;
}

/// The JVM needs seconds to unpack NARs and load all their classes, so its reply is kept on the disk. A class may take
/// a default from a variable, and those of the settings may be secret.
json::Value reply_for(WorkerKind kind, const WorkerSettings& settings, const Paths& paths, std::string version) {
  if (kind != WorkerKind::jvm || !settings.environment.empty()) return ask_worker(kind, settings, paths);
  const std::string worker = worker_files(kind);
  version += version_of_files(worker) + version_of_files(find_interpreter(kind, settings));
  const ReplyCache cache(fmt::format("{} {}", worker, paths), version);
  if (std::optional<json::Value> kept = cache.read()) return std::move(*kept);
  json::Value reply = ask_worker(kind, settings, paths);
  if (texts_at(reply, "problems").empty()) cache.write(reply);
  return reply;
}

WorkerTypes types_in(const json::Value& reply, WorkerKind kind, const Paths& paths) {
  WorkerTypes found;
  for (const std::string& problem : texts_at(reply, "problems")) found.problems.push_back(printable(problem));
  const Paths jars = texts_at(reply, "jars");
  if (const json::Value* types = reply.find("types")) {
    types->each([&](const json::Value& description) {
      Paths needed = description.find("paths") != nullptr ? texts_at(description, "paths") : paths;
      needed.insert(needed.end(), jars.begin(), jars.end());
      found.types.push_back(type_of(description, kind, std::move(needed)));
    });
  }
  return found;
}

/// The files that the types were loaded from. A Python file may import modules that lie outside the given paths.
std::set<std::string> sources_in(const json::Value& reply) {
  std::set<std::string> sources;
  if (const json::Value* types = reply.find("types")) {
    types->each([&](const json::Value& description) {
      for (std::string& path : texts_at(description, "paths")) sources.insert(std::move(path));
    });
  }
  return sources;
}

std::string version_of_all(const std::set<std::string>& paths) {
  std::string version;
  for (const std::string& path : paths) version += version_of_files(path);
  return version;
}

struct Described {
  std::string version;
  std::set<std::string> sources;
  WorkerTypes types;
};

/// Asks only once for the same files and settings. A worker's failure is not kept, so the next load tries again.
WorkerTypes describe(WorkerKind kind, const WorkerSettings& settings, Paths paths) {
  static std::mutex mutex;
  static std::map<std::pair<WorkerKind, Paths>, Described> known;
  std::string version = settings.fingerprint();
  for (std::string& path : paths) {
    path = std::filesystem::absolute(path).lexically_normal();
    version += version_of_files(path);
  }
  const std::scoped_lock lock(mutex);
  auto& [known_version, sources, types] = known[{kind, paths}];
  // A Python file that lacked a package may load once that is installed.
  const auto is_unusable = [](const WorkerType& type) { return !type.problem.empty(); };
  const bool has_problems = !types.problems.empty() || std::ranges::any_of(types.types, is_unusable);
  if (known_version != version + version_of_all(sources) || (kind == WorkerKind::python && has_problems)) {
    const json::Value reply = reply_for(kind, settings, paths, version);
    types = types_in(reply, kind, paths);
    sources = sources_in(reply);
    known_version = version + version_of_all(sources);
  }
  return types;
}

void add_types(WorkerKind kind, const WorkerSettings& settings, const Paths& paths, WorkerTypes& all) {
  if (paths.empty()) return;
  try {
    if (settings.timeout == Duration::zero()) throw Error("a flow from an untrusted source may not run code");
    WorkerTypes found = describe(kind, settings, paths);
    std::ranges::move(found.types, std::back_inserter(all.types));
    std::ranges::move(found.problems, std::back_inserter(all.problems));
  } catch (const Exception& error) {
    all.problems.push_back(fmt::format("the types in {}{} cannot be loaded: {}", quote(paths.front()),
                                       paths.size() > 1 ? " and the other paths" : "", error.what()));
  }
}

}  // namespace
}  // namespace sluice::script_module

void sluice_worker_types(const sluice::WorkerSettings& settings, sluice::WorkerTypes& found) {
  using sluice::script_module::WorkerKind;
  sluice::script_module::add_types(WorkerKind::jvm, settings, settings.nars, found);
  sluice::script_module::add_types(WorkerKind::python, settings, settings.python_processors, found);
}

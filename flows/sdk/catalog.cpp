#include <algorithm>
#include <utility>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/sdk/catalog.hpp>
#include <sluice/flows/sdk/loading/module_search.hpp>
#include <sluice/flows/sdk/loading/worker_types.hpp>

namespace sluice {
namespace {

std::string_view short_name_of(std::string_view full_name) { return full_name.substr(full_name.rfind('.') + 1); }

void prepend_missing(const std::vector<std::string>& earlier, std::vector<std::string>& paths) {
  std::erase_if(paths, [&](const std::string& path) { return std::ranges::count(earlier, path) > 0; });
  paths.insert(paths.begin(), earlier.begin(), earlier.end());
}

}  // namespace

Catalog::Catalog(std::vector<std::string> module_directories) : contents_{std::move(module_directories)} {}

Catalog::Catalog(const Catalog& other) : contents_(other.copy_contents()) {}

Catalog& Catalog::operator=(const Catalog& other) {
  if (this != &other) contents_ = other.copy_contents();
  return *this;
}

void Catalog::add(Spec spec) {
  const std::string type = spec.type;
  if (type.empty()) throw Error("a type needs a name");
  if (spec.provides.empty() ? !spec.create : !spec.create_service) {
    throw Error("the type {} needs `create` or, for a service, `provides` and `create_service`", type);
  }
  if (was_added(type)) throw Error("there is already a type named {}", type);
  contents_.loadable_types.erase(type);
  contents_.specs[type] = std::make_shared<Spec>(std::move(spec));
}

void Catalog::add_module(const std::string& name, const std::string& summary, std::initializer_list<Spec (*)()> types) {
  ModuleInfo info{name, summary};
  for (const auto make_spec : types) {
    Spec spec = make_spec();
    info.types.push_back(spec.type);
    add(std::move(spec));
  }
  std::ranges::sort(info.types);
  contents_.modules[name] = std::move(info);
}

void Catalog::add_worker_types(const WorkerSettings& settings) {
  WorkerSettings all = settings;
  if (contents_.workers) {
    prepend_missing(contents_.workers->nars, all.nars);
    prepend_missing(contents_.workers->python_processors, all.python_processors);
  }
  if (all.nars.empty() && all.python_processors.empty()) return;
  contents_.workers = std::make_shared<const WorkerSettings>(std::move(all));
  for (const auto& [full_name, type] : std::exchange(contents_.worker_types, {})) {
    if (contents_.loadable_types.erase(type) > 0) contents_.specs.erase(type);
  }
  contents_.unusable_worker_types.clear();
  contents_.has_all_manifests = false;
}

bool Catalog::has_worker_types() const { return contents_.workers != nullptr; }

bool Catalog::was_added(std::string_view type) const {
  const std::scoped_lock lock(mutex_);
  return contents_.specs.contains(type) && !contents_.loadable_types.contains(type);
}

std::shared_ptr<const Spec> Catalog::find(std::string_view type) const {
  std::unique_lock lock(mutex_);
  if (const auto found = contents_.specs.find(type); found != contents_.specs.end()) return found->second;
  if (!contents_.has_all_manifests) {
    for (Manifest& manifest : find_modules(contents_.module_directories, type)) {
      const auto spec = std::ranges::find(manifest.specs, type, &Spec::type);
      if (spec == manifest.specs.end()) continue;
      contents_.add_loadable(std::move(*spec));
      return contents_.specs.find(type)->second;
    }
  }
  lock.unlock();
  if (!has_worker_types()) return nullptr;
  const Contents& all = complete_contents();
  const auto named = all.worker_types.find(type);
  const auto found = all.specs.find(named != all.worker_types.end() ? std::string_view(named->second) : type);
  return found != all.specs.end() ? found->second : nullptr;
}

std::string Catalog::full_name_of(std::string_view type) const {
  if (!has_worker_types()) return {};
  for (const auto& [full_name, name] : complete_contents().worker_types) {
    if (name == type || full_name == type) return full_name;
  }
  return {};
}

std::optional<std::string> Catalog::why_unavailable(std::string_view type) const {
  for (const Manifest& manifest : find_modules(copy_contents().module_directories, type)) {
    const ModuleInfo& info = manifest.info;
    // A damaged manifest lists no types, and was found because its text mentions this one.
    if (info.problem.empty() || (!info.types.empty() && std::ranges::count(info.types, type) == 0)) continue;
    return fmt::format("the type {} is not available: {}", printable(type), info.problem);
  }
  if (!has_worker_types()) return std::nullopt;
  std::vector<std::string> namesakes;
  for (const auto& [full_name, name] : complete_contents().worker_types) {
    if (short_name_of(full_name) == type) namesakes.push_back(quote(full_name));
  }
  if (!namesakes.empty())
    return fmt::format("several types are named {}; write {}", printable(type), fmt::join(namesakes, " or "));
  for (const auto& [full_name, problem] : unusable_worker_types()) {
    if (full_name == type || short_name_of(full_name) == type)
      return fmt::format("the type {} is not available: {}", printable(type), problem);
  }
  return std::nullopt;
}

const Catalog::Specs& Catalog::specs() const { return complete_contents().specs; }

const Catalog::Modules& Catalog::modules() const { return complete_contents().modules; }

const std::vector<std::string>& Catalog::worker_problems() const { return complete_contents().worker_problems; }

const std::map<std::string, std::string, std::less<>>& Catalog::unusable_worker_types() const {
  return complete_contents().unusable_worker_types;
}

Catalog Catalog::without_loading() const {
  Catalog copy;
  copy.contents_ = complete_contents();
  copy.contents_.constructs_nothing = true;
  for (const std::string& type : complete_contents().loadable_types) {
    copy.contents_.add_loadable(*copy.contents_.specs.at(type));
  }
  return copy;
}

void Catalog::Contents::add_loadable(Spec spec) {
  if (constructs_nothing) {
    spec.create = [](Setup&) { return nullptr; };
    spec.create_service = [](Setup&) { return nullptr; };
  }
  const std::string type = spec.type;
  loadable_types.insert(type);
  specs[type] = std::make_shared<Spec>(std::move(spec));
}

/// Call it once `specs` has all of Sluice's own types, which keep their names.
void Catalog::Contents::describe_workers() {
  WorkerTypes found = describe_worker_types(module_directories, *workers);
  worker_problems = std::move(found.problems);
  std::map<std::string, std::size_t> uses;
  for (const WorkerType& type : found.types) uses[type.spec.type] += type.problem.empty() ? 1 : 0;
  for (WorkerType& type : found.types) {
    if (specs.contains(type.spec.type) || uses.at(type.spec.type) > 1) type.spec.type = type.full_name;
    if (type.problem.empty() && specs.contains(type.spec.type)) type.problem = "another type has that name";
    if (!type.problem.empty()) {
      unusable_worker_types.emplace(type.full_name, type.problem);
      continue;
    }
    worker_types.emplace(type.full_name, type.spec.type);
    add_loadable(std::move(type.spec));
  }
}

Catalog::Contents Catalog::copy_contents() const {
  const std::scoped_lock lock(mutex_);
  return contents_;
}

/// No const method changes the contents after this, so the reference may be read without the lock.
const Catalog::Contents& Catalog::complete_contents() const {
  const std::scoped_lock lock(mutex_);
  if (contents_.has_all_manifests) return contents_;
  for (Manifest& manifest : find_modules(contents_.module_directories)) {
    for (Spec& spec : manifest.specs) {
      if (!contents_.specs.contains(spec.type)) contents_.add_loadable(std::move(spec));
    }
    contents_.modules.emplace(manifest.info.name, manifest.info);
  }
  if (contents_.workers) contents_.describe_workers();
  contents_.has_all_manifests = true;
  return contents_;
}

}  // namespace sluice

#include <algorithm>
#include <utility>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/sdk/catalog.hpp>
#include <sluice/flows/sdk/loading/module_search.hpp>

namespace sluice {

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

bool Catalog::was_added(std::string_view type) const {
  const std::scoped_lock lock(mutex_);
  return contents_.specs.contains(type) && !contents_.loadable_types.contains(type);
}

std::shared_ptr<const Spec> Catalog::find(std::string_view type) const {
  const std::scoped_lock lock(mutex_);
  if (const auto found = contents_.specs.find(type); found != contents_.specs.end()) return found->second;
  if (contents_.has_all_manifests) return nullptr;
  for (Manifest& manifest : find_modules(contents_.module_directories, type)) {
    const auto spec = std::ranges::find(manifest.specs, type, &Spec::type);
    if (spec == manifest.specs.end()) continue;
    contents_.loadable_types.emplace(type);
    return contents_.specs.emplace(type, std::make_shared<Spec>(std::move(*spec))).first->second;
  }
  return nullptr;
}

std::optional<std::string> Catalog::why_unavailable(std::string_view type) const {
  for (const Manifest& manifest : find_modules(copy_contents().module_directories, type)) {
    const ModuleInfo& info = manifest.info;
    // A damaged manifest lists no types, and was found because its text mentions this one.
    if (info.problem.empty() || (!info.types.empty() && std::ranges::count(info.types, type) == 0)) continue;
    return fmt::format("the type {} is not available: {}", printable(type), info.problem);
  }
  return std::nullopt;
}

const Catalog::Specs& Catalog::specs() const { return complete_contents().specs; }

const Catalog::Modules& Catalog::modules() const { return complete_contents().modules; }

Catalog Catalog::without_loading() const {
  Catalog copy;
  copy.contents_ = complete_contents();
  for (const std::string& type : copy.contents_.loadable_types) {
    Spec spec = *copy.contents_.specs.at(type);
    spec.create = [](Setup&) { return nullptr; };
    spec.create_service = [](Setup&) { return nullptr; };
    copy.contents_.specs[type] = std::make_shared<Spec>(std::move(spec));
  }
  return copy;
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
      const std::string type = spec.type;
      const bool is_new = contents_.specs.emplace(type, std::make_shared<Spec>(std::move(spec))).second;
      if (is_new) contents_.loadable_types.insert(type);
    }
    contents_.modules.emplace(manifest.info.name, manifest.info);
  }
  contents_.has_all_manifests = true;
  return contents_;
}

}  // namespace sluice

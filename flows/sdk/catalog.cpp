#include <sluice/flows/base/error.hpp>
#include <sluice/flows/sdk/catalog.hpp>

namespace sluice {

void Catalog::add(Spec spec) {
  const std::string type = spec.type;
  if (type.empty()) throw Error("a type needs a name");
  if (spec.provides.empty() ? !spec.create : !spec.create_service) {
    throw Error("the type {} needs `create` or, for a service, `provides` and `create_service`", type);
  }
  if (!specs_.emplace(type, std::make_shared<Spec>(std::move(spec))).second) {
    throw Error("there is already a type named {}", type);
  }
}

std::shared_ptr<const Spec> Catalog::find(std::string_view type) const {
  const auto found = specs_.find(type);
  return found == specs_.end() ? nullptr : found->second;
}

}  // namespace sluice

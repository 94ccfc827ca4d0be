#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/sdk/spec.hpp>

namespace sluice {

/// The types of processor and service that a flow may use.
class Catalog {
 public:
  using Specs = std::map<std::string, std::shared_ptr<const Spec>, std::less<>>;

  static Catalog built_in();

  /// Throws Error if the type is taken.
  void add(Spec spec);

  /// Null if there is no such type.
  std::shared_ptr<const Spec> find(std::string_view type) const;

  const Specs& specs() const { return specs_; }
  Names types() const { return keys_of(specs_); }

 private:
  Specs specs_;
};

}  // namespace sluice

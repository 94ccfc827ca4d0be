#pragma once

// What ReaderLookup and RecordSetWriterLookup share: the choice of one of several services, for each flowfile.

#include <map>
#include <memory>
#include <string>

#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::records_module {

/// `Kind` is the interface of the services. Immutable.
template <class Kind>
class ServiceSelector {
 public:
  static constexpr auto property_name = "Service to Use";

  /// Adds the properties that the constructor reads, and says what the service provides.
  static Spec complete(Spec spec, const char* default_expression) {
    spec.properties = {{.name = property_name,
                        .summary = "Gives the name of one of your properties.",
                        .default_value = default_expression,
                        .expressions = Expressions::flowfile}};
    spec.dynamic_properties = PropertySpec{.name = "any name",
                                           .summary = "The service that this name stands for.",
                                           .type = PropertyType::service,
                                           .service = Kind::kind};
    spec.provides = Kind::kind;
    return spec;
  }

  explicit ServiceSelector(Setup& setup) : name_(setup.expression(property_name)) {
    for (const std::string& name : setup.dynamic_names()) services_[name] = setup.service<Kind>(name);
    if (services_.empty()) {
      setup.refuse("", fmt::format("it needs a property of your own that names a {}", Kind::kind));
    } else if (const auto name = name_.constant(); name && !services_.contains(*name)) {
      setup.refuse(property_name, fmt::format("there is no property {}", quote(*name)));
    }
  }

  /// Throws Error if the flowfile names none of the services.
  const Kind& select(const FlowFile& flowfile) const {
    const std::string name = name_.text(flowfile);
    const auto found = services_.find(name);
    if (found != services_.end()) return *found->second;
    throw Error("there is no {} for it: {} is {}, and no property has that name", Kind::kind, name_.source(),
                quote(name));
  }

 private:
  Expression name_;
  std::map<std::string, std::shared_ptr<Kind>, std::less<>> services_;
};

}  // namespace sluice::records_module

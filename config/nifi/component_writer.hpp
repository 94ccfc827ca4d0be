#pragma once

// Converts the type and properties of NiFi's processors and controller services to a flow file's JSON.

#include <deque>
#include <map>
#include <string>

#include <sluice/config/nifi/export.hpp>
#include <sluice/config/nifi/import_report.hpp>
#include <sluice/config/nifi/parameter_translator.hpp>
#include <sluice/flows/sdk/catalog.hpp>

namespace sluice::nifi {

/// Writes the `type` and `properties` of processors, and gathers the services that they use at the top of the flow.
class ComponentWriter {
 public:
  ComponentWriter(const Export& flow, const Catalog& catalog, ParameterTranslator& translator,
                  ImportReport& import_report);

  /// `name` is its full name in the flow.
  Json write(const Component& component, const Group& group, const std::string& name, bool is_disabled);

  /// Those that are in use.
  Json write_services();

  /// Null if Sluice lacks the type.
  const Spec* spec_of(const Component& component) const { return catalog_.find(component.type).get(); }

 private:
  struct Service {
    const Component* component;
    const Group* group;
    std::string name;             ///< once it is in use
    std::string cache_namespace;  ///< once the built-in cache takes its place for some processor
  };

  /// The processor or service whose properties are being written.
  struct Owner {
    const Group& group;
    const std::string& name;
    std::string title;
    const Spec* spec;  ///< null if Sluice lacks the type
    bool is_disabled;
  };

  Service* find_service(const std::string& id, const Group& group);
  Service& form_for(Service& service, const PropertySpec* rules);
  std::string take_name(std::string name);
  const std::string& use(Service& service);
  std::string cache_namespace(const std::string& id, const Group& group);
  std::string report_absent_service(const std::string& id, const Property& property, const Owner& owner);
  Json write_value(const Property& property, const PropertySpec* rules, const Owner& owner);
  void report_what_workers_lack(const Component& component, const Owner& owner, const Json& properties);
  void write_rules(const Component& component, const Owner& owner, const NifiAdvancedRules& names, Json& properties);

  const Export& flow_;
  const Catalog& catalog_;
  ParameterTranslator& translator_;
  ImportReport& report_;
  std::deque<Service> services_;
  /// By the group that holds it, and again by null.
  std::map<std::pair<const Group*, std::string>, Service*> by_id_;
  std::map<const Service*, Service> java_forms_;
  std::deque<const Service*> unwritten_;
  std::map<std::string, std::string> absent_;  ///< the names of services that the export lacks, by id
  UniqueNames names_;
};

}  // namespace sluice::nifi

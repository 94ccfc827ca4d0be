#pragma once

// A component is a processor or a service that a worker runs. This builds the protocol's `component` from a Setup.
//
//     Component component(setup, WorkerKind::jvm, "sluice.scripts.ExecuteScript");
//     component.read_script(setup);
//     component.check(setup);

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/script/host/channel.hpp>
#include <sluice/flows/sdk/json.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::script_module {

struct ComponentProperty {
  std::string name;
  std::string value;  ///< with parameters filled in
  /// What the engine evaluates for the worker, if `is_expression`. Otherwise `value` holds.
  Expression expression;
  bool is_dynamic = false;
  bool is_expression = false;
  std::string service_id;  ///< empty unless it names a service
};

/// A service that a component uses, itself or through other services.
struct UsedService {
  std::string id;
  std::string name;
  std::shared_ptr<Service> service;
  /// The kind of one of the engine's services, such as "record reader". Empty for a WorkerService.
  std::string native_kind;
};

/// A value. Build it in a constructor that has a Setup. Its const methods are thread-safe.
class Component {
 public:
  /// Takes every property that has a value, and the services that they name. `paths` are the NARs, jars or Python
  /// files that hold the class, and a reload restarts the component if they have changed.
  Component(Setup& setup, WorkerKind kind, std::string class_name, std::vector<std::string> paths = {});

  // To adjust it, before check().

  /// Gives the worker this constant value.
  void set_property(std::string_view name, std::string value);
  void remove_property(std::string_view name);
  /// For a class that knows the property by another name than the spec does.
  void rename_property(std::string_view name, std::string new_name);

  /// If the property's value is the name of one of the flow's services, makes it name that service and returns true.
  bool use_service_named_by(Setup& setup, std::string_view property);

  /// Refuses the setup unless exactly one of the two properties is set. Reads the file, if that is the one. The worker
  /// then gets the text as `body_property`, without a byte order mark and with `\n` for `\r\n`, and `file_property`
  /// only as a name for messages. Returns false if it has refused.
  bool read_script(Setup& setup, std::string_view body_property = "Script Body",
                   std::string_view file_property = "Script File");

  /// Makes a reload restart the component if the file, or any file under the directory, has changed.
  void depend_on(Setup& setup, const std::string& path);

  /// Has a worker check it, once for all runs of the constructor, and reports the problems to the setup. If no worker
  /// can run on this machine, that is a warning. Returns the reply's `type`, which is null if there is none.
  json::Value check(Setup& setup) const;

  // To run it.

  /// For Processor::check() and Service::check(). Throws Error if its worker cannot run on this machine.
  void require_worker() const;

  /// The protocol's `component`. `name` is its name in the flow. All tasks of a processor get the same id.
  json::Value to_json(std::string_view name) const;

  /// The `open` request, for Channel::request().
  json::Value open_request(std::string_view name, std::size_t task) const;

  const Worker& worker() const { return worker_; }
  const std::vector<ComponentProperty>& properties() const { return properties_; }
  /// Each comes after those that it uses itself.
  const std::vector<UsedService>& services() const { return services_; }

  /// Both return null if there is none.
  const ComponentProperty* find_property(std::string_view name) const;
  const UsedService* find_service(std::string_view id) const;

 private:
  friend class WorkerService;

  void add_property(Setup& setup, const PropertySpec& rules, const std::string& name, bool is_dynamic);
  std::string add_service(std::string name, std::shared_ptr<Service> service, std::string_view declared_kind);
  json::Object json_without_services(std::string_view name) const;
  json::Value ask_worker_to_check(std::string_view type) const;

  Worker worker_;
  std::string class_name_;
  std::vector<std::string> paths_;
  bool has_input_;
  std::size_t tasks_;
  std::vector<ComponentProperty> properties_;
  std::vector<UsedService> services_;
  std::string file_versions_;    ///< of all that it depends on
  std::string script_property_;  ///< the one that the flow gave the script in
  std::string body_property_;
  std::string service_id_;  ///< only for a WorkerService
  bool is_refused_ = false;
};

/// The base of a service that a worker runs, beside Service or one of its interfaces. A Component that uses such a
/// service passes it on to its own worker.
class WorkerService {
 public:
  explicit WorkerService(Component component);
  virtual ~WorkerService() = default;

  /// Its id is this object's own, whatever name it is given.
  const Component& component() const { return component_; }

 private:
  Component component_;
};

/// A service that only other components use, such as one from a NAR.
class WorkerOnlyService : public Service, public WorkerService {
 public:
  using WorkerService::WorkerService;

  void check(Environment& /*environment*/) const override { component().require_worker(); }
};

}  // namespace sluice::script_module

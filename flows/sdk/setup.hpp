#pragma once

// Setup is what the constructor of a processor or service gets: its properties, already checked against its Spec, and
// the services that they name. The constructor must copy what it needs, and keep no reference to the Setup.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sluice/flows/expression/expression.hpp>
#include <sluice/flows/regex/regex.hpp>
#include <sluice/flows/sdk/spec.hpp>

namespace sluice {

class Redactor;
struct WorkerSettings;

struct PropertyProblem {
  std::string property;  ///< empty if it concerns the processor as a whole
  std::string message;
  bool is_error = true;

  bool operator==(const PropertyProblem&) const = default;
};

/// What a Setup needs to know of the rest of the flow.
struct SetupContext {
  /// The service of that name. Throws Error if the flow has none, or it is not of that kind. Returns null if the
  /// service has errors of its own. An empty `kind` stands for any.
  std::function<std::shared_ptr<Service>(std::string_view name, std::string_view kind)> find_service;
  /// Whether a connection leads to it from another processor.
  bool has_input = true;
  /// Knows which attributes are secret. Null if only those with the usual names are.
  const Redactor* redactor = nullptr;
  /// Null for the defaults.
  std::shared_ptr<const WorkerSettings> workers;
  /// How many tasks the flow gives it.
  std::size_t tasks = 1;
};

/// The checked properties of one processor or service. A value. Not thread-safe.
class Setup {
 public:
  using Values = std::vector<std::pair<std::string, std::string>>;

  /// Fills in parameters and defaults, compiles expressions, and checks every value. Never throws for a bad value:
  /// see problems().
  Setup(std::shared_ptr<const Spec> spec, const Values& values, const Parameters& parameters,
        const SetupContext& context = {});

  /// Makes the processor or service. Returns null if problems() has an error, which may be one that its constructor
  /// found.
  std::unique_ptr<Processor> create();
  std::shared_ptr<Service> create_service();

  const Spec& spec() const { return *spec_; }
  const std::vector<PropertyProblem>& problems() const { return problems_; }

  /// Indexed by Relationship::index. Complete after create().
  const std::vector<std::string>& relationships() const { return relationships_; }

  /// All that remember() has kept, by key. A reload restarts the processor or service if this has changed.
  const std::map<std::string, std::string, std::less<>>& remembered() const { return remembered_; }

  // For the processor's constructor. It may be run several times, on copies of the Setup that it was first run on.

  /// Whether the property has a value, the flow's or the default.
  bool has(std::string_view name) const;
  /// Whether the flow gave it.
  bool given(std::string_view name) const;

  /// Empty if unset. A choice comes as its Choice::value, and `environment` expressions come evaluated.
  std::string text(std::string_view name) const;
  /// For a property that takes expressions. The empty text if unset.
  Expression expression(std::string_view name) const;

  /// For an expression within a property that is PropertySpec::is_verbatim. Throws SyntaxError.
  Expression compile(std::string_view source) const { return Expression::compile(source, parameters_); }

  /// These need a value: see has().
  bool boolean(std::string_view name) const;
  std::int64_t integer(std::string_view name) const;
  ByteSize size(std::string_view name) const;
  Duration duration(std::string_view name) const;
  Regex regex(std::string_view name) const;

  /// Null if unset. `Kind` is the interface that PropertySpec::service stands for.
  template <class Kind>
  std::shared_ptr<Kind> service(std::string_view name) const {
    return has(name) ? std::dynamic_pointer_cast<Kind>(find(name)->service) : nullptr;
  }

  /// The flow's service of that name, of any kind, or null. It is for a property whose type cannot say that it names a
  /// service. Every run of the constructor must ask for the same names.
  std::shared_ptr<Service> use_service(std::string_view name);

  /// For what the processor takes from outside the flow, such as a script's file. Calls `find_out` in the first run of
  /// the constructor, and returns that same text in all.
  std::string remember(std::string_view key, const std::function<std::string()>& find_out);

  /// How the flow runs users' own code: see worker_settings.hpp.
  std::shared_ptr<const WorkerSettings> workers();

  /// How many tasks the flow asks for.
  std::size_t tasks() const { return tasks_; }

  /// For a type that is a source unless it is given input.
  bool has_input() const { return has_input_; }

  /// The names of the dynamic properties, in the order of the flow.
  std::vector<std::string> dynamic_names() const;

  /// Looks the relationship up, and adds it if it is conditional or named by the user.
  Relationship relationship(std::string_view name);

  /// Reports an error or a warning that the spec cannot express, such as a rule over two properties.
  void refuse(std::string_view property, std::string message);
  void warn(std::string_view property, std::string message);

 private:
  struct Value {
    std::string name;
    std::string text;
    Expression expression;
    bool given = false;
    bool dynamic = false;
    bool deferred = false;  ///< `text` is still the source of an `environment` expression
    std::shared_ptr<Service> service;
  };

  void add_value(const PropertySpec& rules, Value value, const Parameters& parameters);
  void find_services(const SetupContext& context);
  template <class Make>
  auto make(const Make& construct);
  const Value* find(std::string_view name) const;
  bool has_errors() const;

  std::shared_ptr<const Spec> spec_;
  std::vector<Value> values_;
  std::map<std::string, std::size_t, std::less<>> index_;  ///< into `values_`
  std::vector<std::string> relationships_;
  std::vector<PropertyProblem> problems_;
  Parameters parameters_;  ///< only if compile() needs them
  /// Only until the first run of the constructor has ended.
  decltype(SetupContext::find_service) find_service_;
  std::map<std::string, std::shared_ptr<Service>, std::less<>> used_services_;
  std::map<std::string, std::string, std::less<>> remembered_;
  std::shared_ptr<const WorkerSettings> workers_;
  std::size_t tasks_;
  bool has_input_;
  bool lacks_service_ = false;
};

}  // namespace sluice

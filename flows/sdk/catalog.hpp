#pragma once

// The catalog maps the name of a type, as a flow file gives it, to its Spec.

#include <initializer_list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/sdk/spec.hpp>

namespace sluice {

struct WorkerSettings;

/// A named group of types: a folder of flows/modules/, or a shared object that sluice_add_module() built.
struct ModuleInfo {
  std::string name;
  std::string summary;
  std::vector<std::string> types;
  bool is_loadable = false;  ///< it is a shared object, and not linked into Sluice
  std::string problem;       ///< why its types cannot be used, and what to do about it; empty if they can
};

/// The types of processor and service that a flow may use.
///
/// Loadable modules cost nothing until they are needed. Their manifests are read only when a type is asked for that was
/// not added, or when all types are listed. A module's code is loaded only when one of its types is constructed.
///
/// The const methods may be called from several threads at once.
class Catalog {
 public:
  using Specs = std::map<std::string, std::shared_ptr<const Spec>, std::less<>>;
  using Modules = std::map<std::string, ModuleInfo, std::less<>>;

  /// The types that are linked into Sluice, and those of the loadable modules in SLUICE_MODULE_PATH and beside Sluice.
  static Catalog built_in();

  /// Has no types. It finds loadable modules in these directories, and the first that has a module or a type wins.
  explicit Catalog(std::vector<std::string> module_directories);
  Catalog() = default;
  Catalog(const Catalog& other);
  Catalog& operator=(const Catalog& other);
  ~Catalog() = default;

  /// Throws Error if a type of that name was added before. It takes the place of a loadable module's type.
  void add(Spec spec);

  /// Adds the type that each function returns, and notes which module it belongs to.
  void add_module(const std::string& name, const std::string& summary, std::initializer_list<Spec (*)()> types);

  /// Adds the types in WorkerSettings::nars and WorkerSettings::python_processors to those of earlier calls. A worker
  /// with these settings describes them when a type is asked for that Sluice lacks, or when all are listed. Each has
  /// its short name if no other type does, and find() also takes its full name, such as `com.example.Greet`.
  void add_worker_types(const WorkerSettings& settings);
  /// Whether that was given any path.
  bool has_worker_types() const;

  /// Whether add() would refuse the name.
  bool was_added(std::string_view type) const;

  /// Null if there is no such type.
  std::shared_ptr<const Spec> find(std::string_view type) const;

  /// For a type that find() lacks: a message with the problem of the module that should have it, if there is one.
  std::optional<std::string> why_unavailable(std::string_view type) const;

  /// The full name of a type from add_worker_types(), and for any other the empty text.
  std::string full_name_of(std::string_view type) const;

  /// These read every manifest, once.
  const Specs& specs() const;
  const Modules& modules() const;
  Names types() const { return keys_of(specs()); }
  /// Why files from add_worker_types() could not be read.
  const std::vector<std::string>& worker_problems() const;
  /// Their types that cannot be used, by full name, each with the reason.
  const std::map<std::string, std::string, std::less<>>& unusable_worker_types() const;

  /// A copy that never loads a module, and constructs nothing for its types. So their properties are checked against
  /// their specs alone, and a flow that is checked with this catalog must not be run.
  Catalog without_loading() const;

 private:
  struct Contents {
    std::vector<std::string> module_directories;
    Specs specs;
    Modules modules;
    std::set<std::string, std::less<>> loadable_types;
    bool has_all_manifests = false;
    bool constructs_nothing = false;

    std::shared_ptr<const WorkerSettings> workers;                 ///< null if there are no paths
    std::map<std::string, std::string, std::less<>> worker_types;  ///< each one's name in `specs`, by its full name
    std::map<std::string, std::string, std::less<>> unusable_worker_types;
    std::vector<std::string> worker_problems;

    void add_loadable(Spec spec);
    void describe_workers();
  };

  Contents copy_contents() const;
  const Contents& complete_contents() const;

  mutable std::mutex mutex_;
  mutable Contents contents_;
};

}  // namespace sluice

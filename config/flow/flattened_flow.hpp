#pragma once

// The first pass over a flow file. It reads the nested groups and group files, and lists their processors, ports,
// services and connections under their full names.

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <sluice/config/flow/config_reader.hpp>
#include <sluice/config/flow/load_options.hpp>
#include <sluice/flows/session/flow.hpp>

namespace sluice::config {

/// See LoadOptions::read_file.
std::string read_flow_file(const std::string& path, const LoadOptions& options);

/// A flow without its nesting. It points into the flow's document, which must outlive it, and owns the documents of
/// group files.
class FlattenedFlow {
 public:
  enum class Kind { processor, input, output, service };

  struct Component {
    Kind kind;
    std::string name;  ///< `group/name`
    const Json* json;
    const GroupScope* scope;
    bool is_terminated = false;  ///< for an output

    bool is_port() const { return kind == Kind::input || kind == Kind::output; }
    /// For messages: `processor "group/name"`.
    std::string title() const;
  };

  struct Link {
    const Json* json;
    const GroupScope* scope;
    std::optional<std::size_t> from;  ///< index into `nodes`, unless there is an error
    std::optional<std::size_t> to;
  };

  /// The keys of `document` have been checked. Throws JsonError past a limit.
  FlattenedFlow(ConfigReader& reader, const Json& document, const LoadOptions& options);
  FlattenedFlow(const FlattenedFlow&) = delete;
  FlattenedFlow& operator=(const FlattenedFlow&) = delete;

  const GroupScope& top() const { return scopes_.front(); }

  /// See CheckedFlow::document.
  Json with_group_files(const Json& json) const;

  std::vector<Component> nodes;  ///< processors and ports
  std::vector<Component> services;
  std::vector<Link> links;
  std::vector<ExclusiveGroup> exclusive_groups;

 private:
  void read_body(const Json& body, const GroupScope& scope);
  void read_group(const Json& json);
  void read_group_file(const Json& json, GroupScope& scope);
  void set_parameters(GroupScope& scope, ParameterSet parameters);
  void add_node(Kind kind, const std::string& name, const Json& json);
  void add_ports(Kind kind, const Json* ports);
  void terminate_outputs(const Json& json, const GroupScope& group);
  void read_concurrency(const Json& body, std::size_t first_node);
  void add_link(const Json& json);
  std::optional<std::size_t> find_end(const Json* json);

  ConfigReader& reader_;
  const LoadOptions& options_;
  std::deque<GroupScope> scopes_;
  std::map<std::string, Json> files_;          ///< by canonical path
  std::map<const Json*, const Json*> bodies_;  ///< by the group that names the file
  std::map<std::string, std::size_t, std::less<>> indexes_;
  std::size_t bytes_ = 0;  ///< of group files and parameters, for each use
};

}  // namespace sluice::config

#pragma once

// For an application that builds its flow in C++ and not in a file.

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include <sluice/config/json/json.hpp>
#include <sluice/config/load/flow_file.hpp>

namespace sluice {

/// Builds a flow in C++. It writes the document that a flow file would hold, so the keys, checks and messages are those
/// of flow files, and nothing is checked before build() or check(). A value.
///
///     FlowBuilder()
///         .input("in")
///         .processor("split", "SplitText", {{"Line Split Count", 1}}, {{"terminate", "original"}})
///         .output("out")
///         .connect("in", "split")
///         .connect("split", "splits", "out", {{"max_count", 100}})
///         .build();
class FlowBuilder {
 public:
  /// Names with their values: texts, whole numbers, booleans, Json::array() or Json::object().
  using Members = std::initializer_list<std::pair<std::string_view, Json>>;

  /// `keys` are a processor's other keys, such as `terminate`, `every` and `tasks`.
  FlowBuilder& processor(std::string_view name, std::string_view type, Members properties = {}, Members keys = {});
  FlowBuilder& service(std::string_view name, std::string_view type, Members properties = {});
  FlowBuilder& parameter(std::string_view name, Json value);
  FlowBuilder& group(std::string_view name, const FlowBuilder& body);
  FlowBuilder& input(std::string_view name);
  FlowBuilder& output(std::string_view name);

  /// `on` is a relationship or an array of them, and `keys` are a connection's other keys, such as `max_count`.
  FlowBuilder& connect(std::string_view from, Json on, std::string_view to, Members keys = {});

  /// From a port, which has one way out.
  FlowBuilder& connect(std::string_view port, std::string_view to, Members keys = {});

  /// Adds any other key of a flow, such as `name` or `settings`.
  FlowBuilder& set(std::string_view key, Json value);

  /// Throws an Error that lists all problems, if any is an error.
  Flow build(const LoadOptions& options = {}) const;

  /// Returns the problems instead, warnings too.
  CheckedFlow check(const LoadOptions& options = {}) const;

  /// As a flow file.
  std::string text() const;

 private:
  Json& section(std::string_view key, Json::Kind kind);

  Json document_ = Json::object();
};

}  // namespace sluice

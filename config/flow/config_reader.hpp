#pragma once

// Reads typed values (counts, sizes, durations, names) from a flow file's JSON, fills in parameters, and collects the
// errors and warnings. Not thread-safe.

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/config/flow/group_scope.hpp>
#include <sluice/config/json/json.hpp>
#include <sluice/config/json/problems.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/units.hpp>
#include <sluice/flows/expression/expression.hpp>

namespace sluice::config {

/// The reader of one file. It records each problem and goes on, so that the user learns of all of them at once. A value
/// that is absent (a null pointer) or invalid reads as an empty result.
class ConfigReader {
 public:
  /// Lets `read` read a file, and returns the problems in the order of their lines. A JsonError from `read` is one of
  /// them. Ends early when there are more errors than anyone would read.
  static Problems run(std::string file, const std::function<void(ConfigReader&)>& read);

  ConfigReader(const ConfigReader&) = delete;
  ConfigReader& operator=(const ConfigReader&) = delete;

  /// While it exists, messages name the group's file and values use the group's parameters.
  class GroupGuard {
   public:
    GroupGuard(ConfigReader& reader, const GroupScope& scope)
        : reader_(reader), outer_(std::exchange(reader.scope_, &scope)) {}
    GroupGuard(const GroupGuard&) = delete;
    GroupGuard& operator=(const GroupGuard&) = delete;
    ~GroupGuard() { reader_.scope_ = outer_; }

   private:
    ConfigReader& reader_;
    const GroupScope* outer_;
  };

  /// While it exists, errors are reported as warnings. For the disabled parts of a flow.
  class ErrorsAsWarnings {
   public:
    explicit ErrorsAsWarnings(ConfigReader& reader)
        : reader_(reader), outer_(std::exchange(reader.as_warnings_, this)) {}
    ErrorsAsWarnings(const ErrorsAsWarnings&) = delete;
    ErrorsAsWarnings& operator=(const ErrorsAsWarnings&) = delete;
    ~ErrorsAsWarnings() { reader_.as_warnings_ = outer_; }

    std::optional<std::string> first_error;

   private:
    ConfigReader& reader_;
    ErrorsAsWarnings* outer_;
  };

  const GroupScope& scope() const { return *scope_; }
  const std::string& file() const { return scope_->file; }

  /// The files that processors and services have read or depend on, such as scripts.
  std::set<std::string>& used_files() { return used_files_; }

  bool has_errors() const { return errors_ > 0; }
  void error(const Json& at, std::string message);
  void warn(const Json& at, std::string message);
  /// For a problem that has more than a message. Fills in its file, line and column.
  void report(const Json& at, Problem problem);

  /// An object's members without the repeated ones. `what` names the object in messages.
  std::vector<const Json*> members(const Json* object, std::string_view what);

  /// Refuses unknown, repeated and missing keys. Returns whether it is an object.
  bool check_keys(const Json& object, std::string_view what, const Names& known, const Names& required = {});

  std::span<const Json> list(const Json* value);

  /// The strings of a list, or a lone string.
  std::vector<const Json*> strings(const Json* value);

  std::optional<std::string> string(const Json* value);
  /// A string, or a number or boolean as written.
  std::optional<std::string> scalar(const Json* value);
  /// An object of scalars.
  Parameters scalars(const Json* object, std::string_view what);

  // These also accept the value as a string, and fill in its parameters.
  std::optional<std::string> text(const Json* value);
  std::optional<std::string> path(const Json* value);
  std::optional<bool> boolean(const Json* value);
  std::optional<std::uint64_t> count(const Json* value, std::int64_t least, std::int64_t most);
  std::optional<ByteSize> size(const Json* value);
  std::optional<Duration> duration(const Json* value);
  /// The index of one of `names`, in any letter case.
  std::optional<std::size_t> choice(const Json* value, const Names& names);

 private:
  explicit ConfigReader(std::string file) : top_{.file = std::move(file)} {}

  void note(Problem problem);
  bool expect(const Json* value, Json::Kind kind, std::string_view what);

  template <class Value>
  std::optional<Value> convert(const Json* value, const std::function<Value(std::string_view)>& parse);

  GroupScope top_;
  const GroupScope* scope_ = &top_;
  ErrorsAsWarnings* as_warnings_ = nullptr;
  Problems problems_;
  std::set<std::string> used_files_;
  std::size_t errors_ = 0;
};

}  // namespace sluice::config

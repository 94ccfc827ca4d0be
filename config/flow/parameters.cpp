#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include <sluice/config/flow/flow_keys.hpp>
#include <sluice/config/flow/parameters.hpp>
#include <sluice/flows/base/text.hpp>

namespace sluice::config {
namespace {

constexpr std::size_t max_parameters = 10'000;
constexpr std::size_t max_bytes = max_document_bytes;

/// Replaces a value that is missing, so that the properties that use it do not each report another error.
constexpr std::string_view placeholder_value = "1";

/// The file's text without what an editor adds: a byte order mark, and trailing line breaks.
std::string value_in_file(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) throw Error("there is no such file");
  std::string text = read_document(path);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  text.erase(text.find_last_not_of("\r\n") + 1);
  return text;
}

/// From `env` or `file`, if either has it. If there is no value at all, it reports that and sets `is_missing`.
std::optional<std::string> outside_value(ConfigReader& reader, const Json& json, bool is_secret,
                                         const LoadOptions& options, bool& is_missing) {
  const auto variable = reader.string(json.find("env"));
  const auto path = reader.string(json.find("file"));
  const bool has_default = json.find("value") != nullptr;
  std::string problem;
  if (options.self_contained && (variable || path)) {
    problem = "may not come from a file or the environment here";
  } else if (const char* value =
                 variable ? std::getenv(variable->c_str()) : nullptr) {  // NOLINT(concurrency-mt-unsafe)
    return value;
  } else if (path) {
    try {
      const auto read = [&] { return value_in_file(*path); };
      return options.read_parameter_file ? options.read_parameter_file(json.key, *path, is_secret, read) : read();
    } catch (const Error& error) {
      problem = fmt::format("is to come from the file {}, but {}", quote(*path), error.what());
    }
  } else if (has_default) {
    return std::nullopt;
  } else {
    problem = fmt::format("has no value; {}give it with --params or --param",
                          variable ? fmt::format("set the environment variable {}, or ", printable(*variable)) : "");
  }
  reader.error(json, fmt::format("the parameter {} {}", quote(json.key), problem));
  is_missing = true;
  return std::string(placeholder_value);
}

}  // namespace

void read_parameters(ConfigReader& reader, const Json* declared, const ParameterSet* outer, const ParameterSet& given,
                     const LoadOptions& options, ParameterSet& parameters) {
  const auto members = reader.members(declared, "the parameters");
  std::size_t bytes = 0;
  for (const Json* member : members) {
    const std::string& name = member->key;
    const bool is_described = member->kind == Json::Kind::object;
    if (is_described) check_keys(reader, *member, "the parameter " + quote(name), parameter_keys);
    bool is_secret = is_described && reader.boolean(member->find("secret"))
                                         .value_or(member->find("env") != nullptr || member->find("file") != nullptr);

    const auto written = reader.scalar(is_described ? member->find("value") : member);
    std::optional<std::string> value;
    bool is_missing = false;
    if (const auto found = given.values.find(name); found != given.values.end()) {
      value = found->second;
      is_secret = is_secret || given.secrets.contains(name);
      is_missing = given.missing.contains(name);
    } else if (is_described) {
      value = outside_value(reader, *member, is_secret, options, is_missing);
    }
    if (!value && written && outer != nullptr) {
      is_secret = is_secret || outer->secret_in(*written);
      is_missing = outer->has_missing_in(*written);
      try {
        value = substitute_parameters(*written, outer->values);
      } catch (const Error& error) {
        reader.error(*member, fmt::format("the parameter {}: {}", quote(name), error.what()));
      }
    }

    bytes += (parameters.values[name] = value.value_or(written.value_or(""))).size();
    parameters.secrets.erase(name);
    if (is_secret) parameters.secrets.insert(name);
    parameters.missing.erase(name);
    if (is_missing) parameters.missing.insert(name);
    if (parameters.values.size() > max_parameters || bytes > max_bytes) {
      throw JsonError(0, fmt::format("a flow takes at most {} parameters, of {} in all", max_parameters,
                                     to_text(ByteSize{max_bytes})));
    }
  }
}

void check_declared(ConfigReader& reader, const Json& at, const Parameters& given, const Parameters& declared) {
  for (const auto& [name, value] : given) {
    if (declared.contains(name)) continue;
    reader.error(at, fmt::format("a value was given for {}, but the flow declares no such parameter; {}", quote(name),
                                 suggest(name, keys_of(declared))));
  }
}

}  // namespace sluice::config

#include <functional>
#include <memory>
#include <utility>

#include <sluice/config/checks/check_document.hpp>
#include <sluice/config/flow/flattened_flow.hpp>
#include <sluice/config/flow/parameters.hpp>
#include <sluice/config/flow/settings.hpp>
#include <sluice/config/load/flow_file.hpp>
#include <sluice/config/load/triggered_flow.hpp>
#include <sluice/config/nifi/export.hpp>
#include <sluice/config/nifi/import.hpp>
#include <sluice/flows/model/redactor.hpp>

namespace sluice {
namespace {

void apply_settings_file(const std::string& path, CheckedFlow& checked) {
  Settings unused;
  const Problems problems = config::ConfigReader::run(path, [&](config::ConfigReader& reader) {
    config::read_settings(reader, read_json_file(path), checked.flow ? checked.flow->settings : unused);
  });
  checked.problems.insert(checked.problems.end(), problems.begin(), problems.end());
  if (has_errors(problems)) checked.flow.reset();
  if (checked.flow && checked.flow->redactor) {
    Flow& flow = *checked.flow;
    flow.redactor = std::make_shared<Redactor>(flow.settings.secret_attributes, flow.redactor->values());
  }
}

/// `obtain` returns the document or a reference to it, and may throw JsonError.
CheckedFlow check(const std::string& file, const LoadOptions& options, const Names& triggered, const auto& obtain) {
  CheckedFlow checked;
  try {
    const auto& held = obtain();
    const Json& document = held;
    const bool is_export = nifi::is_export(document);
    checked = is_export ? nifi::check_nifi(document, file, options, triggered)
                        : checks::check_document(document, file, options, triggered);
    checked.is_imported = is_export;
  } catch (const JsonError& error) {
    checked.problems.push_back({true, file, error.line(), error.what()});
  }
  if (!options.settings_file.empty()) apply_settings_file(options.settings_file, checked);
  return checked;
}

Flow flow_of(CheckedFlow checked) {
  throw_errors(checked.problems);
  return std::move(*checked.flow);
}

}  // namespace

Flow load_flow(const std::string& path, const LoadOptions& options) { return flow_of(check_flow_file(path, options)); }

Flow parse_flow(std::string_view text, const LoadOptions& options) {
  return flow_of(check("flow", options, {}, [&] { return nifi::parse_flow_document(text); }));
}

CheckedFlow check_flow_file(const std::string& path, const LoadOptions& options) {
  return config::check_triggered_flow_file(path, options, {});
}

CheckedFlow check_flow(const Json& document, const std::string& file, const LoadOptions& options) {
  return config::check_triggered_flow(document, file, options, {});
}

CheckedFlow config::check_triggered_flow_file(const std::string& path, const LoadOptions& options,
                                              const Names& triggered) {
  return check(path, options, triggered, [&] { return nifi::parse_flow_document(read_flow_file(path, options)); });
}

CheckedFlow config::check_triggered_flow(const Json& document, const std::string& file, const LoadOptions& options,
                                         const Names& triggered) {
  return check(file, options, triggered, [&] { return std::cref(document); });
}

Parameters load_parameters(const std::string& path) {
  config::ParameterSet parameters;
  throw_errors(config::ConfigReader::run(path, [&](config::ConfigReader& reader) {
    Json document;
    try {
      document = read_json_file(path);
    } catch (const JsonError& error) {
      throw JsonError(error.line(), without_excerpt(error.what()));
    }
    config::read_parameters(reader, &document, nullptr, {}, {}, parameters);
  }));
  return parameters.values;
}

}  // namespace sluice

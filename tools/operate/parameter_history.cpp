#include <spdlog/logger.h>

#include <sluice/config/json/json.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/tools/operate/parameter_history.hpp>

namespace sluice::operate {
namespace {

constexpr std::string_view file_name = "parameter-files.json";

}  // namespace

std::string ParameterHistory::update(const std::map<std::string, std::string>& values, spdlog::logger& logger) const {
  Json next = Json::object();
  for (const auto& [name, value] : values) next.add(name, value);
  std::string changes;
  try {
    const std::string stored = directory_.read(file_name).value_or(to_indented_text(Json::object()));
    if (const std::string text = to_indented_text(next); text != stored) directory_.write(file_name, text);
    const Json last = parse_json(stored);
    for (const Json& old : last.items) {
      const auto now = values.find(old.key);
      if (now != values.end() && now->second != old.text) {
        changes += fmt::format("~ {}: {} -> {}\n", old.key, old.text, now->second);
      }
    }
  } catch (const Exception& error) {
    logger.error("the audit log may lack a change to a parameter's file: {}", printable(error.what()));
  }
  return changes;
}

}  // namespace sluice::operate

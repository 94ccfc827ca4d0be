#include <algorithm>
#include <filesystem>

#include <sluice/config/json.hpp>
#include <sluice/tools/catalog.hpp>
#include <sluice/tools/operate/revision.hpp>

namespace sluice {
namespace {

namespace fs = std::filesystem;

/// Stands in messages for a file that there is not.
constexpr const char* no_file = "the cluster's flow";

fs::path directory_of(const FlowArguments& arguments) {
  return arguments.path.empty() ? fs::current_path() : fs::absolute(arguments.path).parent_path();
}

}  // namespace

Revision Revision::load(const FlowArguments& arguments, const FlowTexts& instead, const Flow* running) {
  Revision revision;
  const auto name_of = [&](const std::string& path) {
    return fs::absolute(path).lexically_proximate(directory_of(arguments)).string();
  };
  const auto has = [&](const std::string& path) { return instead.contains(name_of(path)); };
  const auto read = [&](const std::string& path) {
    const std::string name = revision.texts.empty() ? "" : name_of(path);
    const auto given = instead.find(name);
    return revision.texts[name] = given != instead.end() ? given->second : read_document(path);
  };
  FlowArguments named = arguments;
  if (named.path.empty()) named.path = no_file;
  revision.checked = check_flow(
      named,
      {.catalog = &command_catalog(), .running = running, .read_file = read, .has_file = has, .keeps_document = true});
  return revision;
}

std::string Revision::path_of(const FlowArguments& arguments, const std::string& name) {
  return name.empty() ? arguments.path : (directory_of(arguments) / name).string();
}

bool Revision::matches_disk(const FlowArguments& arguments) const {
  return arguments.path.empty() || std::ranges::all_of(texts, [&](const auto& entry) {
           const std::string path = path_of(arguments, entry.first);
           try {
             std::error_code ignored;
             return fs::is_other(path, ignored) || read_document(path) == entry.second;
           } catch (const JsonError&) {
             return false;
           }
         });
}

void Revision::number_in_cluster(std::uint64_t version) {
  number = version;
  if (checked.flow) checked.flow->version = version;
}

const Json& Revision::document() const {
  static const Json empty = Json::object();
  return checked.document ? *checked.document : empty;
}

}  // namespace sluice

#include <algorithm>
#include <array>
#include <cstdlib>
#include <set>

#include <sluice/config/checks/unset_attributes.hpp>
#include <sluice/flows/base/assert.hpp>

namespace sluice::checks {
namespace {

constexpr auto core_attributes =
    std::to_array<std::string_view>({"filename", "path", "uuid", "fileSize", "entryDate", "lineageStartDate"});

/// The properties that the flow gives, and whether each takes expressions over a flowfile.
std::vector<std::pair<std::string, bool>> given_properties(const Setup& setup) {
  std::vector<std::pair<std::string, bool>> given;
  const Spec& spec = setup.spec();
  for (const PropertySpec& property : spec.properties) {
    if (setup.given(property.name)) given.emplace_back(property.name, property.expressions == Expressions::flowfile);
  }
  if (!spec.dynamic_properties) return given;
  for (std::string& name : setup.dynamic_names()) {
    given.emplace_back(std::move(name), spec.dynamic_properties->expressions == Expressions::flowfile);
  }
  return given;
}

/// Whether the processor itself gives `name` to the property's expressions. The property's summary names such variables
/// in backquotes, and `$1` stands for all groups of a match.
bool is_own_variable(const Spec& spec, const std::string& property, const std::string& name) {
  const auto fixed = std::ranges::find(spec.properties, property, &PropertySpec::name);
  const PropertySpec* described = fixed != spec.properties.end() ? &*fixed : nullptr;
  if (described == nullptr && spec.dynamic_properties) described = &*spec.dynamic_properties;
  const std::string quoted = fmt::format("`{}`", name.starts_with('$') ? "$1" : name);
  return described != nullptr && described->summary.find(quoted) != std::string::npos;
}

/// All attributes that a flow might set. Branches are not told apart, since a signal can carry attributes between them.
class SettableAttributes {
 public:
  explicit SettableAttributes(const Flow& flow) : names_(core_attributes.begin(), core_attributes.end()) {
    for (const Node& node : flow.nodes) {
      for (const AttributeSpec& written : node.setup.spec().writes) add_written(written);
      for (std::string& name : node.setup.dynamic_names()) names_.insert(std::move(name));
      for (const auto& [name, is_expression] : given_properties(node.setup))
        add_named_in(node.setup, name, is_expression);
    }
  }

  bool contains(std::string_view name) const {
    if (std::ranges::any_of(prefixes_, [&](const std::string& prefix) { return name.starts_with(prefix); }))
      return true;
    // A name such as `id` also covers `id.1`, as processors number what they extract.
    while (!names_.contains(name)) {
      if (name.find('.') == std::string_view::npos) return false;
      name = name.substr(0, name.rfind('.'));
    }
    return true;
  }

 private:
  /// The attribute's summary may name further attributes, in backquotes.
  void add_written(const AttributeSpec& written) {
    if (const std::size_t blank = written.name.find('<'); blank != std::string::npos) {
      prefixes_.insert(written.name.substr(0, blank));
    }
    names_.insert(written.name);
    add_parts(written.summary, '`');
  }

  /// A property may name the attribute to write, alone or as a key in JSON.
  void add_named_in(const Setup& setup, const std::string& property, bool is_expression) {
    try {
      add_parts(is_expression ? std::string(setup.expression(property).constant().value_or("")) : setup.text(property),
                '"');
    } catch (const Error&) {
      prefixes_.emplace();  // It depends on the environment of the run, so it may be any name.
    }
  }

  void add_parts(const std::string& text, char separator) {
    for (std::size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
      end = text.find(separator, start);
      names_.insert(text.substr(start, end - start));
    }
  }

  std::set<std::string, std::less<>> names_;
  std::set<std::string> prefixes_;
};

}  // namespace

void warn_of_unset_attributes(config::ConfigReader& reader, const config::FlattenedFlow& flattened, const Flow& flow) {
  SLUICE_ASSERT(flow.nodes.size() == flattened.nodes.size());
  const SettableAttributes settable(flow);
  for (std::size_t index = 0; index < flow.nodes.size(); ++index) {
    const config::FlattenedFlow::Component& part = flattened.nodes[index];
    const Setup& setup = flow.nodes[index].setup;
    const config::ConfigReader::GroupGuard in_group(reader, *part.scope);
    for (const auto& [property, is_expression] : given_properties(setup)) {
      if (!is_expression) continue;
      for (const std::string& name : setup.expression(property).needed_attributes()) {
        if (is_own_variable(setup.spec(), property, name)) continue;
        // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing here changes the environment
        if (settable.contains(name) || std::getenv(name.c_str()) != nullptr) continue;
        reader.warn(*part.json, fmt::format("{}, property {}: nothing in the flow sets the attribute {}", part.title(),
                                            quote(property), quote(name)));
      }
    }
  }
}

}  // namespace sluice::checks

#include <array>
#include <functional>
#include <limits>
#include <sstream>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include <sluice/config/reference/reference.hpp>
#include <sluice/flows/base/text.hpp>

namespace sluice::reference {
namespace {

std::string_view name_of(PropertyType type) {
  constexpr std::array names{"text",  "boolean", "integer",   "size",   "duration",
                             "regex", "choice",  "condition", "service"};
  return names.at(static_cast<std::size_t>(type));
}

std::string_view name_of(Expressions expressions) {
  constexpr std::array names{"none", "environment", "flowfile"};
  return names.at(static_cast<std::size_t>(expressions));
}

std::optional<std::string> minimum_of(const PropertySpec& property) {
  if (property.minimum == std::numeric_limits<std::int64_t>::min()) return std::nullopt;
  if (property.type == PropertyType::size) return to_text(ByteSize{static_cast<std::uint64_t>(property.minimum)});
  if (property.type == PropertyType::duration) return to_text(Duration(property.minimum));
  return std::to_string(property.minimum);
}

/// Such as "integer, at least 1; default `10`".
std::string rules_of(const PropertySpec& property) {
  std::string text(property.choices.empty() ? name_of(property.type) : "");
  if (property.type == PropertyType::service) text += ": " + property.service;
  for (const std::string& kind : property.other_services) text += " or " + kind;
  if (property.is_secret) text += ", secret";
  for (const Choice& choice : property.choices) {
    text += fmt::format("{}`{}`", text.empty() ? "" : " or ", choice.value);
    if (!choice.display_name.empty() && !equals_ignoring_case(choice.display_name, choice.value)) {
      text += fmt::format(" (`{}`)", choice.display_name);
    }
  }
  if (const auto minimum = minimum_of(property)) text += ", at least " + *minimum;
  if (property.expressions != Expressions::none) text += fmt::format("; {} expressions", name_of(property.expressions));
  if (property.default_value) return fmt::format("{}; default `{}`", text, *property.default_value);
  return property.required ? text + "; required" : text;
}

/// A list in a manual.
struct Section {
  struct Entry {
    std::string name;
    std::string rules;
    std::string summary;
  };

  std::string_view title;
  std::vector<Entry> entries;
};

std::vector<Section> sections_of(const Spec& spec) {
  Section properties{"Properties"};
  for (const PropertySpec& property : spec.properties) {
    properties.entries.push_back({property.name, rules_of(property), property.summary});
  }
  if (const auto& own = spec.dynamic_properties) {
    properties.entries.push_back({"<" + own->name + ">", "named by you; " + rules_of(*own), own->summary});
  }
  Section relationships{"Relationships"};
  for (const RelationshipSpec& relationship : spec.relationships) {
    relationships.entries.push_back(
        {relationship.name, relationship.conditional ? "only under some settings" : "", relationship.summary});
  }
  Section attributes{"Attributes written"};
  for (const AttributeSpec& attribute : spec.writes)
    attributes.entries.push_back({attribute.name, "", attribute.summary});

  std::vector<Section> sections{properties, relationships, attributes};
  std::erase_if(sections, [](const Section& section) { return section.entries.empty(); });
  return sections;
}

std::string introduction_of(const Spec& spec) {
  std::string text = spec.summary + "\n";
  if (!spec.provides.empty()) {
    text += fmt::format("\nIt is a service, of the kind \"{}\"", spec.provides);
    for (const std::string& kind : spec.also_provides) text += fmt::format(" and \"{}\"", kind);
    text += ".\n";
  }
  if (!spec.details.empty()) text += fmt::format("\n{}\n", trim(spec.details));
  if (spec.default_every) {
    text += fmt::format("\nIt runs every {} unless the flow sets `every`.\n", to_text(*spec.default_every));
  }
  return text;
}

Json example_of(const Spec& spec) {
  Json example = Json::object({{"type", spec.type}});
  if (!spec.example.empty()) example.add("properties", parse_json(spec.example));
  return example;
}

/// Indents each line, and breaks the long ones between words.
std::string wrapped(const std::string& text, std::size_t indent) {
  constexpr std::size_t width = 120;
  std::string out;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    std::string_view rest = line;
    do {
      const std::size_t end = indent + rest.size() <= width ? rest.size() : rest.rfind(' ', width - indent);
      out += fmt::format("{:{}}{}\n", "", rest.empty() ? 0 : indent, rest.substr(0, end));
      rest = end < rest.size() ? rest.substr(end + 1) : "";
    } while (!rest.empty());
  }
  return out;
}

std::string table_cell(std::string text) {
  boost::replace_all(text, "|", "\\|");
  boost::replace_all(text, "\n", " ");
  return text;
}

Json property_json(const PropertySpec& property) {
  Json json = Json::object({{"name", property.name},
                            {"summary", property.summary},
                            {"type", name_of(property.type)},
                            {"default", property.default_value},
                            {"required", property.required},
                            {"secret", property.is_secret},
                            {"service", property.service.empty() ? Json() : property.service},
                            {"other_services", Json::array_of(property.other_services, std::identity())},
                            {"expressions", name_of(property.expressions)},
                            {"minimum", minimum_of(property)}});
  json.add("choices", Json::array_of(property.choices, [](const Choice& choice) {
             return Json::object({{"value", choice.value},
                                  {"display_name", choice.display_name.empty() ? choice.value : choice.display_name}});
           }));
  return json;
}

constexpr std::string_view page_notes =
    "`sluice describe TYPE` prints a type's reference in a terminal.\n\n"
    "In a property with *flowfile expressions*, `${...}` is evaluated for each flowfile. With *environment "
    "expressions*\n"
    "it cannot read a flowfile. In any other property it is plain text.\n\n"
    "This page is generated from the types' specs: edit those, and run `cmake --build build --target docs`.\n";

/// Each type links to its section of `page`.
std::string summary_table(const Catalog& catalog, const Names& types, std::string_view page) {
  std::string table = "| Type | What it does |\n|---|---|\n";
  for (const std::string_view type : types) {
    table += fmt::format("| [{}]({}#{}) | {} |\n", type, page, boost::to_lower_copy(std::string(type)),
                         table_cell(catalog.find(type)->summary));
  }
  return table;
}

std::string manual_markdown(const Spec& spec) {
  std::string text = fmt::format("## {}\n\n{}", spec.type, introduction_of(spec));
  text += fmt::format("\n```json\n{}\n```\n", to_indented_text(example_of(spec)));
  for (const Section& section : sections_of(spec)) {
    text += fmt::format("\n| {} | |\n|---|---|\n", section.title);
    for (const auto& [name, rules, summary] : section.entries) {
      text += fmt::format("| `{}` | {} |\n", table_cell(name),
                          table_cell(rules.empty() ? summary : fmt::format("{}<br>*{}*", summary, rules)));
    }
  }
  return text;
}

std::string types_markdown(const Catalog& catalog, const Names& types) {
  std::string text = summary_table(catalog, types, "");
  for (const std::string_view type : types) text += "\n" + manual_markdown(*catalog.find(type));
  return text;
}

/// A spec's links start at the root of the manual. `root` is the way there from the page.
std::string with_links_from(const std::string& root, std::string page) {
  for (const std::string folder : {"guides/", "reference/", "internals/"}) {
    boost::replace_all(page, "](" + folder, fmt::format("]({}{}", root, folder));
  }
  return page;
}

}  // namespace

std::string manual_text(const Spec& spec) {
  std::string text = fmt::format("{}\n{}", spec.type, wrapped(introduction_of(spec), 2));
  for (const Section& section : sections_of(spec)) {
    text += fmt::format("\n{}\n", section.title);
    for (const auto& [name, rules, summary] : section.entries) {
      text += wrapped(rules.empty() ? name : fmt::format("{}  [{}]", name, rules), 2) + wrapped(summary, 6);
    }
  }
  return text + "\nExample\n  " + boost::replace_all_copy(to_indented_text(example_of(spec)), "\n", "\n  ") + "\n";
}

Json manual_json(const Spec& spec, const std::string& full_name) {
  const auto relationship_json = [](const RelationshipSpec& it) {
    return Json::object({{"name", it.name}, {"summary", it.summary}, {"conditional", it.conditional}});
  };
  const auto attribute_json = [](const AttributeSpec& it) {
    return Json::object({{"name", it.name}, {"summary", it.summary}});
  };
  return Json::object(
      {{"type", spec.type},
       {"full_name", full_name.empty() ? Json() : full_name},
       {"provides", spec.provides.empty() ? Json() : spec.provides},
       {"also_provides", Json::array_of(spec.also_provides, std::identity())},
       {"summary", spec.summary},
       {"details", spec.details},
       {"properties", Json::array_of(spec.properties, property_json)},
       {"dynamic_properties", spec.dynamic_properties ? property_json(*spec.dynamic_properties) : Json()},
       {"relationships", Json::array_of(spec.relationships, relationship_json)},
       {"writes", Json::array_of(spec.writes, attribute_json)},
       {"default_every", spec.default_every ? to_text(*spec.default_every) : Json()},
       {"example", example_of(spec)}});
}

std::string reference_page(const Catalog& catalog) {
  const std::string page =
      fmt::format("# Processors and services\n\n{}\n{}", page_notes, types_markdown(catalog, catalog.types()));
  return with_links_from("../", page);
}

std::map<std::string, std::string> reference_pages(const Catalog& catalog) {
  std::map<std::string, std::string> pages;
  std::string index = fmt::format("# Processors and services\n\nEach module has its own page. {}", page_notes);
  for (const auto& [name, info] : catalog.modules()) {
    if (!info.problem.empty()) continue;
    const std::string path = fmt::format("modules/{}.md", name);
    const Names types(info.types.begin(), info.types.end());
    const std::string page =
        fmt::format("# The module {}\n\n{} [The index](../processors.md) lists the types of all modules.\n\n{}\n{}",
                    name, info.summary, page_notes, types_markdown(catalog, types));
    pages[path] = with_links_from("../../", page);
    index += fmt::format("\n## [{}]({})\n\n{}\n\n{}", name, path, info.summary, summary_table(catalog, types, path));
  }
  pages["processors.md"] = with_links_from("../", index);
  return pages;
}

}  // namespace sluice::reference

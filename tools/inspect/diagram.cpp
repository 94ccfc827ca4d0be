#include <fmt/format.h>

#include <sluice/flows/base/text.hpp>
#include <sluice/tools/command/text_table.hpp>
#include <sluice/tools/inspect/diagram.hpp>
#include <sluice/tools/inspect/formatting.hpp>

namespace sluice::inspect {
namespace {

using Lines = std::vector<std::string>;

Lines lines_of(const Diagram::Box& box) {
  Lines lines{box.name, box.type.empty() ? "gone from the flow" : box.type};
  if (box.is_disabled) lines.emplace_back("disabled");
  if (box.is_in_outage) lines.emplace_back("cannot work");
  if (box.inbox.count > 0) lines.push_back(command::grouped(box.inbox.count) + " in its inbox");
  if (box.parked.count > 0) lines.push_back(command::grouped(box.parked.count) + " parked");
  return lines;
}

Lines lines_of(const Diagram::Arrow& arrow) {
  Lines lines;
  if (!arrow.relationships.empty()) lines.push_back(fmt::format("{}", fmt::join(arrow.relationships, ", ")));
  if (arrow.queued && arrow.queued->count > 0) lines.push_back(load_text(*arrow.queued));
  if (arrow.is_full) lines.emplace_back("full");
  if (arrow.is_gone) lines.emplace_back("gone from the flow");
  return lines;
}

std::string dot_label(const Lines& lines) {
  std::string label = "\"";
  for (const std::string& line : lines) {
    if (&line != lines.data()) label += "\\n";
    for (const char c : printable(line)) {
      if (c == '"' || c == '\\') label += '\\';
      label += c;
      if (c == '&') label += "amp;";  // Graphviz reads entities in every label
    }
  }
  return label + '"';
}

/// A label may hold HTML, Markdown, icons and directives, so all punctuation that could start one is written as a code.
std::string mermaid_label(const Lines& lines) {
  constexpr std::string_view special = R"(!"#$%&'*:;<=>@[\]^_`{|}~)";
  std::string label = "\"";
  for (const std::string& line : lines) {
    if (&line != lines.data()) label += "<br/>";
    for (const char c : printable(line)) {
      label += special.find(c) == std::string_view::npos ? std::string(1, c) : fmt::format("#{};", static_cast<int>(c));
    }
  }
  return label + '"';
}

}  // namespace

std::string Diagram::dot() const {
  std::string text = "digraph flow {\n";
  if (!name.empty()) text += fmt::format("  label={};\n  labelloc=t;\n", dot_label({name}));
  text += "  node [shape=box];\n";
  for (std::size_t index = 0; index < boxes.size(); ++index) {
    const Box& box = boxes[index];
    text +=
        fmt::format("  p{} [label={}{}{}];\n", index, dot_label(lines_of(box)),
                    box.is_disabled || box.type.empty() ? ", style=dashed" : "", box.is_in_outage ? ", color=red" : "");
  }
  for (const Arrow& arrow : arrows) {
    text += fmt::format("  p{} -> p{} [label={}{}{}];\n", arrow.from, arrow.to, dot_label(lines_of(arrow)),
                        arrow.is_gone ? ", style=dashed" : "", arrow.is_full ? ", color=red" : "");
  }
  return text + "}\n";
}

std::string Diagram::mermaid() const {
  std::string text = "flowchart TD\n";
  for (std::size_t index = 0; index < boxes.size(); ++index) {
    text += fmt::format("  p{}[{}]\n", index, mermaid_label(lines_of(boxes[index])));
  }
  for (const Arrow& arrow : arrows) {
    const Lines lines = lines_of(arrow);
    text += fmt::format("  p{} {}{} p{}\n", arrow.from,
                        arrow.is_gone   ? "-.->"
                        : arrow.is_full ? "==>"
                                        : "-->",
                        lines.empty() ? "" : '|' + mermaid_label(lines) + '|', arrow.to);
  }
  return text;
}

Json Diagram::json() const {
  const auto box_json = [](const Box& box) {
    return Json::object({{"name", box.name},
                         {"type", box.type.empty() ? Json() : box.type},
                         {"disabled", box.is_disabled},
                         {"in_outage", box.is_in_outage},
                         {"inbox", load_json(box.inbox)},
                         {"parked", load_json(box.parked)}});
  };
  const auto arrow_json = [&](const Arrow& arrow) {
    return Json::object({{"name", arrow.name},
                         {"from", boxes[arrow.from].name},
                         {"to", boxes[arrow.to].name},
                         {"on", Json::array_of(arrow.relationships, std::identity())},
                         {"queued", arrow.queued ? load_json(*arrow.queued) : Json()},
                         {"full", arrow.is_full},
                         {"gone", arrow.is_gone}});
  };
  return Json::object({{"flow", name},
                       {"processors", Json::array_of(boxes, box_json)},
                       {"connections", Json::array_of(arrows, arrow_json)}});
}

}  // namespace sluice::inspect

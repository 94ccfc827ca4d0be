#include <fmt/format.h>

#include <sluice/flows/base/text.hpp>
#include <sluice/tools/command/text_table.hpp>
#include <sluice/tools/inspect/event_report.hpp>

namespace sluice::inspect {
namespace {

Json or_null(const std::string& text) { return text.empty() ? Json() : text; }
Json or_null(const std::optional<Uuid>& uuid) { return uuid ? uuid->text() : Json(); }

Json state_json(const FlowFile& flowfile) {
  Json attributes = Json::object();
  for (const auto& [name, value] : flowfile.attributes()) attributes.add(name, value);
  return Json::object({{"size", flowfile.size()}, {"attributes", attributes}});
}

std::string remarks_on(const provenance::Event& event) {
  std::vector<std::string> remarks;
  if (const auto parent = event.parent()) remarks.push_back("from " + parent->text());
  if (const auto bundle = event.bundle()) remarks.push_back("into " + bundle->text());
  if (!event.header.relationship.empty()) remarks.push_back("to " + event.header.relationship);
  if (!event.header.details.empty()) remarks.push_back('(' + event.header.details + ')');
  return fmt::format("{}", fmt::join(remarks, " "));
}

std::string attributes_table(const provenance::Event& event) {
  const AttributeMap after = event.after.attributes();
  const AttributeMap before = event.before ? event.before->attributes() : after;
  AttributeMap all = after;
  all.insert(before.begin(), before.end());

  command::TextTable table("<<");
  for (const auto& [name, value] : all) {
    const auto old = before.find(name);
    const std::string change = !after.contains(name)  ? "  (removed)"
                               : old == before.end()  ? "  (new)"
                               : old->second != value ? "  (was " + old->second + ")"
                                                      : "";
    table.add({"  " + name, value + change});
  }
  return table.text();
}

}  // namespace

Json event_json(const provenance::Event& event) {
  const provenance::EventHeader& header = event.header;
  return Json::object({{"id", event.id},
                       {"time", utc_text(header.time)},
                       {"kind", provenance::name_of(header.kind)},
                       {"processor", header.processor},
                       {"processor_type", or_null(header.processor_type)},
                       {"relationship", or_null(header.relationship)},
                       {"details", or_null(header.details)},
                       {"uuid", event.after.uuid().text()},
                       {"parent", or_null(event.parent())},
                       {"bundle", or_null(event.bundle())},
                       {"before", event.before ? state_json(*event.before) : Json()},
                       {"after", state_json(event.after)}});
}

void print_events_json(const Request& request, const provenance::FoundEvents& found,
                       const provenance::EventHistory& history) {
  request.print(R"({{"has_more": {}, "lost": {}, "problems": {}, "events": [)", found.has_more, history.lost().count,
                to_text(Json::array_of(history.problems(), [](const std::string& problem) { return problem; })));
  for (const char* separator = ""; const provenance::Event& event : found.events) {
    request.print("{}\n{}", std::exchange(separator, ","), to_text(event_json(event)));
  }
  request.print("]}}\n");
}

std::string events_table(const std::vector<provenance::Event>& events) {
  command::TextTable table("><<<<<><");
  table.add({"event", "time", "kind", "processor", "uuid", "filename", "size", "details"});
  for (const provenance::Event& event : events) {
    table.add({std::to_string(event.id), utc_text(event.header.time),
               std::string(provenance::name_of(event.header.kind)), event.header.processor, event.after.uuid().text(),
               event.after.get("filename").text(), to_text(ByteSize{event.after.size()}), remarks_on(event)});
  }
  return table.text();
}

std::string event_page(const provenance::Event& event) {
  const provenance::EventHeader& header = event.header;
  command::TextTable table("<<");
  const auto add = [&](std::string name, std::string value) {
    if (!value.empty()) table.add({std::move(name), std::move(value)});
  };
  add("event", std::to_string(event.id));
  add("time", utc_text(header.time));
  add("kind", std::string(provenance::name_of(header.kind)));
  add("processor", header.processor);
  add("type", header.processor_type);
  add("uuid", event.after.uuid().text());
  add("details", remarks_on(event));
  if (event.before) add("content before", command::counted(event.before->size(), "byte"));
  add("content after", command::counted(event.after.size(), "byte"));
  return table.text() + "attributes\n" + attributes_table(event);
}

}  // namespace sluice::inspect

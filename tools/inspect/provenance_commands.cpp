#include <algorithm>

#include <fmt/format.h>

#include <sluice/actors/admin/replay.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/storage/provenance/event_history.hpp>
#include <sluice/storage/provenance/lineage_set.hpp>
#include <sluice/tools/command/console.hpp>
#include <sluice/tools/command/shared_options.hpp>
#include <sluice/tools/command/text_table.hpp>
#include <sluice/tools/command/time_argument.hpp>
#include <sluice/tools/inspect/commands.hpp>
#include <sluice/tools/inspect/event_report.hpp>
#include <sluice/tools/inspect/opened_directory.hpp>

namespace sluice::inspect {
namespace {

constexpr std::size_t default_lineage_limit = 1000;

provenance::EventKind parse_kind(std::string text) {
  std::ranges::replace(text, '-', '_');
  const auto* const found = std::ranges::find_if(provenance::event_kind_names,
                                                 [&](auto name) { return equals_ignoring_case(name, trim(text)); });
  if (found != provenance::event_kind_names.end())
    return static_cast<provenance::EventKind>(found - provenance::event_kind_names.begin());
  throw Error("unknown kind of event {}; {}", quote(text),
              suggest(text, Names(provenance::event_kind_names.begin(), provenance::event_kind_names.end())));
}

provenance::EventQuery query_of(const Request& request) {
  const TimePoint now = std::chrono::system_clock::now();
  provenance::EventQuery query{.processor = request.processor,
                               .attributes = {request.attributes.begin(), request.attributes.end()},
                               .below_id = request.below.value_or(UINT64_MAX)};
  if (!request.uuids.empty()) query.uuid = provenance::parse_uuid(request.uuids.back());
  if (request.filename) query.attributes["filename"] = *request.filename;
  for (const std::string& kind : request.kinds) query.kinds.insert(parse_kind(kind));
  if (request.since) query.since = command::parse_time_argument(*request.since, now).first;
  if (request.until) query.until = command::parse_time_argument(*request.until, now).last;
  if (request.limit) query.limit = *request.limit;
  return query;
}

class ProvenanceCommand {
 public:
  explicit ProvenanceCommand(const Request& request, store::Store::Access access = store::Store::Access::read_only)
      : request_(request),
        query_(query_of(request)),
        opened_(request, access),
        history_(opened_.store, opened_.environment) {}

  command::ExitCode run(void (ProvenanceCommand::*answer)()) {
    bool is_fine = true;
    try {
      (this->*answer)();
    } catch (const Exception& error) {
      note(error.what());
      is_fine = false;
    }
    if (!history_.is_enabled()) note("provenance was off in the flow's last run");
    if (const provenance::EventRange& lost = history_.lost(); lost.count > 0) {
      note(fmt::format("{} between {} and {} could not be written", command::counted(lost.count, "event"),
                       utc_text(lost.earliest), utc_text(lost.latest)));
    }
    for (const std::string& problem : history_.problems()) note(problem);
    return is_fine && history_.problems().empty() ? command::ExitCode::fine : command::ExitCode::failed;
  }

  void search() {
    provenance::FoundEvents found = history_.search(query_);
    list(found);
    if (request_.json) return;
    if (found.events.empty()) note("no event matches");
    if (found.has_more) {
      note(fmt::format("older events match too: raise --limit, or go on with --below {}", found.events.front().id));
    }
  }

  void trace() {
    provenance::FoundEvents found = history_.lineage(*query_.uuid, request_.limit.value_or(default_lineage_limit));
    list(found);
    if (found.events.empty()) throw Error("no retained event is about the flowfile {}", request_.uuids.back());
    if (found.has_more && !request_.json) note("the lineage has more events than these: raise --limit");
  }

  void show() {
    const provenance::Event shown = event();
    request_.print("{}", request_.json ? to_indented_text(event_json(shown)) + '\n' : event_page(shown));
  }

  void copy_content() {
    const provenance::Event shown = event();
    if (request_.before && !shown.before) {
      throw Error("the flowfile began with event {}, so it had no content before", shown.id);
    }
    request_.output->write((request_.before ? *shown.before : shown.after).content());
  }

  void replay() {
    const provenance::Event shown = event();
    const command::Console console("warn");
    const store::Topology& topology = opened_.flow.topology();
    admin::StoreEditor editor(opened_.store, topology, opened_.environment, *console.logger());
    editor.set_trackers(opened_.trackers);
    const auto [uuid, queue, omitted] = admin::replay_event(shown, editor, topology, opened_.environment);
    if (request_.json) {
      const Json names = Json::array_of(omitted, [](const std::string& name) { return name; });
      request_.print("{}\n",
                     to_text(Json::object(
                         {{"event", shown.id}, {"uuid", uuid.text()}, {"where", queue.where()}, {"omitted", names}})));
      return;
    }
    request_.print("The copy {} is {}{}.\n", uuid.text(), printable(queue.where()),
                   opened_.is_running ? "" : ", for the next run");
    if (omitted.empty()) return;
    request_.print("It lacks these attributes, because provenance does not keep their secrets: {}.\n",
                   printable(fmt::format("{}", fmt::join(omitted, ", "))));
  }

 private:
  void note(std::string_view message) const { request_.output->note(printable(message)); }

  provenance::Event event() {
    std::optional<provenance::Event> found = history_.event(*request_.event);
    if (!found) throw Error("there is no event {}, or it is no longer retained", *request_.event);
    mask(*found);
    return std::move(*found);
  }

  /// The event may have been recorded before its attributes were known to be secret.
  void mask(provenance::Event& event) const {
    const Redactor& redactor = opened_.redactor;
    event.header.details = redactor.message(event.header.details, &event.after);
    if (event.before) event.before = redactor.flowfile(*event.before);
    event.after = redactor.flowfile(event.after);
  }

  void list(provenance::FoundEvents& found) const {
    for (provenance::Event& event : found.events) mask(event);
    if (request_.json) return print_events_json(request_, found, history_);
    if (!found.events.empty()) request_.print("{}", events_table(found.events));
  }

  const Request& request_;
  const provenance::EventQuery query_;
  OpenedDirectory opened_;
  provenance::EventHistory history_;
};

}  // namespace

command::ExitCode search_events_command(const Request& request) {
  return ProvenanceCommand(request).run(&ProvenanceCommand::search);
}
command::ExitCode lineage_command(const Request& request) {
  return ProvenanceCommand(request).run(&ProvenanceCommand::trace);
}
command::ExitCode show_event_command(const Request& request) {
  return ProvenanceCommand(request).run(&ProvenanceCommand::show);
}
command::ExitCode event_content_command(const Request& request) {
  return ProvenanceCommand(request).run(&ProvenanceCommand::copy_content);
}

command::ExitCode replay_event_command(const Request& request) {
  return ProvenanceCommand(request, store::Store::Access::repair).run(&ProvenanceCommand::replay);
}

void add_provenance_commands(command::Command sluice, const RequestOptions& options) {
  Request& request = options.request();
  const auto add_uuid = [&request](const std::string& uuid) { request.uuids.push_back(uuid); };

  const command::Command events =
      options.add_command(sluice, "provenance", "Search what has happened to flowfiles", search_events_command);
  events.require_subcommands(0, 1);
  const command::Command search =
      options.add_command(events, "search", "List the newest events that match (the default)", search_events_command);
  for (const command::Command each : {events, search}) {
    add_text(each, "--uuid", "UUID", add_uuid, "Only events of this flowfile");
    each.option("--filename", request.filename, "Only events with this filename");
    each.option("--processor", request.processor, "Only events at this processor");
    command::add_assignments(each, "--attr", request.attributes, "Only events with this attribute; may be repeated");
    each.option("--kind", request.kinds, "Only these kinds of event, such as RECEIVE,DROP").comma_separated();
    each.option("--since", request.since, "Only events since a time (2025-03-01 14:30) or an age (10 min)");
    each.option("--until", request.until, "Only events up to a time or an age");
    each.option("--below", request.below, "Only events older than the one with this id");
  }

  const command::Command lineage =
      options.add_command(events, "lineage", "List a flowfile's events from source to end", lineage_command);
  add_text(lineage, "UUID", "", add_uuid, "The flowfile's uuid").required();
  for (const command::Command each : {events, search, lineage}) {
    each.option("--limit", request.limit, "List at most this many events").between(1, 1'000'000);
  }

  const command::Command show =
      options.add_command(events, "show", "Print one event with its attributes", show_event_command);
  const command::Command content =
      options.add_content_command(events, "content", "Print the content after an event", event_content_command);
  content.flag("--before", request.before, "Print it as the processor received it");
  const command::Command replay =
      options.add_command(events, "replay", "Queue a copy of an event's input", replay_event_command);
  for (const command::Command each : {show, content, replay})
    each.option("EVENT", request.event, "The event's id").required();

  for (const char* filter :
       {"--uuid", "--filename", "--processor", "--attr", "--kind", "--since", "--until", "--below"}) {
    for (const command::Command each : {lineage, show, content, replay}) each.excludes_parent_option(filter);
  }
}

}  // namespace sluice::inspect

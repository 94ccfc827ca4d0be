#include <sluice/flows/base/spelling.hpp>
#include <sluice/tools/command/text_table.hpp>
#include <sluice/tools/inspect/commands.hpp>
#include <sluice/tools/inspect/formatting.hpp>
#include <sluice/tools/inspect/listing.hpp>
#include <sluice/tools/inspect/opened_directory.hpp>

namespace sluice::inspect {
namespace {

std::string state_text(const admin::ScannedFlowFiles& held, TimePoint now) {
  std::string text;
  const auto add = [&](const std::string& part) { text += (text.empty() ? "" : ", ") + part; };
  if (!held.relationship.empty()) add("released to " + held.relationship);
  if (held.penalized_until) add("penalty ends " + relative(*held.penalized_until, now));
  if (held.retries > 0) add("tried " + command::counted(held.retries, "time"));
  if (held.signal) add("waits on " + quote(*held.signal));
  if (held.expires) add((*held.expires > now ? "expires " : "expired ") + relative(*held.expires, now));
  return text;
}

Json held_json(const transactions::QueueState& queue, const admin::ScannedFlowFiles& held, const FlowFile& flowfile,
               const Redactor& redactor) {
  Json json = flowfile_json(flowfile, redactor);
  json.add("queue", admin::label(queue.name));
  json.add("penalized_until", time_json(held.penalized_until));
  json.add("tries", held.retries);
  json.add("released_to", held.relationship.empty() ? Json() : held.relationship);
  json.add("signal", held.signal);
  json.add("expires", time_json(held.expires));
  return json;
}

/// Visits the selected flowfiles of the queues, while `visit` returns true.
void for_each_selected(const admin::StoredFlow& flow, const std::vector<const transactions::QueueState*>& queues,
                       admin::Selection selection,
                       const std::function<bool(const transactions::QueueState&, const admin::ScannedFlowFiles&,
                                                const FlowFile&)>& visit) {
  for (const transactions::QueueState* queue : queues) {
    const bool goes_on = admin::FlowFileScanner(flow).in_queue(*queue, [&](const admin::ScannedFlowFiles& held) {
      const Siblings picked = selection.divide(held.flowfiles).picked;
      for (std::size_t index = 0; index < picked.count; ++index) {
        if (!visit(*queue, held, picked[index])) return false;
      }
      return true;
    });
    if (!goes_on) return;
  }
}

}  // namespace

command::ExitCode list_queues_command(const Request& request) {
  const OpenedDirectory opened(request);
  const std::vector<admin::QueueStatus> queues = admin::read_queues(opened.flow);
  if (request.json) {
    request.print("{}\n", to_indented_text(Json::object({{"queues", Json::array_of(queues, queue_status_json)}})));
  } else {
    request.print("{}", queues.empty() ? "There are no queues.\n" : queues_table(queues));
  }
  return command::ExitCode::fine;
}

command::ExitCode list_flowfiles_command(const Request& request) {
  const admin::Selection selection = selection_of(request, false);
  const OpenedDirectory opened(request);
  const admin::StoredFlow& flow = opened.flow;
  const bool is_everywhere = request.subject.empty();
  const std::vector<const transactions::QueueState*> queues =
      is_everywhere ? flow.listed_queues() : std::vector{&flow.queue(request.subject)};
  Listing listing(request, "flowfiles", "<>><<", {"uuid", "size", "entered", "filename", is_everywhere ? "queue" : ""});
  for_each_selected(
      flow, queues, selection,
      [&](const transactions::QueueState& queue, const admin::ScannedFlowFiles& held, const FlowFile& flowfile) {
        return listing.add(
            [&] {
              return Listing::Cells{flowfile.uuid().text(), to_text(ByteSize{flowfile.size()}),
                                    relative(flowfile.entered(), flow.now()),
                                    command::shortened(shown_filename(flowfile, opened.redactor), 60),
                                    is_everywhere ? admin::label(queue.name) : state_text(held, flow.now())};
            },
            [&] { return held_json(queue, held, flowfile, opened.redactor); });
      });
  listing.finish(selection.picks_all() ? "It is empty." : "No flowfile matches.");
  return command::ExitCode::fine;
}

command::ExitCode show_queued_command(const Request& request) {
  admin::Selection selection = selection_of(request);
  const OpenedDirectory opened(request);
  const admin::StoredFlow& flow = opened.flow;
  std::vector<const transactions::QueueState*> queues = flow.listed_queues();
  const bool is_uuid = request.subject.find_first_not_of("0123456789abcdefABCDEF- ") == std::string::npos;
  if (is_uuid) {
    selection.uuids = {admin::parse_uuid(request.subject)};
  } else {
    queues = {&flow.queue(request.subject)};
  }

  bool is_found = false;
  for_each_selected(
      flow, queues, selection,
      [&](const transactions::QueueState& queue, const admin::ScannedFlowFiles& held, const FlowFile& flowfile) {
        std::vector<std::pair<std::string, std::string>> facts{{"uuid", flowfile.uuid().text()},
                                                               {"queue", admin::label(queue.name)},
                                                               {"entered", relative(flowfile.entered(), flow.now())}};
        if (std::string state = state_text(held, flow.now()); !state.empty())
          facts.emplace_back("state", std::move(state));
        show_flowfile(request, flowfile, opened.redactor, facts, held_json(queue, held, flowfile, opened.redactor));
        is_found = true;
        return false;
      });
  if (is_found) return command::ExitCode::fine;
  request.output->note(is_uuid
                           ? "no queued or parked flowfile has that uuid; " + command_text(request, "dead-letters") +
                                 " lists those that failed"
                           : quote(request.subject) + (selection.picks_all() ? " is empty" : " has no such flowfile"));
  return command::ExitCode::failed;
}

command::ExitCode move_queued_command(const Request& request) {
  const admin::Selection selection = selection_of(request);
  OpenedDirectory opened(request, store::Store::Access::repair, request.subject);
  const transactions::QueueState& from = opened.flow.queue(request.subject);
  const transactions::QueueState& to = opened.flow.destination(request.to);
  const admin::RepairResult repaired =
      opened.repair([&](admin::Repairs& repairs) { return repairs.move(from, to, selection); });
  return report(request, repaired, "Moved", "flowfile",
                fmt::format(" from {} to {}", admin::label(from.name), admin::label(to.name)));
}

command::ExitCode purge_queued_command(const Request& request) {
  const admin::Selection selection = selection_of(request);
  OpenedDirectory opened(request, store::Store::Access::repair, request.subject);
  const transactions::QueueState& from = opened.flow.queue(request.subject);
  const admin::RepairResult repaired =
      opened.repair([&](admin::Repairs& repairs) { return repairs.purge(from, selection); });
  return report(request, repaired, "Purged", "flowfile", " from " + admin::label(from.name));
}

void add_queue_commands(command::Command sluice, const RequestOptions& options) {
  constexpr const char* queue_help = "Such as 'a -> b', parked:w or inbox:b; `sluice queue` lists them";
  Request& request = options.request();

  const command::Command queue = options.add_command(
      sluice, "queue", "List, show, move or purge queued and parked flowfiles", list_queues_command);
  const command::Command list =
      options.add_command(queue, "list", "List the queues, or the flowfiles in one", list_queues_command);
  for (const command::Command each : {queue, list}) {
    add_text(each, "QUEUE", "", request.subject, queue_help);
    options.add_selection(each);
    options.add_listing_limit(each);
    options.choose_handler(each, [](const Request& given) {
      const bool selects_flowfiles = !given.subject.empty() || !given.uuids.empty() || !given.attributes.empty();
      return selects_flowfiles ? list_flowfiles_command : list_queues_command;
    });
  }

  const command::Command show =
      options.add_command(queue, "show", "Print a flowfile's attributes and content", show_queued_command);
  add_text(show, "WHAT", "", request.subject, "A uuid, or a queue for its first flowfile").required();
  options.add_selection(show);
  options.add_content_flag(show);

  const command::Command move =
      options.add_command(queue, "move", "Move flowfiles to another queue", move_queued_command);
  add_text(move, "QUEUE", "", request.subject, queue_help).required();
  add_text(move, "TO,--to", "", request.to, "A queue of the flow, or a processor").required();
  options.add_selection(move);
  options.add_change_limit(move);

  const command::Command purge =
      options.add_command(queue, "purge", "Delete flowfiles permanently", purge_queued_command);
  add_text(purge, "QUEUE", "", request.subject, queue_help).required();
  options.add_selection(purge);
  options.add_change_limit(purge);
}

}  // namespace sluice::inspect

#include <algorithm>

#include <sluice/actors/admin/dead_letter_export.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/tools/command/text_table.hpp>
#include <sluice/tools/inspect/commands.hpp>
#include <sluice/tools/inspect/formatting.hpp>
#include <sluice/tools/inspect/listing.hpp>
#include <sluice/tools/inspect/opened_directory.hpp>

namespace sluice::inspect {
namespace {

constexpr std::string_view noun = "dead letter";

admin::DeadLetterFilter filter_of(const Request& request) {
  admin::DeadLetterFilter filter{request.processor.value_or(""), request.reason.value_or("")};
  const TimePoint now = std::chrono::system_clock::now();
  if (request.newer_than) filter.since = now - parse_duration(*request.newer_than);
  if (request.older_than) filter.until = now - parse_duration(*request.older_than);
  return filter;
}

Json letter_json(const store::DeadLetters& letters, const FlowFile& flowfile, const Redactor& redactor) {
  Json json = flowfile_json(flowfile, redactor);
  json.add("processor", letters.processor);
  json.add("relationship", letters.relationship);
  json.add("reason", redactor.message(letters.reason, &flowfile));
  json.add("failed", time_json(letters.time));
  return json;
}

/// Visits the dead letters that the request means, while `visit` returns true.
void for_each_letter(const Request& request, const admin::StoredFlow& flow,
                     const std::function<bool(const store::DeadLetters&, const FlowFile&)>& visit) {
  admin::Selection selection = selection_of(request, false);
  admin::FlowFileScanner(flow).dead_letters(filter_of(request), [&](std::uint64_t, const store::DeadLetters& letters) {
    return std::ranges::all_of(selection.divide(*letters.batch).picked.flowfiles(),
                               [&](const FlowFile& flowfile) { return visit(letters, flowfile); });
  });
}

bool has_filter(const Request& request) {
  return !filter_of(request).passes_all() || !selection_of(request, false).picks_all();
}

}  // namespace

command::ExitCode list_dead_letters_command(const Request& request) {
  const OpenedDirectory opened(request);
  Listing listing(request, "dead_letters", "<><><<", {"uuid", "failed", "processor", "size", "filename", "reason"});
  for_each_letter(request, opened.flow, [&](const store::DeadLetters& letters, const FlowFile& flowfile) {
    return listing.add(
        [&] {
          return Listing::Cells{flowfile.uuid().text(),
                                relative(letters.time, opened.flow.now()),
                                letters.processor,
                                to_text(ByteSize{flowfile.size()}),
                                command::shortened(shown_filename(flowfile, opened.redactor), 60),
                                command::shortened(opened.redactor.message(letters.reason, &flowfile))};
        },
        [&] { return letter_json(letters, flowfile, opened.redactor); });
  });
  listing.finish(has_filter(request) ? "No dead letter matches." : "There are no dead letters.");
  return command::ExitCode::fine;
}

command::ExitCode show_dead_letter_command(const Request& request) {
  const OpenedDirectory opened(request);
  bool is_found = false;
  for_each_letter(request, opened.flow, [&](const store::DeadLetters& letters, const FlowFile& flowfile) {
    show_flowfile(
        request, flowfile, opened.redactor,
        {{"uuid", flowfile.uuid().text()},
         {"failed", fmt::format("{} ({})", relative(letters.time, opened.flow.now()), time_json(letters.time).text)},
         {"processor", letters.processor},
         {"relationship", letters.relationship},
         {"reason", opened.redactor.message(letters.reason, &flowfile)}},
        letter_json(letters, flowfile, opened.redactor));
    is_found = true;
    return false;
  });
  if (is_found) return command::ExitCode::fine;
  request.output->note(has_filter(request) ? "no dead letter matches" : "there are no dead letters");
  return command::ExitCode::failed;
}

command::ExitCode replay_dead_letters_command(const Request& request) {
  const admin::DeadLetterFilter filter = filter_of(request);
  const admin::Selection selection = selection_of(request);
  OpenedDirectory opened(request, store::Store::Access::repair);
  const transactions::QueueState* to = request.to.empty() ? nullptr : &opened.flow.destination(request.to);
  const admin::RepairResult repaired =
      opened.repair([&](admin::Repairs& repairs) { return repairs.replay_dead_letters(filter, selection, to); });
  return report(
      request, repaired, "Queued", noun,
      (to != nullptr ? " in " + admin::label(to->name) : "") + (opened.is_running ? "" : " for the next run"));
}

command::ExitCode purge_dead_letters_command(const Request& request) {
  const admin::DeadLetterFilter filter = filter_of(request);
  const admin::Selection selection = selection_of(request);
  if (!request.all && filter.passes_all() && selection.picks_all()) {
    throw Error("with no filter this would delete every dead letter permanently: add --all if you mean that");
  }
  OpenedDirectory opened(request, store::Store::Access::repair);
  const admin::RepairResult repaired =
      opened.repair([&](admin::Repairs& repairs) { return repairs.purge_dead_letters(filter, selection); });
  return report(request, repaired, "Purged", noun, "");
}

command::ExitCode export_dead_letters_command(const Request& request) {
  OpenedDirectory opened(request);
  const admin::ExportResult exported = admin::export_dead_letters(
      opened.flow, filter_of(request), selection_of(request), request.subject, opened.environment);
  for (const std::string& reason : exported.reasons) request.output->note(printable(reason));
  if (request.json) {
    Json json = load_json(exported.load);
    json.add("failed", exported.failed);
    request.print("{}\n", to_indented_text(json));
  } else {
    request.print("Exported {} to {}{}.\n", load_text(exported.load, noun), printable(request.subject),
                  exported.failed > 0 ? fmt::format("; {} could not be", command::grouped(exported.failed)) : "");
  }
  return exported.failed > 0 ? command::ExitCode::failed : command::ExitCode::fine;
}

void add_dead_letter_commands(command::Command sluice, const RequestOptions& options) {
  Request& request = options.request();
  const auto add = [&](command::Command parent, const char* name, const char* help, Handler handler) {
    const command::Command added = options.add_command(parent, name, help, handler);
    add_text(added, "--processor", "NAME", request.processor, "Only those that failed at this processor");
    add_text(added, "--reason", "TEXT", request.reason, "Only those whose reason contains this text");
    add_text(added, "--newer-than", "TIME", request.newer_than,
             "Only those that failed within this time, such as '2 hours'");
    add_text(added, "--older-than", "TIME", request.older_than, "Only those that failed longer ago than this");
    options.add_selection(added);
    return added;
  };

  const command::Command letters =
      add(sluice, "dead-letters", "List, show, replay, export or purge dead letters", list_dead_letters_command);
  options.add_listing_limit(letters);
  options.add_listing_limit(add(letters, "list", "List dead letters, oldest first", list_dead_letters_command));

  const command::Command show =
      add(letters, "show", "Print a dead letter's reason, attributes and content", show_dead_letter_command);
  add_text(
      show, "UUID", "", [&request](const std::string& uuid) { request.uuids.push_back(uuid); },
      "The dead letter's uuid (default: the oldest)");
  options.add_content_flag(show);

  const command::Command replay =
      add(letters, "replay", "Send dead letters back to where they failed", replay_dead_letters_command);
  const command::Command copy =
      add(letters, "export", "Copy dead letters into a directory", export_dead_letters_command);
  const command::Command purge = add(letters, "purge", "Delete dead letters permanently", purge_dead_letters_command);
  for (const command::Command each : {replay, copy, purge}) options.add_change_limit(each);
  add_text(replay, "--to", "QUEUE", request.to, "Send them to this queue or processor instead");
  add_text(copy, "DIR,--to", "", request.subject, "The directory, which is created if it is missing").required();
  for (const command::Command each : {replay, copy})
    each.flag("--all", request.all, "All of them; the default without a filter");
  purge.flag("--all", request.all, "All of them; required without a filter");
}

}  // namespace sluice::inspect

#include <sluice/tools/api/inspect_operations.hpp>
#include <sluice/tools/command/options.hpp>
#include <sluice/tools/inspect/command_line.hpp>

namespace sluice::inspect {
namespace {

constexpr const char* listing_limit = "List at most so many; 0 is all (default: 50)";
constexpr const char* change_limit = "Take at most so many, from the front";
constexpr const char* queue_names = "Such as 'a -> b', parked:w or inbox:b; `sluice queue` lists them";

/// An empty word is most often a shell variable that was never set, and as a filter it would pick everything.
CLI::Option* add_text(CLI::App& command, const std::string& name, const std::string& kind, const std::string& help,
                      const std::function<void(const std::string&)>& take) {
  return command.add_option_function<std::string>(name, take, help)
      ->type_name(kind)
      ->check([](const std::string& value) { return value.empty() ? "it is empty" : ""; });
}

template <class Text>
auto into(Text& text) {
  return [&text](const std::string& value) { text = value; };
}

}  // namespace

CLI::App& CommandLine::add(CLI::App& parent, const std::string& name, const std::string& help, Command command) {
  CLI::App& app = *parent.add_subcommand(name, help);
  add_text(app, "--data", "DIR", "The data directory (default: ./sluice-data)", into(request_.data_directory));
  app.add_flag("--json", request_.json, "Print the result as JSON");
  commands_.emplace_back(&app, command);
  return app;
}

void CommandLine::add_limit(CLI::App& command, const std::string& help) {
  add_text(command, "--limit", "N", help, [this, least = help == change_limit ? 1 : 0](const std::string& text) {
    const std::optional<std::int64_t> number = parse_integer(text);
    if (number < least) {
      throw CLI::ValidationError("--limit", fmt::format("{} is not a whole number from {}", quote(text), least));
    }
    request_.limit = *number;
  });
}

void CommandLine::add_selection(CLI::App& command) {
  const auto take = [this](const std::vector<std::string>& uuids) {
    request_.uuids.insert(request_.uuids.end(), uuids.begin(), uuids.end());
    return true;
  };
  command.add_option("--uuid", take, "Only this flowfile; may be repeated")->type_name("UUID")->take_all();
  command::add_assignments(command, "--attr", request_.attributes, "Only those with this attribute; may be repeated");
}

void CommandLine::add_letter_filter(CLI::App& command) {
  add_text(command, "--processor", "NAME", "Only those that failed there", into(request_.processor));
  add_text(command, "--reason", "TEXT", "Only those whose reason has this in it", into(request_.reason));
  add_text(command, "--newer-than", "TIME", "Only those that failed within, say, '2 hours'", into(request_.newer_than));
  add_text(command, "--older-than", "TIME", "Only those that failed longer ago", into(request_.older_than));
  add_selection(command);
}

void CommandLine::add_queue(CLI::App& app) {
  CLI::App& queue = add(app, "queue", "List, show, move or purge queued and parked flowfiles", list_queue_command);

  CLI::App& list = add(queue, "list", "List the queues, or the flowfiles in one", list_queue_command);
  for (CLI::App* command : {&queue, &list}) {
    add_text(*command, "QUEUE", "", queue_names, into(request_.subject));
    add_selection(*command);
    add_limit(*command, listing_limit);
  }

  CLI::App& show = add(queue, "show", "Print a flowfile's attributes and content", show_queued_command);
  add_text(show, "WHAT", "", "A uuid, or a queue for its first flowfile", into(request_.subject))->required();
  add_selection(show);
  show.add_flag("--content", request_.content, "Print all its content as it is, and nothing else")->excludes("--json");

  CLI::App& move = add(queue, "move", "Move flowfiles to another queue", move_queued_command);
  add_text(move, "QUEUE", "", queue_names, into(request_.subject))->required();
  add_text(move, "TO,--to", "", "A queue of the flow, or a processor", into(request_.to))->required();
  add_selection(move);
  add_limit(move, change_limit);

  CLI::App& purge = add(queue, "purge", "Delete flowfiles for good", purge_queued_command);
  add_text(purge, "QUEUE", "", queue_names, into(request_.subject))->required();
  add_selection(purge);
  add_limit(purge, change_limit);
}

void CommandLine::add_signals(CLI::App& app) {
  CLI::App& signals = add(app, "signals", "List, set or clear the signals of Wait and Notify", list_signals_command);
  CLI::App& list = add(signals, "list", "List the signals, or the waiters of one", list_signals_command);
  CLI::App& set = add(signals, "set", "Set a counter, and release the waiters that it satisfies", set_signal_command);
  CLI::App& clear = add(signals, "clear", "Forget a signal's counters; its waiters stay", clear_signal_command);
  for (CLI::App* command : {&signals, &list, &set, &clear}) {
    add_text(*command, "SIGNAL", "", "Its identifier", into(request_.subject))
        ->required(command == &set || command == &clear);
    command
        ->add_option_function<std::string>("--service", into(request_.service),
                                           "Its Distributed Cache Service, if the flow names several")
        ->type_name("NAME");
  }
  for (CLI::App* command : {&signals, &list}) add_limit(*command, listing_limit);
  add_text(set, "VALUE", "", "A whole number", into(request_.value))->required();
  set.add_option_function<std::string>("--counter", into(request_.counter),
                                       "Which one; '' is the total (default: the one that is waited on)")
      ->type_name("NAME");
}

void CommandLine::add_dead_letters(CLI::App& app) {
  CLI::App& letters =
      add(app, "dead-letters", "List, show, replay, export or purge dead letters", list_dead_letters_command);
  CLI::App& list = add(letters, "list", "List them, oldest first", list_dead_letters_command);
  CLI::App& show = add(letters, "show", "Print one's reason, attributes and content", show_dead_letter_command);
  CLI::App& replay = add(letters, "replay", "Send them back to where they failed", replay_dead_letters_command);
  CLI::App& copy = add(letters, "export", "Copy them into a directory", export_dead_letters_command);
  CLI::App& purge = add(letters, "purge", "Delete them for good", purge_dead_letters_command);
  for (CLI::App* command : {&letters, &list, &show, &replay, &copy, &purge}) add_letter_filter(*command);
  for (CLI::App* command : {&letters, &list}) add_limit(*command, listing_limit);
  for (CLI::App* command : {&replay, &copy, &purge}) add_limit(*command, change_limit);

  add_text(show, "UUID", "", "Without it, the oldest",
           [this](const std::string& uuid) { request_.uuids.push_back(uuid); });
  show.add_flag("--content", request_.content, "Print all its content as it is, and nothing else")->excludes("--json");
  add_text(replay, "--to", "QUEUE", "Send them to this queue or processor instead", into(request_.to));
  add_text(copy, "DIR,--to", "", "It is made if it is missing", into(request_.subject))->required();
  purge.add_flag("--all", request_.all, "Needed if there is no filter");
  for (CLI::App* command : {&replay, &copy}) command->add_flag("--all", request_.all, "The default, with no filter");
}

void CommandLine::add_provenance(CLI::App& app) {
  CLI::App& provenance = add(app, "provenance", "Search what has happened to flowfiles", search_events_command);
  provenance.require_subcommand(0, 1);
  CLI::App& search =
      add(provenance, "search", "List the newest events that match (the default)", search_events_command);
  CLI::App& lineage = add(provenance, "lineage", "List a flowfile's events from source to end", lineage_command);
  CLI::App& show = add(provenance, "show", "Print one event with its attributes", show_event_command);
  CLI::App& content = add(provenance, "content", "Print the content as an event left it", event_content_command);
  CLI::App& replay = add(provenance, "replay", "Queue a copy of an event's input", replay_event_command);

  const auto take_uuid = [this](const std::string& uuid) { request_.uuids.push_back(uuid); };
  for (CLI::App* command : {&provenance, &search}) {
    add_text(*command, "--uuid", "UUID", "Of this flowfile", take_uuid);
    command->add_option("--filename", request_.filename, "With this filename");
    command->add_option("--processor", request_.processor, "At the processor of this name");
    command::add_assignments(*command, "--attr", request_.attributes, "With this attribute; may be repeated");
    command->add_option("--kind", request_.kinds, "Of one of these kinds, such as RECEIVE,DROP")->delimiter(',');
    command->add_option("--since", request_.since, "From a time (2025-03-01 14:30) or an age (10 min) on");
    command->add_option("--until", request_.until, "Up to a time or an age");
    command->add_option("--below", request_.below, "Older than the event with this id");
  }
  for (const char* filter :
       {"--uuid", "--filename", "--processor", "--attr", "--kind", "--since", "--until", "--below"}) {
    for (CLI::App* command : {&lineage, &show, &content, &replay}) command->excludes(provenance.get_option(filter));
  }
  add_text(lineage, "UUID", "", "The flowfile's uuid", take_uuid)->required();
  content.add_flag("--before", request_.before, "As it came to the processor");
  content.remove_option(content.get_option("--json"));
  for (CLI::App* command : {&show, &content, &replay}) {
    command->add_option("EVENT", request_.event, "The event's id")->required();
  }
  for (CLI::App* command : {&provenance, &search, &lineage}) {
    command->add_option("--limit", request_.limit, "The most events to list")->check(CLI::Range(1, 1'000'000));
  }
}

CommandLine::CommandLine(CLI::App& app) {
  CLI::App& status = add(app, "status", "Say what is where, and why it is not moving", status_command);
  add_limit(status, "List at most so many waiters, bins and files; 0 is all (default: 10)");
  status.add_flag("--disk", request_.disk,
                  "Also name the largest content files and what holds them; reads every record");

  add_queue(app);
  add_signals(app);
  add_dead_letters(app);
  add_provenance(app);
  add(app, "counters", "Print what UpdateCounter has counted", counters_command);
  add(app, "check", "Verify a data directory", check_command);

  CLI::App& graph = add(app, "graph", "Draw a flow file, or a data directory with its queue depths", graph_command);
  command::add_flow(graph, request_.flow, false);
  graph.add_option("--format", request_.format, "For Graphviz or for Mermaid")
      ->transform(CLI::IsMember({"dot", "mermaid"}, CLI::ignore_case))
      ->capture_default_str()
      ->excludes("--json");
}

std::optional<command::ExitCode> CommandLine::run() const {
  Command innermost = nullptr;
  for (const auto& [app, command] : commands_) {
    if (*app) innermost = command;
  }
  if (innermost == nullptr) return std::nullopt;
  if (innermost == list_queue_command && request_.subject.empty() && request_.uuids.empty() &&
      request_.attributes.empty()) {
    innermost = list_places_command;
  }
  const std::optional<command::ExitCode> answered = api::ask_running_flow(innermost, request_);
  return answered ? *answered : innermost(request_);
}

}  // namespace sluice::inspect

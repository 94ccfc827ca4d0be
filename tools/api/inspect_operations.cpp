#include <algorithm>
#include <array>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/tools/api/client.hpp>
#include <sluice/tools/api/inspect_operations.hpp>
#include <sluice/tools/api/operations.hpp>
#include <sluice/tools/api/routes.hpp>
#include <sluice/tools/command/run_arguments.hpp>
#include <sluice/tools/command/shared_options.hpp>
#include <sluice/tools/command/time_argument.hpp>
#include <sluice/tools/inspect/commands.hpp>
#include <sluice/tools/inspect/opened_directory.hpp>

namespace sluice::api {
namespace {

constexpr ByteSize max_answer = mebibytes(64);

// What a command needs beside the body.
constexpr const char* directory_header = "Sluice-Data-Directory";
constexpr const char* exit_header = "Sluice-Exit-Code";
constexpr const char* note_header = "Sluice-Note";

struct InspectOperation {
  enum class Kind { reading, content, change };

  std::string_view operation;
  inspect::Handler handler;
  Kind kind = Kind::reading;
  std::string_view subject;  ///< the query parameter that fills Request::subject
  /// Which of the handler's requests this operation can answer. Null for all.
  bool (*accepts)(const inspect::Request&) = nullptr;
};

bool wants_content(const inspect::Request& request) { return request.content; }
bool wants_attributes(const inspect::Request& request) { return !request.content; }
bool wants_stored_flow_as_json(const inspect::Request& request) { return request.json && request.flow.path.empty(); }

using Kind = InspectOperation::Kind;

constexpr std::array inspect_operations{
    InspectOperation{"getStatus", inspect::status_command},
    InspectOperation{"getGraph", inspect::graph_command, Kind::reading, "", wants_stored_flow_as_json},
    InspectOperation{"getCounters", inspect::counters_command},
    InspectOperation{"listQueues", inspect::list_queues_command},
    InspectOperation{"listFlowFiles", inspect::list_flowfiles_command, Kind::reading, "queue"},
    InspectOperation{"getFlowFile", inspect::show_queued_command, Kind::reading, "what", wants_attributes},
    InspectOperation{"getFlowFileContent", inspect::show_queued_command, Kind::content, "what", wants_content},
    InspectOperation{"moveFlowFiles", inspect::move_queued_command, Kind::change, "queue"},
    InspectOperation{"purgeFlowFiles", inspect::purge_queued_command, Kind::change, "queue"},
    InspectOperation{"listSignals", inspect::list_signals_command, Kind::reading, "signal"},
    InspectOperation{"setSignal", inspect::set_signal_command, Kind::change, "signal"},
    InspectOperation{"clearSignal", inspect::clear_signal_command, Kind::change, "signal"},
    InspectOperation{"listDeadLetters", inspect::list_dead_letters_command},
    InspectOperation{"getDeadLetter", inspect::show_dead_letter_command, Kind::reading, "", wants_attributes},
    InspectOperation{"getDeadLetterContent", inspect::show_dead_letter_command, Kind::content, "", wants_content},
    InspectOperation{"replayDeadLetters", inspect::replay_dead_letters_command, Kind::change},
    InspectOperation{"purgeDeadLetters", inspect::purge_dead_letters_command, Kind::change},
    InspectOperation{"searchEvents", inspect::search_events_command},
    InspectOperation{"getLineage", inspect::lineage_command},
    InspectOperation{"getEvent", inspect::show_event_command},
    InspectOperation{"getEventContent", inspect::event_content_command, Kind::content},
    InspectOperation{"replayEvent", inspect::replay_event_command, Kind::change},
};

/// Calls `visit` with each part of a request, and the name of its parameter.
void for_each_part(auto& request, const InspectOperation& entry, const auto& visit) {
  visit(entry.subject, request.subject);
  visit("limit", request.limit);
  visit("to", request.to);
  visit("uuid", request.uuids);
  visit("attr", request.attributes);
  visit("all", request.all);
  visit("disk", request.disk);
  visit("processor", request.processor);
  visit("reason", request.reason);
  visit("newer_than", request.newer_than);
  visit("older_than", request.older_than);
  visit("service", request.service);
  visit("counter", request.counter);
  visit("value", request.value);
  visit("filename", request.filename);
  visit("kind", request.kinds);
  visit("since", request.since);
  visit("until", request.until);
  visit("below", request.below);
  visit("event", request.event);
  visit("before", request.before);
}

using Texts = std::vector<std::string>;

Texts texts_of(const std::string& part) { return part.empty() ? Texts{} : Texts{part}; }
Texts texts_of(bool part) { return part ? Texts{"true"} : Texts{}; }
Texts texts_of(const Texts& part) { return part; }
Texts texts_of(const std::optional<std::string>& part) { return part ? Texts{*part} : Texts{}; }
Texts texts_of(const std::optional<std::uint64_t>& part) { return part ? Texts{std::to_string(*part)} : Texts{}; }
Texts texts_of(const Parameters& part) {
  Texts texts;
  for (const auto& [name, value] : part) texts.push_back(fmt::format("{}={}", name, value));
  return texts;
}

// The route has checked the text.
void take(std::string& part, const std::string& text) { part = text; }
void take(bool& part, const std::string& text) { part = text == "true"; }
void take(Texts& part, const std::string& text) { part.push_back(text); }
void take(std::optional<std::string>& part, const std::string& text) { part = text; }
void take(std::optional<std::uint64_t>& part, const std::string& text) { part = parse_integer(text); }
void take(Parameters& part, const std::string& text) { command::assign(part, text); }

class Captured final : public inspect::Output {
 public:
  explicit Captured(std::uint64_t most_content) : most_content_(most_content) {}

  void write(std::string_view text) override {
    if (response.text.size() + text.size() > max_answer.bytes) {
      throw Outage("the answer would be larger than {}: ask for less", to_text(max_answer));
    }
    response.text += text;
  }

  void write(const Content& content) override {
    content.part(0, 1).text();  // while a refusal can still be made
    response.content = content.part(0, most_content_);
  }

  void note(std::string_view line) override { notes.emplace_back(line); }

  http::Response response;
  Texts notes;

 private:
  std::uint64_t most_content_;
};

http::Response answer(const InspectOperation& entry, const ApiContext& context, const Call& call) {
  const std::string* typed_directory = http::find_header(call.request.headers, directory_header);
  Captured output(call.query.number("bytes").value_or(UINT64_MAX));
  const auto revision = context.deployment.running();
  inspect::Request request{&output, &context.engine, {revision, &*revision->checked.flow}, context.data_directory};
  request.json = entry.kind != Kind::content && http::header_text(call.request.headers, "Accept") != "text/plain";
  request.content = entry.kind == Kind::content;
  if (typed_directory != nullptr) request.typed_directory = http::percent_decoded(*typed_directory);
  for (const auto& pair : call.query.pairs) {
    for_each_part(request, entry, [&](std::string_view name, auto& part) {
      if (name == pair.first) take(part, pair.second);
    });
  }

  const command::ExitCode code = entry.handler(request);
  http::Response response = std::move(output.response);
  response.headers = {{"Content-Type", request.content ? "application/octet-stream"
                                       : request.json  ? "application/json"
                                                       : "text/plain; charset=utf-8"}};
  if (request.content) response.headers.push_back({"Content-Disposition", "attachment"});
  if (code != command::ExitCode::fine && response.text.empty() && response.content.size() == 0 &&
      !output.notes.empty()) {
    response = http::Response::plain_text(404, output.notes.front());
  }
  response.headers.push_back({exit_header, std::to_string(static_cast<int>(code))});
  output.notes.resize(std::min<std::size_t>(output.notes.size(), 20));
  for (const std::string& note : output.notes)
    response.headers.push_back({note_header, percent_encoded(note.substr(0, 1000))});
  return response;
}

}  // namespace

void add_inspect_operations(Operations& operations, const ApiContext& context) {
  for (const InspectOperation& entry : inspect_operations) {
    const bool is_change = entry.kind == Kind::change;
    operations[std::string(entry.operation)] = {is_change ? Workload::change : Workload::disk,
                                                [&](const Call& call) { return answer(entry, context, call); },
                                                is_change};
  }
}

std::optional<command::ExitCode> ask_running_flow(inspect::Handler handler, const inspect::Request& given) {
  const auto* const entry = std::ranges::find_if(inspect_operations, [&](const InspectOperation& it) {
    return it.handler == handler && (it.accepts == nullptr || it.accepts(given));
  });
  if (entry == inspect_operations.end()) return std::nullopt;

  std::optional<Client> client;
  Query query;
  try {
    client.emplace(inspect::data_directory_of(given));
    // The flow may run in another time zone.
    inspect::Request request = given;
    const TimePoint now = std::chrono::system_clock::now();
    if (request.since) request.since = utc_text(command::parse_time_argument(*request.since, now).first);
    if (request.until) request.until = utc_text(command::parse_time_argument(*request.until, now).last);
    for_each_part(request, *entry, [&](std::string_view name, const auto& part) {
      for (std::string& text : texts_of(part)) query.pairs.emplace_back(name, std::move(text));
    });
    route_of(entry->operation).check(query);
  } catch (const Error&) {
    return std::nullopt;
  }

  std::string refusal;
  const http::Headers headers{
      {"Accept", given.json ? "application/json" : "text/plain"},
      {directory_header, percent_encoded(given.data_directory.value_or(command::default_data_directory))}};
  http::ResponseHead result;
  bool has_printed = false;
  try {
    result =
        client->call(entry->operation, query, headers, [&](const http::ResponseHead& head, std::string_view bytes) {
          has_printed = head.status == 200;
          has_printed ? given.output->write(bytes) : static_cast<void>(refusal += bytes);
          return true;
        });
  } catch (const http::CallError& error) {
    if (entry->kind != Kind::change && !has_printed) return std::nullopt;
    throw std::runtime_error(error.what());  // the command did start
  }
  for (const auto& [name, value] : result.headers) {
    if (equals_ignoring_case(name, note_header)) given.output->note(http::percent_decoded(value));
  }
  if (const auto code = parse_integer(http::header_text(result.headers, exit_header)))
    return static_cast<command::ExitCode>(*code);
  if (result.status != 400 && entry->kind != Kind::change) return std::nullopt;
  if (result.status == 500) throw std::runtime_error(std::string(trim(refusal)));
  throw Error(std::string(trim(refusal)));
}

}  // namespace sluice::api

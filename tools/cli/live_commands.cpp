// The commands that only a running flow can answer.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>
#include <memory>
#include <thread>

#include <sys/ioctl.h>
#include <unistd.h>

#include <sluice/flows/base/text.hpp>
#include <sluice/tools/api/client.hpp>
#include <sluice/tools/cli/commands.hpp>
#include <sluice/tools/command/run_arguments.hpp>
#include <sluice/tools/command/shared_options.hpp>
#include <sluice/tools/command/text_table.hpp>

namespace sluice::cli {
namespace {

using command::Command;
using command::ExitCode;

struct Arguments {
  std::string data_directory = command::default_data_directory;
  std::string connection;
  std::optional<std::uint64_t> count;
  bool json = false;
};

/// The member at a path of keys. Throws Error if the answer lacks it.
template <class... Keys>
const Json& at(const Json& json, std::string_view key, Keys... rest) {
  const Json* member = json.find(key);
  if (member == nullptr) throw Error("the flow's answer has no '{}': is it another version of Sluice?", key);
  if constexpr (sizeof...(rest) > 0) return at(*member, rest...);
  return *member;
}

template <class... Keys>
double number_at(const Json& json, Keys... keys) {
  return std::stod(at(json, keys...).text);
}

std::string whole(double number) { return command::grouped(std::llround(std::max(number, 0.0))); }

/// The busiest first. Rates are between the two readings.
std::string top_frame(const Json& before, const Json& now, std::size_t most_rows) {
  const double seconds = std::max(number_at(now, "uptime_seconds") - number_at(before, "uptime_seconds"), 1e-3);
  std::map<std::string, const Json*> earlier;
  for (const Json& processor : at(before, "processors").items) earlier[at(processor, "name").text] = &processor;
  std::map<std::string, double> queued;
  for (const Json& queue : at(now, "queues").items) queued[at(queue, "to").text] += number_at(queue, "queued", "count");

  std::vector<std::pair<std::pair<double, double>, std::vector<std::string>>> rows;
  for (const Json& processor : at(now, "processors").items) {
    const std::string& name = at(processor, "name").text;
    const Json& old = earlier.contains(name) ? *earlier[name] : processor;
    const auto rate = [&](auto... keys) { return (number_at(processor, keys...) - number_at(old, keys...)) / seconds; };
    rows.push_back({{rate("total", "busy_seconds"), queued[name]},
                    {name, at(processor, "state").text, at(processor, "tasks_at_work").text,
                     whole(100 * rate("total", "busy_seconds")) + "%", whole(rate("total", "in", "count")),
                     whole(rate("total", "out", "count")), whole(number_at(processor, "recent", "out", "count")),
                     whole(queued[name]), whole(number_at(processor, "parked")),
                     whole(number_at(processor, "total", "dead_letters"))}});
  }
  std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.first; });
  rows.resize(std::min(rows.size(), most_rows));
  command::TextTable table("<<>>>>>>>>");
  table.add({"processor", "state", "tasks", "busy", "      in/s", "     out/s", "out, 5 min", "   queued", "parked",
             "dead letters"});
  for (auto& [weight, cells] : rows) table.add(std::move(cells));
  return fmt::format("{} in the flow, {} commits/s\n{}", whole(number_at(now, "remaining")),
                     whole((number_at(now, "commits") - number_at(before, "commits")) / seconds), table.text());
}

ExitCode open_command(const Arguments& arguments) {
  const Json link = api::Client(arguments.data_directory).json("makeLink");
  fmt::print("{}\n", arguments.json ? to_text(link) : at(link, "url").text);
  return ExitCode::fine;
}

ExitCode top_command(const Arguments& arguments) {
  const api::Client client(arguments.data_directory);
  const bool redraws = isatty(STDOUT_FILENO) == 1 && !arguments.json;
  Json before = client.json("getStatistics");
  for (std::uint64_t left = arguments.count.value_or(redraws ? UINT64_MAX : 1); left > 0; --left) {
    std::this_thread::sleep_for(std::chrono::seconds(1));
    Json now = client.json("getStatistics");
    winsize size{};
    if (redraws) ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    fmt::print(
        "{}{}", redraws ? "\x1b[H\x1b[J" : "",
        arguments.json ? to_text(now) + "\n" : top_frame(before, now, size.ws_row > 3 ? size.ws_row - 3 : SIZE_MAX));
    std::fflush(stdout);
    before = std::move(now);
  }
  return ExitCode::fine;
}

ExitCode tap_command(const Arguments& arguments) {
  const api::Client client(arguments.data_directory);
  Json answer = client.json("tapConnection", {{"connection", arguments.connection}});
  fmt::print(stderr, "Tapping {}; press Ctrl+C to stop.\n", printable(at(answer, "connection").text));
  for (std::uint64_t left = arguments.count.value_or(UINT64_MAX); left > 0;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    answer = client.json("tapConnection", {{"connection", arguments.connection}, {"after", at(answer, "last").text}});
    for (const Json& flowfile : at(answer, "flowfiles").items) {
      if (left == 0) break;
      --left;
      const Json* filename = at(flowfile, "attributes").find("filename");
      fmt::print("{}\n", arguments.json
                             ? to_text(flowfile)
                             : printable(fmt::format("{}  {}  {}  {}", at(flowfile, "uuid").text,
                                                     filename != nullptr ? filename->text : "-",
                                                     to_text(ByteSize{std::stoull(at(flowfile, "size").text)}),
                                                     command::shortened(at(flowfile, "content").text))));
    }
    std::fflush(stdout);
    if (left > 0 && number_at(answer, "skipped") > 0)
      fmt::print(stderr, "({} more passed)\n", whole(number_at(answer, "skipped")));
  }
  return ExitCode::fine;
}

}  // namespace

void add_live_commands(Command sluice) {
  const auto arguments = std::make_shared<Arguments>();
  const auto add = [&](const char* name, const char* help, ExitCode (*perform)(const Arguments&)) {
    const Command added = sluice.subcommand(name, help);
    command::add_data_directory(added, arguments->data_directory);
    command::add_json(added, arguments->json);
    added.on_run([arguments, perform] { return perform(*arguments); });
    return added;
  };

  add("open", "Print a one-time link that signs you in to a running flow's web UI", open_command);

  const Command top = add("top", "Show the rates and queues of a running flow", top_command);
  top.option("--count", arguments->count, "Stop after this many updates (default: 1, unless on a terminal)").positive();

  const Command tap = add("tap", "Print flowfiles as they enter a connection", tap_command);
  tap.option("CONNECTION", arguments->connection, "Such as 'a -> b'").required();
  tap.option("--limit", arguments->count, "Stop after this many flowfiles").positive();
}

}  // namespace sluice::cli

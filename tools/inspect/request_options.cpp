#include <utility>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/tools/command/shared_options.hpp>
#include <sluice/tools/inspect/request_options.hpp>

namespace sluice::inspect {

using command::Command;

Command RequestOptions::add_content_command(Command parent, const std::string& name, const std::string& help,
                                            Handler handler) const {
  const Command added = parent.subcommand(name, help);
  add_text(added, "--data", "DIR", request_->data_directory, "The data directory (default: ./sluice-data)");
  choose_handler(added, [handler](const Request&) { return handler; });
  return added;
}

Command RequestOptions::add_command(Command parent, const std::string& name, const std::string& help,
                                    Handler handler) const {
  const Command added = add_content_command(parent, name, help, handler);
  command::add_json(added, request_->json);
  return added;
}

void RequestOptions::choose_handler(Command command, std::function<Handler(const Request&)> choose) const {
  command.on_run([ask = ask_, request = request_, choose = std::move(choose)] {
    const Handler handler = choose(*request);
    const std::optional<command::ExitCode> answered = ask(handler, *request);
    return answered ? *answered : handler(*request);
  });
}

void RequestOptions::add_limit(Command command, std::int64_t least, const std::string& help) const {
  const auto set = [&limit = request_->limit, least](const std::string& text) {
    const std::int64_t number = parse_integer(text).value_or(-1);
    if (number < least) throw command::UsageError("--limit: {} is not a whole number from {}", quote(text), least);
    limit = number;
  };
  add_text(command, "--limit", "N", set, help);
}

void RequestOptions::add_listing_limit(Command command, const std::string& help) const { add_limit(command, 0, help); }

void RequestOptions::add_change_limit(Command command) const {
  add_limit(command, 1, "Take at most this many, from the front");
}

void RequestOptions::add_selection(Command command) const {
  const auto add = [&uuids = request_->uuids](const std::string& uuid) { uuids.push_back(uuid); };
  command.repeated_option("--uuid", add, "Only this flowfile; may be repeated").value_name("UUID");
  command::add_assignments(command, "--attr", request_->attributes,
                           "Only flowfiles with this attribute; may be repeated");
}

void RequestOptions::add_content_flag(Command command) const {
  command.flag("--content", request_->content, "Print only the content, whole and unchanged").excludes("--json");
}

}  // namespace sluice::inspect

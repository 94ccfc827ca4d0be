#pragma once

// Formatting that several inspecting commands share, as text and as JSON.

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sluice/actors/admin/disk_use.hpp>
#include <sluice/actors/admin/repairs.hpp>
#include <sluice/actors/admin/status.hpp>
#include <sluice/config/json/json.hpp>
#include <sluice/flows/model/redactor.hpp>
#include <sluice/tools/inspect/request.hpp>

namespace sluice::inspect {

/// `3 min ago`, `in 20 sec`
std::string relative(TimePoint time, TimePoint now);

/// `2024-05-06T07:08:09.123Z`, or null.
Json time_json(std::optional<TimePoint> time);

/// `3 flowfiles (1.2 KB)`
std::string load_text(const Load& load, std::string_view noun = "flowfile");
Json load_json(const Load& load);

/// As one word for a shell, for a command that the user may paste.
std::string shell_word(std::string_view text);

/// `sluice <words>`, with the request's `--data`, in backquotes.
std::string command_text(const Request& request, std::string_view words);

Json flowfile_json(const FlowFile& flowfile, const Redactor& redactor);
std::string shown_filename(const FlowFile& flowfile, const Redactor& redactor);

/// Prints a flowfile for a `show` command. The text begins with `facts`, and the JSON with the members of `json`.
void show_flowfile(const Request& request, const FlowFile& flowfile, const Redactor& redactor,
                   const std::vector<std::pair<std::string, std::string>>& facts, Json json);

/// `out, which is disabled`
std::string blocker_text(const admin::Blocker& blocker);
std::string queues_table(const std::vector<admin::QueueStatus>& queues);
Json queue_status_json(const admin::QueueStatus& status);
Json repository_json(const admin::RepositoryUse& use);

/// `chunks at 3 of 5, missing fragments 4-5`
std::string progress_text(const admin::WaiterState& waiter);
Json waiter_json(const admin::WaiterState& waiter, const Redactor& redactor);

/// Prints what was done, as `<verb> 3 flowfiles (1 KB)<rest>.` Fails if dead letters were left, or a uuid was not
/// found.
command::ExitCode report(const Request& request, const admin::RepairResult& repaired, std::string_view verb,
                         std::string_view noun, std::string_view rest);

}  // namespace sluice::inspect

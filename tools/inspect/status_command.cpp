#include <fmt/format.h>

#include <sluice/actors/admin/disk_use.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/tools/command/text_table.hpp>
#include <sluice/tools/inspect/commands.hpp>
#include <sluice/tools/inspect/formatting.hpp>
#include <sluice/tools/inspect/listing.hpp>
#include <sluice/tools/inspect/opened_directory.hpp>
#include <sluice/tools/operate/trouble_report.hpp>

namespace sluice::inspect {
namespace {

using Lines = std::vector<std::string>;

std::string size_text(std::uint64_t bytes) { return to_text(ByteSize{bytes}); }

void print_section(const Request& request, std::string_view title, const Lines& lines) {
  if (lines.empty()) return;
  request.print("\n{}:\n", title);
  for (const std::string& line : lines) request.print("  {}\n", printable(line));
}

Json processor_json(const admin::ProcessorStatus& processor) {
  return Json::object({{"name", processor.info->name},
                       {"type", processor.info->type},
                       {"disabled", processor.info->disabled},
                       {"outage", processor.outage.empty() ? Json() : processor.outage},
                       {"full_outputs", Json::array_of(processor.full_outputs, std::identity())}});
}

Json ancestor_json(const waiting::Ancestor& ancestor, const Redactor& redactor) {
  Json live = Json::object();
  for (const auto& [queue, count] : ancestor.descendants.live) live.add(admin::label(queue), count);
  Json ended = Json::object();
  for (const auto& [where, count] : ancestor.descendants.ended) ended.add(where, count);
  return Json::object({{"processor", ancestor.descendants.processor},
                       {"uuid", ancestor.flowfile[0].uuid().text()},
                       {"filename", shown_filename(ancestor.flowfile[0], redactor)},
                       {"stragglers", live},
                       {"ended", ended},
                       {"failed", ancestor.descendants.failed},
                       {"expires", time_json(ancestor.descendants.deadline)}});
}

Json bin_json(const admin::BinStatus& bin) {
  return Json::object({{"processor", bin.processor},
                       {"count", bin.load.count},
                       {"bytes", bin.load.bytes},
                       {"opened", time_json(bin.opened)},
                       {"first_uuid", bin.first ? bin.first->uuid().text() : Json()},
                       {"fragment_count", bin.fragments},
                       {"missing_fragments", bin.missing.empty() ? Json() : bin.missing}});
}

Json letters_json(const admin::DeadLetterTotal& total) {
  return Json::object({{"processor", total.processor},
                       {"count", total.load.count},
                       {"bytes", total.load.bytes},
                       {"last_reason", total.last_reason}});
}

Json content_file_json(const admin::ContentFileUse& use) {
  Json holders = Json::object();
  for (const auto& [holder, load] : use.holders) holders.add(holder, load_json(load));
  return Json::object({{"path", use.path}, {"bytes", use.bytes}, {"holders", holders}});
}

class Report {
 public:
  explicit Report(const Request& request)
      : request_(request),
        opened_(request),
        now_(opened_.flow.now()),
        status_(opened_.flow, limit_of(request, 10)),
        troubles_(operate::TroubleReport(operate::ControlDirectory(opened_.path)).read()),
        repositories_(admin::read_repositories(opened_.path, opened_.environment.files())),
        live_bytes_(opened_.store.content().live_bytes()) {
    if (request.disk)
      largest_ = admin::read_largest_content(opened_.flow, opened_.store.content(), limit_of(request, 10));
    for (const admin::QueueStatus& queue : status_.queues) {
      (queue.queue->name.kind == QueueName::Kind::parked ? parked_ : queued_) += queue.load;
    }
    for (const admin::DeadLetterTotal& total : status_.dead_letters) dead_ += total.load;
  }

  Json json() const {
    const auto waiter = [&](const admin::WaiterState& it) { return waiter_json(it, opened_.redactor); };
    const auto ancestor = [&](const waiting::Ancestor& it) { return ancestor_json(it, opened_.redactor); };
    return Json::object({{"flow", opened_.flow.topology().name},
                         {"running", opened_.is_running},
                         {"queued", load_json(queued_)},
                         {"parked", load_json(parked_)},
                         {"processors", Json::array_of(status_.processors, processor_json)},
                         {"troubles", Json::array_of(troubles_, std::identity())},
                         {"queues", Json::array_of(status_.queues, queue_status_json)},
                         {"waiters", Json::array_of(status_.waiters, waiter)},
                         {"ancestors", Json::array_of(status_.ancestors, ancestor)},
                         {"bins", Json::array_of(status_.bins, bin_json)},
                         {"more", status_.has_more},
                         {"dead_letters", Json::array_of(status_.dead_letters, letters_json)},
                         {"dead_letters_are_exact", status_.is_dead_letters_exact},
                         {"losses", Json::array_of(opened_.store.quarantine_messages(), std::identity())},
                         {"repositories", Json::array_of(repositories_, repository_json)},
                         {"live_content_bytes", live_bytes_},
                         {"largest_content", request_.disk ? Json::array_of(largest_, content_file_json) : Json()}});
  }

  void print() const {
    const std::string& name = opened_.flow.topology().name;
    request_.print("{} in {} is {}: {} queued, {} parked, {}{}.\n",
                   name.empty() ? "The flow" : "The flow " + quote(name), printable(opened_.path),
                   opened_.is_running ? "running" : "stopped", command::grouped(queued_.count),
                   command::grouped(parked_.count), status_.is_dead_letters_exact ? "" : "over ",
                   command::counted(dead_.count, "dead letter"));
    std::vector<admin::QueueStatus> holding = status_.queues;
    std::erase_if(holding, [](const admin::QueueStatus& queue) { return queue.load.count == 0; });
    if (!holding.empty()) request_.print("\n{}", queues_table(holding));

    print_section(request_, "Damage", opened_.store.quarantine_messages());
    print_section(request_, "Not moving", obstacles());
    print_section(request_, "Waiting", waits());
    print_section(request_, "Dead letters", dead_letters());
    print_section(request_, "Disk", disk());
    print_section(request_, "Largest content files", largest());
  }

 private:
  Lines obstacles() const {
    Lines lines;
    for (const std::string& trouble : troubles_) {
      lines.push_back((opened_.is_running ? "" : "When the flow stopped: ") + command::shortened(trouble, 600));
    }
    for (const admin::ProcessorStatus& processor : status_.processors) {
      const std::string& name = processor.info->name;
      if (opened_.flow.is_off(*processor.info)) {
        lines.push_back(name + (processor.info->disabled ? " is disabled." : " is stopped."));
      }
      if (processor.outage.empty()) continue;
      lines.push_back(
          fmt::format("{} {}: {}", name,
                      opened_.is_running ? "cannot work, and keeps trying" : "could not work when the flow stopped",
                      command::shortened(processor.outage, 500)));
    }
    for (const admin::QueueStatus& queue : status_.queues) {
      const std::string name = admin::label(queue.queue->name);
      if (queue.is_gone) {
        lines.push_back(fmt::format("{} has gone from the flow, and keeps {}: see {}.", name,
                                    command::counted(queue.load.count, "flowfile"),
                                    command_text(request_, "queue move " + shell_word(name) + " TO")));
      }
      if (queue.is_full) {
        const std::string& producer = status_.processors[queue.queue->connection->from].info->name;
        lines.push_back(fmt::format("{} is full, and holds back {}.{}", name, producer,
                                    queue.blocker ? " The blocker is " + blocker_text(*queue.blocker) + "." : ""));
      } else if (queue.blocker && queue.blocker->cause <= admin::Blocker::Cause::outage) {
        lines.push_back(fmt::format("{} waits for {}.", name, blocker_text(*queue.blocker)));
      }
      if (queue.penalized > 0) {
        lines.push_back(fmt::format("{} has {}{}; the first is due {}.", name, queue.is_penalized_exact ? "" : "over ",
                                    command::counted(queue.penalized, "penalized flowfile"),
                                    relative(*queue.next_due, now_)));
      }
    }
    return lines;
  }

  std::string file_text(const FlowFile& flowfile) const { return quote(shown_filename(flowfile, opened_.redactor)); }

  std::string expiry(TimePoint time) const {
    return time > now_ ? "Expires " + relative(time, now_) : "It has expired";
  }

  Lines waits() const {
    Lines lines;
    for (const admin::WaiterState& waiter : status_.waiters) {
      const waiting::ParkedWaiter& parked = waiter.parked;
      lines.push_back(fmt::format("{} holds {} on the signal {}: {}. {}.", parked.processor,
                                  parked.flowfiles.count == 1 ? file_text(parked.flowfiles[0])
                                                              : command::counted(parked.flowfiles.count, "flowfile"),
                                  quote(parked.waiter.signal.id), progress_text(waiter),
                                  expiry(parked.since + parked.waiter.patience)));
    }
    for (const waiting::Ancestor& ancestor : status_.ancestors) {
      const waiting::Descendants& descendants = ancestor.descendants;
      lines.push_back(fmt::format("{} holds {} for its descendants: {}{}. {}.", descendants.processor,
                                  file_text(ancestor.flowfile[0]), descendants.describe_live(),
                                  descendants.failed > 0 ? fmt::format("; {} failed", descendants.failed) : "",
                                  expiry(descendants.deadline)));
    }
    for (const admin::BinStatus& bin : status_.bins) {
      const std::string members = bin.fragments ? fmt::format("{} of {}", command::grouped(bin.load.count),
                                                              command::counted(*bin.fragments, "fragment"))
                                                : load_text(bin.load);
      lines.push_back(fmt::format("{} has a bin with {}{}{}. Opened {}.", bin.processor, members,
                                  bin.first ? ", first " + file_text(*bin.first) : "",
                                  bin.missing.empty() ? "" : ", missing " + bin.missing, relative(bin.opened, now_)));
    }
    if (status_.has_more) lines.emplace_back("There are more: --limit N lists more.");
    return lines;
  }

  Lines dead_letters() const {
    Lines lines;
    for (const admin::DeadLetterTotal& total : status_.dead_letters) {
      lines.push_back(fmt::format("{}{} at {}, {}: {}", status_.is_dead_letters_exact ? "" : "At least ",
                                  load_text(total.load), total.processor,
                                  total.load.count == 1 ? "because" : "the last because",
                                  command::shortened(total.last_reason, 300)));
    }
    if (!lines.empty()) lines.push_back(command_text(request_, "dead-letters") + " lists them.");
    return lines;
  }

  Lines disk() const {
    Lines lines;
    std::uint64_t content = 0;
    for (const admin::RepositoryUse& use : repositories_) {
      lines.push_back(fmt::format("{:<10}  {:>9}  in {} ({} free)", use.kind, size_text(use.bytes), use.path,
                                  size_text(use.free_bytes)));
      if (use.kind == "content") content += use.bytes;
    }
    if (content > live_bytes_ + mebibytes(1).bytes) {
      lines.push_back(
          fmt::format("No flowfile needs {} of the content: it is retained for provenance, or about to be freed.",
                      size_text(content - live_bytes_)));
    }
    if (!request_.disk && live_bytes_ > mebibytes(1).bytes) {
      lines.push_back(fmt::format("Flowfiles hold {} of content files: --disk says which.", size_text(live_bytes_)));
    }
    return lines;
  }

  Lines largest() const {
    Lines lines;
    for (const admin::ContentFileUse& use : largest_) {
      lines.push_back(fmt::format("{}  {}", size_text(use.bytes), use.path));
      for (const auto& [holder, load] : use.holders)
        lines.push_back(fmt::format("  held by {} in {}", load_text(load), holder));
    }
    return lines;
  }

  const Request& request_;
  OpenedDirectory opened_;
  const TimePoint now_;
  const admin::Status status_;
  const Lines troubles_;
  const std::vector<admin::RepositoryUse> repositories_;
  const std::uint64_t live_bytes_;
  std::vector<admin::ContentFileUse> largest_;
  Load queued_;
  Load parked_;
  Load dead_;
};

}  // namespace

command::ExitCode status_command(const Request& request) {
  const Report report(request);
  if (request.json) {
    request.print("{}\n", to_indented_text(report.json()));
  } else {
    report.print();
  }
  return command::ExitCode::fine;
}

void add_status_command(command::Command sluice, const RequestOptions& options) {
  const command::Command status = options.add_command(
      sluice, "status", "Show where the flowfiles are, and why they are not moving", status_command);
  options.add_listing_limit(status, "List at most this many waiters, bins and files; 0 lists all (default: 10)");
  status.flag("--disk", options.request().disk,
              "Also list the largest content files and the queues that hold them; reads all metadata");
}

}  // namespace sluice::inspect

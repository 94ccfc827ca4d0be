#include <algorithm>

#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {
namespace {

/// It holds no flowfiles, and has the gathering form for the sake of its timer.
class MonitorActivity final : public Gathering {
 public:
  explicit MonitorActivity(Setup& setup)
      : threshold_(setup.duration("Threshold Duration")),
        repeats_(setup.boolean("Continually Send Messages")),
        waits_for_first_(setup.boolean("Wait for Activity")),
        resets_(setup.boolean("Reset State on Restart")),
        copies_attributes_(setup.boolean("Copy Attributes")),
        success_(setup.relationship("success")),
        inactive_{setup.expression("Inactivity Message"), setup.relationship("inactive")},
        restored_{setup.expression("Activity Restored Message"), setup.relationship("activity.restored")} {
    if (setup.text("Monitoring Scope") == "node" && setup.text("Reporting Node") != "all") {
      setup.warn("Reporting Node", "it has no effect unless Monitoring Scope is cluster: each node reports");
    }
  }

  std::size_t gather(const Siblings& input, Step& step) const override {
    const Activity activity = load(step);
    if (activity.is_inactive)
      report(restored_, activity, copies_attributes_ ? input[0].attributes() : AttributeMap{}, step);
    store({.run = activity.run, .last_seen = step.environment().now(), .has_seen = true}, step);
    return step.send_all(input, success_);
  }

  void notice(const Notice& /*notice*/, Step& /*step*/) const override {}

  std::optional<TimePoint> tend(Step& step, bool /*is_drained*/) const override {
    Activity activity = load(step);
    const TimePoint now = step.environment().now();
    if (const auto due = next_report(activity); due && *due <= now) {
      report(inactive_, activity, {}, step);
      activity.is_inactive = true;
      activity.last_report = now;
      store(activity, step);
    }
    return next_report(activity);
  }

 private:
  struct Activity {
    Uuid run;
    TimePoint last_seen;  ///< or else when monitoring began
    bool has_seen = false;
    bool is_inactive = false;
    TimePoint last_report;
  };

  struct Message {
    Expression text;
    Relationship relationship;
  };

  std::optional<TimePoint> next_report(const Activity& activity) const {
    if ((waits_for_first_ && !activity.has_seen) || (activity.is_inactive && !repeats_)) return std::nullopt;
    return (activity.is_inactive ? activity.last_report : activity.last_seen) + threshold_;
  }

  Activity load(Step& step) const {
    if (!run_) run_ = step.environment().random_uuid();
    if (const auto record = step.state().get("watch")) {
      Decoder decoder(record->bytes);
      const Activity stored{decoder.uuid(), decoder.time(), decoder.flag(), decoder.flag(), decoder.time()};
      if (!resets_ || stored.run == *run_) return stored;
    }
    const Activity fresh{.run = *run_, .last_seen = step.environment().now()};
    store(fresh, step);
    return fresh;
  }

  static void store(const Activity& activity, Step& step) {
    Encoder encoder;
    encoder.uuid(activity.run)
        .time(activity.last_seen)
        .flag(activity.has_seen)
        .flag(activity.is_inactive)
        .time(activity.last_report);
    step.state().put("watch", {encoder.take()});
  }

  static void report(const Message& message, const Activity& activity, const AttributeMap& attributes, Step& step) {
    FlowFile flowfile = step.create();
    for (const auto& [name, value] : attributes) flowfile.set(name, value);
    const std::int64_t lasted = epoch_millis(step.environment().now()) - epoch_millis(activity.last_seen);
    flowfile.set("inactivityStartMillis", std::to_string(epoch_millis(step.environment().time_of_day()) - lasted));
    flowfile.set("inactivityDurationMillis", std::to_string(lasted));
    std::string text;
    try {
      text = message.text.text(flowfile);
    } catch (const Error& error) {
      // A faulty message must neither silence the alarm nor hold up the traffic.
      text = printable(error.what());
      step.log(LogLevel::error, text);
    }
    flowfile.set_content(step.store(text));
    step.send(flowfile, message.relationship);
  }

  Duration threshold_;
  bool repeats_;
  bool waits_for_first_;
  bool resets_;
  bool copies_attributes_;
  Relationship success_;
  Message inactive_;
  Message restored_;
  mutable std::optional<Uuid> run_;  ///< tells this start from earlier ones
};

}  // namespace

Spec monitor_activity_spec() {
  using enum PropertyType;
  return {
      .type = "MonitorActivity",
      .summary = "Passes flowfiles on, and sends a message when none has come for a while and when they come again.",
      .properties =
          {{.name = "Threshold Duration",
            .summary = "After this long without a flowfile, the flow is reported as inactive.",
            .type = duration,
            .default_value = "5 min",
            .expressions = Expressions::environment,
            .minimum = Duration(std::chrono::milliseconds(1)).count()},
           {"Continually Send Messages", "Whether to repeat the report after each further `Threshold Duration`.",
            boolean, "false"},
           {.name = "Inactivity Message",
            .summary = "The content of the flowfile for `inactive`.",
            .default_value = "Lacking activity as of time: ${now():format('yyyy/MM/dd HH:mm:ss')}; flow has been "
                             "inactive for ${inactivityDurationMillis:toNumber():divide(60000)} minutes",
            .expressions = Expressions::flowfile},
           {.name = "Activity Restored Message",
            .summary = "The content of the flowfile for `activity.restored`.",
            .default_value = "Activity restored at time: ${now():format('yyyy/MM/dd HH:mm:ss')} after being inactive "
                             "for ${inactivityDurationMillis:toNumber():divide(60000)} minutes",
            .expressions = Expressions::flowfile},
           {"Wait for Activity", "Whether inactivity is reported only after a first flowfile has come.", boolean,
            "false"},
           {"Reset State on Restart",
            "Whether a restart resets the timer. If not, inactivity is counted across restarts.", boolean, "true"},
           {"Copy Attributes",
            "Whether `activity.restored` gets the attributes of the flowfile that ended the inactivity.", boolean,
            "false"},
           {.name = "Monitoring Scope",
            .summary =
                "With `node`, each node of a cluster watches its own traffic. With `cluster`, the processor is "
                "`primary_only`, so all nodes' flowfiles pass through the primary. On a lone node they are the same.",
            .type = choice,
            .default_value = "node",
            .choices = {{"node"}, {"cluster"}}},
           {.name = "Reporting Node",
            .summary = "For the scope `cluster`. With either value, the primary sends one message for all nodes.",
            .type = choice,
            .default_value = "all",
            .choices = {{"all"}, {"primary"}}}},
      .relationships = {{"success", "Every flowfile that came in."},
                        {"inactive", "A new flowfile when the inactivity has reached the threshold."},
                        {"activity.restored", "A new flowfile when activity resumes after that."}},
      .writes = {{"inactivityStartMillis", "On a message, when the inactivity began, in milliseconds since 1970."},
                 {"inactivityDurationMillis", "How long the inactivity has lasted, in milliseconds."}},
      .example = R"({"Threshold Duration": "15 min", "Inactivity Message": "down", "Activity Restored Message": "up"})",
      .create = construct<MonitorActivity>,
      // To watch the traffic of a whole cluster, all of it must pass one node.
      .primary_only_when = PropertyValue{"Monitoring Scope", "cluster"},
  };
}

}  // namespace sluice::standard_module

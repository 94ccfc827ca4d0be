#include <algorithm>

#include <sluice/config/flow/components.hpp>
#include <sluice/config/flow/definition_builder.hpp>
#include <sluice/config/flow/flow_keys.hpp>
#include <sluice/config/flow/node_draft.hpp>
#include <sluice/config/flow/placeholder.hpp>
#include <sluice/flows/sdk/script_checks.hpp>
#include <sluice/flows/session/processor_profile.hpp>
#include <sluice/flows/time/cron.hpp>

namespace sluice::config {
namespace {

constexpr int log_level_off = 6;

NodeDraft::Form form_of(Processor* processor) {
  if (processor == nullptr) return NodeDraft::Form::unknown;
  const session::ProcessorProfile profile = session::profile_of(*processor);
  if (profile.is_source) return NodeDraft::Form::source;
  if (profile.gathers && !profile.is_sink) return NodeDraft::Form::gathering;
  return profile.signal_claim ? NodeDraft::Form::parking : NodeDraft::Form::other;
}

bool needs_single_task(const session::ProcessorProfile& profile) {
  return profile.keeps_state && !profile.runs_in_parallel;
}

/// Reads all but the relationships, which read_connections() looks up.
Retry read_retry(ConfigReader& reader, const Json* json, const std::string& what) {
  Retry retry;
  if (json == nullptr || !check_keys(reader, *json, "the \"retry\" of " + what, retry_keys)) return retry;
  retry.attempts = reader.count(json->find("attempts"), 0, 1'000'000'000).value_or(retry.attempts);
  const auto first = reader.duration(json->find("backoff"));
  const auto longest = reader.duration(json->find("max_backoff"));
  // If the flow sets only one of the two, the other's default is adjusted to fit.
  retry.backoff = first.value_or(std::min(retry.backoff, longest.value_or(retry.backoff)));
  retry.max_backoff = longest.value_or(std::max(retry.max_backoff, retry.backoff));
  if (retry.max_backoff < retry.backoff) {
    reader.error(*json->find("max_backoff"), fmt::format(R"({}: "max_backoff" is shorter than "backoff")", what));
  }
  return retry;
}

std::function<TimePoint(TimePoint)> read_cron(ConfigReader& reader, const Json& json, const std::string& what) {
  const Json* place = json.find("cron");
  const auto text = reader.text(place);
  const auto zone = reader.text(json.find("time_zone"));
  if (!text || text->empty()) {
    if (zone && place == nullptr) reader.error(*json.find("time_zone"), what + R"(: "time_zone" needs a "cron")");
    return {};
  }
  if (json.find("every") != nullptr) reader.error(*place, what + R"( has both "every" and "cron"; keep one)");
  try {
    const time::Cron cron(*text, zone.value_or(""));
    if (!cron.next_after(std::chrono::system_clock::now())) {
      reader.warn(*place, what + R"(: all the times of its "cron" are past)");
    }
    return [cron](TimePoint time) { return cron.next_after(time).value_or(time + std::chrono::years(100)); };
  } catch (const Error& error) {
    reader.error(*place, fmt::format("{}: the \"cron\" {}: {}", what, quote(*text), error.what()));
    return {};
  }
}

NodeDraft read_port(ConfigReader& reader, const FlattenedFlow::Component& part, const Catalog& catalog) {
  NodeDraft draft{.part = &part, .form = NodeDraft::Form::other, .relationships_known = true};
  if (part.json->kind != Json::Kind::string && !check_keys(reader, *part.json, part.title(), port_keys)) return draft;
  const auto funnel = catalog.find(funnel_type);
  if (!funnel) {
    reader.error(*part.json, fmt::format("{} needs the type {}, which the catalog lacks", part.title(), funnel_type));
    return draft;
  }
  draft.node = Node{.name = part.name, .setup = Setup(funnel, {}, {})};
  draft.node->disabled = reader.boolean(part.json->find("disabled")).value_or(false);
  return draft;
}

NodeDraft read_processor(ConfigReader& reader, const FlattenedFlow::Component& part, const Catalog& catalog,
                         SetupContext context) {
  NodeDraft draft{.part = &part};
  const Json& json = *part.json;
  const std::string what = part.title();
  if (!check_keys(reader, json, what, processor_keys)) return draft;

  const auto every = reader.duration(json.find("every"));
  auto next_turn = read_cron(reader, json, what);
  const std::size_t tasks = reader.count(json.find("tasks"), 1, 1024).value_or(1);
  const bool disabled = reader.boolean(json.find("disabled")).value_or(false);
  const bool primary_only = reader.boolean(json.find("primary_only")).value_or(false);
  const auto penalty = reader.duration(json.find("penalty"));
  const auto log_level = reader.choice(json.find("log_level"), {log_level_names.begin(), log_level_names.end()});
  const Retry retry = read_retry(reader, json.find("retry"), what);

  context.tasks = tasks;
  std::unique_ptr<Processor> processor;
  std::optional<ConfigReader::ErrorsAsWarnings> as_warnings;
  if (may_be_invalid(part)) as_warnings.emplace(reader);
  std::optional<Setup> setup = read_component(reader, json, what, ComponentRole::processor, catalog, context,
                                              [&](Setup& checked) { processor = checked.create(); });
  if (as_warnings && (as_warnings->first_error || !processor)) {
    const Json* type = json.find("type");
    draft.node =
        Node{.name = part.name, .setup = placeholder_setup(type != nullptr ? type->text : "", ""), .disabled = true};
    draft.become_placeholder(as_warnings->first_error.value_or(what + " uses a service that has an error"));
    return draft;
  }
  if (!setup) return draft;
  draft.node = Node{.name = part.name, .setup = std::move(*setup)};
  const Spec* spec = &draft.node->setup.spec();
  draft.form = form_of(processor.get());
  draft.relationships_known = processor || (!spec->dynamic_properties &&
                                            std::ranges::none_of(spec->relationships, &RelationshipSpec::conditional));
  if (has_open_relationships(draft.node->setup)) draft.relationships_known = false;

  Node& node = *draft.node;
  node.every = every ? every : spec->default_every;
  if (node.every == Duration::zero() || next_turn) node.every.reset();
  node.next_turn = std::move(next_turn);
  node.disabled = disabled;
  const auto& condition = spec->primary_only_when;
  node.primary_only = primary_only || (condition && node.setup.text(condition->property) == condition->value);
  node.penalty = penalty.value_or(node.penalty);
  node.retry = retry;
  if (log_level)
    node.log_level = *log_level + 1 == log_level_names.size() ? log_level_off : static_cast<int>(*log_level);
  node.tasks = tasks;
  if (tasks > 1 && processor && needs_single_task(session::profile_of(*processor))) {
    reader.warn(*json.find("tasks"),
                fmt::format("{} runs as one task, because it {}", what,
                            draft.form == NodeDraft::Form::source ? "is a source" : "keeps state"));
    node.tasks = 1;
  }
  return draft;
}

}  // namespace

void NodeDraft::become_placeholder(const std::string& problem) {
  Setup setup = placeholder_setup(node->setup.spec().type, problem);
  for (const std::string& name : node->setup.relationships()) setup.relationship(name);
  node->setup = std::move(setup);
  node->definition += problem;
  form = Form::other;
  is_placeholder = true;
}

bool may_be_invalid(const FlattenedFlow::Component& part) {
  const Json* disabled = part.json->find("disabled");
  return part.kind == FlattenedFlow::Kind::processor && disabled != nullptr && disabled->text == "true";
}

NodeDraft read_node(ConfigReader& reader, const FlattenedFlow::Component& part, const Catalog& catalog,
                    const SetupContext& context) {
  const ConfigReader::GroupGuard in_group(reader, *part.scope);
  DefinitionBuilder definition(part);
  NodeDraft draft = part.kind == FlattenedFlow::Kind::processor
                        ? read_processor(reader, part, catalog, definition.recording(context))
                        : read_port(reader, part, catalog);
  if (!draft.node) return draft;
  definition.add_remembered(draft.node->setup);
  draft.node->definition += definition.text();
  return draft;
}

}  // namespace sluice::config

#include <algorithm>

#include <sluice/config/nifi/run_states.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>

namespace sluice::nifi {
namespace {

using Kind = Component::Kind;
using State = Component::State;

bool is_running(const Component& component, const Group& group) {
  for (const Group* outer = &group; outer != nullptr; outer = outer->parent) {
    if (outer->is_stateless && outer->is_running) return component.state != State::disabled;
  }
  return component.state == State::running;
}

/// The message without the title that it may begin with.
std::string without_title(const std::string& message, const std::string& title) {
  if (!message.starts_with(title)) return message;
  const std::string rest = message.substr(title.size());
  return rest.starts_with(' ') ? "it" + rest : rest.substr(2);
}

}  // namespace

void apply_run_states(Export& flow) {
  const bool was_running = std::ranges::any_of(flow.groups, [](const Group& group) {
    return std::ranges::any_of(group.components, [&](const Component& component) {
      return component.kind == Kind::processor && is_running(component, group);
    });
  });
  for (Group& group : flow.groups) {
    for (Component& component : group.components) {
      if (component.state == State::disabled) {
        component.disabled = was_running || component.kind != Kind::service;
      } else if (component.state != State::unknown && component.kind != Kind::service) {
        component.disabled = was_running && !is_running(component, group);
      }
    }
  }
}

bool decide_disabled(const Member& member, const InvalidComponents& invalid, ImportReport& import_report) {
  const Component& component = *member.component;
  const std::string title = (component.kind == Kind::processor ? "processor " : "port ") + quote(member.name);
  if (component.disabled && component.state != Component::State::disabled) {
    import_report.warn(component.location,
                       fmt::format("{} was stopped while other processors ran, so it is imported "
                                   "disabled; to run it, remove its \"disabled\" from the imported flow",
                                   title));
  }
  const auto found = invalid.find(title);
  if (component.disabled || found == invalid.end()) return component.disabled;
  import_report.warn(component.location, fmt::format("{} is imported disabled, as NiFi would not run it either: {}",
                                                     title, without_title(found->second, title)));
  import_report.explained.insert(found->second);
  return true;
}

void note_loose_end(const Member& member, const std::string& relationship, const Spec* spec,
                    ImportReport& import_report) {
  const std::string title = "processor " + quote(member.name);
  const std::string message = fmt::format("{}: the relationship {} leads nowhere", title, quote(relationship));
  // NiFi has a relationship such as `parse failure` only under some settings, or only in later releases.
  const bool is_named_failure = spec != nullptr && relationship.ends_with("failure") &&
                                std::ranges::any_of(spec->relationships, [&](const RelationshipSpec& it) {
                                  return it.name == relationship && it.is_failure;
                                });
  if (is_named_failure || equals_ignoring_case(relationship, "failure") || relationship == "expired") {
    import_report.warn(member.component->location, message + ", so flowfiles that take it become dead letters");
  } else if (relationship != "wait") {
    import_report.invalid.emplace(title, message);
  }
}

}  // namespace sluice::nifi

#include <algorithm>

#include <sluice/config/nifi/run_states.hpp>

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

}  // namespace sluice::nifi

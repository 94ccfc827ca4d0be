#include <utility>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/ordered_effects.hpp>

namespace sluice {
namespace {

thread_local OrderedEffectScope* innermost = nullptr;

}  // namespace

void announce_ordered_effect() {
  if (innermost == nullptr) return;
  innermost->was_announced_ = true;
  if (innermost->is_ahead_of_turn_) throw Stopped();
}

OrderedEffectScope::OrderedEffectScope(bool is_ahead_of_turn)
    : outer_(std::exchange(innermost, this)), is_ahead_of_turn_(is_ahead_of_turn) {}

OrderedEffectScope::~OrderedEffectScope() { innermost = outer_; }

}  // namespace sluice

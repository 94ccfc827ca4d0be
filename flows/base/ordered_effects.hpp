#pragma once

// The engine may give the later flowfiles of a run to idle threads, ahead of their turn, and may then drop the results.
// That is invisible unless the processor does something that cannot be undone or depends on order, such as logging or
// counting. Code with such an effect announces it here first.

namespace sluice {

/// Call it before the effect. On a thread that is ahead of its turn it throws Stopped, and the engine repeats the call
/// of the processor in its turn.
void announce_ordered_effect();

/// Watches this thread for announce_ordered_effect() while it lives.
class OrderedEffectScope {
 public:
  explicit OrderedEffectScope(bool is_ahead_of_turn);
  OrderedEffectScope(const OrderedEffectScope&) = delete;
  OrderedEffectScope& operator=(const OrderedEffectScope&) = delete;
  ~OrderedEffectScope();

  bool was_announced() const { return was_announced_; }

 private:
  friend void announce_ordered_effect();

  OrderedEffectScope* outer_;
  bool is_ahead_of_turn_;
  bool was_announced_ = false;
};

}  // namespace sluice

#pragma once

#include <functional>
#include <memory>
#include <utility>

#include <sluice/flows/sdk/catalog.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/triggered.hpp>

namespace sluice::testing {

/// The processor type `Triggered`, whose tasks each call a copy of `trigger`.
struct TriggeredType {
  using Trigger = std::function<void(TriggerRun&, Step&)>;

  static constexpr Destination success{.relationship = {0}};
  static constexpr Destination other{.relationship = {1}};

  Trigger trigger;
  bool triggers_when_empty = false;
  Triggered::OfferLimits limits;

  /// The built-in types and this one.
  Catalog catalog() const;
};

class TestTriggered final : public Triggered {
 public:
  TestTriggered(Setup& setup, TriggeredType type) : type_(std::move(type)), has_one_task_(setup.tasks() == 1) {}

  std::unique_ptr<Task> make_task(std::size_t /*number*/) const override {
    return std::make_unique<CallingTask>(type_.trigger);
  }
  OfferLimits offer_limits() const override { return type_.limits; }
  bool triggers_when_empty() const override { return type_.triggers_when_empty; }
  bool keeps_state() const override { return has_one_task_; }

 private:
  struct CallingTask final : Task {
    explicit CallingTask(TriggeredType::Trigger function) : call(std::move(function)) {}
    void trigger(TriggerRun& run, Step& step) override { call(run, step); }
    TriggeredType::Trigger call;
  };

  TriggeredType type_;
  bool has_one_task_;
};

inline Catalog TriggeredType::catalog() const {
  Catalog all = Catalog::built_in();
  all.add({.type = "Triggered",
           .relationships = {{"success"}, {"other"}, {"failure"}},
           .create = [type = *this](Setup& setup) { return std::make_unique<TestTriggered>(setup, type); }});
  return all;
}

}  // namespace sluice::testing

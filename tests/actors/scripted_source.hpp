#pragma once

// A source whose calls a test scripts and records.

#include <algorithm>
#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include <fmt/format.h>

#include <sluice/config/load/flow_file.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::testing {

/// Gives flows the type `Consumer`. It must outlive their engines.
class ScriptedSource {
 public:
  using When = Source::Next::When;

  /// `consume`, with these further keys, leads to the funnel `end` through a queue for ten flowfiles.
  Flow flow(std::string_view keys = "", std::string_view settings = "") {
    Catalog catalog = Catalog::built_in();
    catalog.add({.type = "Consumer", .relationships = {{"success"}}, .create = [this](Setup& /*setup*/) {
                   return std::make_unique<Consumer>(*this);
                 }});
    return parse_flow(fmt::format(R"({{"settings": {{{}}},
      "processors": {{"consume": {{"type": "Consumer"{}}}, "end": {{"type": "Funnel", "terminate": "success"}}}},
      "connections": [{{"from": "consume", "on": "success", "to": "end", "max_count": 10}}]}})",
                                  settings, keys),
                      {.catalog = &catalog});
  }

  static void send(Step& step, std::size_t count = 1, const std::string& content = "x") {
    for (std::size_t index = 0; index < count; ++index) {
      FlowFile flowfile = step.create();
      flowfile.set_content(step.store(content));
      step.send(flowfile, {0});
    }
  }

  /// Records an event as `what client`, and throws if `failing` has that text.
  void note(std::string_view what, int client) {
    const std::lock_guard lock(mutex_);
    const std::string& event = events_.emplace_back(fmt::format("{} {}", what, client));
    threads_.emplace(client, std::this_thread::get_id());
    if (failing.erase(event) > 0) throw std::runtime_error(event + " failed");
  }

  /// Those since the last call.
  std::vector<std::string> take_events() {
    const std::lock_guard lock(mutex_);
    return std::exchange(events_, {});
  }

  std::size_t count(const std::string& event) {
    const std::lock_guard lock(mutex_);
    return static_cast<std::size_t>(std::ranges::count(events_, event));
  }

  /// Each client with each thread on which it has had an event.
  std::set<std::pair<int, std::thread::id>> threads() {
    const std::lock_guard lock(mutex_);
    return threads_;
  }

  /// `client` numbers the processors from 1, in the order of their first start.
  std::function<Source::Next(Step& step, int client)> poll = [](Step& /*step*/, int /*client*/) {
    return Source::Next{When::drained, std::chrono::hours(1)};
  };
  std::function<void(Step& step)> start = [](Step& /*step*/) {};
  std::optional<Duration> pause_repeat;
  bool survives_errors = false;
  bool runs_in_parallel = false;
  bool keeps_state = true;
  std::set<std::string> failing;  ///< each fails once

 private:
  class Consumer final : public Source {
   public:
    explicit Consumer(ScriptedSource& script) : script_(script) {}

    void start(Step& step) override {
      if (client_ == 0) client_ = ++script_.clients_;
      script_.note("start", client_);
      script_.start(step);
    }
    Next poll(Step& step) override {
      script_.note("poll", client_);
      return script_.poll(step, client_);
    }
    std::optional<Duration> pause() override {
      script_.note("pause", client_);
      return script_.pause_repeat;
    }
    void resume() override { script_.note("resume", client_); }
    void stop() override { script_.note("stop", client_); }
    bool survives_errors() const override { return script_.survives_errors; }
    bool runs_in_parallel() const override { return script_.runs_in_parallel; }
    bool keeps_state() const override { return script_.keeps_state; }

   private:
    ScriptedSource& script_;
    int client_ = 0;
  };

  std::atomic<int> clients_ = 0;
  std::mutex mutex_;
  std::vector<std::string> events_;
  std::set<std::pair<int, std::thread::id>> threads_;
};

}  // namespace sluice::testing

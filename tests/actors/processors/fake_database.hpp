#pragma once

// A transactional store in memory, and the BatchSink `Put` that writes each flowfile's content to it as a row.

#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include <sluice/flows/sdk/batch_sink.hpp>

#include "tests/support/simulated_flow.hpp"

namespace sluice::testing {

struct FakeDatabase {
  // How the sink behaves.
  BatchSink::Policy policy;
  bool gives_receipts = true;
  std::string refuses_in = "write";  ///< the call that refuses a row which starts with `bad`
  bool keeps_refused = false;        ///< in their queue, as `Rollback On Failure` does
  bool has_groups = false;           ///< by the attributes of fragments
  std::optional<Duration> group_timeout;
  /// Called with the name of each of the writer's calls, and with `committed` at the end of commit(). It may throw.
  std::function<void(std::string_view call)> on_call = [](std::string_view) {};

  std::mutex mutex;
  std::vector<std::string> rows;
  std::vector<std::size_t> transactions;     ///< the size of each that has committed
  std::map<std::string, std::string> marks;  ///< only the last receipt of each task
  std::map<std::string, std::vector<std::string>> rows_by_receipt;
  std::size_t writes = 0;
  std::set<std::string> open_transactions;  ///< by task; a writer that is destroyed leaves its own open
};

class FakeSink final : public BatchSink {
 public:
  FakeSink(Setup& setup, FakeDatabase& database) : database_(database), success_(setup.relationship("success")) {}

  std::unique_ptr<Writer> make_writer(std::string_view task_id, Step& /*step*/) const override {
    return std::make_unique<FakeWriter>(database_, task_id, success_);
  }
  Policy policy() const override { return database_.policy; }
  Relationship refuse(FlowFile& flowfile, const std::exception& cause, Step& step) const override {
    if (database_.keeps_refused) throw Outage(cause.what());
    return BatchSink::refuse(flowfile, cause, step);
  }
  bool has_groups() const override { return database_.has_groups; }
  std::optional<Duration> group_timeout() const override { return database_.group_timeout; }
  std::optional<GroupMember> group_of(const FlowFile& flowfile) const override {
    if (!flowfile.get("fragment.identifier")) return std::nullopt;
    return GroupMember{flowfile.get("fragment.identifier").text(), std::stoull(flowfile.get("fragment.index").text()),
                       std::stoull(flowfile.get("fragment.count").text())};
  }

 private:
  class FakeWriter final : public Writer {
   public:
    FakeWriter(FakeDatabase& database, std::string_view task, Relationship success)
        : database_(database), task_(task), success_(success) {}

    void begin(Step& step) override {
      batch_.clear();
      step.set_transit_uri("fake://server/table");
      enter("begin");
      const std::scoped_lock lock(database_.mutex);
      database_.open_transactions.insert(task_);
    }
    bool accepts(const FlowFile& flowfile, Step& /*step*/) override { return !flowfile.get("begins.batch"); }
    void write(const FlowFile& flowfile, Step& step) override {
      batch_.emplace_back(step.read(flowfile));
      ++database_.writes;
      database_.on_call("write");
      if (database_.refuses_in == "write") check(batch_.back());
    }
    std::string prepare(Step& step) override {
      enter("prepare");
      if (!database_.gives_receipts) return {};
      const std::scoped_lock lock(database_.mutex);
      receipt_ = task_ + ' ' + step.environment().random_uuid().text();
      database_.rows_by_receipt[receipt_] = batch_;
      return receipt_;
    }
    void commit(Step& step) override {
      enter("commit");
      {
        const std::scoped_lock lock(database_.mutex);
        database_.rows.insert(database_.rows.end(), batch_.begin(), batch_.end());
        database_.transactions.push_back(batch_.size());
        database_.marks[task_] = receipt_;
      }
      fence(task_, step);
      database_.on_call("committed");
    }
    void fence(std::string_view task, Step& /*step*/) override {
      const std::scoped_lock lock(database_.mutex);
      database_.open_transactions.erase(std::string(task));
    }
    void rollback(Step& step) override {
      batch_.clear();
      fence(task_, step);
      database_.on_call("rollback");
    }
    Relationship route(FlowFile& flowfile, std::size_t index, Step& step) override {
      database_.on_call("route");
      if (batch_.at(index) != step.read(flowfile)) throw Error("it was routed with another flowfile's index");
      return success_;
    }
    bool has_committed(std::string_view receipt, Step& /*step*/) override {
      database_.on_call("has_committed");
      const std::scoped_lock lock(database_.mutex);
      const auto mark = database_.marks.find(std::string(receipt.substr(0, receipt.find(' '))));
      return mark != database_.marks.end() && mark->second == receipt;
    }
    void restore(std::string_view receipt) override {
      const std::scoped_lock lock(database_.mutex);
      batch_ = database_.rows_by_receipt.at(std::string(receipt));
    }

   private:
    static void check(const std::string& row) {
      if (row.starts_with("bad")) throw Error("{} breaks a constraint", row);
    }
    void enter(std::string_view call) const {
      database_.on_call(call);
      if (database_.refuses_in == call) std::ranges::for_each(batch_, check);
    }

    FakeDatabase& database_;
    std::string task_;
    Relationship success_;
    std::vector<std::string> batch_;
    std::string receipt_;
  };

  FakeDatabase& database_;
  Relationship success_;
};

/// A flow in which the type `Put` writes to `database`, and `Audit` to `audit`.
class FakeDatabaseFlow : public SimulatedFlow {
 public:
  explicit FakeDatabaseFlow(std::optional<std::uint64_t> seed = std::nullopt) : SimulatedFlow({}, seed) {
    for (auto [type, target] : {std::pair("Put", &database), {"Audit", &audit}}) {
      catalog_.add({.type = type, .relationships = {{"success"}, {"failure"}}, .create = [target](Setup& setup) {
                      return std::make_unique<FakeSink>(setup, *target);
                    }});
    }
  }
  ~FakeDatabaseFlow() { stop(); }

  Flow parse(std::string_view json) const { return parse_flow(json, {.catalog = &catalog_, .allow_loose_ends = true}); }

  /// Takes effect at the next start.
  void use(std::string_view json) { flow = parse(json); }
  void use_alone(std::string_view keys = "") {
    use(fmt::format(R"({{"processors": {{"put": {{"type": "Put", "terminate": ["success", "failure"], {}}}}}}})",
                    keys));
  }

  void put(const std::vector<std::string>& rows, std::string_view processor = "put") {
    std::vector<Input> inputs;
    inputs.reserve(rows.size());
    for (const std::string& row : rows) inputs.push_back({{}, row});
    engine().send(processor, inputs);
  }

  /// Runs the actors until a writer has made this call.
  void run_until(std::string_view wanted) {
    bool has_come = false;
    const auto earlier = std::exchange(database.on_call, [&](std::string_view call) { has_come |= call == wanted; });
    engine();
    while (!has_come && (simulation.step() || simulation.fire_timer())) {
    }
    database.on_call = earlier;
  }

  FakeDatabase database;
  FakeDatabase audit;

 private:
  Catalog catalog_ = Catalog::built_in();
};

inline std::vector<std::string> rows_from(std::size_t first, std::size_t count) {
  std::vector<std::string> rows;
  while (rows.size() < count) rows.push_back(fmt::format("{:07}", first + rows.size()));
  return rows;
}

inline std::string as_lines(const std::vector<std::string>& rows) {
  std::string text;
  for (const std::string& row : rows) text += row + '\n';
  return text;
}

}  // namespace sluice::testing

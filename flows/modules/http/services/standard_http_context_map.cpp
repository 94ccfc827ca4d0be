#include <cstdint>
#include <list>
#include <mutex>
#include <unordered_map>

#include <sluice/flows/modules/http/services/context_map.hpp>
#include <sluice/flows/sdk/flowfile_tracker.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::http_module {
namespace {

constexpr auto answers_abandoned = "Answer Abandoned Requests";

class StandardHttpContextMap final : public ContextMap, public FlowFileTracker {
 public:
  explicit StandardHttpContextMap(Setup& setup)
      : capacity_(static_cast<std::size_t>(setup.integer("Maximum Outstanding Requests"))),
        expiration_(setup.duration("Request Expiration")),
        answers_abandoned_(setup.boolean(answers_abandoned)) {}

  std::size_t capacity() const override { return capacity_; }
  Duration request_expiration() const override { return expiration_; }

  bool add(const std::string& identifier, std::shared_ptr<http::Reply> reply) override {
    const std::lock_guard lock(mutex_);
    forget_expired();
    if (index_.size() >= capacity_) return false;
    index_[identifier] = by_age_.insert(by_age_.end(), {identifier, std::move(reply), Clock::now() + expiration_});
    return true;
  }

  std::shared_ptr<http::Reply> take(const std::string& identifier) override {
    const std::lock_guard lock(mutex_);
    forget_expired();
    return extract(identifier);
  }

  AttributeKey tracked_attribute() const override { return attribute; }

  bool is_tracking() const override {
    const std::lock_guard lock(mutex_);
    return answers_abandoned_ && !index_.empty();
  }

  void track(const Changes& changes) override {
    const std::lock_guard lock(mutex_);
    forget_expired();
    for (const auto& [identifier, change] : changes) {
      const auto found = index_.find(identifier);
      if (found == index_.end()) continue;
      Waiting& request = *found->second;
      request.flowfiles += change.gained;
      request.is_on_other_node = request.is_on_other_node || change.has_left;
      if (request.flowfiles != 0 || !change.has_ended || request.is_on_other_node) continue;
      extract(identifier)
          ->send(http::Response::plain_text(500, "the flow has ended its work on the request with no answer"));
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Waiting {
    std::string identifier;
    std::shared_ptr<http::Reply> reply;
    Clock::time_point expiry;
    std::int64_t flowfiles = 0;  ///< that could still answer it
    bool is_on_other_node = false;
  };

  std::shared_ptr<http::Reply> extract(const std::string& identifier) {
    const auto found = index_.extract(identifier);
    if (!found) return nullptr;
    std::shared_ptr<http::Reply> reply = std::move(found.mapped()->reply);
    by_age_.erase(found.mapped());
    return reply;
  }

  /// The server has answered these by itself, so the map needs no timer.
  void forget_expired() {
    for (const auto now = Clock::now(); !by_age_.empty() && by_age_.front().expiry <= now; by_age_.pop_front()) {
      index_.erase(by_age_.front().identifier);
    }
  }

  std::size_t capacity_;
  Duration expiration_;
  bool answers_abandoned_;
  mutable std::mutex mutex_;
  std::list<Waiting> by_age_;
  std::unordered_map<std::string, std::list<Waiting>::iterator> index_;
};

}  // namespace

Spec standard_http_context_map_spec() {
  return {
      .type = "StandardHttpContextMap",
      .summary = "Holds the requests that HandleHttpRequest has taken until HandleHttpResponse answers them.",
      .properties =
          {{.name = "Maximum Outstanding Requests",
            .summary = "How many may wait. One more is answered with 503.",
            .type = PropertyType::integer,
            .default_value = "5000",
            .minimum = 1},
           {.name = "Request Expiration",
            .summary = "A request that has waited this long is answered with 503.",
            .type = PropertyType::duration,
            .default_value = "1 min",
            .minimum = 1},
           {answers_abandoned,
            "Answers 500 as soon as a request's last flowfile has ended with no answer. Turn it off if the flow hands "
            "`http.context.identifier` to another system, and gets it back on a new flowfile. Not in NiFi.",
            PropertyType::boolean, "true"}},
      .example = R"({"Request Expiration": "10 sec"})",
      .provides = ContextMap::kind,
      .create_service = construct_service<StandardHttpContextMap>,
  };
}

}  // namespace sluice::http_module

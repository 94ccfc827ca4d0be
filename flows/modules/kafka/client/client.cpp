#include <algorithm>
#include <array>
#include <climits>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

#include <syslog.h>

#include <sluice/flows/modules/kafka/client/client.hpp>
#include <sluice/flows/modules/kafka/client/connection_health.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::kafka_module {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::size_t max_kept_warnings = 8;
constexpr auto destruction_wait = 500ms;

/// SaslHandshake, ApiVersions and SaslAuthenticate, which a broker answers for a client that it will not let in.
bool is_handshake(std::int16_t api_key) { return api_key == 17 || api_key == 18 || api_key == 36; }

}  // namespace

/// What librdkafka's callbacks reach. It lives as long as librdkafka's threads.
class Client::State {
 public:
  State(const ClientConfig& config, Callbacks callbacks)
      : callbacks_(std::move(callbacks)),
        fetch_token_(config.fetch_token),
        uses_scram_(config.get("sasl.mechanism").value_or("").starts_with("SCRAM")) {}

  void attach_to(rd_kafka_conf_t* config) {
    rd_kafka_conf_set_opaque(config, this);
    rd_kafka_conf_set_log_cb(config, log);
    rd_kafka_conf_set_error_cb(config, error);
    rd_kafka_conf_interceptor_add_on_new(config, "sluice", add_interceptors, this);
    if (callbacks_.on_rebalance) rd_kafka_conf_set_rebalance_cb(config, rebalance);
    if (callbacks_.on_offset_commit) rd_kafka_conf_set_offset_commit_cb(config, offset_commit);
    if (callbacks_.on_delivery) rd_kafka_conf_set_dr_msg_cb(config, delivery);
    if (fetch_token_) {
      rd_kafka_conf_set_oauthbearer_token_refresh_cb(config, refresh_token);
      rd_kafka_conf_enable_sasl_queue(config, 1);
    }
  }

  /// Waits for a callback that is running, and lets no other begin.
  void detach() {
    ending_.request_stop();
    const std::scoped_lock lock(callback_mutex_);
    callbacks_ = {};
  }

  std::exception_ptr take_exception() {
    const std::scoped_lock lock(callback_mutex_);
    return std::exchange(thrown_, nullptr);
  }

  std::deque<std::string> take_warnings() {
    const std::scoped_lock lock(warnings_mutex_);
    return std::exchange(warnings_, {});
  }

  ConnectionHealth health;

 private:
  static State& of(void* opaque) { return *static_cast<State*>(opaque); }

  /// Returns false if there is no such callback any more.
  template <class Callback, class... Arguments>
  bool invoke(const Callback& callback, const Arguments&... arguments) {
    const std::scoped_lock lock(callback_mutex_);
    if (!callback) return false;
    try {
      callback(arguments...);
    } catch (...) {
      if (!thrown_) thrown_ = std::current_exception();
    }
    return true;
  }

  static void rebalance(rd_kafka_t* handle, rd_kafka_resp_err_t code, rd_kafka_topic_partition_list_t* partitions,
                        void* opaque) {
    if (of(opaque).invoke(of(opaque).callbacks_.on_rebalance, code, partitions)) return;
    // The group's thread waits for an answer, and would keep the client from ending.
    const char* const protocol = rd_kafka_rebalance_protocol(handle);
    if (protocol == nullptr || std::string_view(protocol) != "COOPERATIVE") {
      rd_kafka_assign(handle, nullptr);
    } else if (code == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS) {
      const ErrorHandle ignored(rd_kafka_incremental_assign(handle, partitions));
    } else {
      const ErrorHandle ignored(rd_kafka_incremental_unassign(handle, partitions));
    }
  }

  static void offset_commit(rd_kafka_t* /*handle*/, rd_kafka_resp_err_t code, rd_kafka_topic_partition_list_t* offsets,
                            void* opaque) {
    of(opaque).invoke(of(opaque).callbacks_.on_offset_commit, code, offsets);
  }

  static void delivery(rd_kafka_t* /*handle*/, const rd_kafka_message_t* message, void* opaque) {
    of(opaque).invoke(of(opaque).callbacks_.on_delivery, *message);
  }

  static void log(const rd_kafka_t* handle, int level, const char* facility, const char* text) {
    if (handle == nullptr) return;
    State& state = of(rd_kafka_opaque(handle));
    if (std::string_view(facility) == "FAIL") {
      state.health.note_failure(state.reason_in(text));
    } else if (level <= LOG_WARNING && std::string_view(facility) != "CONFWARN") {
      const std::scoped_lock lock(state.warnings_mutex_);
      if (state.warnings_.size() == max_kept_warnings) state.warnings_.pop_front();
      state.warnings_.push_back(printable(text));
    }
  }

  /// Without this callback librdkafka would log each error a second time. A fatal one shows in is_broken().
  static void error(rd_kafka_t* /*handle*/, int /*code*/, const char* /*text*/, void* /*opaque*/) {}

  /// Without the times and counts, so that a failure that repeats has the same words.
  std::string reason_in(std::string_view text) const {
    std::string reason = printable(trim(text.substr(0, text.find(" (after "))));
    reason.resize(std::min(reason.size(), reason.find(" (average rtt")));
    const bool is_about_scram = uses_scram_ && reason.find("SASL authentication error") != std::string::npos;
    if (const std::string defect = is_about_scram ? scram_defect() : ""; !defect.empty()) reason += "; " + defect;
    return reason;
  }

  static rd_kafka_resp_err_t add_interceptors(rd_kafka_t* handle, const rd_kafka_conf_t* /*config*/, void* opaque,
                                              char* /*reason*/, std::size_t /*reason_size*/) {
    const auto on_state = [](rd_kafka_t*, std::int32_t, const char*, const char*, int, const char* name, void* state) {
      of(state).health.note_state(name);
      return RD_KAFKA_RESP_ERR_NO_ERROR;
    };
    const auto on_response = [](rd_kafka_t*, int, const char*, std::int32_t, std::int16_t api_key, std::int16_t,
                                std::int32_t, std::size_t, std::int64_t, rd_kafka_resp_err_t code, void* state) {
      if (code == RD_KAFKA_RESP_ERR_NO_ERROR && !is_handshake(api_key)) of(state).health.note_answer();
      return RD_KAFKA_RESP_ERR_NO_ERROR;
    };
    rd_kafka_interceptor_add_on_broker_state_change(handle, "sluice", on_state, opaque);
    return rd_kafka_interceptor_add_on_response_received(handle, "sluice", on_response, opaque);
  }

  /// After a failure librdkafka calls it again in 10 seconds.
  static void refresh_token(rd_kafka_t* handle, const char* /*config*/, void* opaque) {
    State& state = of(opaque);
    try {
      const BearerToken token = state.fetch_token_(state.ending_.get_token());
      std::vector<const char*> extensions;
      for (const auto& [name, value] : token.extensions)
        extensions.insert(extensions.end(), {name.c_str(), value.c_str()});
      std::array<char, 512> reason{};
      if (rd_kafka_oauthbearer_set_token(handle, token.value.c_str(), token.expires_epoch_ms, "sluice",
                                         extensions.data(), extensions.size(), reason.data(),
                                         reason.size()) != RD_KAFKA_RESP_ERR_NO_ERROR)
        throw Error("{}", reason.data());
    } catch (const std::exception& failure) {
      state.health.note_failure(fmt::format("cannot get an OAuth token: {}", failure.what()));
      rd_kafka_oauthbearer_set_token_failure(handle, "no token");
    }
  }

  /// Recursive, since a callback may make a call that runs another.
  std::recursive_mutex callback_mutex_;
  Callbacks callbacks_;
  std::exception_ptr thrown_;
  std::mutex warnings_mutex_;
  std::deque<std::string> warnings_;
  std::function<BearerToken(const std::stop_token&)> fetch_token_;
  std::stop_source ending_;
  bool uses_scram_;
};

int timeout_ms(Duration duration) {
  return static_cast<int>(
      std::clamp<std::int64_t>(std::chrono::ceil<std::chrono::milliseconds>(duration).count(), 0, INT_MAX));
}

// librdkafka blocks every signal in the threads that it starts, so they take none of the engine's.
Client::Client(const ClientConfig& config, Callbacks callbacks)
    : state_(std::make_shared<State>(config, std::move(callbacks))) {
  ClientConfig::Native native(nullptr, &rd_kafka_conf_destroy);
  try {
    native = config.to_native();
  } catch (const Error& error) {
    throw Outage("cannot make a Kafka client: {}", error.what());
  }
  state_->attach_to(native.get());

  const bool is_consumer = config.kind() == ClientKind::consumer;
  std::array<char, 512> reason{};
  rd_kafka_t* const handle =
      rd_kafka_new(is_consumer ? RD_KAFKA_CONSUMER : RD_KAFKA_PRODUCER, native.get(), reason.data(), reason.size());
  if (handle == nullptr) throw Outage("cannot make a Kafka client: {}", reason.data());
  static_cast<void>(native.release());  // NOLINT(bugprone-unused-return-value): the handle owns it now
  handle_.reset(handle, [state = state_](rd_kafka_t* ended) {
    rd_kafka_destroy_flags(ended, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
  });

  if (is_consumer) rd_kafka_poll_set_consumer(handle);
  if (config.fetch_token) check("fetch OAuth tokens", ErrorHandle(rd_kafka_sasl_background_callbacks_enable(handle)));
}

// librdkafka waits for a name lookup, for an offset commit and for the group's coordinator before it ends.
Client::~Client() {
  state_->detach();
  try {
    std::packaged_task<void()> destroy([handle = std::move(handle_)]() mutable { handle.reset(); });
    const std::future<void> destroyed = destroy.get_future();
    std::thread(std::move(destroy)).detach();
    destroyed.wait_for(destruction_wait);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): with no thread to be had, it has ended on this one
  }
}

std::string Client::outage() const { return state_->health.outage(); }

std::string Client::last_problem() const { return state_->health.last_problem(); }

void Client::forward_log(Step& step) {
  for (const std::string& warning : state_->take_warnings()) step.log(LogLevel::warn, "Kafka client: " + warning);
}

void Client::fail(std::string_view action, rd_kafka_resp_err_t code, std::string_view detail) const {
  std::array<char, 512> fatal_reason{};
  const rd_kafka_resp_err_t fatal_code = rd_kafka_fatal_error(get(), fatal_reason.data(), fatal_reason.size());
  const bool is_fatal = fatal_code != RD_KAFKA_RESP_ERR_NO_ERROR || severity_of(code) == Severity::fatal;
  if (code == RD_KAFKA_RESP_ERR__FATAL && fatal_code != RD_KAFKA_RESP_ERR_NO_ERROR) {
    code = fatal_code;
    detail = fatal_reason.data();
  }
  std::string message = fmt::format("cannot {}: {}", action, describe(code, detail));
  if (!is_fatal && severity_of(code) == Severity::refusal) throw Refusal(message, code);
  // A code from a broker shows that the connection is not the cause.
  const bool is_local = code < RD_KAFKA_RESP_ERR__END;
  if (const std::string problem = is_local ? last_problem() : ""; !problem.empty()) message += ": " + problem;
  throw ClientOutage(message, code, is_fatal);
}

void Client::check(std::string_view action, rd_kafka_resp_err_t code) const {
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) fail(action, code);
}

void Client::check(std::string_view action, const ErrorHandle& error) const {
  if (error) fail(action, rd_kafka_error_code(error.get()), rd_kafka_error_string(error.get()));
}

bool Client::is_broken() const { return rd_kafka_fatal_error(get(), nullptr, 0) != RD_KAFKA_RESP_ERR_NO_ERROR; }

void Client::rethrow() {
  if (const std::exception_ptr thrown = state_->take_exception()) std::rethrow_exception(thrown);
  if (is_broken()) fail("go on with this Kafka client", RD_KAFKA_RESP_ERR__FATAL);
}

bool Client::close_consumer(Duration limit) {
  const auto deadline = Clock::now() + limit;
  if (state_->health.is_cut_off()) return false;
  const QueueHandle queue(rd_kafka_queue_new(get()));
  if (ErrorHandle(rd_kafka_consumer_close_queue(get(), queue.get()))) return rd_kafka_consumer_closed(get()) != 0;
  while (rd_kafka_consumer_closed(get()) == 0) {
    if (Clock::now() >= deadline || state_->health.is_cut_off()) return false;
    const MessageHandle dropped(rd_kafka_consume_queue(queue.get(), 5));
  }
  return true;
}

}  // namespace sluice::kafka_module

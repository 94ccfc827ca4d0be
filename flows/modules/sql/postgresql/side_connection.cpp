#include <sluice/flows/modules/sql/postgresql/side_connection.hpp>

namespace sluice::sql_module::postgresql {
namespace {

using Clock = std::chrono::steady_clock;

/// After a failure, it is not tried again for this many times as long as the failure took.
constexpr int pause_factor = 3;

}  // namespace

std::optional<Rows> SideConnection::query(const Session& main, const std::string& sql) {
  {
    std::unique_lock lock(mutex_);
    if (!freed_.wait(lock, main.stop_token(), [&] { return !is_in_use_; })) throw Stopped();
    is_in_use_ = true;
  }
  const auto release = [](SideConnection* side) {
    const std::scoped_lock lock(side->mutex_);
    side->is_in_use_ = false;
    side->freed_.notify_all();
  };
  const std::unique_ptr<SideConnection, decltype(release)> turn(this, release);
  return query_alone(main, sql);
}

std::optional<Rows> SideConnection::query_alone(const Session& main, const std::string& sql) {
  const Clock::time_point start = Clock::now();
  if (start < next_attempt_) return std::nullopt;
  const Settings& settings = main.settings();
  const CallLimits limits{main.stop_token(), settings.connect_timeout};
  // After any failure it is closed, and so never left within a transaction.
  std::unique_ptr<Session> session = std::move(session_);
  try {
    if (!session || session->endpoint() != main.endpoint() || session->is_broken()) {
      session.reset();
      session = std::make_unique<Session>(log_in(settings, main.endpoint(), limits.stop), settings, limits.stop);
    }
    session->start_call(limits);
    Rows rows = session->query(sql);
    session_ = std::move(session);
    return rows;
  } catch (const Outage&) {
    next_attempt_ = Clock::now() + pause_factor * (Clock::now() - start);
    return std::nullopt;
  }
}

}  // namespace sluice::sql_module::postgresql

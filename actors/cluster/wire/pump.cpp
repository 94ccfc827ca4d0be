#include <sluice/actors/cluster/wire/pump.hpp>
#include <sluice/flows/base/error.hpp>

namespace sluice::wire {
namespace {

/// After this many, other links and the other direction get the thread.
constexpr int pieces_per_turn = 4;

}  // namespace

Pump::Pump(EventLoop& loop, std::unique_ptr<TlsStream> secure, Socket plain, ByteCounts& counts, Failure on_ended)
    : secure_(std::move(secure)),
      plain_(std::move(plain)),
      secure_watch_(loop, secure_->socket()),
      plain_watch_(loop, plain_),
      counts_(counts),
      on_ended_(std::move(on_ended)) {}

Pump::~Pump() {
  if (is_backed_up_) secure_->socket().close_abruptly();
}

void Pump::start() {
  take_turn(&Pump::carry_in);
  take_turn(&Pump::carry_out);
}

Task Pump::turn(Direction direction) {
  return [this, direction] { take_turn(direction); };
}

void Pump::take_turn(Direction direction) {
  if (!on_ended_) return;
  try {
    (this->*direction)();
  } catch (const Error& error) {
    std::exchange(on_ended_, {})(error.what());
  }
  const std::uint64_t sent = secure_->bytes_sent();
  const std::uint64_t received = secure_->bytes_received();
  counts_.sent += sent - std::exchange(counted_sent_, sent);
  counts_.received += received - std::exchange(counted_received_, received);
}

void Pump::carry_in() {
  for (int piece = 0; piece < pieces_per_turn; ++piece) {
    if (undelivered_.empty()) undelivered_ = secure_->decrypt(*inward_);
    if (undelivered_.empty()) {
      if (!secure_->receive()) return secure_watch_.when_readable(turn(&Pump::carry_in));
      undelivered_ = secure_->decrypt(*inward_);
    }
    if (!undelivered_.empty()) undelivered_.remove_prefix(plain_.send(undelivered_));
    if (!undelivered_.empty()) break;
  }
  plain_watch_.when_writable(turn(&Pump::carry_in));
}

void Pump::carry_out() {
  for (int piece = 0;; ++piece) {
    is_backed_up_ = !secure_->flush();
    if (is_backed_up_ || piece == pieces_per_turn) return secure_watch_.when_writable(turn(&Pump::carry_out));
    const std::size_t size = plain_.receive(*outward_);
    if (size == 0) return plain_watch_.when_readable(turn(&Pump::carry_out));
    secure_->encrypt({outward_->data(), size});
  }
}

}  // namespace sluice::wire

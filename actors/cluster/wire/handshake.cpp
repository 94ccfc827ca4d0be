#include <sluice/actors/cluster/wire/handshake.hpp>
#include <sluice/flows/base/error.hpp>

namespace sluice::wire {

Handshake::Handshake(EventLoop& loop, std::unique_ptr<TlsStream> stream, Duration timeout, Secured on_done,
                     Failure on_failed)
    : stream_(std::move(stream)),
      watch_(std::in_place, loop, stream_->socket()),
      deadline_(loop),
      on_done_(std::move(on_done)),
      on_failed_(std::move(on_failed)) {
  deadline_->start(timeout, [this, timeout] { fail("it did not finish the handshake within " + to_text(timeout)); });
  watch_->when_writable([this] { go_on(); });
}

void Handshake::go_on() {
  try {
    if (!exchange()) return;
  } catch (const Error& error) {
    return fail(error.what());
  }
  watch_.reset();
  deadline_.reset();
  std::exchange(on_done_, {})(std::move(stream_));
}

bool Handshake::exchange() {
  // One read a turn, so that a client that never stops cannot keep the thread.
  const bool is_done = stream_->shake_hands() || (stream_->receive() && stream_->shake_hands());
  if (!stream_->flush()) {
    watch_->when_writable([this] { go_on(); });
    return false;
  }
  if (!is_done) watch_->when_readable([this] { go_on(); });
  return is_done;
}

void Handshake::fail(const std::string& reason) {
  watch_.reset();
  deadline_.reset();
  std::exchange(on_failed_, {})(reason);
}

}  // namespace sluice::wire

#include <algorithm>
#include <array>
#include <cerrno>
#include <sstream>
#include <system_error>
#include <utility>

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <sluice/flows/modules/script/host/channel.hpp>
#include <sluice/flows/modules/script/host/launch.hpp>
#include <sluice/flows/modules/script/host/worker_process.hpp>
#include <sluice/flows/sdk/secrets.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::script_module {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::size_t read_bytes = std::size_t{256} << 10U;
constexpr Duration stop_limit = 5s;

Reply read_reply(FrameReader& fields) {
  Reply reply;
  try {
    reply.body = json::parse(fields.str());
  } catch (const Error& error) {
    throw ProtocolError(fmt::format("a reply is not JSON: {}", error.what()));
  }
  if (reply.body.object() == nullptr) throw ProtocolError("a reply is not a JSON object");
  reply.payload = fields.str();
  const json::Value* error = reply.body.find("error");
  if (error == nullptr) return reply;
  const json::Value* outage = reply.body.find("outage");
  if (outage != nullptr && outage->is_true()) throw Outage(std::string(error->text()));
  throw Error(std::string(error->text()));
}

}  // namespace

Channel::Channel(Worker worker, Sharing sharing, const std::stop_token& stop)
    : worker_(std::move(worker)), wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (wake_.number() < 0) throw Outage("cannot connect to a worker: {}", std::generic_category().message(errno));
  process_ = worker_.process(sharing, stop);
  socket_ = process_->connect();
}

Channel::~Channel() {
  if (is_broken_ || is_waiting_ || is_at_end_) return;
  // The worker closes its side when it has stopped the components.
  shutdown(socket_.number(), SHUT_WR);
  std::array<char, 4096> ignored{};
  for (const auto deadline = Clock::now() + stop_limit; Clock::now() < deadline;) {
    pollfd watched{socket_.number(), POLLIN, 0};
    if (poll(&watched, 1, os::millis_until(deadline)) > 0 && recv(watched.fd, ignored.data(), ignored.size(), 0) <= 0)
      break;
  }
}

void Channel::send() {
  const std::string_view bytes = out_.pending();
  if (bytes.empty()) return;
  const ssize_t count = ::send(socket_.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  // After any other error the worker has gone, and receiving will say how.
  if (count < 0 && (errno == EAGAIN || errno == EINTR || errno == ENOBUFS || errno == ENOMEM)) return;
  out_.consume(count < 0 ? bytes.size() : static_cast<std::size_t>(count));
}

std::optional<Frame> Channel::buffered_frame() {
  const std::string_view bytes = in_.view().substr(in_consumed_);
  if (bytes.size() < sizeof(std::uint32_t)) return std::nullopt;
  FrameReader reader(bytes);
  const std::size_t length = reader.u32();
  if (length == 0 || length > max_frame_bytes) {
    is_broken_ = true;
    throw ProtocolError(fmt::format("a frame has {} bytes", length));
  }
  if (reader.rest().size() < length) return std::nullopt;
  in_consumed_ += sizeof(std::uint32_t) + length;
  const auto type = static_cast<FrameType>(reader.u8());
  return Frame{type, FrameReader(reader.raw(length - 1))};
}

bool Channel::read_some() {
  if (in_consumed_ > 0) {
    const std::string_view rest = in_.view().substr(std::exchange(in_consumed_, 0));
    if (in_.capacity() > 16 * read_bytes && rest.size() < read_bytes) {
      in_ = ByteBuffer(rest);
    } else {
      std::copy(rest.begin(), rest.end(), in_.data());
      in_.truncate(rest.size());
    }
  }
  const std::size_t size = in_.size();
  const ssize_t count = recv(socket_.number(), in_.extend(read_bytes), read_bytes, 0);
  is_at_end_ = count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
  in_.truncate(size + static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  return count > 0;
}

std::optional<Frame> Channel::try_receive(const std::stop_token& stop, Duration patience) {
  is_waiting_ = true;
  if (stop.stop_requested()) throw Stopped();
  send();
  std::optional<Frame> frame = buffered_frame();
  if (!frame) {
    const std::stop_callback on_stop(stop, [&] { eventfd_write(wake_.number(), 1); });
    for (auto deadline = Clock::now() + patience; !frame; frame = buffered_frame()) {
      if (is_at_end_) throw process_->explain_end();
      const short events = out_.pending().empty() ? POLLIN : POLLIN | POLLOUT;
      std::array<pollfd, 3> watched{
          {{socket_.number(), events, 0}, {process_->exit_descriptor(), POLLIN, 0}, {wake_.number(), POLLIN, 0}}};
      const int ready = poll(watched.data(), watched.size(), os::millis_until(deadline));
      if (stop.stop_requested()) throw Stopped();
      if (ready == 0) break;
      if (eventfd_t earlier_stop = 0; watched[2].revents != 0) eventfd_read(wake_.number(), &earlier_stop);
      send();
      // A process that the worker has forked may keep the socket open after the worker's end.
      const bool has_exited = watched[1].revents != 0;
      if ((has_exited || (watched[0].revents & ~POLLOUT) != 0) && !read_some() && has_exited) is_at_end_ = true;
      if (watched[0].revents != 0) deadline = Clock::now() + patience;
    }
  }
  is_waiting_ = false;
  return frame;
}

Frame Channel::receive(const std::stop_token& stop, std::optional<Duration> patience) {
  const Duration limit = patience.value_or(worker_.patience());
  if (const auto frame = try_receive(stop, limit)) return *frame;
  is_broken_ = true;
  const std::string silence = fmt::format("made no progress for {}", to_text(limit));
  const std::string place = process_->kill_silent("other code in it " + silence);
  throw WorkerEnded(WorkerEnded::Cause::silent,
                    fmt::format("{} {} and was killed{}; if the code needs longer, raise settings.workers.timeout",
                                title_of(worker_.kind()), silence, place));
}

Reply Channel::request(const json::Value& body, const std::stop_token& stop, const FrameHandler& handle,
                       std::string_view payload, std::optional<Duration> patience) {
  out_.begin(FrameType::request).str(json::serialize(body)).str(payload).end();
  for (;;) {
    Frame frame = receive(stop, patience);
    if (frame.type == FrameType::reply) return read_reply(frame.fields);
    if (frame.type == FrameType::dying) {
      frame.fields.raw(frame.fields.count() * sizeof(std::uint64_t));
      kill();
      throw WorkerEnded(WorkerEnded::Cause::ended, std::string(frame.fields.str()));
    }
    handle ? handle(frame) : handle_unasked(frame);
  }
}

void Channel::handle_unasked(Frame& frame) {
  if (frame.type == FrameType::log) {
    if (frame.fields.u8() >= static_cast<std::uint8_t>(LogLevel::info)) process_->add_output(frame.fields.str());
  } else if (frame.type >= FrameType::read) {
    out_.begin(FrameType::refusal).u8(0).str("that is possible only while the flow runs").end();
  } else {
    throw ProtocolError(fmt::format("it answered a request with a frame of type {}", static_cast<int>(frame.type)));
  }
}

void Channel::kill() {
  is_broken_ = true;
  process_->kill("other code in it ended it");
}

bool Channel::has_ended() const { return is_at_end_ || process_->has_ended(); }

void Channel::log_output(Step& step) {
  const std::string output = process_->take_output();
  if (output.empty()) return;
  // A secret may have several lines, so they are masked together.
  std::istringstream lines(step.redactor().message(output));
  for (std::string line; std::getline(lines, line);) {
    if (!trim(line).empty()) step.log(LogLevel::info, fmt::format("{} printed: {}", title_of(worker_.kind()), line));
  }
}

void log_frame(FrameReader& fields, Step& step) {
  const auto level = static_cast<LogLevel>(std::min(fields.u8(), static_cast<std::uint8_t>(LogLevel::error)));
  if (step.logs(level)) step.log(level, fields.str());
}

}  // namespace sluice::script_module

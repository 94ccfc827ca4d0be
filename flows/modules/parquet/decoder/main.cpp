// The program parquet-decoder, which talks to the reader over the socket that is its standard input: see channel.hpp.

#include <algorithm>
#include <csignal>
#include <memory>

#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include <sluice/flows/modules/parquet/channel.hpp>
#include <sluice/flows/modules/parquet/decoder/file_decoding.hpp>
#include <sluice/flows/modules/parquet/duckdb_instance.hpp>
#include <sluice/flows/sdk/errors.hpp>

namespace sluice::parquet_module {
namespace {

constexpr int reader_socket = STDIN_FILENO;

constexpr std::uint64_t least_read_bytes = std::uint64_t{16} << 10U;

/// Ends the process if it uses this much processor time from now on, as a decoder that a damaged page sends into an
/// endless loop would.
void restart_time_limit() {
  const itimerval limit{.it_value = {.tv_sec = 60}};
  setitimer(ITIMER_PROF, &limit, nullptr);
}

/// The reader's content. It keeps the bytes that came last.
class RemoteFile final : public ContentFile {
 public:
  explicit RemoteFile(std::string_view first_bytes) : window_(first_bytes) {}

  std::uint64_t id() const override { return 0; }

  void read(std::uint64_t offset, std::span<char> buffer) const override {
    if (offset < start_ || offset - start_ + buffer.size() > window_.size()) {
      std::string request;
      put_number(offset, request);
      put_number(std::max<std::uint64_t>(buffer.size(), least_read_bytes), request);
      send_message(reader_socket, MessageKind::read, request);
      receive_message(reader_socket, window_);
      start_ = offset;
      restart_time_limit();
    }
    window_.copy(buffer.data(), buffer.size(), offset - start_);
  }

 private:
  mutable std::uint64_t start_ = 0;
  mutable std::string window_;
};

void decode(std::string_view request) {
  const std::uint64_t size = take_number(request);
  thrift::FileMetaData footer;
  parse_thrift(take_bytes(request, take_number(request)), footer);
  const Content content(Slice{std::make_shared<RemoteFile>(request), 0, size});
  restart_time_limit();
  decode_file(content, std::move(footer), [](std::string_view batch) {
    send_message(reader_socket, MessageKind::rows, batch);
    restart_time_limit();
  });
}

/// Returns after a file that could not be decoded, since that may have left the process's memory damaged.
void serve() {
  duckdb_context();
  send_message(reader_socket, MessageKind::ready);
  try {
    for (std::string request; receive_message(reader_socket, request) == MessageKind::open;) {
      decode(request);
      send_message(reader_socket, MessageKind::end);
    }
  } catch (const Error& error) {
    send_message(reader_socket, MessageKind::error, error.what());
  } catch (const ChannelClosed&) {
    throw;
  } catch (const std::exception& exception) {
    send_message(reader_socket, MessageKind::error, duckdb_message(exception));
  }
}

}  // namespace
}  // namespace sluice::parquet_module

int main() {
  // A service manager signals all processes at once, and this one is needed until the engine has closed the socket.
  static_cast<void>(std::signal(SIGTERM, SIG_IGN));
  const rlimit none{};
  setrlimit(RLIMIT_CORE, &none);
  try {
    sluice::parquet_module::serve();
  } catch (...) {
    _exit(1);
  }
  _exit(0);
}

#include <filesystem>
#include <map>
#include <optional>

#include <openssl/ssl.h>

#include <sluice/actors/cluster/wire/handshake.hpp>
#include <sluice/actors/cluster/wire/pump.hpp>
#include <sluice/actors/cluster/wire/tls_tunnel.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/net/openssl.hpp>

namespace sluice::wire {
namespace {

constexpr Duration handshake_limit = std::chrono::seconds(4);

/// With no descriptors left the listener stays readable, and trying again at once would spin.
constexpr Duration pause_after_failure = std::chrono::milliseconds(100);

std::shared_ptr<SSL_CTX> client_context(const TlsClientFiles& files) {
  std::shared_ptr<SSL_CTX> owner(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  SSL_CTX* context = owner.get();
  const auto require = [](bool is_done, std::string_view what) {
    if (!is_done) throw Error("TLS cannot be set up with {}: {}", what, net::openssl_reason());
  };
  require(context != nullptr && SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) == 1, "this OpenSSL");
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  if (files.authorities.empty()) {
    require(SSL_CTX_set_default_verify_paths(context) == 1, "the system's authorities");
  } else {
    require(SSL_CTX_load_verify_file(context, files.authorities.c_str()) == 1, files.authorities);
    // Whatever is in that file is trusted, and not only roots.
    X509_STORE_set_flags(SSL_CTX_get_cert_store(context), X509_V_FLAG_PARTIAL_CHAIN);
  }
  if (files.certificate.empty()) return owner;
  // Without this, OpenSSL would ask at the terminal for the password of an encrypted key.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });
  require(SSL_CTX_use_certificate_chain_file(context, files.certificate.c_str()) == 1, files.certificate);
  require(SSL_CTX_use_PrivateKey_file(context, files.key.c_str(), SSL_FILETYPE_PEM) == 1, files.key);
  return owner;
}

/// Whether one of this process's sockets is connected from `client` to `port`.
bool is_of_this_process(const HostPort& client, std::uint16_t port) {
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", unreadable)) {
    const auto descriptor = static_cast<int>(parse_integer(entry.path().filename().native()).value_or(-1));
    SocketAddress near;
    SocketAddress far;
    if (getsockname(descriptor, reinterpret_cast<sockaddr*>(&near.bytes), &near.size) != 0 ||
        getpeername(descriptor, reinterpret_cast<sockaddr*>(&far.bytes), &far.size) != 0) {
      continue;
    }
    const HostPort own = near.numeric();
    if (own.host == client.host && own.port == client.port && far.numeric().port == port) return true;
  }
  if (unreadable) throw Error("cannot read /proc/self/fd: {}", unreadable.message());
  return false;
}

}  // namespace

/// One server's port and connections. It belongs to the loop's thread, but for its port and its failure.
class TlsTunnel::Forwarder {
 public:
  Forwarder(TlsTunnel& tunnel, HostPort server)
      : tunnel_(tunnel),
        server_(std::move(server)),
        listener_(Socket::listen_on(Lookup::first({"127.0.0.1", 0}))),
        port_(listener_.port()),
        watch_(tunnel.loop_, listener_),
        pause_(tunnel.loop_) {}

  std::uint16_t port() const { return port_; }
  const std::string& failure() const { return failure_; }

  void listen() {
    watch_.when_readable([this] { accept(); });
  }

 private:
  struct Link {
    explicit Link(Socket client) : plain(std::move(client)) {}

    Socket plain;
    std::optional<Lookup> lookup;
    std::optional<Handshake> handshake;
    std::optional<Pump> pump;
  };

  void accept() {
    try {
      SocketAddress address;
      std::optional<Socket> client = listener_.accept(address);
      if (client && is_of_this_process(address.numeric(), port_)) look_up(*std::move(client));
      listen();
    } catch (const Error& error) {
      note_failure(error.what());
      pause_.start(pause_after_failure, [this] { listen(); });
    }
  }

  void look_up(Socket client) {
    const std::uint64_t number = ++last_number_;
    const auto on_found = [this, number](const std::vector<SocketAddress>& found) {
      addresses_ = found;
      connect(number);
    };
    // While DNS fails, the server is most likely where it was.
    const auto on_failed = [this, number](const std::string& reason) {
      addresses_.empty() ? end(number, reason) : connect(number);
    };
    links_.try_emplace(number, std::move(client))
        .first->second.lookup.emplace(tunnel_.loop_, server_, on_found, on_failed);
  }

  void connect(std::uint64_t number) {
    const Failure on_failed = [this, number](const std::string& reason) { end(number, reason); };
    try {
      Socket socket = Socket::connect_to(addresses_[(number - 1) % addresses_.size()]);
      links_.at(number).handshake.emplace(
          tunnel_.loop_, std::make_unique<TlsStream>(std::move(socket), *tunnel_.context_, server_.host),
          handshake_limit, [this, number](std::unique_ptr<TlsStream> stream) { carry(number, std::move(stream)); },
          on_failed);
    } catch (const Error& error) {
      on_failed(error.what());
    }
  }

  void carry(std::uint64_t number, std::unique_ptr<TlsStream> stream) {
    const Failure on_ended = [this, number](const std::string& reason) { end(number, reason); };
    try {
      Link& link = links_.at(number);
      link.pump.emplace(tunnel_.loop_, std::move(stream), std::move(link.plain), counts_, on_ended).start();
    } catch (const Error& error) {
      on_ended(error.what());
    }
  }

  void end(std::uint64_t number, const std::string& reason) {
    note_failure(reason);
    // A pump must outlast its own call of this.
    tunnel_.loop_.post([this, number] { links_.erase(number); });
  }

  void note_failure(const std::string& reason) {
    const std::lock_guard lock(tunnel_.failures_mutex_);
    failure_ = fmt::format("{}:{}: {}", server_.host, server_.port, reason);
  }

  TlsTunnel& tunnel_;
  const HostPort server_;
  const Socket listener_;
  const std::uint16_t port_;
  Watch watch_;
  Timer pause_;
  std::vector<SocketAddress> addresses_;
  ByteCounts counts_;
  std::map<std::uint64_t, Link> links_;
  std::uint64_t last_number_ = 0;
  std::string failure_;
};

TlsTunnel::TlsTunnel(const std::vector<HostPort>& servers, const TlsClientFiles& files)
    : context_(client_context(files)), loop_("tls-tunnel", [](const std::string& /*reason*/) {}) {
  for (const HostPort& server : servers) forwarders_.push_back(std::make_unique<Forwarder>(*this, server));
  loop_.post([this] {
    for (const auto& forwarder : forwarders_) forwarder->listen();
  });
}

TlsTunnel::~TlsTunnel() { loop_.stop(); }

std::vector<std::uint16_t> TlsTunnel::ports() const {
  std::vector<std::uint16_t> ports;
  ports.reserve(forwarders_.size());
  for (const auto& forwarder : forwarders_) ports.push_back(forwarder->port());
  return ports;
}

std::string TlsTunnel::failures() const {
  const std::lock_guard lock(failures_mutex_);
  std::string text;
  for (const auto& forwarder : forwarders_) {
    if (!forwarder->failure().empty()) text += (text.empty() ? "" : "; ") + forwarder->failure();
  }
  return text;
}

}  // namespace sluice::wire

// The client library's blocking calls can be neither bounded nor cut short, so each call is made in its asynchronous
// form and awaited here. The library runs completions and watchers on one thread, in the server's order. That is why
// what has been watched can be cached until the next event without missing a change.

#include <algorithm>
#include <array>
#include <atomic>
#include <condition_variable>
#include <future>
#include <map>
#include <mutex>
#include <span>
#include <thread>

#include <openssl/evp.h>
#include <openssl/sha.h>

#define THREADED
#include <zookeeper/zookeeper.h>

#include <sluice/actors/cluster/coordination/zookeeper.hpp>
#include <sluice/actors/cluster/wire/tls_tunnel.hpp>
#include <sluice/flows/base/error.hpp>

namespace sluice::coordination {
namespace {

constexpr Duration closing_limit = std::chrono::milliseconds(400);
constexpr Duration giving_up_delay = std::chrono::milliseconds(100);

std::string password_of(const ClusterAddress& address) { return "sluice:" + address.secret; }

/// How an access list names those who know the password.
std::string digest_id(const std::string& password) {
  std::array<unsigned char, SHA_DIGEST_LENGTH> hash{};
  EVP_Digest(password.data(), password.size(), hash.data(), nullptr, EVP_sha1(), nullptr);
  std::array<unsigned char, std::size_t{2} * SHA_DIGEST_LENGTH> base64{};
  const int size = EVP_EncodeBlock(base64.data(), hash.data(), hash.size());
  return password.substr(0, password.find(':') + 1).append(base64.begin(), base64.begin() + size);
}

/// What the library is to connect to.
std::string hosts_through(const wire::TlsTunnel& tunnel) {
  std::string hosts;
  for (const std::uint16_t port : tunnel.ports())
    hosts += fmt::format("{}127.0.0.1:{}", hosts.empty() ? "" : ",", port);
  return hosts;
}

}  // namespace

class ZooKeeper::Client {
 public:
  using Clock = std::chrono::steady_clock;

  struct Call {
    Client& client;
    std::string path;
    bool watches = false;

    std::optional<int> code;
    Found znode;
    std::vector<std::string> names;
    std::vector<zoo_op_result_t> results;
  };
  using Held = std::shared_ptr<Call>;

  Client(ClusterAddress cluster, Duration timeout, std::function<void()> on_change)
      : address(std::move(cluster)),
        root("/" + address.name),
        on_change_(std::move(on_change)),
        call_timeout_(timeout) {
    static std::once_flag silenced;
    // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the library takes zero for no log
    std::call_once(silenced, [] { zoo_set_debug_level(ZooLogLevel{}); });
    const auto millis = std::min<std::int64_t>(timeout / std::chrono::milliseconds(1), INT32_MAX);
    // Debian's build of the library has no TLS.
    const std::string hosts =
        address.tls ? hosts_through(tunnel_.emplace(address.servers(), *address.tls)) : address.hosts;
    handle = zookeeper_init(hosts.c_str(), on_event, static_cast<int>(millis), nullptr, this, 0);
    if (handle == nullptr) throw Outage("cannot find ZooKeeper at {}: check the names of the hosts", address.hosts);
    // By default it looks the names up before each read and write, and sends no heartbeat while that fails.
    zoo_set_servers_resolution_delay(handle, -1);
  }
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client() { zookeeper_close(handle); }

  void stop_notifying() {
    const std::lock_guard lock(mutex);
    on_change_ = nullptr;
  }

  bool is_ready() const { return has_password_ && zoo_state(handle) == ZOO_CONNECTED_STATE; }

  /// `submit` gets the call, and what to pass to the completion. Only refusals that callers expect are returned.
  Held ask(std::string path, bool watches, const std::function<int(Call&, const void*)>& submit) {
    if (!is_ready()) throw unreachable();
    Held call = std::make_shared<Call>(Call{*this, std::move(path), watches});
    auto* for_completion = new Held(call);
    if (submit(*call, for_completion) != ZOK) {
      delete for_completion;
      throw unreachable();
    }
    if (!await(call_timeout_, [&] { return call->code.has_value(); })) throw unreachable();
    const int code = *call->code;
    if (code == ZOK || code == ZNONODE || code == ZNODEEXISTS || code == ZBADVERSION) return call;
    if (code == ZNOAUTH || code == ZAUTHFAILED) {
      throw Error(
          "ZooKeeper at {} refuses access to {}: zookeeper.secret is not the one that this cluster was made "
          "with, or the name is another's",
          address.hosts, root);
    }
    throw Outage("no answer from ZooKeeper at {}: {}", address.hosts, zerror(code));
  }

  bool await(Duration limit, const std::function<bool()>& is_done) {
    const Clock::time_point deadline = Clock::now() + limit;
    std::unique_lock lock(mutex);
    while (!is_done()) {
      const Clock::time_point until = std::min(deadline, final_deadline);
      if (Clock::now() >= until) return false;
      changed.wait_until(lock, until);
    }
    return true;
  }

  Outage unreachable() const {
    const std::string failures = tunnel_ ? tunnel_->failures() : "";
    return {"no answer from ZooKeeper at {}{}{}", address.hosts, tunnel_ ? " over TLS" : "",
            failures.empty() ? "" : " (" + failures + ")"};
  }

  static void on_done(int code, const void* held) {
    complete(code, held, [](Call&) {});
  }
  static void on_name(int code, const char*, const void* held) { on_done(code, held); }

  static void on_status(int code, const Stat*, const void* held) {
    complete(code, held, [&](Call& call) {
      if (code == ZNONODE) call.client.znodes[call.path] = nullptr;
    });
  }

  static void on_data(int code, const char* data, int size, const Stat* status, const void* held) {
    complete(code, held, [&](Call& call) {
      if (code != ZOK) return;
      call.znode = std::make_shared<Znode>(Znode{size > 0 ? std::string(data, static_cast<std::size_t>(size)) : "",
                                                 status->version, status->ephemeralOwner});
      if (call.watches) call.client.znodes[call.path] = call.znode;
    });
  }

  static void on_children(int code, const String_vector* names, const void* held) {
    complete(code, held, [&](Call& call) {
      if (code != ZOK) return;
      call.names.assign(names->data, names->data + names->count);
      if (call.watches) call.client.listings[call.path] = call.names;
    });
  }

  static void on_rights(int code, ACL_vector* rights, Stat*, const void* held) {
    complete(code, held, [&](Call& call) {
      if (code != ZOK) return;
      for (const ACL& right : std::span(rights->data, static_cast<std::size_t>(rights->count)))
        call.names.emplace_back(right.id.scheme);
    });
  }

  Held get(const std::string& path, bool watches) {
    return ask(root + path, watches, [&](Call& call, const void* held) {
      return zoo_aget(handle, call.path.c_str(), watches ? 1 : 0, on_data, held);
    });
  }

  Held list(const std::string& path, bool watches) {
    return ask(root + path, watches, [&](Call& call, const void* held) {
      return zoo_aget_children(handle, call.path.c_str(), watches ? 1 : 0, on_children, held);
    });
  }

  template <class Value>
  std::optional<Value> cached(const std::map<std::string, Value>& cache, const std::string& path) {
    if (!is_ready()) throw unreachable();
    const std::lock_guard lock(mutex);
    const auto found = cache.find(root + path);
    return found != cache.end() ? std::optional(found->second) : std::nullopt;
  }

  const ClusterAddress address;
  const std::string root;
  zhandle_t* handle = nullptr;

  std::mutex mutex;
  std::condition_variable changed;
  Clock::time_point final_deadline = Clock::time_point::max();
  std::map<std::string, Found> znodes;
  std::map<std::string, std::vector<std::string>> listings;

 private:
  static void complete(int code, const void* held, const std::function<void(Call&)>& take_result) {
    const std::unique_ptr<const Held> owner(static_cast<const Held*>(held));
    Call& call = **owner;
    const std::lock_guard lock(call.client.mutex);
    take_result(call);
    call.code = code;
    call.client.changed.notify_all();
  }

  /// The library refuses the password between two attempts to connect. Once it has it, it sends it ahead of all else
  /// on each connection.
  void give_password(zhandle_t* connected) {
    const std::string password = password_of(address);
    has_password_ =
        zoo_add_auth(connected, "digest", password.data(), static_cast<int>(password.size()), nullptr, nullptr) == ZOK;
  }

  static void on_event(zhandle_t* source, int type, int state, const char* path, void* context) {
    Client& client = *static_cast<Client*>(context);
    if (state == ZOO_CONNECTED_STATE && !client.has_password_) client.give_password(source);
    const std::lock_guard lock(client.mutex);
    if (type == ZOO_SESSION_EVENT) {
      client.znodes.clear();
      client.listings.clear();
    } else {
      client.znodes.erase(path);
      client.listings.erase(path);
    }
    client.changed.notify_all();
    if (client.on_change_) client.on_change_();
  }

  std::optional<wire::TlsTunnel> tunnel_;
  std::function<void()> on_change_;
  const Duration call_timeout_;
  std::atomic<bool> has_password_ = false;
};

ZooKeeper::ZooKeeper(ClusterAddress address, Duration timeout, std::function<void()> on_change)
    : client_(std::make_unique<Client>(std::move(address), timeout, std::move(on_change))) {}

ZooKeeper::~ZooKeeper() {
  client_->stop_notifying();
  // The library waits 1.5 s for a silent server to confirm, which is more than a stopping process has.
  std::packaged_task<void()> close([client = std::move(client_)]() mutable { client.reset(); });
  const std::future<void> closed = close.get_future();
  std::thread closer(std::move(close));
  closed.wait_for(closing_limit) == std::future_status::ready ? closer.join() : closer.detach();
}

const ClusterAddress& ZooKeeper::address() const { return client_->address; }
bool ZooKeeper::is_connected() const { return client_->is_ready(); }
bool ZooKeeper::has_expired() const { return is_unrecoverable(client_->handle) != ZOK; }
std::int64_t ZooKeeper::session() const { return zoo_client_id(client_->handle)->client_id; }
Duration ZooKeeper::timeout() const { return std::chrono::milliseconds(zoo_recv_timeout(client_->handle)); }

std::string ZooKeeper::why_unreachable() const { return client_->unreachable().what(); }

void ZooKeeper::await_connection(Duration limit, const std::function<bool()>& gives_up) {
  const Client::Clock::time_point deadline = Client::Clock::now() + limit;
  const Duration slice = gives_up ? giving_up_delay : limit;
  do {
    if (client_->await(slice, [this] { return is_connected(); })) return;
  } while (gives_up && !gives_up() && Client::Clock::now() < deadline);
  throw Outage("{} within {}: check that {}", why_unreachable(), to_text(limit),
               address().tls ? "this is its secureClientPort, that zookeeper-ca.pem among the credentials has its "
                               "authority, and that it trusts ca.pem. For a ZooKeeper without TLS on a private "
                               "network, add --private-network"
                             : "it runs there");
}

void ZooKeeper::limit_waits(Duration grace) {
  const std::lock_guard lock(client_->mutex);
  client_->final_deadline = std::min(client_->final_deadline, Client::Clock::now() + grace);
  client_->changed.notify_all();
}

void ZooKeeper::create_root(std::vector<Operation> operations) {
  // Other clusters, with other secrets, may want to live under the same parents.
  ACL right{ZOO_PERM_READ | ZOO_PERM_CREATE, ZOO_ANYONE_ID_UNSAFE};
  const ACL_vector shared{1, &right};
  const std::string& root = client_->root;
  for (std::size_t slash = root.find('/', 1); slash != std::string::npos; slash = root.find('/', slash + 1)) {
    const auto exists = client_->ask(root.substr(0, slash), false, [&](Client::Call& call, const void* held) {
      return zoo_aexists(client_->handle, call.path.c_str(), 0, Client::on_status, held);
    });
    if (exists->code == ZOK) continue;
    client_->ask(exists->path, false, [&](Client::Call& call, const void* held) {
      return zoo_acreate(client_->handle, call.path.c_str(), "", 0, &shared, ZOO_PERSISTENT, Client::on_name, held);
    });
  }
  operations.insert(operations.begin(), {Operation::Kind::create, ""});
  std::ignore = commit(operations);
}

bool ZooKeeper::is_closed_to_others() {
  const auto rights = client_->ask(client_->root, false, [&](Client::Call& call, const void* held) {
    return zoo_aget_acl(client_->handle, call.path.c_str(), Client::on_rights, held);
  });
  return std::ranges::all_of(rights->names, [](const std::string& scheme) { return scheme == "digest"; });
}

void ZooKeeper::sync() {
  client_->ask(client_->root, false, [&](Client::Call& call, const void* held) {
    return zoo_async(client_->handle, call.path.c_str(), Client::on_name, held);
  });
}

ZooKeeper::Found ZooKeeper::read(const std::string& path) { return client_->get(path, false)->znode; }

ZooKeeper::Found ZooKeeper::watched(const std::string& path) {
  for (;;) {
    if (std::optional<Found> known = client_->cached(client_->znodes, path)) return *std::move(known);
    if (Found znode = client_->get(path, true)->znode) return znode;
    // Reading what is not there leaves no watch.
    client_->ask(client_->root + path, true, [&](Client::Call& call, const void* held) {
      return zoo_aexists(client_->handle, call.path.c_str(), 1, Client::on_status, held);
    });
  }
}

std::vector<std::string> ZooKeeper::watched_children(const std::string& path) {
  if (auto known = client_->cached(client_->listings, path)) return *std::move(known);
  return client_->list(path, true)->names;
}

std::vector<std::string> ZooKeeper::children(const std::string& path) { return client_->list(path, false)->names; }

bool ZooKeeper::commit(const std::vector<Operation>& operations) {
  // Over TLS, the creator's rights would also go to all who show a certificate with the same subject.
  std::string scheme = "digest";
  std::string id = address().tls ? digest_id(password_of(address())) : "";
  ACL right{ZOO_PERM_ALL, {scheme.data(), id.data()}};
  const ACL_vector by_secret{1, &right};
  const ACL_vector* rights = address().tls ? &by_secret : &ZOO_CREATOR_ALL_ACL;

  std::vector<std::string> paths(operations.size());
  std::vector<zoo_op_t> native(operations.size());
  for (std::size_t index = 0; index < operations.size(); ++index) {
    const Operation& operation = operations[index];
    // The server would answer by dropping the connection.
    if (operation.data.size() > max_data_bytes)
      throw Error("{} would take {}, more than ZooKeeper holds", operation.path,
                  to_text(ByteSize{operation.data.size()}));
    paths[index] = client_->root + operation.path;
    const char* path = paths[index].c_str();
    const int size = static_cast<int>(operation.data.size());
    zoo_op_t* target = &native[index];
    if (operation.kind == Operation::Kind::check) {
      zoo_check_op_init(target, path, operation.version);
    } else if (operation.kind == Operation::Kind::set) {
      zoo_set_op_init(target, path, operation.data.data(), size, operation.version, nullptr);
    } else if (operation.kind == Operation::Kind::remove) {
      zoo_delete_op_init(target, path, operation.version);
    } else {
      zoo_create_op_init(target, path, operation.data.data(), size, rights,
                         operation.kind == Operation::Kind::create ? ZOO_PERSISTENT : ZOO_EPHEMERAL, nullptr, 0);
    }
  }
  const auto submit = [&](Client::Call& call, const void* held) {
    call.results.resize(native.size());
    return zoo_amulti(client_->handle, static_cast<int>(native.size()), native.data(), call.results.data(),
                      Client::on_done, held);
  };
  return client_->ask({}, false, submit)->code == ZOK;
}

}  // namespace sluice::coordination

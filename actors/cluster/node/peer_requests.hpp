#pragma once

// Requests and responses between nodes. The API uses them to show the statistics of all nodes.

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include <sluice/actors/cluster/node/heartbeat_mesh.hpp>

namespace sluice::cluster {

/// Asks other nodes, and answers them on a thread of its own. Thread-safe.
class PeerRequests {
 public:
  using Send = std::function<void(MemberId to, HeartbeatMesh::Kind kind, std::string message)>;
  using Answer = std::function<std::string(const std::string& question)>;

  explicit PeerRequests(Send send);

  /// As in Peers. While there is no `answer`, those who ask are told so at once.
  void answer_with(Answer answer);
  std::map<MemberId, std::string> ask(const coordination::MemberList::Ids& members, const std::string& question,
                                      Duration timeout);

  /// Takes a request or a response. It does not block.
  void receive(MemberId from, HeartbeatMesh::Kind kind, std::string message);

  /// Afterwards it sends no response.
  void stop() { thread_ = {}; }

 private:
  struct Round {
    coordination::MemberList::Ids awaited;
    std::map<MemberId, std::string> answers;
  };

  void work(std::stop_token stop);
  std::string reply_to(std::string_view message);

  const Send send_;

  std::mutex answering_;
  Answer answer_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::uint64_t last_round_;
  std::map<std::uint64_t, Round> rounds_;
  std::deque<std::pair<MemberId, std::string>> pending_;
  std::jthread thread_;
};

}  // namespace sluice::cluster

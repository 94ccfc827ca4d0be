// A request is the number of its round and then its text. A response is that number, a flag for whether there is an
// answer, and the answer.

#include <sluice/actors/cluster/node/peer_requests.hpp>
#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/os/environment.hpp>

namespace sluice::cluster {
namespace {

constexpr std::size_t round_bytes = 8;
constexpr std::size_t max_pending_requests = 256;

}  // namespace

// Rounds start at a random number, so that a late response to an earlier process matches none.
PeerRequests::PeerRequests(Send send)
    : send_(std::move(send)),
      last_round_(SystemEnvironment().random_uuid().low),
      thread_([this](std::stop_token stop) { work(stop); }) {}

void PeerRequests::answer_with(Answer answer) {
  const std::lock_guard answering(answering_);
  answer_ = std::move(answer);
}

std::map<MemberId, std::string> PeerRequests::ask(const coordination::MemberList::Ids& members,
                                                  const std::string& question, Duration timeout) {
  std::unique_lock lock(mutex_);
  const std::uint64_t number = ++last_round_;
  const Round& round = rounds_[number] = {members};
  lock.unlock();
  for (const MemberId member : members)
    send_(member, HeartbeatMesh::Kind::request, Encoder().ordered(number).raw(question).take());
  lock.lock();
  changed_.wait_for(lock, timeout, [&] { return round.awaited.empty(); });
  return std::move(rounds_.extract(number).mapped().answers);
}

void PeerRequests::receive(MemberId from, HeartbeatMesh::Kind kind, std::string message) {
  const std::lock_guard lock(mutex_);
  if (kind == HeartbeatMesh::Kind::request && message.size() >= round_bytes) {
    if (pending_.size() == max_pending_requests) pending_.pop_front();
    pending_.emplace_back(from, std::move(message));
  } else if (kind == HeartbeatMesh::Kind::response && message.size() > round_bytes) {
    const auto round = rounds_.find(Decoder(message).ordered());
    if (round == rounds_.end() || round->second.awaited.erase(from) == 0) return;
    if (message[round_bytes] != 0) round->second.answers[from] = message.substr(round_bytes + 1);
  }
  changed_.notify_all();
}

void PeerRequests::work(std::stop_token stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return !pending_.empty(); }) && !stop.stop_requested()) {
    const auto [from, message] = std::move(pending_.front());
    pending_.pop_front();
    lock.unlock();
    send_(from, HeartbeatMesh::Kind::response, reply_to(message));
    lock.lock();
  }
}

std::string PeerRequests::reply_to(std::string_view message) {
  Encoder reply(message.substr(0, round_bytes));
  const std::lock_guard answering(answering_);
  if (!answer_) return reply.flag(false).take();
  try {
    const std::string answer = answer_(std::string(message.substr(round_bytes)));
    return reply.flag(true).raw(answer).take();
  } catch (const std::exception&) {
    return reply.flag(false).take();
  }
}

}  // namespace sluice::cluster

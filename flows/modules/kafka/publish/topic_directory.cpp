#include <algorithm>
#include <thread>
#include <utility>

#include <sluice/flows/modules/kafka/publish/topic_directory.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::kafka_module::publishing {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_name_length = 249;
constexpr std::size_t max_names = 1000;

/// How soon new partitions are noticed.
constexpr Duration topic_lifetime = 1min;
/// How soon a topic is noticed that was missing or forbidden.
constexpr Duration problem_lifetime = 2s;
constexpr Duration impatience = 1min;

void check_name(std::string_view name) {
  const auto is_legal = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' || c == '_' ||
           c == '-';
  };
  if (name.empty() || name.size() > max_name_length || name == "." || name == ".." ||
      !std::ranges::all_of(name, is_legal)) {
    throw Error("{} is no topic's name: that has 1 to {} letters, digits, dots, underscores and hyphens", quote(name),
                max_name_length);
  }
}

struct TopicMetadata {
  rd_kafka_resp_err_t error = RD_KAFKA_RESP_ERR_NO_ERROR;
  int partitions = 0;
};

TopicMetadata request_metadata(rd_kafka_t* client, const std::string& name, Duration limit) {
  const TopicHandle topic(rd_kafka_topic_new(client, name.c_str(), nullptr));
  const rd_kafka_metadata_t* answer = nullptr;
  if (const auto error = rd_kafka_metadata(client, 0, topic.get(), &answer, timeout_ms(limit))) return {error};
  const MetadataHandle metadata(answer);
  if (metadata->topic_cnt != 1) return {RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART};
  const rd_kafka_metadata_topic_t& found = *metadata->topics;
  if (found.err == RD_KAFKA_RESP_ERR_NO_ERROR && found.partition_cnt == 0)
    return {RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE};
  return {found.err, found.partition_cnt};
}

}  // namespace

void pause_before_retry(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Stopped();
  std::this_thread::sleep_for(25ms);
}

Topic look_up_topic(const Client& client, const std::string& name, Duration limit, Duration patience,
                    const std::stop_token& stop) {
  const std::string action = "use the topic " + quote(name);
  // With the handle there first, the answer also tells librdkafka the leaders, which it would ask for a second later.
  TopicHandle handle(rd_kafka_topic_new(client.get(), name.c_str(), nullptr));
  if (!handle) client.fail(action, rd_kafka_last_error());
  for (const Clock::time_point start = Clock::now();; pause_before_retry(stop)) {
    const auto [error, partitions] =
        client.call(stop, [name, limit](rd_kafka_t* kafka) { return request_metadata(kafka, name, limit); });
    const Clock::time_point now = Clock::now();
    if (error == RD_KAFKA_RESP_ERR_NO_ERROR) return {std::move(handle), static_cast<std::uint32_t>(partitions), now};
    const bool is_missing = error == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
    if (error == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED || (is_missing && now - start >= patience))
      throw Refusal(fmt::format("cannot {}: {}", action, describe(error)), error);
    if (!is_missing && (severity_of(error) != Severity::outage || now - start >= limit)) client.fail(action, error);
  }
}

Topic& TopicDirectory::find(std::string_view name, const Client& client, const std::stop_token& stop) {
  if (const auto problem = problems_.find(name); problem != problems_.end() && batch_began_ < problem->second.until)
    throw Error(problem->second.reason);
  const auto known = topics_.find(name);
  if (known != topics_.end() && batch_began_ - known->second.checked < topic_lifetime) return known->second;
  check_name(name);
  if (known == topics_.end()) ++names_asked_;
  return ask(std::string(name), client, stop);
}

Topic& TopicDirectory::ask(const std::string& name, const Client& client, const std::stop_token& stop) {
  try {
    const Duration patience = Clock::now() < impatient_until_ ? Duration::zero() : metadata_wait_;
    Topic found = look_up_topic(client, name, metadata_wait_, patience, stop);
    problems_.erase(name);
    Topic& topic = topics_[name];
    found.next_in_turn = topic.next_in_turn;
    return topic = std::move(found);
  } catch (const Refusal& refusal) {
    const Clock::time_point now = Clock::now();
    if (refusal.code() == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART && now >= impatient_until_)
      impatient_until_ = now + impatience;
    note_refused(name, refusal.what());
    throw Error(refusal.what());
  }
}

void TopicDirectory::note_refused(const std::string& name, std::string reason) {
  if (problems_.size() >= max_names) problems_.clear();
  problems_[name] = {std::move(reason), Clock::now() + problem_lifetime};
  topics_.erase(name);
}

bool TopicDirectory::is_crowded() const { return names_asked_ >= max_names; }

void TopicDirectory::forget_client() {
  topics_.clear();
  names_asked_ = 0;
}

}  // namespace sluice::kafka_module::publishing

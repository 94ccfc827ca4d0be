#pragma once

// What PublishKafka stores about a batch until its flowfiles are routed. docs/internals/disk-format.md has the bytes.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <librdkafka/rdkafka.h>

#include <sluice/flows/sdk/encoding.hpp>

namespace sluice::kafka_module::publishing {

/// One message of a transaction, as the broker has stored it. The transaction has committed exactly if a
/// `read_committed` reader gets this message.
struct StoredMessage {
  std::string topic;
  std::int32_t partition = 0;
  std::int64_t offset = 0;
  Uuid fingerprint;  ///< tells it from what has that offset in another cluster, or in a new topic of the same name

  static StoredMessage of(const rd_kafka_message_t& message);
  bool operator==(const StoredMessage&) const = default;
};

/// What became of each flowfile of a batch, in order. Neighbours with the same result share one entry.
class BatchResults {
 public:
  struct Result {
    std::optional<std::uint64_t> messages;  ///< nothing if the flowfile has failed
    std::string_view text;                  ///< its topic, or why it has failed
  };

  void add(const Result& result);

  /// Valid until the next add().
  Result at(std::size_t index) const;

  std::size_t size() const { return runs_.empty() ? 0 : runs_.back().end; }
  std::size_t distinct_texts() const { return texts_.size(); }

  void encode(Encoder& out) const;
  static BatchResults decode(Decoder& in);

 private:
  struct Run {
    std::size_t end;  ///< the index after its last flowfile
    std::optional<std::uint64_t> messages;
    std::size_t text;
  };

  std::vector<Run> runs_;
  std::vector<std::string> texts_;
  std::map<std::string, std::size_t, std::less<>> text_numbers_;
};

struct Receipt {
  std::string transactional_id;
  std::optional<StoredMessage> message;  ///< nothing if the batch has no messages
  BatchResults results;

  std::string encode() const;

  /// Throws Error if the bytes are no receipt.
  static Receipt decode(std::string_view bytes);
};

}  // namespace sluice::kafka_module::publishing

#include <algorithm>

#include <sluice/flows/modules/kafka/publish/receipt.hpp>
#include <sluice/flows/sdk/errors.hpp>

namespace sluice::kafka_module::publishing {
namespace {

constexpr std::uint64_t receipt_version = 1;

std::string_view bytes_at(const void* data, std::size_t size) {
  return data != nullptr ? std::string_view(static_cast<const char*>(data), size) : std::string_view();
}

}  // namespace

StoredMessage StoredMessage::of(const rd_kafka_message_t& message) {
  const Uuid key = digest(bytes_at(message.key, message.key_len));
  const Uuid value = digest(bytes_at(message.payload, message.len));
  return {rd_kafka_topic_name(message.rkt), message.partition, message.offset,
          digest(Encoder().uuid(key).uuid(value).take())};
}

void BatchResults::add(const Result& result) {
  if (!runs_.empty() && runs_.back().messages == result.messages && texts_[runs_.back().text] == result.text) {
    ++runs_.back().end;
    return;
  }
  auto known = text_numbers_.find(result.text);
  if (known == text_numbers_.end()) {
    known = text_numbers_.emplace(result.text, texts_.size()).first;
    texts_.emplace_back(result.text);
  }
  runs_.push_back({size() + 1, result.messages, known->second});
}

BatchResults::Result BatchResults::at(std::size_t index) const {
  const auto run = std::ranges::upper_bound(runs_, index, {}, &Run::end);
  if (run == runs_.end()) throw Error("the receipt of its batch has no result for it");
  return {run->messages, texts_.at(run->text)};
}

void BatchResults::encode(Encoder& out) const {
  out.number(texts_.size());
  for (const std::string& text : texts_) out.text(text);
  out.number(runs_.size());
  std::size_t begin = 0;
  for (const Run& run : runs_) {
    out.number(run.end - begin).number(run.messages ? *run.messages + 1 : 0).number(run.text);
    begin = run.end;
  }
}

BatchResults BatchResults::decode(Decoder& in) {
  BatchResults results;
  for (std::size_t left = in.count(); left > 0; --left) results.texts_.emplace_back(in.text());
  for (std::size_t left = in.count(); left > 0; --left) {
    const std::size_t end = results.size() + in.number();
    const std::uint64_t messages = in.number();
    results.runs_.push_back({end, messages > 0 ? std::optional(messages - 1) : std::nullopt, in.number()});
  }
  return results;
}

std::string Receipt::encode() const {
  Encoder out;
  out.number(receipt_version).text(transactional_id).flag(message.has_value());
  if (message) out.text(message->topic).integer(message->partition).integer(message->offset).uuid(message->fingerprint);
  results.encode(out);
  return out.take();
}

Receipt Receipt::decode(std::string_view bytes) {
  Decoder in(bytes);
  if (in.number() != receipt_version) throw Error("a batch's receipt is from a later version of Sluice");
  Receipt receipt{std::string(in.text())};
  if (in.flag())
    receipt.message = {std::string(in.text()), static_cast<std::int32_t>(in.integer()), in.integer(), in.uuid()};
  receipt.results = BatchResults::decode(in);
  return receipt;
}

}  // namespace sluice::kafka_module::publishing

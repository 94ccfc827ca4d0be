// The first byte says which of the things that one node sends to another the rest is.

#include <cstdlib>

#include <sluice/actors/cluster/transfer/packets.hpp>
#include <sluice/actors/cluster/transfer/payload.hpp>
#include <sluice/actors/transactions/cluster_message.hpp>

#include "tests/fuzz/fuzz_target.hpp"
#include "tests/fuzz/sample_batch.hpp"

namespace sluice::fuzzing {
namespace {

using namespace cluster;
using namespace transactions;

enum Part : std::uint8_t { link_message, cluster_message, batch, drain_record, part_count };

void read_link_message(std::string_view bytes) {
  if (is_receipt(bytes)) {
    decode_receipt(decode_receipt(bytes).encode());
    return;
  }
  std::string buffer;
  for (const PacketPart& part : decode_packet(bytes).parts) plain_bytes_of(part, buffer);
}

void read_batch(std::string_view bytes) {
  const StoredValue value = decode_transferred(bytes);
  if (!value.batch) return;
  const Slice payload{std::make_shared<MemoryFile>(""), 0, PayloadReader(*value.batch).size()};
  inspect(std::make_shared<Batch>(relocated(*value.batch, payload)));
}

}  // namespace

std::vector<std::string> seeds() {
  std::string packet = Packet::begin(1, 2);
  append_part(packet, {.sequence = 1, .record_bytes = 3, .total_bytes = 203, .bytes = "abc"}, false);
  append_part(packet, {.start = {0, 3}, .sequence = 1, .bytes = std::string(200, 'x')}, true);
  std::vector<std::string> all{with_choice(link_message, packet),
                               with_choice(link_message, Receipt{.depths = {{"a", {1, 2}}}}.encode()),
                               with_choice(batch, encode_for_transfer({"bytes", sample_batch()})),
                               with_choice(drain_record, DrainRecord{{{1, 2}}, {{3, 4}}}.encode())};
  const Siblings flowfiles = sample_siblings(false);
  const SignalUpdate update{{{"space", "id"}, "rows", 1, {{"k", "v"}}}, flowfiles.traits->split, {1, 2}};
  for (const ClusterMessage& each : std::vector<ClusterMessage>{
           message::Flowfiles{
               .queue = {QueueName::Kind::connection, "a -> put"}, .consumer = "put", .due = TimePoint()},
           message::Counts{{}, Uuid(), {update, {}}},
           message::ProxyWaiter{{}, {.processor = "wait", .flowfiles = flowfiles, .ticket = Uuid()}},
           message::Signal{{}, {{"space", "id"}, {{"r", "node"}}}}, message::Answer{},
           message::Released{{}, "success", flowfiles}, message::Moves{"moves"},
           message::State{.changes = {{"k", "v"}}}, message::DrainedDeadLetters{}, message::Held{"k", "v"},
           message::Ancestor{}, message::Cache{{{"k", "v"}}}, message::Withdrawal{}}) {
    all.push_back(with_choice(cluster_message, encode_cluster_message(each)));
  }
  return all;
}

void run(std::string_view input) {
  const std::size_t part = take_choice(input, part_count);
  if (part == link_message) read_link_message(input);
  if (part == cluster_message) decode_cluster_message(encode_cluster_message(decode_cluster_message(input)));
  if (part == batch) read_batch(input);
  if (part == drain_record) DrainRecord::decode(input).encode();
}

}  // namespace sluice::fuzzing

#include <cstdint>
#include <limits>

#include <sluice/actors/cluster/transfer/outbox_stream.hpp>
#include <sluice/storage/store/cluster_records.hpp>

#include "tests/storage/stored.hpp"

namespace sluice::testing {
namespace {

using OutboxStreams = Stored;

TEST_F(OutboxStreams, NothingIsSentAfterAReceiptForTheHighestSequence) {
  constexpr MemberId peer = 2;
  const auto opened = open();
  opened->commit({{store::outbox_key(peer, 1), StoredValue{"message"}}});
  cluster::OutboxStream stream(*opened, peer, 0);
  ASSERT_EQ(stream.next_after(0, 1), 1U);

  stream.on_receipt({.status = cluster::Receipt::Status::rewind,
                     .round = stream.round(),
                     .received = {std::numeric_limits<std::uint64_t>::max()}});
  EXPECT_FALSE(stream.next_packet(1, 1).has_value());
}

}  // namespace
}  // namespace sluice::testing

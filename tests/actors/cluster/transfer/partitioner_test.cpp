// Siblings whose attributes differ, on their way to other nodes.

#include <gmock/gmock.h>

#include <sluice/actors/cluster/transfer/packets.hpp>
#include <sluice/actors/cluster/transfer/partitioner.hpp>
#include <sluice/actors/cluster/transfer/payload.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/model/attribute_columns.hpp>

namespace sluice::cluster {
namespace {

/// The `key` of each is its serial modulo `keys`, but those with 0 have none.
Siblings keyed(std::size_t count, std::size_t keys) {
  using State = AttributeColumn::State;
  const auto rows = std::make_shared<std::vector<Row>>(count);
  std::vector<std::uint64_t> serials;
  std::vector<AttributeColumn> columns{AttributeColumn(AttributeName("key"))};
  for (Row& row : *rows) {
    serials.push_back(row.serial = serials.size());
    const std::size_t key = row.serial % keys;
    columns[0].append({key == 0 ? State::unset : State::text, key == 0 ? "" : std::to_string(key)});
  }
  const auto cells = std::make_shared<AttributeColumns>(Uuid{}, std::move(serials), std::move(columns));
  return {std::make_shared<Traits>(Traits{AttributeLayer::stack(nullptr, {}, cells)}), rows, 0, count};
}

class Partitioning : public ::testing::Test {
 protected:
  std::map<MemberId, Batch> parts_of(const Siblings& flowfiles) const {
    const ClusterView view{.members = {{1, {1, "a", true}}, {2, {2, "b", true}}, {3, {3, "c", true}}}};
    return Partitioner(connection, consumer, 1)
        .partition(Batch(flowfiles), view, [](MemberId) { return Partitioner::Destination{}; })
        .parts;
  }

  Connection connection;
  store::Topology::ProcessorInfo consumer;
};

TEST_F(Partitioning, EachSiblingGoesWhereItWouldGoAloneAndTheyStayOneGroup) {
  connection.balance = {Balance::Strategy::attribute, "key"};
  const std::map<MemberId, Batch> parts = parts_of(keyed(300, 30));
  ASSERT_EQ(parts.size(), 3U);
  std::size_t count = 0;
  for (const auto& [member, part] : parts) {
    EXPECT_EQ(part.groups().size(), 1U);
    EXPECT_TRUE(std::ranges::is_sorted(part.groups()[0].rows(), {}, &Row::serial));
    count += part.size();
    for (const FlowFile& flowfile : part.flowfiles()) {
      FlowFile alone(std::make_shared<Traits>(), {});
      if (const AttributeValue key = flowfile.get("key")) alone.set("key", key.text());
      EXPECT_EQ(parts_of(Siblings::of(alone)).begin()->first, member);
    }
  }
  EXPECT_EQ(count, 300U);
}

TEST_F(Partitioning, EachSiblingGoesToTheNodeThatItsOwnAttributeNames) {
  consumer.node_attribute = "key";
  const std::map<MemberId, Batch> parts = parts_of(keyed(40, 4));
  EXPECT_EQ(parts.at(1).size(), 20U);
  for (const MemberId member : {2U, 3U}) {
    EXPECT_EQ(parts.at(member).size(), 10U);
    for (const FlowFile& flowfile : parts.at(member).flowfiles())
      EXPECT_EQ(flowfile.get("key").text(), std::to_string(member));
  }
}

TEST(Transfer, CarriesOnlyTheCellsOfItsFlowfiles) {
  const std::string sent = encode_for_transfer({{}, std::make_shared<Batch>(keyed(5000, 5000).part(4000, 2))});
  EXPECT_LT(sent.size(), 100U);
  const Batch received = relocated(*decode_transferred(sent).batch, {});
  EXPECT_EQ(received.flowfiles().at(1).get("key").text(), "4001");
}

TEST(Transfer, RefusesThePacketsOfFormat1) {
  EXPECT_EQ(decode_packet(Packet::begin(1, 2)).flow_version, 2U);
  EXPECT_THAT([] { decode_packet("p\x01\x02"); },
              ::testing::ThrowsMessage<Error>(::testing::HasSubstr("another version")));
}

}  // namespace
}  // namespace sluice::cluster

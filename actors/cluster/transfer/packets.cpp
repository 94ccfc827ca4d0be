#include <zstd.h>

#include <sluice/actors/cluster/transfer/packets.hpp>
#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/error.hpp>

namespace sluice::cluster {
namespace {

// A later form of either message gets a letter of its own. Packets of the cluster's format 1 begin with `p`.
constexpr std::string_view packet_mark = "q";
constexpr std::string_view receipt_mark = "r";

constexpr int compression_level = 1;

[[noreturn]] void damaged() { throw Error("its message is damaged, or from another version of Sluice"); }

}  // namespace

std::string Packet::begin(std::uint64_t round, std::uint64_t flow_version) {
  return Encoder(packet_mark).number(round).number(flow_version).take();
}

void append_part(std::string& packet, PacketPart part, bool compresses) {
  std::string compressed(compresses ? part.bytes.size() : 0, '\0');
  if (compresses) {
    const std::size_t size =
        ZSTD_compress(compressed.data(), compressed.size(), part.bytes.data(), part.bytes.size(), compression_level);
    if (ZSTD_isError(size) == 0) part.plain_bytes = std::exchange(part.bytes, {compressed.data(), size}).size();
  }
  Encoder out;
  out.number(part.start.after).number(part.start.offset).number(part.sequence).number(part.record_bytes);
  out.number(part.total_bytes).number(part.plain_bytes).text(part.damage).number(part.bytes.size());
  packet.append(out.take()).append(part.bytes);
}

std::string_view plain_bytes_of(const PacketPart& part, std::string& buffer) {
  if (part.plain_bytes == 0) return part.bytes;
  if (part.plain_bytes > Packet::max_bytes) damaged();
  buffer.resize(part.plain_bytes);
  if (ZSTD_decompress(buffer.data(), buffer.size(), part.bytes.data(), part.bytes.size()) != buffer.size()) damaged();
  return buffer;
}

Packet decode_packet(std::string_view message) {
  Decoder in(message);
  if (in.raw(packet_mark.size()) != packet_mark) damaged();
  Packet packet{in.number(), in.number()};
  while (!in.at_end()) {
    packet.parts.push_back(
        {{in.number(), in.number()}, in.number(), in.number(), in.number(), in.number(), in.text(), in.text()});
  }
  return packet;
}

bool is_receipt(std::string_view message) { return message.starts_with(receipt_mark); }

std::string Receipt::encode() const {
  Encoder out(receipt_mark);
  out.number(static_cast<std::uint64_t>(status)).number(round).number(committed);
  out.number(received.after).number(received.offset).text(trouble).number(depths.size());
  for (const auto& [connection, load] : depths) out.text(connection).number(load.count).number(load.bytes);
  return out.flag(is_low_on_disk).take();
}

Receipt decode_receipt(std::string_view message) {
  Decoder in(message.substr(receipt_mark.size()));
  Receipt receipt{static_cast<Receipt::Status>(in.number()),
                  in.number(),
                  in.number(),
                  {in.number(), in.number()},
                  std::string(in.text())};
  for (std::size_t left = in.count(); left > 0; --left) {
    Load& depth = receipt.depths[std::string(in.text())];
    depth = {in.number(), in.number()};
  }
  receipt.is_low_on_disk = in.flag();
  return receipt;
}

}  // namespace sluice::cluster

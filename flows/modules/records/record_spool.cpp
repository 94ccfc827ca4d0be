#include <sluice/flows/modules/records/record_spool.hpp>
#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/records.hpp>

namespace sluice::records_module {
namespace {

using records::Value;

/// Writes what records::pack() leaves out, for the value and all that is nested in it.
void encode_details(const Value& value, Encoder& out) {
  out.number(value.second_digits()).number(static_cast<std::uint64_t>(value.avro_tag()));
  for (const Value& element : value.elements()) encode_details(element, out);
  for (const records::Member& member : value.members()) encode_details(member.value, out);
}

void decode_details(Value& value, Decoder& in) {
  value = value.with_second_digits(static_cast<std::uint32_t>(in.number()));
  value = value.with_avro_tag(static_cast<records::AvroTag>(in.number()));
  for (Value& element : value.elements()) decode_details(element, in);
  for (records::Member& member : value.members()) decode_details(member.value, in);
}

}  // namespace

std::uint64_t RecordSpool::add(const records::Record& record) {
  packed_.clear();
  records::pack(record.fields, packed_);
  Encoder out;
  encode_details(record.fields, out.number(record.number).flag(record.is_verbatim).text(packed_));
  const std::uint64_t position = list_.size_bytes();
  list_.append(out.take());
  return position;
}

const records::Record& RecordSpool::at(std::uint64_t position) {
  Decoder in(list_.at(position));
  record_.arena.clear();
  record_.number = in.number();
  record_.is_verbatim = in.flag();
  record_.fields = records::unpack(in.text(), record_.arena);
  decode_details(record_.fields, in);
  return record_;
}

}  // namespace sluice::records_module

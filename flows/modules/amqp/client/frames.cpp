#include <algorithm>

#include <boost/endian/conversion.hpp>

#include <sluice/flows/modules/amqp/client/frames.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::amqp_module {
namespace {

constexpr std::size_t payload_offset = frame_overhead - 1;
constexpr std::size_t method_id_size = 4;
constexpr std::size_t properties_offset = 12;  ///< after the class, two unused bytes and the body's size

/// Far more than the frame size that is agreed on, since a broker cannot split the headers that it adds to.
constexpr ByteSize largest_frame = mebibytes(1);

/// Enough for a login with a long token as its password.
constexpr std::size_t largest_method = kibibytes(64).bytes;

constexpr std::size_t most_nested_values = 1000;

template <class Number>
Number load(const char* bytes) {
  return boost::endian::endian_load<Number, sizeof(Number), boost::endian::order::big>(
      reinterpret_cast<const unsigned char*>(bytes));
}

template <class Number>
void store(char* bytes, Number number) {
  boost::endian::endian_store<Number, sizeof(Number), boost::endian::order::big>(
      reinterpret_cast<unsigned char*>(bytes), number);
}

/// `fill` writes at most `room` bytes of payload, and returns how many.
template <class Fill>
void append_frame(ByteBuffer& out, std::uint8_t type, std::uint16_t channel, std::size_t room, Fill fill) {
  const std::size_t start = out.size();
  char* frame = out.extend(room + frame_overhead);
  std::size_t size = 0;
  try {
    size = fill(frame + payload_offset);
  } catch (...) {
    out.truncate(start);
    throw;
  }
  store(frame, type);
  store(frame + 1, channel);
  store(frame + 3, static_cast<std::uint32_t>(size));
  store(frame + payload_offset + size, std::uint8_t{AMQP_FRAME_END});
  out.truncate(start + size + frame_overhead);
}

/// Older releases of the library decode nested values by recursion without a limit, so any publisher could overflow the
/// stack. Each array or table begins with `A` or `F` and a length below `largest_frame`, so counting those bounds the
/// depth.
void refuse_deep_nesting(std::string_view bytes) {
  if (bytes.size() < 5 * most_nested_values) return;
  std::size_t count = 0;
  for (std::size_t at = 0; at + 5 <= bytes.size(); ++at) {
    if ((bytes[at] == 'A' || bytes[at] == 'F') && load<std::uint32_t>(&bytes[at + 1]) <= bytes.size() - at - 5) ++count;
  }
  if (count > most_nested_values) throw Error("it has more than {} arrays and tables", most_nested_values);
}

}  // namespace

amqp_table_entry_t text_entry(std::string_view key, std::string_view value) {
  return {bytes_of(key), {AMQP_FIELD_KIND_UTF8, {.bytes = bytes_of(value)}}};
}

std::optional<Frame> Frame::parse(std::string_view bytes) {
  if (bytes.size() < payload_offset) return std::nullopt;
  const auto type = static_cast<std::uint8_t>(bytes[0]);
  if (type != AMQP_FRAME_METHOD && type != AMQP_FRAME_HEADER && type != AMQP_FRAME_BODY &&
      type != AMQP_FRAME_HEARTBEAT) {
    throw Error("its answer is not AMQP 0-9-1; check the port, and whether that needs an SSL Context Service");
  }
  const std::size_t size = load<std::uint32_t>(&bytes[3]);
  if (size > largest_frame.bytes) throw Error("it sent a frame of more than {}", to_text(largest_frame));
  if (bytes.size() < size + frame_overhead) return std::nullopt;
  const std::size_t least = type == AMQP_FRAME_METHOD   ? method_id_size
                            : type == AMQP_FRAME_HEADER ? properties_offset
                                                        : 0;
  if (size < least || static_cast<std::uint8_t>(bytes[payload_offset + size]) != AMQP_FRAME_END) {
    throw Error("it sent a malformed frame");
  }
  return Frame{type, load<std::uint16_t>(&bytes[1]), bytes.substr(payload_offset, size)};
}

amqp_method_number_t Frame::method() const { return type == AMQP_FRAME_METHOD ? load<std::uint32_t>(&payload[0]) : 0; }

std::uint64_t Frame::body_size() const { return load<std::uint64_t>(&payload[4]); }

FrameDecoder::FrameDecoder() { init_amqp_pool(&pool_, kibibytes(4).bytes); }

FrameDecoder::~FrameDecoder() { empty_amqp_pool(&pool_); }

const void* FrameDecoder::decode_method(const Frame& method) {
  refuse_deep_nesting(method.payload);
  recycle_amqp_pool(&pool_);
  void* fields = nullptr;
  const int status =
      amqp_decode_method(method.method(), &pool_, bytes_of(method.payload.substr(method_id_size)), &fields);
  if (status < 0) throw Error("it sent a malformed method: {}", amqp_error_string2(status));
  return fields;
}

const amqp_basic_properties_t& FrameDecoder::properties(const Frame& header) {
  refuse_deep_nesting(header.payload);
  recycle_amqp_pool(&pool_);
  void* properties = nullptr;
  const int status =
      amqp_decode_properties(AMQP_BASIC_CLASS, &pool_, bytes_of(header.payload.substr(properties_offset)), &properties);
  if (status < 0) throw Error(amqp_error_string2(status));
  return *static_cast<const amqp_basic_properties_t*>(properties);
}

void append_method(ByteBuffer& out, std::uint16_t channel, amqp_method_number_t method, const void* fields) {
  append_frame(out, AMQP_FRAME_METHOD, channel, largest_method, [&](char* payload) {
    store(payload, std::uint32_t{method});
    const int size = amqp_encode_method(method, const_cast<void*>(fields),
                                        {largest_method - method_id_size, payload + method_id_size});
    if (size < 0) throw Error("{} cannot be encoded, because a value in it is too long", amqp_method_name(method));
    return method_id_size + static_cast<std::size_t>(size);
  });
}

void append_content_header(ByteBuffer& out, const amqp_basic_properties_t& properties, std::uint64_t body_size,
                           std::size_t frame_max) {
  const std::size_t room = frame_max - frame_overhead;
  append_frame(out, AMQP_FRAME_HEADER, work_channel, room, [&](char* payload) {
    store(payload, std::uint16_t{AMQP_BASIC_CLASS});
    store(payload + 2, std::uint16_t{0});
    store(payload + 4, body_size);
    const int size = amqp_encode_properties(AMQP_BASIC_CLASS, const_cast<amqp_basic_properties_t*>(&properties),
                                            {room - properties_offset, payload + properties_offset});
    if (size < 0) throw Error("its headers take more than the {} that the broker allows", to_text(ByteSize{frame_max}));
    return properties_offset + static_cast<std::size_t>(size);
  });
}

void append_body(ByteBuffer& out, std::string_view body, std::size_t frame_max) {
  while (!body.empty()) {
    const std::string_view part = body.substr(0, frame_max - frame_overhead);
    append_frame(out, AMQP_FRAME_BODY, work_channel, part.size(),
                 [&](char* payload) { return part.copy(payload, part.size()); });
    body.remove_prefix(part.size());
  }
}

void append_heartbeat(ByteBuffer& out) {
  append_frame(out, AMQP_FRAME_HEARTBEAT, 0, 0, [](char* /*payload*/) { return std::size_t{0}; });
}

}  // namespace sluice::amqp_module

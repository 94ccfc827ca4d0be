#pragma once

// The attributes that stand for a message's properties, which ConsumeAMQP writes and PublishAMQP reads.

#include <array>

#include <sluice/flows/modules/amqp/client/frames.hpp>

namespace sluice::amqp_module {

inline constexpr AttributeKey headers_attribute = "amqp$headers";
/// NiFi's list of headers has no escapes. Where that could be misread, this holds the same headers as JSON.
inline constexpr AttributeKey exact_headers_attribute = "amqp$exactHeaders";
inline constexpr AttributeKey timestamp_attribute = "amqp$timestamp";

template <class Value>
struct MessageProperty {
  AttributeKey attribute;
  amqp_flags_t flag;
  Value amqp_basic_properties_t::* field;
  const char* summary;
};

inline constexpr auto text_properties = std::to_array<MessageProperty<amqp_bytes_t>>({
    {"amqp$contentType", AMQP_BASIC_CONTENT_TYPE_FLAG, &amqp_basic_properties_t::content_type, "The body's MIME type."},
    {"amqp$contentEncoding", AMQP_BASIC_CONTENT_ENCODING_FLAG, &amqp_basic_properties_t::content_encoding,
     "The body's encoding, such as `gzip`."},
    {"amqp$correlationId", AMQP_BASIC_CORRELATION_ID_FLAG, &amqp_basic_properties_t::correlation_id,
     "What ties a reply to its request."},
    {"amqp$replyTo", AMQP_BASIC_REPLY_TO_FLAG, &amqp_basic_properties_t::reply_to, "The queue for a reply."},
    {"amqp$expiration", AMQP_BASIC_EXPIRATION_FLAG, &amqp_basic_properties_t::expiration,
     "How long the message may stay in a queue, in milliseconds."},
    {"amqp$messageId", AMQP_BASIC_MESSAGE_ID_FLAG, &amqp_basic_properties_t::message_id, "The publisher's id for it."},
    {"amqp$type", AMQP_BASIC_TYPE_FLAG, &amqp_basic_properties_t::type, "The publisher's name for its kind."},
    {"amqp$userId", AMQP_BASIC_USER_ID_FLAG, &amqp_basic_properties_t::user_id, "The user who published it."},
    {"amqp$appId", AMQP_BASIC_APP_ID_FLAG, &amqp_basic_properties_t::app_id, "The application that published it."},
    {"amqp$clusterId", AMQP_BASIC_CLUSTER_ID_FLAG, &amqp_basic_properties_t::cluster_id, "Its cluster id."},
});

inline constexpr auto octet_properties = std::to_array<MessageProperty<std::uint8_t>>({
    {"amqp$deliveryMode", AMQP_BASIC_DELIVERY_MODE_FLAG, &amqp_basic_properties_t::delivery_mode,
     "1 for a transient message, and 2 for a persistent one."},
    {"amqp$priority", AMQP_BASIC_PRIORITY_FLAG, &amqp_basic_properties_t::priority, "Its priority, from 0 to 255."},
});

}  // namespace sluice::amqp_module

#pragma once

// Turns the properties and headers of a message into attributes.

#include <string>
#include <string_view>

#include <sluice/flows/modules/amqp/client/frames.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::amqp_module {

/// Not thread-safe.
class MessageAttributes {
 public:
  explicit MessageAttributes(Setup& setup);

  /// Adds the properties that choose the form of the headers, and the attributes.
  static void describe(Spec& spec);

  void set_delivery(FlowFile& flowfile, const amqp_basic_deliver_t& delivery);
  void set_properties(FlowFile& flowfile, const amqp_basic_properties_t& properties);

 private:
  void set_text(FlowFile& flowfile, AttributeKey key, std::string_view bytes);
  void set_headers(FlowFile& flowfile, const amqp_table_t& headers);
  void set_header_list(FlowFile& flowfile, const amqp_table_t& headers);

  enum class HeaderFormat { separated, json, attributes };

  HeaderFormat format_;
  std::string prefix_;
  std::string separator_;
  bool has_braces_;
  std::string text_;
  std::string repaired_;
};

}  // namespace sluice::amqp_module

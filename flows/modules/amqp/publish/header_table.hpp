#pragma once

// The headers of an outgoing message, from attributes or from the text that ConsumeAMQP makes of them.

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/amqp/client/frames.hpp>

namespace sluice::json {
class Value;
}

namespace sluice::amqp_module {

/// Throws Error if the text is too long for a name, a routing key or a property.
std::string_view checked_short(std::string_view text, std::string_view what);

/// It points into the texts that it is given, until clear(). Adding throws Error past the protocol's limits.
class HeaderTable {
 public:
  void clear();

  /// Without a value, the header is void.
  void add(std::string_view name, std::optional<std::string_view> value);

  /// `text` is a JSON object, or a list such as `{a=1,b=2}`. `exact` is a JSON object of texts, which tells where the
  /// list's headers begin and end. It is ignored if it does not spell that list.
  void add_all(std::string_view text, std::string_view exact, std::string_view separator);

  const std::vector<amqp_table_entry_t>& entries() const { return entries_; }
  amqp_table_t table() { return {static_cast<int>(entries_.size()), entries_.data()}; }

 private:
  // The first two return false, and add nothing, if the text is not of their form.
  bool add_exact(std::string_view list, std::string_view exact, std::string_view separator);
  bool add_json(std::string_view text);
  void add_list(std::string_view list, std::string_view separator);

  amqp_field_value_t field_of(const json::Value& value);
  std::string_view keep(std::string_view text) { return texts_.emplace_back(text); }

  std::vector<amqp_table_entry_t> entries_;
  // What entries from JSON point to.
  std::deque<std::string> texts_;
  std::deque<std::vector<amqp_table_entry_t>> tables_;
  std::deque<std::vector<amqp_field_value_t>> arrays_;
};

/// Whether RabbitMQ takes a header of that name for a list of further routing keys.
inline bool is_routing_header(std::string_view name) { return name == "CC" || name == "BCC"; }

}  // namespace sluice::amqp_module

#pragma once

// The column types of MySQL and MariaDB, and values as they are sent and received.

#include <cstdint>
#include <string>
#include <string_view>

#include <mysql.h>

#include <sluice/flows/modules/sql/mariadb/session_zone.hpp>

namespace sluice::sql_module::mariadb {

/// The value of one parameter.
struct BoundValue {
  enum_field_types type = MYSQL_TYPE_NULL;
  bool is_unsigned = false;
  std::uint64_t bits = 0;  ///< of a LONGLONG or DOUBLE
  std::string_view bytes;  ///< of the other types

  bool is_null() const { return type == MYSQL_TYPE_NULL; }
  bool has_bits() const { return type == MYSQL_TYPE_LONGLONG || type == MYSQL_TYPE_DOUBLE; }

  /// The most that it adds to a request, with its type and length.
  std::size_t request_bytes() const { return bytes.size() + 12; }

  /// It points into this.
  MYSQL_BIND bind();
};

/// The conversions of one session.
class ValueCodec {
 public:
  ValueCodec(const Options& options, SessionZone zone) : options_(options), zone_(std::move(zone)) {}

  const SessionZone& zone() const { return zone_; }

  /// Sets the column's `type` from its `type_name`. `width` is the number in brackets after BIT or TINYINT.
  void set_type(Column& column, std::uint64_t width) const;
  Column describe(const MYSQL_FIELD& field) const;

  /// The result may point into `value` or `buffer`.
  BoundValue encode(const records::Value& value, const Column& column, std::string& buffer) const;

  /// From the text that the server prints. The result may point into `text` or `arena`.
  records::Value decode(std::string_view text, const Column& column, records::Arena& arena) const;

 private:
  std::string_view print_temporal(const records::Value& value, const Column& column, std::string& buffer) const;
  records::Value decode_dated(std::string_view text, const Column& column, records::Arena& arena) const;

  const Options& options_;
  SessionZone zone_;
};

}  // namespace sluice::sql_module::mariadb

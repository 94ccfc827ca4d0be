#pragma once

// Values in PostgreSQL's text format, where it goes beyond value_text.hpp: arrays, `bytea` and `money`.

#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/modules/sql/client/connection.hpp>

namespace sluice::sql_module::postgresql {

/// For a value that is not null. That of a binary column is its bytes. The view stays valid as long as the value and
/// `buffer`.
std::string_view to_server_text(const records::Value& value, const Column& column, std::string& buffer);

/// Writes two digits for each byte, and returns their end.
char* write_hex(std::string_view bytes, char* out);

[[noreturn]] void refuse_nul(const Column& column);

/// Reads the values of one column.
class ValueReader {
 public:
  ValueReader(const Column& column, char delimiter);

  /// The value may point into `text` or `arena`.
  records::Value read(std::string_view text, records::Arena& arena) const {
    return is_array_ ? read_array(text, arena) : read_scalar(text, arena);
  }

 private:
  records::Value read_scalar(std::string_view text, records::Arena& arena) const;
  records::Value read_array(std::string_view text, records::Arena& arena) const;
  std::optional<records::Value> take_element(std::string_view& text, int depth, records::Arena& arena) const;

  bool is_array_;
  SqlType scalar_type_;
  char delimiter_;
  std::optional<std::size_t> money_scale_;
};

}  // namespace sluice::sql_module::postgresql

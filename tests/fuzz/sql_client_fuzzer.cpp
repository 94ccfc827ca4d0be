#include <cstdlib>

#include <sluice/flows/modules/sql/client/jdbc_url.hpp>
#include <sluice/flows/modules/sql/client/sql_scanner.hpp>

#include "tests/fuzz/fuzz_target.hpp"

namespace sluice::fuzzing {

std::vector<std::string> seeds() {
  return {"jdbc:postgresql://a:1,[::1]:2/shop?user=me&password=%41",
          "jdbc:mysql:replication://me:x@address=(host=a)(port=1),(host=b)/shop",
          "jdbc:sqlserver://a\\b:1;password={x}};y}",
          "jdbc:oracle:thin:me/\"x\"@//a:1/shop",
          "jdbc:odbc:Driver={a b};PWD=x",
          "SELECT E'\\'', $a$ ? $a$, `b`, [c], q'[d]' /* e */ FROM \"t\" WHERE f = ?; -- g"};
}

/// The input is tried as SQL, and as a JDBC URL.
void run(std::string_view input) {
  using sql_module::Product;
  for (const Product product :
       {Product::postgresql, Product::mysql, Product::sqlite, Product::sql_server, Product::oracle, Product::other}) {
    std::string joined;
    for (const sql_module::SqlSpan& span : sql_module::scan_sql(input, product)) joined += span.text;
    if (joined != input) std::abort();
  }
  if (!sql_module::JdbcUrl::parse(input).public_text().starts_with("jdbc:")) std::abort();
}

}  // namespace sluice::fuzzing

// The input is a QueryRecord query, which runs over a few records. A NUL stands for the value of an expression.

#include <algorithm>

#include <sluice/flows/modules/query/sql/query.hpp>
#include <sluice/flows/modules/query/sql/tokens.hpp>

#include "tests/fuzz/fuzz_target.hpp"
#include "tests/fuzz/record_services.hpp"

namespace sluice::fuzzing {

namespace sql = query_module::sql;

std::vector<std::string> seeds() {
  using namespace std::string_literals;
  std::vector<std::string> all{
      "SELECT * FROM FLOWFILE WHERE id > \0 AND name LIKE 'a%\0' ESCAPE '!' ORDER BY 1 DESC NULLS LAST LIMIT 2 OFFSET 1"s,
      "SELECT name, COUNT(*), SUM(price), AVG(DISTINCT id), MAX(d) FROM FLOWFILE GROUP BY name HAVING MIN(id) < 9",
      "SELECT a.id, b.\"name\" FROM FLOWFILE a LEFT JOIN FLOWFILE b ON a.id = b.code WHERE a.ok IS NOT TRUE",
      "SELECT name, GROUPING(name), MAX(v) FROM FLOWFILE, UNNEST(ARRAY[id, 1]) AS u(v) GROUP BY ROLLUP(name, ok)",
      "WITH t AS (SELECT id FROM FLOWFILE) SELECT id FROM t UNION ALL SELECT 1 EXCEPT SELECT code FROM FLOWFILE",
      "SELECT DISTINCT id FROM FLOWFILE f WHERE EXISTS (SELECT 1 FROM FLOWFILE WHERE id IN (f.id, 2)) -- note"};
  for (const char* term :
       {"CASE WHEN id BETWEEN 1 AND 2 THEN price * 1.5e2 ELSE -id % 2 END AS x", "name || 'x', id / 2, NOT ok",
        "CAST(price AS DECIMAL(10, 2)), CAST(code AS BIGINT), CAST(d AS TIMESTAMP), CAST(id AS VARCHAR(3))",
        "TRIM(BOTH 'a' FROM name), SUBSTRING(name FROM 2 FOR 1), POSITION('a' IN name), UPPER(name)",
        "EXTRACT(YEAR FROM d), DATE '2024-01-31', TIMESTAMP '2024-01-31 10:00:00', CURRENT_DATE",
        "ROUND(price, 1), TRUNCATE(price, -1), FLOOR(price), POWER(id, 2), MOD(id, 2), ABS(id)",
        "ROW_NUMBER() OVER (PARTITION BY name ORDER BY id), COALESCE(name, 'x'), NULLIF(id, 1)",
        "d + INTERVAL '1-2' YEAR TO MONTH, TIMESTAMPDIFF(DAY, d, CURRENT_DATE), FLOOR(d TO WEEK)",
        "LISTAGG(DISTINCT name, '-') WITHIN GROUP (ORDER BY id DESC), STDDEV(price), MEDIAN(id)",
        "SUM(id) OVER (ORDER BY price RANGE BETWEEN 1 PRECEDING AND CURRENT ROW)",
        "RPATH_STRING(name, '/'), REPLACE(name, 'a', 'b'), CHAR_LENGTH(name)"}) {
    all.push_back("SELECT "s + term + " FROM FLOWFILE");
  }
  return all;
}

void run(std::string_view input) {
  constexpr std::string_view rows =
      "id,name,price,d,ok,code\n1,ann,2.50,2024-02-29,true,08\n"
      "9223372036854775807,é,-0.001,,false,+5\n-2,,12345678901234567890.5,0001-01-01,,1\n";
  static const auto reader = make_service<records::RecordReader>("CSVReader", {{"Date Format", "yyyy-MM-dd"}});
  static const auto source = open_prepared(*reader, rows);

  const sql::Inputs inputs{.values = std::vector<std::string>(std::ranges::count(input, sql::placeholder), "1"),
                           .formats = &reader->formats()};
  const sql::Statement statement{std::string(input)};
  sql::Query query(statement, {{"FLOWFILE", source.get(), rows.size()}}, inputs);
  const auto copy = [](const records::Record& row) { records::Arena().keep(row.fields); };
  for (int left = 100; left > 0 && query.advance({}, copy); --left) {
  }
}

}  // namespace sluice::fuzzing

// The SQL is scanned with a digit in the place of each expression. A digit starts no quote, comment or prefix, so the
// tokens are those that the statement will have with any value that statement_template.cpp lets through.

#include <algorithm>
#include <iterator>
#include <string_view>
#include <utility>

#include <sluice/flows/modules/sql/statement/sql_tokens.hpp>
#include <sluice/flows/modules/sql/statement/template_plan.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

using Kind = TemplateSegment::Kind;
using TokenKind = SqlToken::Kind;

/// What is known within one pair of parentheses, or outside all.
struct Level {
  SqlToken opener;  ///< the token before the parenthesis
  bool is_row = false;
  bool items_are_values = false;  ///< what `expects_value` becomes after a comma
  bool expects_value = false;     ///< a name here would be read as a column, where the author means a value
  bool is_in_values = false;
  bool is_in_between = false;
  bool is_in_order = false;
};

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

bool ends_in_escape(std::string_view text) { return (text.size() - (text.find_last_not_of('\\') + 1)) % 2 == 1; }

class Planner {
 public:
  Planner(std::span<const std::string> texts, Product product) : product_(product) {
    for (const std::string& text : texts) {
      sql_ += text;
      if (&text == &texts.back()) break;
      expressions_.push_back(sql_.size());
      sql_ += '0';
    }
    // An unclosed quote takes this in too, and so is noticed.
    const std::size_t size = sql_.size();
    sql_ += "\n;";
    tokens_ = tokenize_sql(sql_, product);
    end_ = size;
    open_code_blocks();
    takes_parameters_ = statement_takes_parameters();
    if (product == Product::mysql) read_without_escapes();
  }

  std::vector<TemplateSegment> plan() {
    for (; index_ < tokens_.size() && start_of(token()) < end_; ++index_) {
      const std::size_t start = start_of(token());
      const std::size_t end = std::min(start + token().text.size(), end_);
      add_comments_before(start);
      if (token().kind == TokenKind::placeholder) {
        take(Kind::argument, start, end);
      } else if (next_expression_ < expressions_.size() && expressions_[next_expression_] < end) {
        add_token(start, end);
      }
      follow();
    }
    add_comments_before(end_);
    add_text_before(end_);
    return std::move(segments_);
  }

 private:
  /// The token at that distance from the current one.
  SqlToken token(int offset = 0) const {
    const std::size_t index = index_ + static_cast<std::size_t>(offset);
    return index < tokens_.size() ? tokens_[index] : SqlToken();
  }
  std::size_t start_of(const SqlToken& token) const { return token.text.data() - sql_.data(); }
  bool has_word(std::initializer_list<std::string_view> words) const {
    return std::ranges::any_of(tokens_, [&](const SqlToken& token) { return token.is(words); });
  }

  /// Puts the tokens of PostgreSQL's `DO $$...$$` and `AS $$...$$` in the place of that string, with its dollar quotes
  /// as semicolons. A block in another language stays a string.
  void open_code_blocks() {
    const auto names_other_language = [](const SqlToken& token, const SqlToken& next) {
      return token.is({"language"}) && !next.is({"plpgsql", "sql"});
    };
    if (std::ranges::adjacent_find(tokens_, names_other_language) != tokens_.end()) return;
    std::vector<SqlToken> opened;
    for (const SqlToken& token : tokens_) {
      const std::string_view text = token.text;
      const bool is_block = token.kind == TokenKind::string && text.starts_with('$') && !opened.empty() &&
                            opened.back().is({"do", "as", "plpgsql"}) && start_of(token) + text.size() <= end_;
      const std::string_view tag = text.substr(0, text.find('$', 1) + 1);
      const std::string_view body = is_block ? text.substr(tag.size(), text.size() - 2 * tag.size()) : "";
      if (!is_block || tag.find('0') != std::string_view::npos || !is_closed_sql(body, product_)) {
        opened.push_back(token);
        continue;
      }
      opened.push_back({TokenKind::semicolon, tag});
      std::ranges::copy(tokenize_sql(body, product_), std::back_inserter(opened));
      opened.push_back({TokenKind::semicolon, text.substr(tag.size() + body.size())});
      has_code_block_ = true;
    }
    tokens_ = std::move(opened);
  }

  /// Under MySQL's NO_BACKSLASH_ESCAPES, `'C:\'` is a whole string, and what seems to be in quotes after it is not.
  /// That reading counts only if it leaves no quote open and no backslash outside quotes.
  void read_without_escapes() {
    if (sql_.find('\\') == std::string::npos) return;
    std::string plain = sql_;
    std::ranges::replace(plain, '\\', '\x7f');
    const std::vector<SqlToken> tokens = tokenize_sql(plain, product_);
    const auto is_stray = [](const SqlToken& token) { return token.is_sign("\x7f"); };
    if (tokens.back().kind != TokenKind::semicolon || std::ranges::any_of(tokens, is_stray)) return;
    for (const SqlToken& token : tokens) {
      if (token.kind != TokenKind::string) continue;
      strings_without_escapes_.emplace_back(token.text.data() - plain.data(), token.text.size());
    }
    depends_on_escapes_ = true;
  }

  /// Whether the current string starts and ends at the same places however the session reads a backslash.
  bool is_certain_string() const {
    return !depends_on_escapes_ ||
           std::ranges::count(strings_without_escapes_, std::pair(start_of(token()), token().text.size())) > 0;
  }

  bool statement_takes_parameters() const {
    const auto is_semicolon = [](const SqlToken& token) { return token.kind == TokenKind::semicolon; };
    // A database cannot tell that two parameters are equal, which it must to match a grouping or a partial index.
    return token().is({"select", "insert", "update", "delete", "replace", "merge", "upsert", "with"}) &&
           std::all_of(std::ranges::find_if(tokens_, is_semicolon), tokens_.end(), is_semicolon) &&
           !has_word({"group", "distinct"}) && !(has_word({"conflict"}) && has_word({"where"}));
  }

  /// Updates the levels with the current token.
  void follow() {
    const SqlToken current = token();
    Level& level = levels_.back();
    if (current.kind == TokenKind::semicolon) {
      levels_.assign(1, {});
      statement_start_ = index_ + 1;
    } else if (current.is_sign("([")) {
      levels_.push_back({.opener = token(-1),
                         .is_row = level.is_in_values,
                         .items_are_values = level.expects_value,
                         .expects_value = level.expects_value});
    } else if (current.is_sign(")]")) {
      if (levels_.size() > 1) levels_.pop_back();
    } else if (current.is_sign(",")) {
      level.expects_value = level.items_are_values || level.is_in_values || token(-2).is({"limit"});
    } else if (current.is_sign("=<>+-*/%|&^~")) {
      level.expects_value = true;
    } else if (current.is({"and"}) && level.is_in_between) {
      level.is_in_between = false;
      level.expects_value = true;
    } else if (current.kind == TokenKind::word && is_sql_keyword(current.text) &&
               !current.is({"not", "null", "true", "false", "replace", "left", "right", "if", "any", "all", "some"})) {
      level.expects_value = current.is({"values", "in", "like", "ilike", "rlike", "regexp", "glob", "between", "is",
                                        "then", "else", "limit", "offset", "fetch", "interval", "escape", "div"});
      level.is_in_values = current.is({"values"});
      level.is_in_between = level.is_in_between || current.is({"between"});
      if (current.is({"by"})) level.is_in_order = token(-1).is({"order"});
      if (current.is({"select"})) level = {};
    }
  }

  void add_text_before(std::size_t end) {
    if (end > done_) segments_.push_back({.texts = {sql_.substr(done_, end - done_)}});
    done_ = end;
  }

  /// Makes a segment of a range of the SQL, without the `opening` and `closing` characters at its ends.
  TemplateSegment& take(Kind kind, std::size_t start, std::size_t end, std::size_t opening = 0,
                        std::size_t closing = 0) {
    add_text_before(start);
    TemplateSegment segment{.kind = kind, .first_expression = next_expression_, .refuses_dollars = has_code_block_};
    start += opening;
    for (; next_expression_ < expressions_.size() && expressions_[next_expression_] < end; ++next_expression_) {
      segment.texts.push_back(sql_.substr(start, expressions_[next_expression_] - start));
      start = expressions_[next_expression_] + 1;
    }
    segment.texts.push_back(sql_.substr(start, end - closing - start));
    done_ = end;
    return segments_.emplace_back(std::move(segment));
  }

  /// An expression that is in no token is in a comment.
  void add_comments_before(std::size_t end) {
    while (next_expression_ < expressions_.size() && expressions_[next_expression_] < end) {
      take(Kind::comment, expressions_[next_expression_], expressions_[next_expression_] + 1);
    }
  }

  void add_token(std::size_t start, std::size_t end) {
    const std::string_view text = token().text;
    if (token().kind == TokenKind::word) return add_word(start, end);
    const bool is_closed = start + text.size() <= end_;
    if (is_closed && token().kind == TokenKind::string) return add_string(start, end);
    const bool is_plain_name = is_closed && !is_name_character(text.front());
    take(is_plain_name ? Kind::quoted_name : Kind::plain_string, start, end).closing_quote = text.back();
  }

  void add_word(std::size_t start, std::size_t end) {
    const Level& level = levels_.back();
    const SqlToken before = token(-1);
    const SqlToken after = token(1);
    TemplateSegment& word = take(Kind::word, start, end);
    const bool is_alone = end - start == 1;
    const bool is_item = is_alone && before.is_sign("(,[") && after.is_sign("),]");
    const bool has_letters =
        std::ranges::any_of(token().text, [](char c) { return is_name_character(c) && !is_digit_character(c); });
    const bool is_qualified = has_letters || token().text.starts_with('.') || token().text.ends_with('.');
    // Directly before a quote, a name could be a prefix that changes how the quoted text is read.
    word.may_be_name = (is_qualified || !level.expects_value || before.is_sign(":@") || after.is_sign("(")) &&
                       std::string_view("'\"&").find(sql_[end]) == std::string_view::npos;
    if (token().text.ends_with('.') && after.kind == TokenKind::quoted_name) word.may_be_name = true;
    word.may_be_list = is_item && level.opener.is({"in", "array"});
    word.may_be_direction = is_alone && level.is_in_order && !before.is({"by"}) && !before.is_sign(",");
    word.is_row_item = is_item && level.is_row;
    const bool is_operand = is_alone && before.is_sign("=") && (after.kind != TokenKind::sign || after.is_sign("),"));
    word.takes_parameter = takes_parameters_ && (word.is_row_item || is_operand);
  }

  /// Whether the server will run the current string as code.
  bool is_code() const {
    const auto statement = std::span(tokens_).subspan(statement_start_, index_ - statement_start_);
    if (statement.empty()) return false;
    // Any string of a script may be a part of what it executes.
    const bool is_script =
        std::ranges::count(tokens_, TokenKind::semicolon, &SqlToken::kind) > 2 || statement_start_ > 0;
    if (is_script && has_word({"execute", "prepare", "sp_executesql"})) return true;
    if (statement.front().is({"do", "prepare"})) return true;
    if (statement.front().is({"create"}) && token(-1).is({"as"})) return true;
    const auto is_runner = [](const SqlToken& token) {
      return token.is({"exec", "execute", "immediate", "sp_executesql", "sys.sp_executesql", "program"});
    };
    return is_runner(token(-1)) || (token(-1).is_sign("(") && is_runner(token(-2))) ||
           levels_.back().opener.is({"dblink", "dblink_exec", "openquery", "query_to_xml"});
  }

  /// Whether the database can tell what type a parameter has in the current parentheses.
  bool infers_type() const {
    const Level& level = levels_.back();
    if (level.is_row || level.opener.kind != TokenKind::word || is_sql_keyword(level.opener.text)) return true;
    const bool is_lenient =
        product_ == Product::postgresql || product_ == Product::mysql || product_ == Product::sqlite;
    return is_lenient && !level.opener.is({"concat", "concat_ws", "format", "row", "json_value", "json_build_object",
                                           "jsonb_build_object", "json_build_array", "jsonb_build_array", "json_array",
                                           "json_object", "num_nulls", "num_nonnulls", "pg_typeof", "count"});
  }

  void add_string(std::size_t start, std::size_t end) {
    const std::string_view text = token().text;
    const bool is_dollar_quoted = text.front() == '$';
    const std::size_t opening = (is_dollar_quoted ? text.find('$', 1) : text.find_first_of("'\"")) + 1;
    const std::string prefix(text.substr(0, is_dollar_quoted ? 0 : opening - 1));
    const bool is_escape_string = product_ == Product::postgresql && equals_ignoring_case(prefix, "e");
    const bool has_escapes = is_escape_string || product_ == Product::mysql;
    const bool is_ordinary =
        prefix.empty() || is_escape_string || equals_ignoring_case(prefix, "n") || prefix[0] == '_';
    bool is_in_escape = false;
    for (std::size_t next = next_expression_; next < expressions_.size() && expressions_[next] < end; ++next) {
      const bool is_in_tag =
          expressions_[next] < start + opening || (is_dollar_quoted && expressions_[next] >= end - opening);
      is_in_escape = is_in_escape || is_in_tag ||
                     (has_escapes && ends_in_escape(std::string_view(sql_).substr(0, expressions_[next])));
    }
    // In PostgreSQL a string that continues another has that one's escapes.
    const bool is_continued = token(-1).kind == TokenKind::string || token(1).kind == TokenKind::string;
    if (!is_ordinary || is_in_escape || is_code() || !is_certain_string() ||
        (is_continued && product_ == Product::postgresql)) {
      take(Kind::plain_string, start, end);
      return;
    }

    const bool expects_value = levels_.back().expects_value;
    TemplateSegment& string = take(Kind::string, start, end, opening, is_dollar_quoted ? opening : 1);
    string.prefix = prefix;
    string.closing_quote = is_dollar_quoted ? '\'' : text.back();
    string.has_escapes = has_escapes;
    const std::string quote(1, string.closing_quote);
    const std::string doubled(2, string.closing_quote);
    for (std::string& part : string.texts) {
      if (is_dollar_quoted) part = replace_all(part, quote, doubled);
      string.unescaped_texts.push_back(replace_all(part, doubled, quote));
    }

    const bool is_json_path = token(-1).is_sign(">") && token(-2).is_sign("->");
    const bool is_after_operator = (token(-1).is_sign("=<>(,|+") && !is_json_path) ||
                                   token(-1).is({"like", "ilike", "between", "and", "then", "else", "select"});
    // With ANSI_QUOTES, MySQL reads double quotes as those of a name.
    const bool may_be_name = string.closing_quote == '"' && !levels_.back().is_row;
    const bool is_definition = tokens_[statement_start_].is({"create", "alter", "load", "grant"});
    string.takes_expression = is_after_operator && prefix.empty() && !is_continued && !may_be_name && !is_definition;
    string.takes_parameter = takes_parameters_ && string.takes_expression && expects_value && infers_type() &&
                             !token(1).is({"is", "collate"}) &&
                             (!has_escapes || text.find('\\') == std::string_view::npos);
  }

  Product product_;
  std::string sql_;
  std::size_t end_ = 0;                   ///< of the author's text in `sql_`
  std::vector<std::size_t> expressions_;  ///< their positions in `sql_`
  std::vector<SqlToken> tokens_;
  bool has_code_block_ = false;
  bool takes_parameters_ = false;
  bool depends_on_escapes_ = false;
  std::vector<std::pair<std::size_t, std::size_t>> strings_without_escapes_;  ///< their starts and lengths

  std::size_t index_ = 0;
  std::size_t statement_start_ = 0;
  std::vector<Level> levels_{1};
  std::size_t next_expression_ = 0;
  std::size_t done_ = 0;  ///< how much of `sql_` is in segments
  std::vector<TemplateSegment> segments_;
};

}  // namespace

std::vector<TemplateSegment> plan_template(std::span<const std::string> texts, Product product) {
  return Planner(texts, product).plan();
}

}  // namespace sluice::sql_module

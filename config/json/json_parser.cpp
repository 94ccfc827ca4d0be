#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include <boost/json/basic_parser_impl.hpp>

#include <sluice/config/json/json.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/base/units.hpp>
#include <sluice/flows/codecs/compression.hpp>

namespace sluice {
namespace {

constexpr std::size_t max_depth = 128;

using Code = boost::system::error_code;
using Piece = boost::json::string_view;

/// Builds the tree from the parser's events. The parser tells no positions, so it is fed one line at a time or,
/// where columns are needed, up to the next place at which a member or element can begin.
class Builder {
 public:
  static constexpr std::size_t max_array_size = -1;
  static constexpr std::size_t max_object_size = -1;
  static constexpr std::size_t max_string_size = -1;
  static constexpr std::size_t max_key_size = -1;

  bool on_document_begin(Code&) { return true; }
  bool on_document_end(Code&) { return true; }
  bool on_comment_part(Piece, Code&) { return true; }
  bool on_comment(Piece, Code&) { return true; }

  bool on_array_begin(Code&) { return open(Json::Kind::array); }
  bool on_object_begin(Code&) { return open(Json::Kind::object); }
  bool on_array_end(std::size_t, Code&) { return close(); }
  bool on_object_end(std::size_t, Code&) { return close(); }

  bool on_key_part(Piece piece, std::size_t, Code&) { return collect(piece); }
  bool on_string_part(Piece piece, std::size_t, Code&) { return collect(piece); }
  bool on_number_part(Piece piece, Code&) { return collect(piece); }

  bool on_key(Piece piece, std::size_t, Code&) {
    collect(piece);
    key_ = std::exchange(text_, {});
    return true;
  }
  bool on_string(Piece piece, std::size_t, Code&) { return add(Json::Kind::string, piece); }
  bool on_int64(std::int64_t, Piece piece, Code&) { return add(Json::Kind::number, piece); }
  bool on_uint64(std::uint64_t, Piece piece, Code&) { return add(Json::Kind::number, piece); }
  bool on_double(double, Piece piece, Code&) { return add(Json::Kind::number, piece); }
  bool on_bool(bool value, Code&) { return add(Json::Kind::boolean, value ? "true" : "false"); }
  bool on_null(Code&) { return add(Json::Kind::null, ""); }

  /// The innermost array or object that has not ended, or null.
  const Json* unclosed() const { return open_.empty() ? nullptr : open_.back(); }
  bool is_empty() const { return count_ == 0; }

  std::size_t line = 0;
  std::size_t column = 0;
  Json root;

 private:
  bool collect(Piece piece) {
    if (start_.line == 0) start_ = {line, column};
    text_.append(piece.data(), piece.size());
    return true;
  }

  bool add(Json::Kind kind, Piece last_piece) {
    if (++count_ > max_document_values)
      throw JsonError(line, fmt::format("it has more than {} values", max_document_values));
    collect(last_piece);
    Json& value = open_.empty() ? root : open_.back()->items.emplace_back();
    value.kind = kind;
    value.text = std::exchange(text_, {});
    value.key = std::exchange(key_, {});
    value.set_location(std::exchange(start_, {}));
    return true;
  }

  bool open(Json::Kind kind) {
    add(kind, "");
    open_.push_back(open_.empty() ? &root : &open_.back()->items.back());
    return true;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  std::vector<Json*> open_;
  std::string text_;
  std::string key_;
  Location start_;  ///< of the member or element that is being read
  std::size_t count_ = 0;
};

void check_size(std::string_view text) {
  if (text.size() <= max_document_bytes) return;
  throw JsonError(0, fmt::format("it is larger than {}", to_text(ByteSize{max_document_bytes})));
}

constexpr std::string_view gzip_magic = "\x1F\x8B";

/// Reads one gzip member after another, and ignores what follows the last, as gzip(1) does.
std::string gunzip(std::string_view input) {
  std::string text;
  try {
    while (input.starts_with(gzip_magic)) {
      const std::unique_ptr<codecs::Codec> member = codecs::gzip_decompressor();
      while (!member->convert(input, true, [&](std::string_view bytes) { check_size(text.append(bytes)); })) {
      }
    }
  } catch (const codecs::BadInput&) {
    throw JsonError(0, "it is a gzip file that is damaged or cut short");
  }
  return text;
}

/// Why the parser stopped at `offset` of a line.
std::string explain(Code code, std::string_view line, std::size_t offset) {
  if (code == boost::json::error::too_deep) return fmt::format("it is nested more than {} levels deep", max_depth);
  if (line.find('\0') != std::string_view::npos || decode_text(line, "UTF-8") != line) {
    return "this is not UTF-8 text; save the file as UTF-8";
  }
  const std::size_t column = 1 + columns_in(line.substr(0, offset));
  const std::string_view rest = trim(line.substr(offset));
  std::string_view advice = "look for a missing comma, colon, bracket or straight double quote";
  if (line.substr(0, offset + 1).ends_with('\n')) advice = "close the string, or write its line break as \\n";
  if (line.substr(offset > 0 ? offset - 1 : 0, 2).find('\\') != std::string_view::npos) {
    advice = "write a backslash in a string as \\\\";
  }
  if (!code) advice = "the JSON value has already ended";
  return fmt::format("broken JSON at column {}, before {}: {}", column,
                     rest.empty() ? "the end of the line" : quote(rest), advice);
}

/// The position of the first `,`, `{`, `[` or `/` from `start` on that is outside strings, or else of the line's end.
std::size_t next_mark(std::string_view line, std::size_t start) {
  for (bool in_string = false; start + 1 < line.size(); ++start) {
    const char c = line[start];
    if (in_string && c == '\\') ++start;
    if (c == '"') in_string = !in_string;
    if (!in_string && (c == ',' || c == '{' || c == '[' || c == '/')) return start;
  }
  return line.size() - 1;
}

/// Gives the parser a line, in pieces while `with_columns` holds. Returns how much of the line it took.
std::size_t write_line(boost::json::basic_parser<Builder>& parser, std::string_view line, bool& with_columns,
                       Code& code) {
  std::size_t taken = 0;
  for (std::size_t column = 1; taken < line.size();) {
    const std::size_t mark = with_columns ? next_mark(line, taken) : 0;
    // Boost.JSON 1.81 cannot go on from every place in a comment, so columns end at the first one.
    with_columns = with_columns && line[mark] != '/';
    const std::string_view piece = with_columns ? line.substr(taken, mark + 1 - taken) : line.substr(taken);
    parser.handler().column = with_columns ? column + piece.find_first_not_of(" \t") : 0;
    column += columns_in(piece);
    const std::size_t count = parser.write_some(true, piece.data(), piece.size(), code);
    if (code || count < piece.size()) return count > piece.size() ? line.size() + 1 : taken + count;
    taken += count;
  }
  return taken;
}

}  // namespace

Json parse_json(std::string_view text, JsonSyntax syntax) {
  check_size(text);
  const bool relaxed = syntax == JsonSyntax::relaxed;
  if (relaxed && text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);

  boost::json::parse_options options;
  options.max_depth = max_depth;
  options.allow_comments = relaxed;
  options.allow_trailing_commas = relaxed;
  boost::json::basic_parser<Builder> parser(options);
  Builder& builder = parser.handler();

  bool with_columns = needs_columns(text);
  Code code;
  for (std::string line; !text.empty();) {
    line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
    line += '\n';
    ++builder.line;
    const std::size_t offset = write_line(parser, line, with_columns, code);
    // Boost.JSON 1.81 returns a wild offset if it stops in a comment where a value should be.
    if (code && offset > line.size()) {
      throw JsonError(builder.line, "broken JSON: a / begins no comment; write // or /*, or put the text in quotes");
    }
    if (code || offset < line.size()) throw JsonError(builder.line, explain(code, line, offset));
  }
  if (builder.is_empty()) throw JsonError(0, "it is empty, where JSON was expected");
  if (const Json* unclosed = builder.unclosed()) {
    throw JsonError(builder.line, fmt::format("broken JSON: it ends before the {} of line {} is closed",
                                              unclosed->kind == Json::Kind::object ? '{' : '[', unclosed->line));
  }
  if (!parser.done()) parser.write_some(false, nullptr, 0, code);
  if (code) throw JsonError(builder.line, "broken JSON: it ends inside a comment");
  return std::move(builder.root);
}

std::string read_document(const std::string& path) {
  const auto unreadable = [] { return JsonError(0, "cannot read it: " + std::generic_category().message(errno)); };
  // The path may name a pipe, which cannot be read by offset as a File is.
  const auto close_file = [](FILE* file) { std::fclose(file); };
  const std::unique_ptr<FILE, decltype(close_file)> file(std::fopen(path.c_str(), "rbe"));
  if (!file) throw unreadable();
  std::string text;
  std::array<char, 65'536> buffer{};
  while (std::feof(file.get()) == 0) {
    const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), file.get());
    if (std::ferror(file.get()) != 0) throw unreadable();
    check_size(text.append(buffer.data(), count));
  }
  if (text.starts_with(gzip_magic)) return gunzip(text);
  return text;
}

Json read_json_file(const std::string& path) { return parse_json(read_document(path)); }

}  // namespace sluice

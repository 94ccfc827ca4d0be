#include <algorithm>

#include <boost/json/basic_parser_impl.hpp>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/java_text.hpp>
#include <sluice/flows/json/token_list.hpp>
#include <sluice/flows/json/tokenizer.hpp>

namespace sluice::json {
namespace {

using Fault = boost::json::error;

class Handler {
 public:
  using Text = boost::json::string_view;
  using Code = boost::json::error_code;

  static constexpr std::size_t max_object_size = SIZE_MAX;
  static constexpr std::size_t max_array_size = SIZE_MAX;
  static constexpr std::size_t max_key_size = SIZE_MAX;
  static constexpr std::size_t max_string_size = SIZE_MAX;

  void limit(std::size_t max_characters) {
    max_characters_ = std::min<std::size_t>(max_characters, max_tree_size.bytes);
  }
  std::size_t max_characters() const { return max_characters_; }
  bool is_small() const { return parts_.capacity() <= always_gathered_bytes; }

  void begin(TokenHandler& events, std::size_t depth) {
    events_ = &events;
    depth_ = depth;
    parts_.clear();
  }

  bool on_object_begin(Code& code) { return open(Kind::object, code); }
  bool on_object_end(std::size_t, Code&) { return close(Kind::object); }
  bool on_array_begin(Code& code) { return open(Kind::array, code); }
  bool on_array_end(std::size_t, Code&) { return close(Kind::array); }

  bool on_key_part(Text part, std::size_t, Code& code) { return gather(part, code); }
  bool on_string_part(Text part, std::size_t, Code& code) { return gather(part, code); }
  bool on_number_part(Text part, Code& code) { return gather(part, code); }

  bool on_key(Text rest, std::size_t, Code&) {
    events_->key(whole(rest));
    parts_.clear();
    return true;
  }
  bool on_string(Text rest, std::size_t size, Code& code) {
    const std::string_view text = whole(rest);
    if (size > max_characters_ && utf16_length(text) > max_characters_) {
      return refuse(Fault::string_too_large, code);
    }
    return scalar(Kind::string, text);
  }
  bool on_int64(std::int64_t, Text rest, Code&) { return scalar(Kind::number, whole(rest)); }
  bool on_uint64(std::uint64_t, Text rest, Code&) { return scalar(Kind::number, whole(rest)); }
  bool on_double(double, Text rest, Code&) { return scalar(Kind::number, whole(rest)); }
  bool on_bool(bool value, Code&) { return scalar(Kind::boolean, value ? "true" : "false"); }
  bool on_null(Code&) { return scalar(Kind::null, "null"); }

  bool on_document_begin(Code&) { return true; }
  bool on_document_end(Code&) { return true; }
  bool on_comment_part(Text, Code&) { return true; }
  bool on_comment(Text, Code&) { return true; }

  std::string explain(const Code& code) const {
    if (code == Fault::too_deep) return fmt::format("it nests more than {} levels deep", max_depth);
    if (code == Fault::string_too_large) return fmt::format("a string has more than {} characters", max_characters_);
    if (code == Fault::incomplete) return "it ends too soon";
    return code.message();
  }

 private:
  /// Names and numbers arrive in parts too. A low limit on strings does not apply to them.
  static constexpr std::size_t always_gathered_bytes = kibibytes(256).bytes;
  static constexpr std::size_t max_bytes_per_character = 3;

  static bool refuse(Fault error_message, Code& code) {
    code = error_message;
    return false;
  }

  bool open(Kind container, Code& code) {
    if (++depth_ > max_depth) return refuse(Fault::too_deep, code);
    events_->open(container);
    return true;
  }

  bool close(Kind container) {
    --depth_;
    events_->close(container);
    return true;
  }

  bool gather(Text part, Code& code) {
    parts_.append(part.data(), part.size());
    const bool fits = parts_.size() <= std::max(always_gathered_bytes, max_bytes_per_character * max_characters_);
    return fits || refuse(Fault::string_too_large, code);
  }

  std::string_view whole(Text rest) {
    if (parts_.empty()) return {rest.data(), rest.size()};
    return parts_.append(rest.data(), rest.size());
  }

  bool scalar(Kind kind, std::string_view text) {
    events_->scalar(kind, text);
    parts_.clear();
    return true;
  }

  std::size_t max_characters_ = 0;
  TokenHandler* events_ = nullptr;
  std::size_t depth_ = 0;
  std::string parts_;
};

boost::json::parse_options options_for(bool allows_comments) {
  boost::json::parse_options options;
  options.max_depth = max_depth + 1;
  options.allow_comments = allows_comments;
  return options;
}

/// Boost.JSON 1.81 uses its parser's own address to mean "incomplete", so it fails on text that ends just where the
/// parser begins. That happens with allocators that put nothing between blocks. This keeps the two apart.
struct LeadingGap {
  char unused = 0;
};

}  // namespace

struct Tokenizer::Parser : LeadingGap, boost::json::basic_parser<Handler> {
  using basic_parser::basic_parser;

  TokenList tokens;
};

std::unique_ptr<Tokenizer::Parser>& Tokenizer::spare() {
  thread_local std::unique_ptr<Parser> parser;
  return parser;
}

Tokenizer::Tokenizer(std::size_t max_string_characters, bool allows_comments) : allows_comments_(allows_comments) {
  if (!allows_comments) parser_ = std::move(spare());
  if (!parser_) parser_ = std::make_unique<Parser>(options_for(allows_comments));
  parser_->handler().limit(max_string_characters);
}

Tokenizer::~Tokenizer() {
  if (!allows_comments_ && parser_->handler().is_small()) spare() = std::move(parser_);
}

const Token* Tokenizer::scan(std::string_view bytes, bool is_last, std::size_t depth) {
  if (allows_comments_) return nullptr;
  const Token* value = parser_->tokens.scan(bytes, depth, {parser_->handler().max_characters()});
  // The white space after the value may go on in the next bytes.
  return is_last || parser_->tokens.used_bytes() < bytes.size() ? value : nullptr;
}

const TokenList& Tokenizer::scanned() const { return parser_->tokens; }

void Tokenizer::begin(TokenHandler& events, std::size_t depth) {
  parser_->reset();
  parser_->handler().begin(events, depth);
}

Tokenizer::Progress Tokenizer::feed(std::string_view bytes, bool is_last) {
  boost::json::error_code code;
  // Boost.JSON 1.81 returns a wrong count if it stops in a comment where a value should be.
  const std::size_t used = std::min(bytes.size(), parser_->write_some(!is_last, bytes.data(), bytes.size(), code));
  if (code) return {used, false, parser_->handler().explain(code)};
  return {used, parser_->done()};
}

}  // namespace sluice::json

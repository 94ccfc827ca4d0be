#include <array>
#include <optional>
#include <utility>

#include <sluice/flows/modules/standard/text/replacement.hpp>
#include <sluice/flows/modules/standard/text/search_pattern.hpp>
#include <sluice/flows/sdk/charsets.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {
namespace {

constexpr auto strategy = "Replacement Strategy";
constexpr auto search_value = "Search Value";
constexpr auto replacement_value = "Replacement Value";
constexpr auto text_to_prepend = "Text to Prepend";
constexpr auto text_to_append = "Text to Append";
constexpr auto buffer_size = "Maximum Buffer Size";
constexpr auto mode = "Evaluation Mode";
constexpr auto line_mode = "Line-by-Line Evaluation Mode";

/// Larger content is surrounded without a copy. Smaller content is copied, since siblings of one slice stay together.
constexpr std::uint64_t max_copied_bytes = 8 << 10;

using Line = TextLines::Line;

class ReplaceText final : public Plain {
 public:
  explicit ReplaceText(Setup& setup)
      : charset_(read_charset(setup)),
        limit_(setup.size(buffer_size)),
        by_line_(setup.text(mode) == "Line-by-Line"),
        success_(setup.relationship("success")) {
    const std::string lines = setup.text(line_mode);
    if (lines != "All") picks_ = lines.ends_with("First-Line") ? Picks::first : Picks::last;
    inverts_ = lines.starts_with("Except");
    choose_strategy(setup);
  }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    try {
      if (std::optional<Content> content = rewritten(flowfile, step)) flowfile.set_content(std::move(*content));
      return success_;
    } catch (const Error& error) {
      step.content().discard();
      return step.fail(error.what());
    }
  }

 private:
  enum class Strategy { surround, overwrite, regex, literal, substitute };
  enum class Picks { all, first, last };

  void choose_strategy(Setup& setup) {
    const std::string name = setup.text(strategy);
    const Expression value = setup.expression(replacement_value);
    const Expression search = setup.expression(search_value);
    if (name == "Surround") {
      for (const char* needed : {text_to_prepend, text_to_append}) {
        if (!setup.has(needed)) setup.refuse(needed, "it is required to surround");
      }
      before_ = setup.expression(text_to_prepend);
      after_ = setup.expression(text_to_append);
    } else if (name == "Prepend" || name == "Append") {
      (name == "Prepend" ? before_ : after_) = value;
    } else if (name == "Substitute Variables") {
      strategy_ = Strategy::substitute;
    } else if (name == "Always Replace" || (name == "Regex Replace" && replaces_everything(search, value))) {
      strategy_ = Strategy::overwrite;
      after_ = value;
    } else if (name == "Literal Replace") {
      if (search.constant() == "") setup.refuse(search_value, "it must not be empty");
      strategy_ = Strategy::literal;
      before_ = search;
      after_ = value;
    } else {
      strategy_ = Strategy::regex;
      try {
        replacement_.emplace(value, pattern_.emplace(search).group_count());
      } catch (const Error& error) {
        setup.refuse(search_value, error.what());
      }
    }
  }

  /// NiFi takes these for Always Replace.
  bool replaces_everything(const Expression& search, const Expression& value) const {
    return search.constant() == ".*" || (!by_line_ && search.constant() == "(?s)(^.*$)" && value.constant() == "");
  }

  /// Nothing if the content stays as it is.
  std::optional<Content> rewritten(const FlowFile& flowfile, Step& step) const {
    if (strategy_ == Strategy::regex) return with_regex(flowfile, step);
    if (strategy_ == Strategy::substitute) {
      return edited(flowfile, step, [&](const Line& line, TextSink& out) {
        substitute_attributes(line.whole, flowfile, out);
        return true;
      });
    }
    const std::array<Pooled<std::string>, 2> buffers;
    const std::string_view before = before_.text(flowfile, *buffers[0]);
    const std::string_view after = after_.text(flowfile, *buffers[1]);
    if (strategy_ == Strategy::literal) {
      if (before.empty())
        throw Error("{} is empty for this flowfile: check the attribute that it comes from", search_value);
      return edited(flowfile, step,
                    [&](const Line& line, TextSink& out) { return replace(line.whole, before, after, out); });
    }
    if (!by_line_) {
      if (strategy_ == Strategy::surround) return surrounded(flowfile, before, after, step);
      return charset_.is_utf8 ? step.store(after) : step.store(encode_text(after, charset_.name));
    }
    return edited(flowfile, step, [&](const Line& line, TextSink& out) {
      if (strategy_ == Strategy::surround) {
        if (line.whole.starts_with(codecs::utf8_bom)) out.write(codecs::utf8_bom);
        out.write(before);
        out.write(codecs::without_bom(line.body()));
      }
      out.write(after);
      out.write(line.ending());
      return true;
    });
  }

  static bool replace(std::string_view text, std::string_view old, std::string_view fresh, TextSink& out) {
    std::size_t copied = 0;
    for (std::size_t at = 0; (at = find_bytes(text, old, copied)) != std::string_view::npos; copied = at + old.size()) {
      out.write(text.substr(copied, at - copied));
      out.write(fresh);
    }
    out.write(text.substr(copied));
    return copied > 0;
  }

  std::optional<Content> with_regex(const FlowFile& flowfile, Step& step) const {
    std::optional<Regex> room;
    const Regex& regex = pattern_->for_flowfile(flowfile, room);
    // An empty attribute can change what a parenthesis means, as in `(${name}?:a)`.
    const bool lacks_groups = room && regex.groups().size() < replacement_->last_group();
    Matcher matcher(regex);
    return edited(flowfile, step, [&](const Line& line, TextSink& out) {
      std::string_view text = line.whole;
      matcher.reset(text);
      bool is_found = matcher.find();
      // A byte order mark must not hide the start of the text, but some patterns are there to remove it.
      if (text.starts_with(codecs::utf8_bom) && (!is_found || matcher.begin() > 0 || matcher.end() == 0)) {
        out.write(codecs::utf8_bom);
        matcher.reset(text = codecs::without_bom(text));
        is_found = matcher.find();
      }
      if (is_found && lacks_groups)
        throw Error("{} has too few groups for this flowfile: check the attributes in it", search_value);
      std::size_t copied = 0;
      for (bool more = is_found; more; more = matcher.find()) {
        out.write(text.substr(copied, matcher.begin() - copied));
        replacement_->write(matcher, flowfile, out);
        copied = matcher.end();
      }
      out.write(text.substr(copied));
      return is_found;
    });
  }

  /// Calls `edit` for each line that is picked, or for the whole text. It returns whether it may have changed anything.
  template <class Edit>
  std::optional<Content> edited(const FlowFile& flowfile, Step& step, const Edit& edit) const {
    TextSink out(charset_, step);
    bool is_changed = false;
    if (by_line_) {
      // NiFi's buffer is never smaller than this, whatever the flow says.
      TextLines lines(flowfile, charset_, step, std::max(limit_, kibibytes(8)), "raise Maximum Buffer Size");
      for (bool is_first = true; const auto line = lines.next(); is_first = false) {
        if (picks_ == Picks::all || (picks_ == Picks::first ? is_first : line->is_last) != inverts_) {
          is_changed = edit(*line, out) || is_changed;
        } else {
          out.write(line->whole);
        }
      }
    } else {
      if (flowfile.size() > limit_.bytes) {
        throw Error("the content is larger than {}: raise {}, or work line by line", to_text(limit_), buffer_size);
      }
      const Pooled<std::string> buffer;
      const std::string_view text = charset_.decode_for_editing(step.read(flowfile), *buffer);
      is_changed = edit(Line{text, text.size(), true}, out);
    }
    if (is_changed) return out.finish();
    step.content().discard();
    return std::nullopt;
  }

  Content surrounded(const FlowFile& flowfile, std::string_view before, std::string_view after, Step& step) const {
    if (charset_.bom_bytes > 0) {
      // The content's own mark may give either byte order, so it cannot be joined as it is.
      TextSink out(charset_, step);
      out.write(before);
      for (TextSource source(flowfile, charset_, step); !source.at_end();) out.write(source.read());
      out.write(after);
      return out.finish();
    }
    if (flowfile.size() <= max_copied_bytes) return copy_surrounded(step.read(flowfile), before, after, step);
    const Content content = flowfile.content();
    const bool has_mark =
        charset_.is_utf8 && !before.empty() && content.part(0, codecs::utf8_bom.size()).text() == codecs::utf8_bom;
    Content result = content.part(0, has_mark ? codecs::utf8_bom.size() : 0);
    const Content body = content.part(result.size(), content.size());
    result.append(step.store(charset_.encode_more(before)));
    result.append(body);
    result.append(step.store(charset_.encode_more(after)));
    return result;
  }

  Content copy_surrounded(std::string_view bytes, std::string_view before, std::string_view after, Step& step) const {
    const Pooled<ByteBuffer> result;
    if (charset_.is_utf8) {
      const std::string_view body = codecs::without_bom(bytes);
      result->append(bytes.substr(0, bytes.size() - body.size()), before);
      result->append(body, after);
    } else {
      result->append(charset_.encode_more(before), bytes);
      result->append(charset_.encode_more(after));
    }
    return step.store(result->view());
  }

  codecs::ContentCharset charset_;
  ByteSize limit_;
  bool by_line_;
  Picks picks_ = Picks::all;
  bool inverts_ = false;
  Strategy strategy_ = Strategy::surround;
  Expression before_;  ///< what goes before the text, or the literal to find
  Expression after_;   ///< what goes after it, or in its place
  std::optional<SearchPattern> pattern_;
  std::optional<Replacement> replacement_;
  Relationship success_;
};

PropertySpec text_property(const char* name, const char* summary, std::optional<std::string> default_value = {}) {
  return {.name = name,
          .summary = summary,
          .default_value = std::move(default_value),
          .expressions = Expressions::flowfile,
          .may_be_empty = true,
          .may_hold_secret = std::string_view(name) != search_value};
}

}  // namespace

Spec replace_text_spec() {
  return {
      .type = "ReplaceText",
      .summary = "Edits the content as text: replaces parts of it, or adds to it.",
      .details =
          "A line ends with LF, CR or CRLF, and a search sees that ending. With `Regex Replace`, `$1` in the "
          "replacement is a group, `${'$1':toUpper()}` reads one in an expression, and `\\` makes the next character "
          "plain. A `$` before anything but a digit makes the whole replacement plain. What an expression yields is "
          "always plain text, in the search and in the replacement. A search for `.*` means `Always Replace`.\n\n"
          "`Substitute Variables` replaces each `${name}` or `${name:-default}` in the content by that attribute.",
      .properties =
          {{.name = strategy,
            .summary = "What to do to each line, or to the whole text.",
            .type = PropertyType::choice,
            .default_value = "Regex Replace",
            .choices = {{"Prepend"},
                        {"Append"},
                        {"Surround"},
                        {"Regex Replace"},
                        {"Literal Replace"},
                        {"Always Replace"},
                        {"Substitute Variables"}}},
           text_property(search_value, "The regular expression or the literal text to replace.", "(?s)(^.*$)"),
           text_property(replacement_value, "What to put in, prepend or append. `$1` is a group of the search.", "$1"),
           text_property(text_to_prepend, "What `Surround` puts before."),
           text_property(text_to_append, "What `Surround` puts after."),
           character_set_spec(),
           {.name = buffer_size,
            .summary = "The longest line (8 KB always fit), or the largest content that is searched whole.",
            .type = PropertyType::size,
            .default_value = to_text(codecs::max_searched_size)},
           {.name = mode,
            .summary = "Whether to work on each line, which streams, or on the whole text.",
            .type = PropertyType::choice,
            .default_value = "Line-by-Line",
            .choices = {{"Line-by-Line"}, {"Entire text"}}},
           {.name = line_mode,
            .summary = "Which lines to work on.",
            .type = PropertyType::choice,
            .default_value = "All",
            .choices = {{"All"}, {"First-Line"}, {"Last-Line"}, {"Except-First-Line"}, {"Except-Last-Line"}}}},
      .relationships = {{"success", "Flowfiles that were edited, or had nothing to replace."},
                        {"failure",
                         "Flowfiles past the buffer size, malformed in a set other than UTF-8, or on which a search or "
                         "an expression failed. They are unchanged."}},
      .example = R"json({"Search Value": "(\\d{4})-(\\d\\d)-(\\d\\d)", "Replacement Value": "$3.$2.$1"})json",
      .create = construct<ReplaceText>,
      .nifi = {.old_keys = {{"Regular Expression", "Search Value"}},
               .defaults = {{"Evaluation Mode", "Entire text", NifiVersion{1, 13}}}},
  };
}

}  // namespace sluice::standard_module

#include <algorithm>

#include <sluice/flows/modules/standard/dictionary/dictionary_file.hpp>
#include <sluice/flows/modules/standard/text/search_pattern.hpp>
#include <sluice/flows/modules/standard/text/text_stream.hpp>
#include <sluice/flows/sdk/lookups.hpp>
#include <sluice/flows/sdk/memory_content.hpp>
#include <sluice/flows/sdk/watched_file.hpp>

namespace sluice::standard_module {
namespace {

using Mapping = records::MemoryLookupTable;

constexpr auto regular_expression = "Regular Expression";
constexpr auto matching_group = "Matching Group";
constexpr auto mapping_file = "Mapping File";
constexpr auto refresh_interval = "Mapping File Refresh Interval";
constexpr auto buffer_size = "Maximum Buffer Size";

std::shared_ptr<const Mapping> read_mapping(const Content& file) {
  auto mapping = std::make_shared<Mapping>();
  for_each_line(file, [&](std::string_view line) {
    line = trim(line);
    const std::size_t key_size = std::min(line.find_first_of(" \t"), line.size());
    mapping->put(line.substr(0, key_size), records::Value::string(trim(line.substr(key_size))));
  });
  return mapping;
}

/// In the value, `$1` is a group if the pattern has that many, and `\$` and `\\` are a plain `$` and `\`.
void write_value(std::string_view value, const Matcher& match, std::size_t group_count, TextSink& out) {
  for (std::size_t mark = 0; (mark = value.find_first_of("$\\")) != std::string_view::npos;) {
    out.write(value.substr(0, mark));
    const std::string_view sign = value.substr(mark, 1);
    value.remove_prefix(mark + 1);
    const std::string_view digits = value.substr(0, value.find_first_not_of("0123456789"));
    const std::optional<std::int64_t> group = sign == "$" ? parse_integer(digits) : std::nullopt;
    if (group && std::cmp_less_equal(*group, group_count)) {
      out.write(match.group(static_cast<std::size_t>(*group)).value_or(""));
      value.remove_prefix(digits.size());
    } else if (sign == "\\" && (value.starts_with('$') || value.starts_with('\\'))) {
      out.write(value.substr(0, 1));
      value.remove_prefix(1);
    } else {
      out.write(sign);
    }
  }
  out.write(value);
}

class ReplaceTextWithMapping final : public Plain {
 public:
  explicit ReplaceTextWithMapping(Setup& setup)
      : file_(mapping_file, setup.text(mapping_file), read_mapping, setup.duration(refresh_interval)),
        group_(static_cast<std::size_t>(setup.integer(matching_group))),
        charset_(read_charset(setup)),
        limit_(std::min(setup.size(buffer_size), codecs::max_searched_size)),
        success_(setup.relationship("success")) {
    if (const std::string text = setup.text(mapping_file); text.find_first_of("\t\n") != std::string::npos)
      fixed_mapping_ = read_mapping(MemoryContent().view(text));
    try {
      pattern_.emplace(setup.expression(regular_expression));
      if (group_ > pattern_->group_count())
        setup.refuse(matching_group, fmt::format("{} has no group {}", regular_expression, group_));
    } catch (const Error& error) {
      setup.refuse(regular_expression, error.what());
    }
  }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    if (flowfile.size() > limit_.bytes)
      return step.fail(fmt::format("it is larger than the {} of {}", buffer_size, to_text(limit_)));
    const std::shared_ptr<const Mapping> mapping = fixed_mapping_ ? fixed_mapping_ : file_.get(step.environment());
    const Pooled<std::string> buffer;
    const std::string_view bytes = step.read(flowfile);
    try {
      replace(charset_.decode_for_editing(bytes, *buffer), *mapping, flowfile, step);
    } catch (const Error& error) {
      step.content().discard();
      return step.fail(error.what());
    }
    return success_;
  }

 private:
  void replace(std::string_view text, const Mapping& mapping, FlowFile& flowfile, Step& step) const {
    std::optional<Regex> compiled;
    const Regex& regex = pattern_->for_flowfile(flowfile, compiled);
    std::optional<TextSink> out;
    records::Arena unused;
    std::size_t written = 0;
    for (Matcher matcher(regex, codecs::without_bom(text)); matcher.find();) {
      const std::optional<std::string_view> key = matcher.group(group_);
      if (!key) continue;
      const auto start = static_cast<std::size_t>(key->data() - text.data());
      // A group in a look-ahead or look-behind may lie in text that is replaced already.
      if (start < written) continue;
      const std::optional<records::Value> value = mapping.find(*key, unused);
      if (!value) continue;
      if (!out) out.emplace(charset_, step);
      out->write(text.substr(written, start - written));
      write_value(value->text(), matcher, regex.groups().size(), *out);
      written = start + key->size();
    }
    if (!out) return;
    out->write(text.substr(written));
    flowfile.set_content(out->finish());
  }

  WatchedFile<Mapping> file_;
  std::shared_ptr<const Mapping> fixed_mapping_;  ///< if the property holds the mapping, and not a path
  std::optional<SearchPattern> pattern_;
  std::size_t group_;
  codecs::ContentCharset charset_;
  ByteSize limit_;
  Relationship success_;
};

}  // namespace

Spec replace_text_with_mapping_spec() {
  return {
      .type = "ReplaceTextWithMapping",
      .summary = "Replaces each match of a regular expression by its value in a mapping file.",
      .details = fmt::format(
          "Each line of the mapping has a key, then spaces or tabs, then the value: `no Norway`. A key with no value "
          "removes its text, and of two lines with one key the last counts. A match that the mapping lacks stays as it "
          "is. In a value, `$1` is that group of the match, if there is one, and `\\$` and `\\\\` are a plain `$` and "
          "`\\`.\n\nThe mapping may have 64 MB. {}",
          dictionary_file_details),
      .properties = {{.name = regular_expression,
                      .summary = "Finds the keys. What a `${...}` in it yields is matched as plain text.",
                      .default_value = "\\S+",
                      .expressions = Expressions::flowfile},
                     {.name = matching_group,
                      .summary = "The group that is looked up and replaced. 0 is the whole match.",
                      .type = PropertyType::integer,
                      .default_value = "0",
                      .expressions = Expressions::environment,
                      .minimum = 0},
                     {.name = mapping_file,
                      .summary = "The file's path. Text with a tab or a line break in it is the mapping itself.",
                      .required = true},
                     {.name = refresh_interval,
                      .summary = "How long a change of the file may go unnoticed.",
                      .type = PropertyType::duration,
                      .default_value = "60s",
                      .minimum = 0},
                     character_set_spec(),
                     {buffer_size, "Larger content fails, as does any of more than 256 MB.", PropertyType::size,
                      "256 MB"}},
      .relationships = {{"success", "Flowfiles, whether or not anything was replaced."},
                        {"failure", "The content is too large, or is not valid in a character set other than UTF-8."}},
      .example =
          R"json({"Mapping File": "countries.txt", "Regular Expression": "country=(\\w+)", "Matching Group": 1})json",
      .create = construct<ReplaceTextWithMapping>,
      .nifi = {.default_limits = {{buffer_size, "1 MB"}}},
  };
}

}  // namespace sluice::standard_module

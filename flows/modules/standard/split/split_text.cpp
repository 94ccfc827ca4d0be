#include <sluice/flows/modules/standard/split/line_boundary_finder.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::standard_module {
namespace {

constexpr auto line_count = "Line Split Count";
constexpr auto max_size = "Maximum Fragment Size";
constexpr auto header_count = "Header Line Count";
constexpr auto header_marker = "Header Line Marker Characters";
constexpr auto remove_newlines = "Remove Trailing Newlines";

class SplitText final : public Splitter {
 public:
  explicit SplitText(Setup& setup) : Splitter(setup, {.size = "fragment.size", .item_count = "text.line.count"}) {
    if (setup.integer(line_count) > 0) {
      rules_.max_lines = setup.integer(line_count);
    } else if (!setup.has(max_size)) {
      setup.refuse(max_size, fmt::format("it is required when {} is 0", line_count));
    }
    if (setup.has(max_size)) rules_.max_bytes = setup.size(max_size).bytes;
    rules_.trims = setup.boolean(remove_newlines);
    rules_.header_lines = setup.integer(header_count);
    rules_.header_marker = setup.text(header_marker);
    if (rules_.header_lines > 0 && setup.has(header_marker)) {
      setup.warn(header_marker, fmt::format("it has no effect unless {} is 0", header_count));
    }
  }

 private:
  std::unique_ptr<BoundaryFinder> boundary_finder(const FlowFile& /*flowfile*/) const override {
    return std::make_unique<LineBoundaryFinder>(rules_);
  }

  std::unique_ptr<BoundaryFinder> boundary_finder_at(std::uint64_t offset, std::string_view plan) const override {
    return std::make_unique<LineBoundaryFinder>(offset, plan);
  }

  LineRules rules_;
};

}  // namespace

Spec split_text_spec() {
  return {
      .type = "SplitText",
      .summary =
          "Cuts text into fragments of whole lines, by number of lines or by size, and can repeat a header in each.",
      .details =
          "A line ends in CR, LF or CRLF, in any mix. The text may be in UTF-8 or any other encoding that writes those "
          "as single bytes; convert UTF-16 first. No bytes are copied, and memory does not grow with the file or its "
          "lines.\n\n"
          "A line is never cut: one that is longer than the size limit becomes a fragment by itself. Empty content "
          "gives no fragments and a `fragment.count` of 0, and content that is all header gives one. Blank lines that "
          "fill a whole fragment are trimmed to nothing: that fragment is left out or, if there is a header, holds "
          "just the header.",
      .properties =
          {{.name = line_count,
            .summary = "The most lines in a fragment, besides the header. With 0, only the size limit applies.",
            .type = PropertyType::integer,
            .required = true,
            .minimum = 0},
           {.name = max_size,
            .summary = "The most bytes in a fragment, counting the header and every line's ending.",
            .type = PropertyType::size},
           {.name = header_count,
            .summary = "How many lines at the start are a header, which every fragment then begins with.",
            .type = PropertyType::integer,
            .default_value = "0",
            .minimum = 0},
           {.name = header_marker,
            .summary = "If no header lines are counted, the leading lines that start with this text are the header."},
           {.name = remove_newlines,
            .summary = "Whether to leave out all line endings at the end of each fragment.",
            .type = PropertyType::boolean,
            .default_value = "true"}},
      .relationships = {{"splits", "The fragments, in order."},
                        {"original", "The input, after its last fragment."},
                        {"failure",
                         "An input that is marked as UTF-16, or whose header is incomplete or over the size limit. It "
                         "gives no fragments."}},
      .writes =
          fragment_attribute_specs({{"text.line.count", "The fragment's lines, without the header and blank lines."},
                                    {"fragment.size", "The fragment's size in bytes."}}),
      .example = R"({"Line Split Count": 1000, "Header Line Count": 1})",
      .create = construct<SplitText>,
  };
}

}  // namespace sluice::standard_module

#include <algorithm>
#include <cstring>

#include <boost/algorithm/hex.hpp>

#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/splitting/splitter.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {
namespace {

constexpr auto sequence_format = "Byte Sequence Format";
constexpr auto sequence = "Byte Sequence";
constexpr auto keep_sequence = "Keep Byte Sequence";
constexpr auto sequence_location = "Byte Sequence Location";

constexpr ByteSize max_sequence_size = kibibytes(64);

struct Separator {
  std::string bytes;
  bool ends_piece = false;
  bool starts_fragment = false;
};

class SeparatorBoundaryFinder final : public BoundaryFinder {
 public:
  SeparatorBoundaryFinder(Separator separator, std::uint64_t offset)
      : separator_(std::move(separator)), start_(offset), window_offset_(offset) {}

  void scan(std::string_view bytes, std::vector<FragmentRange>& ranges) override {
    const std::string& wanted = separator_.bytes;
    window_ += bytes;
    std::size_t from = 0;
    // Unlike std::string::find, memmem takes linear time on any input.
    while (const void* found = memmem(window_.data() + from, window_.size() - from, wanted.data(), wanted.size())) {
      from = static_cast<const char*>(found) - window_.data() + wanted.size();
      const std::uint64_t after = window_offset_ + from;
      const std::uint64_t before = after - wanted.size();
      const std::uint64_t end = separator_.ends_piece ? after : before;
      if (end > start_) ranges.push_back({start_, end - start_});
      start_ = separator_.starts_fragment ? before : after;
    }
    const std::size_t settled = std::max(from, window_.size() - std::min(window_.size(), wanted.size() - 1));
    window_.erase(0, settled);
    window_offset_ += settled;
  }

  void finish(std::vector<FragmentRange>& ranges) override {
    const std::uint64_t end = window_offset_ + window_.size();
    if (end > start_ || end == 0) ranges.push_back({start_, end - start_});
  }

  std::string plan() const override {
    return Encoder().text(separator_.bytes).flag(separator_.ends_piece).flag(separator_.starts_fragment).take();
  }

 private:
  Separator separator_;
  std::uint64_t start_;  ///< of the current fragment
  std::string window_;   ///< between calls, the last bytes, in which a separator may yet begin
  std::uint64_t window_offset_;
};

class SplitContent final : public Splitter {
 public:
  explicit SplitContent(Setup& setup) : Splitter(setup, {}), separator_{setup.text(sequence)} {
    try {
      if (setup.text(sequence_format) == "Hexadecimal") separator_.bytes = boost::algorithm::unhex(separator_.bytes);
    } catch (const boost::algorithm::hex_decode_error&) {
      setup.refuse(sequence,
                   fmt::format("{} is not pairs of hexadecimal digits, such as 0d0a; for text, set {} to Text",
                               quote(separator_.bytes), sequence_format));
    }
    if (separator_.bytes.size() > max_sequence_size.bytes) {
      setup.refuse(sequence, fmt::format("it may have {} at most", to_text(max_sequence_size)));
    }
    if (setup.boolean(keep_sequence)) {
      separator_.starts_fragment = setup.text(sequence_location) == "Leading";
      separator_.ends_piece = !separator_.starts_fragment;
    }
  }

 private:
  std::unique_ptr<BoundaryFinder> boundary_finder(const FlowFile& /*flowfile*/) const override {
    return std::make_unique<SeparatorBoundaryFinder>(separator_, 0);
  }

  std::unique_ptr<BoundaryFinder> boundary_finder_at(std::uint64_t offset, std::string_view plan) const override {
    Decoder in(plan);
    return std::make_unique<SeparatorBoundaryFinder>(Separator{std::string(in.text()), in.flag(), in.flag()}, offset);
  }

  Separator separator_;
};

}  // namespace

Spec split_content_spec() {
  return {
      .type = "SplitContent",
      .summary = "Cuts content wherever a sequence of bytes occurs.",
      .details =
          "Occurrences do not overlap, and empty fragments are left out. Content without the sequence gives one "
          "fragment, even if it is empty. No bytes are copied, and memory does not grow with the content.",
      .properties = {{.name = sequence_format,
                      .summary = "Whether the sequence is written as pairs of hexadecimal digits, or as text in UTF-8.",
                      .type = PropertyType::choice,
                      .default_value = "Hexadecimal",
                      .choices = {{"Hexadecimal"}, {"Text"}}},
                     {.name = sequence, .summary = "The bytes to cut at, up to 64 KB of them.", .required = true},
                     {.name = keep_sequence,
                      .summary = "Whether the sequence stays in the fragments.",
                      .type = PropertyType::boolean,
                      .default_value = "false"},
                     {.name = sequence_location,
                      .summary = "Whether a sequence that stays ends the fragment before it, or starts the next.",
                      .type = PropertyType::choice,
                      .default_value = "Trailing",
                      .choices = {{"Trailing"}, {"Leading"}}}},
      .relationships = {{"splits", "The fragments, in order."}, {"original", "The input, after its last fragment."}},
      .writes = fragment_attribute_specs(),
      .example = R"({"Byte Sequence Format": "Text", "Byte Sequence": "\n---\n"})",
      .create = construct<SplitContent>,
  };
}

}  // namespace sluice::standard_module

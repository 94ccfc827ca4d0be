#include <algorithm>

#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/splitting/splitter.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {
namespace {

constexpr auto segment_size = "Segment Size";

class SegmentBoundaryFinder final : public BoundaryFinder {
 public:
  SegmentBoundaryFinder(std::uint64_t segment_bytes, std::uint64_t content_bytes, std::uint64_t offset)
      : segment_bytes_(segment_bytes), content_bytes_(content_bytes), next_(offset / segment_bytes) {}

  std::optional<std::uint64_t> known_count() const override { return count(); }

  void scan(std::string_view /*bytes*/, std::vector<FragmentRange>& /*ranges*/) override {}

  void finish(std::vector<FragmentRange>& ranges) override {
    for (const std::uint64_t end = std::min(count(), next_ + pieces_at_a_time); next_ < end; ++next_) {
      const std::uint64_t offset = next_ * segment_bytes_;
      ranges.push_back({offset, std::min(segment_bytes_, content_bytes_ - offset)});
    }
  }

  std::string plan() const override { return Encoder().number(segment_bytes_).number(content_bytes_).take(); }

 private:
  static constexpr std::uint64_t pieces_at_a_time = 4096;

  std::uint64_t count() const { return content_bytes_ == 0 ? 1 : (content_bytes_ - 1) / segment_bytes_ + 1; }

  std::uint64_t segment_bytes_;
  std::uint64_t content_bytes_;
  std::uint64_t next_;
};

class SegmentContent final : public Splitter {
 public:
  explicit SegmentContent(Setup& setup)
      : Splitter(setup, {.relationship = "segments"}), size_(setup.expression(segment_size)) {}

 private:
  std::unique_ptr<BoundaryFinder> boundary_finder(const FlowFile& flowfile) const override {
    const std::string text = size_.text(flowfile);
    try {
      const ByteSize size = parse_size(trim(text));
      if (size.bytes == 0) throw Error("it must be at least 1 B");
      return std::make_unique<SegmentBoundaryFinder>(size.bytes, flowfile.size(), 0);
    } catch (const Error& error) {
      throw Error("{}: {}", segment_size, error.what());
    }
  }

  std::unique_ptr<BoundaryFinder> boundary_finder_at(std::uint64_t offset, std::string_view plan) const override {
    Decoder in(plan);
    const std::uint64_t segment_bytes = in.number();
    return std::make_unique<SegmentBoundaryFinder>(segment_bytes, in.number(), offset);
  }

  void label_original(FlowFile& original, std::uint64_t count) const override {
    if (count > 1) return;
    original.set("fragment.index", "1");
    original.set("segment.original.filename", original.get("filename").text());
  }

  Expression size_;
};

}  // namespace

Spec segment_content_spec() {
  return {
      .type = "SegmentContent",
      .summary = "Cuts content into segments of one size, which MergeContent can put back together.",
      .details =
          "No bytes are read or copied. Content that fits one segment, or is empty, gives one; the original then has "
          "all of that segment's attributes too. A flowfile for which the expression gives no size becomes a dead "
          "letter.",
      .properties = {{.name = segment_size,
                      .summary = "The size of each segment but the last, which has the rest.",
                      .type = PropertyType::size,
                      .required = true,
                      .expressions = Expressions::flowfile,
                      .minimum = 1}},
      .relationships = {{"segments", "The segments, in order."}, {"original", "The input, after its last segment."}},
      .writes = fragment_attribute_specs(),
      .example = R"({"Segment Size": "10 MB"})",
      .create = construct<SegmentContent>,
  };
}

}  // namespace sluice::standard_module

#include <algorithm>
#include <deque>

#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/base/executor.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/splitting/split_progress.hpp>
#include <sluice/flows/sdk/splitting/splitter.hpp>
#include <sluice/flows/sdk/splitting/summary_cache.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice {
namespace {

/// Large enough to hide the cost of a system call, and small enough to be scanned from the second-level cache.
constexpr std::size_t buffer_bytes = kibibytes(128).bytes;

/// The work of one run. A fragment costs about as much as reading `range_cost_bytes`.
constexpr std::uint64_t run_bytes = mebibytes(32).bytes;
constexpr std::uint64_t range_cost_bytes = 64;

/// How many buffers' worth are summarized at once: enough to hide the time that another thread takes to wake.
constexpr std::size_t min_summarized = 8;
constexpr std::size_t max_summarized = 128;

/// A finder may look for a byte order mark in the first part that it is shown.
constexpr std::size_t min_first_part_bytes = 64;

SummaryCache& summary_cache() {
  static SummaryCache cache(mebibytes(4).bytes);
  return cache;
}

/// One pass of a BoundaryFinder over the content.
class Pass {
 public:
  Pass(std::unique_ptr<BoundaryFinder> finder, const Content& content, std::uint64_t offset)
      : finder_(std::move(finder)),
        content_(content),
        offset_(offset),
        buffer_size_(known_count() ? 0 : std::min<std::uint64_t>(buffer_bytes, content.size() - offset)),
        buffer_(std::make_unique_for_overwrite<char[]>(buffer_size_)) {}

  bool finished() const { return finished_; }
  std::optional<std::uint64_t> known_count() const { return finder_->known_count(); }
  std::string plan() const { return finder_->plan(); }

  /// The next bytes, or their summary. There are none at the end of the content.
  struct Part {
    std::size_t size;
    std::optional<ScanSummary> summary;
  };

  Part read(const Step& step) {
    const std::optional<Part> cached = summaries_.empty() ? up_to_cached() : std::nullopt;
    if (!cached && summaries_.empty() && is_worth_summarizing_ && step.executor() != nullptr &&
        finder_->can_scan_summaries())
      summarize_ahead(*step.executor());
    Part part = cached.value_or(Part{buffer_size_});
    if (!summaries_.empty()) {
      part.summary = std::move(summaries_.front());
      summaries_.pop_front();
      is_worth_summarizing_ = is_worth_summarizing_ && part.summary;
      if (part.summary) leave_for_next_splitter(*part.summary);
    }
    if (!part.summary) part.size = content_.read(offset_, {buffer_.get(), part.size});
    offset_ += part.size;
    return part;
  }

  /// Shows the finder what read() gave, and returns the cost.
  std::uint64_t cut(const Part& part, std::vector<FragmentRange>& ranges) {
    const std::size_t known = ranges.size();
    if (part.summary) {
      finder_->scan_summary(*part.summary, part.size, ranges);
    } else if (part.size > 0) {
      finder_->scan({buffer_.get(), part.size}, ranges);
    } else {
      finder_->finish(ranges);
      finished_ = !known_count() || ranges.size() == known;
    }
    ranges_found_ += ranges.size() - known;
    return part.size + (ranges.size() - known) * range_cost_bytes;
  }

 private:
  /// Null unless the summary cache can be used.
  const Slice* only_slice() const {
    const bool is_usable =
        content_.slices().size() == 1 && buffer_size_ == buffer_bytes && !finder_->summary_format().empty();
    return is_usable ? content_.slices().data() : nullptr;
  }

  /// The next part, if it is a summary from the cache or the bytes before one.
  std::optional<Part> up_to_cached() const {
    const Slice* slice = only_slice();
    if (slice == nullptr) return std::nullopt;
    const std::uint64_t here = slice->offset + offset_;
    const std::optional<std::uint64_t> next = summary_cache().next_offset(slice->file, finder_->summary_format(), here);
    if (!next || *next - here > buffer_bytes || *next + buffer_bytes > slice->offset + slice->length)
      return std::nullopt;
    const std::size_t gap = *next - here;
    if (gap > 0) return Part{offset_ + gap < min_first_part_bytes ? buffer_bytes : gap};
    if (!finder_->can_scan_summaries()) return std::nullopt;
    return Part{buffer_bytes, summary_cache().take(slice->file, finder_->summary_format(), here)};
  }

  /// Only fragments that are larger than a buffer can hold a whole summary.
  void leave_for_next_splitter(const ScanSummary& summary) const {
    const Slice* slice = only_slice();
    if (slice == nullptr || offset_ < 2 * buffer_bytes * ranges_found_) return;
    summary_cache().put(slice->file, finder_->summary_format(), slice->offset + offset_, summary);
  }

  void summarize_ahead(Executor& executor) {
    const std::size_t count = std::min<std::uint64_t>((content_.size() - offset_) / buffer_bytes, max_summarized);
    if (count < min_summarized) return;
    summaries_.resize(count);
    executor.share(count, [&](std::size_t index) {
      thread_local const auto buffer = std::make_unique_for_overwrite<char[]>(buffer_bytes);
      try {
        const std::size_t size = content_.read(offset_ + index * buffer_bytes, {buffer.get(), buffer_bytes});
        summaries_[index] = finder_->summarize({buffer.get(), size});
      } catch (const std::exception&) {
        summaries_[index].reset();  // read() will meet the same error when it gets there
      }
    });
  }

  std::unique_ptr<BoundaryFinder> finder_;
  const Content& content_;
  std::uint64_t offset_;
  std::size_t buffer_size_;
  std::unique_ptr<char[]> buffer_;
  std::deque<std::optional<ScanSummary>> summaries_;  ///< of the next full buffers
  std::uint64_t ranges_found_ = 0;
  bool is_worth_summarizing_ = true;
  bool finished_ = false;
};

/// A slice of some content, and where in that content it starts.
struct PlacedSlice {
  const Slice* slice;
  std::uint64_t start;

  bool holds(const FragmentRange& range) const {
    return range.offset >= start && range.offset + range.length <= start + slice->length;
  }
};

/// The slice that a range ends in.
PlacedSlice last_slice_of(const FragmentRange& range, const Content& content) {
  static const Slice nothing;
  if (content.size() == 0) return {&nothing, 0};
  PlacedSlice placed{content.slices().data(), 0};
  while (placed.start + placed.slice->length < range.offset + range.length) {
    placed = {placed.slice + 1, placed.start + placed.slice->length};
  }
  return placed;
}

}  // namespace

std::vector<AttributeSpec> fragment_attribute_specs(std::vector<AttributeSpec> own, std::uint64_t first_index) {
  own.insert(own.end(), {{"fragment.identifier", "A uuid that the fragments of one input share with their original."},
                         {"fragment.index", fmt::format("The fragment's position, starting at {}.", first_index)},
                         {"fragment.count", "How many fragments there are. The original has it too."},
                         {"segment.original.filename", "The input's `filename`."}});
  return own;
}

class Splitter::SplitJob final : public Job {
 public:
  SplitJob(const Splitter& splitter, const FlowFile& flowfile, std::string_view position)
      : splitter_(splitter),
        content_(flowfile.content()),
        counted_(!position.empty()),
        progress_(SplitProgress::decode(position, splitter.type_)) {
    if (!counted_) pass_.emplace(splitter.boundary_finder(flowfile), content_, 0);
  }

  std::optional<Relationship> resume(FlowFile& flowfile, Step& step) override {
    spent_bytes_ = 0;
    while (!counted_) {
      if (spent_bytes_ >= run_bytes) return std::nullopt;
      if (auto problem = count_more(step)) return step.fail(std::move(*problem));
    }

    Fragments fragments = step.split(flowfile, progress_.id, progress_.count, splitter_.naming_.first_index);
    if (splitter_.naming_.size) Step::measure_as(fragments.model, *splitter_.naming_.size);
    while (progress_.sent < progress_.count) {
      if (step.room() == 0) return std::nullopt;
      if (next_ < ranges_.size()) {
        send_run(fragments.model, step);
      } else if (spent_bytes_ < run_bytes) {
        find_more(step);
      } else {
        return std::nullopt;
      }
    }
    Step::mark_original(flowfile, fragments);
    splitter_.label_original(flowfile, progress_.count);
    return splitter_.original_;
  }

  std::string position() const override { return counted_ ? progress_.encode() : std::string(); }

 private:
  /// Returns what is wrong with the content, if anything.
  std::optional<std::string> count_more(Step& step) {
    if (const auto count = pass_->known_count()) {
      progress_.count = *count;
      end_counting(step);
      return std::nullopt;
    }
    const std::size_t known = ranges_.size();
    const Pass::Part part = pass_->read(step);
    try {
      spent_bytes_ += pass_->cut(part, ranges_);
    } catch (const Error& error) {
      return error.what();
    }
    progress_.count += ranges_.size() - known;
    if (ranges_.size() > max_remembered_ranges) ranges_.resize(max_remembered_ranges);

    if (pass_->finished()) end_counting(step);
    return std::nullopt;
  }

  void end_counting(Step& step) {
    progress_.id = step.environment().random_uuid();
    progress_.plan = pass_->plan();
    counted_ = true;
    pass_.reset();
  }

  void find_more(const Step& step) {
    ranges_.clear();
    next_ = 0;
    if (!pass_) {
      repeats_range_ = progress_.sent > 0;
      const std::uint64_t offset = repeats_range_ ? Decoder(progress_.bookmark).number() : 0;
      pass_.emplace(splitter_.boundary_finder_at(offset, progress_.plan), content_, offset);
    }
    if (pass_->finished()) throw progress_.ended_early();
    spent_bytes_ += pass_->cut(pass_->read(step), ranges_);
    if (repeats_range_ && !ranges_.empty()) {
      next_ = 1;
      repeats_range_ = false;
    }
  }

  /// Sends the next fragment, and with it those that can be its siblings.
  void send_run(FlowFile model, Step& step) {
    const std::size_t most =
        std::min<std::uint64_t>({step.room(), ranges_.size() - next_, progress_.count - progress_.sent});
    const FragmentRange first = ranges_[next_];
    const PlacedSlice last = last_slice_of(first, content_);

    // A row is a range of one file, so what the first fragment has in earlier slices joins the head.
    const std::uint64_t spilled = last.start - std::min(last.start, first.offset);
    Content head = content_.part(0, first.header_length);
    head.append(content_.part(first.offset, spilled));

    const std::span<const FragmentRange> ready = std::span(ranges_).subspan(next_, spilled > 0 ? 1 : most);
    const auto is_sibling = [&](const FragmentRange& range) {
      return range.item_count == first.item_count && range.header_length == first.header_length && last.holds(range);
    };
    rows_.resize(std::ranges::find_if_not(ready.subspan(1), is_sibling) - ready.begin());
    const std::uint64_t first_serial = splitter_.naming_.first_index + progress_.sent;
    for (std::size_t index = 0; index < rows_.size(); ++index) {
      const FragmentRange& range = ready[index];
      rows_[index] = {.serial = first_serial + index,
                      .measure = range.header_length + range.length,
                      .offset = last.slice->offset + range.offset + spilled - last.start,
                      .length = range.length - spilled};
    }

    if (splitter_.naming_.item_count) model.set(*splitter_.naming_.item_count, std::to_string(first.item_count));
    const std::size_t sent = step.send_fragments(model, head, last.slice->file, rows_, splitter_.fragments_);
    SLUICE_ASSERT(sent >= 1 && sent <= rows_.size());
    next_ += sent;
    progress_.sent += sent;
    progress_.bookmark = Encoder().number(ranges_[next_ - 1].offset).take();
  }

  const Splitter& splitter_;
  const Content content_;
  bool counted_;
  SplitProgress progress_;  ///< its bookmark is the offset of the last fragment that was sent

  std::optional<Pass> pass_;
  bool repeats_range_ = false;  ///< whether the next range that the pass finds has been sent already
  std::uint64_t spent_bytes_ = 0;

  std::vector<FragmentRange> ranges_;
  std::size_t next_ = 0;  ///< the first of them that has not been sent
  std::vector<Row> rows_;
};

Splitter::Splitter(Setup& setup, const Naming& naming)
    : type_(setup.spec().type),
      naming_(naming),
      fragments_(setup.relationship(naming.relationship)),
      original_(setup.relationship("original")) {}

std::unique_ptr<Resumable::Job> Splitter::begin(const FlowFile& flowfile, std::string_view position,
                                                Step& /*step*/) const {
  return std::make_unique<SplitJob>(*this, flowfile, position);
}

}  // namespace sluice

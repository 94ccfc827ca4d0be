#include <algorithm>
#include <deque>

#include <sluice/flows/base/executor.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/splitting/split_progress.hpp>
#include <sluice/flows/sdk/splitting/splitter.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice {
namespace {

/// Large enough to hide the cost of a system call, and small enough to be scanned from the second-level cache.
constexpr std::size_t buffer_bytes = kibibytes(128).bytes;

/// The work of one turn. A piece costs about as much as reading `piece_cost_bytes`.
constexpr std::uint64_t turn_bytes = mebibytes(32).bytes;
constexpr std::uint64_t piece_cost_bytes = 64;

/// How many buffers' worth are sketched at once: enough to hide the time that another thread takes to wake.
constexpr std::size_t fewest_sketched = 8;
constexpr std::size_t most_sketched = 128;

/// One cutter's way through the content.
class Pass {
 public:
  Pass(std::unique_ptr<BoundaryFinder> cutter, const Content& content, std::uint64_t offset)
      : cutter_(std::move(cutter)),
        content_(content),
        offset_(offset),
        buffer_size_(known_count() ? 0 : std::min<std::uint64_t>(buffer_bytes, content.size() - offset)),
        buffer_(std::make_unique_for_overwrite<char[]>(buffer_size_)) {}

  bool finished() const { return finished_; }
  std::optional<std::uint64_t> known_count() const { return cutter_->known_count(); }
  std::string plan() const { return cutter_->plan(); }

  /// The next bytes, or their sketch. There are none at the end of the content.
  struct Part {
    std::size_t size;
    std::optional<ScanSummary> sketch;
  };

  Part read(const Step& step) {
    if (sketches_.empty() && is_worth_sketching_ && step.crew() != nullptr && cutter_->can_scan_summaries())
      sketch_ahead(*step.crew());
    Part part{buffer_size_};
    if (!sketches_.empty()) {
      part.sketch = std::move(sketches_.front());
      sketches_.pop_front();
      is_worth_sketching_ = is_worth_sketching_ && part.sketch;
    }
    if (!part.sketch) part.size = content_.read(offset_, {buffer_.get(), buffer_size_});
    offset_ += part.size;
    return part;
  }

  /// Shows the cutter what read() gave, and returns the cost.
  std::uint64_t cut(const Part& part, std::vector<FragmentRange>& pieces) {
    const std::size_t known = pieces.size();
    if (part.sketch) {
      cutter_->scan_summary(*part.sketch, part.size, pieces);
    } else if (part.size > 0) {
      cutter_->scan({buffer_.get(), part.size}, pieces);
    } else {
      cutter_->finish(pieces);
      finished_ = !known_count() || pieces.size() == known;
    }
    return part.size + (pieces.size() - known) * piece_cost_bytes;
  }

 private:
  void sketch_ahead(Executor& crew) {
    const std::size_t count = std::min<std::uint64_t>((content_.size() - offset_) / buffer_bytes, most_sketched);
    if (count < fewest_sketched) return;
    sketches_.resize(count);
    crew.share(count, [&](std::size_t index) {
      thread_local const auto buffer = std::make_unique_for_overwrite<char[]>(buffer_bytes);
      try {
        const std::size_t size = content_.read(offset_ + index * buffer_bytes, {buffer.get(), buffer_bytes});
        sketches_[index] = cutter_->summarize({buffer.get(), size});
      } catch (const std::exception&) {
        sketches_[index].reset();  // read() meets the fault again, in its turn
      }
    });
  }

  std::unique_ptr<BoundaryFinder> cutter_;
  const Content& content_;
  std::uint64_t offset_;
  std::size_t buffer_size_;
  std::unique_ptr<char[]> buffer_;
  std::deque<std::optional<ScanSummary>> sketches_;  ///< of the next full buffers
  bool is_worth_sketching_ = true;
  bool finished_ = false;
};

/// A slice of some content, and where in that content it starts.
struct PlacedSlice {
  const Slice* slice;
  std::uint64_t start;

  bool holds(const FragmentRange& piece) const {
    return piece.offset >= start && piece.offset + piece.length <= start + slice->length;
  }
};

/// The slice that a piece ends in.
PlacedSlice last_slice_of(const FragmentRange& piece, const Content& content) {
  static const Slice nothing;
  if (content.size() == 0) return {&nothing, 0};
  PlacedSlice placed{content.slices().data(), 0};
  while (placed.start + placed.slice->length < piece.offset + piece.length) {
    placed = {placed.slice + 1, placed.start + placed.slice->length};
  }
  return placed;
}

}  // namespace

std::vector<AttributeSpec> fragment_attribute_specs(std::vector<AttributeSpec> own, std::uint64_t first_index) {
  own.insert(own.end(), {{"fragment.identifier", "A uuid that the fragments of one input share with their original."},
                         {"fragment.index", fmt::format("The fragment's place, from {}.", first_index)},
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
      if (spent_bytes_ >= turn_bytes) return std::nullopt;
      if (auto fault = count_more(step)) return step.fail(std::move(*fault));
    }

    Fragments fragments = step.split(flowfile, progress_.id, progress_.count, splitter_.naming_.first_index);
    if (splitter_.naming_.size) Step::measure_as(fragments.model, *splitter_.naming_.size);
    while (progress_.sent < progress_.count) {
      if (step.room() == 0) return std::nullopt;
      if (next_ < pieces_.size()) {
        send_run(fragments.model, step);
      } else if (spent_bytes_ < turn_bytes) {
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
    const std::size_t known = pieces_.size();
    const Pass::Part part = pass_->read(step);
    try {
      spent_bytes_ += pass_->cut(part, pieces_);
    } catch (const Error& error) {
      return error.what();
    }
    progress_.count += pieces_.size() - known;
    if (pieces_.size() > max_remembered_ranges) pieces_.resize(max_remembered_ranges);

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
    pieces_.clear();
    next_ = 0;
    if (!pass_) {
      repeats_piece_ = progress_.sent > 0;
      const std::uint64_t offset = repeats_piece_ ? Decoder(progress_.bookmark).number() : 0;
      pass_.emplace(splitter_.boundary_finder_at(offset, progress_.plan), content_, offset);
    }
    if (pass_->finished()) throw progress_.ended_early();
    spent_bytes_ += pass_->cut(pass_->read(step), pieces_);
    if (repeats_piece_ && !pieces_.empty()) {
      next_ = 1;
      repeats_piece_ = false;
    }
  }

  /// Sends the next piece, and with it those that can be its siblings.
  void send_run(FlowFile model, Step& step) {
    const std::size_t most =
        std::min<std::uint64_t>({step.room(), pieces_.size() - next_, progress_.count - progress_.sent});
    const FragmentRange first = pieces_[next_];
    const PlacedSlice last = last_slice_of(first, content_);

    // A row is a range of one file, so what the first piece has in earlier slices joins the head.
    const std::uint64_t spilled = last.start - std::min(last.start, first.offset);
    Content head = content_.part(0, first.header_length);
    head.append(content_.part(first.offset, spilled));

    const std::span<const FragmentRange> ready = std::span(pieces_).subspan(next_, spilled > 0 ? 1 : most);
    const auto is_sibling = [&](const FragmentRange& piece) {
      return piece.item_count == first.item_count && piece.header_length == first.header_length && last.holds(piece);
    };
    rows_.resize(std::ranges::find_if_not(ready.subspan(1), is_sibling) - ready.begin());
    const std::uint64_t first_serial = splitter_.naming_.first_index + progress_.sent;
    for (std::size_t index = 0; index < rows_.size(); ++index) {
      const FragmentRange& piece = ready[index];
      rows_[index] = {.serial = first_serial + index,
                      .measure = piece.header_length + piece.length,
                      .offset = last.slice->offset + piece.offset + spilled - last.start,
                      .length = piece.length - spilled};
    }

    if (splitter_.naming_.item_count) model.set(*splitter_.naming_.item_count, std::to_string(first.item_count));
    const std::size_t sent = step.send_fragments(model, head, last.slice->file, rows_, splitter_.fragments_);
    next_ += sent;
    progress_.sent += sent;
    progress_.bookmark = Encoder().number(pieces_[next_ - 1].offset).take();
  }

  const Splitter& splitter_;
  const Content content_;
  bool counted_;
  SplitProgress progress_;  ///< its bookmark is the offset of the last piece that was sent

  std::optional<Pass> pass_;
  bool repeats_piece_ = false;  ///< whether the next piece that the pass finds has been sent already
  std::uint64_t spent_bytes_ = 0;

  std::vector<FragmentRange> pieces_;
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

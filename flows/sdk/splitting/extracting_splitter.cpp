#include <algorithm>
#include <deque>
#include <utility>

#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/splitting/extracting_splitter.hpp>
#include <sluice/flows/sdk/splitting/split_progress.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice {
namespace {

/// The work of one run. Each call of the extractor costs `advance_cost_bytes` besides what it counts.
constexpr std::uint64_t run_bytes = mebibytes(16).bytes;
constexpr std::uint64_t advance_cost_bytes = 64;

struct MadeFragment {
  AttributeMap attributes;
  Content content;
  std::string bookmark;

  bool is_bare() const { return attributes.empty() && content.slices().size() == 1; }

  std::size_t memory_bytes() const {
    std::size_t bytes = sizeof(MadeFragment) + bookmark.size() + content.slices().size() * sizeof(Slice);
    for (const auto& [name, value] : attributes) bytes += 3 * sizeof(std::string) + name.size() + value.size();
    return bytes;
  }
};

}  // namespace

class ExtractingSplitter::ExtractJob final : public Job, private FragmentBuilder {
 public:
  ExtractJob(const ExtractingSplitter& splitter, Content content, std::string_view position)
      : splitter_(splitter),
        content_(std::move(content)),
        counted_(!position.empty()),
        progress_(SplitProgress::decode(position, splitter.type_)) {
    if (counted_) extractor_ = splitter.extractor_at(content_, progress_.bookmark, progress_.plan);
  }

  std::optional<Relationship> resume(FlowFile& flowfile, Step& step) override {
    step_ = &step;
    spent_bytes_ = 0;
    std::optional<Relationship> result;
    if (!counted_) result = count(flowfile);
    if (counted_) result = send(flowfile);
    // The next run may be another task's, with another writer.
    finish_writing();
    return result;
  }

  std::string position() const override { return counted_ ? progress_.encode() : std::string(); }

 private:
  /// Returns a relationship if the flowfile is not to be split.
  std::optional<Relationship> count(const FlowFile& flowfile) {
    try {
      if (!extractor_) extractor_ = splitter_.extractor(flowfile);
      if (!extractor_) return splitter_.fragments_;
      while (advance()) {
        if (spent_bytes_ >= run_bytes) return std::nullopt;
      }
    } catch (const Error& error) {
      if (std::exchange(is_writing_, false)) step_->content().discard();
      return step_->fail(error.what());
    }
    progress_.id = step_->environment().random_uuid();
    progress_.plan = extractor_->plan();
    counted_ = true;
    if (ready_.size() < progress_.count) {
      extractor_ = splitter_.extractor_at(content_, ready_.back().bookmark, progress_.plan);
    }
    keeps_ = true;
    return std::nullopt;
  }

  std::optional<Relationship> send(FlowFile& flowfile) {
    std::optional<Fragments> fragments;
    while (progress_.sent < progress_.count) {
      if (step_->room() == 0) return std::nullopt;
      while (spent_bytes_ < run_bytes && wants_more()) {
        if (!advance()) throw progress_.ended_early();
      }
      if (ready_.empty()) return std::nullopt;
      if (!fragments) fragments = split(flowfile);
      send_next(fragments->model);
    }
    if (!fragments) fragments = split(flowfile);
    Step::mark_original(flowfile, *fragments);
    extractor_->label_original(flowfile, *fragments);
    return splitter_.original_;
  }

  Fragments split(const FlowFile& flowfile) const {
    Fragments fragments = step_->split(flowfile, progress_.id, progress_.count, splitter_.first_index_);
    extractor_->label_fragments(fragments);
    return fragments;
  }

  /// Fragments with no attributes of their own are cheaper to send many at a time.
  bool wants_more() const {
    if (ready_.empty()) return true;
    return ready_.back().attributes.empty() && ready_bytes_ < step_->room_bytes() &&
           ready_.size() < std::min<std::uint64_t>(step_->room(), progress_.count - progress_.sent);
  }

  /// Sends the next fragment, and with it those that can be its siblings.
  void send_next(FlowFile model) {
    const MadeFragment& first = ready_.front();
    for (const auto& [name, value] : first.attributes) model.set(name, value);
    const Slice last = first.content.size() > 0 ? first.content.slices().back() : Slice();
    const std::uint64_t first_serial = splitter_.first_index_ + progress_.sent;
    rows_.assign(1, {.serial = first_serial, .offset = last.offset, .length = last.length});

    const std::size_t most = first.is_bare() ? std::min(ready_.size(), step_->room()) : 1;
    while (rows_.size() < most && ready_[rows_.size()].is_bare()) {
      const Slice& slice = ready_[rows_.size()].content.slices().front();
      if (slice.file != last.file) break;
      rows_.push_back({.serial = first_serial + rows_.size(), .offset = slice.offset, .length = slice.length});
    }
    const Content head = first.content.part(0, first.content.size() - last.length);
    const std::size_t sent = step_->send_fragments(model, head, last.file, rows_, splitter_.fragments_);
    SLUICE_ASSERT(sent >= 1 && sent <= ready_.size());
    progress_.sent += sent;
    progress_.bookmark = std::move(ready_[sent - 1].bookmark);
    for (std::size_t left = sent; left > 0; --left) {
      ready_bytes_ -= ready_.front().content.size();
      ready_.pop_front();
    }
  }

  bool advance() {
    count_work(advance_cost_bytes);
    const bool has_worked = extractor_->advance(*this);
    if (!std::exchange(is_complete_, false)) return has_worked;

    if (!counted_) ++progress_.count;
    if (keeps_) {
      current_.bookmark = extractor_->bookmark();
      kept_memory_bytes_ += current_.memory_bytes();
      ready_bytes_ += current_.content.size();
      ready_.push_back(std::move(current_));
    }
    current_ = {};
    keeps_ = counted_ ||
             (kept_memory_bytes_ < max_kept_memory.bytes && written_bytes_ < max_kept_runs * step_->room_bytes());
    return true;
  }

  void finish_writing() {
    if (std::exchange(is_writing_, false)) current_.content.append(step_->content().finish());
  }

  void write(std::string_view bytes) override {
    count_work(bytes.size());
    if (!keeps_) return;
    is_writing_ = true;
    written_bytes_ += bytes.size();
    step_->content().write(bytes);
  }

  void append(const Content& content) override {
    finish_writing();
    if (keeps_) current_.content.append(content);
  }

  void complete(AttributeMap attributes) override {
    finish_writing();
    current_.attributes = std::move(attributes);
    is_complete_ = true;
  }

  void count_work(std::uint64_t bytes) override { spent_bytes_ += bytes; }
  Step& step() override { return *step_; }

  const ExtractingSplitter& splitter_;
  const Content content_;
  bool counted_;
  SplitProgress progress_;
  std::unique_ptr<FragmentExtractor> extractor_;

  Step* step_ = nullptr;  ///< during resume()
  std::uint64_t spent_bytes_ = 0;

  MadeFragment current_;
  bool is_writing_ = false;
  bool is_complete_ = false;

  std::deque<MadeFragment> ready_;
  std::uint64_t ready_bytes_ = 0;
  std::vector<Row> rows_;
  bool keeps_ = true;  ///< whether the current fragment is to be sent, or only counted
  std::uint64_t kept_memory_bytes_ = 0;
  std::uint64_t written_bytes_ = 0;
};

ExtractingSplitter::ExtractingSplitter(Setup& setup, std::string_view relationship, std::uint64_t first_index)
    : type_(setup.spec().type),
      first_index_(first_index),
      fragments_(setup.relationship(relationship)),
      original_(setup.relationship("original")) {}

std::unique_ptr<Resumable::Job> ExtractingSplitter::begin(const FlowFile& flowfile, std::string_view position,
                                                          Step& /*step*/) const {
  return std::make_unique<ExtractJob>(*this, flowfile.content(), position);
}

}  // namespace sluice

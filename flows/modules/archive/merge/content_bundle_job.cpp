#include <algorithm>
#include <utility>

#include <sluice/flows/modules/archive/merge/content_bundle_job.hpp>
#include <sluice/flows/sdk/flowfiles.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::archive_module {
namespace {

constexpr std::size_t block_bytes = kibibytes(256).bytes;

/// The most work of one run. A member costs about as much as `member_cost_bytes` of content, and a group of siblings
/// more.
constexpr std::uint64_t run_bytes = mebibytes(32).bytes;
constexpr std::uint64_t member_cost_bytes = 64;
constexpr std::uint64_t siblings_cost_bytes = 512;

/// Every flowfile that derives from the bundle carries its list of slices.
constexpr std::size_t max_slices = 32;

class ContentBundleJob final : public BundleJob {
 public:
  explicit ContentBundleJob(ContentBundlePlan plan) : plan_(std::move(plan)), copies_(!plan_.delimiters) {}

  bool resume(const BinMembers& members, Step& step) override {
    spent_bytes_ = 0;
    for (std::uint64_t checked_at = 0; next_ < range_.end || next_range(members);) {
      if (copies_) {
        copy_some(step);
      } else {
        list_some(step);
      }
      if (spent_bytes_ >= run_bytes) return false;
      if (spent_bytes_ - checked_at >= block_bytes) {
        if (step.is_overdue()) return false;
        checked_at = spent_bytes_;
      }
    }
    finish(step);
    return true;
  }

  LeftOut fill(FlowFile& bundle) override {
    for (const auto& [name, value] : attributes_.kept()) bundle.set(name, value);
    bundle.set("filename", plan_.name.value_or(bundle.uuid().text()) + plan_.extension);
    bundle.set("mime.type", plan_.delimiters ? attributes_.mime_type().value_or(plan_.mime_type) : plan_.mime_type);
    bundle.set_content(content_);
    return std::move(left_out_);
  }

 private:
  bool next_range(const BinMembers& members) {
    std::optional<MemberCursor::Range> range = cursor_.next(members);
    if (!range) return false;
    range_ = std::move(*range);
    next_ = range_.first;
    member_ = range_.run->flowfiles[next_];
    if (next_ == 0) {
      attributes_.add(range_.run->flowfiles);
      spent_bytes_ += siblings_cost_bytes;
    }
    return true;
  }

  /// Adds the members of the range to the list of slices. If that grows long, starts again by copying.
  void list_some(Step& step) {
    const Traits& traits = *range_.run->flowfiles.traits;
    for (; next_ < range_.end && content_.slices().size() <= max_slices && spent_bytes_ < run_bytes; ++next_) {
      const Row& row = range_.run->flowfiles.rows()[next_];
      list_text(std::exchange(has_begun_, true) ? plan_.delimiters->demarcator : plan_.delimiters->header, step);
      content_.append(traits.head);
      content_.append(Slice{traits.file, row.offset, row.length});
      spent_bytes_ += member_cost_bytes;
    }
    if (content_.slices().size() <= max_slices) return;
    copies_ = true;
    content_ = {};
    cursor_ = {};
    next_ = range_.end;
  }

  void list_text(std::string_view text, Step& step) {
    if (text.empty()) return;
    content_.append(step.store(text));
    spent_bytes_ += text.size();
  }

  /// Writes the next member, or a block of it.
  void copy_some(Step& step) {
    BundleWriter& writer = *plan_.writer;
    const Siblings& flowfiles = range_.run->flowfiles;
    const Traits& traits = *flowfiles.traits;
    const Row& row = flowfiles.rows()[next_];
    const std::size_t output_before = writer.output.size();
    spent_bytes_ += member_cost_bytes;

    if (copied_ == 0) {
      member_->move_to(row);
      if (const std::optional<std::string_view> reason = writer.open(*member_)) {
        left_out_.positions.push_back(range_.run->positions[next_++]);
        left_out_.reason = *reason;
        return;
      }
    }
    const std::string_view bytes = traits.head.size() + row.length <= block_bytes
                                       ? window_.read(traits, flowfiles.rows().subspan(next_))
                                       : window_.read(member_->content().part(copied_, block_bytes));
    if (!bytes.empty()) writer.write(bytes);
    copied_ += bytes.size();
    if (copied_ == traits.head.size() + row.length) {
      writer.close();
      copied_ = 0;
      ++next_;
    }
    spent_bytes_ += std::max(bytes.size(), writer.output.size() - output_before);
    if (writer.output.size() >= block_bytes) store_output(step);
  }

  /// The new content stays open from run to run, so that it becomes one slice.
  void store_output(Step& step) {
    step.content().write(plan_.writer->output);
    written_ += plan_.writer->output.size();
    plan_.writer->output.clear();
  }

  void finish(Step& step) {
    if (!copies_) return list_text(plan_.delimiters->footer, step);
    plan_.writer->finish();
    store_output(step);
    content_ = step.content().finish();
    if (content_.size() != written_) throw Outage("a part of the bundle was not written, so it will be made again");
  }

  ContentBundlePlan plan_;
  MergedAttributes attributes_{plan_.keep};
  bool copies_;
  std::uint64_t spent_bytes_ = 0;

  MemberCursor cursor_;
  MemberCursor::Range range_;
  std::size_t next_ = 0;      ///< the current member, as an index into the range's run
  std::uint64_t copied_ = 0;  ///< of that member
  bool has_begun_ = false;
  std::optional<FlowFile> member_;  ///< a cursor on the range
  ContentWindow window_;

  std::uint64_t written_ = 0;
  Content content_;
  LeftOut left_out_;
};

}  // namespace

std::unique_ptr<BundleJob> content_bundle_job(ContentBundlePlan plan) {
  return std::make_unique<ContentBundleJob>(std::move(plan));
}

}  // namespace sluice::archive_module

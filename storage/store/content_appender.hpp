#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <sluice/flows/model/content.hpp>
#include <sluice/flows/model/scratch_space.hpp>
#include <sluice/storage/space/reclaimer.hpp>

namespace sluice::store {

/// The ContentWriter of one task. It packs small pieces of content into shared files of a few megabytes, and gives each
/// large piece a file of its own. So a commit syncs few files, and a small flowfile keeps little else on the disk. It
/// throws NoRoom rather than fill the disk. Not thread-safe.
class ContentAppender final : public ContentWriter, public ScratchSpace {
 public:
  /// It may outlive `budget` and `reclaimer`, but must not be used then.
  ContentAppender(std::shared_ptr<content::ContentStore> store, space::DiskBudget& budget, space::Reclaimer& reclaimer)
      : store_(std::move(store)), budget_(budget), reclaimer_(reclaimer) {}
  ~ContentAppender() override;

  void write(std::string_view bytes) override;
  Content finish() override;
  void discard() override;
  void flush() override;
  std::shared_ptr<const void> hold() override;
  Content copy(File& source, std::stop_token stop) override;
  Content adopt(const std::string& path, File& source, std::stop_token stop) override;

  std::unique_ptr<File> open_scratch() override;
  std::shared_ptr<const void> reserve_scratch(std::uint64_t bytes) override;

  // For the actor that owns it, between runs.

  /// From now on, every copy() but the first must leave space for this backlog, and for what has been copied since. A
  /// copy that would not fit even if the flow were empty throws FileError, so that a source can skip that file.
  void reserve_space_for(const Backlog& backlog);

  /// While this is set, nothing is written.
  void set_refusing(bool is_refusing) { is_refusing_ = is_refusing; }

  /// Marks that everything written so far has been sent on. NoRoom::wanted() counts the bytes from here.
  void begin_output() { output_bytes_ = 0; }

  /// Whether it has ever been asked to write.
  bool is_used() const { return is_used_; }

  /// The NoRoom that it has thrown since the last call, if any.
  std::optional<NoRoom> take_refusal() { return std::exchange(refusal_, std::nullopt); }

 private:
  template <class Write>
  void guarded(Write write);
  [[noreturn]] void refuse(const std::string& reason, const SpaceRequest& wanted);
  void admit(std::uint64_t bytes);
  void ensure_space(std::uint64_t bytes);
  void require_space_to_copy(std::uint64_t bytes, const std::stop_token& stop);
  void open_file(std::uint64_t bytes);
  void close_file(content::ContentStore::FileContents contents);

  std::shared_ptr<content::ContentStore> store_;
  space::DiskBudget& budget_;
  space::Reclaimer& reclaimer_;

  std::shared_ptr<const void> full_disk_lock_;  ///< from a refusal to the end of that run
  std::uint64_t first_id_ = 0;
  std::weak_ptr<const void> hold_;
  std::uint64_t copied_unchecked_ = 0;  ///< since the free space was last checked
  std::shared_ptr<content::StoredFile> file_;
  std::uint64_t file_size_ = 0;
  std::uint64_t piece_start_ = 0;  ///< in `file_`
  Content piece_;                  ///< the part of the piece that is in earlier files
  std::string lost_;               ///< why buffered bytes of finished pieces were lost in this run

  std::uint64_t space_ensured_ = 0;  ///< may be written before the free space is checked again
  std::uint64_t output_bytes_ = 0;
  std::uint64_t space_before_output_ = 0;
  std::optional<Backlog> backlog_;
  bool has_copied_ = false;  ///< since `backlog_` was set
  bool is_refusing_ = false;
  bool is_used_ = false;
  std::optional<NoRoom> refusal_;
};

}  // namespace sluice::store

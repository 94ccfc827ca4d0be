#pragma once

// The base of processors whose fragments have attributes of their own, and content that may be new. Such a processor
// supplies an FragmentExtractor, which makes the fragments; the base does the counting, back pressure and resuming.
//
// There are two passes, as in a Splitter. The first sends nothing, and keeps the first fragments that it makes. The
// second sends those, and makes again only the ones past that bound, or after a restart.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <sluice/flows/sdk/processor.hpp>

namespace sluice {

class Setup;
struct Fragments;

/// The fragment that an FragmentExtractor is making.
class FragmentBuilder {
 public:
  virtual ~FragmentBuilder() = default;

  /// Adds new bytes to its content.
  virtual void write(std::string_view bytes) = 0;

  /// Adds existing content, without copying it.
  virtual void append(const Content& content) = 0;

  /// Completes it. The attributes go on top of the parent's and of `fragment.*`.
  virtual void complete(AttributeMap attributes) = 0;

  /// Counts work besides write() towards the end of this run, as so many bytes to parse.
  virtual void count_work(std::uint64_t bytes) = 0;

  /// The current run, for its log, its clock and its stop token.
  virtual Step& step() = 0;
};

/// Makes the fragments of one flowfile's content, the same ones each time. If it throws Error in the first pass, the
/// flowfile goes to `failure` with that reason.
class FragmentExtractor {
 public:
  virtual ~FragmentExtractor() = default;

  /// Does a little work, which completes one fragment at most. Returns false if there was none left to do.
  virtual bool advance(FragmentBuilder& builder) = 0;

  /// Right after a fragment is complete: where the work on the next one begins.
  virtual std::string bookmark() const = 0;

  /// After the first pass: its settings and what it has learnt, but no secret. This is stored, so that a split ends as
  /// it began even if the flow is edited in between.
  virtual std::string plan() const = 0;

  /// These may change the attributes that every split gives its fragments and its original.
  virtual void label_fragments(Fragments& /*fragments*/) const {}
  virtual void label_original(FlowFile& /*original*/, const Fragments& /*fragments*/) const {}
};

class ExtractingSplitter : public Resumable {
 public:
  /// The first pass keeps fragments until they take this much memory, or their new content is enough for this many
  /// runs. That is 128 MB, or a quarter of what is free on a small disk.
  static constexpr ByteSize max_kept_memory = mebibytes(2);
  static constexpr std::uint64_t max_kept_runs = 8;

  std::unique_ptr<Job> begin(const FlowFile& flowfile, std::string_view position, Step& step) const final;

 protected:
  /// The spec has the relationships `original`, `failure` and the one for fragments.
  ExtractingSplitter(Setup& setup, std::string_view relationship, std::uint64_t first_index);

  /// For the first pass. With null, the flowfile itself takes the fragments' relationship. May throw as it does.
  virtual std::unique_ptr<FragmentExtractor> extractor(const FlowFile& flowfile) const = 0;

  /// For the fragments after a bookmark, or for all of them if that is empty. The content has been checked.
  virtual std::unique_ptr<FragmentExtractor> extractor_at(const Content& content, std::string_view bookmark,
                                                          std::string_view plan) const = 0;

 private:
  class ExtractJob;

  std::string type_;
  std::uint64_t first_index_;
  Relationship fragments_;
  Relationship original_;
};

}  // namespace sluice

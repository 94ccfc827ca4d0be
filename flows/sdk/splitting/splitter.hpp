#pragma once

// The base of processors that cut content into fragments without copying it. The derived class supplies a
// BoundaryFinder, which finds the boundaries; the base does the reading, counting, back pressure and resuming.
//
// A split has two passes. The first reads all the content and sends nothing, so that every fragment can carry the count
// and a bad input fails whole. The second sends. It starts with the boundaries that the first has remembered, and reads
// the content again only for those past that bound, or after a restart.
//
// For fragments with new content or attributes of their own, see ExtractingSplitter.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/sdk/spec.hpp>

namespace sluice {

/// For a spec: `own`, and then the attributes that every split writes.
std::vector<AttributeSpec> fragment_attribute_specs(std::vector<AttributeSpec> own = {}, std::uint64_t first_index = 1);

/// Where a fragment lies in the content that is being cut.
struct FragmentRange {
  std::uint64_t offset = 0;
  std::uint64_t length = 0;
  std::uint64_t header_length = 0;  ///< this much of the content's start goes in front of it
  std::uint64_t item_count = 0;     ///< for Splitter::Naming::item_count

  bool operator==(const FragmentRange&) const = default;
};

/// What a BoundaryFinder needs to know of some bytes, such as where their line breaks are.
using ScanSummary = std::vector<std::uint16_t>;

/// Finds the fragments of one flowfile's content. It is shown the bytes in order, in parts of any size, and what it
/// finds must not depend on those sizes. If it throws Error, the flowfile goes to `failure` with that reason.
class BoundaryFinder {
 public:
  virtual ~BoundaryFinder() = default;

  /// How many fragments there are, if that is known without reading. Then nothing is read and there is no first pass:
  /// each call of finish() appends the next few ranges, until there are none.
  virtual std::optional<std::uint64_t> known_count() const { return std::nullopt; }

  /// Appends the ranges that these bytes complete. `bytes` is never empty.
  virtual void scan(std::string_view bytes, std::vector<FragmentRange>& ranges) = 0;

  /// Whether from here on it can scan a summary of each part instead of its bytes. Several threads then read and
  /// summarize at once.
  virtual bool can_scan_summaries() const { return false; }

  /// Called on any thread. Nothing if the summary would not be much smaller than the bytes.
  virtual std::optional<ScanSummary> summarize(std::string_view /*bytes*/) const { return std::nullopt; }

  /// Finders that give the same name here make the same summaries, and so may use each other's. Empty for none.
  virtual std::string_view summary_format() const { return {}; }

  /// As scan() does for the `size` bytes that were summarized.
  virtual void scan_summary(const ScanSummary& /*summary*/, std::size_t /*size*/,
                            std::vector<FragmentRange>& /*ranges*/) {}

  /// Appends those that the end of the content completes.
  virtual void finish(std::vector<FragmentRange>& ranges) = 0;

  /// After finish(): its settings, and what it has learnt that Splitter::cutter_at() needs. This is stored, so that a
  /// split ends as it began even if the flow is edited in between.
  virtual std::string plan() const = 0;
};

class Splitter : public Resumable {
 public:
  /// What sets one splitter's fragments apart from another's.
  struct Naming {
    std::string_view relationship = "splits";
    std::uint64_t first_index = 1;
    std::optional<AttributeKey> size;        ///< an attribute for each fragment's size in bytes
    std::optional<AttributeKey> item_count;  ///< an attribute for FragmentRange::item_count
  };

  /// How many ranges the first pass remembers.
  static constexpr std::size_t max_remembered_ranges = std::size_t{1} << 16U;

  std::unique_ptr<Job> begin(const FlowFile& flowfile, std::string_view position, Step& step) const final;

 protected:
  /// The spec has the relationship `original`, the one in `naming` and, if its BoundaryFinder can throw, `failure`. The
  /// names must be literals.
  Splitter(Setup& setup, const Naming& naming);

  /// For content from its start.
  virtual std::unique_ptr<BoundaryFinder> boundary_finder(const FlowFile& flowfile) const = 0;

  /// For content from `offset`, which is zero or the start of any fragment but the last. The finder must give the same
  /// ranges from there on as the first pass did. (Past zero, the `item_count` of its first range is not used.)
  virtual std::unique_ptr<BoundaryFinder> boundary_finder_at(std::uint64_t offset, std::string_view plan) const = 0;

  /// May add to the attributes that every split gives its original.
  virtual void label_original(FlowFile& /*original*/, std::uint64_t /*count*/) const {}

 private:
  class SplitJob;

  std::string type_;
  Naming naming_;
  Relationship fragments_;
  Relationship original_;
};

}  // namespace sluice

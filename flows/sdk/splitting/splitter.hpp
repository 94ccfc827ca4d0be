#pragma once

// The base of processors that cut content into fragments without copying it. A splitter supplies a BoundaryFinder,
// which finds the boundaries; the base does the reading, counting, back pressure and resuming.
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
  std::uint64_t item_count = 0;     ///< for Splitter::Naming::tally

  bool operator==(const FragmentRange&) const = default;
};

/// What a cutter needs to know of some bytes.
using ScanSummary = std::vector<std::uint16_t>;

/// Finds the pieces of one flowfile's content. It is shown the bytes in order, in parts of any size, and what it finds
/// must not depend on those sizes. If it throws Error, the flowfile goes to `failure` with that reason.
class BoundaryFinder {
 public:
  virtual ~BoundaryFinder() = default;

  /// How many pieces there are, if the cutter needs no bytes to tell. Then nothing is read and there is no first pass:
  /// each call of finish() appends the next few pieces, until there are none.
  virtual std::optional<std::uint64_t> known_count() const { return std::nullopt; }

  /// Appends the pieces that these bytes complete. `bytes` is never empty.
  virtual void scan(std::string_view bytes, std::vector<FragmentRange>& pieces) = 0;

  /// Whether from here on it can go by a sketch of each part instead. Several threads then read and sketch at once.
  virtual bool can_scan_summaries() const { return false; }

  /// Called on any thread. Nothing if the sketch would not be much smaller than the bytes.
  virtual std::optional<ScanSummary> summarize(std::string_view /*bytes*/) const { return std::nullopt; }

  /// As scan() does for the `size` bytes that were sketched.
  virtual void scan_summary(const ScanSummary& /*sketch*/, std::size_t /*size*/,
                            std::vector<FragmentRange>& /*pieces*/) {}

  /// Appends those that the end of the content completes.
  virtual void finish(std::vector<FragmentRange>& pieces) = 0;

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
    std::optional<AttributeKey> item_count;  ///< an attribute for FragmentRange::tally
  };

  /// How many pieces the first pass remembers.
  static constexpr std::size_t max_remembered_ranges = std::size_t{1} << 16U;

  std::unique_ptr<Job> begin(const FlowFile& flowfile, std::string_view position, Step& step) const final;

 protected:
  /// The spec has the relationship `original`, the one in `naming` and, if a cutter can throw, `failure`. The names
  /// must be literals.
  Splitter(Setup& setup, const Naming& naming);

  /// For content from its start.
  virtual std::unique_ptr<BoundaryFinder> boundary_finder(const FlowFile& flowfile) const = 0;

  /// For content from `offset`, which is zero or where a piece starts that is not the last. The cutter finds the same
  /// pieces from there on as the first pass did. (Past zero, the tally of its first piece is not used.)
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

#pragma once

// The base class of processors that merge flowfiles, such as MergeContent and MergeRecord. Derive from Merger, give the
// spec BinRules::properties(), and return a BundleJob that builds one bundle from the members of a bin.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/sdk/merging/bin_filler.hpp>

namespace sluice {

/// Builds one bundle, over as many runs as it takes. It is not durable: after a restart it begins again.
class BundleJob {
 public:
  /// Members that the bundle cannot hold. A copy of each goes to `failure`.
  struct LeftOut {
    std::vector<std::uint64_t> positions;
    std::string reason;
  };

  virtual ~BundleJob() = default;

  /// Works for a few milliseconds, and returns whether it is done. An Error from either method fails the bin.
  virtual bool resume(const BinMembers& members, Step& step) = 0;

  /// Gives a new flowfile its content and attributes.
  virtual LeftOut fill(FlowFile& bundle) = 0;
};

/// Keeps the bins, and sends on their bundles and members under back pressure. The derived class builds the bundles.
///
/// A bin is open, then closed, then has its bundle, then releases its members, and the bundle leaves with the last of
/// them. Each of these is a change to the state, so a crash repeats none. Closed bins are merged in the order in which
/// they closed.
class Merger : public Gathering {
 public:
  static std::vector<RelationshipSpec> relationships();
  static std::vector<AttributeSpec> written_attributes();

  bool reassembles() const final { return rules_.defragments; }
  std::size_t gather(const Siblings& input, Step& step) const final;
  std::size_t gather_groups(const Siblings& input, std::span<const Siblings> following, Step& step) const final;
  void notice(const Notice& notice, Step& step) const final;
  std::optional<TimePoint> tend(Step& step, bool is_drained) const final;

 protected:
  explicit Merger(Setup& setup, BinRules::Unit unit = BinRules::Unit::flowfiles);

  /// For a processor that joins a fixed number of flowfiles, and has none of the properties or `merge.*` attributes of
  /// a merge. The members of a bin that closes with fewer go to `incomplete`.
  Merger(Setup& setup, BinRules rules, Relationship joined, Relationship incomplete);

  /// For bin packing by records. Throws Error, which fails that flowfile alone.
  virtual RecordCount count_records(const FlowFile& /*flowfile*/, Step& /*step*/) const { return {}; }

  /// `first` is the member that comes first in the bundle.
  virtual std::unique_ptr<BundleJob> begin(const FlowFile& first, std::uint64_t count, Step& step) const = 0;

 private:
  bool is_incomplete(const Bin& bin) const { return incomplete_ && bin.load.count < rules_.minimum.count; }
  bool make_bundle(Bin& bin, BinMembers& members, Step& step) const;
  FlowFile finish_bundle(Bin& bin, BundleJob& job, BinMembers& members, Step& step) const;
  std::size_t release(Bin& bin, const MemberRecord& record, const BinMembers& members, Step& step) const;
  bool release_members(Bin& bin, BinMembers& members, Step& step, std::size_t& effort) const;

  BinRules rules_;
  Relationship merged_;
  Relationship original_;
  std::optional<Relationship> incomplete_;  ///< set for a join, and not for a merge

  // A job that is under way, and the Bin::attempt that it belongs to. The processor has one task.
  mutable std::unique_ptr<BundleJob> job_;
  mutable Uuid attempt_;
};

}  // namespace sluice

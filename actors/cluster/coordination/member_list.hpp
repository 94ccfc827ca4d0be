#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include <sluice/actors/cluster/cluster_link.hpp>

namespace sluice::coordination {

/// Who belongs to a cluster, and the rules for changing that. It is one znode, so a change is seen whole or not at all.
/// A change that the rules refuse throws Error.
struct MemberList {
  struct Entry {
    std::string name;
    std::string directory;  ///< its identity
    std::optional<MemberId> drains_to;
    std::optional<cluster::Departure> departure;  ///< without the testament, which has a znode of its own

    bool stays() const { return !drains_to && !departure; }
  };
  using Ids = std::set<MemberId>;

  static MemberList decode(std::string_view bytes);
  std::string encode() const;

  /// The latest member of that name, which may have left.
  std::optional<MemberId> find(std::string_view name) const;

  /// The same, but throws if there has never been one.
  MemberId named(std::string_view name) const;

  /// The member that the directory is, which is a new one if need be.
  MemberId admit(const std::string& name, const std::string& directory);

  void elect(MemberId member);

  /// Fixes the heir among those that are `live`. Does nothing if the member drains or has left already.
  void start_drain(MemberId member, const Ids& live);

  /// Ends a drain. The term must have moved off the member.
  void depart(MemberId member);

  /// Lets a member go without a drain. If the term is its own, the heir gets the next.
  void forget(MemberId member, const Ids& live);

  std::string cluster;  ///< tells it from an earlier one of its name
  Term term;
  MemberId cache_owner = 0;
  std::map<MemberId, Entry> members;
  std::set<std::string> revoked;  ///< serial numbers of certificates

 private:
  std::optional<MemberId> heir_among(const Ids& candidates, MemberId leaving) const;
  MemberId successor_of(MemberId member) const;
};

}  // namespace sluice::coordination

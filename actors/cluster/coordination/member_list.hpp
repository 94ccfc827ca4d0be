#pragma once

// Who belongs to a cluster, and the rules for joining, electing and leaving. It does no I/O: ClusterRegistry stores it.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include <sluice/actors/cluster/cluster_link.hpp>

namespace sluice::coordination {

/// It is stored in one znode, so a change is seen whole or not at all.
/// A change that the rules refuse throws Error.
struct MemberList {
  struct Entry {
    std::string name;
    std::string directory;  ///< the identity of its data directory
    std::optional<MemberId> drains_to;
    std::optional<cluster::Departure> departure;  ///< without the drain record, which has a znode of its own

    bool stays() const { return !drains_to && !departure; }
  };
  using Ids = std::set<MemberId>;

  /// The version of all that nodes share: the znodes, and the messages between them.
  static constexpr std::uint64_t current_format = 2;

  static MemberList decode(std::string_view bytes);
  std::string encode() const;

  /// The latest member of that name, which may have left.
  std::optional<MemberId> find(std::string_view name) const;

  /// The same, but throws if there has never been one.
  MemberId named(std::string_view name) const;

  /// The member that has this data directory. Adds one if there is none.
  MemberId admit(const std::string& name, const std::string& directory);

  /// Throws Outage while another node runs in an older format. The joining one's own old session does not count.
  void check_upgradable(std::string_view joining, const Ids& live) const;

  /// The same, and then takes the current format, after which no node of an older version can join.
  void upgrade(std::string_view joining, const Ids& live);

  void elect(MemberId member);

  /// Chooses the drain target among those that are `live`. Does nothing if the member drains or has left already.
  void start_drain(MemberId member, const Ids& live);

  /// Ends a drain. Another member must be the primary by now.
  void depart(MemberId member);

  /// Removes a member without a drain. If it was the primary, the member that takes its place gets the next term.
  void forget(MemberId member, const Ids& live);

  std::string cluster;  ///< a random id, which tells it from an earlier cluster of the same name
  Term term;
  MemberId cache_owner = 0;
  std::map<MemberId, Entry> members;
  std::set<std::string> revoked;          ///< serial numbers of certificates
  std::uint64_t format = current_format;  ///< which all running nodes have

 private:
  std::optional<MemberId> drain_target_among(const Ids& candidates, MemberId leaving) const;
  MemberId successor_of(MemberId member) const;
};

}  // namespace sluice::coordination

#pragma once

// What ZooKeeper holds about a cluster and each of its members, as plain values.

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/actors/cluster/coordination/member_list.hpp>

namespace sluice::coordination {

/// What a member tells all the others. It outlasts the member's process.
struct MemberInfo {
  static MemberInfo decode(std::string_view bytes);
  std::string encode() const;

  std::string process;         ///< a random id, new at each start
  std::string directory_lock;  ///< the same for two processes only if they lock the very same directory
  std::string address;         ///< where the other nodes connect
  std::string page;            ///< the URL of its web UI, or empty
  std::uint64_t flow_version = 0;
  bool has_stopped = false;  ///< cleanly
};

/// What a running member tells an operator. No node watches it, so it may change often.
struct MemberReport {
  static MemberReport decode(std::string_view bytes);
  std::string encode() const;

  bool operator==(const MemberReport&) const = default;

  MemberList::Ids connected;
  std::string waits_for;  ///< in a drain
  std::vector<std::string> troubles;
};

/// A cluster as ZooKeeper has it. Its parts are read one after another, so a write that depends on them must check
/// their versions.
struct ClusterSnapshot {
  /// With no member connected.
  cluster::ClusterView view() const;

  /// Whether a member other than this one runs and could be elected.
  bool has_candidate_besides(MemberId member) const;

  MemberList member_list;
  std::int32_t member_list_version = 0;
  std::map<MemberId, MemberInfo> infos;
  std::map<MemberId, std::string> drain_records;
  MemberList::Ids live;              ///< those that have a session
  std::int64_t primary_session = 0;  ///< zero while an election is due
  std::uint64_t flow_version = 0;    ///< zero while there is no flow
};

}  // namespace sluice::coordination

#pragma once

// The paths of a cluster's znodes, relative to the cluster's own znode. Only clients that know the cluster's secret can
// read or write them. The paths are stored data, so they do not follow renames in the code.

#include <string>

#include <sluice/actors/cluster/coordination/zookeeper.hpp>
#include <sluice/flows/base/term.hpp>

namespace sluice::coordination::znodes {

/// The MemberList.
inline const std::string member_list = "/roster";
/// Empty. Its version is the number of the latest term, so a check of it fences a write.
inline const std::string term = "/term";
/// Ephemeral, made with each term by its primary.
inline const std::string primary = "/primary";
/// The flow. Its number is the znode's version plus one.
inline const std::string flow = "/flow";
/// The head of the SharedState, whose pieces are its children.
inline const std::string state = "/state";

/// These have a child for each member: its MemberInfo; while it runs its MemberReport, ephemeral; once it has left its
/// DrainRecord.
inline const std::string infos = "/cards";
inline const std::string live = "/live";
inline const std::string drain_records = "/testaments";

inline std::string of(const std::string& parent, MemberId member) { return parent + "/" + std::to_string(member); }

/// An operation that succeeds only while this is the latest term.
inline ZooKeeper::Operation fence(const Term& latest) {
  return {ZooKeeper::Operation::Kind::check, term, static_cast<std::int32_t>(latest.number)};
}

}  // namespace sluice::coordination::znodes

#pragma once

// A cluster's znodes, from its own. Only those who know its secret can read or write any of them.

#include <string>

#include <sluice/actors/cluster/coordination/zookeeper.hpp>
#include <sluice/flows/base/term.hpp>

namespace sluice::coordination::znodes {

/// The Roster.
inline const std::string member_list = "/roster";
/// Empty. Its version is the number of the latest term, so a check of it fences a write.
inline const std::string term = "/term";
/// Ephemeral, made with each term by its primary.
inline const std::string primary = "/primary";
/// The flow. Its number is the znode's version and one.
inline const std::string flow = "/flow";
/// The head of the SharedState, whose pieces are its children.
inline const std::string state = "/state";

/// These have a child for each member: its MemberInfo; while it runs its MemberReport, ephemeral; once it has left its
/// testament.
inline const std::string infos = "/cards";
inline const std::string live = "/live";
inline const std::string drain_records = "/testaments";

inline std::string of(const std::string& parent, MemberId member) { return parent + "/" + std::to_string(member); }

/// Holds while this is the latest term.
inline ZooKeeper::Operation fence(const Term& latest) {
  return {ZooKeeper::Operation::Kind::check, term, static_cast<std::int32_t>(latest.number)};
}

}  // namespace sluice::coordination::znodes

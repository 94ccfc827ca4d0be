#pragma once

// A cluster's znodes, from its own. Only those who know its secret can read or write any of them.

#include <string>

#include <sluice/actors/cluster/coordination/zookeeper.hpp>
#include <sluice/flows/base/term.hpp>

namespace sluice::coordination::znodes {

/// The Roster.
inline const std::string roster = "/roster";
/// Empty. Its version is the number of the latest term, so a check of it fences a write.
inline const std::string term = "/term";
/// Ephemeral, made with each term by its primary.
inline const std::string primary = "/primary";
/// The flow. Its number is the znode's version and one.
inline const std::string flow = "/flow";
/// The head of the SharedState, whose pieces are its children.
inline const std::string state = "/state";

/// These have a child for each member: its Card; while it runs its Report, ephemeral; once it has left its testament.
inline const std::string cards = "/cards";
inline const std::string live = "/live";
inline const std::string testaments = "/testaments";

inline std::string of(const std::string& parent, MemberId member) { return parent + "/" + std::to_string(member); }

/// Holds while this is the latest term.
inline ZooKeeper::Step fence(const Term& latest) {
  return {ZooKeeper::Step::Kind::check, term, static_cast<std::int32_t>(latest.number)};
}

}  // namespace sluice::coordination::znodes

#pragma once

#include <string>

namespace sluice {

/// Somewhere that flowfiles stay.
struct QueueName {
  /// The letters are stored on disk.
  enum class Kind : char {
    connection = 'c',
    inbox = 'i',     ///< a processor's own queue: flowfiles handed to it from outside, or done waiting
    parked = 'p',    ///< by a processor
    outbound = 'b',  ///< the start of a connection, where flowfiles wait to be given a node of the cluster
    transit = 't',   ///< on the way to another node
  };

  Kind kind;
  std::string name;

  /// `in queue a -> b`, `in the inbox of b`, `parked by w`
  std::string where() const {
    switch (kind) {
      case Kind::connection:
        return "in queue " + name;
      case Kind::inbox:
        return "in the inbox of " + name;
      case Kind::parked:
        return "parked by " + name;
      case Kind::outbound:
        return "to be balanced on " + name;
      case Kind::transit:
        break;
    }
    return "on the way " + name;
  }

  auto operator<=>(const QueueName&) const = default;
};

}  // namespace sluice

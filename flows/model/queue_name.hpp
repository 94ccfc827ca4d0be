#pragma once

// The identity of a queue on the disk. Besides connections, it covers the other places where flowfiles wait.

#include <string>

namespace sluice {

/// A kind of queue, and the name of its connection or processor.
struct QueueName {
  /// The letters are stored on disk.
  enum class Kind : char {
    connection = 'c',
    inbox = 'i',     ///< a processor's own queue: flowfiles sent to it from outside the flow, or released from waiting
    parked = 'p',    ///< held by a processor, such as Wait or a merge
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

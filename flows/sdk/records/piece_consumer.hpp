#pragma once

// Lets a processor work on the records of a large flowfile on several threads. See RecordSource::read_pieces().

#include <cstddef>
#include <functional>
#include <memory>

#include <sluice/flows/records/value.hpp>

namespace sluice::records {

/// The work on one piece of the content. It gathers a result of its own, which counts only once it is committed. A
/// piece may be given up at any time, for example because it was cut within a quoted cell. Its consumer is then
/// destroyed, and RecordSource::next() returns its records.
class PieceConsumer {
 public:
  virtual ~PieceConsumer() = default;

  /// Called for each record of the piece in order, on any thread, while other consumers take and commit. The record is
  /// valid only during the call, and Record::number counts from the start of the piece. Throwing gives up the piece, so
  /// an error is always reported by the code that handles next().
  virtual void take(Record& record) = 0;

  /// The memory that the result takes so far. Pieces get smaller if it is much.
  virtual std::size_t held_bytes() const = 0;

  /// Adds the result to that of all earlier records. Called on the thread of read_pieces(), in the order of the
  /// content. To give up the piece, it changes nothing and returns false.
  virtual bool commit() = 0;
};

/// Called on the thread of read_pieces(), while no consumer works. Returns null if all further records must come from
/// RecordSource::next().
using PieceConsumerFactory = std::function<std::unique_ptr<PieceConsumer>()>;

}  // namespace sluice::records

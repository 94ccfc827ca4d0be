package sluice.worker.session;

import sluice.worker.wire.FrameWriter;

/** A flowfile's content: a range of one source, after the content `before`. Immutable, so it can be shared. */
final class Content {
  static final Content EMPTY = new Content(null, null, 0, 0);

  private static final Content[] NO_PIECES = {};

  final Source source;
  final long offset;
  /** Of this piece alone. */
  final long length;
  final long size;
  /** The bytes that only this worker has. */
  final long unstoredBytes;
  private final Content before;
  private final int pieceCount;

  private Content(Content before, Source source, long offset, long length) {
    this.before = before;
    this.source = source;
    this.offset = offset;
    this.length = length;
    size = before == null ? 0 : before.size + length;
    unstoredBytes = before == null ? 0 : before.unstoredBytes + (source.id == 0 ? length : 0);
    pieceCount = before == null ? 0 : before.pieceCount + 1;
  }

  Content plus(Source more, long start, long count) {
    return count == 0 ? this : new Content(this, more, start, count);
  }

  Content plus(Content more) {
    Content result = this;
    for (Content piece : more.pieces()) {
      result = result.plus(piece.source, piece.offset, piece.length);
    }
    return result;
  }

  Content slice(long start, long count) {
    Content result = EMPTY;
    for (Content piece : pieces()) {
      long pieceStart = piece.size - piece.length;
      long from = Math.max(start, pieceStart);
      long to = Math.min(start + count, piece.size);
      if (from < to) {
        result = result.plus(piece.source, piece.offset + from - pieceStart, to - from);
      }
    }
    return result;
  }

  /** From first to last. */
  Content[] pieces() {
    Content[] pieces = pieceCount == 0 ? NO_PIECES : new Content[pieceCount];
    for (Content piece = this; piece.before != null; piece = piece.before) {
      pieces[piece.pieceCount - 1] = piece;
    }
    return pieces;
  }

  /** The same bytes, none of them only in memory. */
  Content stored(Chunks chunks) {
    Content result = EMPTY;
    for (Content piece : pieces()) {
      result = piece.source.id != 0 ? result.plus(piece.source, piece.offset, piece.length)
          : result.plus(chunks.store(piece.source.array, (int) piece.offset, (int) piece.length), 0, piece.length);
    }
    return result;
  }

  void writeTo(FrameWriter frame) {
    frame.u32(pieceCount);
    for (Content piece : pieces()) {
      frame.u64(piece.source.id);
      if (piece.source.id == 0) {
        frame.bytes(piece.source.array, (int) piece.offset, (int) piece.length);
      } else {
        frame.u64(piece.offset).u64(piece.length);
      }
    }
  }
}

#include <algorithm>
#include <utility>

#include <sluice/flows/modules/sockets/listen/message_writer.hpp>

namespace sluice::sockets_module {

MessageWriter::MessageWriter(const ListenerOptions& options, Step& step, Deliver deliver)
    : options_(options), step_(step), deliver_(std::move(deliver)) {}

void MessageWriter::write(const BlockQueue::Part& part) {
  const Block& block = part.block;
  const bool joins = options_.batch_size > 1;
  const std::size_t start = block.frames[part.first].offset;
  const Block::Frame& last = block.frames[part.end - 1];
  const Content all =
      joins ? Content() : step_.store(block.bytes.view().substr(start, last.offset + last.length - start));

  auto run = std::ranges::upper_bound(block.runs, part.first, {}, &Block::Run::end);
  for (std::size_t next = part.first; next < part.end; ++run) {
    const auto frames = std::span(block.frames).subspan(next, std::min(run->end, part.end) - next);
    next += frames.size();
    if (joins) {
      join(run->peer, block, frames);
      continue;
    }
    messages_.clear();
    for (const Block::Frame& frame : frames) {
      messages_.push_back(
          {block.text(frame), all.part(frame.offset - start, frame.length), frame.position, frame.ending});
    }
    deliver_(*run->peer, messages_);
  }
}

void MessageWriter::join(const std::shared_ptr<const Peer>& peer, const Block& block,
                         std::span<const Block::Frame> frames) {
  const auto key = std::tie(peer->address.host, peer->identity.subject, peer->identity.issuer);
  auto found = batches_.find(key);
  if (found == batches_.end()) found = batches_.emplace(key, OpenBatch{}).first;
  OpenBatch& batch = found->second;
  for (const Block::Frame& frame : frames) {
    const bool is_flawed = ReceivedMessage{.ending = frame.ending}.is_flawed();
    if (is_flawed) close(batch);
    if (batch.count++ == 0) {
      batch.peer = peer;
      batch.position = frame.position;
    } else {
      batch.text += options_.framing.delimiter;
    }
    batch.text += block.text(frame);
    if (frame.ending != Ending::complete) batch.ending = frame.ending;
    if (is_flawed || batch.count == options_.batch_size) close(batch);
  }
}

void MessageWriter::close(OpenBatch& batch) {
  if (batch.count == 0) return;
  const ReceivedMessage joined{batch.text, step_.store(batch.text), batch.position, batch.ending};
  deliver_(*batch.peer, {&joined, 1});
  batch.text.clear();
  batch.count = 0;
  batch.ending = Ending::complete;
}

void MessageWriter::finish() {
  for (auto& [sender, batch] : batches_) close(batch);
}

}  // namespace sluice::sockets_module

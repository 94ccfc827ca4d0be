#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>
#include <spdlog/logger.h>

#include <sluice/flows/sdk/catalog.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/session/process_session.hpp>

namespace sluice::testing {

/// A text that repeats without end, so that content of any size takes no space.
class RepeatingFile final : public ContentFile {
 public:
  explicit RepeatingFile(std::string text) : text_(std::move(text)) {}

  std::uint64_t id() const override { return 1; }

  void read(std::uint64_t offset, std::span<char> buffer) const override {
    if (bytes_read >= outage_after) throw Outage("the disk is away");
    for (std::size_t done = 0; done < buffer.size();) {
      done += text_.copy(buffer.data() + done, buffer.size() - done, (offset + done) % text_.size());
    }
    bytes_read += buffer.size();
  }

  mutable std::uint64_t bytes_read = 0;
  std::uint64_t outage_after = UINT64_MAX;

 private:
  std::string text_;
};

inline Content content_of(const std::string& text) {
  return Content(Slice{std::make_shared<RepeatingFile>(text), 0, text.size()});
}

struct TextWriter final : ContentWriter {
  std::shared_ptr<const void> hold() override { return nullptr; }
  void write(std::string_view bytes) override {
    piece += bytes;
    bytes_written += bytes.size();
  }
  Content finish() override { return content_of(std::exchange(piece, {})); }
  void discard() override { piece.clear(); }
  void flush() override {}
  Content copy(File&, std::stop_token) override { throw std::logic_error("a splitter copies no files"); }
  Content adopt(const std::string&, File& source, std::stop_token stop) override { return copy(source, stop); }

  std::string piece;
  std::uint64_t bytes_written = 0;
};

/// Takes one flowfile through a splitter, a turn at a time. Its first relationships are for fragments and the original.
class Turns {
 public:
  Turns(std::string type, const Content& content, const Setup::Values& properties)
      : type(std::move(type)), input_(std::make_shared<Traits>(), {}) {
    input_.set_content(content);
    restart(properties);
  }

  /// Keeps nothing but the position.
  void restart(const Setup::Values& properties) {
    job_.reset();
    Setup setup(catalog_.find(type), properties, {});
    processor_ = setup.create();
    relationships_ = setup.relationships();
  }

  /// Returns whether there is more to do.
  bool turn(std::uint64_t room) {
    session::ProcessSession step({"p", relationships_, environment_, writer, nullptr, logger_, {}, {room, UINT64_MAX}});
    if (!job_) job_ = std::get<Resumable*>(processor_->as_form())->begin(input_, position, step);
    const bool finished = step.run(*job_, Siblings::of(input_));
    position = job_->position();
    const session::Outcome outcome = step.finish();
    if (!outcome.failures.empty()) failure = outcome.failures.front().reason;
    EXPECT_LE(outcome.sent.at(0).size(), room);
    EXPECT_EQ(outcome.sent.at(1).size(), finished && failure.empty() ? 1U : 0U);
    EXPECT_TRUE(writer.piece.empty());
    fragments.append(outcome.sent.at(0));
    return !finished;
  }

  void finish(std::uint64_t room) {
    while (turn(room)) {
    }
  }

  /// Checks that the fragments are those of one split, in order.
  std::vector<std::string> contents() const {
    std::vector<std::string> texts;
    for (const FlowFile& fragment : fragments.flowfiles()) {
      texts.push_back(fragment.content().text());
      EXPECT_EQ(fragment.fragment_of()->id, fragments.groups().front().traits->split->id);
      EXPECT_EQ(fragment.fragment_of()->count, fragments.size());
      EXPECT_EQ(fragment.fragment_index(), texts.size());
    }
    return texts;
  }

  std::string type;
  std::string position;
  std::string failure;
  Batch fragments;
  TextWriter writer;

 private:
  Catalog catalog_ = Catalog::built_in();
  SystemEnvironment environment_;
  spdlog::logger logger_{"test"};
  FlowFile input_;
  std::vector<std::string> relationships_;
  std::unique_ptr<Processor> processor_;
  std::unique_ptr<Resumable::Job> job_;
};

}  // namespace sluice::testing

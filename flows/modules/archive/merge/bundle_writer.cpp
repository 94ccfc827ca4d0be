#include <utility>

#include <sluice/flows/modules/archive/merge/bundle_writer.hpp>
#include <sluice/flows/sdk/encoding.hpp>

namespace sluice::archive_module {
namespace {

class ConcatenatingBundleWriter final : public BundleWriter {
 public:
  explicit ConcatenatingBundleWriter(Delimiters delimiters) : delimiters_(std::move(delimiters)) {}

  std::optional<std::string_view> open(const FlowFile& /*member*/) override {
    output += std::exchange(has_begun_, true) ? delimiters_.demarcator : delimiters_.header;
    return std::nullopt;
  }

  void finish() override { output += delimiters_.footer; }

 private:
  Delimiters delimiters_;
  bool has_begun_ = false;
};

class FlowFileStreamBundleWriter final : public BundleWriter {
 public:
  explicit FlowFileStreamBundleWriter(int version) : magic_(version == 3 ? "NiFiFF3" : "") {}

  std::optional<std::string_view> open(const FlowFile& member) override {
    const AttributeMap attributes = member.attributes();
    output += magic_;
    put_length(attributes.size());
    for (const auto& [name, value] : attributes) {
      put_text(name);
      put_text(value);
    }
    put_number(member.size(), 8);
    return std::nullopt;
  }

 private:
  /// High byte first.
  void put_number(std::uint64_t number, std::size_t bytes) {
    output.append(Encoder().ordered(number).take(), 8 - bytes);
  }

  void put_length(std::size_t length) {
    constexpr std::size_t escape = 0xFFFF;
    put_number(std::min(length, escape), 2);
    if (length >= escape) put_number(length, 4);
  }

  void put_text(std::string_view text) {
    put_length(text.size());
    output += text;
  }

  std::string_view magic_;
};

}  // namespace

std::unique_ptr<BundleWriter> concatenating_bundle_writer(Delimiters delimiters) {
  return std::make_unique<ConcatenatingBundleWriter>(std::move(delimiters));
}

std::unique_ptr<BundleWriter> flowfile_stream_bundle_writer(int version) {
  return std::make_unique<FlowFileStreamBundleWriter>(version);
}

}  // namespace sluice::archive_module

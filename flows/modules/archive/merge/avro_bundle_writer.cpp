#include <algorithm>
#include <optional>
#include <string>

#include <sluice/flows/modules/archive/merge/avro_bundle_writer.hpp>
#include <sluice/flows/sdk/avro.hpp>
#include <sluice/flows/sdk/json.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::archive_module {
namespace {

using formats::avro::Container;

/// Without the descriptions, which do not bear on the data.
void remove_docs(json::Value& schema) {
  if (json::Object* object = schema.object(); object != nullptr && object->find("type") != nullptr) {
    object->rearrange([](std::vector<json::Member>& members) {
      std::erase_if(members, [](const json::Member& member) { return member.name == "doc"; });
    });
  }
  schema.each([](json::Value& item) { remove_docs(item); });
}

json::Value comparable_schema(const Container& container) {
  json::Value schema = json::parse(container.schema_text, {.allows_comments = true});
  remove_docs(schema);
  return schema;
}

class AvroBundleWriter final : public BundleWriter {
 public:
  explicit AvroBundleWriter(AvroMetadata metadata) : metadata_(metadata) {}

  std::optional<std::string_view> open(const FlowFile& member) override {
    name_ = member.get("filename").text();
    given_bytes_ = 0;
    naming_member([&] {
      if (!Container::starts(member.content())) throw Error("it is not an Avro container file");
      member_ = Container::read_header(input_.emplace(member.content()));
    });
    if (bundle_.codec != nullptr) return fits() ? std::nullopt : std::optional(mismatch);
    schema_ = comparable_schema(member_);
    bundle_ = Container::of(member_.schema_text, *member_.codec);
    if (metadata_ != AvroMetadata::none) bundle_.metadata = member_.metadata;
    bundle_.put_header(output);
    return std::nullopt;
  }

  /// A block must be whole before it is copied, so it is read from the member, in step with the bytes that are given.
  void write(std::string_view content) override {
    given_bytes_ += content.size();
    naming_member([&] {
      for (formats::avro::Input& input = input_.value(); input.offset() < given_bytes_;) {
        const auto block = input.parse([&](std::string_view& in) { return member_.take_compressed_block(in); });
        bundle_.put_compressed_block(block, output);
      }
    });
  }

 private:
  static constexpr std::string_view mismatch =
      "it is not in its bundle, since its Avro schema, codec or metadata is not that of the first member: set "
      "Correlation Attribute Name or Metadata Strategy, or use MergeRecord";

  template <class Call>
  void naming_member(Call call) const {
    try {
      call();
    } catch (const Error& error) {
      throw Error("{}: {}", quote(name_), error.what());
    }
  }

  bool fits() const {
    if (member_.codec != bundle_.codec) return false;
    if (member_.schema_text != bundle_.schema_text && comparable_schema(member_) != schema_) return false;
    if (metadata_ == AvroMetadata::first || metadata_ == AvroMetadata::none) return true;
    return std::ranges::all_of(member_.metadata, [&](const auto& entry) {
      const auto first = bundle_.metadata.find(entry.first);
      return first != bundle_.metadata.end() ? first->second == entry.second : metadata_ == AvroMetadata::agreeing;
    });
  }

  AvroMetadata metadata_;
  Container bundle_;
  json::Value schema_;

  std::string name_;
  Container member_;
  std::optional<formats::avro::Input> input_;
  std::uint64_t given_bytes_ = 0;
};

}  // namespace

std::unique_ptr<BundleWriter> avro_bundle_writer(AvroMetadata metadata) {
  return std::make_unique<AvroBundleWriter>(metadata);
}

}  // namespace sluice::archive_module

#include <algorithm>
#include <cctype>

#include <sluice/flows/sdk/codec_job.hpp>
#include <sluice/flows/sdk/digest.hpp>
#include <sluice/flows/sdk/nifi_conversion.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::standard_module {
namespace {

using Algorithm = codecs::DigestName;

/// Hashes what a CodecJob feeds it, and emits nothing.
class Hasher final : public codecs::Codec {
 public:
  explicit Hasher(const Algorithm& algorithm) : digest_(codecs::Digest::create(algorithm.id)) {}

  bool convert(std::string_view& input, bool is_last, const Emit& /*emit*/) override {
    digest_->update(input);
    input = {};
    return is_last;
  }

  codecs::DigestValue finish() { return digest_->finish(); }

 private:
  std::unique_ptr<codecs::Digest> digest_;
};

class CryptographicHashContent final : public Resumable {
 public:
  explicit CryptographicHashContent(Setup& setup)
      : algorithm_(*std::ranges::find(codecs::digest_names, setup.text("Hash Algorithm"), &Algorithm::name)),
        key_(fmt::format("content_{}", algorithm_.name)),
        needs_content_(setup.boolean("Fail if the content is empty")),
        success_(setup.relationship("success")) {}

  std::unique_ptr<Job> begin(const FlowFile& /*flowfile*/, std::string_view /*position*/,
                             Step& /*step*/) const override {
    auto hasher = std::make_unique<Hasher>(algorithm_);
    CodecJob::Conclude conclude = [this, hash = hasher.get()](FlowFile& done, const Content&, Step& step) {
      if (needs_content_ && done.size() == 0) return step.fail("the content is empty");
      codecs::DigestValue::Text buffer;
      done.set(key_, hash->finish().hexadecimal(buffer));
      return success_;
    };
    return std::make_unique<CodecJob>(std::move(hasher), std::move(conclude));
  }

 private:
  Algorithm algorithm_;
  AttributeName key_;
  bool needs_content_;
  Relationship success_;
};

/// NiFi's HashContent let the user name the attribute, so a second processor renames ours.
void convert_hash_content(NifiConversion& old) {
  std::string algorithm = old.take("Hash Algorithm", "MD5");
  if (!algorithm.starts_with('#')) {
    for (char& c : algorithm) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  }
  if (algorithm == "SHA" || algorithm == "SHA1") algorithm = "SHA-1";
  old.set("Hash Algorithm", algorithm);
  const std::string written = "content_" + algorithm;
  const std::string wanted = old.take("Hash Attribute Name", "hash.value");
  if (algorithm.starts_with('#') || wanted.find("#{") != std::string::npos) {
    return old.refuse("Hash Algorithm", "give it and the attribute's name without parameters");
  }
  if (wanted == written) return;
  old.insert_after("success", "attribute", "UpdateAttribute",
                   {{wanted, "${'" + written + "'}"}, {"Delete Attributes Expression", written}});
}

}  // namespace

Spec cryptographic_hash_content_spec() {
  std::vector<Choice> names;
  names.reserve(codecs::digest_names.size());
  for (const Algorithm& algorithm : codecs::digest_names) names.push_back({std::string(algorithm.name)});
  return {
      .type = "CryptographicHashContent",
      .summary = "Puts a hash of the content into an attribute.",
      .properties = {{"Fail if the content is empty", "Whether an empty flowfile fails.", PropertyType::boolean,
                      "false"},
                     {.name = "Hash Algorithm",
                      .summary =
                          "MD2, MD5 and SHA-1 are broken: use them only to match another system. BLAKE2 is BLAKE2b.",
                      .type = PropertyType::choice,
                      .default_value = "SHA-256",
                      .choices = std::move(names)}},
      .relationships = {{"success", "The flowfile, with the hash."},
                        {"failure", "Empty flowfiles, if `Fail if the content is empty` is set."}},
      .writes = {{"content_<Hash Algorithm>", "The hash, in lower-case hexadecimal."}},
      .example = R"({"Hash Algorithm": "SHA-512"})",
      .create = construct<CryptographicHashContent>,
      .nifi = {.old_keys = {{"fail_when_empty", "Fail if the content is empty"}},
               .new_keys = {{"Fail When Content Empty", "Fail if the content is empty"}},
               .values = {{"Hash Algorithm", "SHA", "SHA-1"}, {"Hash Algorithm", "SHA1", "SHA-1"}},
               .predecessors = {{.type = "HashContent", .convert = convert_hash_content}}},
  };
}

}  // namespace sluice::standard_module

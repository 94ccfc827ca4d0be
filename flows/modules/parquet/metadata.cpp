#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <memory>

#include <sluice/flows/modules/parquet/metadata.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/text.hpp>

// It needs the headers of Thrift that parquet_types.h includes.
#include <thrift/protocol/TCompactProtocol.h>

namespace sluice::parquet_module {
namespace {

using duckdb_apache::thrift::protocol::TCompactProtocol;
using duckdb_apache::thrift::transport::TTransport;

constexpr ByteSize max_footer_size = mebibytes(64);
/// Thrift allocates a list before it reads the items, which take up to a kilobyte each in memory.
constexpr std::size_t max_list_items = 300'000;

class InputTransport final : public TTransport {
 public:
  explicit InputTransport(std::string_view bytes) : rest_(bytes) {}

  std::uint32_t read_virt(std::uint8_t* buffer, std::uint32_t size) override {
    if (size > rest_.size()) throw Error("it is cut short");
    std::memcpy(buffer, rest_.data(), size);
    rest_.remove_prefix(size);
    return size;
  }

  std::size_t unread() const { return rest_.size(); }

 private:
  std::string_view rest_;
};

class OutputTransport final : public TTransport {
 public:
  explicit OutputTransport(std::string& out) : out_(out) {}
  void write_virt(const std::uint8_t* bytes, std::uint32_t size) override {
    out_.append(reinterpret_cast<const char*>(bytes), size);
  }

 private:
  std::string& out_;
};

}  // namespace

std::uint32_t footer_size(std::string_view trailer) {
  std::uint32_t size = 0;
  std::memcpy(&size, trailer.data(), sizeof size);
  return size;
}

std::size_t parse_thrift(std::string_view bytes, duckdb_apache::thrift::TBase& structure) {
  const auto input = std::make_shared<InputTransport>(bytes);
  TCompactProtocol protocol(input, static_cast<std::int32_t>(bytes.size()),
                            static_cast<std::int32_t>(std::min(bytes.size(), max_list_items)));
  try {
    structure.read(&protocol);
  } catch (const std::exception&) {
    throw Error("its metadata is damaged");
  }
  return bytes.size() - input->unread();
}

void print_thrift(const duckdb_apache::thrift::TBase& structure, std::string& out) {
  TCompactProtocol protocol(std::make_shared<OutputTransport>(out));
  structure.write(&protocol);
}

thrift::FileMetaData read_footer(const Content& content) {
  const std::string start = content.part(0, magic.size()).text();
  if (start == "PARE") throw Error("it is encrypted");
  if (start != magic) throw Error("it is not a Parquet file, since it does not begin with {}", magic);
  const std::uint64_t end = content.size() - std::min<std::uint64_t>(content.size(), trailer_bytes);
  const std::string trailer = content.part(end, trailer_bytes).text();
  if (end < magic.size() || !trailer.ends_with(magic)) throw Error("it has no footer, so it may be truncated");
  const std::uint32_t size = footer_size(trailer);
  if (size > end - magic.size()) throw Error("its footer claims more bytes than the file has");
  if (size > max_footer_size.bytes) throw Error("its footer takes more than {}", to_text(max_footer_size));

  thrift::FileMetaData footer;
  parse_thrift(content.part(end - size, size).text(), footer);
  if (footer.__isset.encryption_algorithm) throw Error("it is encrypted");
  return footer;
}

void write_footer(const thrift::FileMetaData& footer, std::string& out) {
  const std::size_t start = out.size();
  print_thrift(footer, out);
  const auto size = std::bit_cast<std::array<char, 4>>(static_cast<std::uint32_t>(out.size() - start));
  out.append(size.data(), size.size()).append(magic);
}

}  // namespace sluice::parquet_module

#define ZLIB_CONST

#include <array>
#include <new>
#include <string>

#include <brotli/decode.h>
#include <brotli/encode.h>
#include <bzlib.h>
#include <lz4frame.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include <sluice/flows/base/units.hpp>
#include <sluice/flows/codecs/compression.hpp>

namespace sluice::codecs {
namespace {

/// The most memory that a stream's header may ask for. The strongest presets need 65 MB.
constexpr ByteSize max_dictionary = mebibytes(256);

enum class Way { pack, unpack };

template <class Handle, class Free>
auto owned(Handle* handle, Free free) {
  if (handle == nullptr) throw std::bad_alloc();
  return std::shared_ptr<Handle>(handle, free);
}

/// What is left of the two buffers of one call.
struct Buffers {
  const std::uint8_t* in;
  std::size_t in_size;
  std::uint8_t* out;
  std::size_t out_size;
  bool is_last;

  /// For the libraries that keep the buffers' pointers and sizes in a structure like zlib's.
  template <class Stream, class Call>
  auto through(Stream& stream, Call call) {
    // The pointer of bzip2 is not const, though it only reads.
    stream.next_in = reinterpret_cast<decltype(stream.next_in)>(const_cast<std::uint8_t*>(in));
    stream.next_out = reinterpret_cast<decltype(stream.next_out)>(out);
    stream.avail_in = static_cast<unsigned>(in_size);
    stream.avail_out = static_cast<unsigned>(out_size);
    const auto result = call();
    in_size = stream.avail_in;
    out_size = stream.avail_out;
    return result;
  }
};

/// `advance` calls the library once, and returns whether the stream has ended.
template <class Advance>
std::unique_ptr<Codec> codec_of(Advance advance) {
  class Adapter final : public Codec {
   public:
    explicit Adapter(Advance advance) : advance_(std::move(advance)) {}

    bool convert(std::string_view& input, bool is_last, const Emit& emit) override {
      std::array<char, kibibytes(64).bytes> output;
      Buffers left{reinterpret_cast<const std::uint8_t*>(input.data()), input.size(),
                   reinterpret_cast<std::uint8_t*>(output.data()), output.size(), is_last};
      const bool has_ended = advance_(left);
      if (!has_ended && left.in_size == input.size() && left.out_size == output.size())
        throw BadInput("it is cut short");
      input.remove_prefix(input.size() - left.in_size);
      emit({output.data(), output.size() - left.out_size});
      return has_ended;
    }

   private:
    Advance advance_;
  };
  return std::make_unique<Adapter>(std::move(advance));
}

std::unique_ptr<Codec> deflate_codec(Way way, int window_bits, int level = 0) {
  const std::shared_ptr<z_stream> stream(new z_stream{}, [way](z_stream* it) {
    const std::unique_ptr<z_stream> owner(it);
    way == Way::pack ? deflateEnd(it) : inflateEnd(it);
  });
  const int code = way == Way::pack ? deflateInit2(stream.get(), level, Z_DEFLATED, window_bits, 8, Z_DEFAULT_STRATEGY)
                                    : inflateInit2(stream.get(), window_bits);
  if (code != Z_OK) throw std::bad_alloc();
  return codec_of([stream, way](Buffers& left) {
    const int code = left.through(*stream, [&] {
      return way == Way::pack ? deflate(stream.get(), left.is_last ? Z_FINISH : Z_NO_FLUSH)
                              : inflate(stream.get(), Z_NO_FLUSH);
    });
    if (code == Z_MEM_ERROR) throw std::bad_alloc();
    if (code == Z_OK || code == Z_BUF_ERROR || code == Z_STREAM_END) return code == Z_STREAM_END;
    throw BadInput(stream->msg != nullptr ? stream->msg : zError(code));
  });
}

std::unique_ptr<Codec> bzip2_codec(Way way) {
  const std::shared_ptr<bz_stream> stream(new bz_stream{}, [way](bz_stream* it) {
    const std::unique_ptr<bz_stream> owner(it);
    way == Way::pack ? BZ2_bzCompressEnd(it) : BZ2_bzDecompressEnd(it);
  });
  const int code =
      way == Way::pack ? BZ2_bzCompressInit(stream.get(), 9, 0, 0) : BZ2_bzDecompressInit(stream.get(), 0, 0);
  if (code != BZ_OK) throw std::bad_alloc();
  return codec_of([stream, way](Buffers& left) {
    const int code = left.through(*stream, [&] {
      return way == Way::pack ? BZ2_bzCompress(stream.get(), left.is_last ? BZ_FINISH : BZ_RUN)
                              : BZ2_bzDecompress(stream.get());
    });
    if (code == BZ_MEM_ERROR) throw std::bad_alloc();
    if (code < 0) throw BadInput(code == BZ_DATA_ERROR_MAGIC ? "it has no bzip2 header" : "it is damaged");
    return code == BZ_STREAM_END;
  });
}

template <class Start>
std::unique_ptr<Codec> lzma_codec(Start start) {
  const std::shared_ptr<lzma_stream> stream(new lzma_stream{}, [](lzma_stream* it) {
    const std::unique_ptr<lzma_stream> owner(it);
    lzma_end(it);
  });
  if (start(stream.get()) != LZMA_OK) throw std::bad_alloc();
  return codec_of([stream](Buffers& left) {
    const lzma_ret code =
        left.through(*stream, [&] { return lzma_code(stream.get(), left.is_last ? LZMA_FINISH : LZMA_RUN); });
    if (code == LZMA_MEM_ERROR) throw std::bad_alloc();
    if (code == LZMA_OK || code == LZMA_BUF_ERROR || code == LZMA_STREAM_END) return code == LZMA_STREAM_END;
    if (code == LZMA_MEMLIMIT_ERROR) throw BadInput("it asks for more than {} of memory", to_text(max_dictionary));
    throw BadInput(code == LZMA_FORMAT_ERROR ? "it has no header of that format" : "it is damaged");
  });
}

/// `call` returns zstd's code, which is 0 at the end of a frame.
template <class Call>
bool zstd_step(Buffers& left, Call call) {
  ZSTD_inBuffer in{left.in, left.in_size, 0};
  ZSTD_outBuffer out{left.out, left.out_size, 0};
  const std::size_t code = call(out, in);
  if (ZSTD_isError(code) != 0) throw BadInput(ZSTD_getErrorName(code));
  left.in_size -= in.pos;
  left.out_size -= out.pos;
  return code == 0;
}

std::size_t lz4_checked(std::size_t code) {
  if (LZ4F_isError(code) != 0) throw BadInput(LZ4F_getErrorName(code));
  return code;
}

/// LZ4 wants room for the worst case, and cannot fill a buffer of a given size.
class Lz4Compressor final : public Codec {
 public:
  bool convert(std::string_view& input, bool is_last, const Emit& emit) override {
    LZ4F_preferences_t preferences{};
    preferences.frameInfo.blockMode = LZ4F_blockIndependent;
    preferences.frameInfo.contentChecksumFlag = LZ4F_contentChecksumEnabled;
    preferences.autoFlush = 1;
    output_.resize(LZ4F_HEADER_SIZE_MAX + LZ4F_compressBound(input.size(), &preferences));
    const auto put = [&](std::size_t code) { emit({output_.data(), lz4_checked(code)}); };
    if (!context_) {
      LZ4F_cctx* context = nullptr;
      LZ4F_createCompressionContext(&context, LZ4F_VERSION);
      context_ = owned(context, LZ4F_freeCompressionContext);
      put(LZ4F_compressBegin(context, output_.data(), output_.size(), &preferences));
    }
    put(LZ4F_compressUpdate(context_.get(), output_.data(), output_.size(), input.data(), input.size(), nullptr));
    input = {};
    if (is_last) put(LZ4F_compressEnd(context_.get(), output_.data(), output_.size(), nullptr));
    return is_last;
  }

 private:
  std::shared_ptr<LZ4F_cctx> context_;
  std::string output_;
};

constexpr int gzip_window = MAX_WBITS + 16;

}  // namespace

std::unique_ptr<Codec> gzip_compressor(int level) { return deflate_codec(Way::pack, gzip_window, level); }
std::unique_ptr<Codec> gzip_decompressor() { return deflate_codec(Way::unpack, gzip_window); }
std::unique_ptr<Codec> zlib_compressor(int level) { return deflate_codec(Way::pack, MAX_WBITS, level); }
std::unique_ptr<Codec> zlib_decompressor() { return deflate_codec(Way::unpack, MAX_WBITS); }
std::unique_ptr<Codec> raw_deflate_compressor(int level) { return deflate_codec(Way::pack, -MAX_WBITS, level); }
std::unique_ptr<Codec> raw_deflate_decompressor() { return deflate_codec(Way::unpack, -MAX_WBITS); }
std::unique_ptr<Codec> bzip2_compressor(int /*level*/) { return bzip2_codec(Way::pack); }
std::unique_ptr<Codec> bzip2_decompressor() { return bzip2_codec(Way::unpack); }

std::unique_ptr<Codec> xz_compressor(int level) {
  return lzma_codec([&](lzma_stream* it) { return lzma_easy_encoder(it, level, LZMA_CHECK_CRC64); });
}

std::unique_ptr<Codec> xz_decompressor() {
  return lzma_codec([](lzma_stream* it) { return lzma_stream_decoder(it, max_dictionary.bytes, LZMA_CONCATENATED); });
}

std::unique_ptr<Codec> lzma_compressor(int /*level*/) {
  lzma_options_lzma options{.mode = LZMA_MODE_NORMAL, .mf = LZMA_MF_BT4};
  lzma_lzma_preset(&options, LZMA_PRESET_DEFAULT);
  return lzma_codec([&](lzma_stream* it) { return lzma_alone_encoder(it, &options); });
}

std::unique_ptr<Codec> lzma_decompressor() {
  return lzma_codec([](lzma_stream* it) { return lzma_alone_decoder(it, max_dictionary.bytes); });
}

std::unique_ptr<Codec> lz4_compressor(int /*level*/) { return std::make_unique<Lz4Compressor>(); }

std::unique_ptr<Codec> lz4_decompressor() {
  LZ4F_dctx* made = nullptr;
  LZ4F_createDecompressionContext(&made, LZ4F_VERSION);
  return codec_of([context = owned(made, LZ4F_freeDecompressionContext)](Buffers& left) {
    std::size_t taken = left.in_size;
    std::size_t given = left.out_size;
    const std::size_t wanted = lz4_checked(LZ4F_decompress(context.get(), left.out, &given, left.in, &taken, nullptr));
    left.in_size -= taken;
    left.out_size -= given;
    return wanted == 0;
  });
}

std::unique_ptr<Codec> zstd_compressor(int level) {
  const auto context = owned(ZSTD_createCCtx(), ZSTD_freeCCtx);
  // Its own levels run to about twice ours.
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, level * 2);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  return codec_of([context](Buffers& left) {
    const bool is_flushed = zstd_step(left, [&](ZSTD_outBuffer& out, ZSTD_inBuffer& in) {
      return ZSTD_compressStream2(context.get(), &out, &in, left.is_last ? ZSTD_e_end : ZSTD_e_continue);
    });
    return is_flushed && left.is_last;
  });
}

std::unique_ptr<Codec> zstd_decompressor() {
  return codec_of([context = owned(ZSTD_createDCtx(), ZSTD_freeDCtx)](Buffers& left) {
    return zstd_step(
        left, [&](ZSTD_outBuffer& out, ZSTD_inBuffer& in) { return ZSTD_decompressStream(context.get(), &out, &in); });
  });
}

std::unique_ptr<Codec> brotli_compressor(int level) {
  const auto state = owned(BrotliEncoderCreateInstance(nullptr, nullptr, nullptr), BrotliEncoderDestroyInstance);
  BrotliEncoderSetParameter(state.get(), BROTLI_PARAM_QUALITY, level);
  return codec_of([state](Buffers& left) {
    if (BrotliEncoderCompressStream(state.get(), left.is_last ? BROTLI_OPERATION_FINISH : BROTLI_OPERATION_PROCESS,
                                    &left.in_size, &left.in, &left.out_size, &left.out, nullptr) == BROTLI_FALSE) {
      throw std::bad_alloc();
    }
    return BrotliEncoderIsFinished(state.get()) == BROTLI_TRUE;
  });
}

std::unique_ptr<Codec> brotli_decompressor() {
  const auto state = owned(BrotliDecoderCreateInstance(nullptr, nullptr, nullptr), BrotliDecoderDestroyInstance);
  return codec_of([state](Buffers& left) {
    const BrotliDecoderResult result =
        BrotliDecoderDecompressStream(state.get(), &left.in_size, &left.in, &left.out_size, &left.out, nullptr);
    if (result == BROTLI_DECODER_RESULT_ERROR) throw BadInput("it is damaged, or in another format");
    return result == BROTLI_DECODER_RESULT_SUCCESS;
  });
}

}  // namespace sluice::codecs

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>

// In this order, and after <cstdio>.
#include <jerror.h>
#include <jpeglib.h>

#include <renshu/core/log.hpp>

#include "core/format.hpp"
#include "core/function_ref.hpp"
#include "data/table/problems.hpp"
#include "io/front/pixel_levels.hpp"
#include "vision/image/codecs.hpp"
#include "vision/image/header.hpp"

namespace renshu {
namespace detail {
namespace {

/// Real files have about ten. Each is a pass over the whole image, however few its bytes.
constexpr int most_scans = 500;

/// Takes over libjpeg's reporting, which would print warnings and exit on an error.
class JpegErrors : public jpeg_error_mgr {
 public:
  JpegErrors() : jpeg_error_mgr{} {
    jpeg_std_error(this);
    error_exit = stop;
    emit_message = [](j_common_ptr codec, int level) {
      if (level >= 0) return;
      if (loses_pixels(codec->err->msg_code)) stop(codec);
      if (!log_enabled(LogLevel::debug, "io")) return;
      log_message(LogLevel::debug, "io", "libjpeg: " + static_cast<JpegErrors*>(codec->err)->message(codec));
    };
  }

  /// Whether calls of libjpeg end well. An error jumps out of them, so they may hold nothing with a destructor.
  bool succeeds(FunctionRef<void()> calls) {
    if (setjmp(exit_) == 0) {
      calls();
      return true;
    }
    if (msg_code == JERR_OUT_OF_MEMORY) fail<OutOfMemory>("there is not enough memory for a JPEG image");
    return false;
  }

  /// The last warning or error.
  template <class Codec>
  std::string message(Codec* codec) const {
    std::array<char, JMSG_LENGTH_MAX> text{};
    format_message(reinterpret_cast<j_common_ptr>(codec), text.data());
    return text.data();
  }

  [[noreturn]] static void stop(j_common_ptr codec) { std::longjmp(static_cast<JpegErrors*>(codec->err)->exit_, 1); }

 private:
  /// After these warnings libjpeg would go on with grey or garbage.
  static bool loses_pixels(int code) {
    return code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC;
  }

  std::jmp_buf exit_{};
};

template <class Struct>
struct Codec : Struct {
  Codec() : Struct{} { this->err = &errors; }
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  ~Codec() { jpeg_destroy(reinterpret_cast<j_common_ptr>(static_cast<Struct*>(this))); }

  JpegErrors errors;
};

/// Inks are stored inverted, as Adobe's programs write them.
void inks_to_colors(std::span<const std::uint8_t> inks, std::uint8_t* colors) {
  for (std::size_t at = 0; at < inks.size(); at += 4) {
    for (std::size_t ink = 0; ink < 3; ++ink) {
      *colors++ = static_cast<std::uint8_t>((inks[at + ink] * inks[at + 3] + 127) / 255);
    }
  }
}

/// Gathers a compressor's output.
struct JpegSink : jpeg_destination_mgr {
  JpegSink() : jpeg_destination_mgr{} {
    init_destination = [](j_compress_ptr codec) { grow(codec); };
    empty_output_buffer = grow;
    term_destination = [](j_compress_ptr) {};
  }

  static boolean grow(j_compress_ptr codec) {
    auto& sink = *static_cast<JpegSink*>(codec->dest);
    const std::size_t used = sink.bytes.size();
    try {
      sink.bytes.resize(2 * used + 4096);
    } catch (const std::bad_alloc&) {
      codec->err->msg_code = JERR_OUT_OF_MEMORY;
    }
    if (sink.bytes.size() == used) JpegErrors::stop(reinterpret_cast<j_common_ptr>(codec));
    sink.next_output_byte = reinterpret_cast<JOCTET*>(sink.bytes.data() + used);
    sink.free_in_buffer = sink.bytes.size() - used;
    return TRUE;
  }

  std::string bytes;
};

}  // namespace

Raster decode_jpeg(const EncodedImage& file, Decoding purpose) {
  Codec<jpeg_decompress_struct> codec;
  jpeg_progress_mgr progress{};
  progress.progress_monitor = [](j_common_ptr common) {
    if (reinterpret_cast<j_decompress_ptr>(common)->input_scan_number > most_scans) JpegErrors::stop(common);
  };
  const auto run = [&](FunctionRef<void()> calls) {
    if (codec.errors.succeeds(calls)) return;
    if (codec.input_scan_number > most_scans) file.fail_as_damaged(detail::format("it has over {} scans", most_scans));
    if (codec.errors.msg_code == JWRN_JPEG_EOF) throw UnusableFile{file.name, 0, image_cut_short};
    file.fail_as_damaged(codec.errors.message<jpeg_decompress_struct>(&codec));
  };

  run([&] {
    jpeg_create_decompress(&codec);
    codec.progress = &progress;
    jpeg_mem_src(&codec, reinterpret_cast<const unsigned char*>(file.bytes.data()), file.bytes.size());
    jpeg_read_header(&codec, TRUE);
  });
  file.check_size({codec.image_height, codec.image_width});
  const bool has_inks = codec.out_color_space == JCS_CMYK;
  if (!has_inks) codec.out_color_space = JCS_RGB;
  if (purpose == Decoding::check) codec.scale_denom = 8;
  run([&] { jpeg_start_decompress(&codec); });

  Raster pixels{{codec.output_height, codec.output_width}, 3};
  std::vector<std::uint8_t> inks(has_inks ? std::size_t{4} * codec.output_width : 0);
  run([&] {
    for (std::int64_t y = 0; y < pixels.size().height; ++y) {
      JSAMPROW row = has_inks ? inks.data() : pixels.row(y);
      jpeg_read_scanlines(&codec, &row, 1);
      inks_to_colors(inks, pixels.row(y));
    }
    jpeg_finish_decompress(&codec);
  });
  return pixels;
}

}  // namespace detail

std::string encode_jpeg(const Tensor& image, int quality) {
  if (quality < 1 || quality > 100) {
    detail::fail<ArgumentError>("the quality of a JPEG must be from 1 to 100, but it is {}", quality);
  }
  const detail::Raster pixels = detail::Raster::of_image(pixel_levels(image));
  detail::JpegSink sink;
  detail::Codec<jpeg_compress_struct> codec;
  const bool is_written = codec.errors.succeeds([&] {
    jpeg_create_compress(&codec);
    codec.dest = &sink;
    codec.image_height = static_cast<JDIMENSION>(pixels.size().height);
    codec.image_width = static_cast<JDIMENSION>(pixels.size().width);
    codec.input_components = static_cast<int>(pixels.channels());
    codec.in_color_space = pixels.channels() == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&codec);
    jpeg_set_quality(&codec, quality, TRUE);
    jpeg_start_compress(&codec, TRUE);
    for (std::int64_t y = 0; y < pixels.size().height; ++y) {
      JSAMPROW row = pixels.row(y);
      jpeg_write_scanlines(&codec, &row, 1);
    }
    jpeg_finish_compress(&codec);
  });
  if (!is_written) {
    detail::fail<ArgumentError>("cannot make a JPEG of {} pixels: {}", detail::size_text(pixels.size()),
                                codec.errors.message<jpeg_compress_struct>(&codec));
  }
  sink.bytes.resize(sink.bytes.size() - sink.free_in_buffer);
  return std::move(sink.bytes);
}

}  // namespace renshu

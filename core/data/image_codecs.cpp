// libjpeg and libpng want an error handler that does not return. These throw, and the libraries'
// own destroy functions then free all that was taken.
#include "core/data/image_codecs.hpp"

#include <fmt/core.h>
#include <jpeglib.h>
#include <png.h>

#include <jerror.h>

#include <array>
#include <cstring>
#include <memory>

#include "core/base/error.hpp"
#include "core/data/image_file.hpp"

namespace mantissa {
namespace {

constexpr Index rgb = 3;

[[noreturn]] void fail_jpeg(j_common_ptr jpeg) {
  std::array<char, JMSG_LENGTH_MAX> message{};
  jpeg->err->format_message(jpeg, message.data());
  throw InputError(fmt::format("a damaged JPEG: {}", message.data()));
}

/// The library goes on after damage, with wrong or grey pixels, so its warnings count as errors.
/// The exceptions are oddities of the header, and the zeros that some cameras put before the end.
void warn_jpeg(j_common_ptr jpeg, int level) {
  const int code = jpeg->err->msg_code;
  if (level >= 0 || code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM ||
      code == JWRN_NOT_SEQUENTIAL)
    return;
  const bool is_in_header = reinterpret_cast<j_decompress_ptr>(jpeg)->input_scan_number == 0;
  const bool is_padding =
      jpeg->err->msg_parm.i[1] == JPEG_EOI && *static_cast<const bool*>(jpeg->client_data);
  if (code != JWRN_EXTRANEOUS_DATA || !(is_in_header || is_padding)) fail_jpeg(jpeg);
}

void count_scans(j_common_ptr jpeg) {
  constexpr int max_scans = 500;  // Each is a pass over the whole image; real files have ten.
  if (reinterpret_cast<j_decompress_ptr>(jpeg)->input_scan_number > max_scans) {
    throw InputError(fmt::format("a JPEG of over {} scans", max_scans));
  }
}

std::vector<std::uint8_t> exif_of(const jpeg_decompress_struct& jpeg) {
  constexpr std::string_view tag("Exif\0\0", 6);
  for (const jpeg_marker_struct* marker = jpeg.marker_list; marker != nullptr;
       marker = marker->next) {
    if (marker->data_length < tag.size() || std::memcmp(marker->data, tag.data(), tag.size()) != 0)
      continue;
    return {marker->data + tag.size(), marker->data + marker->data_length};
  }
  return {};
}

/// Adobe's files, which are nearly all, hold each ink inverted.
void inks_to_rgb(std::vector<std::uint8_t>& values, bool inverted) {
  const std::size_t pixels = values.size() / 4;
  const auto light = [&](std::size_t i) { return inverted ? values[i] : 255 - values[i]; };
  for (std::size_t pixel = 0; pixel < pixels; ++pixel) {
    const int white = light(4 * pixel + 3);
    for (std::size_t c = 0; c < rgb; ++c) {
      values[rgb * pixel + c] =
          static_cast<std::uint8_t>((light(4 * pixel + c) * white + 127) / 255);
    }
  }
  values.resize(rgb * pixels);
}

struct PngReader {
  PngReader()
      : png(png_create_read_struct(
            PNG_LIBPNG_VER_STRING, nullptr,
            [](png_structp, png_const_charp fault) {
              throw InputError(fmt::format("a damaged PNG: {}", fault));
            },
            [](png_structp, png_const_charp) {})),
        info(png_create_info_struct(png)) {}
  ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;

  png_structp png;
  png_infop info;
};

}  // namespace

DecodedImage image_of_size(Index height, Index width) {
  if (height < 1 || width < 1) throw InputError("it has no pixels");
  if (height > max_image_pixels / width) {
    throw InputError(fmt::format("its {}×{} pixels are over the limit of {} million", width, height,
                                 max_image_pixels / 1'000'000));
  }
  return {{height, width, rgb}, {height, width, rgb}};
}

DecodedImage decode_jpeg(const ImageSource& source) {
  const std::optional<Index> min_side = source.min_side;
  bool is_padded = source.end.ends_with(std::string_view("\0\0\xff\xd9", 4));
  jpeg_error_mgr errors{};
  jpeg_progress_mgr progress{count_scans};
  jpeg_decompress_struct jpeg{.err = jpeg_std_error(&errors)};
  errors.error_exit = fail_jpeg;
  errors.emit_message = warn_jpeg;
  jpeg_create_decompress(&jpeg);
  const std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> owner(
      &jpeg, jpeg_destroy_decompress);
  jpeg.progress = &progress;
  jpeg.client_data = &is_padded;
  jpeg_stdio_src(&jpeg, source.file);
  if (min_side) jpeg_save_markers(&jpeg, JPEG_APP0 + 1, 0xffff);
  jpeg_read_header(&jpeg, TRUE);
  DecodedImage image = image_of_size(jpeg.image_height, jpeg.image_width);
  if (!min_side) return image;

  image.exif = exif_of(jpeg);
  const Index shorter = std::min(image.stored.height, image.stored.width);
  while (jpeg.scale_denom < 8 && shorter / (Index{2} * jpeg.scale_denom) >= *min_side)
    jpeg.scale_denom *= 2;
  const bool has_inks = jpeg.num_components == 4;
  jpeg.out_color_space = has_inks ? JCS_CMYK : JCS_RGB;
  jpeg_start_decompress(&jpeg);
  image.size = {jpeg.output_height, jpeg.output_width, rgb};
  const Index line = image.size.width * jpeg.output_components;
  image.pixels.resize(image.size.height * line);
  while (jpeg.output_scanline < jpeg.output_height) {
    JSAMPROW row = &image.pixels[jpeg.output_scanline * line];
    jpeg_read_scanlines(&jpeg, &row, 1);
  }
  // Damage often shows only in the bytes that are left over.
  jpeg_finish_decompress(&jpeg);
  if (has_inks) inks_to_rgb(image.pixels, jpeg.saw_Adobe_marker != 0);
  return image;
}

DecodedImage decode_png(const ImageSource& source) {
  const PngReader reader;
  png_structp png = reader.png;
  png_infop info = reader.info;
  if (info == nullptr) throw std::bad_alloc();
  png_init_io(png, source.file);
  png_read_info(png, info);
  DecodedImage image =
      image_of_size(png_get_image_height(png, info), png_get_image_width(png, info));
  image.has_16_bits = png_get_bit_depth(png, info) == 16;
  if (!source.min_side) return image;

  png_bytep exif = nullptr;
  png_uint_32 exif_bytes = 0;
  if (png_get_eXIf_1(png, info, &exif_bytes, &exif) != 0)
    image.exif.assign(exif, exif + exif_bytes);
  png_set_expand(png);
  png_set_scale_16(png);
  png_set_strip_alpha(png);
  png_set_gray_to_rgb(png);
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  const Index line = image.size.width * rgb;
  image.pixels.resize(image.size.height * line);
  for (Index row = 0; row < passes * image.size.height; ++row) {
    png_read_row(png, &image.pixels[row % image.size.height * line], nullptr);
  }
  return image;
}

}  // namespace mantissa

#include "tests/support/image_writer.hpp"

#include <jpeglib.h>
#include <png.h>

#include "core/base/files.hpp"

namespace mantissa::test {
namespace {

/// A big-endian TIFF header, and one entry: the orientation.
std::vector<std::uint8_t> exif_with(int orientation) {
  return {'M', 'M',  0, 42, 0, 0, 0, 8, 0, 1,
          1,   0x12, 0, 3,  0, 0, 0, 1, 0, static_cast<std::uint8_t>(orientation),
          0,   0,    0, 0,  0, 0};
}

std::vector<std::uint8_t> png_values(const Image& image, const PngForm& form,
                                     std::vector<png_color>& palette) {
  std::vector<std::uint8_t> values;
  for (std::size_t i = 0; i < image.pixels.size(); i += 3) {
    const png_color colour{image.pixels[i], image.pixels[i + 1], image.pixels[i + 2]};
    std::vector<std::uint8_t> pixel{colour.red, colour.green, colour.blue};
    if (form.grey) pixel.resize(1);
    if (form.alpha) pixel.push_back(255);
    if (form.palette) {
      pixel = {static_cast<std::uint8_t>(palette.size())};
      palette.push_back(colour);
    }
    for (const std::uint8_t value : pixel)
      values.insert(values.end(), form.sixteen_bits ? 2 : 1, value);
  }
  return values;
}

}  // namespace

Image picture(Index width, Index height, Index seed) {
  Image image{width, height, 3};
  for (Index y = 0; y < height; ++y) {
    for (Index x = 0; x < width; ++x) {
      for (const Index level : {30 + 200 * x / width, 30 + 200 * y / height, 20 + seed * 7 % 220}) {
        image.pixels.push_back(static_cast<std::uint8_t>(level));
      }
    }
  }
  return image;
}

std::string jpeg_bytes(const Image& image, const JpegForm& form) {
  jpeg_error_mgr errors{};
  jpeg_compress_struct jpeg{.err = jpeg_std_error(&errors)};
  jpeg_create_compress(&jpeg);
  unsigned char* data = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&jpeg, &data, &size);
  jpeg.image_width = static_cast<JDIMENSION>(image.width);
  jpeg.image_height = static_cast<JDIMENSION>(image.height);
  jpeg.input_components = form.grey ? 1 : form.cmyk ? 4 : 3;
  jpeg.in_color_space = form.grey ? JCS_GRAYSCALE : form.cmyk ? JCS_CMYK : JCS_RGB;
  jpeg_set_defaults(&jpeg);
  jpeg_set_quality(&jpeg, 98, TRUE);
  jpeg.comp_info[0].h_samp_factor = jpeg.comp_info[0].v_samp_factor = 1;
  if (form.progressive) jpeg_simple_progression(&jpeg);
  jpeg_start_compress(&jpeg, TRUE);
  if (form.orientation != 0) {
    std::vector<std::uint8_t> exif{'E', 'x', 'i', 'f', 0, 0};
    for (const std::uint8_t byte : exif_with(form.orientation)) exif.push_back(byte);
    jpeg_write_marker(&jpeg, JPEG_APP0 + 1, exif.data(), static_cast<unsigned>(exif.size()));
  }
  for (Index y = 0; y < image.height; ++y) {
    std::vector<std::uint8_t> row;
    for (Index x = 0; x < image.width; ++x) {
      for (Index c = 0; c < jpeg.input_components; ++c)
        row.push_back(c == 3 ? 255 : image.pixels[(y * image.width + x) * 3 + c]);
    }
    JSAMPROW first = row.data();
    jpeg_write_scanlines(&jpeg, &first, 1);
  }
  jpeg_finish_compress(&jpeg);
  jpeg_destroy_compress(&jpeg);
  std::string bytes(data, data + size);
  std::free(data);
  return bytes;
}

std::string png_bytes(const Image& image, const PngForm& form) {
  std::string bytes;
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop header = png_create_info_struct(png);
  png_set_write_fn(
      png, &bytes,
      [](png_structp writer, png_bytep data, std::size_t size) {
        static_cast<std::string*>(png_get_io_ptr(writer))->append(data, data + size);
      },
      [](png_structp) {});
  const int type = (form.grey ? 0 : PNG_COLOR_MASK_COLOR) |
                   (form.alpha ? PNG_COLOR_MASK_ALPHA : 0) |
                   (form.palette ? PNG_COLOR_MASK_PALETTE : 0);
  png_set_IHDR(png, header, static_cast<png_uint_32>(image.width),
               static_cast<png_uint_32>(image.height), form.sixteen_bits ? 16 : 8, type,
               form.interlaced ? PNG_INTERLACE_ADAM7 : PNG_INTERLACE_NONE, 0, 0);
  std::vector<png_color> palette;
  std::vector<std::uint8_t> values = png_values(image, form, palette);
  if (form.palette) png_set_PLTE(png, header, palette.data(), static_cast<int>(palette.size()));
  std::vector<std::uint8_t> exif = exif_with(form.orientation);
  if (form.orientation != 0)
    png_set_eXIf_1(png, header, static_cast<png_uint_32>(exif.size()), exif.data());
  std::vector<png_bytep> rows(image.height);
  for (std::size_t y = 0; y < rows.size(); ++y) rows[y] = &values[y * values.size() / rows.size()];
  png_set_rows(png, header, rows.data());
  png_write_png(png, header, PNG_TRANSFORM_IDENTITY, nullptr);
  png_destroy_write_struct(&png, &header);
  return bytes;
}

void write_class_folders(const fs::path& folder, Index each) {
  Index seed = 0;
  for (const char* name : {"cat", "dog", "eel"}) {
    for (Index image = 0; image < each; ++image) {
      put_file(folder / name / (std::to_string(image) + ".jpg"),
               jpeg_bytes(picture(20 + image, 40 - 2 * image % 20, seed++)));
    }
  }
}

}  // namespace mantissa::test

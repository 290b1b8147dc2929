#include "core/runs/png_file.hpp"

#include <png.h>

#include "core/base/files.hpp"

namespace mantissa {

void write_png(const std::filesystem::path& path, const Image& image) {
  png_image png{.version = PNG_IMAGE_VERSION,
                .width = static_cast<png_uint_32>(image.width),
                .height = static_cast<png_uint_32>(image.height),
                .format = image.channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&png, bytes.data(), &size, 0, image.pixels.data(), 0, nullptr) ==
      0) {
    throw std::runtime_error("Cannot encode " + path.string() + ": " + png.message);
  }
  write_file(path, {bytes.data(), size});
}

Image read_png(const std::filesystem::path& path) {
  constexpr Index max_pixels = Index{1} << 28;
  png_image png{.version = PNG_IMAGE_VERSION};
  if (png_image_begin_read_from_file(&png, path.c_str()) == 0) return {};
  Image image{png.width, png.height, (png.format & PNG_FORMAT_FLAG_COLOR) != 0 ? 3 : 1, {}};
  if (image.width * image.height > max_pixels) {
    png_image_free(&png);
    return {};
  }
  png.format = image.channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB;
  image.pixels.resize(image.width * image.height * image.channels);
  if (png_image_finish_read(&png, nullptr, image.pixels.data(), 0, nullptr) == 0) return {};
  return image;
}

}  // namespace mantissa

// BMP by stb_image, where the system has it.
#include <memory>

#include "core/base/error.hpp"
#include "core/data/image_codecs.hpp"

#if __has_include(<stb_image.h>)
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_BMP
#define STBI_NO_LINEAR
#include <stb_image.h>

namespace mantissa {
namespace {

/// stb_image would fill in black for what is missing, so running out of bytes is noted.
struct BmpStream {
  std::FILE* file;
  bool ran_out = false;

  static int read(void* self, char* bytes, int size) {
    auto& stream = *static_cast<BmpStream*>(self);
    const std::size_t count = std::fread(bytes, 1, size, stream.file);
    if (count == 0) stream.ran_out = true;
    return static_cast<int>(count);
  }
  static void skip(void* self, int bytes) {
    (void)std::fseek(static_cast<BmpStream*>(self)->file, bytes, SEEK_CUR);
  }
  static int is_done(void* self) { return std::feof(static_cast<BmpStream*>(self)->file); }
};

}  // namespace

DecodedImage decode_bmp(const ImageSource& source) {
  int width = 0;
  int height = 0;
  int channels = 0;
  if (stbi_info_from_file(source.file, &width, &height, &channels) == 0)
    throw InputError("a damaged or compressed BMP");
  // Its height is negative if its rows run from the top.
  DecodedImage image = image_of_size(std::abs(Index{height}), width);
  if (!source.min_side) return image;

  BmpStream stream{source.file};
  const stbi_io_callbacks callbacks{BmpStream::read, BmpStream::skip, BmpStream::is_done};
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> pixels(
      stbi_load_from_callbacks(&callbacks, &stream, &width, &height, &channels, 3),
      stbi_image_free);
  if (!pixels || stream.ran_out || height != image.size.height || width != image.size.width)
    throw InputError("a damaged BMP: its pixels cannot be decoded");
  image.pixels.assign(pixels.get(), pixels.get() + image.size.height * image.size.width * 3);
  return image;
}

}  // namespace mantissa

#else

mantissa::DecodedImage mantissa::decode_bmp(const ImageSource& /*source*/) {
  throw InputError("BMP, which needs a build with stb_image.h");
}

#endif

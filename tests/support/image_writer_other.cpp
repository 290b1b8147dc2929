// WebP by its library. Plain BMP and TIFF files are simple enough to write byte by byte.
#include <webp/encode.h>

#include "tests/support/image_writer.hpp"

namespace mantissa::test {
namespace {

void append_little_endian(std::string& bytes, int width, std::initializer_list<Index> values) {
  for (const Index value : values) {
    for (int byte = 0; byte < width; ++byte) bytes += static_cast<char>(value >> (8 * byte));
  }
}

}  // namespace

std::string webp_bytes(const Image& image) {
  const auto width = static_cast<int>(image.width);
  std::uint8_t* encoded = nullptr;
  const std::size_t size = WebPEncodeLosslessRGB(
      image.pixels.data(), width, static_cast<int>(image.height), 3 * width, &encoded);
  std::string bytes(encoded, encoded + size);
  WebPFree(encoded);
  return bytes;
}

std::string bmp_bytes(const Image& image) {
  const Index line = round_up(3 * image.width, 4);
  std::string bytes = "BM";
  append_little_endian(bytes, 4, {54 + line * image.height, 0, 54, 40, image.width, image.height});
  append_little_endian(bytes, 2, {1, 24});
  append_little_endian(bytes, 4, {0, line * image.height, 0, 0, 0, 0});
  for (Index row = image.height - 1; row >= 0; --row) {
    for (Index column = 0; column < image.width; ++column) {
      const std::uint8_t* pixel = &image.pixels[(row * image.width + column) * 3];
      append_little_endian(bytes, 1, {pixel[2], pixel[1], pixel[0]});
    }
    bytes.append(line - 3 * image.width, '\0');
  }
  return bytes;
}

std::string tiff_bytes(const Image& image, const TiffForm& form) {
  const Index depth = form.sixteen_bits ? 2 : 1;
  const std::vector<std::pair<Index, Index>> tags{{256, image.width},
                                                  {257, image.height},
                                                  {258, 8 * depth},
                                                  {262, 2},    // RGB
                                                  {273, 110},  // Where the pixels start.
                                                  {274, form.orientation},
                                                  {277, 3},
                                                  {279, depth * std::ssize(image.pixels)}};
  std::string bytes = "II";
  append_little_endian(bytes, 2, {42, 8, 0, std::ssize(tags)});
  for (const auto& [tag, value] : tags) {
    append_little_endian(bytes, 2, {tag, 3});
    append_little_endian(bytes, 4, {1, value});
  }
  append_little_endian(bytes, 4, {0});
  for (const std::uint8_t value : image.pixels) bytes.append(depth, static_cast<char>(value));
  return bytes;
}

}  // namespace mantissa::test

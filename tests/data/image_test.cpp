// Image files in every form that people have them.
#include "core/data/image_file.hpp"
#include "tests/support/examples.hpp"
#include "tests/support/image_writer.hpp"

namespace mantissa::test {
namespace {

class Images : public ::testing::Test {
 protected:
  std::vector<int> read(const std::string& bytes, Index side = 8) const {
    put_file(file, bytes);
    EXPECT_EQ(check_image(file, CheckDepth::Ends).fault, "");
    std::vector<std::uint8_t> pixels(side * side * 3);
    read_image(file, side, std::as_writable_bytes(std::span(pixels)));
    return {pixels.begin(), pixels.end()};
  }

  std::string fault_of(const std::string& bytes) const {
    put_file(file, bytes);
    return check_image(file, CheckDepth::Ends).fault;
  }

  static int gap(const std::vector<int>& a, const std::vector<int>& b) {
    int largest = 0;
    for (std::size_t i = 0; i < a.size(); ++i)
      largest = std::max(largest, std::abs(a[i] - b.at(i)));
    return largest;
  }

  TempFolder folder;
  fs::path file = folder / "image";
  Image clean = picture(18, 12);
};

/// What a camera stores, if `orientation` says how to show it. EXIF names, for each, the sides of
/// the scene at which the first stored row and column lie.
Image as_stored(const Image& scene, int orientation) {
  const std::string_view sides =
      std::array{"tl", "tr", "br", "bl", "lt", "rt", "rb", "lb"}.at(orientation - 1);
  const bool lies = orientation >= 5;
  Image stored{lies ? scene.height : scene.width, lies ? scene.width : scene.height, 3};
  for (Index row = 0; row < stored.height; ++row) {
    for (Index column = 0; column < stored.width; ++column) {
      Index x = lies ? row : column;
      Index y = lies ? column : row;
      if (sides.find('r') != std::string_view::npos) x = scene.width - 1 - x;
      if (sides.find('b') != std::string_view::npos) y = scene.height - 1 - y;
      for (Index c = 0; c < 3; ++c)
        stored.pixels.push_back(scene.pixels[(y * scene.width + x) * 3 + c]);
    }
  }
  return stored;
}

TEST_F(Images, EveryFormOfPngGivesTheSamePixels) {
  const std::vector<int> wanted = read(png_bytes(clean));
  for (const PngForm form :
       {PngForm{.palette = true}, PngForm{.alpha = true}, PngForm{.sixteen_bits = true},
        PngForm{.alpha = true, .sixteen_bits = true, .interlaced = true}}) {
    EXPECT_EQ(read(png_bytes(clean, form)), wanted);
  }
}

TEST_F(Images, EveryFormOfJpegGivesTheSamePixelsButForItsLosses) {
  EXPECT_EQ(read(jpeg_bytes(clean, {.progressive = true})), read(jpeg_bytes(clean)));
  EXPECT_EQ(read(jpeg_bytes(clean) + "a trailer, as phones add"), read(jpeg_bytes(clean)));
  for (const bool cmyk : {false, true})
    EXPECT_LE(gap(read(jpeg_bytes(clean, {.cmyk = cmyk})), read(png_bytes(clean))), 3);
}

TEST_F(Images, GreyIsRepeated) {
  Image grey = clean;
  for (std::size_t i = 0; i < grey.pixels.size(); ++i) grey.pixels[i] = clean.pixels[i / 3 * 3];
  const std::vector<int> wanted = read(png_bytes(grey));
  EXPECT_EQ(read(png_bytes(clean, {.grey = true})), wanted);
  EXPECT_EQ(read(png_bytes(clean, {.grey = true, .alpha = true, .sixteen_bits = true})), wanted);
  EXPECT_LE(gap(read(jpeg_bytes(clean, {.grey = true})), wanted), 2);
}

TEST_F(Images, ExifTurnsThemUpright) {
  const std::vector<int> wanted = read(png_bytes(clean));
  for (int orientation = 1; orientation <= 8; ++orientation) {
    const Image stored = as_stored(clean, orientation);
    EXPECT_EQ(read(png_bytes(stored, {.orientation = orientation})), wanted) << orientation;
    EXPECT_LE(gap(read(jpeg_bytes(stored, {.orientation = orientation})), wanted), 3)
        << orientation;
  }
}

TEST_F(Images, TheCentreIsKeptAndFineDetailDoesNotAlias) {
  const Image wide = picture(12, 4);
  const std::vector<int> centre = read(png_bytes(wide), 4);
  EXPECT_EQ(centre[0], wide.pixels[std::size_t{4} * 3]);
  EXPECT_EQ(centre.at(centre.size() - 3), wide.pixels[std::size_t{7} * 3]);

  Image stripes = picture(200, 136);
  for (std::size_t i = 0; i < stripes.pixels.size(); ++i)
    stripes.pixels[i] = i / 3 % 2 == 0 ? 255 : 0;
  for (const std::string& bytes : {png_bytes(stripes), jpeg_bytes(stripes)})
    EXPECT_LE(gap(read(bytes), std::vector(192, 128)), 2);
  const Image large = picture(400, 304);
  EXPECT_LE(gap(read(jpeg_bytes(large)), read(png_bytes(large))),
            3);  // The first shrinks as it is decoded.
}

TEST_F(Images, WhatCannotBeReadIsNamed) {
  EXPECT_EQ(fault_of(""), "empty");
  EXPECT_EQ(fault_of("GIF89a....."), "GIF, not JPEG, PNG, WebP, BMP or TIFF");
  EXPECT_THAT(fault_of("RIFF....WEBPVP8 "), HasSubstr("a damaged WebP"));
  EXPECT_EQ(fault_of("<html>"), "not a JPEG, PNG, WebP, BMP or TIFF image");
  for (const std::string& whole : {jpeg_bytes(picture(64, 64)), png_bytes(picture(64, 64))}) {
    EXPECT_THAT(fault_of(whole.substr(0, whole.size() - 60)), HasSubstr("a damaged"));
  }
  std::string huge = jpeg_bytes(clean);
  huge.replace(huge.find("\xff\xc0") + 5, 4, "\xf0\x01\xf0\x01");
  EXPECT_THAT(fault_of(huge), HasSubstr("61441×61441 pixels are over the limit"));
}

TEST_F(Images, SeededDamageGivesPixelsOrAFault) {
  Index refused = 0;
  std::array<std::byte, 192> pixels{};
  for (Index seed = 0; seed < 400; ++seed) {
    put_file(
        file,
        mutated(seed % 3 == 0 ? png_bytes(clean)
                              : jpeg_bytes(clean, {.progressive = seed % 3 == 1, .orientation = 6}),
                seed));
    try {
      read_image(file, 8, pixels);
    } catch (const InputError& error) {
      refused += std::string_view(error.what()).empty() ? 0 : 1;
    }
  }
  EXPECT_GT(refused, 100);
  EXPECT_LT(refused, 400);
}

}  // namespace
}  // namespace mantissa::test

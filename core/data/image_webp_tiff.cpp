// WebP by libwebp, and TIFF by libtiff.
#include <fmt/core.h>
#include <tiffio.h>
#include <webp/decode.h>
#include <webp/demux.h>

#include <array>
#include <memory>
#include <mutex>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/data/image_codecs.hpp"

namespace mantissa {
namespace {

std::vector<std::uint8_t> exif_of_webp(const WebPData& data) {
  const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> demuxer(WebPDemux(&data),
                                                                         WebPDemuxDelete);
  WebPChunkIterator exif{};
  if (!demuxer || WebPDemuxGetChunk(demuxer.get(), "EXIF", 1, &exif) == 0) return {};
  std::string_view bytes(reinterpret_cast<const char*>(exif.chunk.bytes), exif.chunk.size);
  if (bytes.starts_with(std::string_view("Exif\0\0", 6))) bytes.remove_prefix(6);
  WebPDemuxReleaseChunkIterator(&exif);
  return {bytes.begin(), bytes.end()};
}

/// A field that the file lacks has TIFF's default, or zero.
template <class Number>
Number tiff_field(TIFF* tiff, std::uint32_t tag) {
  Number value = 0;
  TIFFGetFieldDefaulted(tiff, tag, &value);
  return value;
}

}  // namespace

DecodedImage decode_webp(const ImageSource& source) {
  std::string bytes(1024, '\0');
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), source.file));
  if (source.min_side) bytes = read_file(source.path, Index{1} << 30);
  const WebPData data{reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
  WebPBitstreamFeatures features{};
  if (WebPGetFeatures(data.bytes, data.size, &features) != VP8_STATUS_OK)
    throw InputError("a damaged WebP: its header cannot be read");
  if (features.has_animation != 0) throw InputError("an animated WebP");
  DecodedImage image = image_of_size(features.height, features.width);
  if (!source.min_side) return image;

  image.exif = exif_of_webp(data);
  image.pixels.resize(image.size.height * image.size.width * 3);
  if (WebPDecodeRGBInto(data.bytes, data.size, image.pixels.data(), image.pixels.size(),
                        features.width * 3) == nullptr)
    throw InputError("a damaged WebP: its pixels cannot be decoded");
  return image;
}

DecodedImage decode_tiff(const ImageSource& source) {
  static std::once_flag silenced;  // The library would print its complaints.
  std::call_once(silenced, [] {
    TIFFSetErrorHandler(nullptr);
    TIFFSetWarningHandler(nullptr);
  });
  // "m" keeps it from mapping the file, which would crash if the file were cut meanwhile.
  const std::unique_ptr<TIFF, decltype(&TIFFClose)> owner(TIFFOpen(source.path.c_str(), "rm"),
                                                          TIFFClose);
  TIFF* tiff = owner.get();
  if (tiff == nullptr) throw InputError("a damaged TIFF: its header cannot be read");
  if (std::array<char, 1024> reason{}; TIFFRGBAImageOK(tiff, reason.data()) == 0)
    throw InputError(fmt::format("a kind of TIFF that cannot be read: {}", reason.data()));
  const auto height = tiff_field<std::uint32_t>(tiff, TIFFTAG_IMAGELENGTH);
  const auto width = tiff_field<std::uint32_t>(tiff, TIFFTAG_IMAGEWIDTH);
  DecodedImage image = image_of_size(height, width);
  image.has_16_bits = tiff_field<std::uint16_t>(tiff, TIFFTAG_BITSPERSAMPLE) == 16;
  if (!source.min_side) return image;

  // The library can flip but not turn, so it is asked for the rows as they are stored.
  image.orientation = std::clamp<int>(tiff_field<std::uint16_t>(tiff, TIFFTAG_ORIENTATION), 1, 8);
  std::vector<std::uint32_t> packed(std::size_t{height} * width);
  if (TIFFReadRGBAImageOriented(tiff, width, height, packed.data(), image.orientation, 1) == 0)
    throw InputError("a damaged TIFF: its pixels cannot be decoded");
  image.pixels.reserve(packed.size() * 3);
  for (const std::uint32_t pixel : packed) {
    for (const std::uint32_t value : {TIFFGetR(pixel), TIFFGetG(pixel), TIFFGetB(pixel)})
      image.pixels.push_back(static_cast<std::uint8_t>(value));
  }
  return image;
}

}  // namespace mantissa

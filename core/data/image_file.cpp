#include "core/data/image_file.hpp"

#include <fmt/core.h>
#include <libexif/exif-data.h>

#include <array>
#include <memory>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/data/image_codecs.hpp"

namespace mantissa {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::size_t offset;
  std::string_view bytes;
  const char* format;
  DecodedImage (*decode)(const ImageSource&) = nullptr;  ///< Null if it is only named.
  std::string_view end;
};

constexpr std::array signatures{Signature{0, "\xff\xd8\xff", "JPEG", decode_jpeg, "\xff\xd9"},
                                Signature{0, "\x89PNG", "PNG", decode_png, "IEND\xae\x42\x60\x82"},
                                Signature{8, "WEBP", "WebP", decode_webp},
                                Signature{0, "BM", "BMP", decode_bmp},
                                Signature{8, "CR\2", "Canon raw"},
                                Signature{0, "II*\0"sv, "TIFF", decode_tiff},
                                Signature{0, "MM\0*"sv, "TIFF", decode_tiff},
                                Signature{0, "II+\0"sv, "TIFF", decode_tiff},
                                Signature{0, "MM\0+"sv, "TIFF", decode_tiff},
                                Signature{0, "GIF8", "GIF"},
                                Signature{4, "ftypavi", "AVIF"},
                                Signature{4, "ftyphe", "HEIC"},
                                Signature{4, "ftypmif1", "HEIC"},
                                Signature{4, "jP  ", "JPEG 2000"},
                                Signature{0, "\xff\x0a", "JPEG XL"},
                                Signature{4, "JXL ", "JPEG XL"},
                                Signature{0, "P5", "PGM"},
                                Signature{0, "P6", "PPM"},
                                Signature{0, "8BPS", "PSD"}};

const Signature& signature_in(const std::string& start) {
  for (const Signature& each : signatures) {
    if (start.find(each.bytes, each.offset) != each.offset) continue;
    if (each.decode != nullptr) return each;
    throw InputError(fmt::format("{}, not {}", each.format, image_formats));
  }
  throw InputError(start.empty() ? "empty" : fmt::format("not a {} image", image_formats));
}

class ImageFile {
 public:
  explicit ImageFile(const std::filesystem::path& path)
      : path_(path), file_(std::fopen(path.c_str(), "rbe")) {
    if (!file_) throw InputError(system_reason());
    signature_ = &signature_in(bytes_at(0, SEEK_SET));
    end_ = bytes_at(-sample_bytes, SEEK_END);
  }

  DecodedImage decode(std::optional<Index> min_side) {
    (void)std::fseek(file_.get(), 0, SEEK_SET);
    return signature_->decode({path_, file_.get(), end_, min_side});
  }

  bool ends_well() const { return end_.ends_with(signature_->end); }

 private:
  static constexpr long sample_bytes = 16;

  std::string bytes_at(long offset, int from) {
    std::string bytes(sample_bytes, '\0');
    const bool is_there = std::fseek(file_.get(), offset, from) == 0;
    bytes.resize(is_there ? std::fread(bytes.data(), 1, bytes.size(), file_.get()) : 0);
    return bytes;
  }

  const std::filesystem::path& path_;
  std::unique_ptr<std::FILE, CloseFile> file_;
  const Signature* signature_ = nullptr;
  std::string end_;
};

/// From 1, which is upright, to 8.
int orientation_in(std::vector<std::uint8_t> exif) {
  if (exif.empty()) return 1;
  exif.insert(exif.begin(), {'E', 'x', 'i', 'f', 0, 0});
  const std::unique_ptr<ExifData, void (*)(ExifData*)> data(
      exif_data_new_from_data(exif.data(), static_cast<unsigned>(exif.size())), exif_data_unref);
  const ExifEntry* entry =
      data ? exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->size < 2) return 1;
  const int orientation = exif_get_short(entry->data, exif_data_get_byte_order(data.get()));
  return orientation >= 1 && orientation <= 8 ? orientation : 1;
}

void turn_upright(DecodedImage& image) {
  const int orientation = image.orientation > 0 ? image.orientation : orientation_in(image.exif);
  if (orientation == 1) return;
  const bool transposes = orientation >= 5;
  const bool flips_columns =
      orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool flips_rows =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const auto [height, width, channels] = image.size;
  std::vector<std::uint8_t> upright(image.pixels.size());
  for (Index row = 0; row < height; ++row) {
    const Index y = flips_rows ? height - 1 - row : row;
    for (Index column = 0; column < width; ++column) {
      const Index x = flips_columns ? width - 1 - column : column;
      std::copy_n(&image.pixels[(row * width + column) * channels], channels,
                  &upright[(transposes ? x * height + y : y * width + x) * channels]);
    }
  }
  image.pixels = std::move(upright);
  if (!transposes) return;
  for (ImageSize* size : {&image.size, &image.stored}) std::swap(size->height, size->width);
}

}  // namespace

ImageCheck check_image(const std::filesystem::path& path, CheckDepth depth) {
  try {
    ImageFile file(path);
    // A whole file may have bytes after its end, so only decoding tells it from a cut one.
    const bool decodes = depth == CheckDepth::Whole || !file.ends_well();
    const DecodedImage image = file.decode(decodes ? std::optional<Index>(1) : std::nullopt);
    const auto brightest = std::max_element(image.pixels.begin(), image.pixels.end());
    return {"", image.stored.height * image.stored.width, image.has_16_bits,
            image.pixels.empty() ? 0 : *brightest};
  } catch (const InputError& error) {
    return {error.what()};
  }
}

void read_image(const std::filesystem::path& path, Index resolution, std::span<std::byte> pixels) {
  DecodedImage image = ImageFile(path).decode(resolution);
  turn_upright(image);
  const Index shorter = std::min(image.stored.height, image.stored.width);
  const ImageSize whole{resolution * image.stored.height / shorter,
                        resolution * image.stored.width / shorter};
  Resizer(image.size, resolution, whole)
      .resize(image.pixels.data(), reinterpret_cast<std::uint8_t*>(pixels.data()));
}

}  // namespace mantissa

#include "core/data/image_file.hpp"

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
};

constexpr std::array other_formats{
    Signature{0, "GIF8", "GIF"},       Signature{0, "BM", "BMP"},
    Signature{8, "WEBP", "WebP"},      Signature{0, "II*\0"sv, "TIFF"},
    Signature{0, "MM\0*"sv, "TIFF"},   Signature{4, "ftypavi", "AVIF"},
    Signature{4, "ftyphe", "HEIC"},    Signature{4, "ftypmif1", "HEIC"},
    Signature{4, "jP  ", "JPEG 2000"}, Signature{0, "\xff\x0a", "JPEG XL"},
    Signature{4, "JXL ", "JPEG XL"},   Signature{0, "P5", "PGM"},
    Signature{0, "P6", "PPM"},         Signature{0, "8BPS", "PSD"}};

class ImageFile {
 public:
  explicit ImageFile(const std::filesystem::path& path) : file_(std::fopen(path.c_str(), "rbe")) {
    if (!file_) throw InputError(system_reason());
    const std::string start = bytes_at(0, SEEK_SET);
    is_jpeg_ = start.starts_with("\xff\xd8\xff");
    if (is_jpeg_ || start.starts_with("\x89PNG")) return;
    for (const auto& [offset, bytes, format] : other_formats) {
      if (start.find(bytes, offset) == offset)
        throw InputError(std::string(format) + ", not JPEG or PNG");
    }
    throw InputError(start.empty() ? "empty" : "not a JPEG or PNG image");
  }

  DecodedImage decode(std::optional<Index> min_side) {
    (void)std::fseek(file_.get(), 0, SEEK_SET);
    return (is_jpeg_ ? decode_jpeg : decode_png)(file_.get(), min_side);
  }

  bool ends_well() {
    const std::string end = bytes_at(-sample_bytes, SEEK_END);
    return is_jpeg_ ? end.ends_with("\xff\xd9") : end.ends_with("IEND\xae\x42\x60\x82");
  }

 private:
  static constexpr long sample_bytes = 16;

  std::string bytes_at(long offset, int from) {
    std::string bytes(sample_bytes, '\0');
    const bool is_there = std::fseek(file_.get(), offset, from) == 0;
    bytes.resize(is_there ? std::fread(bytes.data(), 1, bytes.size(), file_.get()) : 0);
    return bytes;
  }

  std::unique_ptr<std::FILE, CloseFile> file_;
  bool is_jpeg_ = false;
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
  const int orientation = orientation_in(image.exif);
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

std::string fault_of_image(const std::filesystem::path& path) {
  try {
    ImageFile file(path);
    // A whole file may have bytes after its end, so only decoding tells it from a cut one.
    file.decode(file.ends_well() ? std::nullopt : std::optional<Index>(1));
    return {};
  } catch (const InputError& error) {
    return error.what();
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

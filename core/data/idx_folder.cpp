#include "core/data/idx_folder.hpp"

#include <fmt/core.h>

#include <cstring>
#include <set>

#include "core/base/error.hpp"
#include "core/base/machine.hpp"
#include "core/base/text.hpp"
#include "core/data/classes.hpp"
#include "core/data/fingerprint.hpp"
#include "core/data/idx_file.hpp"
#include "core/data/resize.hpp"
#include "core/data/stamp.hpp"

namespace mantissa {
namespace {

namespace fs = std::filesystem;

/// Mirrors differ in the rest of the name (`-idx3-ubyte`, `.idx3-ubyte`, `.gz`), and some archives
/// unpack each file into a folder of the same name. Of several, the unpacked one sorts first.
fs::path find_file(const fs::path& folder, const std::string& prefix) {
  std::error_code error;
  std::set<fs::path> matches;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (!lower_case(entry.path().filename().string()).starts_with(prefix)) continue;
    std::error_code ignored;
    for (const fs::path& path : {entry.path(), entry.path() / entry.path().filename()}) {
      if (fs::is_regular_file(path, ignored)) matches.insert(path);
    }
  }
  if (error) {
    throw InputError(fmt::format("Cannot read the folder {}: {}. Check its permissions.",
                                 folder.string(), error.message()));
  }
  if (matches.empty()) {
    throw InputError(fmt::format(
        "{} has no {}* file. An IDX folder holds train-images-*, train-labels-*, t10k-images-* "
        "and t10k-labels-*, gzipped or not.",
        folder.string(), prefix));
  }
  return *matches.begin();
}

struct IdxSplit {
  IdxSplit(const fs::path& folder, const std::string& name)
      : images(find_file(folder, name + "-images")) {
    IdxFile label_file(find_file(folder, name + "-labels"));
    const std::vector<Index>& extents = images.extents();
    if (extents.size() == 3 || extents.size() == 4) {
      size = {extents[1], extents[2], extents.size() == 4 ? extents[3] : 1};
    }
    constexpr Index max_pixels = 16384;
    constexpr Index max_channels = 64;
    if (std::min({size.height, size.width, size.channels}) < 1 ||
        std::max(size.height, size.width) > max_pixels || size.channels > max_channels) {
      throw InputError(fmt::format(
          "{} does not hold images. Save them as N x H x W or N x H x W x C bytes, with up to {} "
          "pixels a side and {} channels.",
          images.path().string(), max_pixels, max_channels));
    }
    labels = label_file.values();
    if (label_file.extents().front() != extents.front() || std::ssize(labels) != extents.front()) {
      throw InputError(
          fmt::format("{} holds {} labels for the {} images of {}. Give each image one label.",
                      label_file.path().string(), labels.size(), extents.front(),
                      images.path().filename().string()));
    }
  }

  IdxFile images;
  ImageSize size;
  std::vector<std::uint8_t> labels;
};

class LoadedSplit {
 public:
  LoadedSplit(IdxSplit files, Index resolution)
      : image_bytes_(files.size.height * files.size.width * files.size.channels),
        pixels_(files.images.values()),
        labels_(std::move(files.labels)),
        resizer_(files.size, resolution) {}

  void read(Index example, std::span<std::byte> input, std::span<std::byte> target) const {
    resizer_.resize(pixels_.data() + example * image_bytes_,
                    reinterpret_cast<std::uint8_t*>(input.data()));
    const std::int32_t label = labels_[example];
    std::memcpy(target.data(), &label, sizeof label);
  }

 private:
  Index image_bytes_;
  std::vector<std::uint8_t> pixels_, labels_;
  Resizer resizer_;
};

class IdxDataset final : public Dataset {
 public:
  IdxDataset(const fs::path& folder, Index resolution)
      : train_({folder, "train"}, resolution), test_({folder, "t10k"}, resolution) {}

  void read(Split split, Index example, std::span<std::byte> input,
            std::span<std::byte> target) const override {
    (split == Split::Train ? train_ : test_).read(example, input, target);
  }

 private:
  LoadedSplit train_, test_;
};

}  // namespace

DataInfo describe_idx_folder(const fs::path& folder) {
  const IdxSplit train(folder, "train");
  const IdxSplit test(folder, "t10k");
  if (train.size.channels != test.size.channels) {
    throw InputError(fmt::format(
        "In {}, training images have {} channels and test images {}. Save both in the same way.",
        folder.string(), train.size.channels, test.size.channels));
  }
  DataInfo info{.name = folder.string(), .channels = train.size.channels};
  std::vector<std::string> names;
  for (const IdxSplit* split : {&train, &test}) {
    for (const std::size_t label : split->labels) {
      while (names.size() <= label) names.push_back(std::to_string(names.size()));
    }
  }
  count_classes(names, {train.labels.begin(), train.labels.end()},
                {test.labels.begin(), test.labels.end()}, info);
  info.stamp = stamped(file_stamp(train.images.path()),
                       static_cast<Index>(file_stamp(find_file(folder, "train-labels"))));
  Fingerprint fingerprint;
  for (const IdxSplit* split : {&train, &test}) {
    // A gzipped file ends in a checksum of all that it holds.
    const bool is_gzipped = split->images.path().extension() == ".gz";
    fingerprint.add(sum_of_file(split->images.path(), (is_gzipped ? 1 : 256) * mebibyte));
    fingerprint.add_values(split->labels);
  }
  info.fingerprint = fingerprint.text();
  info.open = [folder](Index resolution) {
    return std::make_unique<IdxDataset>(folder, resolution);
  };
  return info;
}

fs::path fashion_mnist_folder() {
  const std::string chosen = environment("MANTISSA_FASHION_MNIST");
  return chosen.empty() ? "/usr/share/datasets/fashion-mnist" : chosen;
}

bool is_idx_folder(const fs::path& folder) {
  constexpr int max_entries = 200;  // A folder with more is one of images.
  std::error_code ignored;
  int seen = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const std::string name = lower_case(entry.path().filename().string());
    const bool is_named = name.starts_with("train-images") || name.starts_with("t10k-images");
    if (is_named && (entry.is_regular_file(ignored) || name.find("idx") != std::string::npos))
      return true;
    if (++seen > max_entries) break;
  }
  return false;
}

}  // namespace mantissa

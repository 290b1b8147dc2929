#include "core/data/image_examples.hpp"

#include <fmt/core.h>

#include <bit>
#include <cstring>
#include <fstream>
#include <limits>
#include <map>
#include <mutex>

#include "core/base/error.hpp"
#include "core/data/image_file.hpp"
#include "core/data/stamp.hpp"

namespace mantissa {
namespace {

class ImageExamples final : public Dataset {
 public:
  ImageExamples(std::shared_ptr<const ImageIndex> index, Index resolution)
      : index_(std::move(index)), resolution_(resolution) {}

  void read(Split split, Index example, std::span<std::byte> input,
            std::span<std::byte> target) const override {
    constexpr Index max_tries = 20;
    const std::vector<ImageIndex::Entry>& entries =
        index_->splits.at(static_cast<std::size_t>(split));
    for (Index tries = 0;; ++tries) {
      const auto& [image, label, score] = entries[(example + tries) % entries.size()];
      try {
        read_image(index_->folder / image.path, resolution_, input);
        if (index_->has_scores) {
          std::memcpy(target.data(), &score, sizeof score);
        } else {
          std::memcpy(target.data(), &label, sizeof label);
        }
        return;
      } catch (const InputError& error) {
        const std::scoped_lock lock(mutex_);
        faults_[image.path] = error.what();
        if (tries < max_tries) continue;
        throw std::runtime_error(
            fmt::format("The images in {} can no longer be read: {} ({}). Restore the folder, and "
                        "resume the run.",
                        index_->folder.string(), image.path, error.what()));
      }
    }
  }

  std::uint64_t stamp(Index example) const override {
    const auto& [image, label, score] = index_->splits[0][example];
    const std::scoped_lock lock(mutex_);
    return faults_.contains(image.path) ? 0
                                        : stamped(image.stamp, label + std::bit_cast<Index>(score));
  }

  std::vector<std::string> faults() const override {
    const std::scoped_lock lock(mutex_);
    std::vector<std::string> all;
    all.reserve(faults_.size());
    for (const auto& [path, reason] : faults_)
      all.push_back(fmt::format("{} ({}; the next image stood in for it)", path, reason));
    return all;
  }

  Index warm(Index example) const override {
    std::ifstream file(index_->folder / index_->splits[0][example].image.path, std::ios::binary);
    return file.ignore(std::numeric_limits<std::streamsize>::max()).gcount();
  }

 private:
  std::shared_ptr<const ImageIndex> index_;
  Index resolution_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, std::string> faults_;
};

}  // namespace

std::unique_ptr<Dataset> open_image_files(std::shared_ptr<const ImageIndex> index,
                                          Index resolution) {
  return std::make_unique<ImageExamples>(std::move(index), resolution);
}

}  // namespace mantissa

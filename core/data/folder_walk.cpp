#include "core/data/folder_walk.hpp"

#include <fmt/core.h>

#include "core/base/machine.hpp"
#include "core/base/parallel.hpp"
#include "core/data/folder_listing.hpp"
#include "core/data/image_file.hpp"
#include "core/data/stamp.hpp"

namespace mantissa {
namespace {

namespace fs = std::filesystem;

constexpr Index report_every = 2000;

class Walker {
 public:
  Walker(fs::path root, const Indexing& indexing) : root_(std::move(root)), indexing_(indexing) {}

  FolderContent walk(const fs::path& passed_over) && {
    FolderListing listing = list_folder(root_, indexing_);
    files_ = std::move(listing.files);
    content_.folders = std::move(listing.folders);
    content_.skipped = std::move(listing.skipped);
    std::erase(files_, passed_over.lexically_relative(root_).string());
    checks_.resize(files_.size());
    check_files(CheckDepth::Ends);
    if (is_quick_to_decode()) check_files(CheckDepth::Whole);
    note_dark_images();
    for (std::size_t file = 0; file < files_.size(); ++file) {
      const auto& [stamp, check] = checks_[file];
      if (!check.fault.empty()) {
        content_.skipped.push_back(fmt::format("{} ({})", files_[file], check.fault));
        content_.unreadable.push_back(files_[file]);
        continue;
      }
      content_.images.push_back({std::move(files_[file]), stamp});
    }
    return std::move(content_);
  }

 private:
  void check_files(CheckDepth depth) {
    const Range all{0, std::ssize(files_)};
    const bool decodes = depth == CheckDepth::Whole;
    for_each_piece(all, decodes ? report_every / 20 : report_every, [&](Range piece) {
      indexing_.report(fmt::format("{} file {} of {}", decodes ? "decoding" : "checking",
                                   piece.begin + 1, all.end));
      for_each_in_parallel(piece, usable_cores(), [&](Index file) {
        const fs::path path = root_ / files_[file];
        if (checks_[file].second.fault.empty())
          checks_[file] = {file_stamp(path), check_image(path, depth)};
      });
    });
  }

  /// In a few seconds. Opening a file costs about as much as decoding 20,000 pixels.
  bool is_quick_to_decode() const {
    Index work = 0;
    for (const auto& [stamp, check] : checks_) work += check.pixels + 20'000;
    return work <= 500'000'000;
  }

  /// Scientific cameras keep 10 to 14 bits in the low end of 16.
  void note_dark_images() {
    constexpr Index max_sampled = 20;
    std::vector<std::size_t> deep;
    for (std::size_t file = 0; file < files_.size(); ++file) {
      if (checks_[file].second.has_16_bits) deep.push_back(file);
    }
    std::vector<std::string> dark;
    Index sampled = 0;
    int brightest = 0;
    for (Index place = 0; place < std::ssize(deep);
         place += ceil_div(std::ssize(deep), max_sampled), ++sampled) {
      const std::string& name = files_[deep[place]];
      const ImageCheck check = check_image(root_ / name, CheckDepth::Whole);
      if (!check.fault.empty() || check.brightest > 64) continue;
      dark.push_back(name);
      brightest = std::max(brightest, check.brightest);
    }
    if (2 * std::ssize(dark) <= sampled) return;
    content_.notes.push_back(fmt::format(
        "The 16-bit images, such as {}, use only the low part of their range, as 12-bit values do. "
        "They are nearly black in 8 bits, where they reach only {} of 255. Scale their values to "
        "the whole range, or save them with 8 bits.",
        dark.front(), brightest));
  }

  fs::path root_;
  const Indexing& indexing_;
  std::vector<std::string> files_;
  std::vector<std::pair<std::uint64_t, ImageCheck>> checks_;  ///< With each file's stamp.
  FolderContent content_;
};

}  // namespace

FolderContent walk_folder(const fs::path& folder, const fs::path& passed_over,
                          const Indexing& indexing) {
  return Walker(folder, indexing).walk(passed_over);
}

}  // namespace mantissa

#include "core/data/folder_walk.hpp"

#include <fmt/core.h>

#include <set>

#include "core/base/error.hpp"
#include "core/base/machine.hpp"
#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "core/data/image_file.hpp"
#include "core/data/stamp.hpp"

namespace mantissa {
namespace {

namespace fs = std::filesystem;

constexpr Index report_every = 2000;

bool is_litter(const std::string& name) {
  const std::string lower = lower_case(name);
  return name.starts_with('.') || lower == "thumbs.db" || lower == "desktop.ini" ||
         lower == "__macosx" || name == "Icon\r";
}

class Walker {
 public:
  Walker(fs::path root, const Indexing& indexing) : root_(std::move(root)), indexing_(indexing) {
    // A link to any folder above would lead back here.
    for (fs::path above = root_; above.has_relative_path();)
      inside_.insert(above = above.parent_path());
  }

  FolderContent walk(const fs::path& passed_over) && {
    list("", 0);
    std::erase(files_, passed_over.lexically_relative(root_).string());
    checks_.resize(files_.size());
    check_files(CheckDepth::Ends);
    if (is_quick_to_decode()) check_files(CheckDepth::Whole);
    note_dark_images();
    for (std::size_t file = 0; file < files_.size(); ++file) {
      const auto& [stamp, check] = checks_[file];
      if (!check.fault.empty()) {
        skip(files_[file], check.fault);
        content_.unreadable.push_back(files_[file]);
        continue;
      }
      content_.images.push_back({std::move(files_[file]), stamp});
    }
    return std::move(content_);
  }

 private:
  void skip(const std::string& path, std::string_view reason) {
    content_.skipped.push_back(fmt::format("{} ({})", path, reason));
  }

  // NOLINTNEXTLINE(misc-no-recursion): bounded by `max_depth`
  void list(const std::string& prefix, int depth) {
    std::error_code error;
    const fs::path real = fs::canonical(root_ / prefix, error);
    if (depth > FolderContent::max_depth) {
      skip(prefix, "it lies too deep");
      return;
    }
    if (!inside_.insert(real).second) {
      skip(prefix, "a link back to a folder that holds it");
      return;
    }
    if (depth > 0) content_.folders.push_back(prefix.substr(0, prefix.size() - 1));
    std::vector<std::string> files;
    std::vector<std::string> folders;
    for (const fs::directory_entry& entry : fs::directory_iterator(real, error)) {
      count_entry();
      const std::string name = entry.path().filename().string();
      if (is_litter(name)) continue;
      std::error_code ignored;
      if (entry.is_directory(ignored)) {
        folders.push_back(name);
      } else if (entry.is_regular_file(ignored)) {
        files.push_back(prefix + name);
      } else {
        skip(prefix + name, entry.is_symlink(ignored) ? "a link that leads nowhere" : "not a file");
      }
    }
    if (error) skip(prefix.empty() ? root_.string() : prefix, error.message());
    for (std::vector<std::string>* names : {&files, &folders})
      std::sort(names->begin(), names->end());
    files_.insert(files_.end(), files.begin(), files.end());
    for (const std::string& name : folders) list(fmt::format("{}{}/", prefix, name), depth + 1);
    inside_.erase(real);
  }

  void count_entry() {
    if (++entries_ % report_every == 0) indexing_.report(fmt::format("found {} files", entries_));
    if (entries_ <= FolderContent::max_entries) return;
    throw InputError(fmt::format("{} holds over {} files. Choose a folder with fewer.",
                                 root_.string(), FolderContent::max_entries));
  }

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
  std::set<fs::path> inside_;
  std::vector<std::string> files_;
  std::vector<std::pair<std::uint64_t, ImageCheck>> checks_;  ///< With each file's stamp.
  Index entries_ = 0;
  FolderContent content_;
};

}  // namespace

FolderContent walk_folder(const fs::path& folder, const fs::path& passed_over,
                          const Indexing& indexing) {
  return Walker(folder, indexing).walk(passed_over);
}

}  // namespace mantissa

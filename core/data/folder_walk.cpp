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
    const Range all{0, std::ssize(files_)};
    for_each_piece(all, report_every, [&](Range piece) {
      indexing_.report(fmt::format("checking file {} of {}", piece.begin + 1, all.end));
      check(piece);
    });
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

  void check(Range piece) {
    std::vector<std::pair<std::uint64_t, std::string>> results(piece.size());
    for_each_in_parallel(piece, usable_cores(), [&](Index file) {
      const fs::path path = root_ / files_[file];
      results[file - piece.begin] = {file_stamp(path), fault_of_image(path)};
    });
    for (Index file = piece.begin; file < piece.end; ++file) {
      const auto& [stamp, fault] = results[file - piece.begin];
      fault.empty() ? content_.images.push_back({std::move(files_[file]), stamp})
                    : skip(files_[file], fault);
    }
  }

  fs::path root_;
  const Indexing& indexing_;
  std::set<fs::path> inside_;
  std::vector<std::string> files_;
  Index entries_ = 0;
  FolderContent content_;
};

}  // namespace

FolderContent walk_folder(const fs::path& folder, const fs::path& passed_over,
                          const Indexing& indexing) {
  return Walker(folder, indexing).walk(passed_over);
}

}  // namespace mantissa

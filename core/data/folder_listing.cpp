#include "core/data/folder_listing.hpp"

#include <fmt/core.h>

#include <set>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace mantissa {
namespace {

namespace fs = std::filesystem;

bool is_litter(const std::string& name) {
  const std::string lower = lower_case(name);
  return name.starts_with('.') || lower == "thumbs.db" || lower == "desktop.ini" ||
         lower == "__macosx" || name == "Icon\r";
}

class Lister {
 public:
  Lister(fs::path root, const Indexing& indexing) : root_(std::move(root)), indexing_(indexing) {
    // A link to any folder above would lead back here.
    for (fs::path above = root_; above.has_relative_path();)
      inside_.insert(above = above.parent_path());
  }

  FolderListing list() && {
    list("", 0);
    return std::move(listing_);
  }

 private:
  void skip(const std::string& path, std::string_view reason) {
    listing_.skipped.push_back(fmt::format("{} ({})", path, reason));
  }

  // NOLINTNEXTLINE(misc-no-recursion): bounded by `max_depth`
  void list(const std::string& prefix, int depth) {
    std::error_code error;
    const fs::path real = fs::canonical(root_ / prefix, error);
    if (depth > FolderListing::max_depth) {
      skip(prefix, "it lies too deep");
      return;
    }
    if (!inside_.insert(real).second) {
      skip(prefix, "a link back to a folder that holds it");
      return;
    }
    if (depth > 0) listing_.folders.push_back(prefix.substr(0, prefix.size() - 1));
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
    listing_.files.insert(listing_.files.end(), files.begin(), files.end());
    for (const std::string& name : folders) list(fmt::format("{}{}/", prefix, name), depth + 1);
    inside_.erase(real);
  }

  void count_entry() {
    if (++entries_ % 2000 == 0) indexing_.report(fmt::format("found {} files", entries_));
    if (entries_ <= FolderListing::max_entries) return;
    throw InputError(fmt::format("{} holds over {} files. Choose a folder with fewer.",
                                 root_.string(), FolderListing::max_entries));
  }

  fs::path root_;
  const Indexing& indexing_;
  std::set<fs::path> inside_;
  Index entries_ = 0;
  FolderListing listing_;
};

}  // namespace

FolderListing list_folder(const fs::path& folder, const Indexing& indexing) {
  return Lister(folder, indexing).list();
}

}  // namespace mantissa

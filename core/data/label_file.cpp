#include "core/data/label_file.hpp"

#include <fmt/core.h>

#include <unordered_map>

#include "core/base/csv.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/data/csv_data.hpp"

namespace mantissa {
namespace {

constexpr Index no_image = -1;
constexpr Index many_images = -2;

class ImageNames {
 public:
  explicit ImageNames(const std::vector<FoundImage>& images) {
    // Kaggle's unlabelled test images often have the same names as the training ones.
    for (const bool in_tests : {false, true}) {
      std::unordered_map<std::string, Index> found;
      for (Index image = 0; image < std::ssize(images); ++image) {
        const std::string& path = images[image].path;
        const bool is_test =
            lower_case(path).starts_with("test") && path.find('/') != std::string::npos;
        if (is_test == in_tests) add_endings(path, image, found);
      }
      by_name_.merge(found);
    }
  }

  Index find(std::string name) const {
    std::replace(name.begin(), name.end(), '\\', '/');
    // A path from a folder further up ends in one of ours.
    for (std::size_t start = 0;; ++start) {
      if (const auto found = by_name_.find(name.substr(start)); found != by_name_.end())
        return found->second;
      start = name.find('/', start);
      if (start == std::string::npos) return no_image;
    }
  }

 private:
  static void add_endings(const std::string& path, Index image,
                          std::unordered_map<std::string, Index>& found) {
    const std::string bare = std::filesystem::path(path).replace_extension().string();
    for (std::size_t start = 0;; ++start) {
      for (const std::string& name : {path.substr(start), bare.substr(start)}) {
        Index& entry = found.try_emplace(name, image).first->second;
        if (entry != image) entry = many_images;
      }
      start = path.find('/', start);
      if (start == std::string::npos) return;
    }
  }

  std::unordered_map<std::string, Index> by_name_;
};

/// The one that names the most different images: labels such as 0 and 1 may name a few too.
std::size_t name_column(const CsvTable& table, const ImageNames& names) {
  std::vector<std::ptrdiff_t> counts;
  for (std::size_t column = 0; column < table.header().size(); ++column) {
    std::vector<Index> found{no_image};
    for (const CsvRow& row : table.rows()) found.push_back(names.find(row.cells[column]));
    std::sort(found.begin(), found.end());
    // A row index that pandas wrote has no title.
    counts.push_back(table.header()[column].empty()
                         ? 0
                         : std::unique(found.begin(), found.end()) - found.begin() - 1);
  }
  const auto best = std::max_element(counts.begin(), counts.end());
  if (best == counts.end() || *best == 0)
    throw InputError("no column holds names of the folder's images");
  return best - counts.begin();
}

std::size_t label_column(const CsvTable& table, const std::string& target, std::size_t names) {
  if (const auto column = target_column(table, target)) return *column;
  std::vector<std::size_t> others;
  for (std::size_t column = 0; column < table.header().size(); ++column) {
    if (column != names && !table.header()[column].empty()) others.push_back(column);
  }
  if (others.size() == 1) return others.front();
  throw InputError(
      fmt::format("it is not plain which of {} holds the labels. Name it as the target",
                  join(table.header(), ", ")));
}

}  // namespace

std::vector<std::string> read_labels(const std::filesystem::path& file, const std::string& target,
                                     const std::vector<FoundImage>& images,
                                     std::vector<std::string>& skipped) {
  try {
    CsvTable table = read_csv(file);
    const ImageNames names(images);
    const std::size_t named_in = name_column(table, names);
    if (names.find(table.header()[named_in]) != no_image) table.take_header_as_row();
    const std::size_t labelled_in = label_column(table, target, named_in);
    std::vector<std::string> labels(images.size());
    for (const CsvRow& row : table.rows()) {
      const std::string& name = row.cells[named_in];
      const std::string& label = row.cells[labelled_in];
      for (const std::size_t column : {named_in, labelled_in}) {
        if (row.cells[column].empty()) throw InputError(table.place_of(row, column) + " is empty");
      }
      const Index image = names.find(name);
      if (image == no_image) {
        skipped.push_back(
            fmt::format("{} (row {} of the labels has no readable image)", name, row.line));
      } else if (image == many_images || (!labels[image].empty() && labels[image] != label)) {
        throw InputError(fmt::format("{}, \"{}\", {}", table.place_of(row, named_in), name,
                                     image == many_images ? "names several images. Give its path"
                                                          : "had another label before"));
      } else {
        labels[image] = label;
      }
    }
    return labels;
  } catch (const InputError& error) {
    reject_csv(file, error);
  }
}

}  // namespace mantissa

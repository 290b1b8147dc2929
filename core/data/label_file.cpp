#include "core/data/label_file.hpp"

#include <fmt/core.h>

#include <unordered_map>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/data/table_text.hpp"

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

class LabelReader {
 public:
  LabelReader(const DataRequest& request, const std::vector<FoundImage>& images,
              const Indexing& indexing, DataInfo& info)
      : request_(request), names_(images), info_(info), row_of_(images.size()) {
    // A header is told by naming no image.
    read_rows(request.header == HeaderRow::No ? HeaderRow::No : HeaderRow::Yes, indexing);
    schema_.name_column = name_column();
    if (request.header == HeaderRow::Automatic &&
        names_.find(header_.names[schema_.name_column]) != no_image) {
      const std::size_t named_in = schema_.name_column;
      read_rows(HeaderRow::No, indexing);
      schema_.name_column = named_in;
    }
    schema_.target = label_column();
    info.target = header_.names[schema_.target];
  }

  ImageLabels read() && {
    drop_unlabelled();
    for (const CsvRow& row : rows_) match(row);
    ImageLabels labels;
    ColumnProfile profile(info_.target);
    for (std::size_t image = 0; image < row_of_.size(); ++image) {
      if (row_of_[image] == nullptr) continue;
      labels.images.push_back(image);
      profile.add(label_in(*row_of_[image]), row_of_[image]->line, 0);
    }
    if (labels.images.empty()) throw InputError("none of the folder's images has a label in it");
    labels.targets = targets_of(labels.images, profile);
    info_.notes.push_back(fmt::format("The labels are \"{}\", taken as {}.{}", info_.target,
                                      labels.targets.text(), labels.targets.advice()));
    info_.table = std::make_shared<TableSchema>(std::move(schema_));
    return labels;
  }

 private:
  void read_rows(HeaderRow header, const Indexing& indexing) {
    TableText text(request_.labels, {.header = header});
    rows_.clear();
    text.for_each_row(indexing, [&](const CsvRow& row, Index /*number*/) { rows_.push_back(row); });
    header_ = text.header();
    schema_ = text.schema();
  }

  /// The one that names the most different images: labels such as 0 and 1 may name a few too.
  std::size_t name_column() const {
    std::vector<std::ptrdiff_t> counts;
    for (std::size_t column = 0; column < header_.names.size(); ++column) {
      std::vector<Index> found{no_image};
      for (const CsvRow& row : rows_) found.push_back(names_.find(row.cells[column]));
      std::sort(found.begin(), found.end());
      // A row index that pandas wrote has no title.
      counts.push_back(header_.names[column].empty()
                           ? 0
                           : std::unique(found.begin(), found.end()) - found.begin() - 1);
    }
    const auto best = std::max_element(counts.begin(), counts.end());
    if (*best == 0) throw InputError("no column holds names of the folder's images");
    return best - counts.begin();
  }

  std::size_t label_column() const {
    if (const auto column = header_.target_column(request_.target)) return *column;
    std::vector<std::size_t> others;
    for (std::size_t column = 0; column < header_.names.size(); ++column) {
      if (column != schema_.name_column && !header_.names[column].empty()) others.push_back(column);
    }
    if (others.size() == 1) return others.front();
    throw InputError(
        fmt::format("it is not plain which of {} holds the labels. Name it as the target",
                    some_of(header_.names, 20)));
  }

  const std::string& label_in(const CsvRow& row) const { return row.cells[schema_.target]; }

  void drop_unlabelled() {
    ColumnProfile all(info_.target);
    for (const CsvRow& row : rows_) all.add(label_in(row), row.line, 0);
    if (all.missing() == 0) return;
    if (request_.missing == MissingCells::Refuse)
      throw InputError(all.first_missing() + " has no value. Fill it in, or use --missing drop");
    const bool are_numbers = all.content() == ColumnProfile::Content::Numbers;
    std::erase_if(rows_, [&](const CsvRow& row) {
      return are_numbers ? !number_in(label_in(row)) : is_missing(label_in(row));
    });
    info_.notes.push_back(fmt::format("Dropped {} with no label.", counted(all.missing(), "row")));
  }

  void match(const CsvRow& row) {
    const std::string& name = row.cells[schema_.name_column];
    const auto place = [&] { return cell_place(row.line, header_.names[schema_.name_column]); };
    if (name.empty()) throw InputError(place() + " is empty");
    const Index image = names_.find(name);
    if (image == no_image) {
      info_.skipped.push_back(
          fmt::format("{} (row {} of the labels has no readable image)", name, row.line));
    } else if (image == many_images ||
               (row_of_[image] != nullptr && label_in(*row_of_[image]) != label_in(row))) {
      throw InputError(fmt::format("{}, \"{}\", {}", place(), name,
                                   image == many_images ? "names several images. Give its path"
                                                        : "had another label before"));
    } else {
      row_of_[image] = &row;
    }
  }

  /// Images often have hundreds of numbered classes, so only many fractions are taken for scores.
  Targets targets_of(const std::vector<std::size_t>& images, const ColumnProfile& profile) {
    const bool are_numbers = profile.content() == ColumnProfile::Content::Numbers;
    const bool is_open = request_.kind == TargetKind::Automatic && are_numbers;
    const TargetKind kind =
        is_open && profile.values().size() <= 20 ? TargetKind::Class : request_.kind;
    TargetReader reader(profile, kind, images.size(), std::ssize(images));
    for (const std::size_t image : images) reader.add(label_in(*row_of_[image]));
    if (are_numbers) profile.marks().check(schema_.separator);
    Targets targets = std::move(reader).finish();
    targets.is_guessed = is_open && targets.classes.size() != 2;
    return targets;
  }

  const DataRequest& request_;
  ImageNames names_;
  DataInfo& info_;
  TableHeader header_;
  TableSchema schema_;
  std::vector<CsvRow> rows_;
  std::vector<const CsvRow*> row_of_;  ///< For each image.
};

}  // namespace

ImageLabels read_labels(const DataRequest& request, const std::vector<FoundImage>& images,
                        const Indexing& indexing, DataInfo& info) {
  try {
    return LabelReader(request, images, indexing, info).read();
  } catch (const InputError& error) {
    reject_csv(request.labels, error);
  }
}

}  // namespace mantissa

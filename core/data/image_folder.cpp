#include "core/data/image_folder.hpp"

#include <fmt/core.h>

#include <set>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/data/classes.hpp"
#include "core/data/example_order.hpp"
#include "core/data/image_examples.hpp"
#include "core/data/label_file.hpp"

namespace mantissa {
namespace {

namespace fs = std::filesystem;

/// Images, each with its class's name or none.
struct Part {
  std::vector<FoundImage> images;
  std::vector<std::string> classes;

  bool has_labels() const { return !classes.empty() && !classes.front().empty(); }
};

/// The folder right under `prefix` that holds the file. Empty if the file lies there itself.
std::string child_of(const std::string& prefix, const std::string& path) {
  const std::size_t end = path.find('/', prefix.size());
  return end == std::string::npos ? "" : path.substr(prefix.size(), end - prefix.size());
}

class FolderLayout {
 public:
  FolderLayout(const DataRequest& request, const Indexing& indexing) : request_(request) {
    info_ = {.name = fs::canonical(request.name).string(),
             .channels = 3,
             .has_files = true,
             .is_sorted = true};
    std::error_code ignored;
    content_ = walk_folder(info_.name, fs::canonical(request.labels, ignored), indexing);
    info_.skipped = std::move(content_.skipped);
    if (!content_.images.empty()) return;
    throw InputError(
        fmt::format("{} holds no JPEG or PNG image{}. Choose a folder of images or of IDX files, "
                    "or convert yours.",
                    info_.name, info_.skipped.empty() ? "" : ", only " + some_of(info_.skipped)));
  }

  DataInfo describe() && {
    if (!request_.labels.empty()) return finish(labelled_by_file(), {});
    if (!request_.target.empty())
      throw InputError(
          "A target is a column of a table or of a labels file. Name that file, or leave the "
          "target out.");
    const std::string root = unwrapped("");
    const std::string train = child_named(root, {"train", "training"});
    if (train.empty()) return finish(part_in(root), {});
    const Part training = part_in(unwrapped(train));
    for (const char* name : {"val", "valid", "validation", "test", "testing"}) {
      const std::string test = child_named(root, {name});
      if (test.empty()) continue;
      // A test folder may well hold one class alone, so it is unwrapped only as far as needed.
      const Part testing = part_in(unwrapped(test, training.classes));
      if (testing.has_labels() != training.has_labels()) continue;
      note_unused(root, {train, test});
      return finish(training, testing);
    }
    note_unused(root, {train});
    return finish(training, {});
  }

 private:
  /// With an empty name for images that lie right there.
  std::set<std::string> children(const std::string& prefix) const {
    std::set<std::string> names;
    for (const FoundImage& image : content_.images) {
      if (image.path.starts_with(prefix)) names.insert(child_of(prefix, image.path));
    }
    return names;
  }

  /// An archive often unpacks into a folder within a folder.
  std::string unwrapped(std::string prefix, const std::vector<std::string>& classes = {}) const {
    while (true) {
      const std::set<std::string> names = children(prefix);
      if (names.size() != 1 || names.contains("") ||
          std::count(classes.begin(), classes.end(), *names.begin()) > 0)
        return prefix;
      prefix += *names.begin() + "/";
    }
  }

  std::string child_named(const std::string& prefix, const std::set<std::string>& wanted) const {
    const std::set<std::string> names = children(prefix);
    for (const std::string& name : names) {
      // Beside classes such as "car" and "plane", it is a class itself.
      if (wanted.contains(lower_case(name)) && is_split(prefix, names))
        return fmt::format("{}{}/", prefix, name);
    }
    return {};
  }

  bool is_split(const std::string& prefix, const std::set<std::string>& names) const {
    return std::any_of(names.begin(), names.end(), [&](const std::string& name) {
      const std::string lower = lower_case(name);
      if (std::set<std::string>{"val", "valid", "validation", "test", "testing"}.contains(lower))
        return true;
      return lower.starts_with("train") &&
             !children(fmt::format("{}{}/", prefix, name)).contains("");
    });
  }

  Part part_in(const std::string& prefix) {
    const std::set<std::string> names = children(prefix);
    const bool has_classes = names.size() > 2 || !names.contains("");
    Part part;
    for (const FoundImage& image : content_.images) {
      if (!image.path.starts_with(prefix)) continue;
      const std::string name = has_classes ? child_of(prefix, image.path) : "";
      if (has_classes && name.empty()) {
        info_.skipped.push_back(image.path + " (in no class's folder)");
        continue;
      }
      part.images.push_back(image);
      part.classes.push_back(name);
    }
    std::vector<std::string> empty = content_.folders;
    std::erase_if(empty, [&](const std::string& folder) {
      return !folder.starts_with(prefix) || !child_of(prefix, folder).empty() ||
             names.contains(folder.substr(prefix.size()));
    });
    if (has_classes && !empty.empty())
      info_.notes.push_back("Folders with no image are no classes: " + some_of(empty) + ".");
    return part;
  }

  void note_unused(const std::string& root, const std::set<std::string>& used) {
    std::vector<std::string> unused;
    for (const std::string& name : children(root)) {
      if (!used.contains(fmt::format("{}{}/", root, name)))
        unused.push_back(name.empty() ? "those beside the folders" : name);
    }
    if (!unused.empty())
      info_.notes.push_back("These images are not used: " + some_of(unused) + ".");
  }

  Part labelled_by_file() {
    const std::vector<std::string> labels =
        read_labels(request_.labels, request_.target, content_.images, info_.skipped);
    Part part;
    std::vector<std::string> unlabelled;
    for (std::size_t image = 0; image < labels.size(); ++image) {
      if (labels[image].empty()) {
        unlabelled.push_back(content_.images[image].path);
      } else {
        part.images.push_back(content_.images[image]);
        part.classes.push_back(labels[image]);
      }
    }
    if (!unlabelled.empty())
      info_.notes.push_back("Images with no label are not used: " + some_of(unlabelled, 3) + ".");
    return part;
  }

  /// Folders are in the order of their names, as torchvision has them.
  std::pair<std::vector<std::string>, Labels> classes_of(const Part& train,
                                                         const Part& test) const {
    if (!train.has_labels()) return {{}, Labels(train.images.size() + test.images.size())};
    if (!request_.labels.empty()) return number_classes(train.classes);
    const std::set<std::string> distinct(train.classes.begin(), train.classes.end());
    const std::vector<std::string> names(distinct.begin(), distinct.end());
    Labels labels;
    for (const Part* part : {&train, &test}) {
      for (const std::string& name : part->classes) {
        if (!distinct.contains(name)) {
          throw InputError(
              fmt::format("In {}, the class \"{}\" has test images but no training images. Add "
                          "some, or remove it.",
                          info_.name, name));
        }
        labels.push_back(static_cast<std::int32_t>(
            std::lower_bound(names.begin(), names.end(), name) - names.begin()));
      }
    }
    return {names, labels};
  }

  DataInfo finish(const Part& train, const Part& test) {
    const auto [names, labels] = classes_of(train, test);
    const Index first_test = std::ssize(train.images);
    Division division{fixed_order(first_test, false), fixed_order(std::ssize(test.images), true)};
    for (Index& example : division.test) example += first_test;
    if (test.images.empty()) {
      division = stratified(labels);
      info_.notes.push_back(
          fmt::format("There is no test folder, so {} of the {} images are held out.",
                      division.test.size(), labels.size()));
    }
    const auto index = std::make_shared<ImageIndex>(ImageIndex{info_.name});
    std::array<Labels, 2> split_labels;
    for (const std::size_t split : {0, 1}) {
      for (const Index example : split == 0 ? division.train : division.test) {
        index->splits.at(split).push_back(
            {example < first_test ? train.images[example] : test.images[example - first_test],
             labels[example]});
        split_labels.at(split).push_back(labels[example]);
      }
    }
    count_classes(names, split_labels[0], split_labels[1], info_);
    info_.open = [index](Index resolution) { return open_image_files(index, resolution); };
    return std::move(info_);
  }

  const DataRequest& request_;
  DataInfo info_;
  FolderContent content_;
};

}  // namespace

DataInfo describe_image_folder(const DataRequest& request, const Indexing& indexing) {
  return FolderLayout(request, indexing).describe();
}

}  // namespace mantissa

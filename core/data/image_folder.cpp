#include "core/data/image_folder.hpp"

#include <fmt/core.h>

#include <set>

#include "core/base/error.hpp"
#include "core/base/machine.hpp"
#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "core/data/classes.hpp"
#include "core/data/example_order.hpp"
#include "core/data/fingerprint.hpp"
#include "core/data/image_examples.hpp"
#include "core/data/image_file.hpp"
#include "core/data/label_file.hpp"
#include "core/data/split_names.hpp"
#include "core/data/table_values.hpp"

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
  FolderLayout(const DataRequest& request, const Indexing& indexing)
      : request_(request), indexing_(indexing) {
    if (!request.ignore.empty())
      throw InputError("--ignore names columns of a table, but the data is images. Leave it out.");
    if (request.labels.empty() && (!request.target.empty() || request.kind == TargetKind::Number)) {
      throw InputError(
          "A target is a column of a table or of a labels file. Name that file, or leave out the "
          "target and the task.");
    }
    info_ = {.name = fs::canonical(request.name).string(),
             .channels = 3,
             .has_files = true,
             .is_sorted = true};
    std::error_code ignored;
    content_ = walk_folder(info_.name, fs::canonical(request.labels, ignored), indexing);
    info_.notes = std::move(content_.notes);
    info_.skipped = std::move(content_.skipped);
    info_.skipped_paths = std::move(content_.unreadable);
    if (!content_.images.empty()) return;
    throw InputError(fmt::format(
        "{} holds no {} image{}. Choose a folder of images or of IDX files, or convert yours.",
        info_.name, image_formats,
        info_.skipped.empty() ? "" : ", only " + some_of(info_.skipped)));
  }

  DataInfo describe() && {
    if (!request_.labels.empty()) return labelled_by_file();
    const std::string root = unwrapped("");
    const std::string train = training_folder(root);
    if (train.empty()) {
      note_likely_splits(root);
      info_.train_folder = absolute(root);
      return finish(part_in(root), {});
    }
    const Part training = part_in(unwrapped(train));
    info_.train_folder = absolute(unwrapped(train));
    for (const std::string& test : test_folders(root, train)) {
      // A test folder may well hold one class alone, so it is unwrapped only as far as needed.
      const std::string inner = unwrapped(test, training.classes);
      const Part testing = part_in(inner);
      if (testing.has_labels() != training.has_labels()) continue;
      note_unused(root, {train, test});
      info_.test_folder = absolute(inner);
      info_.split =
          fmt::format("The training images are in {}, and the test images in {}.", train, test);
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

  std::string absolute(const std::string& prefix) const {
    return (fs::path(info_.name) / prefix).parent_path().string();
  }

  /// With a slash. Empty if the folders under `root` are classes.
  std::string training_folder(const std::string& root) const {
    const std::vector<SplitName> names = split_names(children(root));
    const auto has = [&](auto wanted) { return std::any_of(names.begin(), names.end(), wanted); };
    if (names.empty() || !names.front().trains()) return {};
    const std::string train = fmt::format("{}{}/", root, names.front().name);
    const bool holds_classes = !children(train).contains("");
    const bool has_test = has(std::mem_fn(&SplitName::tests));
    // Beside classes such as "car" and "plane", "train" is a class itself. So are "toy_train" and
    // "test_tube", if they hold their images directly.
    const bool has_bare_test =
        has([](const SplitName& each) { return each.tests() && each.is_bare; });
    const bool is_split = names.front().is_bare
                              ? holds_classes || has_bare_test
                              : holds_classes && (has_test || !twins_of(root, train).empty());
    return is_split ? train : "";
  }

  /// The best first: those with a test split's name, then any with the training split's classes.
  std::vector<std::string> test_folders(const std::string& root, const std::string& train) const {
    std::vector<std::string> folders;
    for (const SplitName& each : split_names(children(root))) {
      if (each.tests()) folders.push_back(fmt::format("{}{}/", root, each.name));
    }
    for (const std::string& twin : twins_of(root, train)) {
      if (!split_name(child_of(root, twin)).trains()) folders.push_back(twin);
    }
    return folders;
  }

  /// The other folders under `root` that hold the same two or more folders as `folder`.
  std::vector<std::string> twins_of(const std::string& root, const std::string& folder) const {
    constexpr std::size_t max_splits = 5;
    const std::set<std::string> inside = children(unwrapped(folder));
    const std::set<std::string> names = children(root);
    std::vector<std::string> twins;
    if (inside.size() < 2 || inside.contains("") || names.size() > max_splits) return twins;
    for (const std::string& name : names) {
      const std::string other = fmt::format("{}{}/", root, name);
      if (!name.empty() && other != folder && children(unwrapped(other)) == inside)
        twins.push_back(other);
    }
    return twins;
  }

  void note_likely_splits(const std::string& root) {
    const std::string first = root + *children(root).rbegin() + "/";
    std::vector<std::string> folders = twins_of(root, first);
    if (folders.empty()) return;
    folders.push_back(first);
    const std::set<std::string> inside = children(unwrapped(first));
    info_.notes.push_back(fmt::format(
        "Warning: {} are taken for classes, but each holds the same folders ({}). If those are the "
        "classes, name the outer folders train and test, or choose one of them as --data.",
        some_of(folders), some_of({inside.begin(), inside.end()})));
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

  DataInfo labelled_by_file() {
    ImageLabels labels = read_labels(request_, content_.images, indexing_, info_);
    std::vector<FoundImage> images;
    std::vector<std::string> unlabelled;
    for (std::size_t image = 0; image < content_.images.size(); ++image) {
      if (std::binary_search(labels.images.begin(), labels.images.end(), image)) {
        images.push_back(content_.images[image]);
      } else {
        unlabelled.push_back(content_.images[image].path);
      }
    }
    if (!unlabelled.empty())
      info_.notes.push_back("Images with no label are not used: " + some_of(unlabelled, 3) + ".");
    return index_images(images, std::move(labels.targets), std::ssize(images));
  }

  /// Folders are in the order of their names, as torchvision has them.
  std::pair<std::vector<std::string>, Labels> classes_of(const Part& train,
                                                         const Part& test) const {
    if (!train.has_labels()) return {{}, Labels(train.images.size() + test.images.size())};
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
    auto [names, labels] = classes_of(train, test);
    std::vector<FoundImage> images = train.images;
    images.insert(images.end(), test.images.begin(), test.images.end());
    return index_images(images, {std::move(names), std::move(labels)}, std::ssize(train.images));
  }

  /// The images from `first_test` on are a test folder's.
  DataInfo index_images(const std::vector<FoundImage>& images, Targets targets, Index first_test) {
    info_.fingerprint = fingerprint_of(images, targets, first_test);
    Division division{fixed_order(first_test, false),
                      fixed_order(std::ssize(images) - first_test, true)};
    for (Index& example : division.test) example += first_test;
    if (division.test.empty()) {
      division = stratified(targets.labels);
      info_.split = fmt::format("There is no test folder, so {} of the {} images are held out.",
                                division.test.size(), images.size());
    }
    const bool has_scores = !targets.numbers.empty();
    if (has_scores)
      prepare_targets(targets.numbers, division.train, parse_normalization(request_.normalize),
                      info_);
    const auto index = std::make_shared<ImageIndex>(ImageIndex{info_.name, {}, has_scores});
    std::array<Labels, 2> split_labels;
    for (const std::size_t split : {0, 1}) {
      for (const Index example : split == 0 ? division.train : division.test) {
        index->splits.at(split).push_back(
            {images[example], targets.labels[example], has_scores ? targets.numbers[example] : 0});
        split_labels.at(split).push_back(targets.labels[example]);
      }
    }
    count_classes(targets.classes, split_labels[0], split_labels[1], info_);
    info_.open = [index](Index resolution) { return open_image_files(index, resolution); };
    return std::move(info_);
  }

  /// The files share a budget, so a small folder is read whole and a large one is sampled.
  std::string fingerprint_of(const std::vector<FoundImage>& images, const Targets& targets,
                             Index first_test) const {
    const Range all{0, std::ssize(images)};
    const Index bytes_each = std::max<Index>(3072, 512 * mebibyte / all.end);
    std::vector<Index> sums(images.size());
    for_each_piece(all, 2000, [&](Range piece) {
      indexing_.report(fmt::format("reading file {} of {}", piece.begin + 1, all.end));
      for_each_in_parallel(piece, usable_cores(), [&](Index image) {
        sums[image] = sum_of_file(fs::path(info_.name) / images[image].path, bytes_each);
      });
    });
    Fingerprint sum;
    sum.add(first_test).add_values(sums).add_values(targets.labels).add_values(targets.numbers);
    for (const std::string& name : targets.classes) sum.add(name);
    return sum.text();
  }

  const DataRequest& request_;
  const Indexing& indexing_;
  DataInfo info_;
  FolderContent content_;
};

}  // namespace

DataInfo describe_image_folder(const DataRequest& request, const Indexing& indexing) {
  return FolderLayout(request, indexing).describe();
}

}  // namespace mantissa

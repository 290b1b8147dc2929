#include "core/data/tensor_data.hpp"

#include <fmt/core.h>

#include <mutex>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/data/classes.hpp"
#include "core/data/fingerprint.hpp"
#include "core/data/stamp.hpp"
#include "core/models/safetensors.hpp"
#include "core/numeric/element_math.hpp"

namespace mantissa {
namespace {

constexpr std::string_view saving_line =
    "\n  safetensors.torch.save_file({\"inputs\": inputs, \"targets\": targets}, "
    "\"data.safetensors\")";
/// The kernels hold indices in FP32.
constexpr double max_integer = 0x1p24;
constexpr double max_listed_classes = 10'000;

std::string tensor_name(Split split, bool of_targets) {
  return fmt::format("{}{}", split == Split::Test ? "test_" : "",
                     of_targets ? "targets" : "inputs");
}

/// It stays on disk, so it may be larger than the memory.
class TensorFile final : public Dataset {
 public:
  TensorFile(const std::filesystem::path& path, TensorData tensors)
      : reader_(path), tensors_(std::move(tensors)) {}

  void read(Split split, Index example, std::span<std::byte> input,
            std::span<std::byte> target) const override {
    read_one(tensor_name(split, false), tensors_.inputs, example, input);
    read_one(tensor_name(split, true), tensors_.targets, example, target);
  }

 private:
  void read_one(const std::string& name, const ExampleTensor& as, Index example,
                std::span<std::byte> bytes) const {
    std::vector<double> values(numel(as.dims));
    {
      const std::scoped_lock lock(mutex_);
      const SavedTensor* saved = reader_.find(name);
      if (saved != nullptr) reader_.read(*saved, example * std::ssize(values), values);
      // A label out of range would send a kernel outside its tensor.
      const auto is_as_checked = [&](double value) {
        return (value >= as.min && value <= as.max) ||
               (as.has_ignored_labels && value == ignored_label);
      };
      if (saved == nullptr || !std::all_of(values.begin(), values.end(), is_as_checked))
        throw InputError(fmt::format("{} changed while it was being read. Start again.",
                                     reader_.path().string()));
    }
    encode(as.type, values, bytes.data());
  }

  mutable std::mutex mutex_;
  mutable SafetensorsReader reader_;
  TensorData tensors_;
};

class TensorSurvey {
 public:
  TensorSurvey(const std::filesystem::path& path, const Indexing& indexing)
      : reader_(path), indexing_(indexing) {}

  DataInfo run() && {
    DataInfo info{.name = std::filesystem::canonical(reader_.path()).string()};
    const bool has_test =
        reader_.find("test_inputs") != nullptr || reader_.find("test_targets") != nullptr;
    info.train_examples = examples_in(Split::Train);
    info.test_examples = has_test ? examples_in(Split::Test) : 0;
    const TensorData& tensors =
        info.tensors.emplace(TensorData{surveyed(false, has_test), surveyed(true, has_test)});
    const ExampleTensor& targets = tensors.targets;
    if (targets.type == DType::I32 && numel(targets.dims) == 1 && targets.min >= 0 &&
        !targets.has_ignored_labels && targets.max < max_listed_classes) {
      std::vector<std::string> names(static_cast<std::size_t>(targets.max) + 1);
      for (std::size_t label = 0; label < names.size(); ++label)
        names[label] = std::to_string(label);
      count_classes(names, labels_[0], labels_[1], info);
    }
    info.channels = tensors.inputs.dims.size() > 1 ? tensors.inputs.dims[1] : 1;
    info.is_sorted = true;
    info.stamp = file_stamp(info.name);
    info.fingerprint = fingerprint_.text();
    info.split =
        has_test ? "The test examples are the file's test_inputs."
                 : "The file has no test_inputs, so nothing is held out unless --validation asks.";
    info.normalization = "Values are used as they are.";
    info.open = [path = info.name, tensors](Index /*resolution*/) {
      return std::make_unique<TensorFile>(path, tensors);
    };
    return info;
  }

 private:
  [[noreturn]] void reject(const std::string& fault, std::string_view line = saving_line) const {
    throw InputError(fmt::format("{} {}{}", reader_.path().string(), fault, line));
  }

  const SavedTensor& tensor(Split split, bool of_targets) const {
    const std::string name = tensor_name(split, of_targets);
    const SavedTensor* found = reader_.find(name);
    if (found != nullptr && !found->shape.empty() && count_of(found->shape) > 0) return *found;
    if (found != nullptr)
      reject(fmt::format("has no examples in \"{}\". Save one example a row:", name));
    std::vector<std::string> names;
    for (const SavedTensor& each : reader_.tensors()) names.push_back(each.name);
    reject(fmt::format(
        "has no tensor \"{}\"; it has {}. Save one example a row, under these names:", name,
        names.empty() ? "none" : some_of(names)));
  }

  Index examples_in(Split split) const {
    const SavedTensor& inputs = tensor(split, false);
    const SavedTensor& targets = tensor(split, true);
    if (inputs.shape[0] == targets.shape[0]) return inputs.shape[0];
    reject(fmt::format(
        R"(has {} rows in "{}", but {} in "{}". Save one example a row, with as many of each:)",
        inputs.shape[0], inputs.name, targets.shape[0], targets.name));
  }

  static DType type_of(const SavedTensor& saved) {
    if (saved.type.find('F') == std::string::npos) return DType::I32;
    return saved.type == "F64" ? DType::F64 : DType::F32;
  }

  ExampleTensor surveyed(bool of_targets, bool has_test) {
    const SavedTensor& train = tensor(Split::Train, of_targets);
    ExampleTensor found{with_batch(train.shape, 1), type_of(train), HUGE_VAL, -HUGE_VAL};
    scan(train, of_targets, found, labels_[0]);
    if (!has_test) return found;
    const SavedTensor& test = tensor(Split::Test, of_targets);
    if (with_batch(test.shape, 1) != found.dims || type_of(test) != found.type) {
      reject(fmt::format("has {} of {} in \"{}\", but {} of {} in \"{}\". Give both splits one "
                         "shape and one type.",
                         train.type, to_text(train.shape), train.name, test.type,
                         to_text(test.shape), test.name),
             "");
    }
    scan(test, of_targets, found, labels_[1]);
    return found;
  }

  void scan(const SavedTensor& saved, bool of_targets, ExampleTensor& found, Labels& labels) {
    const Range all{0, numel(saved.shape)};
    const bool are_labels = of_targets && found.type == DType::I32;
    std::vector<double> values;
    fingerprint_.add_values(saved.shape);
    for_each_piece(all, Index{1} << 18, [&](Range piece) {
      indexing_.report(fmt::format("checking {}, {}%", saved.name, 100 * piece.begin / all.end));
      values.resize(piece.size());
      reader_.read(saved, piece.begin, values);
      fingerprint_.add_values(values);
      for (const double& value : values) {
        if (!std::isfinite(value) || (found.type == DType::I32 && std::abs(value) > max_integer)) {
          reject(fmt::format("has {} in row {} of \"{}\", counted from 0. Values must be finite, "
                             "and integers at most 2^24. Replace it:",
                             value, (piece.begin + (&value - values.data())) / numel(found.dims),
                             saved.name),
                 fmt::format("\n  {0} = torch.nan_to_num({0}.float())", saved.name));
        }
        if (are_labels && numel(found.dims) == 1)
          labels.push_back(static_cast<std::int32_t>(value));
        if (are_labels && value == ignored_label) {
          found.has_ignored_labels = true;
        } else {
          found.min = std::min(found.min, value);
          found.max = std::max(found.max, value);
        }
      }
    });
  }

  SafetensorsReader reader_;
  const Indexing& indexing_;
  Fingerprint fingerprint_;
  std::array<Labels, 2> labels_;  ///< Of each split, if an example has one.
};

}  // namespace

bool is_tensor_file(const std::filesystem::path& path) {
  return lower_case(path.extension().string()) == ".safetensors";
}

DataInfo describe_tensors(const std::filesystem::path& path, const Indexing& indexing) {
  return TensorSurvey(path, indexing).run();
}

}  // namespace mantissa

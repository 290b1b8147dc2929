#include "core/data/dataset.hpp"

#include <fmt/core.h>

#include <array>
#include <filesystem>
#include <mutex>
#include <optional>

#include "core/base/error.hpp"
#include "core/data/csv_data.hpp"
#include "core/data/idx_folder.hpp"
#include "core/data/image_folder.hpp"
#include "core/data/normalization.hpp"
#include "core/data/shapes.hpp"
#include "core/data/stamp.hpp"
#include "core/data/synthetic_table.hpp"
#include "core/data/tensor_data.hpp"
#include "core/data/text_data.hpp"

namespace mantissa {
namespace {

namespace fs = std::filesystem;

DataInfo describe_fashion_mnist() {
  if (!fashion_mnist_is_installed()) {
    throw InputError(fmt::format(
        "Fashion-MNIST is not in {}. Install the package dataset-fashion-mnist, name a folder "
        "that holds its four files, or use the data \"shapes\".",
        fashion_mnist_folder().string()));
  }
  DataInfo info = describe_idx_folder(fashion_mnist_folder());
  info.name = fashion_mnist_name;
  info.credit = "Fashion-MNIST by Xiao, Rasul and Vollgraf, Zalando Research, 2017";
  constexpr std::array names{"T-shirt/top", "Trouser", "Pullover", "Dress", "Coat",
                             "Sandal",      "Shirt",   "Sneaker",  "Bag",   "Ankle boot"};
  for (std::size_t label = 0; label < std::min(names.size(), info.class_list.size()); ++label)
    info.class_list[label].name = names.at(label);
  return info;
}

/// Those that are quick to describe.
std::optional<DataInfo> describe_packed(const std::string& name) {
  if (name == fashion_mnist_name) return describe_fashion_mnist();
  if (name == shapes_name) return describe_shapes();
  if (name == table_name) return describe_synthetic_table();
  return is_idx_folder(name) ? std::optional(describe_idx_folder(fs::canonical(name)))
                             : std::nullopt;
}

/// An option that cannot take effect is refused, and not ignored.
void check_packed(const DataRequest& request, const DataInfo& info) {
  const auto require = [&](bool holds, std::string_view fault) {
    if (!holds) throw InputError(fmt::format("{} {}.", request.name, fault));
  };
  require(request.labels.empty() && request.target.empty(),
          "has its own labels. Leave out the labels file and the target");
  require(request.ignore.empty(), "has no named columns. Leave out --ignore");
  require(request.kind != (info.classes > 0 ? TargetKind::Number : TargetKind::Class),
          info.classes > 0 ? "has classes, so it is no regression. Leave out --task"
                           : "has no classes. Leave out --task");
  require(
      !info.is_table || parse_normalization(request.normalize).kind != Normalization::Kind::Given,
      "is generated with a mean of 0 and a standard deviation of 1. Leave out --normalize");
}

DataInfo describe_files(const DataRequest& request, const Indexing& indexing) {
  std::error_code ignored;
  const bool is_file = fs::is_regular_file(request.name, ignored);
  if (is_built_in_text(request.name) ||
      (is_file && (request.context > 0 || is_tensor_file(request.name)))) {
    if (!request.labels.empty() || !request.target.empty() || !request.ignore.empty() ||
        request.kind != TargetKind::Automatic ||
        parse_normalization(request.normalize).kind == Normalization::Kind::Given)
      throw InputError(fmt::format(
          "{} is used as it is. Leave out --labels, --target, --task, --ignore and --normalize.",
          request.name));
    return is_tensor_file(request.name) ? describe_tensors(request.name, indexing)
                                        : describe_text(request.name, request.context);
  }
  if (fs::is_directory(request.name, ignored)) return describe_image_folder(request, indexing);
  if (is_file) return describe_csv(request, indexing);
  throw InputError(fmt::format(
      "The data \"{}\" is neither built in nor a folder or a file. Use {}, {}, a "
      "folder of images or of IDX files, a CSV table, a .safetensors file or a text file.",
      request.name, fashion_mnist_name, shapes_name));
}

}  // namespace

void read_examples(const Dataset& data, Split split, std::span<const Index> examples, Index rows,
                   std::span<std::byte> inputs, std::span<std::byte> targets) {
  const std::size_t input_bytes = inputs.size() / rows;
  const std::size_t target_bytes = targets.size() / rows;
  std::array<std::byte, sizeof(double)> unused{};
  for (std::size_t row = 0; row < examples.size(); ++row) {
    data.read(split, examples[row], inputs.subspan(row * input_bytes, input_bytes),
              targets.empty() ? std::span<std::byte>(unused)
                              : targets.subspan(row * target_bytes, target_bytes));
  }
}

void Indexing::report(const std::string& progress) const {
  if (watch && !watch(progress)) throw InputError("Reading the data was cancelled.");
}

bool fashion_mnist_is_installed() {
  std::error_code ignored;
  return fs::is_directory(fashion_mnist_folder(), ignored);
}

std::string default_images() {
  return std::string(fashion_mnist_is_installed() ? fashion_mnist_name : shapes_name);
}

DataInfo describe_data(const DataRequest& request, const Indexing& indexing) {
  if (std::optional<DataInfo> packed = describe_packed(request.name)) {
    check_packed(request, *packed);
    return std::move(*packed);
  }
  // A second asker waits for the first, whose answer may serve it too.
  static std::timed_mutex turn;
  static std::optional<std::pair<DataRequest, DataInfo>> last;
  std::unique_lock lock(turn, std::defer_lock);
  while (!lock.try_lock_for(std::chrono::milliseconds(100)))
    indexing.report("waiting for the data");
  static std::array<std::uint64_t, 2> last_stamps{};
  const std::array stamps{file_stamp(request.name), file_stamp(request.labels)};
  if (indexing.afresh || !last || last->first != request || stamps != last_stamps) {
    last.reset();
    last_stamps = stamps;
    return last.emplace(request, describe_files(request, indexing)).second;
  }
  return last->second;
}

}  // namespace mantissa

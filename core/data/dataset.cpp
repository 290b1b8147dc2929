#include "core/data/dataset.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "core/base/error.hpp"
#include "core/base/machine.hpp"
#include "core/data/idx_folder.hpp"
#include "core/data/shapes.hpp"
#include "core/data/synthetic_table.hpp"

namespace mantissa {
namespace {

namespace fs = std::filesystem;

fs::path fashion_mnist_folder() {
  const std::string chosen = environment("MANTISSA_FASHION_MNIST");
  return chosen.empty() ? "/usr/share/datasets/fashion-mnist" : chosen;
}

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
  return info;
}

class HeldOut final : public Dataset {
 public:
  HeldOut(std::unique_ptr<Dataset> data, Index first) : data_(std::move(data)), first_(first) {}

  void read(Split split, Index example, std::span<std::byte> input,
            std::span<std::byte> target) const override {
    data_->read(Split::Train, split == Split::Test ? first_ + example : example, input, target);
  }

 private:
  std::unique_ptr<Dataset> data_;
  Index first_;
};

class Repeated final : public Dataset {
 public:
  Repeated(std::unique_ptr<Dataset> data, Index channels)
      : data_(std::move(data)), channels_(channels) {}

  void read(Split split, Index example, std::span<std::byte> input,
            std::span<std::byte> target) const override {
    data_->read(split, example, input.first(input.size() / channels_), target);
    // From the end, so that no pixel is overwritten before it is read.
    for (std::size_t i = input.size(); i-- > 0;) input[i] = input[i / channels_];
  }

 private:
  std::unique_ptr<Dataset> data_;
  std::size_t channels_;
};

}  // namespace

bool fashion_mnist_is_installed() {
  std::error_code ignored;
  return fs::is_directory(fashion_mnist_folder(), ignored);
}

std::string default_images() {
  return std::string(fashion_mnist_is_installed() ? fashion_mnist_name : shapes_name);
}

DataInfo describe_data(std::string_view name_or_path) {
  if (name_or_path == fashion_mnist_name) return describe_fashion_mnist();
  if (name_or_path == shapes_name) return describe_shapes();
  if (name_or_path == table_name) return describe_synthetic_table();
  if (std::error_code ignored; !fs::is_directory(name_or_path, ignored)) {
    throw InputError(fmt::format(
        "The data \"{}\" is neither built in nor a folder. Use {}, {}, or a folder of IDX files.",
        name_or_path, fashion_mnist_name, shapes_name));
  }
  return describe_idx_folder(fs::canonical(name_or_path));
}

std::unique_ptr<Dataset> open_data(const DataInfo& info, Index resolution) {
  if (info.name == shapes_name) return open_shapes(resolution);
  if (info.name == table_name) return open_synthetic_table();
  return open_idx_folder(
      info.name == fashion_mnist_name ? fashion_mnist_folder() : fs::path(info.name), resolution);
}

std::unique_ptr<Dataset> repeated(std::unique_ptr<Dataset> data, Index channels) {
  return std::make_unique<Repeated>(std::move(data), channels);
}

std::unique_ptr<Dataset> held_out(std::unique_ptr<Dataset> data, Index first) {
  return std::make_unique<HeldOut>(std::move(data), first);
}

}  // namespace mantissa

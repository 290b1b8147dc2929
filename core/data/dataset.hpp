// Sources of examples, and how a name or a path becomes one.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "core/base/index.hpp"

namespace mantissa {

enum class Split : std::uint8_t { Train, Test };

struct DataInfo {
  std::string name;  ///< A built-in name, or an absolute path.
  std::string credit;
  bool is_table = false;
  Index channels = 1;  ///< Or a table's features.
  Index classes = 0;
  Index train_examples = 0;
  Index test_examples = 0;
};

/// An image is resolution x resolution x channels bytes, and its target a 32-bit label. A table's
/// features and its target are doubles.
class Dataset {
 public:
  virtual ~Dataset() = default;
  /// Several threads may call this at once.
  virtual void read(Split split, Index example, std::span<std::byte> input,
                    std::span<std::byte> target) const = 0;
};

inline constexpr std::string_view fashion_mnist_name = "fashion-mnist";
inline constexpr std::string_view shapes_name = "shapes";
inline constexpr std::string_view table_name = "synthetic-table";

bool fashion_mnist_is_installed();

/// Fashion-MNIST where it is installed, and otherwise `shapes`.
std::string default_images();

/// Quick: it reads headers and labels, but no pixels. Throws `InputError`.
DataInfo describe_data(std::string_view name_or_path);

/// Reads and checks the whole source. Throws `InputError`.
std::unique_ptr<Dataset> open_data(const DataInfo& info, Index resolution);

/// Grey images, with each pixel repeated for a model that takes more channels.
std::unique_ptr<Dataset> repeated(std::unique_ptr<Dataset> data, Index channels);

/// With the training examples from `first` on in place of the test split.
std::unique_ptr<Dataset> held_out(std::unique_ptr<Dataset> data, Index first);

}  // namespace mantissa

// Sources of examples, and how a name or a path becomes one.
#pragma once

#include <cmath>
#include <cstddef>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/graph/dims.hpp"
#include "core/numeric/dtype.hpp"

namespace mantissa {

enum class Split : std::uint8_t { Train, Test };

/// An image is resolution x resolution x channels bytes, and a table's features are doubles. A
/// target is a 32-bit label, or for a regression, a double. Tensors and text say what theirs are.
class Dataset {
 public:
  virtual ~Dataset() = default;
  /// Several threads may call any of these at once.
  virtual void read(Split split, Index example, std::span<std::byte> input,
                    std::span<std::byte> target) const = 0;
  /// It tells training examples apart, and changes when an example's own file does. Zero if the
  /// example must not be cached.
  virtual std::uint64_t stamp(Index example) const { return example + 1; }
  /// The files that have turned out to be unreadable, each with the reason.
  virtual std::vector<std::string> faults() const { return {}; }
  /// Brings a training example's file into the system's cache. Returns its size.
  virtual Index warm(Index /*example*/) const { return 0; }
};

/// Fills the first rows of a batch that has `rows`. Empty `targets` stay empty.
void read_examples(const Dataset& data, Split split, std::span<const Index> examples, Index rows,
                   std::span<std::byte> inputs, std::span<std::byte> targets);

struct ClassInfo {
  std::string name;
  Index train_examples = 0;
  Index test_examples = 0;
  std::vector<Index> first_examples;  ///< A few of the training ones, to show.
};

struct TableSchema;

/// The inputs or the targets of data that comes as tensors. An example lies in row-major order.
struct ExampleTensor {
  Dims dims{1};             ///< With a batch of one.
  DType type = DType::I32;  ///< Or F32 or F64.
  /// Over both splits. The labels that cross-entropy ignores do not count.
  double min = 0;
  double max = 0;
  bool has_ignored_labels = false;

  Index bytes() const { return numel(dims) * size_of(type); }
};

struct TensorData {
  ExampleTensor inputs, targets;
  bool is_text = false;  ///< The inputs are then bytes, and each target is the next byte.
};

struct DataInfo {
  std::string name;  ///< A built-in name, or an absolute path.
  std::string credit;
  bool is_table = false;
  Index channels = 1;  ///< Or a table's features.
  Index classes = 0;   ///< Zero for a regression, or for images with no labels.
  Index train_examples = 0;
  Index test_examples = 0;
  std::vector<ClassInfo> class_list;
  bool has_files = false;            ///< Each example is read from a file of its own.
  bool is_sorted = false;            ///< Neighbouring training examples may all be of one class.
  std::uint64_t stamp = 0;           ///< It changes when a file that holds many examples does.
  std::vector<std::string> notes;    ///< What was assumed or left out.
  std::vector<std::string> skipped;  ///< Files, each with the reason.
  /// Reads and checks all that is held in memory. Throws `InputError`.
  std::function<std::unique_ptr<Dataset>(Index resolution)> open;

  /// It changes when the examples or their labels do, but not when files are touched or moved.
  std::string fingerprint;
  std::string split;          ///< Where the test examples come from, as a sentence.
  std::string target;         ///< The name of its column, if it has one.
  std::string normalization;  ///< As a sentence.
  /// Of a regression's training targets, as the model gets them.
  double target_variance = std::numeric_limits<double>::quiet_NaN();
  /// How the table or the labels file was read, if there is one.
  std::shared_ptr<const TableSchema> table;
  /// They hold the class folders. Either is empty if there is no such folder.
  std::string train_folder, test_folder;
  std::vector<std::string> skipped_paths;  ///< Of the files that are no readable images.
  /// Images have one if a labels file holds scores. It is (score - mean) / deviation.
  bool has_numeric_target = false;
  double target_mean = 0;
  double target_deviation = 1;

  std::optional<TensorData> tensors;

  bool has_pixels() const { return !is_table && !tensors; }
  bool is_text() const { return tensors && tensors->is_text; }
  ExampleTensor targets() const {
    if (tensors) return tensors->targets;
    if (has_numeric_target || (is_table && classes == 0))
      return {{1, 1}, DType::F64, -HUGE_VAL, HUGE_VAL};
    return {{1, 1}, DType::I32, 0, static_cast<double>(classes - 1)};
  }
  Index target_bytes() const { return targets().bytes(); }
};

/// What the target of a table or a labels file is.
enum class TargetKind : std::uint8_t { Automatic, Number, Class };

/// Whether the first row names the columns.
enum class HeaderRow : std::uint8_t { Automatic, Yes, No };

enum class MissingCells : std::uint8_t { Fill, Drop, Refuse };

struct DataRequest {
  std::string name;    ///< Built in, or a path.
  std::string labels;  ///< A CSV file, for a folder of images.
  std::string target;  ///< A column of the table or of that file.
  TargetKind kind = TargetKind::Automatic;
  HeaderRow header = HeaderRow::Automatic;
  MissingCells missing = MissingCells::Fill;
  std::string ignore;     ///< Columns of the table, between commas.
  std::string normalize;  ///< As `parse_normalization` takes it.
  Index context = 0;      ///< If it is not zero, a file is text, in examples of so many bytes.

  bool operator==(const DataRequest&) const = default;
};

struct Indexing {
  /// Otherwise the last answer is given again, if it was to the same request and the named
  /// files have not been written since.
  bool afresh = true;
  /// Told now and then how far it has come. False cancels it, with an `InputError`.
  std::function<bool(const std::string& progress)> watch;

  void report(const std::string& progress) const;
};

inline constexpr std::string_view fashion_mnist_name = "fashion-mnist";
inline constexpr std::string_view shapes_name = "shapes";
inline constexpr std::string_view table_name = "synthetic-table";
inline constexpr std::string_view fortunes_name = "fortunes";
inline constexpr std::string_view generated_text_name = "generated-text";

bool fashion_mnist_is_installed();

/// Fashion-MNIST where it is installed, and otherwise `shapes`.
std::string default_images();

/// It reads tables and labels, and checks image files. Throws `InputError`.
DataInfo describe_data(const DataRequest& request, const Indexing& indexing = {});

inline std::unique_ptr<Dataset> open_data(const DataInfo& info, Index resolution) {
  return info.open(resolution);
}

constexpr bool is_built_in_text(std::string_view name) {
  return name == fortunes_name || name == generated_text_name;
}

constexpr bool is_built_in_data(std::string_view name) {
  return name == fashion_mnist_name || name == shapes_name || name == table_name ||
         is_built_in_text(name);
}

}  // namespace mantissa

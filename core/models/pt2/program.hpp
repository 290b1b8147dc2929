// An exported program as plain values: its graph, its parameters and where their values are.
#pragma once

#include <variant>

#include "core/graph/model.hpp"
#include "core/models/pt2/archive.hpp"

namespace mantissa::pt2 {

/// PyTorch's own numbers for them.
enum class ScalarType : std::uint8_t {
  Byte = 1,
  Char = 2,
  Short = 3,
  Int = 4,
  Long = 5,
  Half = 6,
  Float = 7,
  Double = 8,
  Bool = 12,
  BFloat16 = 13
};

/// F32 for any floating point, I32 for any integer, and U8 for bool.
DType kind_of(ScalarType type);

struct TensorInfo {
  ScalarType type = ScalarType::Float;
  Dims dims;
  Dims strides;       ///< Empty if they are not known.
  std::string fault;  ///< Why Mantissa cannot hold it, as a clause.
};

struct TensorName {
  std::string name;  ///< Empty for `None` in a list.
};

struct ExportedGraph;

struct Argument {
  std::variant<std::monostate, Index, double, std::string, TensorName, Dims, std::vector<double>,
               std::vector<TensorName>, std::shared_ptr<const ExportedGraph>>
      value;
  bool depends_on_batch = false;
  std::string fault;
};

struct ExportedNode {
  std::string name;      ///< As `conv2d`, or with its namespace if that is not `aten`.
  std::string overload;  ///< As `default`.
  std::vector<std::pair<std::string, Argument>> inputs;
  std::vector<std::string> outputs;  ///< The tensors among them.
  std::string module;                ///< Its path. Empty for the model itself.
  std::string module_class;
};

struct ExportedGraph {
  std::vector<std::string> inputs, outputs;
  std::vector<ExportedNode> nodes;
  std::map<std::string, TensorInfo> tensors;
};

/// A parameter, a buffer or a constant.
struct StoredTensor {
  enum class Kind : std::uint8_t { Parameter, Buffer, Constant };

  Kind kind;
  std::string input;  ///< Its name in the graph.
  std::string name;   ///< Its name in the state dict.
  std::string entry;
  TensorInfo info;
  Index offset = 0;
  bool requires_grad = false;

  /// Reads its whole entry. Throws `InputError`.
  ValueReader open(const Archive& archive) const;
};

struct ExportedProgram {
  static constexpr Index max_nodes = 20'000;

  ExportedGraph graph;
  std::vector<StoredTensor> stored;
  std::string input, output;
  /// All sizes are for this batch. If it is dynamic, it is a prime that divides no other size, so
  /// that a size shows whether it grows with the batch.
  Index batch = 1;
  bool has_dynamic_batch = false;

  const TensorInfo& input_info() const { return graph.tensors.at(input); }
};

/// Throws `InputError`, also for a program with several inputs or outputs.
ExportedProgram read_program(const Archive& archive);

}  // namespace mantissa::pt2

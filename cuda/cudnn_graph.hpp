// Writes a graph of several cuDNN operations, whose inner tensors are never stored.
#pragma once

#include <array>

#include "cuda/cudnn_descriptor.hpp"

namespace mantissa::cuda {

class CudnnGraph {
 public:
  using Axes = std::array<std::int64_t, 4>;

  /// The last two axes are a matrix's.
  struct Layout {
    Axes extents, strides;
    cudnnDataType_t type;

    static Layout dense(const Axes& extents, cudnnDataType_t type = CUDNN_DATA_FLOAT);
    Layout transposed() const;
  };

  struct Value {
    Layout layout;
    Descriptor descriptor;
  };

  explicit CudnnGraph(std::int64_t alignment) : alignment_(alignment) {}

  /// Its address is given under `id` when the graph runs. Ids are below 1000.
  Value stored(std::int64_t id, const Layout& layout) const;
  /// The same, for one float in the host's memory.
  Value scalar(std::int64_t id) const;
  Value inner(const Layout& layout);

  // Each computes in FP32, and returns `out`. Without one, that is an inner FP32 tensor.
  Value matmul(const Value& a, const Value& b, const Value& out);
  Value matmul(const Value& a, const Value& b);
  Value map(cudnnPointwiseMode_t mode, std::initializer_list<Value> operands, const Value& out);
  Value map(cudnnPointwiseMode_t mode, std::initializer_list<Value> operands);
  /// Over the axes that are shorter in `out`, or else over each row.
  Value reduce(cudnnReduceTensorOp_t kind, const Value& x, const Value& out);
  Value reduce(cudnnReduceTensorOp_t kind, const Value& x);

  Value transpose(const Value& x, cudnnDataType_t type);
  /// True where the row's number is at least the column's.
  Value lower_triangle(const Value& like);

  Descriptor finish(cudnnHandle_t handle) const;

 private:
  Descriptor describe(std::int64_t id, const Layout& layout) const;
  Value add_pointwise(Descriptor function, std::initializer_list<Value> operands, const Value& out);

  std::int64_t alignment_;
  std::int64_t next_inner_id_ = 1000;
  std::vector<Descriptor> operations_;
};

}  // namespace mantissa::cuda

#include "cuda/cudnn_graph.hpp"

namespace mantissa::cuda {
namespace {

Descriptor pointwise_function(cudnnPointwiseMode_t mode, cudnnDataType_t precision) {
  return Descriptor(CUDNN_BACKEND_POINTWISE_DESCRIPTOR)
      .set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, mode)
      .set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, precision);
}

}  // namespace

CudnnGraph::Layout CudnnGraph::Layout::dense(const Axes& extents, cudnnDataType_t type) {
  const std::int64_t matrix = extents[2] * extents[3];
  return {extents, {extents[1] * matrix, matrix, extents[3], 1}, type};
}

CudnnGraph::Layout CudnnGraph::Layout::transposed() const {
  Layout swapped = *this;
  std::swap(swapped.extents[2], swapped.extents[3]);
  std::swap(swapped.strides[2], swapped.strides[3]);
  return swapped;
}

Descriptor CudnnGraph::describe(std::int64_t id, const Layout& layout) const {
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, layout.type)
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, 4, layout.extents.data())
      .set(CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, 4, layout.strides.data())
      .set_integers(CUDNN_ATTR_TENSOR_UNIQUE_ID, {id})
      .set_integers(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, {alignment_});
}

CudnnGraph::Value CudnnGraph::stored(std::int64_t id, const Layout& layout) const {
  return {layout, describe(id, layout).finalize()};
}

CudnnGraph::Value CudnnGraph::scalar(std::int64_t id) const {
  const Layout layout = Layout::dense({1, 1, 1, 1});
  return {
      layout,
      describe(id, layout).set(CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, true).finalize()};
}

CudnnGraph::Value CudnnGraph::inner(const Layout& layout) {
  return {layout, describe(next_inner_id_++, layout)
                      .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, true)
                      .finalize()};
}

CudnnGraph::Value CudnnGraph::matmul(const Value& a, const Value& b, const Value& out) {
  Descriptor sums(CUDNN_BACKEND_MATMUL_DESCRIPTOR);
  sums.set(CUDNN_ATTR_MATMUL_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT).finalize();
  operations_.emplace_back(CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR)
      .set(CUDNN_ATTR_OPERATION_MATMUL_ADESC, a.descriptor)
      .set(CUDNN_ATTR_OPERATION_MATMUL_BDESC, b.descriptor)
      .set(CUDNN_ATTR_OPERATION_MATMUL_CDESC, out.descriptor)
      .set(CUDNN_ATTR_OPERATION_MATMUL_DESC, sums)
      .finalize();
  return out;
}

CudnnGraph::Value CudnnGraph::matmul(const Value& a, const Value& b) {
  Axes extents = a.layout.extents;
  extents[3] = b.layout.extents[3];
  return matmul(a, b, inner(Layout::dense(extents)));
}

CudnnGraph::Value CudnnGraph::add_pointwise(Descriptor function,
                                            std::initializer_list<Value> operands,
                                            const Value& out) {
  constexpr std::array names{CUDNN_ATTR_OPERATION_POINTWISE_XDESC,
                             CUDNN_ATTR_OPERATION_POINTWISE_BDESC,
                             CUDNN_ATTR_OPERATION_POINTWISE_TDESC};
  Descriptor& operation = operations_.emplace_back(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
  operation.set(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, function.finalize());
  for (const Value& operand : operands)
    operation.set(names.at(&operand - operands.begin()), operand.descriptor);
  operation.set(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, out.descriptor).finalize();
  return out;
}

CudnnGraph::Value CudnnGraph::map(cudnnPointwiseMode_t mode, std::initializer_list<Value> operands,
                                  const Value& out) {
  return add_pointwise(pointwise_function(mode, CUDNN_DATA_FLOAT), operands, out);
}

CudnnGraph::Value CudnnGraph::map(cudnnPointwiseMode_t mode,
                                  std::initializer_list<Value> operands) {
  return map(mode, operands, inner(Layout::dense(operands.begin()->layout.extents)));
}

CudnnGraph::Value CudnnGraph::reduce(cudnnReduceTensorOp_t kind, const Value& x, const Value& out) {
  Descriptor reduction(CUDNN_BACKEND_REDUCTION_DESCRIPTOR);
  reduction.set(CUDNN_ATTR_REDUCTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
      .set(CUDNN_ATTR_REDUCTION_OPERATOR, CUDNN_TYPE_REDUCTION_OPERATOR_TYPE, kind)
      .finalize();
  operations_.emplace_back(CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR)
      .set(CUDNN_ATTR_OPERATION_REDUCTION_XDESC, x.descriptor)
      .set(CUDNN_ATTR_OPERATION_REDUCTION_YDESC, out.descriptor)
      .set(CUDNN_ATTR_OPERATION_REDUCTION_DESC, reduction)
      .finalize();
  return out;
}

CudnnGraph::Value CudnnGraph::reduce(cudnnReduceTensorOp_t kind, const Value& x) {
  Axes extents = x.layout.extents;
  extents[3] = 1;
  return reduce(kind, x, inner(Layout::dense(extents)));
}

// cuDNN's reshape gives the same values another layout.
CudnnGraph::Value CudnnGraph::transpose(const Value& x, cudnnDataType_t type) {
  Layout layout = x.layout.transposed();
  layout.type = type;
  Value out = inner(layout);
  operations_.emplace_back(CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR)
      .set(CUDNN_ATTR_OPERATION_RESHAPE_XDESC, x.descriptor)
      .set(CUDNN_ATTR_OPERATION_RESHAPE_YDESC, out.descriptor)
      .finalize();
  return out;
}

CudnnGraph::Value CudnnGraph::lower_triangle(const Value& like) {
  const auto numbers_along = [&](std::int64_t axis) {
    return add_pointwise(pointwise_function(CUDNN_POINTWISE_GEN_INDEX, CUDNN_DATA_FLOAT)
                             .set_integers(CUDNN_ATTR_POINTWISE_AXIS, {axis}),
                         {like}, inner(Layout::dense(like.layout.extents, CUDNN_DATA_INT32)));
  };
  const Value rows = numbers_along(2);
  const Value columns = numbers_along(3);
  return add_pointwise(pointwise_function(CUDNN_POINTWISE_CMP_GE, CUDNN_DATA_BOOLEAN),
                       {rows, columns},
                       inner(Layout::dense(like.layout.extents, CUDNN_DATA_BOOLEAN)));
}

Descriptor CudnnGraph::finish(cudnnHandle_t handle) const {
  return Descriptor(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
      .set_all(CUDNN_ATTR_OPERATIONGRAPH_OPS, operations_)
      .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle)
      .finalize();
}

}  // namespace mantissa::cuda

#include "cuda/cudnn_attention.hpp"

#include <limits>

#include "cuda/cudnn_graph.hpp"

namespace mantissa::cuda {
namespace {

// An engine takes only these operations, in this order and with these types.
class AttentionGraph {
 public:
  explicit AttentionGraph(const AttentionProblem& problem)
      : problem_(problem), type_(data_type(problem.format)) {
    const std::size_t stored = problem.matrices.size() + (problem.is_backward() ? 2 : 1);
    for (std::size_t place = 0; place < stored; ++place) ids_.push_back(std::ssize(ids_) + 1);
  }

  RunnableGraph describe(cudnnHandle_t handle) {
    problem_.is_backward() ? add_backward() : add_forward();
    return {graph_.finish(handle), ids_, scalars_};
  }

 private:
  using enum AttentionProblem::Role;
  using Layout = CudnnGraph::Layout;
  using Value = CudnnGraph::Value;

  Layout layout_of(AttentionProblem::Role role) const {
    return {problem_.matrices[role].extents, problem_.matrices[role].strides, type_};
  }
  Value matrices(AttentionProblem::Role role) const {
    return graph_.stored(ids_[role], layout_of(role));
  }
  Value transposed(AttentionProblem::Role role) const {
    return graph_.stored(ids_[role], layout_of(role).transposed());
  }

  /// A float for each query. The log sums are number 0.
  Value by_query(std::size_t number) const {
    const op::AttentionTerms& terms = problem_.terms;
    return graph_.stored(ids_[problem_.matrices.size() + number],
                         Layout::dense({terms.batch, terms.heads, terms.queries, 1}));
  }

  Value scalar(double value) {
    scalars_.push_back(static_cast<float>(value));
    return graph_.scalar(ids_.emplace_back(std::ssize(ids_) + 1));
  }

  Value masked(const Value& scores) {
    if (!problem_.terms.is_causal) return scores;
    const Value is_seen = graph_.lower_triangle(scores);
    return graph_.map(CUDNN_POINTWISE_BINARY_SELECT,
                      {scores, scalar(-std::numeric_limits<double>::infinity()), is_seen});
  }

  void add_forward() {
    const Value scores =
        masked(graph_.map(CUDNN_POINTWISE_MUL, {graph_.matmul(matrices(Q), transposed(K)),
                                                scalar(problem_.terms.scale)}));
    const Value largest = graph_.reduce(CUDNN_REDUCE_TENSOR_MAX, scores);
    const Value powers =
        graph_.map(CUDNN_POINTWISE_EXP, {graph_.map(CUDNN_POINTWISE_SUB, {scores, largest})});
    const Value totals = graph_.reduce(CUDNN_REDUCE_TENSOR_ADD, powers);
    graph_.map(CUDNN_POINTWISE_ADD, {largest, graph_.map(CUDNN_POINTWISE_LOG, {totals})},
               by_query(0));
    const Value shares = graph_.map(CUDNN_POINTWISE_DIV, {powers, totals},
                                    graph_.inner(Layout::dense(scores.layout.extents, type_)));
    graph_.matmul(shares, matrices(V), matrices(Y));
  }

  /// The gradient of keys or values, summed over the heads that share them.
  void add_key_gradient(const Value& weights, const Value& by_head, AttentionProblem::Role role) {
    const Value by_key = graph_.transpose(weights, type_);
    if (problem_.terms.heads == problem_.terms.key_heads) {
      graph_.matmul(by_key, by_head, matrices(role));
      return;
    }
    CudnnGraph::Axes extents = layout_of(role).extents;
    extents[1] = problem_.terms.heads;
    graph_.reduce(CUDNN_REDUCE_TENSOR_ADD,
                  graph_.matmul(by_key, by_head, graph_.inner(Layout::dense(extents, type_))),
                  matrices(role));
  }

  void add_backward() {
    const Value q = matrices(Q);
    const Value k = transposed(K);
    const Value dy = matrices(Dy);
    const Value scale = scalar(problem_.terms.scale);
    const Value dots =
        graph_.reduce(CUDNN_REDUCE_TENSOR_ADD, graph_.map(CUDNN_POINTWISE_MUL, {dy, matrices(Y)}));
    // The pattern has a factor here, for the share that dropout keeps.
    const Value along = graph_.map(CUDNN_POINTWISE_MUL, {dots, scalar(1)}, by_query(1));

    const Value scores = graph_.map(CUDNN_POINTWISE_MUL, {graph_.matmul(q, k), scale});
    const Value shares = graph_.map(
        CUDNN_POINTWISE_EXP, {masked(graph_.map(CUDNN_POINTWISE_SUB, {scores, by_query(0)}))});
    add_key_gradient(shares, dy, Dv);

    const Value centred =
        graph_.map(CUDNN_POINTWISE_SUB, {graph_.matmul(dy, transposed(V)), along});
    const Value dproducts = graph_.map(CUDNN_POINTWISE_MUL,
                                       {graph_.map(CUDNN_POINTWISE_MUL, {centred, shares}), scale});
    add_key_gradient(dproducts, q, Dk);
    // Writing dq directly asks for the deterministic engines. The usual pattern goes through an
    // FP32 tensor that cuDNN adds to with atomics, and no numerical note says so.
    graph_.matmul(dproducts, graph_.transpose(k, CUDNN_DATA_FLOAT), matrices(Dq));
  }

  const AttentionProblem& problem_;
  cudnnDataType_t type_;
  CudnnGraph graph_{AttentionProblem::alignment};
  std::vector<std::int64_t> ids_;
  std::vector<float> scalars_;
};

}  // namespace

RunnableGraph describe_attention(cudnnHandle_t handle, const AttentionProblem& problem) {
  return AttentionGraph(problem).describe(handle);
}

}  // namespace mantissa::cuda

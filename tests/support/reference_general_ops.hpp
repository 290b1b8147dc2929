// The scalar reference of the general ops and of those of transformers.
#pragma once

#include "tests/support/reference_ops.hpp"

namespace mantissa::test {

class GeneralReference {
 public:
  GeneralReference(const Program& program, TensorValues& values) : program_(program), v_(values) {}

  void operator()(const op::Map& op);
  void operator()(const op::Reduce& op);
  void operator()(const op::Resample& op);
  void operator()(const op::Dropout& op);
  void operator()(const op::Augment& op);
  void operator()(const op::Embed& op);
  void operator()(const op::EmbedBackward& op);
  void operator()(const op::RowNorm& op);
  void operator()(const op::RowNormBackward& op);
  void operator()(const op::Softmax& op);
  void operator()(const op::SoftmaxBackward& op);
  void operator()(const op::Attention& op);
  void operator()(const op::AttentionBackward& op);

 private:
  using Place = std::vector<Index>;

  double get(const Strided& of, const Place& place) const;
  void put(const Strided& of, const Place& place, double value);
  void put(TensorId id, Index element, double value);
  void put_all(TensorId id, const std::vector<double>& values);
  double kept_share(const op::DropoutMask& mask, Index place) const;
  /// A row with a mean of zero and a variance of one, and its standard deviation.
  std::pair<std::vector<double>, double> standard_row(const op::RowNormTerms& terms, TensorId x,
                                                      Index row) const;
  /// Of one query, which is (example, head, position).
  std::vector<double> scores_of(const op::AttentionTerms& terms, const Place& query) const;

  const Program& program_;
  TensorValues& v_;
};

}  // namespace mantissa::test

#include "core/graph/ops/batch_norm.hpp"

#include "core/graph/ops/shape_checks.hpp"

namespace mantissa::ops {
namespace {

Layout channels_last(const Dims& x) {
  return x.size() == 4 ? default_layout(x)
                       : row_layout(x, with_innermost(row_major_order(x.size()), 1));
}

/// The forward and the backward op take their first five inputs in the same order.
op::NormTerms norm_terms(const BatchNorm::Attributes& attributes, Lowering& to) {
  return {to.input(BatchNorm::Mean), to.input(BatchNorm::Variance), to.input(BatchNorm::Weight),
          to.input(BatchNorm::Bias), attributes.activation,         attributes.epsilon};
}

}  // namespace

std::string BatchNorm::name() const {
  const bool is_fused = attributes_.activation != Activation::Identity;
  return fmt::format("batch_norm{}{}{}", attributes_.is_training ? "" : "[eval]",
                     is_fused ? "+" : "", is_fused ? to_text(attributes_.activation) : "");
}

std::string BatchNorm::pytorch_module(std::span<const Dims> inputs) const {
  constexpr Attributes defaults;
  return fmt::format("nn.BatchNorm2d({}{}{})", inputs[X][1],
                     python_argument("eps", attributes_.epsilon, defaults.epsilon),
                     python_argument("momentum", attributes_.momentum, defaults.momentum));
}

std::vector<Output> BatchNorm::infer(std::span<const Dims> inputs) const {
  require(inputs[X].size() >= 2, "it takes a batch with channels, not {}", to_text(inputs[X]));
  const Dims channels{inputs[X][1]};
  for (const Input each : {Weight, Bias, Mean, Variance}) {
    require(inputs[each] == channels, "it has terms for {} channels, but its input is {}",
            to_text(inputs[each]), to_text(inputs[X]));
  }
  if (!attributes_.is_training) return {{inputs[X]}};
  return {{inputs[X]}, {channels, " mean"}, {channels, " variance"}};
}

Precision BatchNorm::precision() const {
  constexpr Use term = Use::AsStored;
  return {{Use::Activation, term, term, term, term, term},
          {Result::Activation, Result::Statistic, Result::Statistic}};
}

// The statistics take a pass over x of their own, before the one that writes y.
Cost BatchNorm::cost(std::span<const Dims> inputs) const {
  const double x = count_of(inputs[X]);
  return Cost::memory_bound(2 * x, 3 * x, 2);
}

Saved BatchNorm::saved_by_pytorch(std::span<const Dims> inputs) const {
  return {.inputs = true, .extra_bytes = 2 * sizeof(float) * count_of(inputs[Mean])};
}

void BatchNorm::lower(Lowering& to) const {
  const Dims x = to.input_dims()[X];
  const Layout layout = channels_last(x);
  op::NormTerms terms = norm_terms(attributes_, to);
  if (attributes_.is_training) {
    terms.mean = to.output(1);
    terms.variance = to.output(2);
    to.emit(op::BatchStatistics{to.input(X, layout), terms.mean, terms.variance}, " statistics");
    to.emit_with_update(
        op::TrackStatistics{terms.mean, terms.variance, to.input(Mean), to.input(Variance),
                            to.input(BatchesTracked), numel(x) / x[1], attributes_.momentum},
        " running statistics");
  }
  to.emit(op::Normalize{terms, to.input(X, layout), to.output(0, layout)});
}

void BatchNorm::gradient(Backprop& back) const {
  require(attributes_.is_training, "batch norm has no gradient in evaluation mode");
  const Node& node = back.forward();
  const double x = count_of(back.input_dims()[X]);
  std::vector<std::size_t> of{X};  // The kernel writes dx whether or not it is wanted.
  if (back.wants(Weight) || back.wants(Bias)) of = {X, Weight, Bias};
  constexpr Use term = Use::AsStored;
  back.emit({name() + ".gradient",
             {{Use::Activation, term, term, term, term, Use::Activation},
              {Result::Activation, Result::LikePrimal, Result::LikePrimal}},
             Cost::memory_bound(4 * x, 5 * x),
             [attributes = attributes_](Lowering& to) {
               const Layout layout = channels_last(to.output_dims());
               to.emit(op::NormalizeBackward{norm_terms(attributes, to), to.input(X, layout),
                                             to.input(5, layout), to.output(0, layout),
                                             to.output(1), to.output(2)});
             }},
            {node.inputs[X], node.inputs[Weight], node.inputs[Bias], node.outputs[1],
             node.outputs[2], back.dy()},
            of);
}

std::shared_ptr<const OpDef> BatchNorm::for_inference() const {
  Attributes attributes = attributes_;
  attributes.is_training = false;
  return std::make_shared<BatchNorm>(attributes);
}

}  // namespace mantissa::ops

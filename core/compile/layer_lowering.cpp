// Each kind of layer as forward and backward ops.
#include "core/compile/program_builder.hpp"

namespace mantissa {
namespace {

/// A filter that covers its whole image, with one pixel on the other side, is a plain matrix.
bool is_plain_matrix(const Layer& layer, const Shape& x) {
  const Shape& image = layer.kind == LayerKind::Conv ? x : layer.output;
  const bool has_bias_by_channel =
      layer.kind == LayerKind::ConvTranspose && layer.parameters.size() > Bias;
  return layer.groups == 1 && !has_bias_by_channel && layer.window.padding == 0 &&
         image.h == layer.window.size && image.w == layer.window.size;
}

}  // namespace

// Whatever comes into a layer or leaves it, forwards or backwards, is in its activations' format.
ProgramBuilder::Lowered ProgramBuilder::lower(const Layer& layer, const Pass& pass, Mode mode) {
  const Recipe own = recipe_.for_layer(layer);
  const Format format = own.activations;
  std::vector<TensorId> inputs;
  inputs.reserve(layer.inputs.size());
  for (const int from : layer.inputs) inputs.push_back(rounded(pass.value_at(from), format));
  if (layer.is_matmul()) inputs[0] = product_input(Matmuls(own), inputs[0], own.operands);
  Lowered lowered = lower_plainly(layer, inputs, mode);
  lowered.output = rounded(lowered.output, format);
  if (taps_[&layer].output == no_tensor) taps_[&layer].output = lowered.output;
  for (Pass::Backward* backward : {&lowered.backward, &lowered.backward_to_second}) {
    if (!*backward) continue;
    *backward = [=, this, plain = std::move(*backward)](TensorId dy, Wanted wanted) {
      const TensorId dx = plain(rounded(dy, format), wanted);
      return wanted.input ? rounded(dx, format) : no_tensor;
    };
  }
  return lowered;
}

ProgramBuilder::Lowered ProgramBuilder::lower_plainly(const Layer& layer,
                                                      const std::vector<TensorId>& inputs,
                                                      Mode mode) {
  const TensorId x = inputs.front();
  switch (layer.kind) {
    case LayerKind::Linear: return dense(layer, x);
    case LayerKind::Conv:
    case LayerKind::ConvTranspose:
      return is_plain_matrix(layer, program_[x].shape) ? dense(layer, x) : convolution(layer, x);
    case LayerKind::BatchNorm: return batch_norm(layer, x, mode);
    case LayerKind::Activation: return activation(layer, x);
    case LayerKind::MaxPool: return max_pool(layer, x);
    case LayerKind::WindowMean: return window_mean(layer, x);
    case LayerKind::Sum: return sum(layer, x, inputs.back());
    case LayerKind::Gating: return gate(layer, x, inputs.back());
    case LayerKind::AveragePool: break;
  }
  return average_pool(layer, x);
}

void ProgramBuilder::bias_gradient(const Layer& layer, TensorId bias, TensorId dy) {
  if (bias == no_tensor) return;
  const TensorId dbias = gradient_for(bias, Purpose::Gradients);
  emit(layer.name + " bias gradient", op::ChannelSum{dy, dbias});
  accumulate(layer, Bias, dbias);
}

ProgramBuilder::Lowered ProgramBuilder::dense(const Layer& layer, TensorId x) {
  const Index batch = program_[x].shape.n;
  const Index inputs = program_[x].shape.per_item();
  const Index outputs = layer.output.per_item();
  const Format format = Matmuls(recipe_.for_layer(layer)).arithmetic;
  // Weights are (outputs, inputs), but a transposed convolution's are (inputs, outputs).
  const bool flipped = layer.kind == LayerKind::ConvTranspose;
  const TensorId w = operand(layer, Weight);
  const TensorId bias = layer.parameters.size() > Bias ? operand(layer, Bias) : no_tensor;
  const TensorId y = output_of(layer, x);
  emit(layer.name, op::MatMul{x, w, y, batch, outputs, inputs, false, !flipped, format, bias});

  return {y, [=, this, &layer](TensorId whole_dy, Wanted wanted) {
            const TensorId dy = gradient_operand(layer, whole_dy);
            if (wanted.weights) {
              const TensorId dw = gradient_for(w, Purpose::Gradients);
              emit(layer.name + " weight gradient",
                   flipped ? op::MatMul{x, dy, dw, inputs, outputs, batch, true, false, format}
                           : op::MatMul{dy, x, dw, outputs, inputs, batch, true, false, format});
              accumulate(layer, Weight, dw);
              bias_gradient(layer, bias, whole_dy);
            }
            if (!wanted.input) return no_tensor;
            const TensorId dx = gradient_for(x);
            emit(layer.name + " backward",
                 op::MatMul{dy, w, dx, batch, inputs, outputs, false, flipped, format});
            return dx;
          }};
}

ProgramBuilder::Lowered ProgramBuilder::convolution(const Layer& layer, TensorId x) {
  using op::ConvResult;
  const bool transposed = layer.kind == LayerKind::ConvTranspose;
  const auto convolve = [=, this, &layer](ConvResult result, TensorId before, TensorId filter,
                                          TensorId after) -> Op {
    if (transposed) std::swap(before, after);
    if (layer.is_depthwise) return op::Depthwise{result, before, filter, after, layer.window};
    return op::Convolve{result, before,       filter,
                        after,  layer.window, Matmuls(recipe_.for_layer(layer)).arithmetic};
  };
  const ConvResult onward = transposed ? ConvResult::Input : ConvResult::Output;
  const ConvResult back = transposed ? ConvResult::Output : ConvResult::Input;
  const TensorId w = operand(layer, Weight);
  const TensorId bias = layer.parameters.size() > Bias ? operand(layer, Bias) : no_tensor;
  const TensorId sums = output_of(layer, x);
  const TensorId y = bias == no_tensor ? sums : output_of(layer, x);
  emit(layer.name, convolve(onward, x, w, sums));
  if (bias != no_tensor) emit(layer.name + " bias", op::AddBias{sums, bias, y});

  return {y, [=, this, &layer](TensorId whole_dy, Wanted wanted) {
            const TensorId dy = gradient_operand(layer, whole_dy);
            if (wanted.weights) {
              const TensorId dw = gradient_for(w, Purpose::Gradients);
              emit(layer.name + " weight gradient",
                   convolve(ConvResult::Filter, recalled(x), dw, dy));
              accumulate(layer, Weight, dw);
              bias_gradient(layer, bias, whole_dy);
            }
            if (!wanted.input) return no_tensor;
            const TensorId dx = gradient_for(x);
            emit(layer.name + " backward", convolve(back, dx, w, dy));
            return dx;
          }};
}

ProgramBuilder::Lowered ProgramBuilder::batch_norm(const Layer& layer, TensorId x, Mode mode) {
  const Shape shape = program_[x].shape;
  op::NormTerms terms{stored(layer, RunningMean), stored(layer, RunningVariance),
                      stored(layer, Weight),      stored(layer, Bias),
                      layer.activation,           layer.epsilon};
  if (mode == Mode::Training) {
    const DType wide = accumulator_of(program_[x].type);
    terms.mean = scratch(layer.name + " mean", wide, {.c = shape.c});
    terms.variance = scratch(layer.name + " variance", wide, {.c = shape.c});
    emit(layer.name + " statistics", op::BatchStatistics{x, terms.mean, terms.variance});
    // Held back until the update, so that a step which is stopped early leaves no trace.
    pending_statistics_.push_back(
        {op::TrackStatistics{terms.mean, terms.variance, stored(layer, RunningMean),
                             stored(layer, RunningVariance), stored(layer, Batches), shape.pixels(),
                             layer.momentum},
         layer.name + " running statistics", Phase::Update});
  }
  const TensorId y = output_of(layer, x);
  // Its own backward op needs x anyway, from which y follows in one pass.
  emit(layer.name, remakes_[y] = op::Normalize{terms, x, y});

  return {y, [=, this, &layer](TensorId dy, Wanted wanted) {
            op::NormalizeBackward back{terms, x, gradient_operand(layer, dy), gradient_for(x)};
            if (wanted.weights) {
              back.dgamma = gradient_for(terms.gamma, Purpose::Gradients);
              back.dbeta = gradient_for(terms.beta, Purpose::Gradients);
            }
            emit(layer.name + " backward", back);
            if (wanted.weights) {
              accumulate(layer, Weight, back.dgamma);
              accumulate(layer, Bias, back.dbeta);
            }
            return back.dx;
          }};
}

ProgramBuilder::Lowered ProgramBuilder::activation(const Layer& layer, TensorId x) {
  const TensorId y = output_of(layer, x);
  emit(layer.name, op::Activate{layer.activation, x, y});
  return {
      y, [=, this, &layer](TensorId dy, Wanted) {
        const TensorId dx = gradient_for(x);
        emit(layer.name + " backward",
             op::ActivateBackward{layer.activation, keeps_input(layer.activation) ? x : y, dy, dx});
        return dx;
      }};
}

ProgramBuilder::Lowered ProgramBuilder::max_pool(const Layer& layer, TensorId x) {
  const TensorId y = output_of(layer, x);
  const TensorId choice = scratch(layer.name + " choice", DType::U8, program_[y].shape);
  emit(layer.name, op::MaxPool{layer.window, x, y, choice});
  return {y, [=, this, &layer](TensorId dy, Wanted) {
            const TensorId dx = gradient_for(x);
            emit(layer.name + " backward", op::MaxPoolBackward{layer.window, choice, dy, dx});
            return dx;
          }};
}

ProgramBuilder::Lowered ProgramBuilder::window_mean(const Layer& layer, TensorId x) {
  const TensorId y = output_of(layer, x);
  emit(layer.name, op::Depthwise{op::ConvResult::Output, x, no_tensor, y, layer.window});
  return {y, [=, this, &layer](TensorId dy, Wanted) {
            const TensorId dx = gradient_for(x);
            emit(layer.name + " backward",
                 op::Depthwise{op::ConvResult::Input, dx, no_tensor, dy, layer.window});
            return dx;
          }};
}

ProgramBuilder::Lowered ProgramBuilder::average_pool(const Layer& layer, TensorId x) {
  const TensorId y = output_of(layer, x);
  emit(layer.name, op::AveragePool{x, y});
  return {y, [=, this, &layer](TensorId dy, Wanted) {
            const TensorId dx = gradient_for(x);
            emit(layer.name + " backward", op::AveragePoolBackward{dy, dx});
            return dx;
          }};
}

ProgramBuilder::Lowered ProgramBuilder::sum(const Layer& layer, TensorId a, TensorId b) {
  const TensorId y = output_of(layer, a);
  emit(layer.name, op::Add{a, b, y});
  const auto pass_on = [](TensorId dy, Wanted) { return dy; };
  return {y, pass_on, pass_on};
}

ProgramBuilder::Lowered ProgramBuilder::gate(const Layer& layer, TensorId x, TensorId gate) {
  const TensorId y = output_of(layer, x);
  emit(layer.name, op::ScaleChannels{x, gate, y});
  return {y,
          [=, this, &layer](TensorId dy, Wanted) {
            const TensorId dx = gradient_for(x);
            emit(layer.name + " backward", op::ScaleChannels{dy, gate, dx});
            return dx;
          },
          [=, this, &layer](TensorId dy, Wanted) {
            const TensorId dgate = gradient_for(gate);
            emit(layer.name + " gradient", op::GateGradient{x, dy, dgate});
            return dgate;
          }};
}

}  // namespace mantissa

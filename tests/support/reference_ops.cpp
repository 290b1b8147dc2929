#include "tests/support/reference_ops.hpp"

#include <cmath>
#include <limits>
#include <numbers>

#include "core/numeric/packing_math.hpp"
#include "core/numeric/random.hpp"
#include "tests/support/reference_general_ops.hpp"

namespace mantissa::test {
namespace {

/// The plain sum would cancel to zero far below the values that BF16 still tells apart.
double one_plus_tanh(double x) {
  return x < 0 && x > -700 ? std::exp(x) / std::cosh(x) : 1 + std::tanh(x);
}

double gelu_angle(double x) {
  return std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x);
}

double activated(Activation kind, double x) {
  switch (kind) {
    case Activation::Identity: break;
    case Activation::Relu: return x < 0 ? 0 : x;
    case Activation::LeakyRelu: return x < 0 ? 0.2 * x : x;
    case Activation::Silu: return x / (1 + std::exp(-x));
    case Activation::Tanh: return std::tanh(x);
    case Activation::Sigmoid: return 1 / (1 + std::exp(-x));
    case Activation::Relu6: return std::clamp(x, 0.0, 6.0);
    case Activation::Gelu: return x * (1 + std::erf(x / std::numbers::sqrt2)) / 2;
    case Activation::Elu: return x > 0 ? x : std::exp(x) - 1;
    case Activation::GeluTanh: return x / 2 * one_plus_tanh(gelu_angle(x));
    case Activation::Hardswish: return x * std::clamp(x / 6 + 0.5, 0.0, 1.0);
    case Activation::Hardsigmoid: return std::clamp(x / 6 + 0.5, 0.0, 1.0);
  }
  return x;
}

double slope_at(Activation kind, double kept) {
  switch (kind) {
    case Activation::Identity: break;
    case Activation::Relu: return kept > 0 ? 1 : 0;
    case Activation::LeakyRelu: return kept > 0 ? 1 : 0.2;
    case Activation::Silu:
      return (1 + std::exp(-kept) * (1 + kept)) / std::pow(1 + std::exp(-kept), 2);
    case Activation::Tanh: return 1 - kept * kept;
    case Activation::Sigmoid: return kept - kept * kept;
    case Activation::Relu6: return kept > 0 && kept < 6 ? 1 : 0;
    case Activation::Gelu:
      return (1 + std::erf(kept / std::numbers::sqrt2)) / 2 +
             kept * std::exp(-kept * kept / 2) / std::sqrt(2 * std::numbers::pi);
    case Activation::Elu: return kept > 0 ? 1 : std::exp(kept);
    case Activation::GeluTanh:
      return one_plus_tanh(gelu_angle(kept)) / 2 +
             kept / 2 / std::pow(std::cosh(gelu_angle(kept)), 2) * std::sqrt(2 / std::numbers::pi) *
                 (1 + 0.134145 * kept * kept);
    case Activation::Hardswish:
      return std::abs(kept) < 3 ? (2 * kept + 3) / 6 : static_cast<double>(kept > 0);
    case Activation::Hardsigmoid: return std::abs(kept) < 3 ? 1.0 / 6 : 0;
  }
  return 1;
}

/// Calls `visit(output pixel, input pixel, position in the window)`, leaving out the padding.
template <class Visit>
void slide(const Window& window, const Shape& input, const Shape& output, const Visit& visit) {
  for (Index pixel = 0; pixel < output.pixels(); ++pixel) {
    for (Index tap = 0; tap < window.taps(); ++tap) {
      const Index y = pixel / output.w % output.h * window.y.stride - window.y.padding +
                      tap / window.x.size * window.y.dilation;
      const Index x = pixel % output.w * window.x.stride - window.x.padding +
                      tap % window.x.size * window.x.dilation;
      if (y < 0 || y >= input.h || x < 0 || x >= input.w) continue;
      visit(pixel, (pixel / (output.h * output.w) * input.h + y) * input.w + x, tap);
    }
  }
}

double either_neighbour(Format format, double value, double chance) {
  const double place = std::ldexp(
      1.0, std::max(std::ilogb(value), info(format).min_exponent()) - info(format).mantissa_bits);
  const double inner = std::trunc(value / place) * place;
  return chance < std::abs(value - inner) / place ? inner + std::copysign(place, value) : inner;
}

class Reference : public GeneralReference {
 public:
  Reference(const Program& program, TensorValues& values)
      : GeneralReference(program, values), program_(program), v_(values) {}

  using GeneralReference::operator();

  void operator()(const op::Convert& op) {
    set(op.y, [&](Index i) {
      return op.divisors.empty() ? v_[op.x][i] / op.divisor + op.offset
                                 : v_[op.x][i] / op.divisors[i % 3] + op.offsets[i % 3];
    });
  }

  void operator()(const op::Quantize& op) {
    double greatest = 0;
    for (const double x : v_[op.x])
      greatest = std::isfinite(x) ? std::max(greatest, std::abs(x)) : greatest;
    const double scale = op.scaled && greatest > 0
                             ? std::exp2(std::floor(std::log2(info(op.format).largest / greatest)))
                             : 1;
    set(op.y, [&](Index i) {
      const double x = v_[op.x][i];
      return std::isfinite(x) ? round_to(op.format, x * scale) / scale : x;
    });
  }

  // The host's quantiser is itself compared with the oracles' vectors.
  void operator()(const op::Pack& op) {
    const std::vector<float> x(v_[op.x].begin(), v_[op.x].end());
    const AmaxHistory history{op.history == no_tensor ? 0 : static_cast<float>(v_[op.history][0])};
    const std::vector<std::byte> bytes = pack_matrix(
        op.packing, x,
        op.control == no_tensor ? 0
                                : op.key(*reinterpret_cast<UpdateControl*>(v_[op.control].data())),
        op.history == no_tensor ? nullptr : &history);
    decode(DType::U8, bytes.data(), v_[op.packed]);
    set(op.amax, [&](Index) {
      return std::abs(std::ranges::max(x, {}, [](float v) { return std::abs(v); }));
    });
  }

  void operator()(const op::Unpack& op) {
    const std::vector<double> values = unpacked(op.packed, op.packing);
    set(op.y, [&](Index i) { return values[i]; });
  }

  void operator()(const op::TrackAmax& op) {
    std::vector<double>& history = v_[op.history];
    history.at(2 + static_cast<std::size_t>(history[1])) = v_[op.amax][0];
    history[1] = std::fmod(history[1] + 1, 1024);
    history[0] = rounded(op.history, info(op.format).largest /
                                         *std::max_element(history.begin() + 2, history.end()));
  }

  void operator()(const op::SaveSigns& op) {
    std::ranges::fill(v_[op.signs], 0);
    for (std::size_t i = 0; i < v_[op.x].size(); ++i)
      v_[op.signs][i / 8] += v_[op.x][i] > 0 ? 1 << i % 8 : 0;
  }

  void operator()(const op::SignGradient& op) {
    set(op.dx, [&](Index i) {
      return v_[op.dy][i] *
             slope_at(op.activation, static_cast<int>(v_[op.signs][i / 8]) >> i % 8 & 1);
    });
  }

  void operator()(const op::Add& op) {
    set(op.sum, [&](Index i) { return v_[op.a][i] + v_[op.b][i]; });
  }

  void operator()(const op::MatMul& op) {
    const auto a = op.a_packing ? unpacked(op.a, *op.a_packing) : operand(op.a, op.compute_format);
    const auto b = op.b_packing ? unpacked(op.b, *op.b_packing) : operand(op.b, op.compute_format);
    const auto at = [](const std::optional<Walk>& walk, Index i) { return walk ? walk->at(i) : i; };
    for (Index i = 0; i < op.batches * op.rows * op.columns; ++i) {
      const Index batch = i / op.columns / op.rows;
      const Index row = i / op.columns % op.rows;
      const Index column = i % op.columns;
      double sum = op.bias == no_tensor ? 0 : v_[op.bias][column];
      for (Index k = 0; k < op.depth; ++k) {
        sum += a[at(op.a_walk, batch * op.rows * op.depth +
                                   (op.transpose_a ? k * op.rows + row : row * op.depth + k))] *
               b[at(op.b_walk,
                    batch * op.depth * op.columns +
                        (op.transpose_b ? column * op.depth + k : k * op.columns + column))];
      }
      v_[op.out][at(op.out_walk, i)] =
          rounded(op.out, activated(op.activation, rounded(op.out, sum)));
    }
  }

  void operator()(const op::ChannelSum& op) {
    set(op.sum,
        [&](Index c) { return channel_sum(op.x, c, [&](Index i) { return v_[op.x][i]; }); });
  }

  void operator()(const op::AddBias& op) {
    set(op.y, [&](Index i) {
      return activated(op.activation, rounded(op.y, v_[op.x][i] + v_[op.bias][i % shape(op.x).c]));
    });
  }

  void operator()(const op::ScaleChannels& op) {
    set(op.y, [&](Index i) { return v_[op.x][i] * v_[op.gate][gate_of(op.x, i)]; });
  }

  void operator()(const op::GateGradient& op) {
    std::vector<double> sums(v_[op.dgate].size());
    for (Index i = 0; i < shape(op.x).elements(); ++i)
      sums[gate_of(op.x, i)] += v_[op.x][i] * v_[op.dy][i];
    set(op.dgate, [&](Index i) { return sums[i]; });
  }

  void operator()(const op::Convolve& op) {
    convolve(op, shape(op.filter), operand(op.filter, op.compute_format), op.compute_format);
  }

  void operator()(const op::Depthwise& op) {
    const Shape filter{shape(op.input).c, op.window.y.size, op.window.x.size, 1};
    const std::vector<double> mean(filter.elements(), 1 / static_cast<double>(filter.per_item()));
    convolve(op, filter, op.filter == no_tensor ? mean : v_[op.filter], Format::FP64);
  }

  void operator()(const op::Activate& op) {
    set(op.y, [&](Index i) { return activated(op.activation, v_[op.x][i]); });
  }

  void operator()(const op::ActivateBackward& op) {
    set(op.dx, [&](Index i) { return v_[op.dy][i] * slope_at(op.activation, v_[op.kept][i]); });
  }

  void operator()(const op::BatchStatistics& op) {
    const auto& x = v_[op.x];
    const auto mean = [&](Index c) {
      return channel_sum(op.x, c, [&](Index i) { return x[i]; }) / pixels(op.x);
    };
    set(op.mean, mean);
    set(op.variance, [&](Index c) {
      const double centre = mean(c);
      return channel_sum(op.x, c, [&](Index i) { return std::pow(x[i] - centre, 2); }) /
             pixels(op.x);
    });
  }

  void operator()(const op::Normalize& op) {
    set(op.y, [&](Index i) {
      const double residual = op.residual == no_tensor ? 0 : v_[op.residual][i];
      return activated(op.terms.activation,
                       rounded(op.y, normalized(op.terms, op.x, i) + residual));
    });
  }

  void operator()(const op::NormalizeBackward& op) {
    const op::NormTerms& terms = op.terms;
    const auto dz = [&](Index i) {
      return rounded(op.dy, v_[op.dy][i] * slope_at(terms.activation, normalized(terms, op.x, i)));
    };
    std::vector<double> dbeta;
    std::vector<double> dgamma;
    for (Index c = 0; c < shape(op.x).c; ++c) {
      dbeta.push_back(channel_sum(op.x, c, dz));
      dgamma.push_back(
          channel_sum(op.x, c, [&](Index i) { return dz(i) * standard(terms, op.x, i); }));
    }
    set(op.dx, [&](Index i) {
      const Index c = i % shape(op.x).c;
      return v_[terms.gamma][c] / std::sqrt(v_[terms.variance][c] + terms.epsilon) *
             (dz(i) - (dbeta[c] + standard(terms, op.x, i) * dgamma[c]) / pixels(op.x));
    });
    set(op.dgamma, [&](Index c) { return dgamma[c]; });
    set(op.dbeta, [&](Index c) { return dbeta[c]; });
  }

  void operator()(const op::TrackStatistics& op) {
    const auto count = static_cast<double>(op.count);
    set(op.running_mean,
        [&](Index c) { return std::lerp(v_[op.running_mean][c], v_[op.mean][c], op.momentum); });
    set(op.running_variance, [&](Index c) {
      return std::lerp(v_[op.running_variance][c], v_[op.variance][c] * count / (count - 1),
                       op.momentum);
    });
    v_[op.batches][0] += 1;
  }

  void operator()(const op::MaxPool& op) {
    const Index channels = shape(op.x).c;
    set(op.y, [](Index) { return -std::numeric_limits<double>::infinity(); });
    slide(op.window, shape(op.x), shape(op.y), [&](Index out, Index in, Index tap) {
      for (Index c = 0; c < channels; ++c) {
        const double candidate = v_[op.x][in * channels + c];
        if (!std::isnan(candidate) && !(candidate > v_[op.y][out * channels + c])) continue;
        v_[op.y][out * channels + c] = candidate;
        v_[op.choice][out * channels + c] = static_cast<double>(tap);
      }
    });
  }

  void operator()(const op::MaxPoolBackward& op) {
    const Index channels = shape(op.dx).c;
    std::vector<double> sums(v_[op.dx].size());
    slide(op.window, shape(op.dx), shape(op.dy), [&](Index out, Index in, Index tap) {
      for (Index c = 0; c < channels; ++c) {
        if (v_[op.choice][out * channels + c] != static_cast<double>(tap)) continue;
        sums[in * channels + c] += v_[op.dy][out * channels + c];
      }
    });
    set(op.dx, [&](Index i) { return sums[i]; });
  }

  void operator()(const op::AveragePool& op) {
    const Shape x = shape(op.x);
    set(op.y, [&](Index i) {
      double sum = 0;
      for (Index p = 0; p < x.h * x.w; ++p)
        sum += v_[op.x][i / x.c * x.per_item() + p * x.c + i % x.c];
      return sum / static_cast<double>(x.h * x.w);
    });
  }

  void operator()(const op::AveragePoolBackward& op) {
    const Shape x = shape(op.dx);
    set(op.dx, [&](Index i) {
      return v_[op.dy][i / x.per_item() * x.c + i % x.c] / static_cast<double>(x.h * x.w);
    });
  }

  void operator()(const op::Loss& op) {
    const Index ignored = op.kind == LossKind::CrossEntropy
                              ? std::count(v_[op.target].begin(), v_[op.target].end(), -100)
                              : 0;
    const double rows = static_cast<double>(shape(op.prediction).n - ignored) / op.weight;
    double total = 0;
    set(op.gradient, [&](Index i) {
      const auto [loss, gradient] = loss_term(op, i);
      total += loss;
      return gradient * v_[op.control][0] / rows;
    });
    v_[op.loss][0] = total / rows;
  }

  void operator()(const op::Update& op) {
    double squares = 0;
    for (const op::UpdateSlot& slot : op.slots) {
      for (const double g : v_[slot.gradient]) squares += g * g;
    }
    auto& stored = *reinterpret_cast<UpdateControl*>(v_[op.control].data());
    stored.used_scale = stored.loss_scale;
    stored.gradient_norm = std::sqrt(squares) / stored.loss_scale;
    stored.skipped = op.scale.mode != ScaleMode::None && !std::isfinite(squares) ? 1 : 0;
    if (op.scale.mode == ScaleMode::Dynamic) {
      const bool grows = stored.skipped == 0 && ++stored.clean_steps == op.scale.growth_interval;
      if (grows || stored.skipped == 1) {
        stored.loss_scale *= grows ? 2 : 0.5;
        stored.clean_steps = 0;
      }
    }
    if (stored.skipped == 1) return;
    stored.updates += 1;
    move_weights(op, stored);
  }

 private:
  void move_weights(const op::Update& op, const UpdateControl& stored) {
    const double rate = stored.learning_rate * (op.clock == no_tensor ? 1 : v_[op.clock][1]);
    const double clipped = op.rule.clip_norm > 0
                               ? std::min(1.0, op.rule.clip_norm / (stored.gradient_norm + 1e-6))
                               : 1;
    const bool is_decoupled = op.rule.kind == OptimizerKind::AdamW;
    for (const op::UpdateSlot& slot : op.slots) {
      const TensorId kept = slot.master != no_tensor ? slot.master : slot.weight;
      set(kept, [&](Index i) {
        const double decay = slot.decays ? op.rule.weight_decay * v_[kept][i] : 0;
        const double g =
            v_[slot.gradient][i] / stored.used_scale * clipped + (is_decoupled ? 0 : decay);
        const double exact = v_[kept][i] - rate * (direction(op.rule, slot, i, g, stored.updates) +
                                                   (is_decoupled ? decay : 0));
        if (slot.compensation != no_tensor) return compensated(slot, i, exact - v_[kept][i]);
        if (!slot.weight_format || kept != slot.weight) return exact;
        if (slot.rounding == Rounding::Nearest) return round_to(*slot.weight_format, exact);
        const RandomStream random(op.seed, Draw::Rounding, static_cast<Index>(stored.updates));
        return either_neighbour(
            *slot.weight_format, exact,
            random.uniform(op::Update::rounding_draw(&slot - op.slots.data(), i)));
      });
      set(slot.weight, [&](Index i) { return v_[kept][i]; });
    }
  }

  double compensated(const op::UpdateSlot& slot, Index i, double step) {
    const auto round = [&](double value) {
      return round_to(slot.weight_format.value_or(format_of(program_[slot.weight].type)), value);
    };
    double& owed = v_[slot.compensation][i];
    const double old = v_[slot.weight][i];
    owed = round(owed + step);
    const double updated = round(old + owed);
    owed = round(owed + round(old - updated));
    return updated;
  }

  std::vector<double> unpacked(TensorId id, const Packing& packing) const {
    std::vector<std::byte> bytes(v_[id].size());
    encode(DType::U8, v_[id], bytes.data());
    const std::vector<float> values = PackedMatrix(packing, bytes).values();
    return {values.begin(), values.end()};
  }

  const Shape& shape(TensorId id) const { return program_[id].shape; }
  double pixels(TensorId id) const { return static_cast<double>(shape(id).pixels()); }
  double rounded(TensorId like, double value) const {
    return stored_as(program_[like].type, value);
  }

  template <class Value>
  void set(TensorId id, const Value& value) {
    if (id == no_tensor) return;
    for (Index i = 0; i < std::ssize(v_[id]); ++i) v_[id][i] = rounded(id, value(i));
  }

  std::vector<double> operand(TensorId id, Format format) const {
    std::vector<double> values = v_[id];
    for (double& value : values) value = round_to(format, value);
    return values;
  }

  Index gate_of(TensorId x, Index i) const {
    return i / shape(x).per_item() * shape(x).c + i % shape(x).c;
  }

  void convolve(const auto& op, const Shape& filter, const std::vector<double>& w, Format format) {
    const auto x = operand(op.input, format);
    const auto y = operand(op.output, format);
    const Index channels = shape(op.input).c;
    const Index group_filters = filter.n / (channels / filter.c);
    const TensorId result =
        std::array{op.output, op.input, op.filter}.at(static_cast<int>(op.result));
    std::vector<double> sums(v_[result].size());
    slide(op.window, shape(op.input), shape(op.output), [&](Index out, Index in, Index tap) {
      for (Index k = 0; k < filter.n; ++k) {
        for (Index c = 0; c < filter.c; ++c) {
          const Index xi = in * channels + k / group_filters * filter.c + c;
          const Index wi = k * filter.per_item() + tap * filter.c + c;
          const Index yi = out * filter.n + k;
          if (result == op.output) sums[yi] += x[xi] * w[wi];
          if (result == op.input) sums[xi] += y[yi] * w[wi];
          if (result == op.filter) sums[wi] += y[yi] * x[xi];
        }
      }
    });
    set(result, [&](Index i) { return sums[i]; });
  }

  template <class Term>
  double channel_sum(TensorId like, Index channel, const Term& term) const {
    double sum = 0;
    for (Index i = channel; i < shape(like).elements(); i += shape(like).c) sum += term(i);
    return sum;
  }

  double standard(const op::NormTerms& terms, TensorId x, Index i) const {
    const Index c = i % shape(x).c;
    return (v_[x][i] - v_[terms.mean][c]) / std::sqrt(v_[terms.variance][c] + terms.epsilon);
  }

  double normalized(const op::NormTerms& terms, TensorId x, Index i) const {
    const Index c = i % shape(x).c;
    return rounded(x, standard(terms, x, i) * v_[terms.gamma][c] + v_[terms.beta][c]);
  }

  /// One element's share of its row's loss, and its gradient.
  std::pair<double, double> loss_term(const op::Loss& op, Index i) const {
    const Index width = shape(op.prediction).per_item();
    const double x = v_[op.prediction][i];
    if (op.kind == LossKind::Real) return {std::log1p(std::exp(-x)), -1 / (1 + std::exp(x))};
    if (op.kind == LossKind::Fake) return {std::log1p(std::exp(x)), 1 / (1 + std::exp(-x))};
    if (op.kind == LossKind::SquaredError) {
      const double error = x - v_[op.target][i];
      return {error * error / static_cast<double>(width), 2 * error / static_cast<double>(width)};
    }
    const auto count = static_cast<double>(width);
    if (op.kind == LossKind::AbsoluteError)
      return {std::abs(x - v_[op.target][i]) / count, (x > v_[op.target][i] ? 1 : -1) / count};
    if (op.kind == LossKind::BinaryCrossEntropy) {
      const double chance = 1 / (1 + std::exp(-x));
      const double target = v_[op.target][i];
      return {-std::lerp(std::log(1 - chance), std::log(chance), target) / count,
              (chance - target) / count};
    }
    if (v_[op.target][i / width] == -100) return {0, 0};
    double total = 0;
    for (Index c = 0; c < width; ++c) total += std::exp(v_[op.prediction][i / width * width + c]);
    const double share = std::exp(x) / total;
    const bool is_label = v_[op.target][i / width] == static_cast<double>(i % width);
    const double wanted =
        (is_label ? 1 - op.smoothing : 0) + op.smoothing / static_cast<double>(width);
    return {wanted == 0 ? 0 : -wanted * std::log(share), share - wanted};
  }

  double direction(const OptimizerRule& rule, const op::UpdateSlot& slot, Index i, double g,
                   double step) {
    if (slot.first_moment == no_tensor) return g;
    double& m = v_[slot.first_moment][i];
    if (rule.kind == OptimizerKind::Sgd) {
      return m = round_to(slot.moment_format.value_or(format_of(program_[slot.first_moment].type)),
                          rule.beta1 * m + g);
    }
    double& v = v_[slot.second_moment][i];
    m = rounded(slot.first_moment, std::lerp(g, m, rule.beta1));
    v = rounded(slot.second_moment, std::lerp(g * g, v, rule.beta2));
    const double denominator = std::sqrt(v / (1 - std::pow(rule.beta2, step))) + rule.epsilon;
    return m / (1 - std::pow(rule.beta1, step)) / rounded(slot.second_moment, denominator);
  }

  const Program& program_;
  TensorValues& v_;
};

}  // namespace

double stored_as(DType type, double value) {
  if (type == DType::U8 || type == DType::I32) return std::trunc(value);
  return round_to(format_of(type), value);
}

void run_reference(const Program& program, TensorValues& values) {
  for (const Instruction& instruction : program.instructions) {
    std::visit(Reference(program, values), instruction.op);
  }
}

}  // namespace mantissa::test

#include "cuda/products.hpp"

#include <fmt/core.h>

#include <array>
#include <numeric>
#include <utility>

#include "core/backend/card_product.hpp"
#include "cuda/kernels/kernels.hpp"

namespace mantissa::cuda {
namespace {

Convolution convolution_of(const Program& program, const op::Convolve& op) {
  return {op.result, program[op.input].shape, program[op.filter].shape, program[op.output].shape,
          op.window};
}

std::string text_of(const Shape& shape) {
  return fmt::format("{}x{}x{}x{}", shape.n, shape.h, shape.w, shape.c);
}

std::string text_of(const op::MatMul& product) {
  return fmt::format("product {}x{}x{} {}{}{}", product.rows, product.columns, product.depth,
                     product.transpose_a ? 'T' : 'N', product.transpose_b ? 'T' : 'N',
                     product.bias == no_tensor ? "" : " before a bias");
}

std::string text_of(const Convolution& problem) {
  constexpr std::array results{"output", "input", "filter"};
  return fmt::format("convolution {} {} {} stride {} padding {}",
                     results.at(static_cast<std::size_t>(problem.result)), text_of(problem.input),
                     text_of(problem.filter), problem.window.stride, problem.window.padding);
}

/// Most of cuDNN's engines for tensor cores work in place, unless they must pad the channels. Its
/// others work on copies in another layout, or in one long sum.
bool suits_tensor_cores(const Convolution& problem, Format format) {
  return !holds(format, Format::FP32) && problem.input.c % 8 == 0 && problem.output.c % 8 == 0;
}

/// So few that the copies which a fast engine makes fit in `workspace_bytes`.
Index images_at_once(const Convolution& problem, Format format, Index workspace_bytes) {
  const Index batch = problem.input.n;
  const Index size = size_of(storage_of(format));
  const Index filter = problem.filter.elements() * size;
  const Index input = problem.input.per_item() * size;
  const Index output = problem.output.per_item() * size;
  const Index room = workspace_bytes / 16 * 15;
  if (problem.result == op::ConvResult::Filter || 2 * filter > room) return batch;
  const Index aligned =
      convolution_alignment / std::gcd(convolution_alignment, std::gcd(input, output));
  const Index most =
      std::max(aligned, (room - filter) / std::max<Index>(1, input + output) / aligned * aligned);
  return std::min(batch, round_up(ceil_div(batch, ceil_div(batch, most)), aligned));
}

class ProductBinder {
 public:
  ProductBinder(Binding& binding, const Op& op, Card& card, Tuner& tuner)
      : binding_(binding),
        op_(op),
        product_(op),
        card_(card),
        tuner_(tuner),
        workspace_bytes_(product_.workspace_bytes(binding.program(), card.info())),
        workspace_(binding.take<std::byte>(workspace_bytes_)) {}

  std::optional<Chosen> bind_native() {
    const auto data = [&](std::size_t input) {
      return input < product_.inputs.size() ? binding_.data<void>(product_.inputs[input]) : nullptr;
    };
    return bind_engine(product_.format, {data(0), data(1), binding_.data<void>(product_.result)},
                       data(2));
  }

  /// Every value of a narrower format is an FP32 value, so an FP32 engine on copies gives what
  /// tensor cores would.
  std::optional<Chosen> bind_through_fp32() {
    std::array<void*, 3> copies{};
    for (std::size_t input = 0; input < product_.inputs.size(); ++input) {
      const TensorId id = product_.inputs[input];
      copies.at(input) = take_copy(binding_[id].shape.elements());
      bind_copy(binding_, binding_.values(id), {copies.at(input)}, binding_[id].shape.elements(),
                input < 2 ? product_.format : Format::FP32);
    }
    const Tensor& result = binding_[product_.result];
    const Values out = binding_.values(product_.result);
    void* wide = result.type == DType::F32 ? out.data : take_copy(result.shape.elements());
    std::optional<Chosen> chosen =
        bind_engine(Format::FP32, {copies[0], copies[1], wide}, copies[2]);
    if (wide != out.data) bind_copy(binding_, {wide}, out, result.shape.elements(), Format::FP32);
    return chosen;
  }

  /// The same for a TF32 convolution whose copies would not fit: a few images at a time.
  std::optional<Chosen> bind_through_fp32_in_parts() {
    const Convolution whole = convolution_of(binding_.program(), std::get<op::Convolve>(op_));
    if (whole.result == op::ConvResult::Filter) return std::nullopt;
    const TensorId images = product_.inputs[0];
    void* filter = take_copy(whole.filter.elements());
    const Index at_once = images_at_once(whole, Format::FP32, workspace_bytes_ / 2);
    void* rounded = take_copy(at_once * binding_[images].shape.per_item());
    if (workspace_bytes_ < 0) return std::nullopt;
    bind_copy(binding_, binding_.values(product_.inputs[1]), {filter}, whole.filter.elements(),
              Format::TF32);
    const Operands operands{binding_.data<void>(images), filter,
                            binding_.data<void>(product_.result), workspace_};
    return bind_in_parts(whole, at_once, {Format::FP32, workspace_bytes_}, operands, rounded);
  }

 private:
  void* take_copy(Index elements) {
    const Index bytes = round_up(elements * size_of(DType::F32), tensor_alignment);
    workspace_bytes_ -= bytes;
    return std::exchange(workspace_, workspace_ + bytes);
  }

  std::optional<Chosen> bind_engine(Format format, Operands operands, void* bias) {
    operands.workspace = workspace_;
    Demand demand{format, workspace_bytes_};
    const auto* product = std::get_if<op::MatMul>(&op_);
    if (product == nullptr) return bind_convolution(demand, operands);
    const Values out{operands.out, storage_of(format)};
    const Index sums_bytes =
        format == product_.format ? product_.wide_sums_bytes(binding_.program()) : 0;
    if (sums_bytes > 0) {
      demand.workspace_bytes -= sums_bytes;
      operands.out = workspace_ + demand.workspace_bytes;
    }
    std::optional<Chosen> chosen = choose(
        text_of(*product), [&] { return card_.cublas().candidates(*product, demand); }, demand,
        operands);
    if (!chosen) return std::nullopt;
    add(*chosen, operands);
    if (bias != nullptr) {
      bind_bias(binding_, operands.out, {bias, out.type}, out, product->rows, product->columns);
    }
    return chosen;
  }

  std::optional<Chosen> bind_convolution(const Demand& demand, const Operands& operands) {
    const Convolution whole = convolution_of(binding_.program(), std::get<op::Convolve>(op_));
    const Index fitting = images_at_once(whole, demand.format, most_workspace_bytes());
    // On sm_86, those for TF32 make copies all the same, so the whole batch may find no engine.
    if (fitting < whole.input.n && suits_tensor_cores(whole, demand.format)) {
      if (auto chosen = bind_in_parts(whole, whole.input.n, demand, operands)) return chosen;
    }
    return bind_in_parts(whole, fitting, demand, operands);
  }

  /// With `rounded`, each part's images are first copied there as TF32.
  std::optional<Chosen> bind_in_parts(const Convolution& whole, Index at_once, const Demand& demand,
                                      const Operands& operands, void* rounded = nullptr) {
    const auto choose_for = [&](Index images) {
      Convolution part = whole;
      part.input.n = part.output.n = images;
      return choose(
          text_of(part), [&] { return candidates_for(part, demand); }, demand, operands);
    };
    const Index left_over = whole.input.n % at_once;
    std::optional<Chosen> chosen = choose_for(at_once);
    const std::optional<Chosen> last = left_over == 0 ? chosen : choose_for(left_over);
    if (!chosen || !last) return std::nullopt;
    const bool forward = whole.result == op::ConvResult::Output;
    for_each_piece({0, whole.input.n}, at_once, [&](Range images) {
      const auto skip = [&](void* data, const Shape& shape) {
        return static_cast<std::byte*>(data) +
               images.begin * shape.per_item() * size_of(storage_of(demand.format));
      };
      Operands part = operands;
      const Shape& source = forward ? whole.input : whole.output;
      part.a = skip(operands.a, source);
      if (rounded != nullptr) {
        bind_copy(binding_, {part.a}, {rounded}, images.size() * source.per_item(), Format::TF32);
        part.a = rounded;
      }
      part.out = skip(operands.out, forward ? whole.output : whole.input);
      add(images.size() == at_once ? *chosen : *last, part);
    });
    if (last->name != chosen->name) chosen->name += ", then " + last->name;
    return chosen;
  }

  Candidates candidates_for(const Convolution& problem, const Demand& demand) {
    Candidates found = card_.cudnn().candidates(problem, demand);
    const bool has_groups = problem.filter.c != problem.input.c;
    if (problem.result == op::ConvResult::Filter && !has_groups) {
      Candidates own = filter_gradient_candidates(problem, demand, card_.multiprocessors());
      for (Candidate& each : own) each.last_resort = suits_tensor_cores(problem, demand.format);
      found.insert(found.begin(), own.begin(), own.end());
    }
    return found;
  }

  std::optional<Chosen> choose(const std::string& problem, const std::function<Candidates()>& find,
                               const Demand& demand, const Operands& operands) {
    return tuner_.choose(
        fmt::format("{} {} in {}", info(demand.format).name, problem, demand.workspace_bytes), find,
        operands);
  }

  void add(const Chosen& chosen, const Operands& operands) {
    binding_.add(
        [engine = chosen.engine, operands](cudaStream_t stream) { engine(operands, stream); });
  }

  Binding& binding_;
  const Op& op_;
  CardProduct product_;
  Card& card_;
  Tuner& tuner_;
  Index workspace_bytes_;
  std::byte* workspace_;
};

}  // namespace

Chosen bind_product(Binding& binding, const Op& op, Card& card, Tuner& tuner) {
  const CardProduct product(op);
  const Program& program = binding.program();
  ProductBinder binder(binding, op, card, tuner);
  std::optional<Chosen> chosen;
  if (card.info().is_native(product.format)) chosen = binder.bind_native();
  if (chosen) return *chosen;
  // A native format may lack an engine too. TF32 has none for a product with a single column, nor
  // in cuDNN 9.10 on sm_86 for the gradient of a three-channel image.
  const bool can_widen =
      product.format != Format::FP64 && product.format != Format::FP32 &&
      product.bytes_as(program, DType::F32) <= product.workspace_bytes(program, card.info());
  const auto* matrices = std::get_if<op::MatMul>(&op);
  if (can_widen) {
    chosen = binder.bind_through_fp32();
  } else if (product.format == Format::TF32 && matrices == nullptr) {
    chosen = binder.bind_through_fp32_in_parts();
  }
  if (chosen) {
    chosen->notes = "emulated in FP32";
    return *chosen;
  }
  throw std::runtime_error(fmt::format(
      "The GPU's libraries have no exact, repeatable engine for the {} {}. Lower the batch or the "
      "resolution, or use the device cpu.",
      info(product.format).name,
      matrices != nullptr ? text_of(*matrices)
                          : text_of(convolution_of(program, std::get<op::Convolve>(op)))));
}

}  // namespace mantissa::cuda

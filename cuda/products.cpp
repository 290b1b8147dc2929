#include "cuda/products.hpp"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "cuda/kernels/kernels.hpp"

namespace mantissa::cuda {
namespace {

constexpr Index mebibyte = Index{1} << 20;

struct Product {
  Format format;
  std::vector<TensorId> inputs;  ///< The two operands, then any bias.
  TensorId result;

  explicit Product(const Op& op) : inputs(access_of(op).reads), result(access_of(op).writes[0]) {
    const auto* matrices = std::get_if<op::MatMul>(&op);
    format = matrices != nullptr ? matrices->operands : std::get<op::Convolve>(op).operands;
  }

  /// Of all its tensors, if they were stored as `type`.
  Index bytes_as(const Program& program, DType type) const {
    const auto padded = [&](TensorId id) {
      return round_up(program[id].shape.elements() * size_of(type), tensor_alignment);
    };
    Index bytes = padded(result);
    for (const TensorId id : inputs) bytes += padded(id);
    return bytes;
  }
};

/// What the engine itself may use.
Index engine_workspace_bytes(const Program& program, const Product& product, Format format) {
  const Index tensors = product.bytes_as(program, storage_of(format));
  return round_up(std::clamp(tensors, 8 * mebibyte, 256 * mebibyte), mebibyte);
}

std::string text_of(const Shape& shape) {
  return fmt::format("{}x{}x{}x{}", shape.n, shape.h, shape.w, shape.c);
}

std::string problem_text(const Program& program, const Op& op) {
  if (const auto* product = std::get_if<op::MatMul>(&op)) {
    return fmt::format("product {}x{}x{} {}{}{}", product->rows, product->columns, product->depth,
                       product->transpose_a ? 'T' : 'N', product->transpose_b ? 'T' : 'N',
                       product->bias == no_tensor ? "" : " bias");
  }
  const auto& convolve = std::get<op::Convolve>(op);
  constexpr std::array results{"output", "input", "filter"};
  return fmt::format(
      "convolution {} {} {} stride {} padding {}",
      results.at(static_cast<std::size_t>(convolve.result)), text_of(program[convolve.input].shape),
      text_of(program[convolve.filter].shape), convolve.window.stride, convolve.window.padding);
}

Candidates candidates_for(const Program& program, const Op& op, const Demand& demand, Card& card) {
  if (const auto* product = std::get_if<op::MatMul>(&op)) {
    return card.cublas().candidates(*product, demand);
  }
  const auto& convolve = std::get<op::Convolve>(op);
  const Convolution convolution{convolve.result, program[convolve.input].shape,
                                program[convolve.filter].shape, program[convolve.output].shape,
                                convolve.window};
  return card.cudnn().candidates(convolution, demand);
}

class ProductBinder {
 public:
  ProductBinder(Binding& binding, const Op& op, Card& card, Tuner& tuner)
      : binding_(binding),
        op_(op),
        product_(op),
        card_(card),
        tuner_(tuner),
        workspace_bytes_(product_workspace_bytes(binding.program(), op, card.info())),
        workspace_(binding.take<std::byte>(workspace_bytes_)) {}

  std::optional<Chosen> bind_native() {
    const auto data = [&](std::size_t input) {
      return input < product_.inputs.size() ? binding_.data<void>(product_.inputs[input]) : nullptr;
    };
    return bind_engine(product_.format,
                       {data(0), data(1), data(2), binding_.data<void>(product_.result)});
  }

  /// Every value of a narrower format is an FP32 value, so an FP32 engine on copies gives what
  /// tensor cores would.
  std::optional<Chosen> bind_through_fp32() {
    std::array<void*, 3> copies{};
    for (std::size_t input = 0; input < product_.inputs.size(); ++input) {
      const TensorId id = product_.inputs[input];
      copies.at(input) = take_copy_of(id);
      bind_copy(binding_, binding_.values(id), {copies.at(input)}, binding_[id].shape.elements(),
                input < 2 ? product_.format : Format::FP32);
    }
    const Tensor& result = binding_[product_.result];
    const Values out = binding_.values(product_.result);
    void* wide = result.type == DType::F32 ? out.data : take_copy_of(product_.result);
    std::optional<Chosen> chosen =
        bind_engine(Format::FP32, {copies[0], copies[1], copies[2], wide});
    if (wide != out.data) bind_copy(binding_, {wide}, out, result.shape.elements(), Format::FP32);
    if (chosen) chosen->notes = "emulated in FP32";
    return chosen;
  }

 private:
  void* take_copy_of(TensorId id) {
    const Index bytes =
        round_up(binding_[id].shape.elements() * size_of(DType::F32), tensor_alignment);
    workspace_bytes_ -= bytes;
    return std::exchange(workspace_, workspace_ + bytes);
  }

  std::optional<Chosen> bind_engine(Format format, Operands operands) {
    operands.workspace = workspace_;
    const std::string problem = fmt::format(
        "{} {} in {}", info(format).name, problem_text(binding_.program(), op_), workspace_bytes_);
    std::optional<Chosen> chosen = tuner_.choose(
        problem, candidates_for(binding_.program(), op_, {format, workspace_bytes_}, card_),
        operands);
    if (chosen) {
      binding_.add(
          [engine = chosen->engine, operands](cudaStream_t stream) { engine(operands, stream); });
    }
    return chosen;
  }

  Binding& binding_;
  const Op& op_;
  Product product_;
  Card& card_;
  Tuner& tuner_;
  Index workspace_bytes_;
  std::byte* workspace_;
};

}  // namespace

Index product_workspace_bytes(const Program& program, const Op& op, const DeviceInfo& device) {
  const Product product(op);
  if (device.is_native(product.format)) {
    return engine_workspace_bytes(program, product, product.format);
  }
  return product.bytes_as(program, DType::F32) +
         engine_workspace_bytes(program, product, Format::FP32);
}

Chosen bind_product(Binding& binding, const Op& op, Card& card, Tuner& tuner) {
  const Product product(op);
  const Program& program = binding.program();
  ProductBinder binder(binding, op, card, tuner);
  std::optional<Chosen> chosen;
  if (card.info().is_native(product.format)) chosen = binder.bind_native();
  // A native format may lack an engine too: TF32 has none for a product with a single column.
  const bool can_widen =
      product.format != Format::FP64 && product.format != Format::FP32 &&
      product.bytes_as(program, DType::F32) <= product_workspace_bytes(program, op, card.info());
  if (!chosen && can_widen) chosen = binder.bind_through_fp32();
  if (chosen) return *chosen;
  throw std::runtime_error(fmt::format(
      "The GPU's libraries have no exact, repeatable engine for the {} {}. Lower the batch or the "
      "resolution, or use the device cpu.",
      info(product.format).name, problem_text(program, op)));
}

}  // namespace mantissa::cuda

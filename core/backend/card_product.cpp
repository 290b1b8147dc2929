#include "core/backend/card_product.hpp"

#include "core/base/error.hpp"
#include "core/base/machine.hpp"
#include "core/base/text.hpp"

namespace mantissa {
namespace {

Format format_in(const Op& op) {
  const auto* matrices = std::get_if<op::MatMul>(&op);
  return matrices != nullptr ? matrices->operands : std::get<op::Convolve>(op).operands;
}

/// cuBLASLt has no TF32 engine for a vector.
bool is_tf32_vector(const Op& op) {
  const auto* matrices = std::get_if<op::MatMul>(&op);
  return matrices != nullptr && matrices->operands == Format::TF32 &&
         std::min({matrices->rows, matrices->columns, matrices->depth}) == 1;
}

/// Without tensor cores, the fast engines need a copy of each tensor and a little more.
Index engine_bytes(Index tensor_bytes) {
  const Index wanted = std::max(tensor_bytes + tensor_bytes / 15, 8 * mebibyte);
  return std::min(round_up(wanted, mebibyte), most_workspace_bytes());
}

}  // namespace

Index most_workspace_bytes() {
  const std::string text = environment("MANTISSA_CUDA_WORKSPACE");
  const std::optional<Index> bytes = text.empty() ? 256 * mebibyte : parse_bytes(text);
  if (!bytes) throw InputError("MANTISSA_CUDA_WORKSPACE is not a size. Write it like 64MiB.");
  return round_up(*bytes, tensor_alignment);
}

CardProduct::CardProduct(const Op& op)
    : inputs(access_of(op).reads),
      result(access_of(op).writes[0]),
      format(format_in(op)),
      may_lack_engine(is_tf32_vector(op)) {}

Index CardProduct::wide_sums_bytes(const Program& program) const {
  if (inputs.size() < 3 || size_of(storage_of(format)) >= size_of(DType::F32)) return 0;
  return round_up(program[result].shape.elements() * size_of(DType::F32), tensor_alignment);
}

Index CardProduct::bytes_as(const Program& program, DType type) const {
  const auto padded = [&](TensorId id) {
    return round_up(program[id].shape.elements() * size_of(type), tensor_alignment);
  };
  Index bytes = padded(result);
  for (const TensorId id : inputs) bytes += padded(id);
  return bytes;
}

Index CardProduct::workspace_bytes(const Program& program, const DeviceInfo& card) const {
  if (card.is_native(format) && !may_lack_engine) {
    return wide_sums_bytes(program) + engine_bytes(bytes_as(program, storage_of(format)));
  }
  const Index copies = bytes_as(program, DType::F32);
  return copies + engine_bytes(copies);
}

}  // namespace mantissa

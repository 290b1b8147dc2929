#include "core/backend/convolution_problem.hpp"

#include <bit>
#include <numeric>

namespace mantissa {
namespace {

Index value_bytes(Format format) {
  return size_of(storage_of(format));
}

Index padded_channels(Index channels, Index groups, Format format) {
  if (!is_for_tensor_cores(format)) return channels;
  const Index aligned = round_up(channels / groups, 16 / value_bytes(format));
  if (groups == 1) return aligned;
  return groups * static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(aligned)));
}

}  // namespace

ConvolutionProblem::ConvolutionProblem(const Program& program, const op::Convolve& op)
    : result(op.result),
      input(program[op.input].shape),
      filter(program[op.filter].shape),
      output(program[op.output].shape),
      window(op.window) {}

ConvolutionProblem ConvolutionProblem::with_batch(Index images) const {
  ConvolutionProblem part = *this;
  part.input.n = part.output.n = images;
  return part;
}

bool ConvolutionProblem::needs_padding(Format format) const {
  return padding_bytes(format) > 0;
}

Index ConvolutionProblem::copy_bytes(Format format) const {
  const Index inputs = padded_channels(input.c, groups(), format);
  const Index outputs = padded_channels(output.c, groups(), format);
  return value_bytes(format) * (input.pixels() * inputs + output.pixels() * outputs +
                                outputs * filter.h * filter.w * inputs / groups());
}

Index ConvolutionProblem::padding_bytes(Format format) const {
  Index bytes = 0;
  for (const Shape& shape : {input, output}) {
    const Index channels = padded_channels(shape.c, groups(), format);
    if (channels != shape.c) bytes += shape.pixels() * channels * value_bytes(format);
  }
  return bytes == 0 ? 0 : bytes + with_batch(0).copy_bytes(format);
}

bool ConvolutionProblem::can_split(Format format) const {
  return result != op::ConvResult::Filter || value_bytes(format) >= size_of(DType::F32);
}

Index ConvolutionProblem::min_part(Format format) const {
  const Index step = std::gcd(input.per_item(), output.per_item()) * value_bytes(format);
  return std::min(batch(), convolution_alignment / std::gcd(convolution_alignment, step));
}

Index ConvolutionProblem::part_within(Format format, Index bytes) const {
  const Index filter_bytes = with_batch(0).copy_bytes(format);
  const Index image_bytes = with_batch(1).copy_bytes(format) - filter_bytes;
  const Index fitting = (bytes - filter_bytes) / image_bytes;
  if (fitting >= batch()) return batch();
  const Index multiple = min_part(format);
  return even_tile(batch(), std::max(multiple, fitting / multiple * multiple), multiple);
}

}  // namespace mantissa

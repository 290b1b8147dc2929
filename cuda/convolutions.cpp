#include "cuda/convolutions.hpp"

#include <fmt/core.h>

#include <array>

#include "core/backend/engine_workspace.hpp"
#include "cuda/kernels/kernels.hpp"

namespace mantissa::cuda {
namespace {

std::string text_of(const Shape& shape) {
  return fmt::format("{}x{}x{}x{}", shape.n, shape.h, shape.w, shape.c);
}

std::string text_of(const ConvolutionProblem& problem) {
  constexpr std::array results{"output", "input", "filter"};
  return fmt::format("convolution {} {} {} {}",
                     results.at(static_cast<std::size_t>(problem.result)), text_of(problem.input),
                     text_of(problem.filter), to_text(problem.window));
}

/// One of the op's tensors, or some of its images.
struct Slice {
  Values values;
  Index count;
};

class ConvolutionBinder {
 public:
  ConvolutionBinder(Binding& binding, const op::Convolve& op, const Demand& demand,
                    std::byte* workspace, Tuner& tuner)
      : binding_(binding),
        op_(op),
        access_(access_of(op)),
        whole_(binding.program(), op),
        demand_(demand),
        workspace_{workspace, demand.workspace_bytes},
        tuner_(tuner) {}

  std::optional<BoundEngine> bind() {
    for (const Index images : part_sizes()) {
      if (auto bound = bind_in_parts(images)) return bound;
    }
    return std::nullopt;
  }

 private:
  /// Where an engine works, if not on the op's own tensors. Null where it does.
  struct Copies {
    void* a = nullptr;
    void* b = nullptr;
    void* out = nullptr;
    void* addend = nullptr;  ///< A later part of a filter's gradient.
  };

  bool emulates() const { return demand_.format != op_.compute_format; }
  bool sums_parts() const { return op_.result == op::ConvResult::Filter; }

  /// The numbers of images to try at once, from the largest.
  std::vector<Index> part_sizes() const {
    const Format format = demand_.format;
    if (!whole_.can_split(format)) return {whole_.batch()};
    const Index engine_bytes = emulates() ? workspace_.bytes / 2 : workspace_.bytes;
    const Index addend_bytes = sums_parts() ? binding_[op_.filter].bytes() : 0;
    const Index room = room_for_copies(engine_bytes);
    const Index fitting = whole_.copy_bytes(format) <= room
                              ? whole_.batch()
                              : whole_.part_within(format, room - addend_bytes);
    // Most engines for tensor cores copy only to pad, and our own filter gradient never copies.
    // Other plain engines that work in place are slow, so those get parts from the start.
    const bool may_work_in_place =
        demand_.kind == EngineKind::TensorCores ? !whole_.needs_padding(format) : sums_parts();
    std::vector<Index> sizes;
    if (fitting < whole_.batch() && may_work_in_place && !emulates())
      sizes.push_back(whole_.batch());
    const Index multiple = whole_.min_part(format);
    for (sizes.push_back(fitting); sizes.back() > multiple;)
      sizes.push_back(round_up(ceil_div(sizes.back(), 2), multiple));
    return sizes;
  }

  Slice slice(TensorId id, Range images) const {
    const Tensor& tensor = binding_[id];
    if (id == op_.filter) return {binding_.values(id), tensor.shape.elements()};
    const Index skipped = images.begin * tensor.shape.per_item() * size_of(tensor.type);
    return {{binding_.data<std::byte>(id) + skipped, tensor.type},
            images.size() * tensor.shape.per_item()};
  }

  Copies take_copies(Workspace& room, Index images) const {
    const auto copy_of = [&](TensorId id) {
      return room.take(slice(id, {0, images}).count, storage_of(demand_.format));
    };
    Copies copies;
    if (emulates()) {
      copies.a = copy_of(access_.reads[0]);
      copies.b = copy_of(access_.reads[1]);
      if (binding_[access_.writes[0]].type != DType::F32) copies.out = copy_of(access_.writes[0]);
    }
    if (sums_parts() && images < whole_.batch()) copies.addend = copy_of(op_.filter);
    return copies;
  }

  Operands operands_for(Range images, const Copies& copies, void* workspace) const {
    const auto place = [&](void* copy, TensorId id) {
      return copy != nullptr ? copy : slice(id, images).values.data;
    };
    return {place(copies.a, access_.reads[0]), place(copies.b, access_.reads[1]),
            place(copies.out, access_.writes[0]), workspace};
  }

  std::optional<Chosen> choose(Index images, const Demand& demand, const Operands& operands) {
    const ConvolutionProblem part = whole_.with_batch(images);
    Gpu& gpu = tuner_.gpu();
    Search search = gpu.cudnn().search(part, demand);
    if (sums_parts() && demand.kind == EngineKind::Plain) {
      search.insert(search.begin(), [&] {
        return filter_gradient_candidates(part, demand, gpu.multiprocessors());
      });
    }
    return tuner_.choose(text_of(part), demand, search, operands);
  }

  std::optional<BoundEngine> bind_in_parts(Index images) {
    Workspace room = workspace_;
    const Copies copies = take_copies(room, images);
    if (room.bytes < 0) return std::nullopt;
    const Demand demand{demand_.format, demand_.kind, room.bytes};
    const Operands trial = operands_for({0, images}, copies, room.rest);
    const std::optional<Chosen> chosen = choose(images, demand, trial);
    if (!chosen) return std::nullopt;
    const Index left_over = whole_.batch() % images;
    const std::optional<Chosen> last = left_over == 0 ? chosen : choose(left_over, demand, trial);
    if (!last) return std::nullopt;

    const Range batch{0, whole_.batch()};
    for_each_piece(batch, images, [&](Range part) {
      bind_part(part, part.size() == images ? *chosen : *last, copies, room.rest);
    });
    return BoundEngine::in_parts(*chosen, *last, batch.pieces(images));
  }

  void bind_part(Range images, const Chosen& chosen, const Copies& copies, void* workspace) {
    const bool is_first = images.begin == 0;
    const auto copy_in = [&](TensorId id, void* copy) {
      if (copy == nullptr || (id == op_.filter && !is_first)) return;
      const Slice from = slice(id, images);
      bind_copy(binding_, from.values, {copy}, from.count, op_.compute_format);
    };
    copy_in(access_.reads[0], copies.a);
    copy_in(access_.reads[1], copies.b);

    const Slice result = slice(access_.writes[0], images);
    Operands operands = operands_for(images, copies, workspace);
    const Values sums{operands.out, storage_of(demand_.format)};
    const bool adds = sums_parts() && !is_first;
    if (adds) operands.out = copies.addend;
    binding_.add(chosen.on(operands));
    if (adds) bind_accumulation(binding_, sums, copies.addend, result.count);

    const bool is_complete = !sums_parts() || images.end == whole_.batch();
    if (copies.out != nullptr && is_complete)
      bind_copy(binding_, sums, result.values, result.count, Format::FP32);
  }

  Binding& binding_;
  const op::Convolve& op_;
  Access access_;
  ConvolutionProblem whole_;
  Demand demand_;
  Workspace workspace_;
  Tuner& tuner_;
};

}  // namespace

std::optional<BoundEngine> bind_engine(Binding& binding, const op::Convolve& op, Demand demand,
                                       std::byte* workspace, Tuner& tuner) {
  return ConvolutionBinder(binding, op, demand, workspace, tuner).bind();
}

}  // namespace mantissa::cuda

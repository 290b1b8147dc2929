// A copy is needless if the ops that use one of its ends can use the other end through strides.
#include <set>

#include "core/compile/passes.hpp"
#include "core/compile/retarget.hpp"
#include "core/graph/layout.hpp"

namespace mantissa {
namespace {

class CopyDropper {
 public:
  CopyDropper(Program& program, std::span<const LayerTaps> taps, bool has_strided_matmuls)
      : program_(program),
        has_strided_matmuls_(has_strided_matmuls),
        uses_(program.tensors.size()),
        is_dropped_(program.instructions.size()) {
    for (std::size_t number = 0; number < program.instructions.size(); ++number) {
      note_uses(number);
      if (const op::Map* copy = copy_at(number)) {
        uses_of(copy->operands[0].tensor).copied += numel(copy->extents);
        continue;
      }
      for (const TensorId id : access_of(op_at(number)).writes) uses_of(id).is_computed = true;
    }
    for (const TensorId id : program.outputs) uses_of(id).is_observed = true;
    for (const LayerTaps& layer : taps) {
      for (const auto kind : LayerTaps::all) {
        if (const std::optional<Tap>& tap = layer.*kind) uses_of(tap->tensor).is_observed = true;
      }
    }
  }

  /// For each instruction, whether it is a copy that is no longer needed.
  std::vector<bool> run() && {
    // A chain of copies shortens from the end at which an op reads or writes it.
    for (std::size_t number = is_dropped_.size(); number-- > 0;) read_in_place(number);
    for (std::size_t number = 0; number < is_dropped_.size(); ++number) write_in_place(number);
    return std::move(is_dropped_);
  }

 private:
  struct Uses {
    std::set<std::size_t> ops, writers;
    Index copied = 0;  ///< How many values were copied out of it, before any copy was dropped.
    bool is_computed = false;  ///< It was then written by a fill, or by any other op but a copy.
    bool is_observed = false;  ///< The host or a probe reads it.
  };

  Op& op_at(std::size_t number) { return program_.instructions[number].op; }
  Uses& uses_of(TensorId id) { return uses_[program_.storage_of(id)]; }

  void note_uses(std::size_t number) {
    const Access access = access_of(op_at(number));
    for (const TensorId id : access.reads) uses_of(id).ops.insert(number);
    for (const TensorId id : access.writes) {
      uses_of(id).ops.insert(number);
      uses_of(id).writers.insert(number);
    }
  }

  /// One that is still there, and that changes no value.
  const op::Map* copy_at(std::size_t number) {
    const auto* map = std::get_if<op::Map>(&op_at(number));
    const bool is_copy = !is_dropped_[number] && map != nullptr &&
                         map->function == Function::Copy && map->gradient_of < 0 &&
                         map->operands[0].tensor != no_tensor &&
                         program_[map->operands[0].tensor].type == program_[map->out.tensor].type;
    return is_copy ? map : nullptr;
  }

  void read_in_place(std::size_t number) {
    const op::Map* copy = copy_at(number);
    if (copy == nullptr) return;
    const Tensor& tensor = program_[copy->operands[0].tensor];
    const Uses& source = uses_of(copy->operands[0].tensor);
    const std::size_t last_reader = *uses_of(copy->out.tensor).ops.rbegin();
    // An optimizer step may change a weight between the copy and its last reader.
    const auto next = source.writers.upper_bound(number);
    if (next != source.writers.end() && *next <= last_reader) return;
    // The copy of a small part saves memory, if the rest can then be freed.
    if (tensor.space == Space::State || source.copied >= tensor.shape.elements() ||
        *source.ops.rbegin() >= last_reader)
      drop(number, copy->out, copy->operands[0]);
  }

  void write_in_place(std::size_t number) {
    const op::Map* copy = copy_at(number);
    // The write comes earlier, so a fill of the destination could come after it.
    if (copy != nullptr && !uses_of(copy->out.tensor).is_computed &&
        program_[copy->out.tensor].space == Space::Arena)
      drop(number, copy->operands[0], copy->out);
  }

  /// Drops a copy, if one end is a whole temporary tensor whose users can all move to the other.
  void drop(std::size_t number, const Strided& temporary, const Strided& kept) {
    const Dims& extents = copy_at(number)->extents;
    const Tensor& tensor = program_[temporary.tensor];
    const Uses& uses = uses_of(temporary.tensor);
    const AxisOrder order = memory_order(temporary.strides);
    if (tensor.space != Space::Arena || uses.is_observed || uses.writers.size() != 1 ||
        tensor.shape.elements() != numel(extents) || !is_dense(extents, temporary.strides, order))
      return;

    const Relocation relocation{program_.storage_of(temporary.tensor), kept.tensor,
                                Walk(extents, order, kept)};
    std::vector<std::pair<std::size_t, Op>> moved;
    for (const std::size_t user : uses.ops) {
      if (user == number) continue;
      std::optional<Op> op = retargeted(program_, op_at(user), relocation);
      if (!op || (!has_strided_matmuls_ && std::holds_alternative<op::MatMul>(*op))) return;
      moved.emplace_back(user, std::move(*op));
    }
    is_dropped_[number] = true;
    uses_of(kept.tensor).ops.erase(number);
    uses_of(kept.tensor).writers.erase(number);
    for (auto& [user, op] : moved) {
      op_at(user) = std::move(op);
      note_uses(user);
    }
  }

  Program& program_;
  bool has_strided_matmuls_;
  std::vector<Uses> uses_;
  std::vector<bool> is_dropped_;
};

}  // namespace

LoweredGraph drop_copies(LoweredGraph lowered, std::span<const LayerTaps> taps,
                         bool has_strided_matmuls) {
  const std::vector<bool> is_dropped =
      CopyDropper(lowered.program, taps, has_strided_matmuls).run();
  std::vector<Instruction>& instructions = lowered.program.instructions;
  std::vector<std::size_t> new_numbers;
  for (Instruction& instruction : std::exchange(instructions, {})) {
    const bool stays = !is_dropped[new_numbers.size()];
    new_numbers.push_back(instructions.size());
    if (stays) instructions.push_back(std::move(instruction));
  }
  for (MatmulSite& site : lowered.matmuls) site.instruction = new_numbers[site.instruction];
  return lowered;
}

}  // namespace mantissa

#include "cuda/card_program.hpp"

#include "core/backend/card_product.hpp"
#include "cuda/kernels/kernels.hpp"
#include "cuda/products.hpp"

namespace mantissa::cuda {
namespace {

/// False for the ops that need an engine.
bool bind_kernels(Binding& binding, const Op& op) {
  return std::visit(
      [&]<class Kind>(const Kind& each) {
        constexpr bool is_product =
            std::is_same_v<Kind, op::MatMul> || std::is_same_v<Kind, op::Convolve>;
        if constexpr (!is_product) cuda::bind(binding, each);
        return !is_product;
      },
      op);
}

}  // namespace

Index workspace_bytes(const Program& program, const Op& op, const Card& card) {
  Binding dry_run(program, card.multiprocessors());
  if (bind_kernels(dry_run, op)) return dry_run.workspace_bytes();
  return CardProduct(op).workspace_bytes(program, card.info());
}

CardProgram::CardProgram(std::shared_ptr<Card> card, const Program& program, Buffer& state,
                         Buffer& arena)
    : card_(std::move(card)),
      program_(program),
      state_(CardBuffer::address_of(state)),
      arena_(CardBuffer::address_of(arena)) {
  Tuner tuner(*card_);
  for (const Instruction& instruction : program.instructions) {
    Binding binding(program, card_->multiprocessors(), state_, arena_, instruction.workspace);
    if (!bind_kernels(binding, instruction.op)) {
      const Chosen chosen = bind_product(binding, instruction.op, *card_, tuner);
      engines_.push_back({instruction.label, chosen.name, chosen.notes});
    }
    launches_.push_back(binding.launches());
  }
}

std::byte* CardProgram::address(TensorId id) const {
  return address_in(state_, arena_, program_[id]);
}

void CardProgram::launch(Range ops, cudaStream_t stream) const {
  for (Index op = ops.begin; op < ops.end; ++op) {
    for (const Launch& launch : launches_[op]) launch(stream);
  }
}

bool CardProgram::run(const Gate& gate) {
  Index op = 0;
  for (; op < std::ssize(launches_) && gate(op); ++op) launch({op, op + 1}, card_->stream());
  wait_for(card_->stream());
  return op == std::ssize(launches_);
}

}  // namespace mantissa::cuda

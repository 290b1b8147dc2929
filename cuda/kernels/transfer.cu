// Several small copies in one launch: a step's inputs on their way in, or its metrics going out.
#include "cuda/kernels/pack.cuh"

namespace mantissa::cuda {
namespace {

/// The grid's y is the transfer.
struct TransferKernel {
  static constexpr Index capacity = 8;

  std::array<Transfer, capacity> transfers{};

  __device__ void operator()() const {
    const Transfer& transfer = transfers[blockIdx.y];
    if (transfer.row_bytes % widest_access == 0) {
      copy<Pack<std::uint32_t, 4>>(transfer);
    } else if (transfer.row_bytes % sizeof(std::uint32_t) == 0) {
      copy<std::uint32_t>(transfer);
    } else {
      copy<std::byte>(transfer);
    }
  }

  template <class Unit>
  __device__ static void copy(const Transfer& transfer) {
    const Index length = transfer.row_bytes / Index{sizeof(Unit)};
    const auto* from = reinterpret_cast<const Unit*>(transfer.from);
    auto* to = reinterpret_cast<Unit*>(transfer.to);
    for (Index i = thread_in_grid(); i < transfer.rows * length; i += threads_in_grid()) {
      to[i] = transfer.row_numbers == nullptr
                  ? from[i]
                  : from[transfer.row_numbers[i / length] * length + i % length];
    }
  }
};

}  // namespace

int oldest_architecture() {
  return std::min({__CUDA_ARCH_LIST__}) / 10;
}

void launch_transfers(std::span<const Transfer> transfers, cudaStream_t stream) {
  constexpr Index max_blocks = 2048;
  for_each_piece({0, std::ssize(transfers)}, TransferKernel::capacity, [&](Range piece) {
    TransferKernel kernel;
    Index bytes = 1;
    for (Index i = 0; i < piece.size(); ++i) {
      const Transfer& transfer = kernel.transfers.at(i) = transfers[piece.begin + i];
      bytes = std::max(bytes, transfer.rows * transfer.row_bytes);
    }
    const Index blocks = ceil_div(bytes, Index{block_threads} * widest_access);
    launch({std::min(blocks, max_blocks), piece.size()}, kernel, stream);
  });
}

}  // namespace mantissa::cuda

// Ties one op to addresses on the GPU, and collects the launches that carry it out.
#pragma once

#include <vector>

#include "core/backend/program.hpp"
#include "cuda/runtime.hpp"

namespace mantissa::cuda {

/// An array on the GPU whose type is known only at run time. Null for an absent tensor.
struct Values {
  void* data = nullptr;
  DType type = DType::F32;
};

class Binding {
 public:
  /// For a dry run, which finds the op's workspace. Its launches must not be used.
  Binding(const Program& program, int multiprocessors)
      : program_(program), multiprocessors_(multiprocessors) {}

  Binding(const Program& program, int multiprocessors, std::byte* state, std::byte* arena,
          TensorId workspace)
      : program_(program), multiprocessors_(multiprocessors), state_(state), arena_(arena) {
    workspace_ = data<std::byte>(workspace);
  }

  const Program& program() const { return program_; }
  bool measuring() const { return arena_ == nullptr; }
  Index multiprocessors() const { return multiprocessors_; }
  /// Enough to keep the GPU busy. Beyond that, a block takes several parts of the work.
  Index max_blocks() const { return 32 * multiprocessors(); }
  const Tensor& operator[](TensorId id) const { return program_[id]; }

  template <class T>
  T* data(TensorId id) const {
    if (id == no_tensor || measuring()) return nullptr;
    return reinterpret_cast<T*>(address_in(state_, arena_, program_[id]));
  }

  Values values(TensorId id) const {
    return id == no_tensor ? Values{} : Values{data<void>(id), program_[id].type};
  }

  /// The next part of the op's workspace.
  template <class T>
  T* take(Index count) {
    std::byte* part = workspace_ == nullptr ? nullptr : workspace_ + taken_;
    taken_ += round_up(count * Index{sizeof(T)}, tensor_alignment);
    return reinterpret_cast<T*>(part);
  }

  Index workspace_bytes() const { return taken_; }

  void add(Launch launch) { launches_.push_back(std::move(launch)); }
  const std::vector<Launch>& launches() const { return launches_; }

 private:
  const Program& program_;
  int multiprocessors_;
  std::byte* state_ = nullptr;
  std::byte* arena_ = nullptr;
  std::byte* workspace_ = nullptr;
  Index taken_ = 0;
  std::vector<Launch> launches_;
};

}  // namespace mantissa::cuda

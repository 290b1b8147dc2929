// What a kernel is given: its tensors, its workspace and the threads.
#pragma once

#include "core/backend/cpu/thread_pool.hpp"
#include "core/backend/cpu/view.hpp"
#include "core/backend/device_info.hpp"
#include "core/backend/program.hpp"

namespace mantissa::cpu {

/// Equal, separately aligned arrays in the workspace: one a lane or one a task.
template <class T>
struct Scratch {
  std::byte* data = nullptr;
  Index stride = 0;  ///< In bytes.

  T* operator[](Index number) const { return reinterpret_cast<T*>(data + number * stride); }
};

/// What a back end's programs share.
struct Cpu {
  ThreadPool pool;
  CpuBf16 bf16;  ///< Native only if the processor has the instruction.
};

/// Each lane's arrays lie together, before the shared ones. Were they beside another lane's, the
/// two cores' prefetchers would keep taking each other's cache lines.
struct WorkspaceLayout {
  Index lanes = 0;
  Index lane_bytes = 0;
  Index shared_bytes = 0;

  Index lane_stride() const { return lane_bytes + (lanes > 1 ? 1024 : 0); }
  Index bytes() const { return lanes * lane_stride() + shared_bytes; }
};

/// A kernel takes all its scratch first, and returns there if `measuring()`. So the workspace
/// that is planned and the one that is used come from the same lines.
class Context {
 public:
  /// With no memory, the context only measures. With memory, it needs the layout that it measured.
  Context(const Program& program, Cpu& cpu, std::byte* state = nullptr, std::byte* arena = nullptr,
          TensorId workspace = no_tensor, WorkspaceLayout layout = {})
      : program_(program), cpu_(cpu), state_(state), arena_(arena), layout_(layout) {
    workspace_ = address(workspace);
  }

  bool measuring() const { return arena_ == nullptr; }
  WorkspaceLayout taken() const { return taken_; }
  ThreadPool& pool() const { return cpu_.pool; }
  CpuBf16 bf16() const { return cpu_.bf16; }
  const Tensor& tensor(TensorId id) const { return program_[id]; }

  std::byte* address(TensorId id) const {
    if (id == no_tensor || measuring()) return nullptr;
    return address_in(state_, arena_, program_[id]);
  }

  /// Null if there is none.
  const StepClock* clock(TensorId id) const {
    return reinterpret_cast<const StepClock*>(address(id));
  }

  /// An absent tensor gives a view with no data.
  template <class T>
  View<T> view(TensorId id) const {
    if (id == no_tensor) return {};
    return {address(id), program_[id].type, program_[id].shape};
  }

  template <class T>
  Scratch<T> take_each(Index arrays, Index length) {
    const Index bytes = whole_lines<T>(length);
    const Index offset = layout_.lanes * layout_.lane_stride() + taken_.shared_bytes;
    taken_.shared_bytes += arrays * bytes;
    return scratch_at<T>(offset, bytes);
  }

  template <class T>
  T* take(Index length) {
    return take_each<T>(1, length)[0];
  }

  /// An array for each of `tasks` that can run at once.
  template <class T>
  Scratch<T> take_lanes(Index tasks, Index length) {
    const Index offset = taken_.lane_bytes;
    taken_.lanes = std::max(taken_.lanes, pool().lanes(tasks));
    taken_.lane_bytes += whole_lines<T>(length);
    return scratch_at<T>(offset, layout_.lane_stride());
  }

 private:
  template <class T>
  static Index whole_lines(Index length) {
    return round_up(length * Index{sizeof(T)}, 64);
  }

  template <class T>
  Scratch<T> scratch_at(Index offset, Index stride) const {
    return {measuring() ? nullptr : workspace_ + offset, stride};
  }

  const Program& program_;
  Cpu& cpu_;
  std::byte* state_;
  std::byte* arena_;
  std::byte* workspace_ = nullptr;
  WorkspaceLayout layout_, taken_;
};

/// A few for each thread, but none with fewer than `least` multiply-adds.
constexpr Index tasks_for(double multiplies, double least, Index threads) {
  return static_cast<Index>(std::clamp(multiplies / least, 1.0, 4 * static_cast<double>(threads)));
}

template <class T>
void add_to(T* sum, const T* values, Index count) {
#pragma omp simd
  for (Index i = 0; i < count; ++i) sum[i] += values[i];
}

/// A flat range cut into tasks for threads, and each task into chunks that fit the L1 cache.
/// Both are whole multiples of `unit`, such as a pixel's channels.
struct Chunks {
  explicit Chunks(Index elements, Index unit = 1)
      : all{0, elements},
        length(std::min(elements, unit * std::max<Index>(1, 512 / unit))),
        task_length(round_up(std::max(min_task, ceil_div(elements, max_tasks)), length)),
        tasks(all.pieces(task_length)) {}

  Range task(Index number) const { return all.piece(number, task_length); }

  template <class Visit>
  void for_each_in(Index task_number, const Visit& visit) const {
    for_each_piece(task(task_number), length, visit);
  }

  /// Calls `visit(chunk, lane)` for every chunk, in parallel.
  template <class Visit>
  void run(ThreadPool& pool, const Visit& visit) const {
    pool.run(tasks, [&](Index number, Index lane) {
      for_each_in(number, [&](Range chunk) { visit(chunk, lane); });
    });
  }

  static constexpr Index min_task = 16384;  ///< Less is not worth a thread's attention.
  static constexpr Index max_tasks = 128;   ///< Bounds the partial sums of reductions.

  Range all;
  Index length, task_length, tasks;
};

}  // namespace mantissa::cpu

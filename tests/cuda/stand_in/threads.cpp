#include "tests/cuda/stand_in/threads.hpp"

#include <ucontext.h>

#include <array>
#include <csetjmp>
#include <deque>
#include <memory>
#include <vector>

namespace mantissa::stand_in {

ThreadIndices indices;

namespace {

constexpr unsigned warp_size = 32;

// Fibers change by `_longjmp`, since `swapcontext` makes a system call each time.
void switch_between(std::jmp_buf& from, std::jmp_buf& to) {
  if (_setjmp(from) == 0) _longjmp(to, 1);
}

struct Fiber {
  std::jmp_buf context{};
  std::vector<std::byte> stack = std::vector<std::byte>(Index{64} << 10);
};

struct Warp {
  /// Two sets, since a lane may begin its next exchange before all have read the last.
  std::array<WarpValues, 2> values{};
  unsigned exchanges = 0;
  std::vector<Fiber*> waiting;
};

/// Each thread runs as far as it can before the next starts, so a missing barrier gives a wrong
/// result in one order or the other. A fiber serves thread after thread until one has to wait.
class Block {
 public:
  void run(const std::function<void()>& thread, unsigned threads, bool backwards) {
    thread_ = &thread;
    threads_ = unstarted_ = threads;
    backwards_ = backwards;
    warps_.assign(threads / warp_size, {});
    std::size_t fibers_used = 0;
    while (true) {
      // Threads that have returned are not waited for.
      if (ready_.empty() && unstarted_ == 0) release(at_barrier_);
      if (!ready_.empty()) {
        running_ = ready_.front();
        ready_.pop_front();
      } else if (unstarted_ > 0) {
        running_ = idle_fiber(fibers_used++);
      } else {
        break;
      }
      switch_between(scheduler_, running_->context);
    }
    for (const Warp& warp : warps_) {
      require(warp.waiting.empty(), "every lane of a warp must take part in a shuffle");
    }
  }

  void wait_at_barrier() { wait_in(at_barrier_); }

  const WarpValues& exchange(std::uint64_t value) {
    const unsigned lane = indices.thread.x % warp_size;
    Warp& warp = warps_[indices.thread.x / warp_size];
    auto& values = warp.values.at(warp.exchanges % 2);
    values.at(lane) = value;
    if (warp.waiting.size() + 1 < warp_size) {
      wait_in(warp.waiting);
    } else {
      ++warp.exchanges;
      release(warp.waiting);
    }
    return values;
  }

  static Block& only() {
    static Block block;
    return block;
  }

 private:
  [[noreturn]] static void serve() {
    Block& block = only();
    Fiber& own = block.fibers_.back();
    while (true) {
      switch_between(own.context, block.scheduler_);
      while (block.unstarted_ > 0) {
        const unsigned left = --block.unstarted_;
        indices.thread = {block.backwards_ ? left : block.threads_ - 1 - left, 0, 0};
        (*block.thread_)();
      }
    }
  }

  Fiber* idle_fiber(std::size_t number) {
    if (number < fibers_.size()) return &fibers_[number];
    Fiber& fiber = fibers_.emplace_back();
    ucontext_t start{};
    getcontext(&start);
    start.uc_stack = {.ss_sp = fiber.stack.data(), .ss_size = fiber.stack.size()};
    makecontext(&start, serve, 0);
    if (_setjmp(scheduler_) == 0) setcontext(&start);
    return &fiber;
  }

  void wait_in(std::vector<Fiber*>& queue) {
    const uint3 own = indices.thread;
    queue.push_back(running_);
    switch_between(running_->context, scheduler_);
    indices.thread = own;
  }

  void release(std::vector<Fiber*>& queue) {
    ready_.insert(ready_.end(), queue.begin(), queue.end());
    queue.clear();
  }

  const std::function<void()>* thread_ = nullptr;
  unsigned threads_ = 0;
  unsigned unstarted_ = 0;
  bool backwards_ = false;
  std::jmp_buf scheduler_{};
  std::deque<Fiber> fibers_;
  std::deque<Fiber*> ready_;
  std::vector<Fiber*> at_barrier_;
  std::vector<Warp> warps_;
  Fiber* running_ = nullptr;
};

}  // namespace

void wait_for_block() {
  Block::only().wait_at_barrier();
}

const WarpValues& exchange_in_warp(std::uint64_t value) {
  return Block::only().exchange(value);
}

cudaError_t enqueue_kernel(cudaStream_t stream, dim3 grid, dim3 block,
                           std::function<void()> thread) {
  require(grid.x >= 1 && grid.x < (1U << 31) && grid.y >= 1 && grid.y < 65536 && grid.z == 1,
          "a grid must lie within the GPU's limits");
  require(block.x >= 1 && block.x <= 1024 && block.x % warp_size == 0 && block.y * block.z == 1,
          "a block must be a row of whole warps");
  const bool backwards = mode_is("backwards");
  return enqueue(stream, 0.002, [=, thread = std::move(thread)] {
    indices.grid = grid;
    const unsigned blocks = grid.x * grid.y;
    for (unsigned i = 0; i < blocks; ++i) {
      const unsigned number = backwards ? blocks - 1 - i : i;
      indices.block = {number % grid.x, number / grid.x, 0};
      Block::only().run(thread, block.x, backwards);
    }
  });
}

}  // namespace mantissa::stand_in

#include "core/backend/cpu/thread_pool.hpp"

#include <chrono>

namespace mantissa::cpu {
namespace {

/// Ops follow each other within microseconds, sooner than a sleeping thread wakes: poll first.
template <class T>
void wait_for_change(const std::atomic<T>& value, T old) {
  const auto give_up = std::chrono::steady_clock::now() + std::chrono::microseconds(300);
  while (value.load() == old) {
    if (std::chrono::steady_clock::now() > give_up) {
      value.wait(old);
    } else {
      std::this_thread::yield();
    }
  }
}

}  // namespace

ThreadPool::ThreadPool(int threads) : threads_(threads), unclaimed_(threads) {
  try {
    for (Index thread = 1; thread < threads_; ++thread) {
      helpers_.emplace_back([this, thread] { serve(thread); });
    }
  } catch (...) {
    dismiss_helpers();
    throw;
  }
}

ThreadPool::~ThreadPool() {
  dismiss_helpers();
}

void ThreadPool::dismiss_helpers() {
  closing_ = true;
  ++generation_;
  generation_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

void ThreadPool::share(const Job& job) {
  job_ = job;
  unfinished_ = static_cast<int>(job.tasks);
  for (Index thread = 0; thread < threads_; ++thread)
    unclaimed_[thread].tasks = end_of_run(thread) - end_of_run(thread - 1);
  ++generation_;
  generation_.notify_all();
  work(0);
  for (int left = unfinished_; left > 0; left = unfinished_) wait_for_change(unfinished_, left);
}

void ThreadPool::work(Index thread) {
  int done = 0;
  for (Index turn = 0; turn < threads_; ++turn) {
    const Index owner = (thread + turn) % threads_;
    std::atomic<Index>& unclaimed = unclaimed_[owner].tasks;
    while (unclaimed > 0) {
      // A claimed task keeps its job unfinished, so job_ is safe to read only after a claim.
      const Index ticket = unclaimed--;
      if (ticket <= 0) break;
      const Index task = end_of_run(owner) - ticket;
      job_.call(job_.body, task, job_.tasks <= threads_ ? task : thread);
      ++done;
    }
  }
  if (done > 0 && unfinished_.fetch_sub(done) == done) unfinished_.notify_one();
}

void ThreadPool::serve(Index thread) {
  for (unsigned seen = 0; !closing_;) {
    wait_for_change(generation_, seen);
    seen = generation_;
    work(thread);
  }
}

}  // namespace mantissa::cpu

// Runs numbered tasks on a fixed set of threads, without allocating.
#pragma once

#include <atomic>
#include <thread>
#include <vector>

#include "core/base/index.hpp"

namespace mantissa::cpu {

/// Each thread starts on its own run of the tasks, so from op to op it meets the same examples,
/// which are in its cache. It then takes others', so a core that the window borrows holds nobody
/// up. Results stay repeatable because no task's result depends on the thread that runs it.
class ThreadPool {
 public:
  explicit ThreadPool(int threads);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  Index threads() const { return threads_; }
  /// How many of `tasks` can run at once, each needing scratch of its own.
  Index lanes(Index tasks) const { return std::min(tasks, threads_); }

  /// Calls `body(task, lane)` for every task and waits. Concurrent calls get different lanes.
  template <class Body>
  void run(Index tasks, const Body& body) {
    if (lanes(tasks) <= 1) {
      for (Index task = 0; task < tasks; ++task) body(task, Index{0});
      return;
    }
    share({tasks, &body, [](const void* erased, Index task, Index lane) {
             (*static_cast<const Body*>(erased))(task, lane);
           }});
  }

 private:
  struct Job {
    Index tasks = 0;
    const void* body = nullptr;
    void (*call)(const void*, Index, Index) = nullptr;
  };

  /// On a cache line of its own.
  struct alignas(64) Unclaimed {
    std::atomic<Index> tasks = 0;
  };

  /// Where a thread's run of the tasks ends.
  Index end_of_run(Index thread) const { return ceil_div(job_.tasks * (thread + 1), threads_); }
  void share(const Job& job);
  void work(Index thread);
  void serve(Index thread);
  void dismiss_helpers();

  Index threads_;
  Job job_;
  std::vector<Unclaimed> unclaimed_;  ///< By thread.
  std::atomic<int> unfinished_ = 0;
  std::atomic<unsigned> generation_ = 0;
  std::atomic<bool> closing_ = false;
  std::vector<std::thread> helpers_;
};

}  // namespace mantissa::cpu
